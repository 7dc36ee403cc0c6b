//! From one pinned control plane to three and back, on a bridge that the host has already, with neither DHCP nor DNS.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use lab_api::status::{ConditionType, Reason};
use lab_plane::install::{self, CURL};
use lab_plane::kubectl::{array, lab_object, list, name, text};
use lab_plane::{files, say, wait};
use lab_testbed::bed::Bed;
use lab_testbed::checks;
use lab_testbed::lab::{LONG, Lab, SOON, config_map};
use lab_testbed::operator::POOL;
use lab_testbed::pki::Identity;
use serde_json::{Value, json};

use crate::audit;
use crate::stages::in_stages;

const BRIDGE: &str = "br-test";
const GATEWAY: &str = "192.168.150.1";
const ENDPOINT: &str = "192.168.150.50";
/// Names, MACs and addresses, in name order.
const NODES: [[&str; 3]; 3] = [
    ["alpha", "52:54:00:15:00:11", "192.168.150.11"],
    ["beta", "52:54:00:15:00:12", "192.168.150.12"],
    ["gamma", "52:54:00:15:00:13", "192.168.150.13"],
];

/// On two cores, three control planes get less than one each. A second emulated CPU then adds timer ticks and no speed,
/// so it is off while the kubelet runs. kubeadm's preflight checks need it before that.
const ONE_CPU: &str = "#cloud-config
write_files:
  - path: /etc/systemd/system/kubelet.service.d/20-one-cpu.conf
    content: |
      [Service]
      ExecStartPre=chcpu --disable 1
      ExecStopPost=chcpu --enable 1
";

pub fn run() -> Result<()> {
    install::packages(&[CURL])?;
    in_stages(
        "ha",
        &[
            ("build", build),
            ("grow", grow),
            ("lose", lose_one),
            ("replace", replace),
            ("shrink", shrink),
            ("delete", delete),
        ],
    )
}

fn trio(bed: &Bed) -> Result<Lab<'_>> {
    Lab::at(bed, "trio")
}

fn ip(bed: &Bed, words: &str) -> Result<String> {
    bed.libvirt().sandbox().command("ip").args(words.split(' ')).run()
}

fn build(bed: &Bed) -> Result<()> {
    bed.offer_node_image()?;
    ip(bed, &format!("link add {BRIDGE} up type bridge"))?;
    ip(bed, &format!("address add {GATEWAY}/24 dev {BRIDGE}"))?;
    let lab = trio(bed)?;
    lab.management.apply(list(&[
        lab_object("LabHost", "default", json!({"allow": {"bridges": [BRIDGE]}})),
        lab_object("LabNetwork", "wire", json!({"bridge": BRIDGE, "cidr": "192.168.150.0/24", "gateway": GATEWAY})),
    ]))?;
    let pins = NODES.map(|[name, mac, address]| json!({"name": name, "mac": mac, "address": address}));
    let control_plane = json!({"replicas": 1, "endpoint": ENDPOINT, "nodes": pins, "cloudInit": {"userData": ONE_CPU}});
    let cluster = audit::example(bed)?;
    lab.build(json!({
        "network": {"name": "wire"},
        "controlPlane": control_plane,
        "workers": {"replicas": 0},
        "kubeadm": cluster["spec"]["kubeadm"],
    }))?;
    // Both would stay on the first node, and take a fifth of its time.
    lab.kubectl(&["--namespace=kube-system", "scale", "deployment/coredns", "--replicas=1"])?;
    lab.put(&[config_map("early")])?;

    lab.snapshot("bridged")?;
    lab.management.apply(lab_object("LabCluster", "copy", json!({"fromSnapshot": "bridged"})).to_string())?;
    say!("ok: {}", checks::wait_stalled(&lab.management, "labcluster/copy", Reason::NotForkable, SOON)?);
    lab.management.run(&["delete", "labcluster/copy", "labsnapshot/bridged"]).map(drop)
}

fn grow(bed: &Bed) -> Result<()> {
    let lab = trio(bed)?;
    lab.edit(json!({"controlPlane": {"replicas": 3}}))?;
    lab.ready()?;
    etcd_voters_are(&lab, &NODES)?;
    for (node, [pinned, mac, address]) in checks::nodes_ready(&lab.api()?, 3)?.iter().zip(NODES) {
        let has_address = array(node, "/status/addresses").contains(&json!({"type": "InternalIP", "address": address}));
        ensure!(
            name(node) == pinned && has_address,
            "{} has {}; wanted {pinned} at {address}",
            name(node),
            node["status"]["addresses"]
        );
        let nics = bed.libvirt().virsh().args(["domiflist", &lab.domain_of(pinned)?]).run()?;
        ensure!(
            nics.lines().any(|nic| nic.contains(BRIDGE) && nic.contains(mac)),
            "{pinned} has the interfaces:\n{nics}"
        );
    }
    say!("ok: the nodes have their pinned names, MACs and addresses");
    audit::secrets_are_audited_and_encrypted(&lab, &NODES.map(|[name, ..]| name))
}

/// Reads the early ConfigMap at the cluster's own address, and gives the node that answered for that.
fn holder(lab: &Lab) -> Result<&'static str> {
    lab.fetch_direct_kubeconfig()?;
    let get =
        lab.direct()?.args(["--request-timeout=20s", "get", "--raw", "/api/v1/namespaces/default/configmaps/early"]);

    wait::retry("the API at its endpoint", SOON, || get.run())?;
    let neighbour = ip(lab.bed, &format!("neighbour show {ENDPOINT}"))?;
    Ok(NODES
        .iter()
        .find(|[_, mac, _]| neighbour.contains(mac))
        .with_context(|| format!("{ENDPOINT} is at {neighbour:?}"))?[0])
}

