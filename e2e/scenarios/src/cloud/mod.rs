//! What the operator gives a lab from outside, through the loss of a node, a restore, a reboot and a fork.

mod balancer;
mod exam;
mod expose;
pub mod images;
mod policy;
mod storage;
mod workload;

use anyhow::{Result, ensure};
use lab_plane::kubectl::lab_object;
use lab_plane::{say, wait};
use lab_testbed::bed::Bed;
use lab_testbed::lab::{LONG, Lab};
use serde_json::json;

use self::workload::{Inside, WORKER, dev};
use crate::stages::from_cached_cluster;

const SNAPSHOT: &str = "furnished";

pub fn run() -> Result<()> {
    from_cached_cluster(
        "cloud",
        &[
            ("workload", workload::start),
            ("policy", policy::truth_tables),
            ("storage", storage::claims_and_classes),
            ("balancer", balancer::give_and_stand_back),
            ("image", images::load_and_run),
            ("expose", |bed| expose::services_and_ports(&dev(bed)?)),
            ("exam", exam::a_node_is_fit),
            ("loss", lose_a_node_and_restore),
            ("away", reboot_without_the_operator),
            ("fork", fork),
        ],
    )
}

fn lose_a_node_and_restore(bed: &Bed) -> Result<()> {
    let lab = dev(bed)?;
    let inside = Inside::through_relay(&lab)?;
    policy::apply_lasting(&lab)?;
    storage::write(&inside, "before")?;
    lab.snapshot(SNAPSHOT)?;
    storage::write(&inside, "after")?;

    let address = balancer::answers(&lab, WORKER)?;
    lab.edit(json!({"recovery": "Manual"}))?;
    lab.ready()?;
    bed.libvirt().virsh().args(["destroy", &lab.domain_of(WORKER)?]).run()?;
    ensure!(balancer::answers(&lab, "dev-cp-0")? == address, "the load balancer's address has changed");
    say!("ok: {address} moved to the control plane when its node was destroyed");

    lab.edit(json!({"recovery": null, "restore": {"snapshot": SNAPSHOT, "id": "1"}}))?;
    lab.ready()?;
    storage::holds(&inside, "before")?;
    balancer::answers_at(bed, &address)?;
    policy::lasting_holds(&inside)?;
    say!("ok: a restore brought back the StatefulSet's data, the load balancer and the rules");
    Ok(())
}

/// The pods are made anew in whatever order, and the stored rules must still mean the same ones.
fn reboot_without_the_operator(bed: &Bed) -> Result<()> {
    let lab = dev(bed)?;
    lab.fetch_direct_kubeconfig()?;
    let (inside, domain) = (Inside::new(lab.direct()?), lab.domain_of(WORKER)?);
    let (address, pods) = (balancer::answers(&lab, WORKER)?, inside.addresses()?);
    let boot = || inside.run(&["get", "node", WORKER, "--output=jsonpath={.status.nodeInfo.bootID}"]);
    let before = boot()?;
    bed.kill_operator()?;
    bed.libvirt().virsh().args(["reboot", &domain]).run()?;
    wait::until("the worker to come back", LONG, || Ok((boot()? != before).then_some(())))?;
    storage::holds(&inside, "before")?;
    policy::lasting_holds(&inside)?;
    ensure!(inside.addresses()? == pods, "the pods were at {pods:?}, and are at {:?}", inside.addresses()?);
    balancer::answers_at(bed, &address)?;
    say!("ok: without the operator, the rules, the volume and the address outlast a reboot");
    policy::a_new_pod_waits_for_its_rules(bed, &inside)
}

fn fork(bed: &Bed) -> Result<()> {
    let (source, copy) = (dev(bed)?, Lab::at(bed, "copy")?);
    let of_source = source.ready()?.load_balancers;
    source.hibernate()?;
    copy.management.apply(lab_object("LabCluster", copy.name, json!({"fromSnapshot": SNAPSHOT})).to_string())?;
    let own = copy.ready()?.load_balancers;
    ensure!(
        own.len() == 1 && own != of_source,
        "the fork has the load balancers {own:?}, and its source {of_source:?}"
    );
    balancer::answers_at(bed, &own[0])?;
    balancer::node_port_answers(&copy)?;

    let inside = Inside::through_relay(&copy)?;
    policy::lasting_holds(&inside)?;
    storage::holds(&inside, "before")?;
    storage::a_volume_comes_and_goes(&copy)?;
    policy::follows_the_spec(&copy)?;
    expose::services_and_ports(&copy)?;
    exam::nodes_log_in_to_each_other(&copy)?;
    say!("ok: a fork has policies, volumes, a load balancer, NodePorts and expose of its own");
    Ok(())
}
