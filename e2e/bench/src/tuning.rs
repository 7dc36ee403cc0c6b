//! The recipe's kubeadm settings: stock, or with all that the operator sets for an emulated guest.

use lab_plane::tools;
use lab_testbed::image::kubernetes::kubeadm_settings;
use serde_json::{Value, json};

const API_VERSION: &str = "kubeadm.k8s.io/v1beta4";
const PATCHES: &str = "/root/patches";
/// The operator's own functions for systemd's part, so that the two cannot drift apart.
const LIBRARY: &str = concat!(
    include_str!("../../../operator/guest/src/scripts/lib.sh"),
    include_str!("../../../operator/guest/src/scripts/system.sh")
);

#[derive(Clone, Copy, PartialEq)]
pub enum Settings {
    /// But for longer timeouts, and no leader election. A slow host's control plane would restart for ever: it loses even
    /// a lease of a minute, and would wait a longer one out after a crash.
    Stock,
    /// Those, the ones for emulation, and ECDSA keys, which matter most there.
    Tuned,
}

fn flags(pairs: &[(&str, &str)]) -> Value {
    pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

impl Settings {
    /// For cloud-init's `write_files`.
    pub fn files(self, role: &str) -> Vec<Value> {
        let documents = self.kubeadm().iter().map(|document| format!("---\n{document}\n")).collect();
        let mut files = vec![("/root/kubeadm.yaml".to_owned(), documents)];
        for component in ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"] {
            files.push((format!("{PATCHES}/{component}.json"), self.patch(component).to_string()));
        }
        if self == Self::Tuned {
            let tuning = [
                ("/root/tuning/library.sh", LIBRARY),
                ("/root/tuning/emulated", "yes"),
                ("/root/tuning/role", role),
                ("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--housekeeping-interval=60s\n"),
            ];
            files.extend(tuning.map(|(path, content)| (path.into(), content.into())));
        }
        files.into_iter().map(|(path, content): (String, String)| json!({"path": path, "content": content})).collect()
    }

    fn kubeadm(self) -> Vec<Value> {
        let images = kubeadm_settings();
        let timeouts = json!({"controlPlaneComponentHealthCheck": "16m", "kubernetesAPICall": "4m"});
        let init = json!({
            "apiVersion": API_VERSION, "kind": "InitConfiguration", "timeouts": timeouts, "patches": {"directory": PATCHES},
        });
        let no_lease = ("leader-elect", "false");
        let mut cluster = json!({
            "apiVersion": API_VERSION, "kind": "ClusterConfiguration", "kubernetesVersion": tools::KUBERNETES,
            "networking": {"podSubnet": "10.244.0.0/16"}, "etcd": {"local": images["etcd"]}, "dns": images["dns"],
            "controllerManager": {"extraArgs": flags(&[no_lease])}, "scheduler": {"extraArgs": flags(&[no_lease])},
        });
        if self == Self::Stock {
            return vec![init, cluster];
        }
        cluster["encryptionAlgorithm"] = json!("ECDSA-P256");
        cluster["controllerManager"]["extraArgs"] = flags(&[no_lease, ("node-monitor-grace-period", "120s")]);
        cluster["apiServer"]["extraArgs"] = flags(&[
            ("etcd-healthcheck-timeout", "25s"),
            ("etcd-readycheck-timeout", "25s"),
            ("etcd-count-metric-poll-period", "0"),
            ("feature-gates", "SizeBasedListCostEstimate=false"),
        ]);
        cluster["etcd"]["local"]["extraArgs"] = flags(&[
            ("heartbeat-interval", "500"),
            ("election-timeout", "5000"),
            ("raft-read-timeout", "30s"),
            ("raft-write-timeout", "30s"),
            ("log-level", "error"),
            ("experimental-watch-progress-notify-interval", "60s"),
        ]);
        let kubelet = json!({
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "nodeLeaseDurationSeconds": 120,
        });
        vec![init, cluster, kubelet]
    }

    fn patch(self, component: &str) -> Value {
        let patient = json!({"timeoutSeconds": 30, "failureThreshold": 60});
        let mut container = json!({"name": component, "livenessProbe": patient, "startupProbe": patient});
        if self == Self::Tuned {
            let rare = json!({"periodSeconds": 30, "timeoutSeconds": 30, "failureThreshold": 20});
            container["env"] = flags(&[("GOMAXPROCS", "1"), ("GODEBUG", "asyncpreemptoff=1")]);
            container["livenessProbe"] = rare.clone();
            if component != "kube-controller-manager" {
                container["readinessProbe"] = rare;
            }
            let cpu = match component {
                "kube-controller-manager" => "100m",
                "kube-scheduler" => "50m",
                _ => "250m",
            };
            container["resources"] = json!({"requests": {"cpu": cpu}});
        }
        json!({"spec": {"containers": [container]}})
    }
}
