//! The real guest scripts, run against recorded commands. The replies imitate dnf, apt, ctr, kubeadm and etcd.
//! `keys`, `phases`, `services` and `signing_key` use the real programs.

mod cloud_init;
mod guest;
mod join;
mod keys;
mod phases;
mod services;
mod signing_key;
mod system;
mod tools;

use guest::Guest;

const DNF: &str = "dnf -y --setopt=timeout=20 --setopt=retries=2 --setopt=install_weak_deps=False";
const PROXY: &str =
    "http_proxy=http://proxy.test:3128\nhttps_proxy=http://proxy.test:3128\nno_proxy=near.test,10.0.0.0/8\n";

#[test]
fn fedora_gets_its_packages_at_the_version_asked_for() {
    let guest = Guest::fedora();
    let run = guest.complete("prepare");
    let expected = [
        r"-q --repo=kubernetes --refresh repoquery --queryformat %{version}\n kubeadm",
        "install containerd runc keepalived nftables iptables-nft conntrack-tools curl iproute iproute-tc ethtool socat util-linux",
        "--repo=kubernetes install kubeadm-1.34.3 kubelet-1.34.3 kubectl-1.34.3 kubernetes-cni cri-tools",
        "install vim-enhanced nano jq less bash-completion",
    ];
    assert_eq!(run.calls_to("dnf"), expected.map(|arguments| format!("{DNF} {arguments}")));
    let repository = guest.read("/etc/yum.repos.d/kubernetes.repo");
    for line in [
        "baseurl=https://packages.test/core:/stable:/v1.34/rpm/",
        "gpgcheck=1",
        "gpgkey=file:///etc/pki/rpm-gpg/RPM-GPG-KEY-kubernetes",
        "exclude=kubelet kubeadm kubectl cri-tools kubernetes-cni",
    ] {
        assert!(repository.lines().any(|found| found == line), "{repository}");
    }
    let containerd = guest.read("/etc/containerd/config.toml");
    assert!(containerd.contains("sandbox_image = \"registry.k8s.io/pause:3.10.1\""), "{containerd}");
    assert_eq!(run.pulled().len(), 7);
}

#[test]
fn fedora_is_changed_now_and_for_later_boots() {
    let guest = Guest::fedora();
    let run = guest.complete("prepare");
    for call in [
        "swapoff -a",
        "setenforce 0",
        "modprobe -a overlay br_netfilter",
        "systemctl disable --now firewalld.service",
        "systemctl enable --no-reload kubelet.service",
        "systemctl restart containerd.service",
    ] {
        assert_eq!(run.calls_to(call).len(), 1, "{call} in {:#?}", run.calls);
    }
    assert_eq!(guest.read("/etc/fstab"), "UUID=1 / btrfs defaults 0 0\n#/swapfile none swap defaults 0 0\n");
    assert_eq!(guest.read("/etc/selinux/config"), "SELINUX=permissive\nSELINUXTYPE=targeted\n");
    assert!(guest.path("/etc/systemd/system/swap.target").is_symlink());
    assert!(!guest.read("/etc/systemd/zram-generator.conf").contains("[zram"));
    assert!(guest.read("/etc/modules-load.d/labcluster.conf").contains("br_netfilter"));
    assert!(guest.read("/etc/sysctl.d/99-labcluster.conf").contains("net.ipv4.ip_forward = 1"));
}

#[test]
fn a_prepared_image_installs_pulls_and_restarts_nothing() {
    for guest in [Guest::fedora(), Guest::ubuntu()] {
        guest.input("ca.crt", "PEM");
        guest.input("proxy.env", PROXY);
        guest.complete("prepare");
        let again = guest.complete("prepare");
        for program in ["dnf", "apt", "update-ca", "systemctl restart", "systemctl daemon-reload", "systemctl enable"] {
            assert_eq!(again.calls_to(program), [""; 0]);
        }
        assert_eq!(again.pulled(), [""; 0]);
    }
}

#[test]
fn another_version_in_the_image_is_replaced() {
    let guest = Guest::fedora();
    guest.complete("prepare");
    guest.write("/installed-version", "1.33.4");
    guest.complete("prepare");
    assert_eq!(guest.read("/installed-version"), "1.34.3\n");
}

