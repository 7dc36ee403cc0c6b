//! The inputs of join.ps1.

use std::net::Ipv4Addr;

use lab_api::cluster::Taint;
use lab_api::kubeadm::Arguments;
use serde_json::{Value, json};

use crate::guest::step::Files;

pub(super) const CONFIGURATION: &str = "kubeadm.yaml";
pub(super) const DISCOVERY: &str = "discovery.conf";

pub struct Join<'a> {
    pub node_name: &'a str,
    /// `host:port`
    pub endpoint: &'a str,
    pub ca_pem: &'a str,
    pub token: &'a str,
    pub node_ip: Option<Ipv4Addr>,
    pub taints: &'a [Taint],
    pub kubelet_args: &'a Arguments,
}

/// The names are valid keys of a Secret. The node trusts exactly this CA, since its token signs no `cluster-info`.
pub fn join_files(join: &Join) -> Files {
    let discovery = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "lab", "cluster": {
            "server": format!("https://{}", join.endpoint),
            "certificate-authority-data": crate::base64(join.ca_pem),
        }}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "anonymous"}}],
        "users": [{"name": "anonymous", "user": {}}],
        "current-context": "lab",
    });
    let mut flags: Arguments = join.node_ip.iter().map(|address| ("node-ip".into(), address.to_string())).collect();
    flags.extend(join.kubelet_args.iter().map(|(name, value)| (name.trim_start_matches('-').into(), value.clone())));
    let flags: Value = flags.into_iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    let configuration = json!({
        "apiVersion": "kubeadm.k8s.io/v1beta4",
        "kind": "JoinConfiguration",
        "discovery": {"file": {"kubeConfigPath": DISCOVERY}, "tlsBootstrapToken": join.token},
        "nodeRegistration": {
            "name": join.node_name,
            "criSocket": "npipe:////./pipe/containerd-containerd",
            "taints": join.taints,
            "kubeletExtraArgs": flags,
        },
        // The first tries come before there is a control plane, and should end soon.
        "timeouts": {"discovery": "60s"},
    });
    Files::from([
        (CONFIGURATION.into(), format!("{configuration:#}\n").into()),
        (DISCOVERY.into(), discovery.to_string().into()),
    ])
}
