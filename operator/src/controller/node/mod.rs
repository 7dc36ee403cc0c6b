//! LabNode: makes a VM, keeps it running, and takes its guest through its steps.

mod guest;
mod hardware;
mod machine;
mod neighbours;
mod seed;

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use lab_api::machine::Machine;
use lab_api::node::{Bootstrap, LabNodeStatus, Role};
use lab_api::{LabNode, RESTART_ANNOTATION};
pub use machine::check_memory;
use serde::{Deserialize, Serialize};

use self::hardware::Hardware;
use super::driver::{Reconcile, Settled};
use super::host::site::{self, Site};
use super::pass::Pass;
use super::state::{State, Stored};
use crate::guest::patience;
use crate::guest::session::ChannelKeys;
use crate::halt::{Halt, Result};
use crate::hypervisor::xml::domain::Wire;
use crate::hypervisor::{DomainInfo, Owner, Power};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeState {
    keys: ChannelKeys,
    host: String,
    pool: String,
    /// The root disk's size at the first boot.
    #[serde(default)]
    first_disk: u64,
    /// The guest can reach no DNS server, so it gets the lab's names in /etc/hosts.
    #[serde(default)]
    without_dns: bool,
    /// The restart annotation's value when the VM last started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    restart: Option<String>,
    /// Until this is set the VM has never run, and its volumes are leftovers. After it the disk is never made again.
    #[serde(default)]
    built: bool,
    /// kubeadm has succeeded here. Whatever becomes of the guest's own record, it does not run again.
    #[serde(default)]
    bootstrapped: bool,
    /// A Bake VM's disk is finished, and it must not boot again.
    #[serde(default)]
    sealed: bool,
    /// When it was asked to shut down, in seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stopping_since: Option<i64>,
}

impl NodeState {
    fn new(site: &Site) -> Result<Self> {
        Ok(Self {
            keys: ChannelKeys::generate()?,
            host: site.name.clone(),
            pool: site.hypervisor.pool.name.clone(),
            first_disk: 0,
            without_dns: false,
            restart: None,
            built: false,
            bootstrapped: false,
            sealed: false,
            stopping_since: None,
        })
    }

    async fn site(&self, pass: &Pass) -> Result<Site> {
        Ok(site::named(pass, &self.host).await?.in_pool(&self.pool))
    }
}

impl Stored for NodeState {
    fn secret_name(node: &str) -> String {
        format!("{node}.labnode")
    }
}

pub fn bootstrap_secret(node: &str) -> String {
    format!("{node}-bootstrap")
}

pub fn acceleration(emulated: bool) -> Option<String> {
    Some(if emulated { "Emulation" } else { "KVM" }.into())
}

/// A VM that exists, as one pass sees it.
struct Vm<'a> {
    node: &'a LabNode,
    pass: &'a Pass,
    site: Site,
    owner: Owner,
    state: State<NodeState>,
    domain: DomainInfo,
}

impl Reconcile for LabNode {
    async fn apply(&self, pass: &Pass, status: &mut LabNodeStatus) -> Result<Settled> {
        let Some(state) = State::<NodeState>::load_own(pass).await? else {
            return Err(machine::start(self, pass, None, status).await?);
        };
        let (site, owner) = (state.data.site(pass).await?, state.owner(pass));
        (status.host, status.domain) = (Some(site.name.clone()), Some(owner.libvirt_name()));
        let looked_up = owner.clone();
        let domain =
            site.run(move |host| Ok(host.domain(&looked_up)?)).await?.filter(|domain| domain.power != Power::Off);
        status.running = Some(domain.as_ref().is_some_and(|domain| domain.power == Power::Running));
        match domain {
            Some(domain) if state.data.built => Vm { node: self, pass, site, owner, state, domain }.tend(status).await,
            None if state.data.sealed => Ok(Settled::new("Sealed", "the VM is sealed and switched off")),
            _ => Err(machine::start(self, pass, Some((state, site)), status).await?),
        }
    }

