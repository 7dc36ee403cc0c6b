//! This machine's routing table.

use std::net::Ipv4Addr;
use std::path::Path;

use ipnet::Ipv4Net;

/// The routes of the system at `root` but for the default one, each with its interface.
pub fn routes(root: &Path) -> Vec<(String, Ipv4Net)> {
    let route = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let address = |at: usize| Some(Ipv4Addr::from(u32::from_str_radix(fields.get(at)?, 16).ok()?.to_ne_bytes()));
        Some(((*fields.first()?).to_owned(), Ipv4Net::with_netmask(address(1)?, address(7)?).ok()?))
    };
    let table = std::fs::read_to_string(root.join("proc/net/route")).unwrap_or_default();
    // A VPN's two halves of the internet are default routes too.
    table.lines().filter_map(route).filter(|(_, range)| range.prefix_len() > 1).collect()
}
