//! One LabCluster of a scenario or a benchmark, driven as its user would drive it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use lab_api::cluster::LabClusterStatus;
use lab_api::lifecycle::Power;
use lab_api::node::LabNodeStatus;
use lab_api::snapshot::LabSnapshotStatus;
use lab_api::status::{ConditionType, Phase, Reason};
use lab_api::{CLUSTER_LABEL, LabCluster, LabNode, LabSnapshot};
use lab_plane::cmd::Cmd;
use lab_plane::kubectl::{self, Kubectl, lab_object, list, text};
use lab_plane::{files, install, wait};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::bed::Bed;
use crate::image::kubernetes::WORKLOAD;
use crate::{checks, plugin, ssh};

pub const SOON: Duration = Duration::from_secs(5 * 60);
pub const LONG: Duration = Duration::from_secs(40 * 60);

pub struct Lab<'a> {
    pub bed: &'a Bed,
    pub management: Kubectl,
    pub name: &'a str,
    /// `labcluster/<name>`.
    pub object: String,
}

impl<'a> Lab<'a> {
    pub fn at(bed: &'a Bed, name: &'a str) -> Result<Self> {
        Ok(Self { bed, management: bed.kubectl()?, name, object: format!("labcluster/{name}") })
    }

    /// Applies the cluster with the bed's SSH key, and waits until it is Ready.
    pub fn build(&self, mut spec: Value) -> Result<()> {
        spec["sshAuthorizedKeys"] = json!([self.bed.login()?.public_key]);
        self.bed.start_operator(&[])?;
        self.management.apply(lab_object("LabCluster", self.name, spec).to_string())?;
        self.ready().map(drop)
    }

    pub fn get(&self) -> Result<LabCluster> {
        self.management.get(&self.object)
    }

    pub fn status(&self) -> Result<LabClusterStatus> {
        self.get()?.status.with_context(|| format!("{} has no status", self.object))
    }

    pub fn edit(&self, spec: Value) -> Result<()> {
        self.management.edit(&self.object, spec).map(drop)
    }

    pub fn ready(&self) -> Result<LabClusterStatus> {
        checks::wait_ready(self.bed, &self.object, LONG).and_then(|()| self.status())
    }

    /// Waits until a status for the current spec passes `check`.
    pub fn wait(&self, what: &str, limit: Duration, check: impl Fn(&LabClusterStatus) -> bool) -> Result<()> {
        let passes = |cluster: &Value| LabClusterStatus::deserialize(&cluster["status"]).is_ok_and(|it| check(&it));
        checks::wait_status(&self.management, &self.object, what, limit, passes).map(drop)
    }

    pub fn wait_phase(&self, phase: Phase) -> Result<()> {
        self.wait(phase.into(), LONG / 4, |status| status.summary.phase() == Some(phase))
    }

    pub fn hibernate(&self) -> Result<()> {
        self.edit(json!({"power": Power::Hibernated}))?;
        self.wait_phase(Phase::Hibernated)
    }

    pub fn wake(&self) -> Result<()> {
        self.edit(json!({"power": Power::Running}))?;
        self.ready().map(drop)
    }

    /// Waits until the API answers briskly, as it does once the work that follows a start is done.
    pub fn calm(&self) -> Result<()> {
        let api = self.api()?;
        wait::retry(&format!("{} to calm down", self.name), SOON, || {
            wait::throughout(Duration::from_secs(15), || {
                std::thread::sleep(Duration::from_secs(3));
                api.cmd().args(["--request-timeout=2s", "get", "--raw=/readyz"]).run().map(drop)
            })
        })
    }

    pub fn wait_not_ready(&self) -> Result<()> {
        self.wait("not Ready", SOON, |status| !status.summary.is_true(ConditionType::Ready))
    }

    pub fn api(&self) -> Result<Kubectl> {
        self.management.lab("default", self.name)
    }

    /// kubectl beside the guests, at the cluster's own address, which needs no operator.
    pub fn direct(&self) -> Result<Cmd> {
        Ok(Kubectl::new(self.direct_kubeconfig())?.cmd().inside(self.bed.libvirt().sandbox().command("env")))
    }

    /// Where [`Self::direct`] looks. The caller puts the file there.
    pub fn direct_kubeconfig(&self) -> PathBuf {
        self.bed.dir().join(format!("{}-direct.kubeconfig", self.name))
    }

    /// Puts the one that the operator publishes there.
    pub fn fetch_direct_kubeconfig(&self) -> Result<()> {
        let published = self.management.secret("default", &format!("{}-kubeconfig", self.name), "direct")?;
        files::write(self.direct_kubeconfig(), published)
    }

    /// Runs kubectl in the lab until it succeeds: an emulated API server drops a call now and then.
    pub fn kubectl(&self, args: &[&str]) -> Result<String> {
        let api = self.api()?;
        wait::retry(&format!("kubectl {} in {}", args.join(" "), self.name), SOON, || api.run(args))
    }

