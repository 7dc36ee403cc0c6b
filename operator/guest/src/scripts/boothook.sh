#!/bin/bash
# Runs early in every boot, before any of the user's cloud-init: opens the operator's channel and makes the `lab`
# account. Neither is cloud-config, so no user-data can displace them. Values come from files on the seed drive.
set -euo pipefail

state=/var/lib/labcluster
seed=/run/labcluster-seed
mount -t vfat -o ro,umask=077,X-mount.mkdir /dev/disk/by-label/CIDATA "$seed"
trap 'umount "$seed"' EXIT
instance=$(<"$seed/instance-id")
[[ -f $state/instance && $(<"$state/instance") == "$instance" ]] && exit 0

# A baked image carries the records of the VM that baked it.
rm -rf "$state"
install -d -m 700 "$state" "$state/channel"
install -m 600 -t "$state/channel" "$seed"/channel/*
install -m 600 "$seed/devices" "$seed/authorized_keys" "$state/"
install -m 644 "$state/channel/labcluster-channel.service" /etc/systemd/system/

# sshd refuses a locked account, and root's lock is the user's to set, so the channel has a root account of its own.
id labcluster &>/dev/null ||
    useradd --non-unique --uid 0 --gid 0 --no-create-home --home-dir /root --shell /bin/bash --password '*' labcluster
systemctl enable --no-reload labcluster-channel.service
systemctl start --no-block labcluster-channel.service

if [[ -s $seed/authorized_keys || -s $seed/password ]]; then
    id lab &>/dev/null || useradd --create-home --user-group --shell /bin/bash --password '*' lab
    install -d -m 700 -o lab -g lab ~lab/.ssh
    install -m 600 -o lab -g lab "$seed/authorized_keys" ~lab/.ssh/
    install -D -m 440 /dev/stdin /etc/sudoers.d/labcluster <<<'lab ALL=(ALL) NOPASSWD:ALL'
    if [[ -s $seed/password ]]; then chpasswd <<<"lab:$(<"$seed/password")"; fi
fi

# An expired key in a baked image would fail the `packages` of the user's cloud-config. prepare.sh renews it.
key=/etc/apt/keyrings/kubernetes.asc list=/etc/apt/sources.list.d/kubernetes.list
if [[ -f $key && -f $list ]]; then
    # shellcheck source=signing-key.sh
    source "$seed/signing-key.sh"
    if key_has_expired "$key"; then mv "$list" "$list.labcluster.disabled"; fi
fi
echo "$instance" >"$state/instance"
