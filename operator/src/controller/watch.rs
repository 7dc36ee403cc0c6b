//! The watches that start passes. They carry metadata only, and each pass reads its object afresh: no pass acts on a
//! stale copy, and no object that cannot be parsed stops a watch.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;

use kube::runtime::WatchStreamExt;
use kube::runtime::controller::{Action, Controller};
use kube::runtime::reflector::{self, ObjectRef};
use kube::runtime::watcher::{self, Event};
use tokio_util::sync::CancellationToken;

use super::driver::{self, Reconcile};
use super::head::Head;
use super::{Context, Object, Scope, gateway, secrets};
use crate::halt::{describe, root_cause};
use crate::wake::Key;

fn key_of<K: Object>(object: &Head<K>) -> Key {
    Key::of::<K>(&object.namespace().unwrap_or_default(), &object.name_any())
}

/// Tells the rest of the operator of a change.
fn spread<K: Reconcile>(context: &Arc<Context>, event: &Event<Head<K>>) {
    match event {
        Event::Apply(object) | Event::InitApply(object) => {
            let key = key_of(object);
            let is_edited = context.waker.note_generation(key.clone(), object.metadata.generation.unwrap_or_default());
            // All that is on a host reads its LabHost, and none of it the status.
            if is_edited || K::Scope::IS_NAMESPACED || matches!(event, Event::InitApply(_)) {
                context.waker.changed(&key);
            }
            gateway::notice::<K>(context, key, object.annotations());
        }
        Event::Delete(object) => {
            context.forget(&key_of(object));
            context.waker.changed(&key_of(object));
        }
        Event::Init | Event::InitDone => {}
    }
}

pub async fn control<K: Reconcile>(context: Arc<Context>, scope: Option<String>, stop: CancellationToken) {
    let kind = K::kind(&());
    let (store, writer) = reflector::store();
    let (notify, warn_kind) = (context.clone(), kind.clone());
    let changes = watcher::watcher(context.api::<Head<K>>(scope.as_deref()), watcher::Config::default())
        .default_backoff()
        .inspect_err(move |error| tracing::warn!(kind = %warn_kind, error = root_cause(error), "cannot watch; are the CRDs installed?"))
        .reflect(writer)
        .inspect_ok(move |event| spread(&notify, event))
        .applied_objects();
    let woken = context.waker.subscribe(&kind, scope.as_deref()).map(|key| match key.namespace.as_str() {
        "" => ObjectRef::new(&key.name),
        namespace => ObjectRef::new(&key.name).within(namespace),
    });

    let pass = |object: Arc<Head<K>>, context| async move { driver::drive::<K>(context, key_of(&object)).await };
    let retry = |object: Arc<Head<K>>, error: &kube::Error, _| {
        let key = key_of(&object);
        if !matches!(error, kube::Error::Api(status) if status.is_conflict() || status.is_not_found()) {
            tracing::warn!(
                key.kind,
                key.namespace,
                key.name,
                error = describe(error),
                "cannot read or update the object"
            );
        }
        Action::requeue(Duration::from_secs(5))
    };
    Controller::for_stream(changes, store)
        .reconcile_on(woken)
        .graceful_shutdown_on(stop.cancelled_owned())
        .run(pass, retry, context)
        .for_each(async |_| ())
        .await;
}

/// Only our own Secrets are watched. A pass that waits for a user's Secret or ConfigMap looks again by itself.
pub async fn secrets(context: Arc<Context>, scope: Option<String>) {
    let ours = watcher::Config::default().labels(&secrets::selector());
    let events = watcher::watcher(context.api::<Head<Secret>>(scope.as_deref()), ours).default_backoff();
    let mut touched = events.touched_objects().boxed();
    while let Some(event) = touched.next().await {
        match event {
            Ok(secret) => context.waker.changed(&key_of(&secret)),
            Err(error) => tracing::warn!(error = root_cause(&error), "cannot watch Secrets"),
        }
    }
}
