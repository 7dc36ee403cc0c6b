//! A VM's definition.

use std::ffi::CStr;

use lab_api::machine::{Firmware, Graphics, Os};

use super::{Element as E, metadata, windows};
use crate::{Arch, Owner, Platform};
use lab_api::vm::{Accelerator, Wire};

/// The guest sees this under /dev/virtio-ports.
pub const CHANNEL_PORT: &str = "dev.labcluster.channel";

/// Linux picks slow paths by CPU model, and they are far slower when emulated: on an AMD model with several CPUs it reads
/// the time from a device, and on most Intel ones it isolates page tables. This Atom gets neither.
const EMULATED_MODEL: &str = "n270";
/// What that model lacks for x86-64-v2, which current distributions need, and for fast TLS.
const EMULATED_FEATURES: [&str; 10] =
    ["lm", "syscall", "lahf_lm", "cx16", "sse4.1", "sse4.2", "popcnt", "aes", "pclmuldq", "hypervisor"];

/// SELinux lets virtlogd write here, and not in a pool.
pub fn serial_log(owner: &Owner) -> String {
    format!("/var/log/libvirt/qemu/{}-serial.log", owner.libvirt_name())
}

pub const LOG_DEVICE: &CStr = c"vda";

/// A domain whose only disk is a VM's serial log.
pub fn log_reader(owner: &Owner, uuid: &str) -> String {
    let raw = E::new("driver").set("name", "qemu").set("type", "raw");
    let log = drive("disk", raw, &serial_log(owner), &LOG_DEVICE.to_string_lossy(), "virtio").child(E::new("readonly"));
    E::new("domain")
        .set("type", "qemu")
        .child(E::text("name", format!("{}-log", owner.libvirt_name())))
        .child(E::text("uuid", uuid))
        .child(E::text("memory", 1).set("unit", "MiB"))
        .child(E::new("os").child(E::text("type", "hvm")))
        .child(E::new("devices").child(log))
        .to_string()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nic {
    pub wire: Wire,
    pub mac: String,
    pub up: bool,
}

#[derive(Clone, Debug)]
pub struct Disk {
    pub path: String,
    pub device: String,
    pub serial: Option<String>,
}

impl Disk {
    pub fn element(&self) -> E {
        let driver = E::new("driver").set("name", "qemu").set("type", "qcow2").set("discard", "unmap");
        drive("disk", driver, &self.path, &self.device, "virtio")
            .children(self.serial.as_ref().map(|serial| E::text("serial", serial)))
    }
}

/// Always a file, because AppArmor denies type='volume'.
fn drive(kind: &str, driver: E, path: &str, device: &str, bus: &str) -> E {
    E::new("disk")
        .set("type", "file")
        .set("device", kind)
        .child(driver)
        .child(E::new("source").set("file", path))
        .child(E::new("target").set("dev", device).set("bus", bus))
}

#[derive(Clone, Debug)]
pub struct DomainSpec {
    pub owner: Owner,
    pub platform: Platform,
    pub os: Os,
    pub firmware: Option<Firmware>,
    pub graphics: Option<Graphics>,
    pub cpus: u32,
    pub memory: u64,
    pub disk_path: String,
    pub seed_path: String,
    pub nics: Vec<Nic>,
}

impl DomainSpec {
    pub fn render(&self) -> String {
        let Platform { arch, accelerator, .. } = self.platform;
        let amd64 = arch == Arch::Amd64;
        let is_windows = self.os == Os::Windows;
        let hyperv = windows::hyperv(accelerator).filter(|_| is_windows && amd64);
        let features = E::new("features").child(E::new("acpi")).children(amd64.then(|| E::new("apic")));
        E::new("domain")
            .set("type", if accelerator == Accelerator::Kvm { "kvm" } else { "qemu" })
            .child(E::text("name", self.owner.libvirt_name()))
            // libvirt changes it at each load of saved memory, which tells the guest to reseed. QEMU has it only for x86.
            .children(amd64.then(|| E::new("genid")))
            .child(metadata::of(&self.owner))
            .child(E::text("memory", self.memory / 1024).set("unit", "KiB"))
            .child(E::text("vcpu", self.cpus))
            .child(self.os())
            .child(features.children(hyperv).children(self.translation_cache()))
            .child(self.cpu())
            .child(if is_windows { windows::clock(accelerator) } else { E::new("clock").set("offset", "utc") })
            .child(self.devices())
            .to_string()
    }

    /// A control plane's translated code outgrows QEMU's usual 1 GiB. QEMU then translates all of it anew, and the guest
    /// stalls for long enough to lose its leases. Smaller guests do not get that far.
    fn translation_cache(&self) -> Option<E> {
        let largest = E::new("tcg").child(E::text("tb-cache", 2048).set("unit", "MiB"));
        (self.platform.accelerator == Accelerator::Emulation && self.memory >= 2 << 30).then_some(largest)
    }

    fn os(&self) -> E {
        let (arch, machine, uefi) = match self.platform.arch {
            Arch::Amd64 => ("x86_64", "q35", self.firmware == Some(Firmware::Uefi)),
            Arch::Arm64 => ("aarch64", "virt", true),
        };
        // Left to itself libvirt may pick Secure Boot, which refuses unsigned kernels.
        let unsigned_too = E::new("firmware").child(E::new("feature").set("enabled", "no").set("name", "secure-boot"));
        let os = if uefi { E::new("os").set("firmware", "efi").child(unsigned_too) } else { E::new("os") };
        os.child(E::text("type", "hvm").set("arch", arch).set("machine", machine))
            .child(E::new("boot").set("dev", "hd"))
    }

    fn cpu(&self) -> E {
        let model = |name| E::new("cpu").set("mode", "custom").set("check", "none").child(E::text("model", name));
        let feature = |policy, name| E::new("feature").set("policy", policy).set("name", name);
        match (self.platform.accelerator, self.platform.arch) {
            (Accelerator::Kvm, _) => E::new("cpu").set("mode", "host-passthrough"),
            (Accelerator::Emulation, Arch::Arm64) => model("cortex-a72"),
            (Accelerator::Emulation, Arch::Amd64) => model(EMULATED_MODEL)
                .children(EMULATED_FEATURES.map(|name| feature("require", name)))
                .child(feature("disable", "monitor")),
        }
    }

    fn devices(&self) -> E {
        // Cloud kernels may lack SATA, and Cloudbase-Init reads a CD with no helper. The seed comes after all other disks.
        let raw = E::new("driver").set("name", "qemu").set("type", "raw");
        let seed = match self.os {
            Os::Linux => drive("disk", raw, &self.seed_path, "vdz", "virtio"),
            Os::Windows => drive("cdrom", raw, &self.seed_path, "sda", "sata"),
        };
        let console = self.graphics.map(|graphics| {
            let listen = E::new("listen").set("type", "address").set("address", "127.0.0.1");
            E::new("graphics")
                .set("type", if graphics == Graphics::Vnc { "vnc" } else { "spice" })
                .set("autoport", "yes")
                .child(listen)
        });
        let pointer = console.is_some().then(|| E::new("input").set("type", "tablet").set("bus", "usb"));
        let log = serial_log(&self.owner);
        let video = if self.platform.arch == Arch::Amd64 { "vga" } else { "virtio" };
        E::new("devices")
            .child(Disk { path: self.disk_path.clone(), device: "vda".into(), serial: None }.element())
            .child(seed.child(E::new("readonly")))
            .child(
                E::new("controller")
                    .set("type", "usb")
                    .set("model", if pointer.is_some() { "qemu-xhci" } else { "none" }),
            )
            .children(pointer.into_iter().chain(console))
            .children(self.nics.iter().map(interface))
            .child(E::new("serial").set("type", "pty").child(E::new("log").set("file", log).set("append", "on")))
            .child(
                E::new("channel")
                    .set("type", "unix")
                    .child(E::new("target").set("type", "virtio").set("name", CHANNEL_PORT)),
            )
            // The guest hands back what it has freed, which shrinks its share of the host and its save files.
            .child(E::new("memballoon").set("model", "virtio").set("freePageReporting", "on"))
            .child(E::new("video").child(E::new("model").set("type", video)))
            .child(
                E::new("rng").set("model", "virtio").child(E::text("backend", "/dev/urandom").set("model", "random")),
            )
    }
}

pub(crate) fn interface(nic: &Nic) -> E {
    let (kind, source) = nic.wire.source();
    E::new("interface")
        .set("type", kind)
        .child(E::new("mac").set("address", &nic.mac))
        .child(E::new("source").set(kind, source))
        .child(E::new("model").set("type", "virtio"))
        // No VM boots from the network, and the ROM is a package of its own.
        .child(E::new("rom").set("enabled", "no"))
        .children((!nic.up).then(|| E::new("link").set("state", "down")))
}
