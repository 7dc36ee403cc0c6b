//! Two forks run beside their source, and outlive it and their snapshot.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;

use super::counter::{self, NAMESPACE};
use super::lab::{Lab, SOON, config_map};
use super::{in_stages, lab_object};
use crate::bed::Bed;
use crate::kubectl::{Kubectl, text};
use crate::stock::{packages, servers};
use crate::{checks, files, say, wait};

const FORKS: [&str; 2] = ["one", "two"];
/// Only the host knows this name.
const OUTSIDE: &str = "outside.example.test";

pub fn run() -> Result<()> {
    in_stages(
        "fork",
        &[
            ("build", build),
            ("fork", fork),
            ("apart", they_are_apart),
            ("orphans", they_outlive_their_source),
            ("like-any", a_fork_is_like_any_cluster),
            ("delete", delete),
        ],
    )
}

fn build(bed: &Bed) -> Result<()> {
    servers::apt(bed)?;
    let hosts = bed.dir().join("etc-hosts");
    files::write(&hosts, format!("127.0.0.1 localhost\n{} {OUTSIDE}\n", servers::ADDRESS))?;
    bed.libvirt().sandbox().command("mount").arg("--bind").arg(hosts).arg("/etc/hosts").run()?;
    counter::build(&Lab::at(bed, "dev")?)
}

fn fork_from<'a>(bed: &'a Bed, snapshot: &str, name: &'a str) -> Result<Lab<'a>> {
    let (fork, began) = (Lab::at(bed, name)?, Instant::now());
    fork.management.apply(lab_object("LabCluster", name, json!({"fromSnapshot": snapshot})).to_string())?;
    counter::first_answer(&fork)?;
    counter::report(&fork, &format!("fork {name}"), began)?;
    fork.ready()?;
    say!("fork {name}: Ready after {:.1} s", began.elapsed().as_secs_f64());
    Ok(fork)
}

fn fork(bed: &Bed) -> Result<()> {
    let source = Lab::at(bed, "dev")?;
    let before = counter::first_answer(&source)?;
    source.snapshot("golden")?;
    for name in FORKS {
        counter::goes_on(&fork_from(bed, "golden", name)?, &before)?;
    }
    Ok(())
}

fn in_pod(lab: &Lab, script: &str) -> Result<String> {
    lab.kubectl(&["exec", "--namespace", NAMESPACE, "counter", "--", "sh", "-c", script])
}

fn reaches_outside(lab: &Lab) -> Result<()> {
    let page = in_pod(lab, &format!("wget -q -T 20 -O - http://{OUTSIDE}./{}", packages::DISTRIBUTION_KEY))?;
    ensure!(page.contains("PGP PUBLIC KEY"), "{} fetched {page:?}", lab.name);
    say!("ok: a pod in {} resolved {OUTSIDE} and fetched from it", lab.name);
    Ok(())
}

