#!/bin/bash
# kubeadm join. Inputs: those of bootstrap.sh, discovery.conf with the cluster's address and CA, and a control plane's endpoint.
set -euo pipefail
source ./lib.sh
source ./bootstrap.sh

join() {
    kubeadm join "$@" --config kubeadm.yaml
}

if [[ ! -d pki ]]; then
    begin
    join
    finish
    exit
fi

# kubeadm gives each call to etcd two seconds, which a cluster that is busy with its last member cannot keep.
wait_for_calm() {
    local brisk=0 deadline=$((SECONDS + $(value patience) / 4))
    while ((brisk < 3 && SECONDS < deadline)); do
        if probe --max-time 2 "https://$(value endpoint)/readyz"; then ((++brisk)); else brisk=0; fi
        sleep 2
    done
}

# A control plane starts one part at a time. An API server that starts beside an etcd learner crashes and backs off,
# and takes the processor from those calls.
manifests=/etc/kubernetes/manifests
held=/var/lib/labcluster/held-manifests
in_etcd=/var/lib/labcluster/etcd-joined
later=kubelet-wait-bootstrap,control-plane-join/mark-control-plane,wait-control-plane
preparation=preflight,control-plane-prepare,check-etcd
earlier=$preparation,kubelet-start
# A further attempt waits too: the cluster is busiest right after one that failed.
wait_for_calm
if [[ ! -e $begun || ! -e $manifests/etcd.yaml ]]; then
    begin
    join --skip-phases "kubelet-start,etcd-join,control-plane-join,$later"
    # A running kubelet would start them the moment that they are written.
    mkdir -p "$held"
    mv "$manifests"/kube-*.yaml "$held"
    join --skip-phases "$preparation,$later"
elif [[ ! -e $in_etcd ]]; then
    # This node may have a vote in etcd already. A reset would wipe it, and could cost the quorum.
    join --skip-phases "$earlier,$later"
fi
touch "$in_etcd"
# A failed attempt takes the kubelet's token with it.
[[ -e /etc/kubernetes/kubelet.conf || -e /etc/kubernetes/bootstrap-kubelet.conf ]] || join phase kubelet-start

install -m 600 -t "$manifests" "$held"/kube-apiserver.yaml
wait_for_api_server
join --skip-phases "$earlier,etcd-join,wait-control-plane"
install -m 600 -t "$manifests" "$held"/kube-{controller-manager,scheduler}.yaml
share_admin_config
finish
