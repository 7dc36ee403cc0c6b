#!/bin/bash
# Makes copies of a key in /keys, and under /srv two repositories of Kubernetes 1.34 with that key's expired copy.
# The one in `early` was signed before the key was extended, and the one in `late` after the old copy had expired.
set -euo pipefail

# days_ago DAYS ARGUMENT...: gpg on that day.
days_ago() {
    gpg --quiet --batch --passphrase '' --faked-system-time "$((EPOCHSECONDS - $1 * 86400))!" "${@:2}"
}

# packages: empty ones, in deb/ and rpm/.
packages() {
    local name
    mkdir -p deb rpm tree/DEBIAN
    for name in kubeadm kubernetes-cni cri-tools; do
        printf '%s\n' "Package: $name" 'Version: 1.34.3-1.1' 'Architecture: all' 'Maintainer: test' \
            'Description: test' >tree/DEBIAN/control
        dpkg-deb --build tree deb
        printf '%s\n' "Name: $name" 'Version: 1.34.3' 'Release: 1' 'BuildArch: noarch' 'Summary: test' 'License: none' \
            %description %files >spec
        rpmbuild --quiet -bb --define "_rpmdir $PWD/rpm" spec
    done
    (cd deb && apt-ftparchive packages . >Packages && apt-ftparchive release . >../Release)
}

# publish NAME DAYS_AGO
publish() {
    local root=/srv/$1/core:/stable:/v1.34
    mkdir -p "$root"
    cp -r deb rpm "$root"
    days_ago "$2" --local-user "$fingerprint" --clearsign --output "$root/deb/InRelease" Release
    rpmsign --addsign --define '__gpg /usr/bin/gpg' --define "_gpg_name $fingerprint" \
        --define "_gpg_sign_cmd_extra_args --faked-system-time $((EPOCHSECONDS - $2 * 86400))!" "$root"/rpm/noarch/*.rpm
    createrepo_c --quiet "$root/rpm"
    cp /keys/stale "$root/deb/Release.key"
    cp /keys/stale "$root/rpm/repodata/repomd.xml.key"
}

mkdir /keys /work
cd /work
packages
days_ago 800 --quick-generate-key kubernetes rsa2048 sign 790d
fingerprint=$(gpg --list-keys --with-colons | grep -m1 ^fpr | cut -d: -f10)
gpg --armor --export >/keys/stale
publish early 100
days_ago 20 --quick-set-expire "$fingerprint" 800d
gpg --armor --export >/keys/extended
publish late 2
days_ago 800 --quick-generate-key stranger ed25519 sign never
gpg --armor --export stranger >/keys/stranger
