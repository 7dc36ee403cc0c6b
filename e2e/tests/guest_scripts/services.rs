//! The scripts beside a real system's sshd, NetworkManager and systemd units.

use crate::system::System;

#[test]
fn a_login_works_after_the_guests_own_sshd_has_stopped() {
    let output = System::new().complete(
        r#"mkdir -p /var/lib/labcluster/channel
        for key in /var/lib/labcluster/channel/host_key client; do ssh-keygen -q -t ed25519 -N '' -f $key; done
        echo 'cat client.pub - | bash login.sh' >proxy
        rm -rf /run/sshd
        ssh -i client -o BatchMode=yes -o StrictHostKeyChecking=no -o 'ProxyCommand=bash proxy' lab@guest 'echo I am $USER'"#,
    );
    assert!(output.contains("I am lab"), "{output}");
}

#[test]
fn automatic_upgrades_are_off_at_later_boots() {
    const STATES: &str =
        "systemctl is-enabled apt-daily.timer apt-daily-upgrade.timer unattended-upgrades.service || true";
    let system = System::new();
    assert_eq!(system.complete(STATES), "enabled\n".repeat(3));
    system.complete("source ./packages.sh; disable_automatic_upgrades");
    assert_eq!(system.complete(STATES), "masked\n".repeat(3));
}

#[test]
fn systemd_takes_every_line_of_the_channels_unit() {
    let verify = "cp labcluster-channel.service /etc/systemd/system; systemd-analyze verify labcluster-channel.service";
    assert_eq!(System::new().complete(verify), "");
}
