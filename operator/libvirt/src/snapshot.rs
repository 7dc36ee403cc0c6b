//! Capturing one VM, and making a VM from what was captured.
//!
//! All that libvirt is later given comes from the pool, and nothing from a Secret: a tenant can edit Secrets, and a
//! domain's XML can name any file on the host.

use std::collections::BTreeMap;

use virt::domain::Domain;
use virt::domain_snapshot::DomainSnapshot;
use virt::sys;

use super::domain::describe_as;
use super::error::{CallResult, without_nul};
use super::layers::{file_name, later_layer, stem_of};
use super::save_file::{self, Head};
use super::xml::Element as E;
use super::xml::described::{AttachedDisk, DomainDescription};
use super::xml::edit::{self, Identity};
use super::{Error, Host, Owner, Result};
use lab_api::vm::Wire;

const LOAD: &str = "load the saved memory";
pub(super) const MAX_DEFINITION: usize = 128 * 1024;
/// A qcow2 file's header and first tables take four clusters, and any write adds more.
const EMPTY_LAYER: u64 = 4 * super::qcow2::CLUSTER as u64;

/// The volumes that a snapshot keeps of one VM.
#[derive(Clone, Debug)]
pub struct SnapshotVolumes {
    pub snapshot: Owner,
    pub position: usize,
}

impl SnapshotVolumes {
    fn stem(&self) -> String {
        format!("{}-{}", self.snapshot.libvirt_name(), self.position)
    }

    pub fn memory(&self) -> String {
        format!("{}.save", self.stem())
    }

    pub(super) fn definition(&self) -> String {
        format!("{}.xml", self.stem())
    }

    pub(super) fn seed(&self) -> String {
        format!("{}-seed.img", self.stem())
    }

    /// An empty layer that keeps a frozen one from being deleted.
    fn hold(&self, device: &str) -> String {
        later_layer(&format!("{}-{device}", self.stem()), &self.snapshot.id)
    }
}

/// A VM to be made from a snapshot's volumes.
#[derive(Clone, Debug)]
pub struct VmCopy {
    pub volumes: SnapshotVolumes,
    pub owner: Owner,
    /// The manager whose name is in the extra disks' stems.
    pub maker: String,
    /// Names the new layers, and is never used twice.
    pub layer: String,
    /// Absent where it stays on the networks that it was captured on.
    pub networks: Option<ForkNetworks>,
}

/// The libvirt networks of a fork's VM.
#[derive(Clone, Debug)]
pub struct ForkNetworks {
    /// For its first interface.
    pub switch: String,
    /// For its spare interface.
    pub exit: String,
}

fn is_seed(disk: &AttachedDisk) -> bool {
    disk.path.ends_with("-seed.img")
}

pub(super) fn gone(action: &str) -> Error {
    Error::call(action, "it no longer exists")
}

impl Host {
    /// The domain with the devices that it has now.
    pub(super) fn current(&self, owner: &Owner) -> Result<(Domain, DomainDescription)> {
        let (domain, _) = self.owned_domain(owner)?.ok_or_else(|| gone("find the VM"))?;
        let described = describe_as(&domain, 0)?.ok_or_else(|| gone("find the VM"))?;
        Ok((domain, described))
    }

    /// The most layers that any of a VM's disks has.
    pub fn deepest_disk(&self, owner: &Owner) -> Result<usize> {
        let mut deepest = 0;
        for disk in self.current(owner)?.1.disks.iter().filter(|disk| !is_seed(disk)) {
            if self.volume_path(file_name(&disk.path))? != disk.path
                || !file_name(&disk.path).starts_with(&owner.name_prefix())
            {
                return Err(Error::Foreign { kind: "disk", name: disk.path.clone() });
            }
            deepest = deepest.max(self.depth(owner, file_name(&disk.path))?);
        }
        Ok(deepest)
    }

