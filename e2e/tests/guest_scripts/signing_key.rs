//! Real apt and dnf, with a repository whose key has really expired.

use crate::guest::Run;
use crate::system::System;

const SERVE: &str = "python3 -m http.server --bind 127.0.0.1 --directory /srv 80 &>/requests &
    until curl --silent --output /dev/null http://127.0.0.1/; do sleep 0.1; done";
const APT: &str = "source ./packages.sh; install_kubernetes kubeadm; dpkg --status kubeadm; dpkg --purge kubeadm";
/// There is no Fedora here to get the distribution's packages from.
const DNF: &str = "source ./packages.sh; source ./dnf.sh; install_packages() { :; }; dnf_options+=(--releasever=45)
    install_kubernetes kubeadm; rpm --erase kubeadm kubernetes-cni cri-tools";

struct Node(System);

impl Node {
    fn new() -> Self {
        let system = System::new();
        system.complete(include_str!("repositories.sh"));
        system.complete("rm /etc/apt/sources.list");
        Self(system)
    }

    /// Chooses a repository, and gives the later minor versions beside it these keys.
    fn offer(&self, repository: &str, later: &[(u32, &str)]) {
        self.0.write("/step/packages-url", &format!("http://127.0.0.1/{repository}"));
        self.0.complete("rm -rf /srv/*/core:/stable:/v1.3[5-9] /var/lib/apt/lists/*_* /var/cache/dnf");
        for (minor, key) in later {
            for file in ["deb/Release.key", "rpm/repodata/repomd.xml.key"] {
                self.0.complete(&format!("install -D /keys/{key} /srv/{repository}/core:/stable:/v1.{minor}/{file}"));
            }
        }
    }

    fn run(&self, script: &str) -> Run {
        self.0.run(&format!("{SERVE}\n{script}"))
    }

    fn complete(&self, script: &str) -> String {
        self.0.complete(&format!("{SERVE}\n{script}"))
    }

    /// Each case starts with the key that the one before it left on the node, and the first leaves the expired one.
    fn installs_only_with_a_current_copy_of_the_key(&self, install: &str, repository: &str) {
        self.offer(repository, &[(35, "stale"), (36, "stranger")]);
        let run = self.run(install);
        let cause = run.cause("RepositoryNotTrusted");
        assert!(cause.contains("key expired on 20") && cause.contains("mirrors.packagesKey"), "{cause}");

        self.offer(repository, &[(35, "stale"), (36, "stranger"), (38, "extended")]);
        self.complete(install);
    }

    fn the_given_key_is_the_only_one(&self, install: &str, forget: &str) {
        self.offer("late", &[(35, "extended")]);
        self.0.complete(&format!("{forget}; cp /keys/stranger packages.key"));
        self.run(install).cause("RepositoryNotTrusted");

        self.offer("late", &[]);
        self.0.complete("cp /keys/extended packages.key");
        self.complete(install);
    }
}

#[test]
fn apt_with_gpgv_as_on_ubuntu_gets_the_extended_key() {
    let node = Node::new();
    node.0.write("/etc/apt/apt.conf.d/gpgv", "APT::Key::GPGVCommand \"/usr/bin/gpgv\";");
    node.installs_only_with_a_current_copy_of_the_key(APT, "early");
    node.the_given_key_is_the_only_one(APT, ":");
}

#[test]
fn apt_with_sqv_as_on_debian_accepts_signatures_from_before_and_after_the_extension() {
    let node = Node::new();
    node.installs_only_with_a_current_copy_of_the_key(APT, "late");
    node.offer("early", &[(35, "extended")]);
    node.complete(APT);

    node.0.complete("cp /keys/extended /srv/late/core:/stable:/v1.34/deb/Release.key");
    node.offer("late", &[]);
    let requests = node.complete(&format!("{APT}; cat /requests"));
    assert!(requests.contains("v1.34/deb/Release.key") && !requests.contains("v1.35"), "{requests}");
}

#[test]
fn dnf_gets_the_extended_key_in_place_of_the_one_that_rpm_has() {
    let node = Node::new();
    node.installs_only_with_a_current_copy_of_the_key(DNF, "late");
    node.offer("early", &[(35, "extended")]);
    node.complete(DNF);
    // This rpm keeps the first copy in a file, but rpm 6 keeps the last.
    node.0.complete("cmp /keys/extended /etc/pki/rpm-gpg/RPM-GPG-KEY-kubernetes");
    node.the_given_key_is_the_only_one(DNF, "rpm --erase --allmatches gpg-pubkey");
}

#[test]
fn an_expired_key_in_a_baked_image_never_breaks_apt_and_is_renewed_when_it_can_be() {
    const UPDATE: &str = "apt-get update --error-on=any";
    const RENEW: &str = "(source ./packages.sh; renew_baked_key)";
    let node = Node::new();
    node.offer("late", &[]);
    node.0.complete("cp /keys/stale signing.key; source ./packages.sh; add_repository");
    assert!(node.run(UPDATE).output.contains("is not signed"));

    // The seed is a folder here, because a chroot has no drives.
    node.complete(&format!(
        "install -D -t /run/labcluster-seed/channel labcluster-channel.service
        cp signing-key.sh /run/labcluster-seed && echo lab-1 >/run/labcluster-seed/instance-id
        touch /run/labcluster-seed/{{devices,authorized_keys}}
        (mount() {{ :; }}; umount() {{ :; }}; source ./boothook.sh)
        {UPDATE}"
    ));
    // With no server.
    node.0.complete(&format!("{RENEW}; {UPDATE}"));

    node.offer("late", &[(36, "extended")]);
    node.complete(&format!("{RENEW}; {UPDATE}; apt-cache show kubeadm"));
}

#[test]
fn a_keys_expiry_and_fingerprint_are_those_that_gpg_reads() {
    let node = Node::new();
    node.0.complete("sed 's/$/\\r/; 1a Comment: saved on Windows' /keys/extended >/keys/windows");
    for key in ["stale", "extended", "stranger", "windows"] {
        let ours = format!("source ./signing-key.sh; read_key /keys/{key}; echo $key_expiry; key_fingerprint");
        let listing = node.0.complete(&format!("gpg --show-keys --with-colons /keys/{key}"));
        let field = |record: &str, index| {
            listing.lines().find(|line| line.starts_with(record)).unwrap().split(':').nth(index).unwrap()
        };
        assert_eq!(node.0.complete(&ours), format!("{:0>1}\n{}\n", field("pub", 6), field("fpr", 9).to_lowercase()));
    }
    // The package manager is left to refuse a damaged file.
    node.0.complete(
        "source ./signing-key.sh
        for size in {0..640..5}; do head -c $size /keys/stale >cut; if key_has_expired cut; then exit 1; fi; done",
    );
}
