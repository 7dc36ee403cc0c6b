//! The logs that libvirt keeps of our VMs. It has no call for them, so their folder is opened as a pool for a moment.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use virt::storage_pool::StoragePool;

use super::error::Outcome;
use super::xml::domain::{LOG_DIR, serial_log};
use super::{Error, Host, Hypervisor, Owner, Result, file_name, xml};

/// Transient, so that nothing of it is stored.
const POOL: &str = "labcluster-logs";
/// Deletions come in bursts, and each look reads the whole folder.
const BETWEEN_SWEEPS: Duration = Duration::from_secs(2);
const TRIES: usize = 10;
const BETWEEN_TRIES: Duration = Duration::from_millis(200);

/// The VM that a log is of, if its name has the shape of ours. virtlogd numbers the older parts of a log.
fn domain_of(log: &str) -> Option<&str> {
    let (stem, _) = log.rsplit_once(".log").filter(|(_, part)| part.chars().all(|c| c == '.' || c.is_ascii_digit()))?;
    let domain = stem.strip_suffix("-serial").unwrap_or(stem);
    let (namespace, name) = Owner::object_of(domain)?;
    let id = domain
        .strip_prefix(&Owner { namespace: namespace.into(), name: name.into(), ..Owner::default() }.name_prefix())?;
    (id.len() == 8 && id.chars().all(|c| c.is_ascii_hexdigit())).then_some(domain)
}

impl Host {
    fn with_logs<T>(&self, work: impl FnOnce(&Host) -> Result<T>) -> Result<T> {
        const ACTION: &str = "open its folder of logs";
        let _one_at_a_time = crate::lock(&self.daemon.log_lock);
        let open = || StoragePool::create_xml(self.connection(), &xml::storage::pool(POOL, LOG_DIR), 0);
        let mut opened = open();
        // Another operator on the host may have it open, or one that was killed may have left it.
        for _ in 0..TRIES {
            opened = opened.or_else(|_| {
                std::thread::sleep(BETWEEN_TRIES);
                open()
            });
        }
        let take_over = |error| match StoragePool::lookup_by_name(self.connection(), POOL) {
            Ok(pool) => pool.refresh(0).map(|_| pool),
            Err(_) => Err(error),
        };
        let pool = opened.or_else(take_over).to(ACTION)?;
        let result = work(&self.in_pool(POOL));
        let _ = pool.destroy();
        result
    }

    /// The last bytes that the guest wrote to its serial console.
    pub fn serial_log_end(&self, owner: &Owner, bytes: usize) -> Result<String> {
        let path = serial_log(owner);
        self.with_logs(|logs| {
            let Some(log) = logs.volume(file_name(&path))? else { return Ok(String::new()) };
            let end = logs.read_volume(file_name(&path), log.capacity.saturating_sub(bytes as u64), bytes)?;
            Ok(String::from_utf8_lossy(&end).into_owned())
        })
    }

    fn remove_stale_logs(&self) -> Result<()> {
        self.with_logs(|logs| {
            // The logs are listed first: a VM is defined before it has any.
            let names = logs.volume_names()?;
            let domains = self.connection().list_all_domains(0).to("list its domains")?;
            let domains = domains.iter().map(|domain| domain.get_name().to("name a domain"));
            let domains: HashSet<String> = domains.collect::<Result<_>>()?;
            let mut stale = names.iter().filter(|log| domain_of(log).is_some_and(|domain| !domains.contains(domain)));
            stale.try_for_each(|log| logs.delete_volume(log))
        })
    }
}

impl Hypervisor {
    /// Removes the logs of all VMs that are gone, in the background. No deletion waits for it, or fails with it.
    pub fn sweep_logs(&self) {
        if self.daemon.is_log_sweep_due.swap(true, Relaxed) {
            return;
        }
        let hypervisor = self.clone();
        tokio::spawn(async move {
            let _one_at_a_time = hypervisor.daemon.log_sweep.lock().await;
            hypervisor.daemon.is_log_sweep_due.store(false, Relaxed);
            if let Err(error) = hypervisor.run::<_, Error>(Host::remove_stale_logs).await {
                tracing::debug!(%error, "cannot remove the logs of deleted VMs");
            }
            tokio::time::sleep(BETWEEN_SWEEPS).await;
        });
    }
}

#[cfg(test)]
mod tests {
    use super::domain_of;

    #[test]
    fn only_logs_with_the_name_of_one_of_our_vms_are_ours() {
        for log in ["lab_ns_vm_0a1b2c3d.log", "lab_ns_vm_0a1b2c3d-serial.log", "lab_ns_vm_0a1b2c3d-serial.log.2"] {
            assert_eq!(domain_of(log), Some("lab_ns_vm_0a1b2c3d"), "{log}");
        }
        for log in [
            "win11.log",
            "lab_my_router.log",
            "lab_a_b_c.log",
            "lab_ns_vm_0a1b2c3d-clone.log",
            "lab_ns_vm_0a1b2c3d.log.saved",
        ] {
            assert_eq!(domain_of(log), None, "{log}");
        }
    }
}
