//! One bed for all tests. Each test has its own namespace, operator, pool, subnets and web server on it.

mod disks;
mod history;
mod host;
mod lab;
mod publisher;

use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, anyhow};
pub use disks::{IMAGE_SIZE, qcow2, qemu_img, raw};
pub use history::History;
pub use lab::Lab;
use lab_e2e::bed::Bed;
pub use lab_e2e::checks::mentions;
use lab_e2e::cmd::Cmd;
use lab_e2e::kubectl::{Kubectl, condition, is, text};
pub use publisher::{Publisher, Reply};
use serde_json::{Value, json};

/// Far longer than anything takes, so that only a real failure reaches it.
pub const PATIENCE: Duration = Duration::from_secs(120);
pub const KINDS: [&str; 5] = ["LabCluster", "LabImage", "LabNetwork", "LabNode", "LabSnapshot"];

pub struct Shared {
    pub bed: Bed,
    pub kubectl: Kubectl,
    pub history: History,
    _undertaker: Option<Child>,
}

pub fn shared() -> Result<&'static Shared> {
    static SHARED: LazyLock<Result<Shared>> = LazyLock::new(|| {
        let name = format!("controllers-{}", std::process::id());
        let undertaker = (!lab_e2e::keep()).then(|| undertaker(&name)).transpose()?;
        let bed = Bed::at(&name)?;
        bed.down()?;
        bed.up()?;
        let kubectl = bed.kubectl()?;
        Ok(Shared { history: History::record(&kubectl)?, bed, kubectl, _undertaker: undertaker })
    });
    SHARED.as_ref().map_err(|error| anyhow!("the bed did not start: {error:#}"))
}

/// A static is never dropped. This process tears the bed down when its input closes, however the tests end.
fn undertaker(bed: &str) -> Result<Child> {
    let program = lab_e2e::workspace_program("lab-e2e")?;
    let mut command = Cmd::new("sh").args(["-c", r#"cat; exec "$0" bed down "$1""#]).arg(program).arg(bed).to_std();
    Ok(command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?)
}

/// A manifest for `Kind/name`.
pub fn object(id: &str, spec: Value) -> Value {
    let (kind, name) = id.split_once('/').expect("an id is Kind/name");
    json!({"apiVersion": "labcluster.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// The spec of a cluster with one VM, with `more` fields.
pub fn one_node(mut more: Value) -> Value {
    more["workers"]["replicas"] = json!(0);
    more
}

/// A network, and on it a plain VM that is Ready as soon as it runs.
pub fn idle_vm(name: &str) -> Vec<Value> {
    let spec =
        json!({"memory": "64Mi", "cloudInit": {"wait": false}, "interfaces": [{"name": "eth0", "network": "wire"}]});
    let mut vm = object(&format!("LabNode/{name}"), spec);
    vm["metadata"]["labels"] = json!({"idle": "yes"});
    vec![object("LabNetwork/wire", json!({"mode": "Isolated"})), vm]
}

/// Whether the status describes the current spec, and has this condition.
pub fn has(object: &Value, kind: &str) -> bool {
    object["status"]["observedGeneration"] == object["metadata"]["generation"] && is(object, kind)
}

/// The `reason` or `message` of the Ready condition.
pub fn why<'a>(object: &'a Value, field: &str) -> &'a str {
    condition(object, "Ready").and_then(|ready| ready[field].as_str()).unwrap_or_default()
}

pub fn status<'a>(object: &'a Value, field: &str) -> &'a str {
    text(object, &format!("/status/{field}"))
}
