//! An image like Ubuntu's is baked from real mirrors, one of which serves an expired key. The first cluster has the settings
//! that a KVM host gives. A second one starts from the same bake, without the mirrors.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use lab_api::cluster::LabClusterStatus;
use lab_api::status::ConditionType;
use lab_plane::kubectl::{Kubectl, lab_object, list, name, text};
use lab_plane::tools::KUBERNETES;
use lab_plane::{files, say, wait};
use lab_testbed::bed::Bed;
use lab_testbed::checks;
use lab_testbed::lab::{LONG, Lab, SOON};
use lab_testbed::operator::POOL;
use lab_testbed::stock::catalogue::{self, IMAGE};
use lab_testbed::stock::key::Key;
use lab_testbed::stock::servers::Servers;
use lab_testbed::stock::{guest, image, packages};
use lab_testbed::watch::Watch;
use serde_json::{Value, json};

use crate::stages::in_stages;

const EXTRA_NAME: &str = "api.example.test";
const ADDON: &str = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: from-addon, namespace: default}
data: {lab: "${LAB_NAME}", subnet: "${LAB_SUBNET}"}
"#;
/// Files in the bed, with what the second cluster is compared with.
const FIRST_BASE: &str = "first-base";
const FIRST_MACHINE_ID: &str = "first-machine-id";

pub fn run() -> Result<()> {
    in_stages(
        "stock-image",
        &[
            ("serve", serve),
            ("published", boot_as_published),
            ("first", build_first),
            ("check-first", check_first),
            ("offline", go_offline),
            ("second", build_second),
            ("check-second", check_second),
        ],
    )
}

fn serve(bed: &Bed) -> Result<()> {
    catalogue::offer(bed)?;
    only_a_later_key_is_current(&Servers::start(bed)?)?;
    bed.configure(&json!({"tuneEmulatedGuests": false}))?;
    restart_operator(bed)
}

fn restart_operator(bed: &Bed) -> Result<()> {
    bed.operator().stop()?;
    bed.start_operator(&[]).map(drop)
}

fn only_a_later_key_is_current(servers: &Servers) -> Result<()> {
    let served = |later| Key::read(&servers.fetch(&packages::release_key(later)?)?);
    let (own, next, extended) = (served(0)?, served(1)?, served(2)?);
    ensure!(own.expired && next == own, "the repository's key is {own:?}, and the next one's is {next:?}");
    ensure!(!extended.expired && extended.fingerprint == own.fingerprint, "{extended:?} does not extend {own:?}");
    say!("ok: the repository's key {} has expired, and only a later version's copy is current", own.fingerprint);
    Ok(())
}

/// A plain VM shows the image as it is before the operator prepares it for Kubernetes.
fn boot_as_published(bed: &Bed) -> Result<()> {
    let (management, login) = (bed.kubectl()?, bed.login()?);
    let spec = json!({
        "image": IMAGE, "cpus": 1, "memory": "512Mi", "sshAuthorizedKeys": [login.public_key],
        "interfaces": [{"name": "eth0", "network": "plain"}],
    });
    management.apply(list(&[lab_object("LabNetwork", "plain", json!({})), lab_object("LabNode", "plain", spec)]))?;
    checks::wait_ready(bed, "labnode/plain", LONG)?;
    let has_address = |node: &Value| !text(node, "/status/addresses/0").is_empty();
    let node = checks::wait_status(&management, "labnode/plain", "given an address", SOON, has_address)?;
    let shell = |script: &str| login.run(None, text(&node, "/status/addresses/0"), script);
    guest::is_like_ubuntu(shell)?;
    guest::refuses_the_repository(shell)?;
    management.cmd().args(["delete", "--timeout=5m", "labnode/plain", "labnetwork/plain"]).run().map(drop)
}

