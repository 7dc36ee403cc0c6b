//! A worker's way into its cluster and a control plane's into etcd, through the failures that a real cluster shows only under load.

use std::fs::File;
use std::time::UNIX_EPOCH;

use crate::guest::{Guest, Run};

const KUBEADM: &str = r#"manifests=/etc/kubernetes/manifests
case $* in
*'--skip-phases kubelet-start,'*)
    mkdir -p $manifests && touch $manifests/kube-{apiserver,controller-manager,scheduler}.yaml ;;
*'--skip-phases preflight,control-plane-prepare,check-etcd,kubelet-wait-bootstrap,'*)
    echo '    - --initial-cluster=new=https://10.0.0.12:2380,old=https://10.0.0.11:2380' >$manifests/etcd.yaml ;;
esac"#;

/// The new member is 10.0.0.12. As a learner, it answers only for its health.
const ETCD: &str = r#"case ${!#} in
https://10.0.0.12:*) exit 22 ;;
*/member/list)
    [[ -e /promoted ]] || learner=',"isLearner":true'
    echo '{"header":{"member_id":"11"},"members":[{"ID":"11","name":"old"},{"ID":"12","name":"new"'$learner'}]}' ;;
*/member/promote) touch /promoted ;;
esac"#;

pub fn control_plane() -> Guest {
    let guest = Guest::bare();
    guest.provide("curl install kubeadm");
    guest.write("/var/lib/labcluster/steps/join/output", "");
    guest.reply("kubeadm", KUBEADM);
    guest.reply("curl", ETCD);
    guest.input("pki/ca.crt", "");
    guest.input("endpoint", "10.0.0.2:6443");
    guest.input("patience", "600");
    guest
}

fn promotions(run: &Run) -> Vec<&str> {
    let calls = run.calls_to("curl").into_iter().filter(|call| call.ends_with("/promote"));
    calls.filter_map(|call| Some(call.split_once("--data ")?.1)).collect()
}

#[test]
fn a_voter_is_asked_until_it_promotes_the_learner_and_only_then_the_api_server_starts() {
    let guest = control_plane();
    guest.break_calls("curl", "member/promote", 2, "not in sync with the leader");
    let run = guest.complete("join");
    assert_eq!(promotions(&run), [r#"{"ID": "12"} https://10.0.0.11:2379/v3/cluster/member/promote"#; 3]);
    let last = |end| run.calls.iter().rposition(|call| call.ends_with(end)).unwrap();
    assert!(last("/promote") < last("/kube-apiserver.yaml"), "{:#?}", run.calls);
}

#[test]
fn a_learner_that_is_not_healthy_gets_no_vote_and_the_next_attempt_goes_on_without_a_reset() {
    let guest = control_plane();
    guest.input("patience", "0");
    guest.break_calls("curl", "2379/health", 1000, "refused");
    let run = guest.run("join");
    run.cause("EtcdNotJoining");
    assert_eq!((promotions(&run).len(), run.calls_to("install").len()), (0, 0));

    guest.reply("curl", ETCD);
    let run = guest.complete("join");
    assert_eq!((promotions(&run).len(), run.calls_to("kubeadm reset").len()), (1, 0));
}

#[test]
fn a_member_that_has_its_vote_is_neither_reset_nor_promoted_again() {
    let guest = control_plane();
    guest.break_calls("install", "kube-apiserver", 1, "cut off");
    assert!(!guest.run("join").succeeded && guest.path("/promoted").exists());

    guest.reply("install", "");
    let run = guest.complete("join");
    assert_eq!((promotions(&run).len(), run.calls_to("kubeadm reset").len()), (0, 0));
}

#[test]
fn a_further_attempt_leaves_the_manifests_of_running_components_alone() {
    let guest = control_plane();
    guest.provide_real("install");
    guest.write("/etc/kubernetes/admin.conf", "");
    guest.complete("join");
    let manifests = ["apiserver", "controller-manager", "scheduler"]
        .map(|component| guest.path(&format!("/etc/kubernetes/manifests/kube-{component}.yaml")));
    for manifest in &manifests {
        File::open(manifest).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }

    guest.complete("join");
    assert_eq!(manifests.map(|manifest| manifest.metadata().unwrap().modified().unwrap()), [UNIX_EPOCH; 3]);
}

#[test]
fn a_node_that_etcd_never_took_starts_over() {
    let guest = control_plane();
    guest.break_calls("kubeadm", "check-etcd,kubelet-wait-bootstrap", 1, "etcd is busy");
    let run = guest.run("join");
    assert!(!run.succeeded && run.output.contains("etcd is busy"), "{}", run.output);

    guest.reply("kubeadm", KUBEADM);
    let run = guest.complete("join");
    assert_eq!((promotions(&run).len(), run.calls_to("kubeadm reset").len()), (1, 1));
}

const KUBELET_CERTIFICATE: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";

fn worker_after_a_failed_attempt() -> Guest {
    let guest = Guest::bare();
    guest.provide("kubeadm kubectl");
    guest.reply("kubectl", "if [[ $* == *whoami* ]]; then echo system:node:dev-worker-0; fi");
    guest.write("/var/lib/labcluster/steps/join/output", "");
    guest.break_calls("kubeadm", "join", 1, "timed out");
    assert!(!guest.run("join").succeeded);
    guest.reply("kubeadm", "");
    guest
}

#[test]
fn a_worker_that_was_admitted_is_not_reset_and_keeps_no_token() {
    let guest = worker_after_a_failed_attempt();
    guest.write(KUBELET_CERTIFICATE, "");
    guest.write("/etc/kubernetes/bootstrap-kubelet.conf", "token");
    guest.break_calls("kubectl", "annotate", 1, "timed out");
    let run = guest.complete("join");
    assert!(run.calls_to("kubeadm").is_empty(), "{:#?}", run.calls);
    let annotations = run.calls.iter().filter(|call| call.contains(" node dev-worker-0 kubeadm.alpha."));
    assert_eq!(annotations.count(), 2, "{:#?}", run.calls);
    assert!(!guest.path("/etc/kubernetes/bootstrap-kubelet.conf").exists());
}

#[test]
fn a_worker_without_a_certificate_or_without_a_node_starts_over() {
    for has_certificate in [false, true] {
        let guest = worker_after_a_failed_attempt();
        if has_certificate {
            guest.write(KUBELET_CERTIFICATE, "");
            guest.break_calls("kubectl", "annotate", 1000, "not found");
        }
        let run = guest.complete("join");
        assert_eq!(run.calls_to("kubeadm"), ["kubeadm reset --force", "kubeadm join --config kubeadm.yaml"]);
    }
}