#[test]
fn a_worker_pulls_only_what_it_runs_under_full_names() {
    let guest = Guest::fedora();
    guest.input("role", "worker");
    guest.input("images", "busybox\nteam/app:1\nnear.test:5000/app\nquay.io/calico/node:v3\n");
    guest.write("/images", "quay.io/calico/node:v3\nregistry.k8s.io/pause:3.10.10\n");
    assert_eq!(
        guest.complete("prepare").pulled(),
        [
            "registry.k8s.io/kube-proxy:v1.34.3",
            "registry.k8s.io/coredns/coredns:v1.12.1",
            "registry.k8s.io/pause:3.10.1",
            "docker.io/library/busybox:latest",
            "docker.io/team/app:1",
            "near.test:5000/app:latest",
        ]
    );
}

#[test]
fn mirrors_reach_dnf_containerd_and_shells_and_can_be_taken_away() {
    let guest = Guest::fedora();
    guest.input("proxy.env", PROXY);
    guest.input("ca.crt", "PEM");
    guest.input("distribution-url", "http://near.test/fedora/");
    guest.input("registries/docker.io/hosts.toml", "[host.\"http://near.test:5000\"]");
    guest.write("/etc/containerd/certs.d/own.test/hosts.toml", "a user's");
    assert_eq!(guest.complete("prepare").calls_to("update-ca-trust").len(), 1);
    let files = [
        ("/etc/dnf/libdnf5.conf.d/90-labcluster-proxy.conf", "[main]\nproxy=http://proxy.test:3128\n"),
        (
            "/etc/dnf/repos.override.d/90-labcluster-mirror.repo",
            "baseurl=http://near.test/fedora/releases/$releasever/",
        ),
        ("/etc/pki/ca-trust/source/anchors/labcluster.crt", "PEM"),
        ("/etc/profile.d/labcluster-proxy.sh", "export https_proxy=http://proxy.test:3128"),
        ("/etc/containerd/proxy.env", PROXY),
        ("/etc/containerd/certs.d/docker.io/hosts.toml", "[host.\"http://near.test:5000\"]"),
    ];
    for (file, text) in files {
        assert!(guest.read(file).contains(text), "{file}: {}", guest.read(file));
    }

    for input in ["proxy.env", "ca.crt", "distribution-url", "registries/docker.io/hosts.toml"] {
        std::fs::remove_file(guest.path("step").join(input)).unwrap();
    }
    assert_eq!(guest.complete("prepare").calls_to("systemctl restart containerd").len(), 1);
    for (file, _) in files {
        assert!(!guest.path(file).exists(), "{file}");
    }
    assert_eq!(guest.read("/etc/containerd/certs.d/own.test/hosts.toml"), "a user's");
}

#[test]
fn ubuntu_installs_the_exact_release_through_its_mirror_and_proxy() {
    let guest = Guest::ubuntu();
    guest.input("proxy.env", PROXY);
    guest.input("distribution-url", "http://near.test/ubuntu");
    let run = guest.complete("prepare");
    let install = run.calls_to("apt-get")[1];
    assert!(install.ends_with("kubeadm=1.34.3-2.1 kubelet=1.34.3-2.1 kubectl=1.34.3-2.1 kubernetes-cni"), "{install}");
    assert_eq!(run.calls_to("apt-mark"), ["apt-mark hold kubeadm kubelet kubectl"]);
    assert!(guest.path("/opt/cni/bin/bridge").is_file());
    assert!(!guest.path("/etc/apt/sources.list.d/ubuntu.sources").exists());
    assert!(guest.read("/etc/apt/sources.list.d/labcluster-mirror.sources").contains("Components: main universe"));
    assert!(guest.read("/etc/apt/apt.conf.d/90labcluster-proxy").contains("Proxy::near.test \"DIRECT\";"));

    guest.input("distribution-url", "");
    guest.complete("prepare");
    assert_eq!(guest.read("/etc/apt/sources.list.d/ubuntu.sources"), "the image's own");
}

#[test]
fn a_version_that_does_not_exist_lists_those_that_do() {
    for (guest, known) in [(Guest::fedora(), "has 1.34.2 1.34.3 1.34.10."), (Guest::ubuntu(), "has 1.34.3 1.34.30.")] {
        guest.input("version", "1.34.1");
        let run = guest.run("prepare");
        assert!(run.cause("VersionNotFound").contains(known), "{}", run.output);
        assert!(!run.calls.iter().any(|call| call.contains(" install ")));
    }
}

