//! Crashes and faults. Each must give a true condition, and then recover with nothing lost. Most guests need not boot.

mod crashes;
mod guest;
mod host;
mod management;
pub mod tap;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::on_bed;
use crate::bed::Bed;
use crate::cmd::Cmd;
use crate::kubectl::{self, Kubectl, lab_object, list, text};
use crate::lab::SOON;
use crate::libvirt::Libvirt;
use crate::{checks, files, say};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    Quick,
    /// It waits for a timeout or a boot.
    Slow,
}

type Fault = (&'static str, Pace, fn(&Rig) -> Result<()>);

const FAULTS: &[Fault] = &[
    ("libvirtd restarts", Pace::Quick, host::libvirtd_restarts),
    ("libvirtd freezes", Pace::Slow, host::libvirtd_freezes),
    ("the pool is full", Pace::Slow, host::pool_is_full),
    ("a domain is removed", Pace::Quick, host::domain_is_removed),
    ("a volume is removed", Pace::Quick, host::volume_is_removed),
    ("a network is removed", Pace::Quick, host::network_is_removed),
    ("a Secret is removed", Pace::Quick, management::secret_is_removed),
    ("the management API is away", Pace::Slow, management::api_is_away),
    ("two replicas run", Pace::Slow, management::two_replicas),
    ("two management clusters share the host", Pace::Slow, management::two_clusters),
    ("a namespace is deleted", Pace::Slow, management::namespace_is_deleted),
    ("guests never boot", Pace::Slow, guest::never_boots),
    ("a channel drops, and sends garbage", Pace::Slow, guest::channel_misbehaves),
];

pub fn run() -> Result<()> {
    try_all(&[Pace::Quick, Pace::Slow])
}

/// The part that `make test` runs.
pub fn run_quick() -> Result<()> {
    try_all(&[Pace::Quick])
}

/// `FAULT=words` picks the faults with those words in their names, and `FAULT=crashes` the crashes.
fn try_all(paces: &[Pace]) -> Result<()> {
    let only = std::env::var("FAULT").ok();
    on_bed("faults", |bed| {
        let rig = Rig::new(bed)?;
        bed.start_operator(&[])?;
        let is_chosen =
            |(name, pace, _): &&Fault| paces.contains(pace) && only.as_ref().is_none_or(|words| name.contains(words));
        for (name, _, fault) in FAULTS.iter().filter(is_chosen) {
            let bystander = rig.start_vm()?;
            fault(&rig).and_then(|()| rig.is_intact(&bystander)).with_context(|| format!("when {name}"))?;
            say!("ok: {name}");
        }
        rig.start_vm().and_then(|_| rig.delete_all())?;
        let crashes = if only.as_ref().is_none_or(|words| words == "crashes") {
            crashes::after_every_call(&rig, paces.contains(&Pace::Slow))?
        } else {
            0
        };
        ensure!(!files::read(bed.operator().log_file())?.contains("panicked"), "the operator panicked");
        println!("tried {crashes} crash points and {} faults", FAULTS.iter().filter(is_chosen).count());
        Ok(())
    })
}

const VM: &str = "labnode/vm";
const DATA: u8 = 42;

/// A bed whose default image is an empty disk.
struct Rig<'a> {
    bed: &'a Bed,
    kubectl: Kubectl,
    libvirt: Libvirt,
}

/// A plain VM that is Ready as soon as it runs.
fn idle_vm(name: &str, network: &str) -> Value {
    let spec = json!({
        "memory": "64Mi", "cloudInit": {"wait": false},
        "interfaces": [{"name": "eth0", "network": network}], "extraDisks": [{"name": "data", "size": "64Mi"}],
    });
    let mut vm = lab_object("LabNode", name, spec);
    vm["metadata"]["labels"] = json!({"idle": "yes"});
    vm
}

fn vm_and_network() -> Vec<Value> {
    vec![lab_object("LabNetwork", "wire", json!({})), idle_vm("vm", "wire")]
}

fn snapshot() -> Value {
    lab_object("LabSnapshot", "clean", json!({"selector": {"matchLabels": {"idle": "yes"}}}))
}

impl<'a> Rig<'a> {
    fn new(bed: &'a Bed) -> Result<Self> {
        let disk = bed.files_dir().join("blank.qcow2");
        Cmd::new("qemu-img").args(["create", "-f", "qcow2"]).arg(&disk).arg("128M").run()?;
        let source = json!({"url": bed.url("blank.qcow2")?, "sha256": files::sha256(disk)?});
        bed.configure(
            &json!({"defaultImage": "blank", "catalogue": {"blank": {"amd64": source, "kubernetesVersion": "1.34.3"}}}),
        )?;
        Ok(Self { bed, kubectl: bed.kubectl()?, libvirt: bed.libvirt() })
    }

    fn virsh(&self, words: &[&str]) -> Result<String> {
        self.libvirt.virsh().args(words).run()
    }

    fn wait(&self, object: &str, condition: &str) -> Result<Value> {
        checks::wait_status(&self.kubectl, object, condition, SOON, |found| kubectl::is(found, condition))
    }

    /// Gives the domain of a LabNode, once that is Ready.
    fn ready(&self, node: &str) -> Result<String> {
        Ok(text(&self.wait(node, "Ready")?, "/status/domain").into())
    }

    fn stalled(&self, object: &str, reason: &str, words: &[&str]) -> Result<()> {
        checks::mentions(&checks::wait_stalled(&self.kubectl, object, reason, SOON)?, words)
    }

    /// Spares the wait for the pass that comes by itself every two minutes.
    fn nudge(&self, object: &str) -> Result<()> {
        self.kubectl
            .run(&["annotate", "--overwrite", object, &format!("look={}", std::time::UNIX_EPOCH.elapsed()?.as_nanos())])
            .map(drop)
    }

    /// Makes sure of [`VM`], with [`DATA`] on its disk, and gives its domain.
    fn start_vm(&self) -> Result<String> {
        self.kubectl.apply(list(&vm_and_network()))?;
        let domain = self.ready(VM)?;
        self.libvirt.write_to_disk(&domain, DATA).map(|()| domain)
    }

    fn is_intact(&self, domain: &str) -> Result<()> {
        ensure!(
            self.ready(VM)? == domain && self.virsh(&["domstate", domain])? == "running",
            "{domain} no longer runs"
        );
        ensure!(self.libvirt.read_from_disk(domain)? == DATA, "{domain} lost its data");
        Ok(())
    }

    fn delete(&self, objects: &[&str]) -> Result<()> {
        self.kubectl.cmd().args(["delete", "--timeout=5m"]).args(objects).run().map(drop)
    }

    fn delete_all(&self) -> Result<()> {
        self.delete(&["labclusters,labsnapshots,labnodes,labnetworks", "--all"])?;
        crate::wait::retry("the automatic LabImage to go", SOON, || {
            ensure!(self.kubectl.items(&["labimages"])?.is_empty(), "it is there");
            Ok(())
        })?;
        checks::only_the_base_is_left(self.bed)
    }
}
