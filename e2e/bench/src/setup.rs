//! What several rows need before they measure.

use anyhow::{Context, Result};
use lab_plane::cmd::Cmd;
use lab_plane::daemon::Daemon;
use lab_plane::files;
use lab_plane::kubectl::lab_object;
use lab_testbed::bed::Bed;
use lab_testbed::image::blank;
use lab_testbed::lab::Lab;
use lab_testbed::wreckage::show_wreckage;
use lab_testbed::{cached_cluster, last_release, operator};
use serde_json::{Value, json};

pub const NODES: [&str; 3] = ["dev-cp-0", "dev-worker-0", "dev-worker-1"];
pub const CACHED_NODES: usize = 1 + cached_cluster::WORKERS as usize;
pub const SNAPSHOT: &str = "clean";

/// Whose operator builds a cluster.
#[derive(Clone, Copy, PartialEq)]
pub enum Release {
    This,
    Last,
}

impl Release {
    pub fn figure(self, name: &str) -> String {
        if self == Self::Last { format!("last-{name}") } else { name.into() }
    }

    pub fn start_operator(self, bed: &Bed) -> Result<()> {
        let program = if self == Self::Last { last_release::operator() } else { operator::binary() };
        Daemon::start(bed.dir(), "operator", bed.operator_command_of(&program?)?).map(drop)
    }
}

pub fn default_cluster(bed: &Bed) -> Result<Value> {
    Ok(lab_object("LabCluster", "dev", json!({"sshAuthorizedKeys": [bed.login()?.public_key]})))
}

/// Runs `body` on a new bed in which the cached cluster is Ready.
pub fn on_cached_cluster(label: &str, body: impl FnOnce(&Lab) -> Result<()>) -> Result<()> {
    let bed = &Bed::start_after(label, cached_cluster::unpack)?;
    cached_cluster::bring_up(bed)?;
    body(&Lab::at(bed, cached_cluster::NAME)?).inspect_err(|_| show_wreckage(bed))
}

/// A boot sector that stops the timer and halts. A BIOS that finds nothing to boot would tick on, in each of 500 VMs.
const HALT: [u8; 12] = [0xb0, 0x30, 0xe6, 0x43, 0xe6, 0x40, 0xe6, 0x40, 0xfa, 0xf4, 0xeb, 0xfd];

/// Makes a disk that halts at once the default image.
pub fn offer_blank_image(bed: &Bed) -> Result<()> {
    let path = bed.files_dir().join("blank.raw");
    files::write(&path, blank::bootable(&HALT))?;
    let source = json!({"url": bed.url("blank.raw")?, "sha256": files::sha256(&path)?});
    bed.configure(&json!({"defaultImage": "blank", "catalogue": {"blank": {"amd64": source}}}))
}

/// A small VM that is Ready as soon as it runs.
pub fn blank_vm(name: &str, network: &str, address: &str) -> Value {
    let interfaces = json!([{"name": "eth0", "network": network, "address": address}]);
    lab_object("LabNode", name, json!({"memory": "128Mi", "cloudInit": {"wait": false}, "interfaces": interfaces}))
}

pub fn start_with_node_image(bed: &Bed, release: Release) -> Result<()> {
    bed.offer_node_image().and_then(|()| start_with_image(bed, release))
}

/// Starts the operator, and has it put its default image in the pool, since no peer's time holds a download.
pub fn start_with_image(bed: &Bed, release: Release) -> Result<()> {
    release.start_operator(bed)?;
    bed.kubectl()?
        .apply(lab_object("LabImage", "held", json!({"catalogue": lab_testbed::bed::NODE_IMAGE})).to_string())?;
    lab_testbed::checks::wait_ready(bed, "labimage/held", lab_testbed::lab::SOON)?;
    Cmd::new("sync").run().map(drop)
}

/// Does the work on all items at once.
pub fn together<T: Sync>(items: &[T], work: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().ok().context("a thread panicked")?)
    })
}