fn lose_one(bed: &Bed) -> Result<()> {
    let lab = trio(bed)?;
    let lost = holder(&lab)?;
    let domain = lab.domain_of(lost)?;
    files::write(bed.dir().join("lost"), &domain)?;
    // Its disk goes too, or the operator would simply start it again.
    let (libvirt, began) = (bed.libvirt(), Instant::now());
    for volume in libvirt.volumes(POOL)?.iter().filter(|volume| volume.starts_with(&format!("{domain}."))) {
        libvirt.virsh().args(["vol-delete", "--pool", POOL, volume]).run()?;
    }
    libvirt.virsh().args(["destroy", &domain]).run()?;
    let heir = holder(&lab)?;
    ensure!(heir != lost, "{lost} still answers");
    say!("ok: {lost} held {ENDPOINT} and is destroyed; {heir} answered there after {} s", began.elapsed().as_secs());
    lab.kubectl(&["get", "configmap", "early"])?;
    say!("ok: the relay answers too");
    checks::wait_stalled(&lab.management, &format!("labnode/{lost}"), Reason::DiskLost, SOON).map(drop)
}

fn replace(bed: &Bed) -> Result<()> {
    let (lab, lost) = (trio(bed)?, files::read(bed.dir().join("lost"))?);
    lab.edit(json!({"recovery": "Replace", "replaceAfter": "10s"}))?;
    wait::until("the old VM to go", SOON, || Ok((!bed.libvirt().domains()?.contains(&lost)).then_some(())))?;
    // Or the others would count as unhealthy in the first slow moment of the join.
    lab.edit(json!({"replaceAfter": null}))?;
    lab.wait("Ready", LONG, |status| status.summary.is_true(ConditionType::Ready))?;
    ensure!(
        lab.events(Reason::Replacing)?.iter().any(|event| event.contains("unhealthy")),
        "no Event tells of the replacement"
    );
    etcd_voters_are(&lab, &NODES)?;
    checks::nodes_ready(&lab.api()?, 3)?;
    ensure!(
        lab.kubectl(&["get", "configmap", "early", "--output=jsonpath={.data.kept}"])? == "early",
        "the ConfigMap has changed"
    );
    say!("ok: the node was replaced, and the ConfigMap from before is there");
    Ok(())
}

fn shrink(bed: &Bed) -> Result<()> {
    let lab = trio(bed)?;
    lab.edit(json!({"controlPlane": {"replicas": 1}}))?;
    lab.ready()?;
    etcd_voters_are(&lab, &NODES[..1])?;
    checks::nodes_ready(&lab.api()?, 1)?;
    ensure!(holder(&lab)? == "alpha" && bed.libvirt().domains()?.len() == 1, "more than alpha is left");
    say!("ok: back to one control plane, with the ConfigMap");
    Ok(())
}

fn delete(bed: &Bed) -> Result<()> {
    let lab = trio(bed)?;
    lab.management.cmd().args(["delete", "--timeout=5m", "--ignore-not-found", &lab.object]).run()?;
    let network = lab.management.json(&["get", "labnetwork/wire"])?;
    ensure!(network["metadata"]["deletionTimestamp"].is_null(), "the user's LabNetwork goes with the cluster");
    lab.management.cmd().args(["delete", "--timeout=5m", "labnetwork/wire", "secret/audited-encryption"]).run()?;
    checks::only_the_base_is_left(bed)?;
    ensure!(ip(bed, &format!("address show {BRIDGE} up"))?.contains(GATEWAY), "{BRIDGE} is down, or lost its address");
    say!("ok: {BRIDGE} is as it was");
    Ok(())
}

/// Asks every member itself, and not through the operator.
fn etcd_voters_are(lab: &Lab, nodes: &[[&str; 3]]) -> Result<()> {
    let authority = Identity::at(lab.bed.dir(), "etcd-ca");
    files::write(&authority.certificate, lab.management.secret("default", "trio-etcd", "tls.crt")?)?;
    files::write(&authority.key, lab.management.secret("default", "trio-etcd", "tls.key")?)?;
    let client = authority.issue(lab.bed.dir(), "etcd-client")?;
    for [asked, _, address] in nodes {
        let curl = lab.bed.libvirt().sandbox().command("curl").args(["-fsS", "--noproxy", "*", "--max-time", "30"]);
        let curl = curl
            .arg("--cacert")
            .arg(&authority.certificate)
            .arg("--cert")
            .arg(&client.certificate)
            .arg("--key")
            .arg(&client.key);
        let curl = curl.args(["--data", "{}", &format!("https://{address}:2379/v3/cluster/member/list")]);
        let answer: Value = serde_json::from_str(&wait::retry("etcd", Duration::from_secs(90), || curl.run())?)?;
        let members = array(&answer, "/members");
        let mut voters: Vec<_> =
            members.iter().filter(|member| member["isLearner"] != true).map(|member| text(member, "/name")).collect();
        voters.sort_unstable();
        ensure!(
            members.len() == nodes.len() && voters.into_iter().eq(nodes.iter().map(|[name, ..]| *name)),
            "{asked} knows the members {members:?}"
        );
    }
    say!("ok: etcd has exactly {} members, all voting", nodes.len());
    Ok(())
}
