use std::io::{Cursor, Read};
use std::process::Command;

use k8s_openapi::jiff::Timestamp;
use lab_api::vm::Accelerator::{self, Emulation, Kvm};
use lab_api::vm::Wire;
use lab_guest::keys::{ClusterKeys, Token};
use lab_guest::kubeadm::{Bootstrap, files_of};
use lab_guest::seed::Seed;
use lab_guest::step::Files;
use lab_guest::user_data::{self, UserData};
use lab_libvirt::xml::Element;
use lab_libvirt::xml::domain::{DomainSpec, Nic};
use lab_libvirt::xml::network::ManagedNetwork;
use lab_libvirt::xml::storage::{self, Backing};
use lab_libvirt::{Arch, Owner, Platform};
use lab_plan::links::Link;
use lab_plan::tuning::Tuning;
use serde_json::{Value, json};

use crate::{chosen, plan, wanted};

const AWKWARD: &str = "a'\"<b>&amp; $(reboot) é: no";

/// Runs a program in a folder that holds `files`, and gives all that it prints, or that as an error if it fails.
pub fn check(program: &str, arguments: &[&str], files: &Files) -> Result<String, String> {
    let dir = tempfile::tempdir().unwrap();
    for (name, data) in files {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, data).unwrap();
    }
    let output = Command::new(program).args(arguments).current_dir(&dir).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {program} ({error}); `make test` installs it"));
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(printed) } else { Err(printed) }
}

fn file(text: &str) -> Files {
    [("file".into(), text.into())].into()
}

fn owner() -> Owner {
    Owner {
        manager: "0123456789ab".into(),
        namespace: "default".into(),
        name: "dev-cp-0".into(),
        id: "0a1b2c3d".into(),
    }
}

fn machine(arch: Arch, accelerator: Accelerator) -> DomainSpec {
    let nic = |mac: &str, up| Nic { wire: Wire::Network("lab_default_dev_99887766".into()), mac: mac.into(), up };
    DomainSpec {
        owner: owner(),
        platform: Platform { arch, accelerator, has_selinux: false },
        os: Default::default(),
        firmware: None,
        graphics: None,
        cpus: 2,
        memory: 2 << 30,
        disk_path: "/var/lib/libvirt/images/labcluster/disk.qcow2".into(),
        seed_path: "/var/lib/libvirt/images/labcluster/seed.img".into(),
        nics: vec![nic("52:54:00:a8:64:03", true), nic("52:54:11:22:33:44", false)],
    }
}

#[test]
fn every_document_fits_libvirts_schema() {
    let network = ManagedNetwork {
        is_fenced: false,
        owner: owner(),
        mode: Default::default(),
        dhcp: true,
        subnet: chosen("192.168.100.0/24").lan.managed,
        domain: "k8s.local".into(),
        records: [("192.168.100.3".parse().unwrap(), ["dev-cp-0".into(), "other".into()].into())].into(),
    };
    let backing = Backing { path: format!("/images/{AWKWARD}.qcow2"), format: "raw".into() };
    let mut documents = vec![
        ("network", network.render()),
        ("storagepool", storage::pool("labcluster", &format!("/{AWKWARD}"))),
        ("storagevol", storage::empty_volume("base-ab.done")),
        ("storagevol", storage::qcow2_volume("disk.qcow2", 20 << 30, Some(&backing))),
    ];
    for (arch, accelerator) in
        [(Arch::Amd64, Kvm), (Arch::Amd64, Emulation), (Arch::Arm64, Kvm), (Arch::Arm64, Emulation)]
    {
        documents.push(("domain", machine(arch, accelerator).render()));
    }
    let windows =
        |accelerator| DomainSpec { os: lab_api::machine::Os::Windows, ..machine(Arch::Amd64, accelerator) }.render();
    assert!(windows(Kvm).contains("device='cdrom'") && windows(Kvm).contains("dev='sda' bus='sata'"));
    documents.extend([Kvm, Emulation].map(|accelerator| ("domain", windows(accelerator))));
    for (schema, document) in &documents {
        check("virt-xml-validate", &["file", schema], &file(document))
            .unwrap_or_else(|errors| panic!("{errors}\n{document}"));
    }
    let broken = machine(Arch::Amd64, Kvm).render().replace("vcpu", "cpus");
    assert!(check("virt-xml-validate", &["file", "domain"], &file(&broken)).is_err());
}

