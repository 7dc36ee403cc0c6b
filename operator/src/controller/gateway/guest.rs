//! A user's ways into a guest: SSH, the serial console and its logs.

use std::sync::Arc;

use russh::keys::PublicKey;
use tokio::io::AsyncWriteExt;

use super::{Service, answering, joined_to};
use crate::controller::node::NodeState;
use crate::controller::pass::Pass;
use crate::controller::state::State;
use crate::guest::redact::redact;
use crate::guest::session::{self, COMMAND_TIMEOUT, Session};
use crate::halt::{Halt, Result};

fn session(pass: &Pass) -> Result<Arc<Session>> {
    pass.context.sessions.live(&pass.key).ok_or_else(|| {
        let name = &pass.key.name;
        let message = format!(
            "there is no channel to {name}: it is off or booting, or has no cloud-init. `kubectl lab console {name}` shows its console"
        );
        Halt::stalled("NoChannel", message)
    })
}

pub async fn ssh(pass: &Pass, public_key: &str) -> Result<Service> {
    // Written out anew, so that it is one line with no options.
    let key =
        PublicKey::from_openssh(public_key).and_then(|key| PublicKey::new(key.key_data().clone(), "").to_openssh());
    let key = key.map_err(|error| Halt::stalled("InvalidKey", format!("the public key cannot be read: {error}")))?;
    let mut stream = session(pass)?.stream(include_str!("../../guest/scripts/login.sh")).await?;
    stream.write_all(format!("{key}\n").as_bytes()).await.map_err(session::Error::from)?;
    Ok(joined_to(stream))
}

pub async fn console(pass: &Pass) -> Result<Service> {
    let unmade = || Halt::stalled("NoVM", format!("{} has no VM yet", pass.key.name));
    let state = State::<NodeState>::load_own(pass).await?.ok_or_else(unmade)?;
    Ok(joined_to(state.data.site(pass).await?.hypervisor.open_console(state.owner(pass)).await?))
}

pub async fn logs(pass: &Pass, follow: bool, is_redacted: bool) -> Result<Service> {
    let command = |mode: &str| format!("set -- {mode}\n{}", include_str!("../../guest/scripts/logs.sh"));
    if follow && !is_redacted {
        return Ok(joined_to(session(pass)?.stream(&command("follow")).await?));
    }
    let text = session(pass)?.run(&command("once"), &[], COMMAND_TIMEOUT).await?;
    Ok(answering(if is_redacted { redact(&String::from_utf8_lossy(&text)).into_bytes() } else { text }))
}
