//! Which nodes a cluster has, at which addresses, and whose turn it is with kubeadm.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use lab_api::node::Role;
use lab_api::value::Invalid;
use serde::{Deserialize, Serialize};

use super::cluster::{Lan, Pool, Wanted};
use super::links;
use crate::guest::kubeadm::API_PORT;
use crate::guest::windows::{MAX_COMPUTER_NAME, computer_name};

const NODE_POD_PREFIX: u8 = 24;
/// Keeps each node's list of routes within its limit, even while one set of workers replaces another.
const MAX_NODES: u32 = 125;

/// A node's identity, which stays the same for as long as the node does.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub name: String,
    pub pool: String,
    pub index: u32,
    /// Absent with DHCP.
    pub address: Option<Ipv4Net>,
    pub mac: String,
    #[serde(rename = "podCIDR")]
    pub pod_cidr: Ipv4Net,
    /// Empty until the member is placed.
    pub host: String,
    /// Set on a control plane once it holds a member of etcd.
    #[serde(default)]
    pub joined: bool,
    /// When its removal began, in seconds since 1970. A removal is never taken back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leaving_since: Option<i64>,
}

impl Member {
    pub fn is_control_plane(&self) -> bool {
        self.pool == lab_api::cluster::CONTROL_PLANE_POOL
    }
}

/// Where nodes find the API. It belongs to no node, so that control planes can come and go behind it.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
    /// The control planes hold the address. Otherwise it is a load balancer of the user's.
    pub held: bool,
}

impl Endpoint {
    pub fn held_address(&self) -> Option<Ipv4Addr> {
        self.host.parse().ok().filter(|_| self.held)
    }
}

impl std::fmt::Display for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// What planning has to work around.
pub struct Surroundings<'a> {
    pub lan: &'a Lan,
    pub lab_id: &'a str,
    /// Addresses on the network that are not this cluster's members'.
    pub taken: Vec<Ipv4Addr>,
    pub now: i64,
}

fn pinned_addresses(wanted: &Wanted) -> impl Iterator<Item = Ipv4Addr> {
    let pins = wanted.pools.iter().flat_map(|pool| &pool.pins);
    pins.filter_map(|pin| Some(pin.address.as_ref()?.parse("", 32).ok()?.addr()))
}

pub fn endpoint(wanted: &Wanted, around: &Surroundings) -> Result<Endpoint, Invalid> {
    let invalid = |problem: &str| Invalid::new("spec.controlPlane.endpoint", problem);
    let held = |address: Ipv4Addr| Endpoint { host: address.to_string(), port: API_PORT, held: true };
    let is_free = |address: &Ipv4Addr| {
        !around.taken.contains(address) && pinned_addresses(wanted).all(|pinned| pinned != *address)
    };
    let Some(given) = &wanted.spec.control_plane.endpoint else {
        let subnet =
            around.lan.managed.ok_or_else(|| invalid("is needed on this network; give a free address for the API"))?;
        return subnet
            .control_plane_addresses()
            .find(is_free)
            .map(held)
            .ok_or_else(|| invalid("the network has no free address"));
    };
    match (given.as_str().parse::<Ipv4Addr>(), given.as_str().split_once(':')) {
        (Ok(address), _) if !is_free(&address) => {
            Err(invalid("is in use; give a free address, or add :6443 if the API will answer there"))
        }
        (Ok(address), _) if around.lan.subnet.is_some_and(|subnet| !subnet.contains(&address)) => Err(invalid(
            "is outside the network's subnet; give an address in it, or add the port if it is your load balancer",
        )),
        (Ok(address), _) => Ok(held(address)),
        (_, Some((host, port))) => Ok(Endpoint {
            host: host.into(),
            port: port.parse().map_err(|_| invalid("has no valid port"))?,
            held: false,
        }),
        (_, None) => Ok(Endpoint { host: given.to_string(), port: API_PORT, held: false }),
    }
}

/// The members that exist already, with the surplus marked as leaving, and new ones for what is missing. A leaving
/// member keeps its name and addresses until it is gone.
pub fn plan(wanted: &Wanted, around: &Surroundings, current: &[Member]) -> Result<Vec<Member>, Invalid> {
    check_room(wanted)?;
    let mut members = current.to_vec();
    for member in &mut members {
        if wanted.pool(&member.pool).is_none_or(|pool| member.index >= pool.replicas) {
            member.leaving_since.get_or_insert(around.now);
        }
    }
    for pool in &wanted.pools {
        for index in 0..pool.replicas {
            let pin = Pinned::of(pool, index, around.lan)?;
            match members.iter().find(|member| member.pool == pool.name && member.index == index) {
                Some(member) if member.leaving_since.is_none() => pin.check_unchanged(member)?,
                Some(_) => {}
                None => match new_member(wanted, around, pool, index, pin, &members) {
                    Ok(member) => members.push(member),
                    // A leaving member may hold what this one needs, and a later pass will find it free.
                    Err(_) if members.iter().any(|member| member.leaving_since.is_some()) => {}
                    Err(invalid) => return Err(invalid),
                },
            }
        }
    }
    Ok(members)
}

fn pod_subnets(wanted: &Wanted) -> impl Iterator<Item = Ipv4Net> {
    wanted.pod_cidr.subnets(NODE_POD_PREFIX).into_iter().flatten()
}

