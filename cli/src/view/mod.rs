//! What the user sees of labs: the status tree, and progress.

mod progress;
mod row;
mod tree;

use anyhow::Result;
use kube::{Resource, ResourceExt};
use lab_api::{CLUSTER_LABEL, LabCluster, LabNetwork, LabNode, LabSnapshot};
pub use progress::{Goal, Waiting};
use serde_json::{Value, json};

use crate::output;
use crate::session::{Kind, Session};

/// A namespace's objects, or those of one lab.
#[derive(Default)]
pub struct Labs {
    pub clusters: Vec<LabCluster>,
    pub networks: Vec<LabNetwork>,
    pub nodes: Vec<LabNode>,
    pub snapshots: Vec<LabSnapshot>,
}

pub fn cluster_of(object: &impl Resource) -> Option<&str> {
    object.labels().get(CLUSTER_LABEL).map(String::as_str)
}

impl Labs {
    pub async fn read(session: &Session) -> Result<Self> {
        let (clusters, networks, nodes, snapshots) =
            tokio::try_join!(session.list(), session.list(), session.list(), session.list())?;
        Ok(Self { clusters, networks, nodes, snapshots })
    }

    /// One object, with what belongs to it.
    pub fn only(mut self, kind: Kind, name: &str) -> Self {
        let is = |wanted: Kind, other: Option<&str>| kind == wanted && other == Some(name);
        self.clusters.retain(|cluster| is(Kind::Cluster, cluster.metadata.name.as_deref()));
        self.nodes.retain(|node| is(Kind::Cluster, cluster_of(node)) || is(Kind::Node, node.metadata.name.as_deref()));
        self.snapshots.retain(|snapshot| {
            is(Kind::Cluster, snapshot.spec.cluster.as_ref().map(|cluster| cluster.as_str()))
                || is(Kind::Snapshot, snapshot.metadata.name.as_deref())
        });
        let interfaces = || self.nodes.iter().flat_map(|node| &node.spec.machine.interfaces);
        self.networks.retain(|network| {
            is(Kind::Cluster, cluster_of(network))
                || interfaces().any(|interface| interface.network.as_str() == network.name_any())
        });
        self
    }

    /// Without the field managers' bookkeeping, as kubectl prints them.
    pub fn objects(&self) -> Vec<Value> {
        let kinds = [json!(self.clusters), json!(self.networks), json!(self.nodes), json!(self.snapshots)];
        let mut objects: Vec<Value> =
            kinds.into_iter().flat_map(|kind| kind.as_array().cloned().unwrap_or_default()).collect();
        for metadata in objects.iter_mut().filter_map(|object| object["metadata"].as_object_mut()) {
            metadata.remove("managedFields");
        }
        objects
    }

    pub fn as_list(&self) -> Value {
        json!({"apiVersion": "v1", "kind": "List", "items": self.objects()})
    }

    pub fn as_tree(&self, width: usize) -> String {
        row::render(&tree::rows(self), width).iter().map(|line| format!("{line}\n")).collect()
    }
}

/// The terminal's, or plenty for a pipe.
fn width() -> usize {
    console::Term::stdout().size_checked().map_or(120, |(_, columns)| columns.into())
}

#[derive(clap::Args)]
pub struct Status {
    /// A cluster, a node or a snapshot. Default: all in the namespace
    name: Option<String>,
    /// Follow it until it is Ready, or stopped as asked
    #[arg(short, long, requires = "name")]
    wait: bool,
}

impl Status {
    pub async fn run(self, session: &Session) -> Result<()> {
        let mut labs = Labs::read(session).await?;
        if let Some(name) = &self.name {
            let (kind, name) = session.resolve(name, &[Kind::Cluster, Kind::Node, Kind::Snapshot]).await?;
            if self.wait {
                return Waiting::default().follow(session, kind, name, Goal::Settled).await;
            }
            labs = labs.only(kind, name);
        }
        match session.options.output {
            Some(format) => format.print(&labs.as_list()),
            None if labs.objects().is_empty() => {
                eprintln!(
                    "There are no labs in the namespace {}. `kubectl lab create NAME` makes one.",
                    session.namespace
                );
                Ok(())
            }
            None => output::write(&labs.as_tree(width())),
        }
    }
}
