//! The host's accounts. libvirt and polkit judge a pod by the account that has its uid.

use std::os::unix::fs::MetadataExt;
use std::process::Command;

/// The chart's default `runAsUser`, which every host has.
const NOBODY: u32 = 65534;

/// The uid to give the pod: ours, or that of the user behind sudo. The pod never runs as root.
pub fn pod_uid() -> u32 {
    let own = std::fs::metadata("/proc/self").ok().map(|process| process.uid());
    let behind_sudo = std::env::var("SUDO_UID").ok().and_then(|uid| uid.parse().ok());
    [own, behind_sudo].into_iter().flatten().find(|&uid| uid != 0).unwrap_or(NOBODY)
}

pub(crate) fn name(uid: u32) -> Option<String> {
    let id = Command::new("id").args(["-nu", &uid.to_string()]).output().ok()?;
    id.status.success().then(|| String::from_utf8_lossy(&id.stdout).trim().to_owned())
}

/// How to get an account that polkit lets in. `nobody` is shared by many services, so it must not join the group.
pub(crate) fn admission(uid: u32, name: &str) -> String {
    let other = "the chart's runAsUser to the uid of an account in the libvirt group";
    match uid {
        NOBODY => format!("Run this as a user in the libvirt group, or set {other}"),
        _ => format!("Run `sudo usermod -aG libvirt {name}`, or set {other}"),
    }
}

/// Whether polkit denies this uid libvirt, or wants a password, which a pod cannot give.
/// It is false where polkit gives no answer: it may be absent, and only root may ask about another uid.
pub(crate) fn is_refused_by_polkit(uid: u32) -> bool {
    // With a start time of 0, pkcheck looks the time up.
    let subject = format!("{},0,{uid}", std::process::id());
    let check =
        Command::new("pkcheck").args(["--action-id", "org.libvirt.unix.manage", "--process", &subject]).output();
    check.is_ok_and(|answer| matches!(answer.status.code(), Some(1 | 2)))
}