    /// Whether a capture moves a disk onto a new layer. Only a VM that runs can merge them, so one that is off stays on a
    /// layer that it has not written to, and the one under that is what is captured.
    fn needs_layer(&self, domain: &Domain, disk: &AttachedDisk) -> Result<bool> {
        if is_seed(disk) || domain.is_active().to("read a domain's state")? {
            return Ok(!is_seed(disk));
        }
        let top = file_name(&disk.path);
        let Some(below) = self.layer_under(top)?.filter(|below| Owner::object_of(below).is_some()) else {
            return Ok(true);
        };
        let capacity = |name: &str| self.volume(name).map(|volume| volume.map(|volume| volume.capacity));
        Ok(self.volume_length(top)?.is_none_or(|length| length > EMPTY_LAYER) || capacity(top)? != capacity(&below)?)
    }

    /// Makes the volumes that `capture` fills, so that the VM need not be paused for that.
    pub fn prepare_capture(&self, owner: &Owner, volumes: &SnapshotVolumes, layer: &str) -> Result<()> {
        self.declare_chains(owner)?;
        let (domain, described) = self.current(owner)?;
        for disk in &described.disks {
            if self.needs_layer(&domain, disk)? {
                self.add_layer(&later_layer(stem_of(&disk.path), layer), file_name(&disk.path))?;
            }
        }
        if domain.is_active().to("read a domain's state")? {
            self.create_empty_volume(&volumes.memory())
        } else {
            Ok(())
        }
    }

    /// Saves a paused VM's memory and moves it onto new layers, or does the latter for one that is off. It stays as it was.
    pub fn capture(&self, owner: &Owner, volumes: &SnapshotVolumes, layer: &str, with_memory: bool) -> Result<()> {
        let host = self.with_own_connection()?;
        let (domain, described) = host.current(owner)?;
        let mut disks = E::new("disks");
        let mut moves_any = false;
        for disk in &described.disks {
            let entry = E::new("disk").set("name", &disk.device);
            let source = E::new("source").set("file", host.volume_path(&later_layer(stem_of(&disk.path), layer))?);
            let moves = host.needs_layer(&domain, disk)?;
            moves_any |= moves;
            disks = disks.child(match moves {
                true => entry.set("snapshot", "external").child(E::new("driver").set("type", "qcow2")).child(source),
                false => entry.set("snapshot", "no"),
            });
        }
        if !moves_any && !with_memory {
            return Ok(());
        }
        let memory = E::new("memory").set("snapshot", "external").set("file", host.volume_path(&volumes.memory())?);
        let request = E::new("domainsnapshot").children(with_memory.then_some(memory)).child(disks).to_string();
        let flags = sys::VIR_DOMAIN_SNAPSHOT_CREATE_NO_METADATA
            | sys::VIR_DOMAIN_SNAPSHOT_CREATE_REUSE_EXT
            | sys::VIR_DOMAIN_SNAPSHOT_CREATE_ATOMIC
            | if with_memory { 0 } else { sys::VIR_DOMAIN_SNAPSHOT_CREATE_DISK_ONLY };
        DomainSnapshot::create_xml(&domain, without_nul(&request)?, flags).map(drop).to("capture the VM")
    }

    /// Keeps what `capture` froze, with the VM's definition and seed. Gives the bytes that the capture takes.
    pub fn keep_capture(&self, owner: &Owner, volumes: &SnapshotVolumes) -> Result<u64> {
        let (domain, described) = self.current(owner)?;
        let mut bytes = self.volume(&volumes.memory())?.map_or(0, |memory| memory.allocation);
        for disk in described.disks.iter().filter(|disk| !is_seed(disk)) {
            let frozen = self.layer_under(file_name(&disk.path))?.ok_or_else(|| gone("find a frozen disk"))?;
            self.add_layer(&volumes.hold(&disk.device), &frozen)?;
            bytes += self.volume(&frozen)?.map_or(0, |layer| layer.allocation);
        }
        self.copy_raw_volume(&owner.seed_volume(), &volumes.seed())?;
        let definition = domain.get_xml_desc(sys::VIR_DOMAIN_XML_INACTIVE).to("describe a domain")?;
        self.put_volume(&volumes.definition(), definition.as_bytes())?;
        Ok(bytes)
    }