#[test]
fn text_in_xml_stays_text() {
    for text in [AWKWARD, "]]><!-- <x/> -->", " a\tb\r\nc &#10; 🦀"] {
        let document = file(&Element::text("a", text).set("b", text).to_string());
        for path in ["string(/a)", "string(/a/@b)"] {
            assert_eq!(check("xmllint", &["--xpath", path, "file"], &document).unwrap().trim_end(), text);
        }
    }
}

/// No test here can run KVM, so a change to its definition should at least be seen in review.
#[test]
fn the_kvm_domain_is_as_reviewed() {
    let indented = check("xmllint", &["--format", "file"], &file(&machine(Arch::Amd64, Kvm).render())).unwrap();
    insta::assert_snapshot!(indented);
}

fn seed_files(user_data: Option<&UserData>) -> Files {
    let link = |name: &str, mac: &str, address: Option<&str>| Link {
        name: name.into(),
        mac: mac.into(),
        address: address.map(|address| address.parse().unwrap()),
        gateway: Some([192, 168, 100, 1].into()),
        domain: Some("k8s.local".into()),
        dhcp: address.is_none(),
        nameservers: vec![[192, 168, 100, 1].into()],
        ..Default::default()
    };
    let links = [link("eth0", "52:54:00:12:34:56", Some("192.168.100.3/24")), link("no", "52:54:00:12:34:57", None)];
    let (channel, authorized_keys) =
        (lab_guest::keys::new_channel_keys().unwrap(), vec![format!("ssh-ed25519 AAAA {AWKWARD}")]);
    let seed = Seed {
        instance_id: "lab-00000001",
        hostname: "no",
        links: &links,
        authorized_keys,
        channel: &channel,
        user_data,
        network_config: None,
        password: None,
    };
    let drive = fatfs::FileSystem::new(Cursor::new(seed.drive().unwrap()), fatfs::FsOptions::new()).unwrap();
    assert_eq!(drive.volume_label(), "CIDATA");
    let read = |name: &str| {
        let mut data = Vec::new();
        drive.root_dir().open_file(name).unwrap().read_to_end(&mut data).unwrap();
        (name.to_owned(), data)
    };
    ["meta-data", "user-data", "network-config"].map(read).into()
}

#[test]
fn a_seed_passes_cloud_inits_schema_check() {
    let schema = |kind: &str, name: &str, files: &Files| {
        check("cloud-init", &["schema", "--schema-type", kind, "--config-file", name], files)
    };
    assert!(schema("network-config", "network-config", &seed_files(None)).unwrap().contains("Valid schema"));
    assert!(schema("cloud-config", "file", &file(&user_data::our_cloud_config())).unwrap().contains("Valid schema"));
    assert!(schema("cloud-config", "file", &file("#cloud-config\nssh_genkeytypes: [x]\n")).is_err());
}

/// Python's YAML 1.1 and MIME readers are the ones that cloud-init uses.
fn as_the_guest_reads(files: &Files) -> Value {
    let program = "import email, json, yaml\n\
        parts = email.message_from_file(open('user-data', encoding='utf-8')).walk()\n\
        print(json.dumps({'meta': yaml.safe_load(open('meta-data', encoding='utf-8')), 'net': yaml.safe_load(open('network-config')),\n\
        'parts': [[p.get_content_type(), p.get_payload(decode=True).decode()] for p in parts if not p.is_multipart()]}))";
    serde_json::from_str(&check("/usr/bin/python3", &["-c", program], files).unwrap()).unwrap()
}

#[test]
fn a_guest_reads_back_exactly_what_was_meant() {
    let script = format!("#!/bin/sh\necho {AWKWARD}\n--labcluster-\n{}", "# padding\n".repeat(50_000));
    let read = as_the_guest_reads(&seed_files(UserData::parse(&script, "f").unwrap().as_ref()));
    assert_eq!(read["meta"]["local-hostname"], "no");
    assert_eq!(read["meta"]["public-keys"][0], format!("ssh-ed25519 AAAA {AWKWARD}"));
    assert_eq!(read["net"]["ethernets"]["no"]["match"]["macaddress"], "52:54:00:12:34:57");
    assert_eq!(read["parts"][0][0], "text/cloud-boothook");
    assert_eq!(read["parts"][2], json!(["text/x-shellscript", script]));

    let message =
        "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/cloud-config\n\nusers: []\n--b--\n";
    let read = as_the_guest_reads(&seed_files(UserData::parse(message, "f").unwrap().as_ref()));
    assert_eq!(
        (&read["parts"][0][0], &read["parts"][2]),
        (&json!("text/cloud-boothook"), &json!(["text/cloud-config", "users: []"]))
    );
}

