//! Checks inside guests of the stock image. Each takes a function that runs a script as root there.

use anyhow::{Context, Result, ensure};
use lab_plane::say;

use super::packages;
use super::servers::ADDRESS;
use crate::checks::mentions;

const UPGRADE_TIMERS: &str = "apt-daily.timer apt-daily-upgrade.timer";

/// A file of a control plane, and text that only the tuning for emulators puts there.
const EMULATOR_TUNING: &[(&str, &str)] = &[
    ("$manifests/etcd.yaml", "--heartbeat-interval=500"),
    ("$manifests/etcd.yaml", "watch-progress-notify-interval=60s"),
    ("$manifests/etcd.yaml", "--raft-read-timeout=30s"),
    ("$manifests/etcd.yaml", "cpu: 250m"),
    ("$manifests/etcd.yaml", "GOMAXPROCS"),
    ("$manifests/kube-apiserver.yaml", "--etcd-healthcheck-timeout=25s"),
    ("$manifests/kube-apiserver.yaml", "--etcd-count-metric-poll-period"),
    ("$manifests/kube-apiserver.yaml", "timeoutSeconds: 30"),
    ("$manifests/kube-apiserver.yaml", "GOMAXPROCS"),
    ("$manifests/kube-controller-manager.yaml", "--leader-elect-lease-duration=60s"),
    ("$manifests/kube-controller-manager.yaml", "--node-monitor-grace-period"),
    ("$manifests/kube-controller-manager.yaml", "GOMAXPROCS"),
    ("$manifests/kube-scheduler.yaml", "--leader-elect-lease-duration=60s"),
    ("$manifests/kube-scheduler.yaml", "GOMAXPROCS"),
    ("/var/lib/kubelet/config.yaml", "nodeLeaseDurationSeconds: 120"),
    ("$kubelet/cmdline", "--housekeeping-interval"),
    ("$kubelet/environ", "GOMAXPROCS"),
    ("$kubelet/timerslack_ns", "8000000"),
    ("$kubelet/cgroup", "runtime.slice"),
    ("$containerd/environ", "GOMAXPROCS"),
    ("$containerd/timerslack_ns", "8000000"),
    ("$containerd/cgroup", "runtime.slice"),
];

pub fn is_like_ubuntu(shell: impl Fn(&str) -> Result<String>) -> Result<()> {
    let units = format!("{UPGRADE_TIMERS} unattended-upgrades.service apparmor.service ssh.socket");
    let states = shell(&format!("systemctl show --property=Id,ActiveState {units}"))?;
    let active = states.lines().filter(|line| *line == "ActiveState=active").count();
    ensure!(active == units.split(' ').count(), "the published image has units that are not active:\n{states}");
    let settings = shell("apt-config dump APT::Periodic DPkg::Post-Invoke")?;
    mentions(&settings, &[r#"APT::Periodic::Unattended-Upgrade "1""#, "needrestart"])?;
    say!("ok: the published image has needrestart and automatic upgrades, and runs {units}");
    Ok(())
}

/// The guest's own apt does not take the Kubernetes repository with the key that is beside it.
pub fn refuses_the_repository(shell: impl Fn(&str) -> Result<String>) -> Result<()> {
    let url = |later| packages::release_key(later).map(|key| format!("http://{ADDRESS}/{key}"));
    let own = url(0)?;
    let (repository, _) = own.rsplit_once('/').context("the key is in no folder")?;
    let update = |key: &str| {
        shell(&format!(
            "curl -fsS -o /run/key.asc {key}
             echo 'deb [signed-by=/run/key.asc] {repository}/ /' >/run/only.list
             apt-get update --error-on=any -o Dir::Etc::SourceList=/run/only.list -o Dir::Etc::SourceParts=-"
        ))
    };
    let refusal = update(&own).err().context("apt takes the repository with its expired key")?;
    mentions(&format!("{refusal:#}"), &["Expired on"])?;
    update(&url(2)?)?;
    say!("ok: the image's apt refuses the repository's own key as expired, and takes the later copy");
    Ok(())
}

pub fn does_not_upgrade_itself(shell: impl Fn(&str) -> Result<String>) -> Result<()> {
    let states = shell(&format!("systemctl show --property=ActiveState,UnitFileState {UPGRADE_TIMERS}"))?;
    let count = |state: &str| states.lines().filter(|line| *line == state).count();
    ensure!(
        count("ActiveState=active") == 0 && count("UnitFileState=masked") == 2,
        "{UPGRADE_TIMERS} are not off for good:\n{states}"
    );
    say!("ok: automatic upgrades are off on the node");
    Ok(())
}

pub fn proxies_with_iptables(shell: impl Fn(&str) -> Result<String>) -> Result<()> {
    let mode = shell("curl -fsS http://127.0.0.1:10249/proxyMode")?;
    ensure!(mode == "iptables", "kube-proxy runs in the mode {mode:?}");
    mentions(&shell("iptables -t nat -S KUBE-SERVICES")?, &["default/kubernetes:https", "kube-system/kube-dns:dns"])?;
    say!("ok: kube-proxy runs in iptables mode, and has written the Services' rules");
    Ok(())
}

pub fn confines_containers(shell: impl Fn(&str) -> Result<String>) -> Result<()> {
    mentions(&shell(r#"cat "/proc/$(pgrep -ox etcd)/attr/current""#)?, &["cri-containerd.apparmor.d (enforce)"])?;
    say!("ok: AppArmor confines etcd's container");
    Ok(())
}

/// A control plane has all of the tuning for emulators, or none of it.
pub fn has_emulator_tuning(shell: impl Fn(&str) -> Result<String>, wanted: bool) -> Result<()> {
    let places = "manifests=/etc/kubernetes/manifests
                  kubelet=/proc/$(systemctl show -P MainPID kubelet)
                  containerd=/proc/$(systemctl show -P MainPID containerd)";
    // grep exits with 1 if nothing matches, and with 2 if the file is missing.
    let count = |(file, text): &(&str, &str)| format!("grep -acF -e '{text}' {file} || test $? = 1");
    let counts = shell(&format!("{places}\n{}", EMULATOR_TUNING.iter().map(count).collect::<Vec<_>>().join("\n")))?;
    ensure!(counts.lines().count() == EMULATOR_TUNING.len(), "the node answered:\n{counts}");
    let wrong = EMULATOR_TUNING.iter().zip(counts.lines()).filter(|(_, count)| (*count != "0") != wanted);
    let wrong: Vec<_> = wrong.map(|(setting, _)| setting).collect();
    ensure!(wrong.is_empty(), "the node {} this tuning: {wrong:#?}", if wanted { "lacks" } else { "has" });
    say!("ok: the control plane has {} of the tuning for emulators", if wanted { "all" } else { "none" });
    Ok(())
}