fn check_room(wanted: &Wanted) -> Result<(), Invalid> {
    let (nodes, room) = (wanted.node_count(), pod_subnets(wanted).count());
    if nodes > MAX_NODES {
        return Err(Invalid::new(
            "spec.pools",
            format!("a cluster can have {MAX_NODES} nodes, not {nodes}; ask for fewer"),
        ));
    }
    if nodes as usize > room {
        let problem =
            format!("{} has a /24 for {room} nodes, not {nodes}; ask for fewer, or use a wider range", wanted.pod_cidr);
        return Err(Invalid::new("spec.network.podCIDR", problem));
    }
    Ok(())
}

struct Pinned {
    field: String,
    name: Option<String>,
    mac: Option<String>,
    address: Option<Ipv4Net>,
}

impl Pinned {
    fn of(pool: &Pool, index: u32, lan: &Lan) -> Result<Self, Invalid> {
        let (pin, field) =
            (pool.pins.get(index as usize).cloned().unwrap_or_default(), format!("{}.nodes[{index}]", pool.field));
        let longest = if pool.machine.is_windows() { MAX_COMPUTER_NAME } else { 63 };
        if pin.name.as_ref().is_some_and(|name| name.as_str().len() > longest || name.as_str().contains('.')) {
            return Err(Invalid::new(
                format!("{field}.name"),
                format!("must be at most {longest} characters, with no dot"),
            ));
        }
        let address = pin
            .address
            .map(|address| links::address_in(&address, lan.subnet, &format!("{field}.address")))
            .transpose()?;
        if let Some((address, subnet)) =
            address.zip(lan.subnet).filter(|(address, subnet)| !subnet.contains(&address.addr()))
        {
            return Err(Invalid::new(
                format!("{field}.address"),
                format!("{} is outside {subnet}; choose an address in it", address.addr()),
            ));
        }
        Ok(Self { field, name: pin.name.map(|name| name.0), mac: pin.mac.map(|mac| mac.0.to_lowercase()), address })
    }

    fn check_unchanged(&self, member: &Member) -> Result<(), Invalid> {
        let same = self.name.as_ref().is_none_or(|name| *name == member.name)
            && self.mac.as_ref().is_none_or(|mac| *mac == member.mac)
            && self.address.is_none_or(|address| Some(address) == member.address);
        let problem = || {
            format!(
                "the node exists as {}, and keeps its name, MAC and address; set them back, and add or remove nodes at the end",
                member.name
            )
        };
        if same { Ok(()) } else { Err(Invalid::new(&self.field, problem())) }
    }
}

fn new_member(
    wanted: &Wanted,
    around: &Surroundings,
    pool: &Pool,
    index: u32,
    pin: Pinned,
    others: &[Member],
) -> Result<Member, Invalid> {
    let in_use = |address: Ipv4Addr| {
        around.taken.contains(&address)
            || others.iter().any(|other| other.address.is_some_and(|other| other.addr() == address))
    };
    let address = match (pin.address, around.lan.managed) {
        (Some(address), _) if in_use(address.addr()) => {
            return Err(Invalid::new(
                format!("{}.address", pin.field),
                format!("{} is in use; choose another", address.addr()),
            ));
        }
        (Some(address), _) => Some(address),
        (None, Some(subnet)) => {
            let free =
                |address: &Ipv4Addr| !in_use(*address) && pinned_addresses(wanted).all(|pinned| pinned != *address);
            let found = if pool.role == Role::ControlPlane {
                subnet.control_plane_addresses().find(free)
            } else {
                subnet.worker_addresses().find(free)
            };
            let full = || {
                Invalid::new(
                    format!("{}.replicas", pool.field),
                    format!("{} has no address left; ask for fewer nodes", subnet.net()),
                )
            };
            Ipv4Net::new(found.ok_or_else(full)?, subnet.net().prefix_len()).ok()
        }
        (None, None) if around.lan.dhcp => None,
        (None, None) => {
            return Err(Invalid::new(format!("{}.address", pin.field), "is needed, because the network has no DHCP"));
        }
    };
    let name = pin.name.unwrap_or_else(|| match pool.machine.is_windows() {
        true => computer_name(&wanted.name, &pool.name, index),
        false => format!("{}-{}-{index}", wanted.name, pool.name),
    });
    let mac = pin.mac.unwrap_or_else(|| links::mac(around.lab_id, &name));
    if others.iter().any(|other| other.name == name || other.mac == mac) {
        return Err(Invalid::new(pin.field, "another node has the same name or MAC address; change one of them"));
    }
    let pod_cidr = pod_subnets(wanted).find(|pods| others.iter().all(|other| other.pod_cidr != *pods));
    let pod_cidr = pod_cidr.ok_or_else(|| Invalid::new("spec.network.podCIDR", "has no /24 left"))?;
    Ok(Member {
        name,
        pool: pool.name.clone(),
        index,
        address,
        mac,
        pod_cidr,
        host: String::new(),
        joined: false,
        leaving_since: None,
    })
}

/// How far `kubeadm init` has come. It is recorded before it is acted on.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Init {
    #[default]
    NotStarted,
    Started,
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Init,
    Join,
    Wait,
    /// A blank control plane in place of one that held data. A second init would make another cluster with the same
    /// keys, and a join would meet its old self in etcd.
    Lost,
}

/// What a prepared member that is not in the cluster may do. Control planes that join together race, so they take turns.
pub fn turn(member: &Member, all: &[Member], init: Init) -> Turn {
    let is_next = || {
        all.iter().find(|other| other.is_control_plane() && !other.joined).is_some_and(|next| next.name == member.name)
    };
    match (member.is_control_plane(), init) {
        (true, _) if member.joined => Turn::Lost,
        (true, Init::Done) if is_next() => Turn::Join,
        (true, Init::NotStarted | Init::Started) if is_next() => Turn::Init,
        (false, Init::Done) => Turn::Join,
        _ => Turn::Wait,
    }
}
