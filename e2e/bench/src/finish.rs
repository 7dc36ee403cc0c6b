//! The one finish line for every way to get a cluster: its API answers the kubeconfig that its user is given, every Node
//! is Ready, and a pod that is made then is running.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use lab_plane::cmd::Cmd;
use lab_plane::kubectl::{self, array, text};
use lab_plane::{say, wait};
use lab_testbed::lab::{Lab, SOON, pod_spec};
use serde_json::{Value, json};

/// Each look starts kubectl and opens a connection, which is felt on two cores.
const POLL: Duration = Duration::from_millis(500);
const PODS: &str = "/api/v1/namespaces/default/pods";
const POD: &str = "finish-line";
/// An object that every kubeadm cluster has, and that nothing makes again.
const MARK: &str = "/api/v1/namespaces/kube-public/configmaps/cluster-info";

/// Gives kubectl for the cluster, and fails until there is a kubeconfig.
pub type Access<'a> = &'a dyn Fn() -> Result<Cmd>;

/// For a cluster that comes from a snapshot, or whose tool has said that it is made.
pub fn cross(access: Access, nodes: usize) -> Result<()> {
    cross_within(SOON, POLL, access, nodes)
}

/// For a cold build. Its kubeconfig takes minutes and comes well before its Nodes are Ready, so it is looked for more rarely.
pub fn cross_from_cold(access: Access, nodes: usize, limit: Duration) -> Result<()> {
    cross_within(limit, POLL * 6, access, nodes)
}

fn cross_within(limit: Duration, kubeconfig_poll: Duration, access: Access, nodes: usize) -> Result<()> {
    let began = Instant::now();
    let until = |what: &str, check: &dyn Fn() -> Result<()>| {
        wait::retry_every(POLL, what, limit.saturating_sub(began.elapsed()), check)?;
        say!("{what}: after {:.1} s", began.elapsed().as_secs_f64());
        anyhow::Ok(())
    };
    let kubectl = wait::retry_every(kubeconfig_poll, "a kubeconfig", limit, access)?.arg("--request-timeout=60s");
    let get =
        |path: &str| anyhow::Ok(serde_json::from_str::<Value>(&kubectl.clone().args(["get", "--raw", path]).run()?)?);

    until("the API", &|| get(MARK).map(drop))?;
    until("Ready Nodes", &|| {
        let ready = array(&get("/api/v1/nodes")?, "/items").iter().filter(|node| kubectl::is_ready(node)).count();
        ensure!(ready == nodes, "{ready} of {nodes} are Ready");
        Ok(())
    })?;
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": POD}, "spec": pod_spec("exec sleep inf")});
    let create = kubectl.clone().args(["create", "--raw", PODS, "-f", "-"]).stdin(pod.to_string());
    let made: Value = serde_json::from_str(&wait::retry_every(POLL, "the API to take a pod", SOON, || create.run())?)?;
    until("a running pod", &|| {
        let pod = get(&format!("{PODS}/{}", kubectl::name(&made)))?;
        ensure!(text(&pod, "/status/phase") == "Running", "its status is {}", pod["status"]);
        Ok(())
    })
}

/// The kubeconfig that the operator publishes.
pub fn published(lab: &Lab) -> impl Fn() -> Result<Cmd> {
    move || Ok(lab.api()?.cmd())
}

/// Keeps a cluster from the finish line until it has been restored.
pub fn wreck(kubectl: Cmd) -> Result<()> {
    kubectl.args(["--request-timeout=60s", "delete", "--raw", MARK]).run().map(drop)
}