    async fn keep_serving(&self, pass: &Pass) -> Result<()> {
        if let Some(state) = State::<NodeState>::load_own(pass).await?.filter(|state| state.data.bootstrapped) {
            let site = state.data.site(pass).await?;
            pass.context.sessions.ensure(
                &pass.key,
                &site.hypervisor,
                &state.owner(pass).libvirt_name(),
                &state.data.keys,
            );
        }
        Ok(())
    }

    async fn clean_up(&self, pass: &Pass) -> Result<()> {
        if pass.is_collected_by_mistake(self).await? {
            return Ok(());
        }
        discard(pass, &pass.key.name, &self.spec.machine, &self.status.clone().unwrap_or_default()).await
    }
}

/// Removes the VM and the Secrets of the LabNode `name`, which may be gone already. `status` is all that is known of it.
pub async fn discard(pass: &Pass, name: &str, spec: &Machine, status: &LabNodeStatus) -> Result<()> {
    let state = match State::<NodeState>::load_own_of(pass, name).await {
        Err(halt) if halt.reason == "ManagedElsewhere" => return Ok(()),
        Err(halt) if halt.is_stalled() => None,
        state => state?,
    };
    // Volumes whose domain was undefined by hand can be found only through these.
    let in_status = status.domain.iter().filter_map(|domain| domain.rsplit('_').next().map(String::from));
    let ids: Vec<String> = state.iter().map(|state| state.owner(pass).id).chain(in_status).collect();
    let (object, disks, never_made) =
        (Owner { name: name.into(), ..pass.owner("") }, hardware::disposable_disks(spec), ids.is_empty());
    pass.context.sessions.close(&pass.key_of::<LabNode>(name));
    let remove = async {
        let site = match &state {
            Some(state) => state.data.site(pass).await?,
            None => site::named(pass, status.host.as_deref().unwrap_or(lab_api::host::DEFAULT_HOST)).await?,
        };
        site.run(move |host| machine::remove(host, &object, &ids, &disks)).await
    };
    match remove.await {
        Err(halt) if halt.is_stalled() && never_made => {}
        removed => removed?,
    }
    neighbours::wake_networks(pass);
    pass.secrets().delete_if_ours(&bootstrap_secret(name)).await?;
    pass.secrets().delete_if_ours(&NodeState::secret_name(name)).await
}

