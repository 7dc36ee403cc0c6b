//! LabCluster: one module for each stage, and their results as conditions.

mod access;
mod addons;
mod admission;
mod bootstrap;
mod infrastructure;
mod keys;
mod lan;
mod membership;
mod networking;

use std::collections::BTreeMap;
use std::time::Duration;

use ipnet::Ipv4Net;
use k8s_openapi::api::core::v1::Node;
use kube::{Api, ResourceExt};
use lab_api::cluster::{self as api, LabClusterStatus};
use lab_api::value::Version;
use lab_api::{CLUSTER_LABEL, LabCluster, LabNetwork, LabNode};
use serde::{Deserialize, Serialize};

use super::Object;
use super::driver::{Reconcile, Settled};
use super::pass::Pass;
use super::report::set_condition;
use super::state::{State, Stored};
use crate::guest::patience;
use crate::halt::{Halt, Result};
use crate::pki::ClusterKeys;
use crate::plan::cluster::{Chosen, Wanted};
use crate::plan::members::{Endpoint, Init, Member};
use crate::workload::connection::Lab;

#[derive(Serialize, Deserialize, Clone, Default)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterState {
    host: Option<String>,
    /// That of the cluster's own network.
    subnet: Option<Ipv4Net>,
    /// Set when the first members are.
    endpoint: Option<Endpoint>,
    kubernetes_version: Option<Version>,
    /// The image of the pools that name none.
    image: String,
    /// The base volumes, which are named by their content: by host, then by image.
    bases: BTreeMap<String, BTreeMap<String, String>>,
    members: Vec<Member>,
    init: Init,
    relay_port: Option<u16>,
    /// Whether Argo CD may have a Secret for this lab.
    registered: bool,
    /// What was applied inside the lab: the identity of each manifest's content, by the manifest's name.
    applied: BTreeMap<String, String>,
}

impl Stored for ClusterState {
    fn secret_name(cluster: &str) -> String {
        format!("{cluster}-state")
    }
}

/// A cluster whose VMs have been planned, as the later stages see it.
struct Build<'a> {
    pass: &'a Pass,
    wanted: &'a Wanted,
    state: State<ClusterState>,
    chosen: Chosen,
    keys: ClusterKeys,
    emulated: bool,
    /// The members' LabNodes, by name.
    machines: BTreeMap<String, LabNode>,
}

/// A lab whose API answers, with its Nodes by name.
struct Live {
    lab: std::sync::Arc<Lab>,
    nodes: BTreeMap<String, Node>,
}

type Stages = [Result<Settled>; 5];
const CONDITIONS: [&str; 5] =
    [api::INFRASTRUCTURE_READY, api::CONTROL_PLANE_READY, api::WORKERS_READY, api::NETWORKING_READY, api::ADDONS_READY];

impl Reconcile for LabCluster {
    async fn apply(&self, pass: &Pass, status: &mut LabClusterStatus) -> Result<Settled> {
        status.summary.phase = Some("Provisioning".into());
        let stages = run_stages(self, pass, status).await.unwrap_or_else(|halt| {
            let later = || Err(Halt::following("WaitingForInfrastructure", "waiting for the VMs"));
            [Err(halt), later(), later(), later(), later()]
        });
        for (name, stage) in CONDITIONS.into_iter().zip(&stages) {
            match stage {
                Ok(settled) => {
                    set_condition(&mut status.summary, name, "True", settled.reason, &settled.message, pass.generation)
                }
                Err(halt) => {
                    set_condition(&mut status.summary, name, "False", &halt.reason, &halt.message, pass.generation)
                }
            }
        }
        conclude(stages, status)
    }

    async fn keep_serving(&self, pass: &Pass) -> Result<()> {
        State::<ClusterState>::load_own(pass).await?.inspect(|state| _ = access::resume_relay(pass, &state.data));
        Ok(())
    }

