//! kubeadm's patches for an emulated control plane's static pods. Unlike the cluster's configuration, they are made anew
//! for each version.

use lab_api::kubeadm::Kubeadm;
use lab_api::value::KubernetesVersion;
use serde_json::json;

use super::step::Files;
use lab_plan::tuning::Tuning;

/// Their folder.
pub(super) const PATCHES: &str = "patches";

const PROGRESS: &str = "watch-progress-notify-interval";
const COUNTING: &str = "etcd-count-metric-poll-period";
const SIZING: &str = "SizeBasedListCostEstimate";

pub(super) fn patches(version: KubernetesVersion, kubeadm: &Kubeadm, tuning: Tuning) -> Files {
    // kubeadm's probes take a good part of the CPU, and then kill what they have slowed down.
    let relaxed_probe = json!({"periodSeconds": 30, "timeoutSeconds": 30, "failureThreshold": 20});
    // As for the kubelet, in system.sh.
    let one_thread = json!([{"name": "GOMAXPROCS", "value": "1"}, {"name": "GODEBUG", "value": "asyncpreemptoff=1"}]);
    // A request sets the share of a busy processor, and kubeadm gives the least to etcd, for which all the others wait.
    // The sum is kubeadm's, so that the same pods fit on the node.
    // The scheduler has had a readiness probe since 1.32.
    let components = [
        ("etcd", "250m", true, Vec::from_iter(rare_progress(version, kubeadm))),
        ("kube-apiserver", "250m", true, no_object_counting(version, kubeadm)),
        ("kube-controller-manager", "100m", false, Vec::new()),
        ("kube-scheduler", "50m", version.minor >= 32, Vec::new()),
    ];
    let patch = |(name, cpu, has_readiness, flags): (&str, &str, bool, Vec<String>)| {
        let mut container = json!({"name": name, "livenessProbe": relaxed_probe, "env": one_thread});
        if has_readiness {
            container["readinessProbe"] = relaxed_probe.clone();
        }
        container["resources"] = json!({"requests": {"cpu": cpu}});
        if !flags.is_empty() {
            // They follow kubeadm's flags, which are in `command`, and so win.
            container["args"] = json!(flags);
        }
        (format!("{PATCHES}_{name}.json"), json!({"spec": {"containers": [container]}}).to_string().into())
    };
    components.into_iter().filter(|_| tuning.spares_emulator()).map(patch).collect()
}

/// Telling each of the API server's watches every five seconds that nothing has happened is half of an idle etcd's work.
/// etcd 3.6 has renamed the flag, and refuses both names together, so it is set only where kubeadm's choice is certain.
fn rare_progress(version: KubernetesVersion, kubeadm: &Kubeadm) -> Option<String> {
    let prefix = match (kubeadm.etcd.image_tag.as_ref(), version.minor) {
        _ if kubeadm.etcd.extra_args.pairs().iter().any(|(flag, _)| flag.ends_with(PROGRESS)) => return None,
        (None, 34..) => "",
        (None, _) => "experimental-",
        (Some(tag), ..=34) if tag.to_string().starts_with("3.5.") => "experimental-",
        (Some(_), _) => return None,
    };
    Some(format!("--{prefix}{PROGRESS}=60s"))
}

/// Each minute the API server counts and sizes the objects of every resource, to guess what a list costs. For each it
/// asks etcd ten times a second whether its cache is current, so the slower etcd is, the more it is asked.
fn no_object_counting(version: KubernetesVersion, kubeadm: &Kubeadm) -> Vec<String> {
    let is_given = |name: &str| {
        kubeadm.feature_gates.contains_key(name)
            || kubeadm
                .api_server
                .extra_args
                .pairs()
                .iter()
                .any(|(flag, value)| flag.ends_with(name) || value.contains(name))
    };
    let counting = (!is_given(COUNTING)).then(|| format!("--{COUNTING}=0"));
    // A gate that is unknown or locked stops the API server. Gates of a repeated flag add up.
    let has_gate = (34..=36).contains(&version.minor);
    let sizing = (has_gate && !is_given(SIZING)).then(|| format!("--feature-gates={SIZING}=false"));
    counting.into_iter().chain(sizing).collect()
}
