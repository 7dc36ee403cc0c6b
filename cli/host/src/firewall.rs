//! Firewalls that cut guests off.
//!
//! libvirt's iptables back end puts its rules ahead of Docker's and ufw's, in the same chains. Its nftables back end has
//! a table of its own, and what that accepts another table can still drop.

use std::io::ErrorKind;
use std::path::Path;

use crate::Finding;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    Iptables,
    Nftables,
}

impl Backend {
    fn named(name: &str) -> Option<Self> {
        match name.trim() {
            "iptables" => Some(Self::Iptables),
            "nftables" => Some(Self::Nftables),
            _ => None,
        }
    }

    fn is_installed(self, root: &Path) -> bool {
        let program = match self {
            Self::Iptables => "iptables",
            Self::Nftables => "nft",
        };
        ["usr/sbin", "usr/bin", "sbin"].iter().any(|dir| root.join(dir).join(program).exists())
    }

    /// The one that libvirt takes on the system at `root`, if that can be told. Fedora shows the file only to root.
    pub fn of(root: &Path) -> Option<Self> {
        let config = match std::fs::read_to_string(root.join("etc/libvirt/network.conf")) {
            Ok(config) => config,
            // The file came with the nftables back end, in libvirt 10.4.
            Err(error) if error.kind() == ErrorKind::NotFound => return Some(Self::Iptables),
            Err(_) => return None,
        };
        if let Some(chosen) = setting(&config, "firewall_backend") {
            return Self::named(chosen);
        }
        // Each distribution builds in its own order, which shows only in a comment: `#  [iptables, nftables]`.
        let order = config.lines().find_map(|line| line.strip_prefix('#')?.trim().strip_prefix('[')?.strip_suffix(']'));
        order?.split(',').filter_map(Self::named).find(|backend| backend.is_installed(root))
    }
}

/// The value of `name=value`, without spaces, quotes or a comment after it.
fn setting<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut pairs = text.lines().rev().filter_map(|line| line.split('#').next()?.split_once('='));
    pairs.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().trim_matches(['"', '\'']))
}

fn read(root: &Path, file: &str) -> String {
    std::fs::read_to_string(root.join(file)).unwrap_or_default()
}

fn docker_drops_forwarded_packets(root: &Path) -> bool {
    let settings: serde_json::Value = serde_json::from_str(&read(root, "etc/docker/daemon.json")).unwrap_or_default();
    root.join("sys/class/net/docker0").exists()
        && settings["ip-forward-no-drop"] != true
        && settings["iptables"] != false
}

/// A warning for each trap that is set on the system at `root`.
pub fn traps(root: &Path) -> Vec<Finding> {
    let (when, check) = match Backend::of(root) {
        Some(Backend::Iptables) => return Vec::new(),
        Some(Backend::Nftables) => ("under libvirt's nftables back end", ""),
        None => (
            "if libvirt uses its nftables back end, as it does on Fedora. That cannot be told from here",
            "It does if `sudo nft list table ip libvirt_network` shows rules while a lab runs. ",
        ),
    };
    let mut findings = Vec::new();
    if docker_drops_forwarded_packets(root) {
        findings.push(Finding::warning(
            format!("Docker drops forwarded packets, which cuts guests off from the internet {when}"),
            format!(
                "{check}Set firewall_backend = \"iptables\" in /etc/libvirt/network.conf and restart libvirtd or \
                 virtnetworkd, or run: sudo iptables -I DOCKER-USER -i lab+ -j ACCEPT, and the same with -o"
            ),
        ));
    }
    if setting(&read(root, "etc/ufw/ufw.conf"), "ENABLED") == Some("yes") {
        findings.push(Finding::warning(
            format!("ufw is on, and blocks guests' DHCP, DNS and way out {when}"),
            format!(
                "{check}For each bridge in `kubectl get labnetworks -o wide`: sudo ufw allow in on BRIDGE, and \
                 sudo ufw route allow in on BRIDGE"
            ),
        ));
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: &str = "etc/libvirt/network.conf";

    fn system(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in files {
            std::fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(file), text).unwrap();
        }
        root
    }

    #[test]
    fn the_back_end_is_the_chosen_one_or_the_first_that_is_installed() {
        let (iptables, nft) = (("usr/sbin/iptables", ""), ("usr/bin/nft", ""));
        let prefers_nftables = (CONFIG, "#   [nftables, iptables]\n#firewall_backend = \"nftables\"\n");
        for (files, expected) in [
            (vec![iptables, nft], Some(Backend::Iptables)),
            (vec![iptables, nft, prefers_nftables], Some(Backend::Nftables)),
            (vec![iptables, prefers_nftables], Some(Backend::Iptables)),
            (
                vec![iptables, nft, (CONFIG, "# [nftables, iptables]\nfirewall_backend='iptables' # for Docker")],
                Some(Backend::Iptables),
            ),
            (vec![iptables, nft, (CONFIG, "")], None),
        ] {
            assert_eq!(Backend::of(system(&files).path()), expected, "{files:?}");
        }
    }

    #[test]
    fn each_trap_is_found_with_its_fix_and_only_where_it_is_set() {
        let (docker, ufw) = (("sys/class/net/docker0", ""), ("etc/ufw/ufw.conf", "ENABLED=yes"));
        let nftables = (CONFIG, "firewall_backend = \"nftables\"");
        for (files, expected) in [
            (vec![docker, ufw], vec![]),
            (vec![docker, ufw, nftables], vec!["DOCKER-USER", "ufw route allow"]),
            (vec![nftables, ("etc/ufw/ufw.conf", "ENABLED=no")], vec![]),
            (vec![docker, nftables, ("etc/docker/daemon.json", r#"{"ip-forward-no-drop": true}"#)], vec![]),
            (vec![docker, (CONFIG, "")], vec!["cannot be told"]),
        ] {
            let found = traps(system(&files).path());
            assert_eq!(found.len(), expected.len(), "{files:?}: {found:?}");
            assert!(found.iter().zip(expected).all(|(found, words)| found.to_string().contains(words)), "{found:?}");
        }
    }
}
