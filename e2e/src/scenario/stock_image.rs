//! A stock cloud image is baked from real mirrors, and a second cluster starts from that bake without them.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::bed::Bed;
use crate::image::kubernetes::kubeadm_settings;
use crate::kubectl::{self, Kubectl, name, text};
use crate::operator::POOL;
use crate::stock::image;
use crate::stock::servers::Servers;
use crate::tools::KUBERNETES;
use crate::watch::Watch;
use crate::{checks, files, say, wait};

const IMAGE: &str = "stock-debian";
const EXTRA_NAME: &str = "api.example.test";
const ADDON: &str = r#"apiVersion: v1
kind: ConfigMap
metadata: {name: from-addon, namespace: default}
data: {lab: "${LAB_NAME}", subnet: "${LAB_SUBNET}"}
"#;

pub fn run() -> Result<()> {
    let published = image::published()?;
    super::on_bed("stock-image", |bed| {
        let servers = Servers::start(bed)?;
        let url = bed.publish(&published, "stock")?;
        let download =
            json!({"url": format!("{url}/{}", image::FILE), "checksums": format!("{url}/{}", image::CHECKSUMS)});
        bed.configure(&json!({
            "catalogue": {IMAGE: {"amd64": download}},
            "mirrors": Servers::mirrors(),
            "kubeadm": kubeadm_settings(),
        }))?;
        let management = bed.kubectl()?;
        let _timeline = Watch::timeline(&management)?;
        bed.start_operator(&[])?;

        let first = first_cluster(bed, &management)?;
        servers_were_used(&servers)?;
        servers.stop()?;
        say!("stopped the apt server and the registry");
        say!("{}", management.cmd().args(["delete", "--timeout=5m", "labcluster/first"]).run()?);
        wait::until("the automatic LabImage to go", Duration::from_secs(120), || {
            Ok(management.items(&["labimages"])?.is_empty().then_some(()))
        })?;
        second_cluster(bed, &management, first)
    })
}

/// What the second cluster is compared with.
struct First {
    base: String,
    machine_id: String,
}

fn first_cluster(bed: &Bed, management: &Kubectl) -> Result<First> {
    let mut vms = Watch::start(management, &["labnodes"])?;
    let addon =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "addon"}, "data": {"addon.yaml": ADDON}});
    management.apply(addon.to_string())?;
    let mut first = cluster("first", 0);
    first["spec"]["addons"] = json!([{"name": "mine", "configMap": {"name": "addon"}, "substitute": true}]);
    first["spec"]["kubeadm"] = json!({
        "apiServer": {"extraArgs": {"service-node-port-range": "20000-20100"}},
        "featureGates": {"ImageVolume": true},
        "certSANs": [EXTRA_NAME],
        "kubelet": {"config": {"maxPods": 77}},
    });
    management.apply(first.to_string())?;
    checks::wait_ready(bed, "labcluster/first", Duration::from_secs(30 * 60))?;

    let made = names(&vms.seen()?);
    ensure!(made.len() == 2 && made.contains("first-cp-0"), "wanted one node and one bake VM, not {made:?}");
    let domains = bed.libvirt().domains()?;
    ensure!(domains.len() == 1, "the bake VM is still there: {domains:?}");

    let (object, lab) = (management.json(&["get", "labcluster/first"])?, management.lab("default", "first")?);
    let node = installed_nodes(&lab, 1)?.pop().context("the lab has no node")?;
    wait::retry("the settings to show", Duration::from_secs(120), || settings_took_effect(&lab, &object, &node))?;
    say!("ok: the add-on, an API server flag, a feature gate, a certificate name and the kubelet's config took effect");
    // No bake has the test pods' image, so the kubelet must pull it through the mirror.
    checks::cluster_works(&lab, 1)?;
    Ok(First { base: text(&object, "/status/bases/0").to_owned(), machine_id: machine_id(&node).to_owned() })
}

fn second_cluster(bed: &Bed, management: &Kubectl, first: First) -> Result<()> {
    let volumes = bed.libvirt().volumes(POOL)?;
    ensure!(volumes.contains(&first.base), "the bake {:?} went with its cluster: {volumes:?}", first.base);
    let mut vms = Watch::start(management, &["labnodes"])?;
    management.apply(cluster("second", 1).to_string())?;
    checks::wait_ready(bed, "labcluster/second", Duration::from_secs(20 * 60))?;

    let object = management.json(&["get", "labcluster/second"])?;
    let base = text(&object, "/status/bases/0");
    ensure!(base == first.base, "the second cluster starts from {base}, not from {}", first.base);
    let made = names(&vms.seen()?);
    ensure!(made.iter().eq(["second-cp-0", "second-worker-0"]), "there was another bake: {made:?}");
    let requests = files::read(bed.dir().join("files.log"))?;
    let downloads = requests.lines().filter(|line| line.starts_with("GET ") && line.ends_with(image::FILE)).count();
    ensure!(downloads == 1, "the image was downloaded {downloads} times");
    say!("ok: the second cluster is Ready from {base}, with no bake, no download and no server");

    let nodes = installed_nodes(&management.lab("default", "second")?, 2)?;
    let ids: BTreeSet<&str> = nodes.iter().map(machine_id).chain([first.machine_id.as_str()]).collect();
    ensure!(ids.len() == 3 && !ids.contains(""), "three nodes have the machine ids {ids:?}");
    say!("ok: each node has a machine id of its own");
    Ok(())
}

fn cluster(name: &str, workers: u32) -> Value {
    json!({
        "apiVersion": "labcluster.dev/v1alpha1", "kind": "LabCluster", "metadata": {"name": name},
        "spec": {"image": IMAGE, "kubernetesVersion": KUBERNETES, "workers": {"replicas": workers}},
    })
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

fn settings_took_effect(lab: &Kubectl, cluster: &Value, node: &Value) -> Result<()> {
    ensure!(kubectl::is(cluster, "AddonsReady"), "the cluster does not have AddonsReady");
    let data = &lab.json(&["get", "configmap", "from-addon"])?["data"];
    ensure!(*data == json!({"lab": "first", "subnet": text(cluster, "/status/subnet")}), "the add-on holds {data}");

    // Refused unless the port is in the range that was set.
    lab.run(&["create", "service", "nodeport", "probe", "--tcp=80", "--node-port=20080", "--dry-run=server"])?;
    lab.run(&["get", "--raw", "/version", "--tls-server-name", EXTRA_NAME])?;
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

fn names(objects: &[Value]) -> BTreeSet<String> {
    objects.iter().map(|object| name(object).to_owned()).collect()
}

fn machine_id(node: &Value) -> &str {
    text(node, "/status/nodeInfo/machineID")
}
