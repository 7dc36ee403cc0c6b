#!/bin/bash
# Makes the keys that the operator gives the user lab those of the spec. Lines that others added stay. Inputs: authorized_keys.
set -euo pipefail
shopt -s nullglob
given=/var/lib/labcluster/authorized_keys

# Prints the keys of a file without their options and comments.
blobs() {
    grep -oE '\bAAAA[A-Za-z0-9+/]+=*' "$1" || true
}

# remove BLOBS FILE: removes the lines that have one of these keys. The file keeps its owner and its SELinux label.
remove() {
    if grep -qwFf "$1" "$2"; then
        grep -vwFf "$1" "$2" >kept || true
        cat kept >"$2"
        sync "$2"
    fi
}

# A guest that an earlier release made has no record of its seed's keys.
if [[ ! -f $given ]]; then
    seed=/run/labcluster-keys-seed
    mount -t vfat -o ro,umask=077,X-mount.mkdir /dev/disk/by-label/CIDATA "$seed"
    trap 'umount "$seed"' EXIT
    cp "$seed/authorized_keys" "$given"
fi
# Recorded before they are added, so that no interruption leaves a key that a later edit would miss.
cat authorized_keys >>"$given"
sync "$given"
blobs "$given" >earlier
blobs authorized_keys >wanted
grep -vxFf wanted earlier >dropped || true

# cloud-init gave the seed's keys to root and to the image's own user too.
for file in /root/.ssh/authorized_key[s] /home/*/.ssh/authorized_keys; do
    if [[ -f $file && ! -L $file ]]; then remove dropped "$file"; fi
done

if [[ -s authorized_keys ]]; then
    if ! id lab &>/dev/null; then
        useradd --create-home --user-group --shell /bin/bash --password '*' lab
        install -D -m 440 /dev/stdin /etc/sudoers.d/labcluster <<<'lab ALL=(ALL) NOPASSWD:ALL'
    fi
    install -d -m 700 -o lab -g lab ~lab/.ssh
    # A key's options may have changed, so its line is written anew.
    { if [[ -f ~lab/.ssh/authorized_keys ]]; then grep -vwFf wanted ~lab/.ssh/authorized_keys || true; fi; } >others
    cat authorized_keys others >all
    install -m 600 -o lab -g lab all ~lab/.ssh/authorized_keys
    sync ~lab/.ssh/authorized_keys
fi
cp authorized_keys "$given.new"
sync "$given.new"
mv "$given.new" "$given"