#[test]
fn failures_are_named_without_long_waits() {
    let dnf = [
        ("repoquery", "Curl error (6): Could not resolve hostname for https://packages.test/", "NoDNS"),
        ("repoquery", "Curl error (28): Timeout was reached for https://packages.test/", "NoEgress"),
        ("repoquery", "Curl error (60): SSL peer certificate or SSH remote key was not OK", "CertificateNotTrusted"),
        ("repoquery", "Status code: 403 for https://packages.test/core:/stable:/v1.34/rpm/", "VersionNotFound"),
        ("containerd", "No match for argument: containerd", "PackageNotFound"),
        ("kubeadm-", "Transaction failed: Signature verification failed.", "RepositoryNotTrusted"),
        ("kubeadm-", "installing package kubelet needs 20MB more space on the / filesystem", "DiskFull"),
    ];
    let apt_helper = [
        ("download-file", "E: Failed to fetch  Temporary failure resolving 'packages.test'", "NoDNS"),
        ("download-file", "E: Could not connect to packages.test:443 (192.0.2.1), connection timed out", "NoEgress"),
        ("download-file", "E: Failed to fetch https://packages.test/  404  Not Found", "VersionNotFound"),
    ];
    let ctr = [
        ("pull", "ctr: failed to do request: dial tcp: lookup registry.k8s.io on 127.0.0.53:53: no such host", "NoDNS"),
        ("pull", "ctr: failed to do request: dial tcp 192.0.2.1:443: i/o timeout", "NoEgress"),
        ("pull", "ctr: failed to resolve reference: registry.k8s.io/etcd:0: not found", "ImagePullFailed"),
    ];
    for (program, cases) in [("dnf", &dnf[..]), ("apt-helper", &apt_helper), ("ctr", &ctr)] {
        for (argument, message, reason) in cases {
            let guest = if program == "dnf" { Guest::fedora() } else { Guest::ubuntu() };
            guest.break_calls(program, argument, 1000, message);
            let run = guest.run("prepare");
            let cause = run.cause(reason);
            assert!(cause.contains(message), "{cause}");
            assert_eq!(cause.contains("Docker") && cause.contains("ufw"), *reason == "NoEgress", "{cause}");
            assert!(run.seconds_slept() < 10, "{message}: {:#?}", run.calls);
        }
    }
}

#[test]
fn locks_are_waited_out_and_cut_off_downloads_retried() {
    for (guest, program, argument, times, message) in [
        (Guest::fedora(), "dnf", "kubeadm-", 30, "Failed to obtain rpm transaction lock."),
        (Guest::ubuntu(), "apt-get", "update", 30, "E: Could not get lock /var/lib/apt/lists/lock."),
        (Guest::fedora(), "dnf", "containerd", 3, "Curl error (18): Transferred a partial file"),
        (Guest::fedora(), "ctr", "pull", 3, "ctr: failed to copy: unexpected EOF"),
    ] {
        guest.break_calls(program, argument, times, message);
        assert_eq!(guest.complete("prepare").calls_to("sleep").len(), times);
    }
    let guest = Guest::fedora();
    guest.break_calls("dnf", "kubeadm-", 1000, "Failed to obtain rpm transaction lock.");
    guest.run("prepare").cause("PackageManagerBusy");

    let guest = Guest::ubuntu();
    guest.break_calls("apt-helper", "download-file", 1000, "E: Failed to fetch  503  Service Unavailable");
    let run = guest.run("prepare");
    run.cause("RepositoryUnavailable");
    assert_eq!(run.calls_to("apt-helper").len(), 5);
}

#[test]
fn an_installation_that_was_cut_off_is_finished() {
    let guest = Guest::ubuntu();
    guest.reply("apt-mark", "exit 1");
    assert!(!guest.run("prepare").succeeded);
    guest.reply("apt-mark", "");
    guest.write("/var/lib/dpkg/updates/0001", "");
    guest.reply("dpkg", "rm /var/lib/dpkg/updates/0001");
    let run = guest.complete("prepare");
    assert_eq!((run.calls_to("dpkg").len(), run.calls_to("apt-mark hold").len()), (1, 1));
}

#[test]
fn automatic_upgrades_are_stopped_once_and_before_anything_is_installed() {
    for (guest, units, manager) in [
        (Guest::ubuntu(), "apt-daily.timer apt-daily-upgrade.timer unattended-upgrades.service", "apt"),
        (Guest::fedora(), "dnf-makecache.timer dnf5-automatic.timer", "dnf"),
    ] {
        units.split(' ').for_each(|unit| guest.write(&format!("/usr/lib/systemd/system/{unit}"), ""));
        let (run, stop) = (guest.complete("prepare"), format!("systemctl stop {units}"));
        let first = |start: &str| run.calls.iter().position(|call| call.starts_with(start)).unwrap();
        assert!(first(&stop) < first(manager), "{:#?}", run.calls);
        assert_eq!(guest.complete("prepare").calls_to(&stop), [""; 0]);
    }
}

