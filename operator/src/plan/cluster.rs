//! A LabCluster's spec with defaults filled in and text parsed, and the objects that follow from it.

use std::collections::{BTreeMap, HashSet};
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use lab_api::cluster::{self as api, LabClusterSpec, Pin, PoolDefaults, Taint, TaintEffect};
use lab_api::guest::{CloudInit, Mirrors};
use lab_api::host::{HostRef, NameRef};
use lab_api::kubeadm::Kubeadm;
use lab_api::machine::{Addressing, Interface, Machine, Route};
use lab_api::manifest::CniType;
use lab_api::network::LabNetworkSpec;
use lab_api::node::{Bridge, LabNodeSpec, NodeKubernetes, Role};
use lab_api::value::{Cidr, DnsName, InterfaceAddress, Invalid, KubernetesVersion, Mac, ShortName, Size, SshKey};

use super::members::{Endpoint, Member};
use super::subnet::{Subnet, overlap};
use crate::config::Config;

pub const CONTROL_PLANE_TAINT: &str = "node-role.kubernetes.io/control-plane";

const PRIMARY_INTERFACE: &str = "eth0";

#[derive(Clone, Debug)]
pub struct Pool {
    pub name: String,
    /// Where the pool stands in the spec, for messages.
    pub field: String,
    pub role: Role,
    pub replicas: u32,
    pub cpus: u32,
    pub memory: u64,
    pub disk: u64,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    pub pins: Vec<Pin>,
    /// As written, but with the cluster's cloud-init where the pool has none.
    pub machine: Machine,
    pub cloud_init_field: String,
}

impl Pool {
    fn new(name: &str, field: String, role: Role, pool: &api::Pool, defaults: &PoolDefaults) -> Result<Self, Invalid> {
        let size = |size: &Option<Size>, default: &str, name: &str| {
            size.clone().unwrap_or(Size(default.into())).parse(&format!("{field}.{name}"))
        };
        check_labels(&pool.labels, &format!("{field}.labels"))?;
        if pool.machine.interfaces.iter().any(|interface| interface.name.as_str() == PRIMARY_INTERFACE) {
            return Err(Invalid::new(
                format!("{field}.interfaces"),
                "eth0 is the interface on the cluster's network; name this one otherwise",
            ));
        }
        if pool.machine.is_windows() && pool.machine.image.is_none() {
            return Err(Invalid::new(format!("{field}.image"), "is needed for Windows; name a LabImage of your own"));
        }
        if pool.machine.cloud_init.wait == Some(false) {
            return Err(Invalid::new(
                format!("{field}.cloudInit.wait"),
                "a cluster's nodes need cloud-init; leave it out",
            ));
        }
        let listed = Some(pool.nodes.len() as u32).filter(|listed| *listed > 0);
        Ok(Self {
            name: name.into(),
            role,
            pins: pool.nodes.clone(),
            machine: pool.machine.clone(),
            cloud_init_field: format!("{field}.cloudInit"),
            replicas: pool.replicas.or(listed).unwrap_or(defaults.replicas),
            cpus: pool.machine.cpus.unwrap_or(defaults.cpus),
            memory: size(&pool.machine.memory, defaults.memory, "memory")?,
            disk: size(&pool.machine.disk, defaults.disk, "disk")?,
            labels: pool.labels.clone(),
            taints: pool.taints.clone(),
            field,
        })
    }
}

