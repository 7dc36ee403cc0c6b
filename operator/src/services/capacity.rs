//! The hosts' memory. libvirt tells what running VMs have been given, so only VMs that are about to run are noted here,
//! and a restart of the operator forgets nothing that it will not ask for again.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lab_api::status::Reason;
use lab_api::value::Size;
use lab_libvirt::{Host, Owner};
use lab_plan::memory::{self, Demand};
use parking_lot::Mutex;

use super::hosts::HostHandle;
use crate::runtime::locks::KeyedSemaphore;
use crate::runtime::{NotReady, Result};

/// A look at a host takes a call for each of its VMs, so many starts at once share one.
const FRESH: Duration = Duration::from_secs(2);
/// With hundreds of VMs it stands for this many times its own length, or looking would be most of the work.
const FRESH_FOR_LOOKS: u32 = 20;
/// For the controllers of a new cluster's VMs to come and take their shares.
const HANDOVER: Duration = Duration::from_secs(60);

type Ledgers = Mutex<HashMap<String, Ledger>>;

#[derive(Clone)]
pub struct Capacity {
    overcommits: bool,
    /// By host.
    ledgers: Arc<Ledgers>,
    turns: Arc<KeyedSemaphore>,
}

#[derive(Default)]
struct Ledger {
    /// By the LabNode's namespace and name, so that a VM's own claim replaces the one that its cluster made for it.
    claims: HashMap<(String, String), Claim>,
    reservations: u64,
    /// What was left at the last look, less what has been granted since, and until when that counts.
    left: Option<(u64, Instant)>,
}

struct Claim {
    vm: Owner,
    bytes: u64,
    reservation: u64,
    expires: Option<Instant>,
}

/// Memory that counts as taken until this is dropped, by when its VMs should be running.
pub struct Reservation {
    ledgers: Arc<Ledgers>,
    host: String,
    number: u64,
}

fn key(vm: &Owner) -> (String, String) {
    (vm.namespace.clone(), vm.name.clone())
}

impl Capacity {
    /// With `overcommits`, a running VM counts only with the memory that it has used so far.
    pub fn new(overcommits: bool) -> Self {
        Self { overcommits, ledgers: Arc::default(), turns: Arc::default() }
    }

    /// What further VMs could be given, were none about to start.
    pub async fn free(&self, host: &HostHandle) -> Result<u64> {
        host.call(if self.overcommits { Host::available_memory } else { Host::unpromised_memory }).await
    }

    /// For all of the `vms` or none, each with the bytes that it is about to have. `field` is what the user can lower.
    pub async fn reserve(&self, host: &HostHandle, vms: Vec<(Owner, u64)>, field: &str) -> Result<Reservation> {
        let _turn = self.turns.acquire(host.name.clone()).await;
        let total = vms.iter().map(|(_, bytes)| *bytes).fold(0, u64::saturating_add);
        let known = self.with_ledger(host, |ledger| ledger.left).filter(|(_, until)| Instant::now() < *until);
        let left = match known.and_then(|(left, until)| Some((left.checked_sub(total)?, until))) {
            Some(left) => left,
            None => {
                let began = Instant::now();
                let left = self.look(host, &vms, field).await?;
                (left, Instant::now() + (began.elapsed() * FRESH_FOR_LOOKS).clamp(FRESH, HANDOVER / 2))
            }
        };
        let number = self.with_ledger(host, |ledger| {
            ledger.left = Some(left);
            ledger.reservations += 1;
            for (vm, bytes) in vms {
                ledger.claims.insert(key(&vm), Claim { vm, bytes, reservation: ledger.reservations, expires: None });
            }
            ledger.reservations
        });
        Ok(Reservation { ledgers: self.ledgers.clone(), host: host.name.clone(), number })
    }

    /// Gives what the host has left after the `vms`.
    async fn look(&self, host: &HostHandle, vms: &[(Owner, u64)], field: &str) -> Result<u64> {
        // Before the host is asked, so that a VM that starts meanwhile is in one of the two.
        let others: Vec<_> = self.with_ledger(host, |ledger| {
            ledger.claims.retain(|_, claim| claim.expires.is_none_or(|expires| expires > Instant::now()));
            let others = ledger.claims.iter().filter(|(claimed, _)| vms.iter().all(|(vm, _)| key(vm) != **claimed));
            others.map(|(_, claim)| (claim.vm.clone(), claim.bytes)).collect()
        });
        let (objects, wanted): (Vec<_>, Vec<_>) = vms.iter().cloned().chain(others).unzip();
        let found = host.call(move |host| host.memory(&objects)).await?;
        let demands: Vec<_> =
            wanted.into_iter().zip(found.held).map(|(wanted, held)| Demand { wanted, held }).collect();
        let (asked, reserved) = demands.split_at(vms.len());
        let free = found.available.saturating_sub(if self.overcommits { 0 } else { found.untouched });
        memory::grant(free, reserved, asked).map_err(|needed| {
            // What is free changes by the second, and a message that did too would be a write on every reconcile.
            let message = format!(
                "waiting for {} of memory on the host {}, which has less than that left after what other VMs have been \
                 given; stop or hibernate some, or lower {field}",
                Size::from(needed),
                host.name
            );
            NotReady::stalled(Reason::InsufficientMemory, message)
        })
    }

    fn with_ledger<T>(&self, host: &HostHandle, work: impl FnOnce(&mut Ledger) -> T) -> T {
        work(self.ledgers.lock().entry(host.name.clone()).or_default())
    }
}

impl Reservation {
    /// Keeps the memory for a while, for VMs that a later reconcile starts. So two new clusters do not each get half.
    pub fn hand_over(self) {
        let mut ledgers = self.ledgers.lock();
        let claims = ledgers.get_mut(&self.host).into_iter().flat_map(|ledger| ledger.claims.values_mut());
        for claim in claims.filter(|claim| claim.reservation == self.number) {
            claim.expires = Some(Instant::now() + HANDOVER);
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(ledger) = self.ledgers.lock().get_mut(&self.host) {
            ledger.claims.retain(|_, claim| claim.reservation != self.number || claim.expires.is_some());
        }
    }
}
