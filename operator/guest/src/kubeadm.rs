//! kubeadm's configuration, and the bootstrap Secret that carries it to a node.
//!
//! Documents are JSON, which every YAML reader takes, and in which no text can turn into a number.

use std::net::Ipv4Addr;

use lab_api::guest::Mirrors;
use lab_api::kubeadm::{Component, File, Kubeadm, ProxyMode, Volume};
use lab_api::manifest::CniType;
use lab_api::value::{Invalid, KubernetesVersion};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::kubeadm_common::{API_VERSION, arguments, discovery};
use super::patches::{PATCHES, patches};
use super::step::Files;
use super::windows;
use crate::keys::{ClusterKeys, Token};
use lab_plan::blueprint::Chosen;
use lab_plan::fork::FORK_DOMAIN;
use lab_plan::members::API_PORT;
use lab_plan::state::Member;
use lab_plan::tuning::Tuning;
use lab_plan::wanted::{NodePool, Wanted};

/// Keys of a bootstrap Secret that are not files for the guest.
pub const ACTION: &str = "action";
pub const TOKEN: &str = "token";
pub const EXPIRES: &str = "expires";

pub fn without_bookkeeping(mut secret: Files) -> Files {
    secret.retain(|key, _| ![ACTION, TOKEN, EXPIRES].contains(&key.as_str()));
    secret
}

/// A Secret's keys cannot hold a slash, so an underscore stands for one.
pub fn files_of(secret: &Files) -> Files {
    without_bookkeeping(secret.clone()).into_iter().map(|(key, data)| (key.replace('_', "/"), data)).collect()
}

/// Just enough for `kubeadm config images list`.
pub fn image_configuration(version: KubernetesVersion, mirrors: &Mirrors, kubeadm: &Kubeadm) -> Value {
    without_nulls(json!({
        "apiVersion": API_VERSION,
        "kind": "ClusterConfiguration",
        "kubernetesVersion": format!("v{version}"),
        "imageRepository": mirrors.image_repository,
        "etcd": {"local": {"imageTag": kubeadm.etcd.image_tag}},
        "dns": {"imageTag": kubeadm.dns.image_tag},
    }))
}

fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(name, field)| (name, without_nulls(field)))
            .collect(),
        other => other,
    }
}

fn component(default_flags: &[(&str, String)], custom: &Component) -> Value {
    let mounted = |volume: &Volume| Volume {
        mount_path: volume.mount_path.clone().or_else(|| Some(volume.host_path.clone())),
        ..volume.clone()
    };
    let volumes: Vec<_> = custom.extra_volumes.iter().map(mounted).collect();
    without_nulls(json!({
        "extraArgs": arguments(default_flags, &custom.extra_args),
        "extraVolumes": (!volumes.is_empty()).then_some(volumes),
    }))
}

/// The entries that bring `spec.kubeadm.files`, each with its content, to a control plane in its bootstrap Secret.
pub fn file_entries(files: Vec<(&File, Vec<u8>)>) -> Result<Files, Invalid> {
    // A Secret holds 1 MiB in all.
    const MAX_BYTES: usize = 768 * 1024;
    if files.iter().map(|(_, content)| content.len()).sum::<usize>() > MAX_BYTES {
        let problem =
            format!("hold more than {} KiB together; have cloud-init download the large ones", MAX_BYTES / 1024);
        return Err(Invalid::new("spec.kubeadm.files", problem));
    }
    let entries = files.into_iter().enumerate().flat_map(|(index, (file, content))| {
        let mode = file.permissions.as_ref().map_or("0600", |mode| mode.as_str());
        let entries = [("path", file.path.as_str().into()), ("mode", mode.into()), ("content", content)];
        entries.map(|(name, data)| (format!("files_{index}_{name}"), data))
    });
    Ok(entries.collect())
}

/// With these eight in place, a control plane joins with no uploaded certificates.
pub(crate) fn pki_entries(keys: &ClusterKeys) -> Files {
    let mut secret = Files::new();
    for (public, private, pair) in [
        ("ca.crt", "ca.key", &keys.ca),
        ("etcd_ca.crt", "etcd_ca.key", &keys.etcd),
        ("front-proxy-ca.crt", "front-proxy-ca.key", &keys.proxy),
        ("sa.pub", "sa.key", &keys.service_account),
    ] {
        secret.insert(format!("pki_{public}"), pair.public.clone().into());
        secret.insert(format!("pki_{private}"), pair.private.expose_secret().into());
    }
    secret
}

fn documents(documents: &[Value]) -> Vec<u8> {
    documents.iter().map(|document| format!("---\n{document:#}\n")).collect::<String>().into_bytes()
}

fn timeouts(tuning: Tuning) -> Value {
    let minutes = |minutes| format!("{}s", tuning.timeout(minutes).as_secs());
    json!({
        "controlPlaneComponentHealthCheck": minutes(4),
        "kubeletHealthCheck": minutes(2),
        "kubernetesAPICall": minutes(1),
        "etcdAPICall": minutes(2),
        "tlsBootstrap": minutes(2),
        "discovery": minutes(1),
        "upgradeManifests": minutes(5),
    })
}