fn build_first(bed: &Bed) -> Result<()> {
    let first = Lab::at(bed, "first")?;
    let addon =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "addon"}, "data": {"addon.yaml": ADDON}});
    first.management.apply(addon.to_string())?;
    let mut spec = cluster(0);
    spec["addons"] = json!([{"name": "mine", "configMap": {"name": "addon"}, "substitute": true}]);
    // Kubernetes' own deadlines are stretched from here, so that the operator takes the side of a KVM host throughout.
    // An untuned emulator misses them, and each component that restarts for that makes it slower still.
    let lease = json!({"extraArgs": {"leader-elect-lease-duration": "300s", "leader-elect-renew-deadline": "240s"}});
    spec["kubeadm"] = json!({
        "apiServer": {"extraArgs": {
            "service-node-port-range": "20000-20100", "etcd-healthcheck-timeout": "14s", "etcd-readycheck-timeout": "14s",
        }},
        "controllerManager": lease,
        "scheduler": lease,
        "featureGates": {"ImageVolume": true},
        "certSANs": [EXTRA_NAME],
        "kubelet": {"config": {"maxPods": 77}},
    });
    first.build(spec)
}

fn check_first(bed: &Bed) -> Result<()> {
    let first = Lab::at(bed, "first")?;
    let (status, api) = (first.ready()?, first.api()?);
    let mut others = nodes_so_far(bed)?;
    others.retain(|node| node != "plain" && node != "first-cp-0");
    ensure!(others.len() == 1, "wanted one bake VM, not {others:?}");
    let domains = bed.libvirt().domains()?;
    ensure!(domains.len() == 1, "the bake VM is still there: {domains:?}");

    let node = installed_nodes(&api, 1)?.pop().context("the lab has no node")?;
    files::write(bed.dir().join(FIRST_BASE), status.bases.first().context("the lab has no base")?)?;
    files::write(bed.dir().join(FIRST_MACHINE_ID), machine_id(&node))?;
    wait::retry("the settings to show", SOON, || settings_took_effect(&api, &status, &node))?;
    // The relay admits only its own server name.
    first.fetch_direct_kubeconfig()?;
    let by_extra_name = first.direct()?.args(["get", "--raw=/version"]).opt("--tls-server-name", EXTRA_NAME);
    wait::retry("the API under its extra name", SOON, || by_extra_name.run())?;
    say!("ok: the add-on, an API server flag, a feature gate, a certificate name and the kubelet's config took effect");
    // No bake has the test pods' image, so the kubelet must pull it through the mirror.
    checks::cluster_works(&api, 1)?;
    servers_were_used(&Servers::at(bed))?;

    let shell = |script: &str| first.ssh("first-cp-0", script);
    guest::has_emulator_tuning(shell, false)?;
    guest::proxies_with_iptables(shell)?;
    guest::confines_containers(shell)?;
    guest::does_not_upgrade_itself(shell)
}

fn go_offline(bed: &Bed) -> Result<()> {
    let management = bed.kubectl()?;
    Servers::at(bed).stop()?;
    say!("stopped the apt server and the registry");
    management.cmd().args(["delete", "--ignore-not-found", "--timeout=5m", "labcluster/first"]).run()?;
    wait::until("the automatic LabImages to go", SOON, || {
        Ok(management.items(&["labimages"])?.is_empty().then_some(()))
    })?;
    let (base, volumes) = (files::read(bed.dir().join(FIRST_BASE))?, bed.libvirt().volumes(POOL)?);
    ensure!(volumes.contains(&base), "the bake {base:?} went with its cluster: {volumes:?}");
    bed.configure(&json!({"tuneEmulatedGuests": null}))?;
    restart_operator(bed)
}

fn build_second(bed: &Bed) -> Result<()> {
    let second = Lab::at(bed, "second")?;
    let vms = Watch::start(&second.management, &["labnodes"])?;
    second.build(cluster(1))?;
    let made: BTreeSet<String> = vms.seen()?.iter().map(|node| name(node).to_owned()).collect();
    ensure!(made.iter().eq(["second-cp-0", "second-worker-0"]), "there was another bake: {made:?}");
    Ok(())
}

