//! The commands that edit an object and then wait for the operator.

use std::path::PathBuf;

use anyhow::{Context, Result};
use k8s_openapi::NamespaceResourceScope;
use kube::api::{Patch, PatchParams, PostParams};
use lab_api::lifecycle::Power;
use lab_api::{LabCluster, LabNode, LabSnapshot};
use serde_json::{Value, json};

use crate::output::Format;
use crate::session::{Kind, Object, Options, Session};
use crate::view::{Goal, Waiting};

const MANAGER: &str = "kubectl-lab";

pub fn manifest(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "labcluster.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": pruned(spec)})
}

/// Without nulls, and without the maps and lists that only held those.
fn pruned(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let is_empty = |value: &Value| value.is_null() || *value == json!({}) || *value == json!([]);
    fields.into_iter().map(|(name, field)| (name, pruned(field))).filter(|(_, field)| !is_empty(field)).collect()
}

pub async fn apply<K: Object<Scope = NamespaceResourceScope>>(
    session: &Session,
    name: &str,
    manifest: &Value,
) -> Result<K> {
    Ok(session.api::<K>().patch(name, &PatchParams::apply(MANAGER), &Patch::Apply(manifest)).await?)
}

async fn create<K: Object<Scope = NamespaceResourceScope>>(session: &Session, manifest: Value) -> Result<()> {
    let params = PostParams { field_manager: Some(MANAGER.into()), ..Default::default() };
    session.api::<K>().create(&params, &serde_json::from_value(manifest)?).await?;
    Ok(())
}

async fn patch_spec(session: &Session, kind: Kind, name: &str, spec: Value) -> Result<()> {
    let (params, patch) = (
        PatchParams { field_manager: Some(MANAGER.into()), ..Default::default() },
        Patch::Merge(json!({"spec": spec})),
    );
    match kind {
        Kind::Cluster => drop(session.api::<LabCluster>().patch(name, &params, &patch).await?),
        _ => drop(session.api::<LabNode>().patch(name, &params, &patch).await?),
    }
    Ok(())
}

#[derive(clap::Args)]
pub struct Create {
    name: String,
    /// How many workers. Default: 2
    #[arg(long)]
    workers: Option<u32>,
    /// 1, 3 or 5. Default: 1
    #[arg(long)]
    control_planes: Option<u32>,
    /// Such as 1.34 or 1.34.3
    #[arg(long)]
    kubernetes_version: Option<String>,
    /// A LabImage, or a name from the catalogue
    #[arg(long)]
    image: Option<String>,
    /// CPUs of each worker
    #[arg(long)]
    cpus: Option<u32>,
    /// Memory of each worker, such as 2Gi
    #[arg(long)]
    memory: Option<String>,
    /// Disk of each node, such as 40Gi
    #[arg(long)]
    disk: Option<String>,
    #[arg(long, value_parser = ["bridge", "calico", "flannel", "none"])]
    cni: Option<String>,
    /// A LabHost
    #[arg(long)]
    host: Option<String>,
    /// Hibernate after this long, such as 8h
    #[arg(long)]
    ttl: Option<String>,
    /// A file of public keys that may log in
    #[arg(long, value_name = "FILE")]
    ssh_key: Option<PathBuf>,
    /// Print the manifest, and create nothing
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "client", value_parser = ["client"])]
    dry_run: Option<String>,
    #[command(flatten)]
    waiting: Waiting,
}

impl Create {
    fn manifest(&self) -> Result<Value> {
        let read =
            |file: &PathBuf| std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()));
        let keys = self.ssh_key.as_ref().map(read).transpose()?.unwrap_or_default();
        anyhow::ensure!(!keys.contains("PRIVATE KEY"), "--ssh-key takes the public key, whose name ends in .pub");
        let spec = json!({
            "kubernetesVersion": self.kubernetes_version,
            "image": self.image,
            "host": {"name": self.host},
            "controlPlane": {"replicas": self.control_planes, "disk": self.disk},
            "workers": {"replicas": self.workers, "cpus": self.cpus, "memory": self.memory, "disk": self.disk},
            "cni": {"type": self.cni},
            "ttl": {"after": self.ttl},
            "sshAuthorizedKeys": keys.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).collect::<Vec<_>>(),
        });
        Ok(manifest("LabCluster", &self.name, spec))
    }

    pub async fn run(self, options: &Options) -> Result<()> {
        let mut manifest = self.manifest()?;
        if self.dry_run.is_some() {
            options.namespace.iter().for_each(|namespace| manifest["metadata"]["namespace"] = json!(namespace));
            return options.output.unwrap_or(Format::Yaml).print(&manifest);
        }
        let session = options.connect().await?;
        // Applying again with fewer flags would take the others back, and could remove nodes.
        match session.api::<LabCluster>().get_opt(&self.name).await? {
            None => create::<LabCluster>(&session, manifest).await?,
            Some(existing) if json!(existing.spec) == manifest["spec"] => {}
            Some(_) => anyhow::bail!(
                "the cluster {0} exists with another spec; change it with `kubectl edit labcluster {0}`",
                self.name
            ),
        }
        self.waiting.follow(&session, Kind::Cluster, &self.name, Goal::Ready).await?;
        self.waiting.hint(&session, &format!("Use it with: kubectl lab kubeconfig {} --merge", self.name))
    }
}