/// The inputs of `kubeadm upgrade`, for a step that runs in `directory`.
pub fn upgrade_files(version: KubernetesVersion, kubeadm: &Kubeadm, tuning: Tuning, directory: &str) -> Files {
    // That check gives a Job 15 seconds, and the operator has checked the nodes itself.
    let mut ignored = vec!["CreateJob"];
    // kubeadm would migrate a pinned CoreDNS' configuration to its own version, and fails on a tag that it does not know.
    let keeps_dns = kubeadm.dns.image_tag.is_some();
    ignored.extend(["CoreDNSUnsupportedPlugins", "CoreDNSMigration"].into_iter().filter(|_| keeps_dns));
    let skipped = (keeps_dns && version.minor >= 32).then_some(["addon/coredns"]);
    let patches_at = tuning.spares_emulator().then(|| json!({"directory": format!("{directory}/{PATCHES}")}));
    let configuration = without_nulls(json!({
        "apiVersion": API_VERSION,
        "kind": "UpgradeConfiguration",
        "apply": {
            "kubernetesVersion": format!("v{version}"),
            "ignorePreflightErrors": ignored,
            "skipPhases": skipped,
            "patches": patches_at,
        },
        "node": {"skipPhases": skipped, "patches": patches_at},
        "timeouts": timeouts(tuning),
    }));
    let mut files = files_of(&patches(version, kubeadm, tuning));
    files.insert("upgrade.yaml".into(), documents(&[configuration]));
    files
}

/// One node's view of its cluster.
pub struct Bootstrap<'a> {
    pub wanted: &'a Wanted,
    pub chosen: &'a Chosen,
    pub pool: &'a NodePool,
    pub member: &'a Member,
    /// Unknown only for Windows with DHCP.
    pub address: Option<Ipv4Addr>,
    pub keys: &'a ClusterKeys,
    pub tuning: Tuning,
}

