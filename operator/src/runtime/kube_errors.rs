//! Errors from a Kubernetes API, in words fit for a status.

use std::fmt::Debug;

use serde::de::DeserializeOwned;

/// The server's own words where there are some; kube's text for them repeats the whole response.
pub fn describe(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => root_cause(other),
    }
}

pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

pub async fn delete_if_present<K: Clone + DeserializeOwned + Debug>(
    api: &kube::Api<K>,
    name: &str,
) -> kube::Result<()> {
    ignore_not_found(api.delete(name, &Default::default()).await)
}

pub fn ignore_not_found<T>(outcome: kube::Result<T>) -> kube::Result<()> {
    match outcome {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        other => other.map(drop),
    }
}
