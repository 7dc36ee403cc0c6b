//! Ten plain VMs from the node image: from the request until all run, and from there until nothing of them is left.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use lab_plane::kubectl::{Kubectl, lab_object, list, name, text};
use lab_testbed::bed::Bed;
use lab_testbed::checks;
use lab_testbed::lab::SOON;
use lab_testbed::operator::POOL;
use lab_testbed::watch::Watch;
use serde_json::json;

use crate::figures::Figures;
use crate::peers::{self, Tool};
use crate::setup::{Release, start_with_node_image};

struct Ours {
    management: Kubectl,
    nodes: Watch,
}

impl Tool for Ours {
    fn start(&self, names: &[String]) -> Result<()> {
        let spec = json!({"image": "held", "interfaces": [{"name": "eth0", "network": "wire"}]});
        self.management
            .apply(list(&names.iter().map(|name| lab_object("LabNode", name, spec.clone())).collect::<Vec<_>>()))?;
        self.nodes.until("the VMs to run", SOON, |seen| {
            let running: BTreeSet<_> = seen.iter().filter(|node| node["status"]["running"] == true).map(name).collect();
            names.iter().all(|name| running.contains(name.as_str()))
        })
    }

    fn delete(&self, names: &[String]) -> Result<()> {
        let all_gone = self.nodes.deletions() + names.len();
        // kubectl's own wait asks about each in turn, at five requests a second.
        self.management.run(&["delete", "labnodes", "--all", "--wait=false"])?;
        self.nodes.until("the LabNodes to go", SOON, |_| self.nodes.deletions() == all_gone)
    }
}

pub fn measure(bed: &Bed, figures: &mut Figures) -> Result<()> {
    start_with_node_image(bed, Release::This)?;
    let (management, libvirt) = (bed.kubectl()?, bed.libvirt());
    management.apply(lab_object("LabNetwork", "wire", json!({})).to_string())?;
    checks::wait_ready(bed, "labnetwork/wire", SOON)?;
    let network = text(&management.json(&["get", "labnetwork/wire"])?, "/status/network").to_owned();
    let (kcli, virt_install) = peers::prepare(bed, &network)?;
    let ours = Ours { nodes: Watch::start(&management, &["labnodes"])?, management };

    let volumes = || Ok::<_, anyhow::Error>(libvirt.volumes(POOL)?.len() + libvirt.volumes(peers::POOL)?.len());
    let names: Vec<_> = (0..10).map(|index| format!("vm{index}")).collect();
    let with = |prefix: &str, tool: &dyn Tool, figures: &mut Figures| {
        // Untimed, so that no tool pays for its own or libvirt's cold caches.
        let first = ["first".to_owned()];
        tool.start(&first).and_then(|()| tool.delete(&first))?;
        let before = volumes()?;
        figures.time(&format!("{prefix}start"), || tool.start(&names))?;
        ensure!(libvirt.boots()?.len() == names.len(), "after {prefix}start, these run: {:?}", libvirt.boots()?);
        figures.time(&format!("{prefix}delete"), || tool.delete(&names))?;
        ensure!(libvirt.domains()?.is_empty() && volumes()? == before, "{prefix}delete has left a VM or a volume");
        Ok(())
    };
    figures.in_turns(&[
        (true, &|figures| with("", &ours, figures)),
        (true, &|figures| with("kcli-", &kcli, figures)),
        (true, &|figures| with("virt-install-", &virt_install, figures)),
    ])
}