impl Bootstrap<'_> {
    pub fn init_secret(&self) -> Files {
        let mut secret = Files::from([
            (ACTION.into(), b"init".into()),
            ("kubeadm.yaml".into(), documents(&[self.init(), self.cluster(), self.kubelet(), self.kube_proxy()])),
        ]);
        secret.extend(self.control_plane_files());
        secret
    }

    fn control_plane_files(&self) -> Files {
        let mut secret = patches(self.version(), &self.wanted.kubeadm, self.tuning);
        secret.extend(pki_entries(self.keys));
        secret
    }

    fn version(&self) -> KubernetesVersion {
        self.member.version().unwrap_or(self.chosen.version)
    }

    pub fn join_secret(&self, token: &Token) -> Files {
        let mut secret = if self.pool.machine.is_windows() { self.windows_join(token) } else { self.linux_join(token) };
        secret.extend([
            (ACTION.into(), b"join".into()),
            (TOKEN.into(), token.value.expose_secret().into()),
            (EXPIRES.into(), token.expires.to_string().into()),
        ]);
        secret
    }

    fn windows_join(&self, token: &Token) -> Files {
        windows::join_files(&windows::Join {
            node_name: &self.member.node,
            endpoint: &self.chosen.endpoint.to_string(),
            ca_pem: &self.keys.ca.public,
            token: token.value.expose_secret(),
            node_ip: self.address,
            taints: &self.pool.taints,
            kubelet_args: &self.wanted.kubeadm.kubelet.extra_args,
        })
    }

    fn linux_join(&self, token: &Token) -> Files {
        let mut join = json!({
            "apiVersion": API_VERSION,
            "kind": "JoinConfiguration",
            "discovery": {"file": {"kubeConfigPath": "discovery.conf"}, "tlsBootstrapToken": token.value.expose_secret()},
            "nodeRegistration": self.registration(),
            "timeouts": timeouts(self.tuning),
        });
        let mut files = Files::new();
        if self.member.is_control_plane() {
            join["controlPlane"] =
                json!({"localAPIEndpoint": {"advertiseAddress": self.address, "bindPort": API_PORT}});
            join["patches"] = json!(self.tuning.spares_emulator().then(|| json!({"directory": PATCHES})));
            files = self.control_plane_files();
            files.insert("endpoint".into(), self.chosen.endpoint.to_string().into());
        }
        files.extend([
            ("kubeadm.yaml".into(), documents(&[without_nulls(join)])),
            ("discovery.conf".into(), discovery(&self.chosen.endpoint.to_string(), &self.keys.ca.public)),
        ]);
        files
    }

    fn init(&self) -> Value {
        without_nulls(json!({
            "patches": self.tuning.spares_emulator().then(|| json!({"directory": PATCHES})),
            "apiVersion": API_VERSION,
            "kind": "InitConfiguration",
            // kubeadm insists on making a token. Each join gets its own, so this one may expire at once.
            "bootstrapTokens": [{"ttl": "1s"}],
            "localAPIEndpoint": {"advertiseAddress": self.address, "bindPort": API_PORT},
            "nodeRegistration": self.registration(),
            "timeouts": timeouts(self.tuning),
        }))
    }

    fn registration(&self) -> Value {
        // Without a pinned address, the kubelet or the CNI may take the API's for the node's own.
        let mut flags = Vec::from_iter(self.address.map(|address| ("node-ip", address.to_string())));
        // Reading every cgroup's statistics each ten seconds is a third of what an idle emulated kubelet does.
        flags.extend(self.tuning.spares_emulator().then(|| ("housekeeping-interval", "60s".into())));
        json!({
            "name": self.member.node,
            "criSocket": "unix:///run/containerd/containerd.sock",
            "taints": self.pool.taints,
            "kubeletExtraArgs": arguments(&flags, &self.wanted.kubeadm.kubelet.extra_args),
        })
    }

    fn cluster(&self) -> Value {
        let (wanted, kubeadm) = (self.wanted, &self.wanted.kubeadm);
        let gates: Vec<String> = kubeadm.feature_gates.iter().map(|(gate, on)| format!("{gate}={on}")).collect();
        let shared: Vec<_> = (!gates.is_empty()).then(|| ("feature-gates", gates.join(","))).into_iter().collect();
        let (mut api_server, mut elected) = (shared.clone(), shared);
        if self.tuning.spares_emulator() {
            // By default it counts as dead when etcd takes two seconds.
            api_server.extend(["etcd-healthcheck-timeout", "etcd-readycheck-timeout"].map(|flag| (flag, "25s".into())));
            // A component exits when it cannot renew its lease in time, and a busy emulated API server is that slow.
            elected.extend([
                ("leader-elect-lease-duration", "60s".into()),
                ("leader-elect-renew-deadline", "50s".into()),
                ("leader-elect-retry-period", "10s".into()),
            ]);
        }
        let mut controller_manager = elected.clone();
        if self.tuning.spares_emulator() {
            controller_manager.push(("node-monitor-grace-period", "120s".into()));
        }
        if wanted.cni() == CniType::Bridge {
            // The planner has given each node its pod subnet, and the operator writes that to the Node.
            controller_manager.push(("allocate-node-cidrs", "false".into()));
        }
        let mut names = vec!["localhost".into(), "127.0.0.1".into(), format!("*.{FORK_DOMAIN}")];
        names.extend(
            self.chosen.lan.domain.iter().map(|domain| format!("{}.{domain}", lab_plan::dns::api_name(&wanted.name))),
        );
        names.extend(kubeadm.cert_sans.iter().cloned());

        let mut cluster = image_configuration(self.version(), &wanted.mirrors, kubeadm);
        cluster["clusterName"] = json!(wanted.name);
        cluster["controlPlaneEndpoint"] = json!(self.chosen.endpoint.to_string());
        // Like the CAs. Making a dozen RSA keys takes a slow guest most of a minute.
        cluster["encryptionAlgorithm"] = json!("ECDSA-P256");
        cluster["networking"] = json!({"podSubnet": wanted.pod_cidr, "serviceSubnet": wanted.service_cidr});
        cluster["apiServer"] = component(&api_server, &kubeadm.api_server);
        cluster["apiServer"]["certSANs"] = json!(names);
        cluster["controllerManager"] = component(&controller_manager, &kubeadm.controller_manager);
        cluster["scheduler"] = component(&elected, &kubeadm.scheduler);
        // At etcd's usual pace, emulated members spend their time on heartbeats, and on elections when one is late.
        let relaxed = [
            ("heartbeat-interval", "500".into()),
            ("election-timeout", "5000".into()),
            // A pause of five seconds would drop a peer's connection, and with it the log that a new member is being sent.
            ("raft-read-timeout", "30s".into()),
            ("raft-write-timeout", "30s".into()),
            // It would log most requests as slow, which slows it further.
            ("log-level", "error".into()),
        ];
        cluster["etcd"]["local"]["extraArgs"] =
            arguments(if self.tuning.spares_emulator() { &relaxed } else { &[] }, &kubeadm.etcd.extra_args);
        cluster
    }

    fn kubelet(&self) -> Value {
        let kubeadm = &self.wanted.kubeadm;
        let mut kubelet = json!({"cgroupDriver": "systemd", "featureGates": kubeadm.feature_gates});
        if self.tuning.spares_emulator() {
            // Renewed four times within the controller manager's grace period, as it usually is.
            kubelet["nodeLeaseDurationSeconds"] = json!(120);
        }
        for (field, value) in &kubeadm.kubelet.config {
            kubelet[field] = value.clone();
        }
        kubelet["apiVersion"] = json!("kubelet.config.k8s.io/v1beta1");
        kubelet["kind"] = json!("KubeletConfiguration");
        kubelet
    }

    fn kube_proxy(&self) -> Value {
        let mode = self.wanted.kubeadm.kube_proxy.mode;
        without_nulls(json!({
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            "kind": "KubeProxyConfiguration",
            "mode": mode,
            // That mode otherwise serves only a node's first address, and the host reaches a fork's node at its second.
            "nodePortAddresses": (mode == Some(ProxyMode::Nftables)).then_some(["0.0.0.0/0"]),
            "featureGates": self.wanted.kubeadm.feature_gates,
        }))
    }
}