fn check_second(bed: &Bed) -> Result<()> {
    let second = Lab::at(bed, "second")?;
    let status = second.ready()?;
    let base = status.bases.first().context("the lab has no base")?;
    let first_base = files::read(bed.dir().join(FIRST_BASE))?;
    ensure!(*base == first_base, "the second cluster starts from {base}, not from {first_base}");
    let requests = files::read(bed.dir().join("files.log"))?;
    let downloads = requests.lines().filter(|line| line.starts_with("GET ") && line.ends_with(image::FILE)).count();
    ensure!(downloads == 1, "the image was downloaded {downloads} times");
    say!("ok: the second cluster is Ready from {base}, with no bake, no download and no server");

    let nodes = installed_nodes(&second.api()?, 2)?;
    let first_id = files::read(bed.dir().join(FIRST_MACHINE_ID))?;
    let ids: BTreeSet<&str> = nodes.iter().map(machine_id).chain([first_id.as_str()]).collect();
    ensure!(ids.len() == 3 && !ids.contains(""), "three nodes have the machine ids {ids:?}");
    say!("ok: each node has a machine id of its own");

    let is_emulated = status.acceleration.as_deref() == Some("Emulation");
    guest::has_emulator_tuning(|script| second.ssh("second-cp-0", script), is_emulated)?;
    guest::does_not_upgrade_itself(|script| second.ssh("second-worker-0", script))
}

fn cluster(workers: u32) -> Value {
    json!({"image": IMAGE, "kubernetesVersion": KUBERNETES, "workers": {"replicas": workers}})
}

/// Every LabNode that the operator has written to. The audit log has them also after a resume, as a watch would not.
fn nodes_so_far(bed: &Bed) -> Result<BTreeSet<String>> {
    let node = |write: &String| Some(write.split_once("/labnodes/")?.1.split(['/', '?']).next()?.to_owned());
    Ok(bed.plane().operator_writes()?.iter().filter_map(node).collect())
}

/// The lab's nodes, which must be Ready and run what the mirrors hold.
fn installed_nodes(lab: &Kubectl, count: usize) -> Result<Vec<Value>> {
    let nodes = checks::nodes_ready(lab, count)?;
    for node in &nodes {
        let kubelet = text(node, "/status/nodeInfo/kubeletVersion");
        let runtime = text(node, "/status/nodeInfo/containerRuntimeVersion");
        let expected = kubelet.starts_with(&format!("v{KUBERNETES}")) && runtime.starts_with("containerd://2.");
        ensure!(expected, "{} has kubelet {kubelet} and {runtime}", name(node));
        say!("ok: {} has kubelet {kubelet} and {runtime}", name(node));
    }
    Ok(nodes)
}

fn settings_took_effect(lab: &Kubectl, status: &LabClusterStatus, node: &Value) -> Result<()> {
    ensure!(status.summary.is_true(ConditionType::AddonsReady), "the cluster does not have AddonsReady");
    let data = &lab.json(&["get", "configmap", "from-addon"])?["data"];
    ensure!(*data == json!({"lab": "first", "subnet": status.subnet}), "the add-on holds {data}");

    // Refused unless the port is in the range that was set.
    lab.run(&["create", "service", "nodeport", "probe", "--tcp=80", "--node-port=20080", "--dry-run=server"])?;
    let metrics = lab.run(&["get", "--raw", "/metrics"])?;
    let gate = metrics.lines().find(|line| line.starts_with(r#"kubernetes_feature_enabled{name="ImageVolume""#));
    ensure!(gate.is_some_and(|line| line.ends_with(" 1")), "the API server's feature gate is {gate:?}");
    let pods = text(node, "/status/capacity/pods");
    ensure!(pods == "77", "the kubelet takes {pods} pods");
    Ok(())
}

/// Each package and image was fetched once, by the bake: the node itself needed none of them.
fn servers_were_used(servers: &Servers) -> Result<()> {
    let count =
        |log: &str, parts: [&str; 2]| log.lines().filter(|line| parts.iter().all(|part| line.contains(part))).count();
    let (web, registry) = (files::read(servers.web.log_file())?, files::read(servers.registry.log_file())?);
    for package in ["/containerd_2.", "/keepalived_", "/kubeadm_", "/kubelet_", "/kubectl_"] {
        let times = count(&web, [package, ".deb"]);
        ensure!(times == 1, "{package}*.deb was fetched {times} times");
    }
    for image in ["kube-apiserver", "kube-proxy", "etcd", "coredns/coredns", "pause", "test/busybox"] {
        let times = count(&registry, [&format!("\"HEAD /v2/{image}/manifests/"), "containerd/"]);
        // The two test pods may each resolve their image.
        ensure!(times == 1 || (times > 1 && image == "test/busybox"), "{image} was pulled {times} times");
    }
    say!("ok: packages and images came from the test bed's servers, once");
    Ok(())
}

fn machine_id(node: &Value) -> &str {
    text(node, "/status/nodeInfo/machineID")
}
