//! `orphans`: what is on a host under our marks, and has no object left.

use anyhow::Result;
use kube::api::PostParams;
use kube::{Api, ResourceExt};
use lab_api::LabHost;
use lab_api::gateway::{Orphan, Request};
use lab_api::host::DEFAULT_HOST;
use serde_json::json;

use crate::session::Session;
use crate::{gateway, output};

/// Names that fit in one request's header.
const BATCH: usize = 100;

/// The default host needs no object, but reports and takes tickets only through one. An empty one changes nothing.
pub async fn hosts(session: &Session) -> Result<Vec<LabHost>> {
    let api = Api::<LabHost>::all(session.client.clone());
    let mut hosts = api.list(&Default::default()).await?.items;
    if hosts.iter().all(|host| host.name_any() != DEFAULT_HOST) {
        hosts.insert(0, api.create(&PostParams::default(), &LabHost::new(DEFAULT_HOST, Default::default())).await?);
    }
    Ok(hosts)
}

#[derive(clap::Args)]
pub struct Orphans {
    /// The LabHost
    #[arg(long, default_value = DEFAULT_HOST)]
    host: String,
    /// Those of this management cluster instead, which must no longer exist
    #[arg(long, value_name = "ID")]
    manager: Option<String>,
    /// Remove them, with their disks, without asking
    #[arg(long)]
    yes: bool,
}

impl Orphans {
    async fn sweep(&self, session: &Session, remove: &[Orphan]) -> Result<Vec<Orphan>> {
        let request = Request::Orphans { remove: remove.iter().map(|orphan| orphan.name.clone()).collect() };
        let answer = gateway::fetch(session, Api::<LabHost>::all(session.client.clone()), &self.host, &request).await?;
        Ok(serde_json::from_slice(&answer)?)
    }

    pub async fn run(self, session: &Session) -> Result<()> {
        hosts(session).await?;
        let (found, others): (Vec<_>, Vec<_>) =
            self.sweep(session, &[]).await?.into_iter().partition(|orphan| orphan.other_manager == self.manager);
        match session.options.output {
            Some(format) => format.print(&found)?,
            None if found.is_empty() => output::line(format_args!("The host {} has no orphans.", self.host))?,
            None => {
                for Orphan { kind, name, namespace, object, .. } in &found {
                    output::line(format_args!(
                        "{:8}  {name}  (was {namespace}/{object})",
                        json!(kind).as_str().unwrap_or_default()
                    ))?;
                }
            }
        }
        for manager in
            others.iter().filter_map(|orphan| orphan.other_manager.as_ref()).collect::<std::collections::BTreeSet<_>>()
        {
            eprintln!(
                "The management cluster {0} has labs here too. If it is gone, add --manager {0}.",
                output::printable(manager)
            );
        }
        let may_ask = session.options.output.is_none() && std::io::IsTerminal::is_terminal(&std::io::stdin());
        if found.is_empty()
            || !(self.yes || (may_ask && output::confirm(&format!("Remove these {}, with their data?", found.len()))?))
        {
            return Ok(());
        }
        for batch in found.chunks(BATCH) {
            self.sweep(session, batch).await?;
        }
        eprintln!("Removed {}.", found.len());
        Ok(())
    }
}
