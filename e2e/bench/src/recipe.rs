//! The usual recipe: cloud-init runs kubeadm, and the workers poll for the join command.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use lab_api::status::ConditionType;
use lab_plane::cmd::Cmd;
use lab_plane::kubectl::text;
use lab_plane::{files, say};
use lab_testbed::bed::Bed;
use lab_testbed::lab::{Lab, SOON};
use lab_testbed::libvirt::Libvirt;
use lab_testbed::operator::POOL;
use serde_json::{Value, json};

use crate::bare_virsh::disk_of;
use crate::figures::{Figures, UNFINISHED};
use crate::finish;
use crate::setup::{NODES, Release, default_cluster, start_with_node_image, together};
use crate::tuning::Settings;

const SCRIPT: &str = include_str!("../assets/recipe.sh");

struct Vm {
    index: usize,
    domain: String,
    mac: String,
    address: String,
    disk: String,
    seed: String,
}

/// Has the operator define its usual VMs, so that the recipe gets the very same, and then takes them from it.
fn borrow_vms(lab: &Lab) -> Result<Vec<Vm>> {
    start_with_node_image(lab.bed, Release::This)?;
    lab.management.apply(default_cluster(lab.bed)?.to_string())?;
    lab.wait("running", SOON, |status| status.summary.is_true(ConditionType::InfrastructureReady))?;
    lab.bed.kill_operator()?;
    let libvirt = lab.bed.libvirt();
    let vm = |(index, name): (usize, &str)| {
        let domain = lab.domain_of(name)?;
        libvirt.virsh().args(["destroy", &domain]).run()?;
        let (disk, seed) = (disk_of(&libvirt, &domain, "vda")?, disk_of(&libvirt, &domain, "vdz")?);
        libvirt.sandbox().command("rm").args([&disk, &seed]).run()?;
        let mac = lab.node(name)?.spec.machine.interfaces.into_iter().next().and_then(|interface| interface.mac);
        let mac = mac.with_context(|| format!("{name} has no MAC address"))?.0;
        Ok(Vm { index, domain, mac, address: lab.address_of(name)?, disk, seed })
    };
    NODES.into_iter().enumerate().map(vm).collect()
}

/// On a host that is too slow for the recipe, the other figures are still worth having, so running out of `patience` is no error.
pub fn measure(bed: &Bed, settings: Settings, patience: Duration, figures: &mut Figures) -> Result<()> {
    let (lab, libvirt) = (Lab::at(bed, "dev")?, bed.libvirt());
    let vms = borrow_vms(&lab)?;
    let volume = lab.management.json(&["get", "labimage/held"])?;
    let base = libvirt.virsh().args(["vol-path", "--pool", POOL, text(&volume, "/status/volume")]).run()?;
    let gateway = text(&lab.management.json(&["get", "labnetwork/dev"])?, "/status/gateway").to_owned();
    let fetch = libvirt.sandbox().command("curl").args(["-fsS", "--noproxy", "*", "--max-time", "10"]);
    let fetch = fetch.arg(format!("http://{}:8000/admin.conf", vms[0].address));
    let deadline = Instant::now() + patience;
    let figure = if settings == Settings::Tuned { "recipe-tuned" } else { "recipe-stock" };
    let outcome = figures.time(figure, || {
        together(&vms, |vm| {
            let create = libvirt.sandbox().command("qemu-img").args(["create", "-f", "qcow2", "-F", "qcow2", "-b"]);
            create.args([&base, &vm.disk, "20G"]).run()?;
            write_seed(bed, settings, vm, &vms, &gateway)?;
            libvirt.virsh().args(["start", &vm.domain]).run().map(drop)
        })?;
        let access = || {
            start_again_if_crashed(&libvirt, &vms[0])?;
            files::write(lab.direct_kubeconfig(), fetch.bytes()?).and_then(|()| lab.direct())
        };
        finish::cross_from_cold(&access, NODES.len(), patience)
    });
    match outcome {
        Err(error) if Instant::now() >= deadline => {
            say!("the recipe is unfinished: {error:#}");
            figures.record(figure, UNFINISHED)?;
        }
        outcome => outcome?,
    }
    ensure!(!bed.operator().running(), "the operator took part");
    Ok(())
}

/// QEMU now and then crashes early in the boot of an emulated guest with several CPUs. The operator would start it again too.
fn start_again_if_crashed(libvirt: &Libvirt, vm: &Vm) -> Result<()> {
    if libvirt.virsh().args(["domstate", &vm.domain]).run()? == "shut off" {
        say!("{} has crashed, and is started again", vm.domain);
        libvirt.virsh().args(["start", &vm.domain]).run()?;
    }
    Ok(())
}

fn write_seed(bed: &Bed, settings: Settings, vm: &Vm, all: &[Vm], gateway: &str) -> Result<()> {
    let pods = |vm: &Vm| format!("10.244.{}.0/24", vm.index);
    let peers = all
        .iter()
        .filter(|other| other.index != vm.index)
        .map(|other| json!({"to": pods(other), "via": other.address}));
    let routes: Vec<Value> = peers.chain([json!({"to": "0.0.0.0/0", "via": gateway})]).collect();
    let link = json!({
        "match": {"macaddress": vm.mac}, "set-name": "eth0", "addresses": [format!("{}/24", vm.address)],
        "routes": routes, "nameservers": {"addresses": [gateway]},
    });
    let ipam = json!({"type": "host-local", "subnet": pods(vm)});
    let plugins = json!([
        {"type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true, "ipam": ipam},
        {"type": "portmap", "capabilities": {"portMappings": true}},
    ]);
    let cni = json!({"cniVersion": "1.0.0", "name": "pods", "plugins": plugins});
    let role = if vm.index == 0 { "control-plane" } else { "worker" };
    let mut written = settings.files(role);
    written.extend([
        json!({"path": "/root/recipe.sh", "content": SCRIPT}),
        json!({"path": "/etc/cni/net.d/10-pods.conflist", "content": cni.to_string()}),
    ]);
    let user_data = json!({
        "manage_etc_hosts": "localhost",
        "write_files": written,
        "runcmd": [["bash", "/root/recipe.sh", role, all[0].address]],
    });
    let dir = tempfile::tempdir()?;
    let drive = dir.path().join("seed.img");
    Cmd::new("mkfs.vfat").args(["-C", "-n", "CIDATA"]).arg(&drive).arg("2048").run()?;
    for (name, content) in [
        ("meta-data", json!({"instance-id": vm.domain, "local-hostname": NODES[vm.index]}).to_string()),
        ("network-config", json!({"version": 2, "ethernets": {"eth0": link}}).to_string()),
        ("user-data", format!("#cloud-config\n{user_data:#}\n")),
    ] {
        files::write(dir.path().join(name), content)?;
        Cmd::new("mcopy").arg("-i").arg(&drive).arg(dir.path().join(name)).arg("::").run()?;
    }
    Cmd::root("cp").arg(drive).arg(bed.libvirt().host_path(&vm.seed)).run().map(drop)
}