/// For init, a worker's join and a control plane's.
fn bootstrap_secrets(spec: Value, tuning: Tuning) -> [Files; 3] {
    let authority = || lab_operator::services::pki::authority("test").unwrap();
    let keys = ClusterKeys {
        ca: authority(),
        etcd: authority(),
        proxy: authority(),
        service_account: lab_operator::services::pki::service_account().unwrap(),
    };
    let (wanted, chosen) = (wanted(spec), chosen("192.168.100.0/24"));
    let members = plan(&wanted, &chosen, &Default::default()).unwrap().members;
    let of = |index: usize| Bootstrap {
        wanted: &wanted,
        chosen: &chosen,
        pool: wanted.pools().nth(index).unwrap(),
        member: &members[index],
        address: members[index].address.map(|address| address.addr()),
        keys: &keys,
        tuning,
    };
    let token = Token::generate(Timestamp::now()).unwrap();
    [of(0).init_secret(), of(1).join_secret(&token), of(0).join_secret(&token)]
}

/// etcd would not start with a flag under its old and its new name.
#[test]
fn an_emulated_etcds_flag_has_the_name_that_kubeadm_gives_it() {
    let own = json!({"extraArgs": {"watch-progress-notify-interval": "9s"}});
    for (etcd, last) in [(json!({}), "60s"), (json!({"imageTag": "3.5.16-0"}), "60s"), (own, "9s")] {
        let [init, ..] = bootstrap_secrets(json!({"kubeadm": {"etcd": etcd}}), Tuning::Emulator);
        let script =
            "export KUBEADM_INIT_DRYRUN_DIR=$PWD; kubeadm init phase etcd local --config kubeadm.yaml --dry-run";
        let manifest = check("sh", &["-c", script], &files_of(&init)).unwrap();
        let flags = manifest.lines().filter(|line| line.contains("progress-notify"));
        let flags: Vec<_> = flags.map(|line| line.split_once('=').unwrap()).collect();
        assert!(flags.iter().all(|(name, _)| *name == flags[0].0), "{manifest}");
        // The manifest has `args` before `command`, and the container gets them after it.
        assert_eq!(flags[0].1, last, "{manifest}");
    }
}

#[test]
fn kubeadm_gives_the_api_server_the_examples_flags_and_volumes() {
    let example = include_str!("../../../examples/audit-and-encryption.yaml");
    let cluster: Value = serde_yaml::from_str(example.rsplit("\n---\n").next().unwrap()).unwrap();
    let [init, ..] = bootstrap_secrets(cluster["spec"].clone(), Tuning::Emulator);
    let script = "export KUBEADM_INIT_DRYRUN_DIR=$PWD; \
        kubeadm init phase control-plane apiserver --config kubeadm.yaml --dry-run >&2 && cat $(find . -name kube-apiserver.yaml)";
    let manifest = check("sh", &["-c", script], &files_of(&init)).unwrap();
    let manifest = manifest.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "--encryption-provider-config=/etc/kubernetes/policies/encryption.yaml",
        "mountPath: /etc/kubernetes/policies name: policies readOnly: true",
        "path: /var/log/kubernetes type: DirectoryOrCreate name: audit-log",
    ] {
        assert!(manifest.contains(expected), "{expected}: {manifest}");
    }
}