    async fn clean_up(&self, pass: &Pass) -> Result<()> {
        pass.context.labs.close(&pass.key);
        pass.context.relay.close(&pass.key);
        // First, so that Argo CD stops deploying to a lab that is going. Its failure must not keep the VMs.
        let unregistered = access::unregister(pass).await;
        let children = format!("{CLUSTER_LABEL}={}", pass.key.name);
        pass.delete_all::<LabNode>(&children, None).await?;
        let state = match State::<ClusterState>::load_own(pass).await {
            // Another manager's VMs stay, and are of no use without their keys.
            Err(halt) if halt.reason == "ManagedElsewhere" => {
                return pass.delete_all::<LabNetwork>(&children, None).await;
            }
            Err(halt) if halt.is_stalled() => ClusterState::default(),
            state => state?.map(|state| state.data).unwrap_or_default(),
        };
        membership::discard_orphans(self, pass, &state.members).await?;
        pass.delete_all::<LabNetwork>(&children, None).await?;
        unregistered?;
        keys::delete(pass).await?;
        pass.secrets().delete_if_ours(&ClusterState::secret_name(&pass.key.name)).await
    }
}

async fn load_state(pass: &Pass) -> Result<State<ClusterState>> {
    if let Some(state) = State::load_own(pass).await? {
        return Ok(state);
    }
    let members = kube::api::ListParams::default().labels(&format!("{CLUSTER_LABEL}={}", pass.key.name));
    if !pass.api::<LabNode>().list_metadata(&members).await?.iter().any(|node| pass.is_parent_of(node)) {
        return State::new(pass, ClusterState::default());
    }
    let secret = ClusterState::secret_name(&pass.key.name);
    let message = format!(
        "the cluster has LabNodes, but its Secret {secret} is gone. Restore the Secret, or delete the cluster and its disks"
    );
    Err(Halt::stalled("StateLost", message))
}

/// An object of a name that we would use, unless someone else made it.
async fn get_child<K: Object>(pass: &Pass, name: &str) -> Result<Option<K>> {
    match pass.get::<K>(name).await? {
        Some(object) if !pass.is_parent_of(&object) => {
            let message = format!(
                "the {} {name} is not this cluster's, so it is left alone; remove it, or rename the cluster",
                K::kind(&())
            );
            Err(Halt::stalled("NameTaken", message))
        }
        object => Ok(object),
    }
}

async fn run_stages(cluster: &LabCluster, pass: &Pass, status: &mut LabClusterStatus) -> Result<Stages> {
    let state = load_state(pass).await?;
    // Before anything can halt this pass: after a restart, the relay must not wait for the rest.
    access::resume_relay(pass, &state.data);
    let wanted = Wanted::new(&pass.key.name, &cluster.spec, &pass.context.config)?;
    status.nodes.get_or_insert(format!("0/{}", wanted.node_count()));
    let (mut build, infrastructure) = infrastructure::ensure(pass, &wanted, state, status).await?;

    let live = match bootstrap::initialize(&mut build).await {
        Ok(()) => connect(&mut build, status).await,
        Err(halt) => Err(halt),
    };
    let initialized = build.state.data.init == Init::Done;
    status.initialized = initialized.then_some(true);
    if infrastructure.is_ok() {
        status.summary.phase = Some("Initializing".into());
    }
    let removed = membership::remove_leavers(&mut build, live.as_ref().ok()).await;
    let live = match live {
        Ok(live) => live,
        Err(halt) => {
            status.nodes = Some(format!("0/{}", wanted.node_count()));
            let later = || Err(Halt::following("WaitingForControlPlane", "waiting for the control plane"));
            let workers = membership::stalled_worker(&build).and(later());
            return Ok([infrastructure, Err(halt), workers, later(), later()]);
        }
    };

    let joins = build.ask(bootstrap::join_all(&build, &live)).await;
    let aligned = build.ask(membership::align_nodes(&build, &live)).await;
    let control_plane = membership::control_plane(&build, &live);
    let workers = Halt::first_of([joins, aligned, removed]).and_then(|()| membership::workers(&build, &live));
    let all_joined = membership::all_joined(&build, &live);
    status.summary.phase = Some(if all_joined { "Networking" } else { "Joining" }.into());
    status.nodes = Some(format!("{}/{}", membership::count_ready(&build, &live), wanted.node_count()));

    let networking = networking::ensure(&mut build, &live).await;
    let mut addons = addons::ensure(&mut build, &live, all_joined && networking.is_ok()).await;
    let is_ready = [&infrastructure, &control_plane, &workers, &networking, &addons].iter().all(|stage| stage.is_ok());
    if let Err(halt) = access::register_with_argocd(&mut build, is_ready).await {
        addons = addons.and(Err(halt));
    }
    Ok([infrastructure, control_plane, workers, networking, addons])
}