    fn layer_under(&self, volume: &str) -> Result<Option<String>> {
        Ok(self.volume(volume)?.and_then(|volume| volume.backing).map(|below| file_name(&below.path).to_owned()))
    }

    /// Removes the layers that a VM never moved onto because its capture was cut off. A VM that is gone has done so itself,
    /// and a layer that it left holds the newest data of a retained disk.
    pub fn abandon_capture(&self, owner: &Owner, resumes: bool) -> Result<()> {
        if resumes && self.owned_domain(owner)?.is_some() {
            self.resume_domain(owner)?;
        }
        self.release_strays(owner)
    }

    /// Removes a snapshot's volumes, and the layers that only it needed.
    pub fn remove_snapshot(&self, snapshot: &Owner) -> Result<()> {
        let prefix = format!("{}-", snapshot.libvirt_name());
        self.release(snapshot, false, |volume| volume.starts_with(&prefix))
    }

    /// The name of a volume that a VM cannot be made without, and that is gone or emptied.
    pub fn lost_volume(&self, volumes: &SnapshotVolumes, with_memory: bool) -> Result<Option<String>> {
        if self.first_lost(volumes, with_memory)?.is_none() {
            return Ok(None);
        }
        // It may have been put back.
        self.try_refresh_pool()?;
        self.first_lost(volumes, with_memory)
    }

    fn first_lost(&self, volumes: &SnapshotVolumes, with_memory: bool) -> Result<Option<String>> {
        for volume in [volumes.definition(), volumes.seed()].into_iter().chain(with_memory.then(|| volumes.memory())) {
            if self.volume(&volume)?.is_none() {
                return Ok(Some(volume));
            }
        }
        let Ok(described) = DomainDescription::parse(&self.captured_definition(volumes)?) else {
            return Ok(Some(volumes.definition()));
        };
        for hold in described.disks.iter().filter(|disk| !is_seed(disk)).map(|disk| volumes.hold(&disk.device)) {
            let Some(frozen) = self.volume(&hold)?.and_then(|hold| hold.backing) else { return Ok(Some(hold)) };
            if let Some(lost) = self.lost_layer(&frozen.path)? {
                return Ok(Some(lost));
            }
        }
        Ok(None)
    }

