//! The kinds of VM that there are.

use lab_api::vm::Accelerator;

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acceleration {
    /// KVM where the host really has it, else emulation.
    Auto,
    Kvm,
    Emulation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    Amd64,
    Arm64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform {
    pub arch: Arch,
    pub accelerator: Accelerator,
    /// Whether libvirt labels VMs and their files.
    pub has_selinux: bool,
}
