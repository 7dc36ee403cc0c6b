#!/bin/bash
# Usage, from cloud-init: recipe.sh ROLE CONTROL_PLANE_ADDRESS
# A kubeadm node as guides set it up, for the benchmark to compare with. The image has the programs already.
set -euo pipefail

modprobe -a overlay br_netfilter
sysctl -w net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
pause=$(kubeadm config images list --config /root/kubeadm.yaml | grep /pause:)
containerd config default |
    sed -e 's/SystemdCgroup = false/SystemdCgroup = true/' -e "s|sandbox_image = .*|sandbox_image = \"$pause\"|" \
        >/etc/containerd/config.toml
if [[ -d /root/tuning ]]; then
    cd /root/tuning
    # shellcheck source=/dev/null
    source ./library.sh
    spare_context_switches
    favour_control_plane
    systemctl daemon-reload
    export GOGC=400
fi
systemctl restart containerd
systemctl enable kubelet

if [[ $1 == control-plane ]]; then
    until kubeadm init --config /root/kubeadm.yaml; do kubeadm reset --force; done
    mkdir -p /srv/lab
    busybox httpd -p 8000 -h /srv/lab
    until kubeadm token create --print-join-command >/root/join; do sleep 10; done
    cp /root/join /etc/kubernetes/admin.conf /srv/lab/
else
    until join=$(curl -fsS "http://$2:8000/join"); do sleep 10; done
    until bash -c "$join"; do kubeadm reset --force; done
fi
