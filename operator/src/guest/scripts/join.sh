#!/bin/bash
# kubeadm join. Inputs: those of bootstrap.sh, and discovery.conf with the cluster's address and CA.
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

# A control plane starts one part at a time. An API server that starts beside an etcd learner crashes and backs off,
# and takes the processor from etcd calls to which kubeadm gives two seconds.
manifests=/etc/kubernetes/manifests
in_etcd=/var/lib/labcluster/etcd-joined
later=kubelet-wait-bootstrap,control-plane-join/mark-control-plane,wait-control-plane
earlier=preflight,control-plane-prepare,check-etcd,kubelet-start
if [[ ! -e $begun || ! -e $manifests/etcd.yaml ]]; then
    begin
    join --skip-phases "control-plane-prepare/control-plane,$later"
elif [[ ! -e $in_etcd ]]; then
    # This node may have a vote in etcd already. A reset would wipe it, and could cost the quorum.
    join --skip-phases "$earlier,$later"
fi
touch "$in_etcd"
# A failed attempt takes the kubelet's token with it.
[[ -e /etc/kubernetes/kubelet.conf || -e /etc/kubernetes/bootstrap-kubelet.conf ]] || join phase kubelet-start

join phase control-plane-prepare control-plane
mv "$manifests"/kube-{controller-manager,scheduler}.yaml .
wait_for_api_server
join --skip-phases "$earlier,etcd-join,wait-control-plane"
install -m 600 -t "$manifests" kube-{controller-manager,scheduler}.yaml
share_admin_config
finish
