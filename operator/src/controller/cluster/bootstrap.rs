//! Gives each node its bootstrap Secret when its turn has come, and takes it away when kubeadm has succeeded.

use k8s_openapi::api::core::v1::{Node, Secret};
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use lab_api::node::Bootstrap as Stage;

use super::{Build, Live, membership};
use crate::controller::node::bootstrap_secret;
use crate::controller::secrets::text_of;
use crate::guest::kubeadm::{self, Bootstrap};
use crate::guest::patience;
use crate::halt::{Halt, Result};
use crate::pki::Token;
use crate::plan::members::{Init, Member, Turn, turn};
use crate::workload::tokens;

impl Build<'_> {
    fn stage_of(&self, member: &Member) -> Option<Stage> {
        self.machines
            .get(&member.name)
            .filter(|node| node.metadata.deletion_timestamp.is_none())?
            .status
            .as_ref()?
            .bootstrap
    }

    fn is_awaiting(&self, member: &Member, wanted: Turn) -> bool {
        self.stage_of(member) == Some(Stage::Awaiting) && turn(member, self.members(), self.state.data.init) == wanted
    }

    fn bootstrap<'a>(&'a self, member: &'a Member) -> Result<Bootstrap<'a>> {
        let pool = self.wanted.pool(&member.pool).ok_or_else(|| Halt::following("Removing", "its pool is gone"))?;
        let address = self.address_of(member);
        if address.is_none() && !pool.machine.is_windows() {
            let wait = Halt::waiting(
                "NoAddress",
                format!("waiting for {} to get an address", member.name),
                patience(1, self.emulated),
            );
            return Err(wait.advise("Check the network's DHCP server, or give the node an address"));
        }
        Ok(Bootstrap {
            wanted: self.wanted,
            chosen: &self.chosen,
            pool,
            member,
            address,
            keys: &self.keys,
            emulated: self.emulated,
        })
    }

    fn token_expiry(&self) -> Timestamp {
        Timestamp::from_second((Timestamp::now() + patience(15, self.emulated)).as_second()).unwrap_or_default()
    }

    fn is_fresh(&self, token: &Token) -> bool {
        token.expires > Timestamp::now() + patience(15, self.emulated) / 2
    }
}

/// Succeeds once `kubeadm init` has.
pub async fn initialize(build: &mut Build<'_>) -> Result<()> {
    let pass = build.pass;
    for position in 0..build.members().len() {
        let member = &build.members()[position];
        if member.is_control_plane() && build.stage_of(member) == Some(Stage::Done) {
            (build.state.data.members[position].joined, build.state.data.init) = (true, Init::Done);
        }
    }
    if build.staying().any(|member| build.is_awaiting(member, Turn::Init)) {
        build.state.data.init = Init::Started;
    }
    build.state.save(pass).await?;

    for member in build.staying() {
        let name = bootstrap_secret(&member.name);
        if build.is_awaiting(member, Turn::Lost) {
            let message = format!(
                "{} was made anew, and its part of etcd went with its old disk. Delete this LabCluster and create it again",
                member.name
            );
            return Err(Halt::stalled("ControlPlaneLost", message));
        } else if build.is_awaiting(member, Turn::Init) {
            pass.secrets()
                .write(&name, pass.secrets().get(&name).await?.as_ref(), build.bootstrap(member)?.init_secret().into())
                .await?;
        } else if member.is_control_plane() && member.index == 0 && member.joined {
            pass.secrets().delete_if_ours(&name).await?;
        } else if build.is_windows(member)
            && build.state.data.init != Init::Done
            && build.stage_of(member) == Some(Stage::Awaiting)
        {
            // Its seed needs a token before there is an API to know it. `join` registers that later.
            if pass.secrets().get(&name).await?.is_none() {
                let secret = build.bootstrap(member)?.join_secret(&Token::generate(Timestamp::UNIX_EPOCH)?);
                pass.secrets().write(&name, None, secret.into()).await?;
            }
        }
    }
    if build.state.data.init == Init::Done {
        return Ok(());
    }
    membership::control_plane_machines(build).and(Err(Halt::following("Initializing", "waiting for kubeadm init")))
}

pub async fn join_all(build: &Build<'_>, live: &Live) -> Result<()> {
    let mut results = Vec::new();
    for member in build.staying() {
        results.push(join(build, live, member).await);
    }
    Halt::first_of(results)
}

/// Each join has a short-lived token of its own, so one works however old the cluster is.
async fn join(build: &Build<'_>, live: &Live, member: &Member) -> Result<()> {
    let (secrets, client, name) = (build.pass.secrets(), &live.lab.client, bootstrap_secret(&member.name));
    let (stage, has_node) = (build.stage_of(member), live.nodes.contains_key(&member.name));
    // Windows reports nothing, so its Node is the only sign that it has joined.
    let windows_booted = build.is_windows(member) && stage == Some(Stage::Running);
    let done = stage == Some(Stage::Done) || (windows_booted && has_node);
    if !done && !windows_booted && !build.is_awaiting(member, Turn::Join) {
        return Ok(());
    }
    let existing = secrets.get(&name).await?;
    let token = match existing.as_ref().and_then(token_in) {
        Some(token) if done => {
            tokens::revoke(client, &token).await?;
            return secrets.delete_if_ours(&name).await;
        }
        None if done || windows_booted => return Ok(()),
        Some(token) if build.is_fresh(&token) => token,
        issued => {
            if issued.is_none() && has_node {
                // Left by the VM that this one replaces; kubeadm refuses to join over it.
                crate::delete_if_present(&Api::<Node>::all(client.clone()), &member.name).await?;
            }
            // The value stays and only its end moves, because a seed may hold it.
            let expires = build.token_expiry();
            let token = issued.map_or_else(|| Token::generate(expires), |token| Ok(Token { expires, ..token }))?;
            let secret = build.bootstrap(member)?.join_secret(&token);
            tokens::register(client, &token, &member.name).await?;
            return secrets.write(&name, existing.as_ref(), secret.into()).await.map(drop);
        }
    };
    secrets.write(&name, existing.as_ref(), build.bootstrap(member)?.join_secret(&token).into()).await.map(drop)
}

fn token_in(secret: &Secret) -> Option<Token> {
    Some(Token {
        value: text_of(secret, kubeadm::TOKEN)?.into(),
        expires: text_of(secret, kubeadm::EXPIRES)?.parse().ok()?,
    })
}