async fn connect(build: &mut Build<'_>, status: &mut LabClusterStatus) -> Result<Live> {
    let port = access::publish(build).await?;
    status.relay_port = Some(port);
    let context = &build.pass.context;
    let lab = context.labs.connect(&build.pass.key, context.relay.local_address(port), &build.keys.ca).await?;
    let list = async { Ok(Api::<Node>::all(lab.client.clone()).list(&Default::default()).await?) };
    match build.ask(list).await {
        Ok(nodes) => Ok(Live { nodes: nodes.into_iter().map(|node| (node.name_any(), node)).collect(), lab }),
        Err(error) => {
            membership::control_plane_machines(build)?;
            let wait =
                Halt::waiting("APIUnreachable", "the lab's API server does not answer", patience(3, build.emulated));
            let advice = format!(
                "The last error was: {}. Check the kubelet and the static pods on the control plane",
                error.message
            );
            Err(wait.advise(advice).recheck_in(Duration::from_secs(3)).brief())
        }
    }
}

impl Build<'_> {
    fn members(&self) -> &[Member] {
        &self.state.data.members
    }

    fn staying(&self) -> impl Iterator<Item = &Member> {
        self.members().iter().filter(|member| member.leaving_since.is_none())
    }

    fn is_windows(&self, member: &Member) -> bool {
        self.wanted.pool(&member.pool).is_some_and(|pool| pool.machine.is_windows())
    }

    /// With DHCP it is known once the guest has booted. Windows does not tell it.
    fn address_of(&self, member: &Member) -> Option<std::net::Ipv4Addr> {
        let observed = || self.machines.get(&member.name)?.status.as_ref()?.addresses.first()?.parse().ok();
        member.address.map(|address| address.addr()).or_else(|| observed().filter(|_| !self.is_windows(member)))
    }

    /// Bounds calls to the lab's API, whose server may be slow or hung.
    async fn ask<T>(&self, calls: impl Future<Output = Result<T>>) -> Result<T> {
        let timed_out = |_| Err(Halt::failed("APIError", "the lab's API server did not answer in time"));
        tokio::time::timeout(patience(1, self.emulated) / 2, calls).await.unwrap_or_else(timed_out)
    }
}

fn conclude(stages: Stages, status: &LabClusterStatus) -> Result<Settled> {
    let networking = stages[3].clone();
    // While the pod network is awaited, that says more than the Nodes that wait for it.
    let explained = |halt: &Halt| halt.reason == membership::NO_POD_NETWORK && networking.is_err();
    Halt::first_of(
        stages.into_iter().map(|stage| stage.map(drop)).filter(|stage| !stage.as_ref().is_err_and(explained)),
    )?;
    let nodes = status.nodes.as_deref().unwrap_or_default();
    let summary = match networking?.reason {
        networking::NO_CNI => format!("{nodes} nodes are Ready and all have joined; no CNI is installed"),
        _ => format!("{nodes} nodes are Ready and DNS is serving"),
    };
    let emulated = status.acceleration == super::node::acceleration(true);
    Ok(Settled::new("Available", if emulated { format!("{summary} (emulated, without KVM)") } else { summary }))
}
