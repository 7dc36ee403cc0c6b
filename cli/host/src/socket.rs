//! libvirt's sockets, and what a pod needs to be let in.

use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::{Finding, account};

pub const DIR: &str = "/run/libvirt";
/// The modular daemons that labs need. The first is the one that clients connect to.
pub const MODULAR_DAEMONS: [&str; 3] = ["virtqemud", "virtnetworkd", "virtstoraged"];
pub const HOW_TO_START: &str = "run `sudo systemctl enable --now libvirtd.socket`, or with modular daemons, as on \
                                Fedora, `sudo systemctl enable --now virt{qemu,network,storage}d.socket`";

const MODULAR: &str = "virtqemud-sock";
/// What libvirt's units give a socket when polkit is to guard it.
const POLKIT_MODE: u32 = 0o666;

/// The socket that libvirt's client will choose in a folder.
pub struct Socket {
    pub dir: PathBuf,
    pub name: &'static str,
    group: u32,
    mode: u32,
}

impl Socket {
    pub fn find(dir: &Path) -> Option<Self> {
        [MODULAR, "libvirt-sock"].into_iter().find_map(|name| {
            let file = dir.join(name).metadata().ok().filter(|file| file.file_type().is_socket())?;
            Some(Self { dir: dir.canonicalize().ok()?, name, group: file.gid(), mode: file.mode() & 0o777 })
        })
    }

    pub fn path(&self) -> PathBuf {
        self.dir.join(self.name)
    }

    /// The chart's `libvirt.group`. A socket that anyone may open needs none.
    pub fn group(&self) -> Option<u32> {
        (self.mode & 0o002 == 0).then_some(self.group)
    }

    /// Why libvirt would refuse a pod with this uid and [`Self::group`].
    pub fn refusal(&self, uid: u32) -> Option<Finding> {
        if self.mode & 0o022 == 0 {
            let finding = format!("only its owner may open {}, and the pod is not root", self.path().display());
            return Some(Finding::warning(finding, "Give the socket a group and the mode 0660"));
        }
        let Some(name) = account::name(uid) else {
            return Some(Finding::warning(
                format!("libvirt would refuse a pod with the uid {uid}, which has no account on this host"),
                "Set the chart's runAsUser to the uid of an account in the libvirt group",
            ));
        };
        (self.mode == POLKIT_MODE && account::is_refused_by_polkit(uid)).then(|| {
            let finding = format!("polkit would keep a pod with the uid {uid} ({name}) from libvirt");
            Finding::warning(finding, account::admission(uid, &name))
        })
    }

    /// Modular daemons serve VMs, networks and storage on a socket each.
    pub fn missing_daemons(&self) -> Vec<Finding> {
        let is_missing = |daemon: &&str| self.name == MODULAR && !self.dir.join(format!("{daemon}-sock")).exists();
        let problem = |daemon| {
            let fix = format!("sudo systemctl enable --now {daemon}.socket");
            Finding::problem(format!("{daemon} is not listening"), fix)
        };
        MODULAR_DAEMONS.into_iter().filter(is_missing).map(problem).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{Permissions, set_permissions};
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::net::UnixListener;

    use super::*;

    fn listen(dir: &Path, name: &str, mode: u32) -> Socket {
        UnixListener::bind(dir.join(name)).unwrap();
        set_permissions(dir.join(name), Permissions::from_mode(mode)).unwrap();
        Socket::find(dir).unwrap()
    }

    #[test]
    fn the_socket_its_group_and_its_missing_daemons_are_found() {
        let dir = tempfile::tempdir().unwrap();
        let dir = dir.path();
        assert!(Socket::find(dir).is_none());

        let monolithic = listen(dir, "libvirt-sock", 0o660);
        assert_eq!((monolithic.name, monolithic.group()), ("libvirt-sock", Some(dir.metadata().unwrap().gid())));
        assert!(monolithic.missing_daemons().is_empty());

        let modular = listen(dir, "virtqemud-sock", 0o666);
        assert_eq!((modular.name, modular.group()), ("virtqemud-sock", None));
        let missing = listen(dir, "virtstoraged-sock", 0o666).missing_daemons();
        assert!(matches!(&missing[..], [only] if only.to_string().contains("virtnetworkd.socket")), "{missing:?}");
    }

    #[test]
    fn a_pod_needs_an_account_and_a_socket_that_a_group_may_open() {
        let dir = tempfile::tempdir().unwrap();
        let shared = listen(dir.path(), "libvirt-sock", 0o660);
        assert!(shared.refusal(65534).is_none());
        assert!(shared.refusal(1_234_567_890).unwrap().finding.contains("no account"));
        assert!(listen(dir.path(), "virtqemud-sock", 0o600).refusal(65534).unwrap().to_string().contains("0660"));
    }
}
