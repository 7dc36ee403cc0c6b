//! What only the host itself can tell.

use std::path::Path;

use ipnet::Ipv4Net;
use kube::ResourceExt;
use lab_api::LabNetwork;
use lab_host::socket::{self, Socket};
use lab_host::{Finding, account, firewall, page_sharing};

use crate::labs::Labs;
use crate::routes::routes;

pub fn check(labs: &Labs) -> Vec<Finding> {
    libvirt(Socket::find(Path::new(socket::DIR)), labs)
}

pub fn available_memory() -> Option<u64> {
    let table = std::fs::read_to_string("/proc/meminfo").ok()?;
    let kib = table.lines().find_map(|line| line.strip_prefix("MemAvailable:")?.strip_suffix("kB"))?;
    kib.trim().parse::<u64>().ok()?.checked_mul(1024)
}

fn libvirt(socket: Option<Socket>, labs: &Labs) -> Vec<Finding> {
    let Some(socket) = socket else {
        return vec![Finding::warning(
            "no system libvirt runs on this machine, so its firewall and routes are not checked",
            format!("If it is the host, {}. If not, run this there too", socket::HOW_TO_START),
        )];
    };
    let mut findings = vec![access(&socket)];
    findings.extend(socket.missing_daemons());

    let root = Path::new("/");
    let mut traps = firewall::traps(root);
    traps.extend(clashes(&routes(root), &labs.networks));
    if traps.is_empty() {
        traps.push(Finding::ok("no known firewall trap is set, and no lab's subnet clashes with a route"));
    }
    findings.extend(traps);
    let forks = labs.clusters.iter().filter(|cluster| cluster.spec.from_snapshot.is_some());
    findings.extend(page_sharing::advice(root, forks.count()));
    findings
}

/// The chart values that let a pod in.
fn access(socket: &Socket) -> Finding {
    let uid = account::pod_uid();
    socket.refusal(uid).unwrap_or_else(|| {
        let group = socket.group().map(|group| format!(",libvirt.group={group}")).unwrap_or_default();
        Finding::ok(format!("libvirt's socket is here, and the chart's values for it are runAsUser={uid}{group}"))
    })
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
    use super::*;

    #[test]
    fn a_route_that_overlaps_a_lab_on_this_host_is_found() {
        let status = serde_json::json!({"cidr": "192.168.100.0/24", "bridge": "lab1"});
        let network = serde_json::json!([{"metadata": {"name": "dev"}, "spec": {}, "status": status}]);
        let networks: Vec<LabNetwork> = serde_json::from_value(network).unwrap();
        let fixes = |table: &[&str]| {
            let root = tempfile::tempdir().unwrap();
            std::fs::create_dir_all(root.path().join("proc/net")).unwrap();
            std::fs::write(root.path().join("proc/net/route"), table.join("\n")).unwrap();
            clashes(&routes(root.path()), &networks).into_iter().filter_map(|clash| clash.fix).collect::<String>()
        };
        let own = "lab1 0064A8C0 00000000 0001 0 0 0 00FFFFFF";
        let default = "eth0 00000000 0101A8C0 0003 0 0 0 00000000";
        let vpn = "tun0 0000A8C0 00000000 0001 0 0 0 0000FFFF";
        assert_eq!(fixes(&[own, default]), "");
        assert_eq!(fixes(&[default, vpn]), "");
        assert!(fixes(&[own, default, vpn]).contains("192.168.0.0/16 to reservedCIDRs"));
    }
}
