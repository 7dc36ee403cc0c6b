#!/bin/sh
# Usage: bootstrap.sh [RUSTUP_COMPONENT...]
# Installs what cargo needs to build the workspace. The test bed installs everything else.
set -eu

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# The distribution and those that it is like. PATH does not tell: on Fedora the test bed installs apt, to build guests.
distributions() {
    # shellcheck source=/dev/null
    (. /etc/os-release && echo " ${ID-} ${ID_LIKE-} ")
}

if ! command -v cc >/dev/null || ! pkg-config --exists libvirt 2>/dev/null; then
    case $(distributions) in
    *" debian "* | *" ubuntu "*)
        echo "installing with apt: gcc libc6-dev pkg-config libvirt-dev"
        as_root apt-get -qq update || echo "carrying on, since one broken source need not matter"
        as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 \
            install --no-install-recommends gcc libc6-dev pkg-config libvirt-dev
        ;;
    *" fedora "* | *" rhel "*)
        echo "installing with dnf: gcc pkgconf-pkg-config libvirt-devel"
        as_root dnf install -y gcc pkgconf-pkg-config libvirt-devel
        ;;
    *)
        echo "install a C compiler, pkg-config and libvirt's development files, and run this again" >&2
        exit 1
        ;;
    esac
fi

for component in "$@"; do
    cargo "${component#rust}" --version >/dev/null 2>&1 || rustup component add "$component"
done
