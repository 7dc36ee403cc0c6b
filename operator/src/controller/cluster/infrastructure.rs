//! A cluster's host, network, members and LabNodes.

use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use lab_api::cluster::LabClusterStatus;
use lab_api::node::LabNodeSpec;
use lab_api::{CLUSTER_LABEL, LabNetwork, LabNode, POOL_LABEL};

use super::admission::{Admission, choose_version};
use super::{Build, ClusterState, get_child, keys, lan};
use crate::controller::driver::Settled;
use crate::controller::host::placement::{self, Request};
use crate::controller::host::site::{self, Site};
use crate::controller::network::attachment::bound_host;
use crate::controller::node::acceleration;
use crate::controller::pass::{Pass, readiness_of};
use crate::controller::state::State;
use crate::halt::{Halt, Result};
use crate::plan::cluster::{Chosen, Wanted};
use crate::plan::members::{self, Surroundings};

/// Makes and records every choice that the nodes depend on, and gives each member its LabNode. The inner result is the
/// stage's own: trouble with a node that is added later does not stop the rest of the cluster.
pub async fn ensure<'a>(
    pass: &'a Pass,
    wanted: &'a Wanted,
    mut state: State<ClusterState>,
    status: &mut LabClusterStatus,
) -> Result<(Build<'a>, Result<Settled>)> {
    let shared = lan::named(pass, wanted, &state.data).await?;
    let home = home(pass, wanted, &state.data, shared.as_ref()).await?;
    let emulated = home.run(|host| Ok(host.platform()?)).await?.emulated;
    (status.host, status.acceleration) = (Some(home.name.clone()), acceleration(emulated));
    let lan = match &shared {
        Some(network) => lan::describe(network, wanted),
        None => lan::ensure_own(pass, wanted, &home, &mut state).await,
    };
    status.subnet = state.data.subnet.map(|subnet| subnet.to_string());
    let lan = lan?;

    // Held until the new members' LabNodes exist, which is how another cluster on the network learns their addresses.
    let is_growing = state.data.members.iter().filter(|member| member.leaving_since.is_none()).count()
        != wanted.node_count() as usize;
    let _allocating = if is_growing {
        Some(pass.context.allocations.take(format!("{}/{}", pass.key.namespace, lan.name)).await)
    } else {
        None
    };
    let taken = if is_growing { lan::taken_addresses(pass, &lan, &state.data.members).await? } else { Vec::new() };
    let mut around =
        Surroundings { lan: &lan, lab_id: &state.owner(pass).id, taken, now: Timestamp::now().as_second() };
    let endpoint = state.data.endpoint.clone().map_or_else(|| members::endpoint(wanted, &around), Ok)?;
    around.taken.extend(endpoint.held_address());
    let mut draft =
        ClusterState { members: members::plan(wanted, &around, &state.data.members)?, ..state.data.clone() };

    let bound = shared.as_ref().map_or(Some(home.name.as_str()), bound_host);
    let admitted = Admission { pass, wanted, home: &home, bound }.admit(&mut draft).await;
    let is_first_time = state.data.endpoint.is_none();
    if is_first_time {
        admitted.clone()?;
    } else if admitted.is_err() {
        draft.members.truncate(state.data.members.len());
        draft.bases = state.data.bases.clone();
    }
    let version = choose_version(pass, wanted, &draft).await?;
    state.data = ClusterState {
        host: Some(home.name),
        endpoint: Some(endpoint.clone()),
        kubernetes_version: Some(version.into()),
        ..draft
    };
    state.save(pass).await?;
    if is_first_time && emulated {
        let notice =
            "the host has no usable KVM, so the VMs are emulated and many times slower; deadlines are longer to match";
        pass.event(true, "Emulated", notice).await;
    }

    status.kubernetes_version = Some(version.to_string());
    status.bases = state.data.bases.values().flat_map(|bases| bases.values().cloned()).collect();
    status.subnet = lan.subnet.map(|subnet| subnet.to_string());
    status.endpoint = Some(format!("https://{endpoint}"));
    status.load_balancer_range = lan.managed.map(|subnet| subnet.load_balancer_range());
    let keys = keys::cluster_keys(pass, state.data.init).await?;
    let mut build = Build {
        pass,
        wanted,
        state,
        chosen: Chosen { lan, endpoint, version },
        keys,
        emulated,
        machines: Default::default(),
    };
    let running = Halt::first_of([admitted, ensure_machines(&mut build).await]);
    let message = format!(
        "{} VMs are running on {}",
        build.staying().count(),
        status.subnet.as_ref().unwrap_or(&build.chosen.lan.name)
    );
    Ok((build, running.map(|()| Settled::new("Running", message))))
}

async fn home(pass: &Pass, wanted: &Wanted, state: &ClusterState, shared: Option<&LabNetwork>) -> Result<Site> {
    if let Some(host) = &state.host {
        return site::named(pass, host).await;
    }
    let request = Request {
        subject: pass.key.clone(),
        wanted: wanted.spec.host.as_ref().or(wanted.pools[0].machine.host.as_ref()),
        bound: shared.and_then(bound_host),
        memory: wanted
            .pools
            .iter()
            .filter(|pool| pool.machine.host.is_none())
            .map(|pool| pool.memory * u64::from(pool.replicas))
            .sum(),
        field: "spec",
    };
    placement::place(pass, request).await
}

/// All boot at once; only kubeadm is ordered.
async fn ensure_machines(build: &mut Build<'_>) -> Result<()> {
    let (pass, wanted) = (build.pass, build.wanted);
    let (mut results, mut taken) = (Vec::new(), Vec::new());
    for member in &build.state.data.members {
        match get_child::<LabNode>(pass, &member.name).await {
            Ok(existing) => build.machines.extend(existing.map(|node| (member.name.clone(), node))),
            Err(halt) if halt.is_stalled() => {
                results.extend(member.leaving_since.is_none().then_some(Err(halt)));
                taken.push(&member.name);
            }
            Err(halt) => return Err(halt),
        }
    }

    let lab_key = keys::login_key(pass).await?;
    let peers: Vec<_> = build.members().iter().filter_map(|member| Some((member, build.address_of(member)?))).collect();
    let mut applied = Vec::new();
    for member in build.staying().filter(|member| !taken.contains(&&member.name)) {
        let Some(pool) = wanted.pool(&member.pool) else { continue };
        let base = build.state.data.base_of(pool, &member.host).cloned().unwrap_or_default();
        let mut spec = wanted.node_spec(&build.chosen, pool, member, &peers, base, &lab_key);
        let existing = build.machines.get(&member.name);
        if let Some(made) = existing.filter(|node| node.status.as_ref().is_some_and(|status| status.domain.is_some())) {
            spec = LabNodeSpec { kubernetes: spec.kubernetes, ..made.spec.clone() };
        }
        let node = match existing {
            Some(node) if (node.spec == spec && pass.owns(node)) || node.meta().deletion_timestamp.is_some() => {
                node.clone()
            }
            _ => {
                pass.put_child(&member.name, &[(CLUSTER_LABEL, &wanted.name), (POOL_LABEL, &pool.name)], &spec).await?
            }
        };
        let running = node.meta().deletion_timestamp.is_none()
            && node.status.as_ref().is_some_and(|status| status.running == Some(true));
        results.push(if running { Ok(()) } else { readiness_of(&node) });
        applied.push((member.name.clone(), node));
    }
    build.machines.extend(applied);
    Halt::first_of(results)
}
