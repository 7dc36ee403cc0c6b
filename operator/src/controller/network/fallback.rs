//! The NAT network for VMs that name no interface, on a host where libvirt's `default` network does not run.
//!
//! It has no LabNetwork. Each namespace has its own, made for its first such VM and removed with its last.

use lab_api::network::{DEFAULT_DOMAIN, Mode};

use super::managed::{Request, taken_ranges};
use super::{attachment, existing, observed};
use crate::controller::host::site::{LIBVIRT_DEFAULT_NETWORK, Site};
use crate::controller::pass::Pass;
use crate::halt::Result;
use crate::hypervisor::Owner;
use crate::hypervisor::xml::network::ManagedNetwork;
use crate::plan::links::{Network, Wire};
use crate::plan::records::Records;
use crate::turns::Turn;

/// Keeps the network from being removed, from when it is chosen until a domain names it.
pub async fn hold(pass: &Pass, site: &Site) -> Turn {
    pass.context.allocations.take(format!("fallback {} {}", site.name, pass.key.namespace)).await
}

/// The network for a VM that is about to start. `maker` is the manager that made the VM.
pub async fn choose(pass: &Pass, site: &Site, vm: &Owner, maker: &str) -> Result<Network> {
    let (fallback, looked_up) = (vm.fallback_network(maker), vm.clone());
    let domain = site.run(move |host| Ok(host.domain(&looked_up)?)).await?;
    let wire = domain.as_ref().and_then(|domain| domain.nics.first()).map(|nic| &nic.wire);
    // A VM stays where it is for as long as it can, and so keeps its address.
    if wire != Some(&Wire::Network(fallback.libvirt_name())) {
        let is_movable = wire.is_none_or(|wire| *wire == Wire::Network(LIBVIRT_DEFAULT_NETWORK.into()));
        // A hibernated guest would go on with an address from the other network.
        let must_stay = !is_movable || domain.as_ref().is_some_and(|domain| domain.hibernated);
        match existing(site, LIBVIRT_DEFAULT_NETWORK).await {
            Err(halt) if halt.reason == "NetworkNotFound" && !must_stay => {}
            found => return Ok(attachment::facts(&found?)),
        }
    }
    let (vm, taken) = (vm.clone(), taken_ranges(pass, &[]).await?);
    let info = site.run(move |host| {
        let info = match host.run_network(&fallback, &Records::new())? {
            Some(info) => info,
            None => {
                let definition = ManagedNetwork {
                    owner: fallback,
                    mode: Mode::Nat,
                    subnet: None,
                    dhcp: true,
                    domain: DEFAULT_DOMAIN.into(),
                    records: Records::new(),
                };
                Request { definition, is_switch: false, taken }.create(host)?
            }
        };
        host.move_to_network(&vm, &info.name)?;
        Ok(info)
    });
    Ok(attachment::facts(&observed(site, info.await?)))
}

/// Removes the network if its last VM has gone.
pub async fn release(pass: &Pass, site: &Site, vm: &Owner, maker: &str) -> Result<()> {
    let (_hold, fallback) = (hold(pass, site).await, vm.fallback_network(maker));
    site.run(move |host| {
        if host.network(&fallback.libvirt_name())?.is_some() && !host.is_network_used(&fallback)? {
            host.remove_network(&fallback)?;
        }
        Ok(())
    })
    .await
}