#[test]
fn containerd_1_stops_an_upgrade_to_kubernetes_1_38_before_anything_changes() {
    // As Debian 13's and Debian 14's print it.
    let [old, new] = ["containerd 1.7.24~ds1 1.7.24~ds1-6", "containerd/v2 2.1.4~ds2 2.1.4~ds2-8"];
    for (containerd, version, is_refused) in [(old, "1.38.0", true), (old, "1.37.2", false), (new, "1.38.0", false)] {
        let guest = Guest::ubuntu();
        guest.provide("containerd");
        guest.reply("containerd", &format!("echo containerd github.com/containerd/{containerd}"));
        guest.reply("apt-cache", &format!("echo 'kubeadm | {version}-1.1 | https://packages.test Packages'"));
        guest.input("version", version);
        if is_refused {
            let run = guest.run("fetch");
            assert!(
                run.cause("ContainerRuntimeTooOld").contains("has 1.7.24. Set kubernetesVersion"),
                "{}",
                run.output
            );
            assert_eq!(run.calls, ["containerd --version"]);
            guest.run("prepare").cause("ContainerRuntimeTooOld");
        } else {
            guest.complete("fetch");
            guest.complete("prepare");
        }
    }
}

#[test]
fn the_boothook_sets_up_once_for_each_instance_id_on_the_seed() {
    let guest = Guest::bare();
    guest.provide("mount umount useradd");
    guest.provide_real("install");
    guest.reply("mount", r#"mkdir -p "${!#}" && cp -r /seed/. "${!#}""#);
    guest.write("/seed/channel/labcluster-channel.service", "");
    guest.write("/seed/devices", "");
    let record = "/var/lib/labcluster/steps/prepare/exit";
    for (instance, is_new) in [("lab-baker", true), ("lab-baker", false), ("lab-node", true)] {
        guest.write(record, "0");
        guest.write("/seed/instance-id", instance);
        guest.write("/seed/channel/host_key", instance);
        guest.write("/seed/authorized_keys", "");
        assert_eq!(guest.complete("boothook").calls_to("umount").len(), 1);
        assert_eq!(guest.read("/var/lib/labcluster/channel/host_key"), instance);
        assert!(guest.path("/var/lib/labcluster/authorized_keys").exists());
        assert_eq!(guest.path(record).exists(), !is_new);
    }
}

#[test]
fn an_image_with_another_package_manager_is_refused() {
    let run = Guest::bare().run("prepare");
    run.cause("UnsupportedDistribution");
    assert_eq!(run.calls, [""; 0]);
}

#[test]
fn sealing_clears_identity_and_leaves_the_rest() {
    let guest = Guest::fedora();
    let cleared = [
        "/etc/ssh/ssh_host_ed25519_key",
        "/home/lab/.ssh/authorized_keys",
        "/var/lib/cloud/instances/one/user-data.txt",
        "/etc/NetworkManager/system-connections/cloud-init-eth0.nmconnection",
        "/etc/netplan/50-cloud-init.yaml",
        "/var/lib/NetworkManager/internal-eth0.lease",
        "/var/lib/systemd/random-seed",
        "/var/lib/systemd/timers/stamp-fstrim.timer",
        "/var/cache/libdnf5/fedora/repomd.xml",
        "/etc/containerd/proxy.env",
    ];
    let emptied = ["/etc/machine-id", "/var/log/cloud-init.log"];
    let kept = ["/var/lib/labcluster/result", "/var/lib/cloud/scripts/per-boot/own", "/etc/ssh/sshd_config"];
    for file in cleared.iter().chain(&emptied).chain(&kept) {
        guest.write(file, "text");
    }
    let run = guest.complete("seal");
    cleared.iter().for_each(|file| assert!(!guest.path(file).exists(), "{file}"));
    emptied.iter().for_each(|file| assert_eq!(guest.read(file), "", "{file}"));
    kept.iter().for_each(|file| assert_eq!(guest.read(file), "text", "{file}"));
    assert_eq!(run.calls_to("systemctl"), ["systemctl stop systemd-random-seed.service"]);
}
