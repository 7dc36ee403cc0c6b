//! How the members stand as Kubernetes Nodes, and the removal of those that the spec no longer wants.

use std::time::Duration;

use k8s_openapi::api::core::v1::Node;
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use kube::api::{Patch, PatchParams};
use lab_api::manifest::CniType;
use lab_api::node::LabNodeStatus;
use lab_api::{LabCluster, LabNode};

use super::{Build, Live};
use crate::controller::driver::Settled;
use crate::controller::node::discard;
use crate::controller::pass::{Pass, deletion_of, readiness_of};
use crate::guest::patience;
use crate::halt::{Halt, Result};
use crate::plan::members::{Init, Member};
use crate::workload::nodes::{alignment, drain, unready_because};

pub const NO_POD_NETWORK: &str = "NoPodNetwork";
/// After this a node goes, whatever its pods and their disruption budgets say.
const DRAIN_SECONDS: i64 = 300;

fn machine(build: &Build, member: &Member) -> Result<()> {
    let absent = || Err(Halt::following("Pending", format!("waiting for the LabNode {}", member.name)));
    build.machines.get(&member.name).map_or_else(absent, readiness_of)
}

fn node(build: &Build, live: &Live, member: &Member) -> Result<()> {
    machine(build, member)?;
    let wait = |reason, message| {
        let advice = format!("Check the kubelet on {0}, or delete the LabNode {0} to have it made again", member.name);
        Err(Halt::waiting(reason, message, patience(10, build.emulated)).advise(advice))
    };
    match live.nodes.get(&member.name).map(unready_because) {
        None => wait("NodeMissing", format!("the lab has no Node {}", member.name)),
        Some(None) => Ok(()),
        Some(Some(why)) if !why.contains("NetworkPluginNotReady") => {
            wait("NodeNotReady", format!("the Node {} is not Ready: {why}", member.name))
        }
        Some(Some(_)) if build.wanted.cni() == CniType::None => Ok(()),
        Some(Some(_)) => wait(NO_POD_NETWORK, format!("the Node {} has no pod network yet", member.name)),
    }
}

fn control_planes<'a>(build: &'a Build) -> impl Iterator<Item = &'a Member> {
    build.staying().filter(|member| member.is_control_plane())
}

fn worker_members<'a>(build: &'a Build) -> impl Iterator<Item = &'a Member> {
    build.staying().filter(|member| !member.is_control_plane())
}

pub fn control_plane_machines(build: &Build) -> Result<()> {
    Halt::first_of(control_planes(build).map(|member| machine(build, member)))
}

/// A worker's own trouble shows even while all wait for the control plane.
pub fn stalled_worker(build: &Build) -> Result<()> {
    Halt::first_of(
        worker_members(build)
            .map(|member| machine(build, member))
            .filter(|result| result.as_ref().is_err_and(Halt::is_stalled)),
    )
}

pub fn control_plane(build: &Build, live: &Live) -> Result<Settled> {
    Halt::first_of(control_planes(build).map(|member| node(build, live, member)))?;
    Ok(Settled::new("Available", "the API server answers"))
}

pub fn workers(build: &Build, live: &Live) -> Result<Settled> {
    let mut results: Vec<_> = worker_members(build).map(|member| node(build, live, member)).collect();
    // A worker that is still joining is more telling than one that only waits for the pod network.
    results.sort_by_key(|result| result.as_ref().is_err_and(|halt| halt.reason == NO_POD_NETWORK));
    let count = results.len();
    Halt::first_of(results)?;
    Ok(match (count, build.wanted.cni()) {
        (0, _) => Settled::new("NoWorkers", "there are no workers, so pods run on the control plane"),
        (_, CniType::None) => Settled::new("Joined", format!("{count} of {count} workers have joined")),
        _ => Settled::new("Available", format!("{count} of {count} workers are Ready")),
    })
}

pub fn all_joined(build: &Build, live: &Live) -> bool {
    build.staying().all(|member| live.nodes.contains_key(&member.name) && machine(build, member).is_ok())
}

pub fn count_ready(build: &Build, live: &Live) -> usize {
    build
        .staying()
        .filter(|member| live.nodes.get(&member.name).is_some_and(|node| unready_because(node).is_none()))
        .count()
}

pub async fn align_nodes(build: &Build<'_>, live: &Live) -> Result<()> {
    let nodes = Api::<Node>::all(live.lab.client.clone());
    for member in build.staying() {
        let (Some(node), Some(pool)) = (live.nodes.get(&member.name), build.wanted.pool(&member.pool)) else {
            continue;
        };
        let pod_cidr = (build.wanted.cni() == CniType::Bridge).then_some(member.pod_cidr);
        if let Some(patch) = alignment(node, pool, pod_cidr) {
            nodes.patch_metadata(&member.name, &PatchParams::default(), &Patch::Merge(patch)).await?;
        }
    }
    Ok(())
}

pub async fn remove_leavers(build: &mut Build<'_>, live: Option<&Live>) -> Result<()> {
    let leavers: Vec<Member> =
        build.members().iter().filter(|member| member.leaving_since.is_some()).cloned().collect();
    let mut results = Vec::new();
    for member in leavers {
        let removed = build.ask(remove(build, live, &member)).await;
        if removed.is_ok() {
            build.state.data.members.retain(|other| other.name != member.name);
            build.state.save(build.pass).await?;
            results.push(Err(
                Halt::following("Removing", format!("{} has been removed", member.name)).recheck_in(Duration::ZERO)
            ));
        }
        results.push(removed);
    }
    Halt::first_of(results)
}

/// Drain, then the VM, then the Node, which a running kubelet would otherwise register again.
async fn remove(build: &Build<'_>, live: Option<&Live>, member: &Member) -> Result<()> {
    if live.is_none() && build.state.data.init == Init::Done {
        return Err(Halt::following("Removing", format!("the removal of {} waits for the lab's API", member.name)));
    }
    let node = live.and_then(|live| Some((&live.lab.client, live.nodes.get(&member.name)?)));
    if let Some(machine) = build.machines.get(&member.name) {
        let in_time =
            Timestamp::now().as_second().saturating_sub(member.leaving_since.unwrap_or_default()) < DRAIN_SECONDS;
        if let Some((client, node)) = node.filter(|_| in_time && machine.metadata.deletion_timestamp.is_none())
            && let Some(why) = drain(client, node).await?
        {
            let message = format!("draining {} for up to 5 min; {why}", member.name);
            return Err(Halt::following("Draining", message).recheck_in(Duration::from_secs(3)));
        }
        crate::delete_if_present(&build.pass.api::<LabNode>(), &member.name).await?;
        return Err(deletion_of(machine));
    }
    if let Some((client, _)) = node {
        crate::delete_if_present(&Api::<Node>::all(client.clone()), &member.name).await?;
    }
    Ok(())
}

/// A member whose LabNode was collected by mistake, or lost its finalizer, has left its VM behind.
pub async fn discard_orphans(cluster: &LabCluster, pass: &Pass, members: &[Member]) -> Result<()> {
    let wanted = crate::plan::cluster::Wanted::new(&pass.key.name, &cluster.spec, &pass.context.config).ok();
    for member in members {
        if pass.api::<LabNode>().get_metadata_opt(&member.name).await?.is_none() {
            let pool = wanted.as_ref().and_then(|wanted| wanted.pool(&member.pool));
            let known = LabNodeStatus { host: Some(member.host.clone()), ..Default::default() };
            discard(pass, &member.name, &pool.map(|pool| pool.machine.clone()).unwrap_or_default(), &known).await?;
        }
    }
    Ok(())
}
