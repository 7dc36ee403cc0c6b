#!/bin/bash
# Waits for cloud-init to finish, and fails if it did. Its own `status --wait` costs seconds of CPU under emulation.
set -euo pipefail
source ./lib.sh

state=/var/lib/labcluster
result=/run/cloud-init/result.json
# A read that times out starts no program, as `sleep` would.
[[ -s $result ]] || exec {silence}<> <(:)
until [[ -s $result ]]; do read -rt 0.5 -u "$silence" || true; done

# Prints what the seed's network configuration names and the guest lacks. Fails if no device is up as a result.
check_devices() {
    local pattern device missing='' present='' is_up=''
    while read -r pattern; do
        for device in /sys/class/net/*/; do
            # shellcheck disable=SC2053 # The pattern may be a glob.
            [[ $device == /sys/class/net/$pattern/ || $(<"$device/address") == "$pattern" ]] && continue 2
        done
        # An alternative name will do too.
        ip link show dev "$pattern" &>/dev/null || missing+=", $pattern"
    done <"$state/devices"
    [[ -n $missing ]] || return 0
    for device in /sys/class/net/*/device; do
        device=${device%/*}
        present+=", ${device##*/} ($(<"$device/address"))"
        if (($(<"$device/flags") & 1)); then is_up=yes; fi
    done
    local problem="networkConfig names ${missing#, }, but the VM has ${present#, }"
    [[ -n $is_up ]] || fail CloudInitFailed "$problem. Correct it, then delete this LabNode to have it made again."
    echo "cloud-init-warning $problem"
}

# cloud-init only logs what it drops. The operator reads these lines with every report.
warnings() {
    local status
    status=$(tr -d '\n' </run/cloud-init/status.json)
    echo "cloud-init-status ${status:0:65536}"
    if [[ -s $state/devices ]]; then check_devices; fi
    if [[ -e quiet ]]; then
        echo cloud-init-quiet
    elif [[ $status == *'schema'* ]]; then
        # Its warning does not say which key is wrong.
        cloud-init schema --system 2>&1 | sed -n '/schema errors: /s/^/cloud-init-warning /p' | cut -c -400 || true
    fi
}

if grep -q '"errors": \[\]' "$result"; then
    warnings >"$state/cloud-init"
    exit
fi

# What user-data from a Secret prints may be secret too.
if [[ -e quiet ]]; then
    echo "The output is in /var/log/cloud-init-output.log."
else
    # Its own chatter about addresses and host keys would crowd out what failed.
    chatter='^(ci-info|[+|]|Generating public|Your (identification|public key)|The key|SHA256:)'
    grep -vE "$chatter" /var/log/cloud-init-output.log | tail -n 12 || true
fi
errors=$(sed -n '/"errors": \[/,/^ *\]/{//!p}' "$result" | tr -s ' ')
if [[ -e quiet ]]; then errors=" errors in:$(cut -d, -f1 <<<"$errors" | tr -dc 'a-z_ \n')"; fi
fail CloudInitFailed "cloud-init reported$errors. Correct the user-data, then delete this LabNode to have it made again."
