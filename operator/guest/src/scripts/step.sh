# shellcheck shell=bash
# Runs steps detached, and keeps a record of each. The operator sends this text as the SSH command.
#   status                              prints: name attempt inputs outcome age [failed-exit base64-output]
#                                       and then `boot ID`, cloud-init.sh's lines and, on a control plane, `certificate PEM`
#   start NAME ATTEMPT INPUTS SECONDS   takes a tar of NAME.sh and its inputs on standard input
#   wait NAME                           returns when the step is not running
set -eu
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
records=/var/lib/labcluster/steps
# In memory: inputs, which hold keys and go when the step ends, and what is known of attempts since the last boot.
work=/run/labcluster

report() {
    local name=${1##*/} attempt inputs code=interrupted ended=$EPOCHSECONDS failure=
    read -r attempt inputs <"$1/started" || return 0
    if [[ -s $1/exit ]]; then
        read -r code ended <"$1/exit"
    elif [[ -e $work/$name.lock ]] && ! flock -sn "$work/$name.lock" true; then
        code=running
    elif [[ -s $work/$name.exit ]]; then
        read -r code ended <"$work/$name.exit"
    fi
    if [[ $code != 0 && -s $work/$name.failed-exit ]]; then
        failure="$(<"$work/$name.failed-exit") $(base64 -w0 "$work/$name.failed-output")"
    fi
    echo "$name $attempt $inputs $code $((EPOCHSECONDS - ended)) $failure"
}

run() {
    local record=$records/$1 code=0
    cd "$work/$1"
    (umask 022 && timeout --kill-after 30 "$2" bash "$1.sh") >"$work/$1.output" 2>&1 9>&- || code=$?
    if ((code == 124)); then echo "The step did not finish within $2 seconds." >>"$work/$1.output"; fi
    if ((code != 0)); then
        tail -c 8192 "$work/$1.output" >"$work/$1.failed-output"
        echo "$code" >"$work/$1.failed-exit"
    fi
    echo "$code $EPOCHSECONDS" >"$work/$1.exit"
    # The disk may be full, which is when the copy in memory matters most.
    cp "$work/$1.output" "$record/output" || true
    if ((code == 0)); then echo "$code $EPOCHSECONDS" >"$record/exit" || true; fi
    rm -rf "${work:?}/$1"
}

case $1 in
status)
    for record in "$records"/*; do
        if [[ -s $record/started ]]; then report "$record"; fi
    done
    echo "boot $(</proc/sys/kernel/random/boot_id)"
    if [[ -s /var/lib/labcluster/cloud-init ]]; then printf '%s\n' "$(</var/lib/labcluster/cloud-init)"; fi
    if [[ -r /etc/kubernetes/pki/apiserver.crt ]]; then
        certificate=$(</etc/kubernetes/pki/apiserver.crt)
        echo "certificate ${certificate//$'\n'/|}"
    fi
    # Seconds since 1970, by which the operator finds a wrong clock.
    echo "time $EPOCHREALTIME"
    ;;
start)
    umask 077
    # Each program costs a resumed emulated guest a tenth of a second, so a first attempt starts few.
    mkdir -p "$records/$2" "$work"
    exec 9>"$work/$2.lock"
    flock -w 5 9
    [[ ! -e $work/$2 ]] || rm -rf "${work:?}/$2"
    mkdir "$work/$2"
    tar -xm -C "$work/$2"
    if [[ -e $records/$2/started ]]; then
        rm -f "$records/$2/exit" "$work/$2.exit"
        if (($3 == 1)); then rm -f "$work/$2.failed-exit"; fi
    fi
    echo "$3 $4" >"$records/$2/started"
    run "$2" "$5" </dev/null >/dev/null 2>&1 &
    ;;
wait)
    flock -s "$work/$2.lock" true
    ;;
esac
