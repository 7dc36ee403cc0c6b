//! Whether a lab's DNS is serving.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, Client};
use serde::{Deserialize, Serialize};

/// The pods tell, because after a reboot their Deployment keeps its old status until the controller manager is back.
pub async fn pods(client: &Client) -> kube::Result<Vec<Pod>> {
    let pods = Api::<Pod>::namespaced(client.clone(), "kube-system");
    Ok(pods.list(&ListParams::default().labels("k8s-app=kube-dns").match_any()).await?.items)
}

/// For each ready DNS container, the boot of its node in which it was first seen so. A pod's status outlives a reboot
/// until the kubelet gets to it, and only this tells that the container is gone.
#[derive(Serialize, Deserialize, Clone, Default)]
pub struct Sightings(BTreeMap<String, String>);

impl Sightings {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes note of `pods`, and gives whether one serves. `boot_of` gives a node's boot id, where that is certain.
    pub fn update(&mut self, pods: &[Pod], boot_of: impl Fn(&str) -> Option<String>) -> bool {
        let (earlier, mut is_serving) = (std::mem::take(&mut self.0), false);
        for (container, node) in pods.iter().filter_map(ready_container) {
            let boot = boot_of(node);
            if let Some(first) = earlier.get(container).or(boot.as_ref()) {
                is_serving |= Some(first) == boot.as_ref();
                self.0.insert(container.into(), first.clone());
            }
        }
        is_serving
    }
}

/// Its id and its node.
fn ready_container(pod: &Pod) -> Option<(&str, &str)> {
    let status = pod.status.as_ref()?;
    status.conditions.as_ref()?.iter().find(|condition| condition.type_ == "Ready" && condition.status == "True")?;
    let container = status.container_statuses.as_ref()?.first()?.container_id.as_deref()?;
    Some((container, pod.spec.as_ref()?.node_name.as_deref()?))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_container_from_before_a_reboot_does_not_count() {
        let mut sightings = Sightings::default();
        let mut serves = |container: &str, ready: &str, boot: Option<&str>| {
            let container = json!({"containerID": container, "name": "", "image": "", "imageID": "", "ready": true, "restartCount": 0});
            let status = json!({"conditions": [{"type": "Ready", "status": ready}], "containerStatuses": [container]});
            let pod = json!({"spec": {"nodeName": "cp", "containers": []}, "status": status});
            sightings.update(&[serde_json::from_value(pod).unwrap()], |_| boot.map(String::from))
        };
        assert!(!serves("old", "False", Some("first")));
        assert!(serves("old", "True", Some("first")));
        assert!(!serves("old", "True", None));
        assert!(!serves("old", "True", Some("second")));
        assert!(!serves("new", "True", None));
        assert!(serves("new", "True", Some("second")));
    }
}
