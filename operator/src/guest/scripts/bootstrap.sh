# shellcheck shell=bash
# What init and join share. Inputs: kubeadm.yaml, patience, and the files of a control plane under pki/.

begun=/var/lib/labcluster/kubeadm-begun

# begin: clears what a failed attempt left, and puts the given certificates in place.
begin() {
    if [[ -e $begun ]]; then kubeadm reset --force >/dev/null 2>&1 || true; fi
    touch "$begun"
    if [[ -d pki ]]; then
        mkdir -p /etc/kubernetes
        cp -r pki /etc/kubernetes/
    fi
}

api_server_is_ready() {
    # The bytes of a healthy answer are enough here; kubeadm checks the certificate next.
    [[ $(curl --silent --insecure --noproxy '*' --max-time 20 https://127.0.0.1:6443/readyz) == ok ]]
}

wait_for_api_server() {
    local deadline=$((SECONDS + $(value patience)))
    until api_server_is_ready; do
        if ((SECONDS > deadline)); then
            tail -qn 4 /var/log/pods/kube-system_{etcd,kube-apiserver}-*/*/*.log 2>/dev/null ||
                journalctl --unit kubelet --lines 8 --output cat --no-pager
            fail APIServerNotStarting "The API server was not ready after $(value patience) seconds. Check spec.kubeadm."
        fi
        sleep 3
    done
}

# finish: the operator records success for good, so it must survive a power cut.
finish() {
    sync
}