    /// Without validation, kubectl does not fetch the OpenAPI documents, which an emulated API server is slow to build.
    pub fn put(&self, objects: &[Value]) -> Result<()> {
        let apply =
            self.api()?.cmd().args(["--request-timeout=60s", "apply", "--server-side", "--validate=false", "-f", "-"]);
        wait::retry("the lab to take the objects", SOON, || apply.clone().stdin(list(objects)).run()).map(drop)
    }

    pub fn nodes(&self) -> Result<Vec<LabNode>> {
        let nodes = self.management.items(&["labnodes", "--selector", &format!("{CLUSTER_LABEL}={}", self.name)])?;
        Ok(serde_json::from_value(nodes.into())?)
    }

    pub fn node(&self, node: &str) -> Result<LabNode> {
        self.management.get(&format!("labnode/{node}"))
    }

    /// One field of every LabNode's status, by name.
    pub fn of_nodes<T>(&self, field: impl Fn(LabNodeStatus) -> T) -> Result<BTreeMap<String, T>> {
        let entry = |node: LabNode| (node.metadata.name.unwrap_or_default(), field(node.status.unwrap_or_default()));
        Ok(self.nodes()?.into_iter().map(entry).collect())
    }

    pub fn domain_of(&self, node: &str) -> Result<String> {
        self.node(node)?.status.and_then(|status| status.domain).with_context(|| format!("{node} has no VM"))
    }

    /// Where the host reaches a node.
    pub fn address_of(&self, node: &str) -> Result<String> {
        let spec = self.node(node)?.spec;
        let egress = spec.kubernetes.and_then(|kubernetes| Some(kubernetes.egress?.address));
        let address = egress.or_else(|| spec.machine.interfaces.into_iter().next()?.addressing.address);
        let address = address.as_ref().and_then(|address| address.as_str().split_once('/'));
        Ok(address.with_context(|| format!("{node} has no address"))?.0.into())
    }

    /// Runs a bash script as root with `kubectl lab ssh`, which needs the operator, and no key in the spec.
    pub fn shell(&self, node: &str, script: &str) -> Result<String> {
        install::packages(&[ssh::CLIENT])?;
        let bash = plugin::command(&self.management)?.args(["ssh", node, "--", "sudo bash -euxo pipefail"]);
        // The braces make bash read all of it before a command can take its input.
        bash.stdin(format!("{{\n{script}\n}}\n")).run()
    }

    /// The same over the network, with the key that [`Self::build`] gave it.
    pub fn ssh(&self, node: &str, script: &str) -> Result<String> {
        self.bed.login()?.run(None, &self.address_of(node)?, script)
    }

    pub fn has_config_map(&self, name: &str) -> Result<bool> {
        Ok(!self.kubectl(&["get", "configmap", name, "--ignore-not-found"])?.is_empty())
    }

    /// Makes a LabSnapshot of the cluster, and waits until it is taken.
    pub fn snapshot(&self, snapshot: &str) -> Result<LabSnapshotStatus> {
        self.management.apply(lab_object("LabSnapshot", snapshot, json!({"cluster": self.name})).to_string())?;
        checks::wait_ready(self.bed, &format!("labsnapshot/{snapshot}"), SOON)?;
        self.management.get::<LabSnapshot>(&format!("labsnapshot/{snapshot}"))?.status.context("it has no status")
    }

    pub fn delete(&self) -> Result<()> {
        self.management.cmd().args(["delete", "--timeout=5m", &self.object]).run().map(drop)
    }

    /// The messages of the Events with this reason.
    pub fn events(&self, reason: Reason) -> Result<Vec<String>> {
        let events = self.management.items(&["events", "--field-selector", &format!("reason={reason}")])?;
        Ok(events.iter().map(|event| text(event, "/message").into()).collect())
    }

    /// Waits until the one pod with this `app` label runs, and gives it.
    pub fn running_pod(&self, app: &str, check: impl Fn(&Value) -> bool) -> Result<Value> {
        let api = self.api()?;
        wait::retry(&format!("a pod of {app}"), SOON, || {
            let mut pods = api.items(&["pods", "--all-namespaces", "--selector", &format!("app={app}")])?;
            ensure!(matches!(&pods[..], [pod] if kubectl::is_ready(pod) && check(pod)), "its pods are {pods:?}");
            Ok(pods.remove(0))
        })
    }
}

/// A pod's spec with one busybox container.
pub fn pod_spec(script: &str) -> Value {
    json!({"terminationGracePeriodSeconds": 1, "containers": [{"name": "main", "image": WORKLOAD, "command": ["sh", "-c", script]}]})
}

pub fn deployment(app: &str, pod: Value) -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": app},
        "spec": {"selector": {"matchLabels": {"app": app}}, "template": {"metadata": {"labels": {"app": app}}, "spec": pod}},
    })
}

pub fn config_map(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"kept": name}})
}
