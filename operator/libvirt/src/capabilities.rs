//! What kind of VM a host can run.

use lab_api::vm::Accelerator;
use virt::sys;

use super::error::CallResult;
use super::platform::{Acceleration, Arch, Platform};
use super::xml::Element;
use super::{Error, Host, Result};

impl Host {
    pub fn platform(&self) -> Result<Platform> {
        if let Some(platform) = self.open.platform.get() {
            return Ok(*platform);
        }
        let capabilities = self.connection().get_capabilities().to("describe the host")?;
        // A model implies features that the capabilities then leave out, svm among them.
        let expand =
            |cpu: &str| self.connection().baseline_cpu(&[cpu], sys::VIR_CONNECT_BASELINE_CPU_EXPAND_FEATURES).ok();
        let platform = choose(&capabilities, self.daemon.acceleration, expand)?;
        Ok(*self.open.platform.get_or_init(|| platform))
    }
}

fn virtualizes(cpu: &Element) -> bool {
    let is_on = |feature: &&Element| feature.get("@policy") != Some("disable");
    cpu.all("feature").filter(is_on).any(|feature| matches!(feature.get("@name"), Some("vmx" | "svm")))
}

fn choose(document: &str, wanted: Acceleration, expand: impl Fn(&str) -> Option<String>) -> Result<Platform> {
    let capabilities = Element::parse(document)?;
    let host_arch: String = capabilities.required("host/cpu/arch")?;
    let refuse = |detail: String| Err(Error::call("run VMs", detail));
    let arch = match host_arch.as_str() {
        "x86_64" => Arch::Amd64,
        "aarch64" => Arch::Arm64,
        other => return refuse(format!("the host is {other}, and only x86_64 and aarch64 are supported")),
    };
    let offers = |kind: &str| {
        let arches = capabilities.all("guest").flat_map(|guest| guest.all("arch"));
        let native = arches.filter(|arch| arch.get("@name") == Some(&host_arch));
        native.flat_map(|arch| arch.all("domain")).any(|domain| domain.get("@type") == Some(kind))
    };
    if !offers("qemu") && !offers("kvm") {
        return refuse(format!("it has no QEMU for {host_arch}; install it on the host"));
    }
    // /dev/kvm alone proves nothing: a paravirtual KVM offers it, and cannot run ordinary guests.
    let hardware = || {
        let cpu = capabilities.find("host/cpu");
        let expanded = || Element::parse(&expand(&cpu?.to_string())?).ok();
        arch == Arch::Arm64 || cpu.is_some_and(virtualizes) || expanded().is_some_and(|cpu| virtualizes(&cpu))
    };
    let mut models = capabilities.all("host").flat_map(|host| host.all("secmodel"));
    let has_selinux = models.any(|driver| driver.parsed::<String>("model").is_some_and(|model| model == "selinux"));
    let with = |accelerator| Ok(Platform { arch, accelerator, has_selinux });
    match wanted {
        Acceleration::Auto if offers("kvm") && hardware() => with(Accelerator::Kvm),
        Acceleration::Auto | Acceleration::Emulation => with(Accelerator::Emulation),
        Acceleration::Kvm if offers("kvm") => with(Accelerator::Kvm),
        Acceleration::Kvm => refuse(
            "KVM is forced, but the host has none; enable virtualisation there, or set acceleration to auto".into(),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn emulated(feature: &str, domains: &[&str], wanted: Acceleration, implied: Option<&str>) -> Result<bool> {
        let domains: String = domains.iter().map(|kind| format!("<domain type='{kind}'/>")).collect();
        let document = format!(
            "<capabilities><host><cpu><arch>x86_64</arch><feature name='{feature}'/></cpu></host>\
             <guest><arch name='x86_64'><machine>q35</machine>{domains}</arch></guest></capabilities>"
        );
        let expand = |_: &str| implied.map(|name| format!("<cpu><feature policy='require' name='{name}'/></cpu>"));
        choose(&document, wanted, expand).map(|platform| platform.accelerator == Accelerator::Emulation)
    }

    #[test]
    fn kvm_needs_both_the_device_and_the_cpu_feature() {
        assert!(!emulated("vmx", &["qemu", "kvm"], Acceleration::Auto, None).unwrap());
        assert!(!emulated("ht", &["qemu", "kvm"], Acceleration::Auto, Some("svm")).unwrap());
        assert!(emulated("ht", &["qemu", "kvm"], Acceleration::Auto, Some("sse2")).unwrap());
        assert!(emulated("vmx", &["qemu"], Acceleration::Auto, None).unwrap());
    }

    #[test]
    fn selinux_is_found_among_the_security_drivers() {
        let has_selinux = |second: &str| {
            let document = format!(
                "<capabilities><host><cpu><arch>x86_64</arch></cpu><secmodel><model>dac</model></secmodel>\
                 <secmodel><model>{second}</model></secmodel></host>\
                 <guest><arch name='x86_64'><domain type='qemu'/></arch></guest></capabilities>"
            );
            choose(&document, Acceleration::Auto, |_| None).unwrap().has_selinux
        };
        assert!(has_selinux("selinux") && !has_selinux("apparmor"));
    }

    #[test]
    fn a_setting_forces_either() {
        assert!(emulated("vmx", &["qemu", "kvm"], Acceleration::Emulation, None).unwrap());
        assert!(!emulated("ht", &["qemu", "kvm"], Acceleration::Kvm, None).unwrap());
        assert!(emulated("vmx", &["qemu"], Acceleration::Kvm, None).unwrap_err().to_string().contains("KVM is forced"));
    }
}
