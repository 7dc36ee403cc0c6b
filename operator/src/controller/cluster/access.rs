//! The ways to a lab's API: the relay, the kubeconfig Secret and the Argo CD cluster Secret.

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use lab_api::{LabCluster, LabNode, NAMESPACE_LABEL};

use super::{Build, ClusterState};
use crate::controller::pass::Pass;
use crate::controller::secrets::{Content, MANAGED_BY, Secrets, data_of};

use crate::guest::step::Files;
use crate::halt::{Halt, Result};
use crate::pki::{ADMIN_LIFETIME_DAYS, KeyPair, fingerprint};
use crate::wake::Key;
use crate::workload::kubeconfig::{argocd_config, kubeconfig};

/// A digest of what a credential was made from and of the credential itself, so that a change to either shows.
const MADE_FROM: &str = "labcluster.dev/made-from";
const RENEW_AFTER: &str = "labcluster.dev/renew-after";

fn control_planes(pass: &Pass, state: &ClusterState) -> Vec<Key> {
    state
        .members
        .iter()
        .filter(|member| member.is_control_plane())
        .map(|member| pass.key_of::<LabNode>(&member.name))
        .collect()
}

pub fn resume_relay(pass: &Pass, state: &ClusterState) -> Option<u16> {
    state.relay_port.filter(|port| pass.context.relay.resume(&pass.key, *port, control_planes(pass, state)))
}

fn relay_url(pass: &Pass, port: u16) -> String {
    match &pass.context.options.relay_host {
        host if host.parse::<std::net::Ipv6Addr>().is_ok() => format!("https://[{host}]:{port}"),
        host => format!("https://{host}:{port}"),
    }
}

/// Relays the API and publishes `<cluster>-kubeconfig`. Gives the relay's port.
pub async fn publish(build: &mut Build<'_>) -> Result<u16> {
    let pass = build.pass;
    let port = match resume_relay(pass, &build.state.data) {
        Some(port) => port,
        None => {
            let promised: Vec<u16> = pass
                .context
                .list_watched::<LabCluster>()
                .await?
                .into_iter()
                .filter_map(|lab| lab.status?.relay_port)
                .collect();
            pass.context.relay.allocate(&pass.key, &promised, &control_planes(pass, &build.state.data))?
        }
    };
    build.state.data.relay_port = Some(port);
    build.state.save(pass).await?;

    let (name, ca) = (&build.wanted.name, &build.keys.ca);
    let servers = [("value", relay_url(pass, port)), ("direct", format!("https://{}", build.chosen.endpoint))];
    let render = |client: &KeyPair| {
        let text = |server| serde_yaml::to_string(&kubeconfig(name, server, &ca.public, client)).unwrap_or_default();
        Content::from(servers.iter().map(|(key, server)| (key.to_string(), text(server).into())).collect::<Files>())
    };
    let (secrets, secret_name) = (pass.secrets(), format!("{name}-kubeconfig"));
    let existing = secrets.get(&secret_name).await?;
    if let Some(content) = renewed(existing.as_ref(), ca, "kubernetes-admin", &format!("{servers:?}"), render)? {
        secrets.write(&secret_name, existing.as_ref(), content).await?;
    }
    Ok(port)
}

/// New content for a Secret that holds a credential, unless it is as we left it and has half its life ahead.
fn renewed(
    existing: Option<&Secret>,
    ca: &KeyPair,
    user: &str,
    settings: &str,
    render: impl Fn(&KeyPair) -> Content,
) -> Result<Option<Content>> {
    let made_from = |data: &Files| {
        fingerprint([ca.public.as_bytes(), settings.as_bytes()].into_iter().chain(data.values().map(Vec::as_slice)))
    };
    let is_current = |secret: &Secret| {
        let renew_after = secret.annotations().get(RENEW_AFTER).and_then(|time| time.parse::<Timestamp>().ok());
        secret.annotations().get(MADE_FROM) == Some(&made_from(&data_of(secret)))
            && renew_after.is_some_and(|time| time > Timestamp::now())
    };
    if existing.is_some_and(is_current) {
        return Ok(None);
    }
    let mut content = render(&ca.issue_admin(user)?);
    let renew_after = Timestamp::now() + SignedDuration::from_hours(ADMIN_LIFETIME_DAYS * 24 / 2);
    content.annotations =
        [(MADE_FROM.into(), made_from(&content.data)), (RENEW_AFTER.into(), format!("{renew_after:.0}"))].into();
    Ok(Some(content))
}

/// No namespace holds a dot, so no two labs share this name.
fn argocd_secret(pass: &Pass) -> String {
    format!("labcluster-{}.{}", pass.key.namespace, pass.key.name)
}

/// A lab is registered once it is Ready, and stays so through trouble: without the Secret, an ApplicationSet would
/// delete the lab's Applications.
pub async fn register_with_argocd(build: &mut Build<'_>, is_ready: bool) -> Result<()> {
    let (pass, asked) = (build.pass, &build.wanted.spec.argocd);
    let namespace = match (&pass.context.options.argocd_namespace, asked.register == Some(true)) {
        (Some(namespace), true) => namespace,
        (_, false) if build.state.data.registered => {
            unregister(pass).await?;
            build.state.data.registered = false;
            return build.state.save(pass).await;
        }
        (_, false) => return Ok(()),
        (None, true) => {
            let message = "spec.argocd.register: the operator does not know Argo CD's namespace; set the chart's argocd.namespace (--argocd-namespace)";
            return Err(Halt::stalled("ArgoCDNotConfigured", message));
        }
    };
    let (secrets, name) = (Secrets::new(pass, namespace), argocd_secret(pass));
    let mut existing = secrets.get(&name).await?;
    let Some(port) = build.state.data.relay_port.filter(|_| is_ready || existing.is_some()) else { return Ok(()) };

    build.state.data.registered = true;
    build.state.save(pass).await?;

    let mut labels = asked.labels.clone();
    labels.extend([
        ("argocd.argoproj.io/secret-type".into(), "cluster".into()),
        (NAMESPACE_LABEL.into(), pass.key.namespace.clone()),
    ]);
    let (server, lab_name) = (relay_url(pass, port), format!("{}.{}", pass.key.namespace, pass.key.name));
    let render = |client: &KeyPair| Content {
        labels: labels.clone(),
        ..Content::of([
            ("name", &lab_name),
            ("server", &server),
            ("config", &argocd_config(&build.keys.ca.public, client).to_string()),
        ])
    };
    if let Some(content) =
        renewed(existing.as_ref(), &build.keys.ca, "argocd", &format!("{server} {labels:?}"), render)?
    {
        // Labels that have left the spec must leave the Secret.
        existing.iter_mut().for_each(|secret| secret.labels_mut().retain(|key, _| key == MANAGED_BY));
        secrets.write(&name, existing.as_ref(), content).await?;
    }
    Ok(())
}

pub async fn unregister(pass: &Pass) -> Result<()> {
    let Some(namespace) = &pass.context.options.argocd_namespace else { return Ok(()) };
    match Secrets::new(pass, namespace).delete_if_ours(&argocd_secret(pass)).await {
        // Argo CD's namespace is gone, and our rights in it with it.
        Err(halt) if halt.message.contains("forbidden") => Ok(()),
        deleted => deleted,
    }
}