impl Vm<'_> {
    async fn tend(mut self, status: &mut LabNodeStatus) -> Result<Settled> {
        let (node, spec) = (self.node, &self.node.spec.machine);
        (status.acceleration, status.graphics) = (acceleration(self.domain.emulated), self.domain.graphics.clone());
        let (hardware, owner, domain) = (Hardware::new(spec)?, self.owner.clone(), self.domain.clone());
        let disk = hardware.disk;
        status.restart_due = self.site.run(move |host| hardware.fit(host, &owner, &domain)).await?.then_some(true);
        let restart_asked = node
            .annotations()
            .get(RESTART_ANNOTATION)
            .is_some_and(|value| Some(value) != self.state.data.restart.as_ref());
        if self.state.data.sealed || restart_asked {
            return self.shut_down(status).await;
        }
        self.check_running().await?;

        let has_channel = !spec.is_windows() && spec.cloud_init.wait != Some(false);
        let addresses = self.addresses(has_channel).await?;
        if addresses != status.addresses {
            // The networks read the addresses from the status, which is written after this pass.
            self.pass.context.waker.changed_soon(super::network::names_key(self.pass));
        }
        status.address_list = Some(addresses.join(",")).filter(|list| !list.is_empty());
        status.addresses = addresses;
        let role = node.spec.kubernetes.as_ref().map(|kubernetes| kubernetes.role);
        let message = match (has_channel, role) {
            (false, Some(_)) if spec.is_windows() => {
                status.bootstrap = Some(Bootstrap::Running);
                "the VM is running, and joins its cluster by itself"
            }
            (false, None) => "the VM is running",
            _ => {
                guest::advance(&mut self, disk, status).await?;
                if role.is_some() { "the node is in its cluster" } else { "cloud-init has finished" }
            }
        };
        if role == Some(Role::Bake) {
            self.state.data.sealed = true;
            return self.shut_down(status).await;
        }
        Ok(match status.restart_due {
            Some(true) => Settled::new(
                "RestartDue",
                format!(
                    "{message}; its new CPUs, memory or disks need a restart: set the annotation {RESTART_ANNOTATION} to a new value"
                ),
            ),
            _ => Settled::new(if role.is_some() && has_channel { "Joined" } else { "Running" }, message),
        })
    }

    async fn check_running(&self) -> Result<()> {
        match self.domain.power {
            Power::PausedByDiskError => {
                if self.pass.context.history.may_nudge(&self.pass.key, Duration::from_secs(30)) {
                    let owner = self.owner.clone();
                    self.site.run(move |host| Ok(host.resume_domain(&owner)?)).await?;
                }
                Err(Halt::stalled(
                    "PoolFull",
                    "the VM is paused because it cannot write to its disk; free space on the host",
                ))
            }
            Power::Paused => {
                let advice = format!("Resume it with `virsh resume {}`", self.owner.libvirt_name());
                Err(Halt::waiting("VMPaused", "the VM is paused", Duration::from_secs(60)).advise(advice))
            }
            Power::Running | Power::Off => Ok(()),
        }
    }

    /// What the spec fixes, and for the rest libvirt's leases, else what the guest says: DHCP may be someone else's.
    async fn addresses(&self, has_channel: bool) -> Result<Vec<String>> {
        let own_config = self.node.spec.machine.cloud_init.network_config.is_some();
        let mut addresses = Vec::new();
        let mut ask_guest = own_config;
        for (interface, nic) in
            machine::interfaces_of(self.node).iter().zip(self.domain.nics.clone()).filter(|_| !own_config)
        {
            if interface.addressing.address.is_none() && interface.addressing.dhcp != Some(false) {
                let leased = match nic.wire {
                    Wire::Network(network) => {
                        self.site.run(move |host| Ok(host.leased_address(&network, &nic.mac)?)).await?
                    }
                    Wire::Bridge(_) => None,
                };
                ask_guest |= leased.is_none() && (interface.vlans.is_empty() || interface.addressing.dhcp.is_some());
                addresses.extend(leased);
            }
            ask_guest |= interface.vlans.iter().any(|vlan| vlan.addressing.dhcp == Some(true));
            addresses.extend(crate::plan::records::static_addresses(interface));
        }
        if let Some(session) = self.pass.context.sessions.live(&self.pass.key).filter(|_| ask_guest && has_channel) {
            let macs: Vec<&str> = self.domain.nics.iter().map(|nic| nic.mac.as_str()).collect();
            addresses = crate::guest::addresses::of_interfaces(&session, &macs).await?;
        }
        Ok(addresses.iter().map(ToString::to_string).collect())
    }

    /// A guest that ignores the power button is cut off in the end. The next pass finds the VM off.
    async fn shut_down(&mut self, status: &mut LabNodeStatus) -> Result<Settled> {
        let (now, allowed) = (Timestamp::now().as_second(), patience(2, self.domain.emulated));
        let since = *self.state.data.stopping_since.get_or_insert(now);
        self.state.save(self.pass).await?;
        self.pass.context.sessions.close(&self.pass.key);
        let (owner, overdue) = (self.owner.clone(), now.abs_diff(since) > allowed.as_secs());
        self.site
            .run(move |host| Ok(if overdue { host.power_off_domain(&owner) } else { host.shut_down_domain(&owner) }?))
            .await?;
        status.summary.phase = Some("Stopping".into());
        Err(Halt::waiting("Stopping", "waiting for the VM to shut down", allowed * 2)
            .recheck_in(Duration::from_secs(10)))
    }
}
