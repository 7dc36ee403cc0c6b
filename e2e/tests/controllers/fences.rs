//! A fenced network's filter on the host. The scenario `fleet` shows what real guests can reach.

use anyhow::Result;
use lab_api::status::Phase;
use serde_json::json;

use crate::snapshots::{VM, restore, snapshot};
use crate::support::{Lab, idle_vm, mentions, status};

/// The rules that the kernel has for the VM's interface.
fn rules(lab: &Lab, domain: &str) -> Result<String> {
    let interfaces = lab.virsh(&["domiflist", domain])?;
    let in_chain = format!("-A libvirt-I-{} ", interfaces.split_whitespace().next().unwrap_or_default());
    // Not `ebtables -L`: it rewrites the chain's policy, and so races with libvirt's changes for other VMs.
    let all = lab.shared.bed.libvirt().sandbox().command("ebtables-save").run()?;
    Ok(all.lines().filter(|rule| rule.starts_with(&in_chain)).collect::<Vec<_>>().join("\n"))
}

#[test]
fn a_vm_has_its_networks_filter_through_edits_a_pause_and_a_restore() -> Result<()> {
    let lab = Lab::start("fences")?;
    let mut objects = idle_vm("vm");
    objects[0]["spec"] = json!({"fence": {}});
    lab.apply(&objects)?;
    let domain = status(&lab.ready(VM)?, "domain").to_owned();
    let closed = ["--ip-dst 10.0.0.0/8 -j DROP", &format!("--ip-dst {}.1 -j DROP", lab.subnet(0))];
    mentions(&rules(&lab, &domain)?, &closed)?;

    lab.apply(&[snapshot("before")])?;
    lab.ready("LabSnapshot/before")?;
    lab.edit("LabNetwork/wire", json!({"fence": {"allowedCIDRs": ["10.1.2.0/24"]}}))?;
    lab.ready("LabNetwork/wire")?;
    let open = "--ip-dst 10.1.2.0/24 -j ACCEPT";
    mentions(&rules(&lab, &domain)?, &[open])?;
    restore(&lab, "before", "1")?;
    mentions(&rules(&lab, &domain)?, &[closed[0], closed[1], open])?;

    let boots = lab.boots()?;
    lab.edit(VM, json!({"power": "Standby"}))?;
    lab.resting(VM, Phase::Standby)?;
    assert_eq!(lab.virsh(&["domstate", &domain])?, "paused");
    lab.edit(VM, json!({"power": null}))?;
    lab.ready(VM)?;
    assert_eq!((lab.virsh(&["domstate", &domain])?.as_str(), lab.boots()?), ("running", boots));
    assert!(lab.virsh(&["list", "--autostart", "--name"])?.contains(&domain));

    lab.delete(&["LabSnapshot/before", VM, "LabNetwork/wire"])?;
    assert!(!lab.virsh(&["nwfilter-list"])?.contains("lab_fences_"));
    lab.finish()
}
