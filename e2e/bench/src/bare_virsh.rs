//! A restore of the same VMs with virsh alone: memory from save files, and disks from copies of their top layers.

use anyhow::{Context, Result};
use lab_plane::cmd::Cmd;
use lab_testbed::lab::Lab;
use lab_testbed::libvirt::Libvirt;

use crate::figures::Figures;
use crate::finish;
use crate::setup::{CACHED_NODES, together};

struct Vm {
    domain: String,
    disk: String,
}

/// The file behind one of a domain's disks.
pub fn disk_of(libvirt: &Libvirt, domain: &str, device: &str) -> Result<String> {
    let disks = libvirt.virsh().args(["domblklist", domain]).run()?;
    let path = disks.lines().find_map(|line| line.trim().strip_prefix(device));
    Ok(path.with_context(|| format!("{domain} has no disk {device}"))?.trim().into())
}

/// The operator is stopped meanwhile, so the kubeconfig is the one with the cluster's own address.
pub fn measure(lab: &Lab, figures: &mut Figures) -> Result<()> {
    lab.fetch_direct_kubeconfig()?;
    lab.bed.kill_operator()?;
    let libvirt = lab.bed.libvirt();
    let vm = |domain: String| Ok(Vm { disk: disk_of(&libvirt, &domain, "vda")?, domain });
    let vms = libvirt.domains()?.into_iter().map(vm).collect::<Result<Vec<_>>>()?;
    let virsh = |words: &[&str]| libvirt.virsh().args(words).run().map(drop);
    let copy = |from: &str, to: &str| libvirt.sandbox().command("cp").args([from, to]).run().map(drop);
    let kept = |vm: &Vm, kind: &str| format!("/var/lib/libvirt/{}.{kind}", vm.domain);
    let load = |vm: &Vm| virsh(&["restore", "--paused", &kept(vm, "memory")]);
    let resume = || together(&vms, |vm| virsh(&["resume", &vm.domain]));

    together(&vms, |vm| virsh(&["suspend", &vm.domain]))?;
    together(&vms, |vm| {
        virsh(&["save", &vm.domain, &kept(vm, "memory")])?;
        copy(&vm.disk, &kept(vm, "disk"))?;
        load(vm)
    })?;
    resume()?;
    finish::cross(&|| lab.direct(), CACHED_NODES)?;
    finish::wreck(lab.direct()?)?;
    Cmd::new("sync").run()?;
    figures.time("virsh-restore", || {
        together(&vms, |vm| {
            virsh(&["destroy", &vm.domain])?;
            copy(&kept(vm, "disk"), &vm.disk)?;
            load(vm)
        })?;
        resume()?;
        finish::cross(&|| lab.direct(), CACHED_NODES)
    })?;
    lab.bed.start_operator(&[]).map(drop)
}