    fn captured_definition(&self, volumes: &SnapshotVolumes) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.read_volume_start(&volumes.definition(), MAX_DEFINITION)?).into_owned())
    }

    /// Defines the copy on new layers, switched off. A VM of that name loses its memory and all that it wrote since.
    pub fn rebuild(&self, copy: &VmCopy, with_seed: bool) -> Result<()> {
        self.define_copy(copy, with_seed).inspect_err(|_| {
            // Each try makes layers of its own. If this fails too, the try that succeeds removes them.
            let _ = self.discard_unused_layers(&copy.owner, &copy.layer);
        })
    }

    fn define_copy(&self, copy: &VmCopy, with_seed: bool) -> Result<()> {
        let VmCopy { volumes, owner, .. } = copy;
        let definition = self.captured_definition(volumes)?;
        let described = DomainDescription::parse(&definition)?;
        let existing = self.owned_domain(owner)?;
        let uuid = match &existing {
            Some((domain, _)) => domain.get_uuid_string().to("read a domain's UUID")?,
            None => lab_api::digest::fingerprint([&owner.manager, &owner.libvirt_name()]),
        };
        let (mut disks, mut stems) = (BTreeMap::new(), Vec::new());
        for disk in &described.disks {
            if is_seed(disk) {
                disks.insert(disk.device.clone(), self.volume_path(&owner.seed_volume())?);
            } else {
                let frozen =
                    self.layer_under(&volumes.hold(&disk.device))?.ok_or_else(|| gone("find a frozen disk"))?;
                let stem =
                    disk.serial.as_ref().map_or_else(|| owner.disk_stem(), |name| owner.extra_stem(&copy.maker, name));
                if disk.serial.is_some() {
                    self.claim_extra_disk(owner, &stem)?;
                }
                let layer = later_layer(&stem, &copy.layer);
                self.add_layer(&layer, &frozen)?;
                disks.insert(disk.device.clone(), self.volume_path(&layer)?);
                stems.push(stem);
            }
        }
        if with_seed || self.volume(&owner.seed_volume())?.is_none() {
            self.delete_volume(&owner.seed_volume())?;
            self.copy_raw_volume(&volumes.seed(), &owner.seed_volume())?;
        }
        let wires: Vec<Wire> = match &copy.networks {
            Some(ForkNetworks { switch, exit }) => [switch, exit].map(|name| Wire::Network(name.clone())).into(),
            None => described.nics.into_iter().map(|nic| nic.wire).collect(),
        };
        let definition =
            edit::with_identity(&definition, &Identity { owner, uuid: &uuid, disks: &disks, wires: &wires })?;
        let definition = self.with_fences(&self.with_whole_chains(&definition)?.unwrap_or(definition))?;
        // As late as can be, so that a failure leaves the VM running.
        if existing.is_some() {
            // Ending a merge needs this, and it fails during another volume's job.
            if self.merge_stage(owner)?.is_some() {
                self.refresh_pool()?;
            }
            self.power_off_domain(owner).and_then(|()| self.drop_saved_memory(owner))?;
        }
        self.forget_merge(owner)?;
        Domain::define_xml(self.connection(), without_nul(&definition)?).to("define the VM")?;
        self.release(owner, false, |volume| stems.iter().any(|stem| stem == stem_of(volume)))
    }

    /// Makes the snapshot's save file that of a rebuilt VM, by rewriting its head in place, which spares a copy of the
    /// memory. The caller keeps other VMs from the file until [`Self::has_read_head`]. Gives why the file is of no use, if so.
    pub fn address_memory(&self, copy: &VmCopy) -> Result<Option<Error>> {
        let (owner, volume) = (&copy.owner, copy.volumes.memory());
        let (domain, defined) = self.current(owner)?;
        let disks = defined.disks.iter().map(|disk| (disk.device.clone(), disk.path.clone())).collect();
        let wires: Vec<Wire> = defined.nics.into_iter().map(|nic| nic.wire).collect();
        let uuid = domain.get_uuid_string().to("read a domain's UUID")?;
        let start = self.read_volume_start(&volume, save_file::MAX_LENGTH)?;
        let identity = Identity { owner, uuid: &uuid, disks: &disks, wires: &wires };
        let Some(head) = Head::parse(&start) else {
            return Ok(Some(Error::call(LOAD, "its format is not known to this operator")));
        };
        let xml = match edit::with_identity(head.xml, &identity) {
            Ok(xml) => xml,
            Err(error) => return Ok(Some(error)),
        };
        let xml = self.with_fences(&self.with_whole_chains(&xml)?.unwrap_or(xml))?;
        match head.with_xml(&xml) {
            Some(head) => self.overwrite_start(&volume, &head).map(|()| None),
            None => Ok(Some(Error::call(LOAD, "its head has no room"))),
        }
    }

    /// Starts the VM that the save file was last addressed to, paused.
    pub fn load_memory(&self, volumes: &SnapshotVolumes) -> Result<()> {
        let (host, path) = (self.with_own_connection()?, self.volume_path(&volumes.memory())?);
        Domain::domain_restore_flags(host.connection(), without_nul(&path)?, None, sys::VIR_DOMAIN_SAVE_PAUSED).to(LOAD)
    }

    /// Whether a VM that is being loaded has got past the head, so that the next may begin. libvirt reads that before it
    /// starts QEMU.
    pub fn has_read_head(&self, owner: &Owner) -> Result<bool> {
        let Some((domain, _)) = self.owned_domain(owner)? else { return Ok(false) };
        domain.is_active().to("read a domain's state")
    }
}