fn check_labels(labels: &BTreeMap<String, String>, field: &str) -> Result<(), Invalid> {
    let word = |text: &str, max: usize| {
        let edges = text.starts_with(char::is_alphanumeric) && text.ends_with(char::is_alphanumeric);
        edges && text.len() <= max && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let valid = |key: &str, value: &str| {
        let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
        prefix.is_none_or(|prefix| word(prefix, 253)) && word(name, 63) && (value.is_empty() || word(value, 63))
    };
    match labels.iter().find(|(key, value)| !valid(key, value)) {
        Some((key, value)) => Err(Invalid::new(
            field,
            format!("{key:?}: {value:?} is no valid label; use up to 63 letters, digits, '-', '_' and '.'"),
        )),
        None => Ok(()),
    }
}

#[derive(Clone, Debug)]
pub struct Wanted {
    pub name: String,
    pub spec: LabClusterSpec,
    pub version: Option<KubernetesVersion>,
    /// The control plane first.
    pub pools: Vec<Pool>,
    pub subnet: Option<Subnet>,
    pub domain: String,
    pub pod_cidr: Ipv4Net,
    pub service_cidr: Ipv4Net,
    pub mirrors: Mirrors,
    pub kubeadm: Kubeadm,
}

/// The network that a cluster's nodes are on.
#[derive(Clone, Debug)]
pub struct Lan {
    pub name: String,
    pub subnet: Option<Ipv4Net>,
    /// Present where the operator gives out the addresses.
    pub managed: Option<Subnet>,
    pub gateway: Option<Ipv4Addr>,
    pub dhcp: bool,
    pub domain: Option<String>,
}

/// What was chosen once for a lab, and that its nodes follow.
#[derive(Clone, Debug)]
pub struct Chosen {
    pub lan: Lan,
    pub endpoint: Endpoint,
    pub version: KubernetesVersion,
}

impl Wanted {
    pub fn new(name: &str, spec: &LabClusterSpec, config: &Config) -> Result<Self, Invalid> {
        let mut pools = vec![
            Pool::new(
                api::CONTROL_PLANE_POOL,
                "spec.controlPlane".into(),
                Role::ControlPlane,
                &spec.control_plane.pool,
                &api::CONTROL_PLANE_DEFAULTS,
            )?,
            Pool::new(api::WORKER_POOL, "spec.workers".into(), Role::Worker, &spec.workers, &api::WORKER_DEFAULTS)?,
        ];
        for (index, named) in spec.pools.iter().enumerate() {
            pools.push(Pool::new(
                named.name.as_str(),
                format!("spec.pools[{index}]"),
                Role::Worker,
                &named.pool,
                &api::POOL_DEFAULTS,
            )?);
        }
        if pools[1..].iter().any(|pool| pool.replicas > 0) {
            pools[0]
                .taints
                .insert(0, Taint { key: CONTROL_PLANE_TAINT.into(), value: None, effect: TaintEffect::NoSchedule });
        }
        for pool in &mut pools {
            if pool.machine.cloud_init == CloudInit::default() && !pool.machine.is_windows() {
                (pool.machine.cloud_init, pool.cloud_init_field) =
                    (CloudInit { wait: None, ..spec.cloud_init.clone() }, "spec.cloudInit".into());
            }
            // A Node may hold each key and effect once.
            let mut seen = HashSet::new();
            pool.taints.retain(|taint| seen.insert((taint.key.clone(), taint.effect)));
        }
        check_labels(&spec.argocd.labels, "spec.argocd.labels")?;

        let network = &spec.network;
        let range =
            |cidr: &Option<Cidr>, default: &str, field| cidr.clone().unwrap_or(Cidr(default.into())).parse(field);
        let pod_cidr = range(&network.pod_cidr, api::DEFAULT_POD_CIDR, "spec.network.podCIDR")?;
        let service_cidr = range(&network.service_cidr, api::DEFAULT_SERVICE_CIDR, "spec.network.serviceCIDR")?;
        if overlap(pod_cidr, service_cidr) {
            return Err(Invalid::new("spec.network.podCIDR", "overlaps serviceCIDR; move one of them"));
        }
        Ok(Self {
            name: name.into(),
            version: spec
                .kubernetes_version
                .as_ref()
                .map(|version| version.parse("spec.kubernetesVersion"))
                .transpose()?,
            pools,
            subnet: network.cidr.as_ref().map(|cidr| Subnet::parse(cidr, "spec.network.cidr")).transpose()?,
            domain: network.domain.as_ref().map_or(api::DEFAULT_DOMAIN, DnsName::as_str).into(),
            pod_cidr,
            service_cidr,
            mirrors: spec.mirrors.or(&config.mirrors),
            kubeadm: spec.kubeadm.or(&config.kubeadm),
            spec: spec.clone(),
        })
    }

    pub fn cni(&self) -> CniType {
        self.spec.cni.kind()
    }

    pub fn pool(&self, name: &str) -> Option<&Pool> {
        self.pools.iter().find(|pool| pool.name == name)
    }

    pub fn node_count(&self) -> u32 {
        self.pools.iter().map(|pool| pool.replicas).sum()
    }

    pub fn has_windows(&self) -> bool {
        self.pools.iter().any(|pool| pool.machine.is_windows())
    }

    /// `subnet` is the one that the lab has had so far, if any.
    pub fn network_spec(&self, subnet: Option<Subnet>, host: &str) -> LabNetworkSpec {
        LabNetworkSpec {
            host: Some(NameRef { name: DnsName(host.into()) }),
            cidr: subnet.or(self.subnet).map(|subnet| subnet.net().into()),
            avoid_cidrs: vec![self.pod_cidr.into(), self.service_cidr.into()],
            domain: Some(DnsName(self.domain.clone())),
            ..Default::default()
        }
    }

    /// Every name, address and version is fixed here, so that the LabNode's controller chooses nothing. `peers` are the
    /// members whose addresses are known.
    pub fn node_spec(
        &self,
        chosen: &Chosen,
        pool: &Pool,
        member: &Member,
        peers: &[(&Member, Ipv4Addr)],
        base: String,
        lab_key: &str,
    ) -> LabNodeSpec {
        let route = |(peer, address): &(&Member, Ipv4Addr)| Route { to: peer.pod_cidr.into(), via: (*address).into() };
        let bridge = Bridge {
            pod_cidr: member.pod_cidr.into(),
            cluster_cidr: self.pod_cidr.into(),
            routes: peers.iter().filter(|(peer, _)| peer.name != member.name).map(route).collect(),
        };
        let mut mirrors = self.mirrors.clone();
        if let Some(proxy) = &mut mirrors.proxy {
            proxy.no_proxy.extend(
                chosen.lan.subnet.into_iter().chain([self.pod_cidr, self.service_cidr]).map(|range| range.to_string()),
            );
            proxy.no_proxy.extend([chosen.endpoint.host.clone(), ".svc".into(), ".cluster.local".into()]);
            proxy.no_proxy.extend(chosen.lan.domain.iter().map(|domain| format!(".{domain}")));
        }
        LabNodeSpec {
            machine: Machine {
                image: None,
                host: Some(HostRef { name: Some(DnsName(member.host.clone())), selector: None }),
                cpus: Some(pool.cpus),
                memory: Some(pool.memory.into()),
                disk: Some(pool.disk.into()),
                interfaces: [self.primary_interface(chosen, pool, member)]
                    .into_iter()
                    .chain(pool.machine.interfaces.clone())
                    .collect(),
                ..pool.machine.clone()
            },
            ssh_authorized_keys: self
                .spec
                .ssh_authorized_keys
                .iter()
                .cloned()
                .chain([SshKey(lab_key.into())])
                .collect(),
            kubernetes: Some(NodeKubernetes {
                role: pool.role,
                version: chosen.version.into(),
                base,
                endpoint: chosen.endpoint.held_address().map(Into::into),
                shared_endpoint: (self.pools[0].replicas > 1).then_some(true),
                bridge: (self.cni() == CniType::Bridge).then_some(bridge),
                mirrors,
                kubeadm: self.kubeadm.image_tags(),
                images: Vec::new(),
            }),
        }
    }

    fn primary_interface(&self, chosen: &Chosen, pool: &Pool, member: &Member) -> Interface {
        // kube-proxy rewrites a Service's address only after the node has found some route to it.
        let needs_route = chosen.lan.gateway.is_none() && !pool.machine.is_windows();
        let via = chosen.lan.managed.map(Subnet::gateway).or(member.address.map(|address| address.addr()));
        let to_services =
            via.filter(|_| needs_route).map(|via| Route { to: self.service_cidr.into(), via: via.into() });
        Interface {
            name: ShortName(PRIMARY_INTERFACE.into()),
            network: DnsName(chosen.lan.name.clone()),
            mac: Some(Mac(member.mac.clone())),
            addressing: Addressing {
                address: member.address.map(|address| InterfaceAddress(address.to_string())),
                routes: to_services.into_iter().collect(),
                ..Default::default()
            },
            vlans: Vec::new(),
        }
    }
}
