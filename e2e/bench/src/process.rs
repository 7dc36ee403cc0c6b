//! What the operator, the VMs and the whole host use, as the kernel counts it.

use anyhow::{Context, Result, ensure};
use lab_plane::cmd::Cmd;
use lab_plane::files;
use lab_testbed::bed::Bed;

fn read(bed: &Bed, file: &str) -> Result<String> {
    files::read(format!("/proc/{}/{file}", bed.operator().ensure_running()?))
}

fn mebibytes(bed: &Bed, field: &str) -> Result<f64> {
    let status = read(bed, "status")?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(value.with_context(|| format!("the kernel gives no {field}"))?.parse::<f64>()? / 1024.0)
}

/// The most that was ever resident, programs and libraries included, in MiB.
pub fn peak_memory(bed: &Bed) -> Result<f64> {
    mebibytes(bed, "VmHWM:")
}

/// What is resident now and no file backs, in MiB.
pub fn private_memory(bed: &Bed) -> Result<f64> {
    mebibytes(bed, "RssAnon:")
}

pub fn processor_seconds(bed: &Bed) -> Result<f64> {
    let stat = read(bed, "stat")?;
    let user_and_system = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
    let ticks = user_and_system.map(str::parse::<f64>).sum::<Result<f64, _>>()?;
    Ok(ticks / Cmd::new("getconf").arg("CLK_TCK").run()?.parse::<f64>()?)
}

/// The memory that running QEMUs have of their own, in MiB.
#[derive(Default)]
pub struct QemuMemory {
    pub total: f64,
    /// The part that is the guests' RAM. Most of the rest is an emulator's translated code.
    pub guests: f64,
}

impl QemuMemory {
    pub fn of_all(bed: &Bed) -> Result<Self> {
        let script = r#"for file in /run/libvirt/qemu/lab_*.pid; do cat "/proc/$(cat "$file")/smaps"; done"#;
        let memory = Self::parse(&bed.libvirt().sandbox().command("sh").args(["-ec", script]).run()?)?;
        ensure!(memory.guests > 0.0, "no QEMU has a guest's memory");
        Ok(memory)
    }

    /// A guest's RAM is the one large mapping that holds no code.
    fn parse(smaps: &str) -> Result<Self> {
        let (mut memory, mut is_data, mut is_large) = (Self::default(), false, false);
        for line in smaps.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["Size:", kib, _] => is_large = kib.parse::<u64>()? >= 1 << 20,
                ["Anonymous:", kib, _] => {
                    let mib = kib.parse::<f64>()? / 1024.0;
                    memory.total += mib;
                    memory.guests += if is_data && is_large { mib } else { 0.0 };
                }
                [range, permissions, ..] if !range.ends_with(':') => is_data = permissions == "rw-p",
                _ => {}
            }
        }
        Ok(memory)
    }
}

/// The time that all processors have spent, in clock ticks.
pub struct HostTimes {
    total: f64,
    /// With or without a wait for the disk.
    idle: f64,
}

impl HostTimes {
    pub fn now() -> Result<Self> {
        let stat = files::read("/proc/stat")?;
        let ticks = stat.split_whitespace().skip(1).take(8).map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        Ok(Self { total: ticks.iter().sum(), idle: ticks.iter().skip(3).take(2).sum() })
    }

    /// As a share of all processors.
    pub fn busy_since(&self, before: &Self) -> f64 {
        1.0 - (self.idle - before.idle) / (self.total - before.total)
    }
}
