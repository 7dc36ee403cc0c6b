#!/bin/bash
# kubeadm init, in two halves. The controller manager and the scheduler crash and back off if the API server is slow to
# start, and compete with it meanwhile, so they start only once it is ready. Inputs: those of bootstrap.sh.
set -euo pipefail
source ./lib.sh
source ./bootstrap.sh

begin
later=control-plane/controller-manager,control-plane/scheduler,wait-control-plane,upload-config,upload-certs
later+=,mark-control-plane,bootstrap-token,kubelet-finalize,addon,show-join-command
kubeadm init --config kubeadm.yaml --skip-phases "$later"
wait_for_api_server
kubeadm init --config kubeadm.yaml --skip-token-print \
    --skip-phases preflight,certs,kubeconfig,etcd,control-plane/apiserver,kubelet-start,show-join-command
share_admin_config
finish