fn they_are_apart(bed: &Bed) -> Result<()> {
    let (source, one, two) = (Lab::at(bed, "dev")?, Lab::at(bed, "one")?, Lab::at(bed, "two")?);
    [&one, &two].into_iter().try_for_each(reaches_outside)?;
    one.put(&[config_map("mine")])?;
    in_pod(&one, "echo mine >/mine; sync")?;
    for (lab, expected) in [(&one, true), (&two, false), (&source, false)] {
        let in_etcd = !lab.kubectl(&["get", "configmap", "mine", "--ignore-not-found"])?.is_empty();
        let on_disk = in_pod(lab, "cat /mine 2>/dev/null || true")? == "mine";
        ensure!(
            (in_etcd, on_disk) == (expected, expected),
            "in {}, the ConfigMap is {in_etcd} and the file is {on_disk}",
            lab.name
        );
    }
    say!("ok: a write in one fork is absent from the other and from the source");

    let probe = |address: String| {
        in_pod(&one, &format!("wget -q -T 10 -O /dev/null http://{address}:9000/cgi-bin/time && echo yes || echo no"))
    };
    let reached = [probe(one.address_of("one-cp-0")?)?, probe(two.address_of("two-cp-0")?)?];
    ensure!(reached == ["yes", "no"], "one reaches itself and two: {reached:?}");
    ensure!(one.management.secret("default", "one-kubeconfig", "direct").is_err(), "a fork has a direct kubeconfig");
    // As if a restart had given its port to another lab.
    let (own, moved) = (files::read(one.api()?.kubeconfig())?, Kubectl::new(bed.dir().join("moved.kubeconfig"))?);
    let server = |lab: &Lab| lab.get().map(|cluster| format!("https://127.0.0.1:{}", cluster["status"]["relayPort"]));
    for (lab, expected) in [(&one, true), (&source, false), (&two, false)] {
        files::write(moved.kubeconfig(), own.replace(&server(&one)?, &server(lab)?))?;
        let answered = moved.run(&["get", "--raw=/version"]).is_ok();
        ensure!(answered == expected, "one's kubeconfig on the port of {}: {answered}", lab.name);
    }
    say!("ok: neither a fork's pods nor its kubeconfig reach another lab");
    Ok(())
}

fn they_outlive_their_source(bed: &Bed) -> Result<()> {
    let source = Lab::at(bed, "dev")?;
    source
        .management
        .cmd()
        .args(["delete", "--timeout=5m", "--ignore-not-found", "labcluster/dev", "labsnapshot/golden"])
        .run()?;
    let boots = source.management.items(&["labnodes"])?;
    source.management.run(&[
        "annotate",
        "labnodes",
        "--all",
        "--overwrite",
        &format!("labcluster.dev/restart={}", std::process::id()),
    ])?;
    for node in &boots {
        let (object, before) = (format!("labnode/{}", crate::kubectl::name(node)), text(node, "/status/bootID"));
        checks::wait_status(&source.management, &object, "booted again", SOON * 3, |node| {
            !["", before].contains(&text(node, "/status/bootID"))
        })?;
    }
    for name in FORKS {
        let fork = Lab::at(bed, name)?;
        fork.ready()?;
        counter::first_answer(&fork)?;
        reaches_outside(&fork)?;
    }
    Lab::at(bed, "one")?.kubectl(&["get", "configmap", "mine"])?;
    say!("ok: without the source and the snapshot, both forks reboot and work");
    Ok(())
}

fn a_fork_is_like_any_cluster(bed: &Bed) -> Result<()> {
    let one = Lab::at(bed, "one")?;
    one.management.cmd().args(["delete", "--timeout=5m", "--ignore-not-found", "labcluster/two"]).run()?;
    one.management.run(&["scale", &one.object, "--replicas=2"])?;
    one.ready()?;
    checks::nodes_ready(&one.api()?, 3)?;
    let before = counter::first_answer(&one)?;
    one.snapshot("silver")?;
    one.delete()?;
    let three = fork_from(bed, "silver", "three")?;
    counter::goes_on(&three, &before)?;
    reaches_outside(&three)?;
    wait::retry("the new node's way out", SOON, || {
        three
            .ssh("three-worker-1", &format!("curl -fsSI --max-time 20 http://{OUTSIDE}/{}", packages::DISTRIBUTION_KEY))
    })?;
    three.put(&[config_map("slip")])?;
    three.edit(json!({"restore": {"snapshot": "silver", "id": "again"}}))?;
    three.ready()?;
    counter::goes_on(&three, &before)?;
    ensure!(
        three.kubectl(&["get", "configmap", "slip", "--ignore-not-found"])?.is_empty(),
        "a write survived the restore"
    );
    say!("ok: a fork was scaled, captured and forked, and that fork went back to its snapshot");
    Ok(())
}

fn delete(bed: &Bed) -> Result<()> {
    bed.kubectl()?.cmd().args(["delete", "--timeout=5m", "labsnapshots,labclusters", "--all"]).run()?;
    checks::only_the_base_is_left(bed)
}
