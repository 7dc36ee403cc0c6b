#!/bin/bash
# Serves one SSH connection on the virtio port. A port has no connections of its own, and may hold bytes from the last
# one, so both ends first agree on where the stream begins.
set -eu

port=/dev/virtio-ports/dev.labcluster.channel
until [[ -e $port ]]; do sleep 0.5; done
exec 0<>"$port" 1>&0
# No SSH packet, so an operator that still holds the last connection gives it up now, and not after its keepalives.
printf '%64s\n' ''
while true; do
    if ! read -r word nonce; then
        # Reading ends at once while no operator is there, but writing blocks until one is.
        echo
        continue
    fi
    case $word in
    labcluster-hello) echo "labcluster-ready $nonce" ;;
    labcluster-start) break ;;
    esac
done

sshd=(/usr/sbin/sshd -i -f /var/lib/labcluster/channel/sshd_config)
# SELinux would otherwise move sshd to a domain that may use neither the port nor these keys.
if [[ -e /sys/fs/selinux/enforce ]]; then sshd=(runcon "$(id -Z)" "${sshd[@]}"); fi
[[ -d /run/sshd ]] || install -d -m 755 /run/sshd
echo "labcluster-started $nonce"
exec "${sshd[@]}"
