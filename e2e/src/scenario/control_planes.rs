//! Three pinned control planes, on a bridge that the host has already and that has neither DHCP nor DNS.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{lab_object, list};
use crate::bed::Bed;
use crate::install::{self, Need};
use crate::kubectl::{Kubectl, array, name, text};
use crate::pki::Identity;
use crate::watch::Watch;
use crate::{checks, files, say, wait};

const BRIDGE: &str = "br-test";
const GATEWAY: &str = "192.168.150.1";
const ENDPOINT: &str = "192.168.150.50";
/// Names, MACs and addresses, in name order.
const NODES: [[&str; 3]; 3] = [
    ["alpha", "52:54:00:15:00:11", "192.168.150.11"],
    ["beta", "52:54:00:15:00:12", "192.168.150.12"],
    ["gamma", "52:54:00:15:00:13", "192.168.150.13"],
];

pub fn run() -> Result<()> {
    install::packages(&[Need { probe: "curl", apt: "curl", dnf: "curl" }])?;
    super::on_bed("control-planes", |bed| {
        bed.offer_node_image()?;
        let ip = |words: &str| bed.libvirt().sandbox().command("ip").args(words.split(' ')).run();
        ip(&format!("link add {BRIDGE} up type bridge"))?;
        ip(&format!("address add {GATEWAY}/24 dev {BRIDGE}"))?;
        let management = bed.kubectl()?;
        let _timeline = Watch::timeline(&management)?;
        bed.start_operator(&[])?;

        let pins = NODES.map(|[name, mac, address]| json!({"name": name, "mac": mac, "address": address}));
        let cluster = json!({
            "network": {"name": "wire"},
            "controlPlane": {"replicas": 3, "endpoint": ENDPOINT, "nodes": pins},
            "workers": {"replicas": 0},
        });
        management.apply(list(&[
            lab_object("LabHost", "default", json!({"allow": {"bridges": [BRIDGE]}})),
            lab_object("LabNetwork", "wire", json!({"bridge": BRIDGE, "cidr": "192.168.150.0/24", "gateway": GATEWAY})),
            lab_object("LabCluster", "trio", cluster),
        ]))?;
        checks::wait_ready(bed, "labcluster/trio", Duration::from_secs(40 * 60))?;

        let lab = management.lab("default", "trio")?;
        pins_hold(bed, &management, &lab)?;
        etcd_has_three_voters(bed, &management)?;
        checks::cluster_works(&lab, 3)?;

        management.cmd().args(["delete", "--timeout=5m", "labcluster/trio"]).run()?;
        let network = management.json(&["get", "labnetwork/wire"])?;
        ensure!(network["metadata"]["deletionTimestamp"].is_null(), "the user's LabNetwork goes with the cluster");
        management.cmd().args(["delete", "--timeout=5m", "labnetwork/wire"]).run()?;
        checks::only_the_base_is_left(bed)?;
        ensure!(ip(&format!("address show {BRIDGE} up"))?.contains(GATEWAY), "{BRIDGE} is down, or lost its address");
        say!("ok: {BRIDGE} is as it was");
        Ok(())
    })
}

fn pins_hold(bed: &Bed, management: &Kubectl, lab: &Kubectl) -> Result<()> {
    for (node, [pinned, mac, address]) in checks::nodes_ready(lab, 3)?.iter().zip(NODES) {
        let has_address = array(node, "/status/addresses").contains(&json!({"type": "InternalIP", "address": address}));
        ensure!(
            name(node) == pinned && has_address,
            "{} has {}; wanted {pinned} at {address}",
            name(node),
            node["status"]["addresses"]
        );
        let vm = management.json(&["get", "labnode", pinned])?;
        let nics = bed.libvirt().virsh().args(["domiflist", text(&vm, "/status/domain")]).run()?;
        ensure!(
            nics.lines().any(|nic| nic.contains(BRIDGE) && nic.contains(mac)),
            "{pinned} has the interfaces:\n{nics}"
        );
    }
    let direct = Kubectl::new(bed.dir().join("direct.kubeconfig"))?;
    files::write(direct.kubeconfig(), management.secret("default", "trio-kubeconfig", "direct")?)?;
    ensure!(files::read(direct.kubeconfig())?.contains(ENDPOINT), "the direct kubeconfig is not for {ENDPOINT}");
    let ready = direct
        .cmd()
        .args(["--request-timeout=60s", "get", "--raw", "/readyz"])
        .inside(bed.libvirt().sandbox().command("env"));
    wait::retry("the API at its endpoint", Duration::from_secs(120), || ready.run())?;
    say!("ok: the nodes have their pinned names, MACs and addresses, and the API answers at {ENDPOINT}");
    Ok(())
}

fn etcd_has_three_voters(bed: &Bed, management: &Kubectl) -> Result<()> {
    let authority = Identity::at(bed.dir(), "etcd-ca");
    files::write(&authority.certificate, management.secret("default", "trio-etcd", "tls.crt")?)?;
    files::write(&authority.key, management.secret("default", "trio-etcd", "tls.key")?)?;
    let client = authority.issue(bed.dir(), "etcd-client")?;
    for [asked, _, address] in NODES {
        let curl = bed.libvirt().sandbox().command("curl").args(["-fsS", "--noproxy", "*", "--max-time", "30"]);
        let curl = curl.arg("--cacert").arg(&authority.certificate).arg("--cert").arg(&client.certificate);
        let curl = curl.arg("--key").arg(&client.key).args([
            "--data",
            "{}",
            &format!("https://{address}:2379/v3/cluster/member/list"),
        ]);
        let answer: Value = serde_json::from_str(&wait::retry("etcd", Duration::from_secs(90), || curl.run())?)?;
        let members = array(&answer, "/members");
        let mut voters: Vec<_> =
            members.iter().filter(|member| member["isLearner"] != true).map(|member| text(member, "/name")).collect();
        voters.sort_unstable();
        ensure!(members.len() == 3 && voters == NODES.map(|[name, ..]| name), "{asked} knows the members {members:?}");
    }
    say!("ok: etcd has three voting members");
    Ok(())
}