#[derive(clap::Args)]
pub struct Switch {
    /// A cluster or a node
    name: String,
    #[command(flatten)]
    waiting: Waiting,
}

impl Switch {
    pub async fn run(self, session: &Session, power: Power) -> Result<()> {
        let (kind, name) = session.resolve(&self.name, &[Kind::Cluster, Kind::Node]).await?;
        patch_spec(session, kind, name, json!({"power": power})).await?;
        self.waiting
            .follow(session, kind, name, if power == Power::Running { Goal::Ready } else { Goal::Resting })
            .await
    }
}

#[derive(clap::Args)]
pub struct Snapshot {
    cluster: String,
    /// The snapshot's name. Default: the cluster's, with the time
    name: Option<String>,
    /// Also capture the plain VMs with this label
    #[arg(short = 'l', long, value_name = "KEY=VALUE", value_delimiter = ',')]
    selector: Vec<String>,
    #[command(flatten)]
    waiting: Waiting,
}

impl Snapshot {
    pub async fn run(self, session: &Session) -> Result<()> {
        session.get::<LabCluster>(&self.cluster).await?;
        let name = self.name.unwrap_or_else(|| {
            format!("{}-{}", self.cluster, k8s_openapi::jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"))
        });
        let labels = self
            .selector
            .iter()
            .map(|label| label.split_once('=').with_context(|| format!("--selector: write {label} as KEY=VALUE")));
        let labels: Value = labels.collect::<Result<_>>()?;
        create::<LabSnapshot>(
            session,
            manifest("LabSnapshot", &name, json!({"cluster": self.cluster, "selector": {"matchLabels": labels}})),
        )
        .await?;
        self.waiting.follow(session, Kind::Snapshot, &name, Goal::Ready).await
    }
}

#[derive(clap::Args)]
pub struct Restore {
    /// A cluster or a plain VM. All that it has written since the snapshot is lost
    name: String,
    snapshot: String,
    #[command(flatten)]
    waiting: Waiting,
}

impl Restore {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (kind, name) = session.resolve(&self.name, &[Kind::Cluster, Kind::Node]).await?;
        session.get::<LabSnapshot>(&self.snapshot).await?;
        let restore = json!({"snapshot": self.snapshot, "id": format!("lab-{}", crate::gateway::random_hex::<4>()?)});
        patch_spec(session, kind, name, json!({"restore": restore})).await?;
        self.waiting.follow(session, kind, name, Goal::Settled).await
    }
}

#[derive(clap::Args)]
pub struct Fork {
    snapshot: String,
    /// The new cluster's name
    name: String,
    /// Hibernate after this long, such as 8h
    #[arg(long)]
    ttl: Option<String>,
    #[command(flatten)]
    waiting: Waiting,
}

impl Fork {
    pub async fn run(self, session: &Session) -> Result<()> {
        session.get::<LabSnapshot>(&self.snapshot).await?;
        let spec = json!({"fromSnapshot": self.snapshot, "ttl": {"after": self.ttl}});
        create::<LabCluster>(session, manifest("LabCluster", &self.name, spec)).await?;
        self.waiting.follow(session, Kind::Cluster, &self.name, Goal::Ready).await
    }
}

#[derive(clap::Args)]
pub struct Delete {
    /// Clusters, nodes or snapshots. Write KIND/NAME where two share a name
    #[arg(required = true)]
    names: Vec<String>,
    #[command(flatten)]
    waiting: Waiting,
}

impl Delete {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (mut found, params) = (Vec::new(), Default::default());
        for name in &self.names {
            found.push(session.resolve(name, &[Kind::Cluster, Kind::Node, Kind::Snapshot]).await?);
        }
        for (kind, name) in &found {
            match kind {
                Kind::Cluster => drop(session.api::<LabCluster>().delete(name, &params).await?),
                Kind::Node => drop(session.api::<LabNode>().delete(name, &params).await?),
                Kind::Snapshot => drop(session.api::<LabSnapshot>().delete(name, &params).await?),
            }
        }
        for (kind, name) in found {
            self.waiting.follow(session, kind, name, Goal::Gone).await?;
            self.waiting.hint(session, &format!("{}/{name} is deleted", kind.word()))?;
        }
        Ok(())
    }
}
