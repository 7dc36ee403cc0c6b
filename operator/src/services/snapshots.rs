//! Finding a snapshot, and making VMs from it, which is the same work for a restore and for a fork.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use lab_api::lifecycle::Restore;
use lab_api::status::Reason;
use lab_api::{LabNode, LabSnapshot};
use lab_guest::keys::{new_channel_keys, random_hex};
use lab_libvirt::{ForkNetworks, Host, SnapshotVolumes, VmCopy};
use lab_plan::restore::{self, Mismatch, RestoreStep, Round, Snapshot, Target};
use lab_plan::state::{CapturedVm, NodeState, Restores, SnapshotState};

use super::hosts::{HostHandle, Hosts};
use super::state::{State, StateStore, owner};
use super::tunnels::Sessions;
use crate::runtime::locks::KeyedSemaphore;
use crate::runtime::outcome::most_urgent;
use crate::runtime::readiness::readiness_of;
use crate::runtime::{Events, NotReady, Objects, Result};

pub const RESTORE_FIELD: &str = "spec.restore.snapshot";
pub const FORK_FIELD: &str = "spec.fromSnapshot";
const HEAD_POLL: Duration = Duration::from_millis(50);

pub struct Snapshots {
    hosts: Arc<Hosts>,
    sessions: Arc<Sessions>,
    /// By save file, whose head names one VM at a time.
    save_files: KeyedSemaphore,
}

/// One VM on its way back.
struct Revival<'a> {
    captured: &'a CapturedVm,
    host: HostHandle,
    state: State<NodeState>,
    copy: VmCopy,
    /// Why its saved memory could not be loaded.
    booted_because: Option<String>,
}

pub fn mismatch(mismatch: Mismatch, snapshot: &Snapshot, field: &str) -> NotReady {
    let problem = match mismatch {
        Mismatch::NoCluster => "holds no cluster; name one that does".into(),
        Mismatch::OtherVm => "does not hold this VM; name one that does".into(),
        Mismatch::OtherCluster => format!("is of another cluster; to copy that, create a LabCluster with {FORK_FIELD}"),
    };
    NotReady::stalled(Reason::WrongSnapshot, format!("{field}: the LabSnapshot {} {problem}", snapshot.name))
}

/// Notes that the pending restore or fork has ended. The caller stores the record.
pub async fn end_restore(restores: &mut Restores, booted_because: Option<String>, events: &Events) {
    let Some(ended) = restores.end(booted_because) else { return };
    let (reason, done) = if ended.id.is_some() { (Reason::Restored, "restored") } else { (Reason::Forked, "forked") };
    let done = format!("{done} from the LabSnapshot {}", ended.snapshot);
    match &ended.booted_because {
        Some(why) => {
            events.warning(Reason::BootedFromDisks, &format!("{done}, but booting from the disks, because {why}")).await
        }
        None => events.normal(reason, &done).await,
    }
}

/// For a pending restore that cannot go on. It is called off if the spec no longer asks for it, and the caller then stores
/// the record.
pub async fn call_off(restores: &mut Restores, asked: Option<&Restore>, why: NotReady, events: &Events) -> Result<()> {
    let Some(dropped) = restores.call_off(asked) else {
        return Err(NotReady { message: format!("{why}. To call the restore off, remove spec.restore"), ..why });
    };
    let note =
        format!("the restore from the LabSnapshot {} is called off as far as it had got: {why}", dropped.snapshot);
    events.warning(Reason::RestoreCalledOff, &note).await;
    Ok(())
}

impl Snapshots {
    pub fn new(hosts: Arc<Hosts>, sessions: Arc<Sessions>) -> Self {
        Self { hosts, sessions, save_files: KeyedSemaphore::default() }
    }

    /// A snapshot that a restore or a fork can begin from.
    pub async fn find(&self, objects: &Objects, name: &str, field: &str) -> Result<Snapshot> {
        objects.get::<LabSnapshot>(name).await?.as_ref().map(readiness_of).transpose()?;
        self.find_in_use(objects, name, field).await
    }

    /// For a restore that has begun, before each try. A snapshot that was deleted since will do: it waits for the restore
    /// to end.
    pub async fn find_in_use(&self, objects: &Objects, name: &str, field: &str) -> Result<Snapshot> {
        let missing = || {
            let message = format!("{field}: there is no LabSnapshot {name}; create it, or correct the name");
            NotReady::stalled(Reason::SnapshotNotFound, message)
        };
        objects.get::<LabSnapshot>(name).await?.ok_or_else(missing)?;
        let state = StateStore::of(objects).load::<SnapshotState>(name).await?;
        let state = state.filter(|state| state.data.taken_at.is_some()).ok_or_else(missing)?;
        super::proof::of_snapshot(objects, &self.hosts, &state).await?;
        let snapshot = Snapshot { name: name.into(), id: state.id().into(), state: state.data };
        self.check_whole(objects, &snapshot).await.map(|()| snapshot)
    }