#[test]
fn a_control_plane_gets_its_files_with_their_bytes_and_modes() {
    let root = tempfile::tempdir().unwrap();
    let file = |name, mode: Value| {
        serde_json::from_value(json!({"path": root.path().join(name), "permissions": mode})).unwrap()
    };
    let (key, policy) = (file("new/my_key", json!(null)), file("policy", json!("644")));
    let entries = lab_guest::kubeadm::file_entries(vec![(&key, b"\0\xff\n".into()), (&policy, Vec::new())]).unwrap();
    let mut inputs = files_of(&entries);
    inputs.insert("lib.sh".into(), include_str!("../../guest/src/scripts/lib.sh").into());
    inputs.insert("bootstrap.sh".into(), include_str!("../../guest/src/scripts/bootstrap.sh").into());
    let script =
        r#"source ./lib.sh; source ./bootstrap.sh; begun=begun; begin; stat -c '%a %s' "$0"/{new/my_key,policy}"#;
    assert_eq!(check("bash", &["-euc", script, root.path().to_str().unwrap()], &inputs).unwrap(), "600 3\n644 0\n");
    let too_large = lab_guest::kubeadm::file_entries(vec![(&key, vec![0; 1 << 20])]).unwrap_err();
    assert!(too_large.problem.contains("768 KiB"));
}

#[test]
fn an_emulated_api_server_counts_its_objects_only_if_the_user_asks() {
    let flags = |kubeadm| {
        let [init, ..] = bootstrap_secrets(json!({"kubeadm": kubeadm}), Tuning::Emulator);
        let patch: Value = serde_json::from_slice(&init["patches_kube-apiserver.json"]).unwrap();
        patch["spec"]["containers"][0]["args"].clone()
    };
    let (counting, sizing) = ("--etcd-count-metric-poll-period=0", "--feature-gates=SizeBasedListCostEstimate=false");
    assert_eq!(flags(json!({})), json!([counting, sizing]));
    assert_eq!(flags(json!({"featureGates": {"SizeBasedListCostEstimate": true}})), json!([counting]));
    assert_eq!(flags(json!({"apiServer": {"extraArgs": {"--etcd-count-metric-poll-period": "5m"}}})), json!([sizing]));
}

/// A scenario relies on this to run a KVM host's settings under emulation.
#[test]
fn an_untuned_guest_differs_from_one_under_kvm_in_its_timeouts_alone() {
    let settings = |tuning| {
        let [init, ..] = bootstrap_secrets(json!({}), tuning);
        let text = String::from_utf8(init["kubeadm.yaml"].clone()).unwrap();
        let mut documents: Vec<Value> = text.split("---\n").skip(1).map(|text| text.parse().unwrap()).collect();
        let timeouts = documents[0]["timeouts"].take();
        ((init.into_keys().collect::<Vec<_>>(), documents), timeouts)
    };
    let [kvm, untuned, tuned] = [Tuning::Kvm, Tuning::DeadlinesOnly, Tuning::Emulator].map(settings);
    assert_eq!((&untuned.0, &untuned.1), (&kvm.0, &tuned.1));
    assert!(tuned.0 != kvm.0 && tuned.1 != kvm.1);
}

#[test]
fn kubeadm_accepts_the_init_and_join_configurations() {
    let everything = json!({
        "workers": {"taints": [{"key": "a/b", "value": "no", "effect": "NoExecute"}]},
        "cni": {"type": "calico"},
        "mirrors": {"imageRepository": "registry.test:5000/k8s"},
        "kubeadm": {
            "apiServer": {"extraArgs": {"--audit-log-path": AWKWARD}},
            "scheduler": {"extraArgs": [{"name": "v", "value": "2"}], "extraVolumes": [{"name": "a", "hostPath": "/a"}]},
            "etcd": {"imageTag": "3.5.16-0", "extraArgs": {"snapshot-count": "500"}},
            "dns": {"imageTag": "v1.12.0"},
            "kubeProxy": {"mode": "nftables"},
            "kubelet": {"extraArgs": {"v": "2"}, "config": {"maxPods": 50}},
            "featureGates": {"InPlacePodVerticalScaling": true},
            "certSANs": ["lab.test", "10.0.0.7"],
        },
    });
    let validate =
        |secret: &Files| check("kubeadm", &["config", "validate", "--config", "kubeadm.yaml"], &files_of(secret));
    for (spec, tuning) in [(json!({}), Tuning::Kvm), (everything, Tuning::Emulator)] {
        for mut secret in bootstrap_secrets(spec, tuning) {
            validate(&secret).unwrap();
            let text = String::from_utf8(secret["kubeadm.yaml"].clone()).unwrap();
            assert!(text.contains(r#""name": "node-ip""#));
            secret.insert("kubeadm.yaml".into(), text.replace("criSocket", "socket").into());
            assert!(validate(&secret).is_err(), "kubeadm let an unknown field pass");
        }
    }
}
