//! What only the host itself can tell. These checks read files that anyone may, and change nothing.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use ipnet::Ipv4Net;
use kube::ResourceExt;
use lab_api::LabNetwork;

use super::Finding;
use crate::routes::routes;

fn read(root: &Path, file: &str) -> String {
    std::fs::read_to_string(root.join(file)).unwrap_or_default()
}

/// The value of `name=value`, with or without spaces and quotes.
fn setting(text: &str, name: &str) -> Option<String> {
    let mut pairs = text.lines().rev().filter_map(|line| line.split_once('='));
    pairs.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().trim_matches(['"', '\'']).into())
}

pub fn check(root: &Path, networks: &[LabNetwork]) -> Vec<Finding> {
    let socket = |name: &str| root.join("run/libvirt").join(name).metadata().ok();
    let (monolithic, modular) = (socket("libvirt-sock"), socket("virtqemud-sock"));
    let Some(found) = modular.as_ref().or(monolithic.as_ref()) else {
        return vec![Finding::warning(
            "no system libvirt runs on this machine, so its firewall and routes are not checked",
            "If it is the host, run: sudo systemctl enable --now libvirtd.socket. If not, run this there too",
        )];
    };
    let mut findings = vec![Finding::ok(format!(
        "libvirt's socket is here, in the group {}, which is the chart's libvirt.group",
        found.gid()
    ))];
    for daemon in ["virtnetworkd", "virtstoraged"]
        .into_iter()
        .filter(|daemon| modular.is_some() && socket(&format!("{daemon}-sock")).is_none())
    {
        findings.push(Finding::problem(
            format!("{daemon} is not listening"),
            format!("sudo systemctl enable --now {daemon}.socket"),
        ));
    }
    let before = findings.len();
    findings.extend(firewalls(root));
    findings.extend(clashes(&routes(root), networks));
    if findings.len() == before {
        findings.push(Finding::ok("no known firewall trap is set, and no lab's subnet clashes with a route"));
    }
    findings
}

fn firewalls(root: &Path) -> Vec<Finding> {
    let mut findings = Vec::new();
    let docker: serde_json::Value = serde_json::from_str(&read(root, "etc/docker/daemon.json")).unwrap_or_default();
    let docker_drops = root.join("sys/class/net/docker0").exists()
        && docker["ip-forward-no-drop"] != true
        && docker["iptables"] != false;
    // The file came with the nftables backend, which is the default wherever it exists.
    let has_nftables_backend = root.join("etc/libvirt/network.conf").exists()
        && setting(&read(root, "etc/libvirt/network.conf"), "firewall_backend")
            .is_none_or(|backend| backend != "iptables");
    if docker_drops && has_nftables_backend {
        findings.push(Finding::warning(
            "Docker drops forwarded packets, which cuts guests off from the internet under libvirt's nftables backend",
            "Set firewall_backend = \"iptables\" in /etc/libvirt/network.conf and restart libvirt, or run: \
             sudo iptables -I DOCKER-USER -i lab+ -j ACCEPT, and the same with -o",
        ));
    }
    if setting(&read(root, "etc/ufw/ufw.conf"), "ENABLED").is_some_and(|enabled| enabled == "yes")
        && has_nftables_backend
    {
        findings.push(Finding::warning(
            "ufw is on, and blocks guests' DHCP, DNS and way out under libvirt's nftables backend",
            "For each bridge in `kubectl get labnetworks -o wide`: sudo ufw allow in on BRIDGE, and sudo ufw route allow in on BRIDGE",
        ));
    }
    findings
}

fn clashes(routes: &[(String, Ipv4Net)], networks: &[LabNetwork]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for network in networks.iter().filter(|network| network.spec.is_managed()) {
        let status = network.status.clone().unwrap_or_default();
        let Some(subnet) = status.cidr.and_then(|cidr| cidr.parse::<Ipv4Net>().ok()) else { continue };
        // A network on another host has no bridge here.
        let (own, others): (Vec<_>, Vec<_>) =
            routes.iter().partition(|(interface, _)| Some(interface) == status.bridge.as_ref());
        let overlaps = |range: &Ipv4Net| !own.is_empty() && (range.contains(&subnet) || subnet.contains(range));
        for (interface, range) in others.into_iter().filter(|(_, range)| overlaps(range)) {
            findings.push(Finding::problem(
                format!("the LabNetwork {} has {subnet}, which overlaps {range} on {interface}", network.name_any()),
                format!("Add {range} to reservedCIDRs in the operator's configuration, and create that lab again"),
            ));
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::super::Level;
    use super::*;

    fn trouble(files: &[(&str, &str)]) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in files {
            std::fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(file), text).unwrap();
        }
        let network = serde_json::json!([{"metadata": {"name": "dev"}, "spec": {}, "status": {"cidr": "192.168.100.0/24", "bridge": "lab1"}}]);
        let findings = check(root.path(), &serde_json::from_value::<Vec<_>>(network).unwrap());
        let trouble = findings.into_iter().filter(|finding| finding.level != Level::Ok);
        trouble.map(|finding| format!("{} / {}", finding.finding, finding.fix.unwrap())).collect()
    }

    #[test]
    fn each_trap_is_found_with_its_fix_and_only_where_it_is_set() {
        let (socket, docker, ufw) =
            (("run/libvirt/libvirt-sock", ""), ("sys/class/net/docker0", ""), ("etc/ufw/ufw.conf", "ENABLED=yes"));
        let nftables = ("etc/libvirt/network.conf", "#firewall_backend = \"iptables\"");
        let own = "lab1 0064A8C0 00000000 0001 0 0 0 00FFFFFF\neth0 00000000 0101A8C0 0003 0 0 0 00000000\n";
        let with_vpn = format!("{own}tun0 0000A8C0 00000000 0001 0 0 0 0000FFFF");
        for (files, expected) in [
            (vec![socket, docker, ufw, ("proc/net/route", own)], vec![]),
            (vec![socket, docker, ufw, ("etc/libvirt/network.conf", "firewall_backend = \"iptables\"")], vec![]),
            (vec![socket, docker, ufw, nftables], vec!["DOCKER-USER", "ufw route allow"]),
            (vec![socket, docker, nftables, ("etc/docker/daemon.json", r#"{"ip-forward-no-drop": true}"#)], vec![]),
            (vec![socket, ("proc/net/route", &with_vpn)], vec!["192.168.0.0/16 to reservedCIDRs"]),
            (
                vec![("run/libvirt/virtqemud-sock", ""), ("run/libvirt/virtstoraged-sock", "")],
                vec!["virtnetworkd.socket"],
            ),
            (vec![], vec!["libvirtd.socket"]),
        ] {
            let found = trouble(&files);
            assert!(
                found.len() == expected.len()
                    && found.iter().zip(&expected).all(|(found, words)| found.contains(words)),
                "{files:?}: {found:?}"
            );
        }
    }
}