    pub async fn check_whole(&self, objects: &Objects, snapshot: &Snapshot) -> Result<()> {
        for (position, vm) in snapshot.state.machines.iter().enumerate() {
            let volumes = SnapshotVolumes { snapshot: owner(objects, &snapshot.name, &snapshot.id), position };
            let host = self.hosts.with_pool(objects, &vm.host, &vm.pool).await?;
            let with_memory = vm.memory;
            if let Some(lost) = host.call(move |host| host.lost_volume(&volumes, with_memory)).await? {
                let message = format!(
                    "the volume {lost} of {} is gone or damaged. Put it back, or delete the LabSnapshot {}",
                    vm.name, snapshot.name
                );
                return Err(NotReady::stalled(Reason::SnapshotDamaged, message));
            }
        }
        Ok(())
    }

    /// The caller keeps the targets' own reconciles out, and lifts its time limit. Gives the reason if a VM boots from its
    /// disks for want of its memory.
    pub async fn revive(
        &self,
        objects: &Objects,
        snapshot: &Snapshot,
        targets: &[Target],
        networks: Option<ForkNetworks>,
    ) -> Result<Option<String>> {
        let layer = random_hex(8)?;
        // The plain VMs of a snapshot stay on their own networks.
        let members = snapshot.cluster().map_or(0, |cluster| cluster.contents.roster.members.len());
        let mut revivals = Vec::new();
        for target in targets {
            let mut revival = self.observe(objects, snapshot, target, &layer).await?;
            revival.copy.networks = networks.clone().filter(|_| target.position < members);
            revivals.push(revival);
        }
        for round in restore::ROUNDS {
            let mut work = Vec::new();
            for revival in &mut revivals {
                work.push(self.take_round(objects, revival, round));
            }
            most_urgent(join_all(work).await)?;
        }
        Ok(revivals.into_iter().find_map(|revival| revival.booted_because))
    }

    async fn observe<'a>(
        &self,
        objects: &Objects,
        snapshot: &'a Snapshot,
        target: &Target,
        layer: &str,
    ) -> Result<Revival<'a>> {
        let captured = snapshot.state.machines.get(target.position).ok_or_else(|| {
            NotReady::stalled(
                Reason::SnapshotDamaged,
                format!("the record of the LabSnapshot {} lacks a VM", snapshot.name),
            )
        })?;
        let host = self.hosts.with_pool(objects, &captured.host, &captured.pool).await?;
        let store = StateStore::of(objects);
        let state = match store.load(&target.node).await? {
            Some(state) => state,
            None => store.create(
                &target.node,
                NodeState::new(new_channel_keys()?, &host.name, host.pool(), &objects.management.id),
            )?,
        };
        let copy = VmCopy {
            volumes: SnapshotVolumes {
                snapshot: owner(objects, &snapshot.name, &snapshot.id),
                position: target.position,
            },
            owner: state.owner(),
            maker: state.data.maker.clone(),
            layer: layer.into(),
            networks: None,
        };
        Ok(Revival { captured, host, state, copy, booted_because: None })
    }

    async fn take_round(&self, objects: &Objects, vm: &mut Revival<'_>, round: Round) -> Result<()> {
        for step in round.steps(vm.captured) {
            let (copy, name) = (vm.copy.clone(), vm.copy.owner.name.clone());
            tracing::debug!(vm = name, ?step, "restoring");
            match step {
                RestoreStep::Mark => {
                    restore::mark(&mut vm.state.data, vm.captured);
                    vm.state.save().await?;
                    self.sessions.close(&objects.key_of::<LabNode>(&name));
                }
                RestoreStep::Rebuild => {
                    let is_another_vm = copy.owner.id != vm.captured.id;
                    vm.host.call(move |host| host.rebuild(&copy, is_another_vm)).await?;
                }
                RestoreStep::LoadMemory => vm.booted_because = self.load_memory(&vm.host, copy).await?,
                RestoreStep::Resume => {
                    objects.wake::<LabNode>(&name);
                    let resume =
                        |host: &Host, vm: &_| host.resume_domain(vm).and_then(|()| host.set_autostart(vm, true));
                    vm.host.call_on(&copy.owner, resume).await?;
                }
            }
        }
        Ok(())
    }

    /// Gives why libvirt refused the memory, if it did.
    async fn load_memory(&self, host: &HostHandle, copy: VmCopy) -> Result<Option<String>> {
        let head = self.save_files.acquire(format!("{} {}", host.name, copy.volumes.memory())).await;
        let (vm, volumes) = (copy.owner.clone(), copy.volumes.clone());
        if let Some(useless) = host.call(move |host| host.address_memory(&copy)).await? {
            return Ok(Some(useless.to_string()));
        }
        // Under SELinux, the first load to end would take the file's label away from the others.
        let can_share = !host.call(Host::platform).await?.has_selinux;
        let make_way = async {
            while host.call_on(&vm, Host::has_read_head).await != Ok(true) {
                tokio::time::sleep(HEAD_POLL).await;
            }
            drop(head);
            std::future::pending().await
        };
        let loaded = tokio::select! {
            loaded = host.call(move |host| Ok(host.load_memory(&volumes))) => loaded?,
            never = make_way, if can_share => never,
        };
        match loaded {
            // A daemon that has gone says nothing about the memory, and fails this call too.
            Err(error @ lab_libvirt::Error::Call { .. }) => {
                host.call(Host::available_memory).await.map(|_| Some(error.to_string()))
            }
            loaded => Ok(loaded.map(|()| None)?),
        }
    }
}
