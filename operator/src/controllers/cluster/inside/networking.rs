//! The pod network, Services and cluster DNS.

use k8s_openapi::api::apps::v1::DaemonSet;
use kube::{Api, Client};
use lab_api::kubeadm::ProxyMode;
use lab_api::manifest::CniType;
use lab_api::status::Reason;
use lab_plan::cluster::{ClusterObservation, ClusterView};
use serde_json::Value;

use super::manifests::Revision;
use crate::controllers::cluster::provisioned::Cluster;
use crate::runtime::{NotReady, Ready, Result};
use crate::services::lab::connection::LabClient;
use crate::services::lab::{cni_manifests as cni, cni_windows, dns};
use crate::services::manifests::{calico_crds, cni_manifest};

/// Ends the stored identity of a CNI that was applied with its Windows parts.
const WITH_WINDOWS: &str = " with Windows";
const FIELD: &str = "spec.cni";

pub async fn ensure(cluster: &mut Cluster<'_>, observed: &ClusterObservation, lab: &LabClient) -> Result<Ready> {
    let (agents, message) = match cluster.wanted.cni() {
        CniType::None => {
            return Ok(Ready::new(
                Reason::NoCNI,
                "no CNI is installed, as asked; Nodes are not Ready until you install one",
            ));
        }
        CniType::Bridge => (None, "the bridge CNI carries pod traffic"),
        CniType::Calico => (Some((cni::CALICO_NAMESPACE, cni::CALICO_DAEMON_SET)), "Calico runs on every node"),
        CniType::Flannel => (Some((cni::FLANNEL_NAMESPACE, cni::FLANNEL_DAEMON_SET)), "Flannel runs on every node"),
    };
    let policy = match cluster.wanted.enforces_policy() {
        true if cluster.wanted.has_windows() => ", and NetworkPolicy is enforced on the Linux nodes",
        true => ", and NetworkPolicy is enforced",
        false if cluster.wanted.cni() == CniType::Calico => "",
        false => ", and NetworkPolicy is not enforced, as spec.provide asks",
    };
    install(cluster, lab).await.map_err(|why| why.about(FIELD))?;
    let view = cluster.view(observed);
    let checks = async {
        await_agents(view, &lab.client, agents).await?;
        Ok(dns::ready_containers(&lab.client).await?)
    };
    let containers = cluster.ask(checks).await?;

    let mut sightings = view.state.contents.dns.clone();
    let boot_of = |node: &str| view.boot_of(view.roster().members.iter().find(|member| member.node == node)?).cloned();
    let is_serving = sightings.update(&containers, boot_of);
    let wait = pods_awaited(view, Reason::WaitingForDNS, "kube-system", "waiting for a CoreDNS pod to be ready".into());
    cluster.state.data.contents.dns = sightings;
    cluster.state.save().await?;
    if is_serving { Ok(Ready::new(Reason::Serving, format!("{message}{policy}"))) } else { Err(wait) }
}

async fn install(cluster: &mut Cluster<'_>, lab: &LabClient) -> Result<()> {
    let (objects, downloads) = (&cluster.cx.objects, &cluster.cx.services.downloads);
    if let Some(crds) = calico_crds(objects, &cluster.wanted.spec.cni, FIELD).await? {
        let revision = Revision { name: "cni/crds".into(), identity: crds.identity(), is_secret: false };
        if revision.is_due(cluster) {
            revision.apply(cluster, lab, &crds.objects(downloads, Vec::new()).await?).await?;
        }
    }
    let Some(manifest) = cni_manifest(objects, &cluster.wanted.spec.cni, FIELD).await? else { return Ok(()) };
    // The Tigera operator refuses an Installation that loses its Windows settings again.
    let had_windows =
        cluster.state.data.contents.applied.get("cni").is_some_and(|identity| identity.ends_with(WITH_WINDOWS));
    let windows = had_windows || cluster.wanted.has_windows();
    let identity = manifest.identity() + if windows { WITH_WINDOWS } else { "" };
    let revision = Revision { name: "cni".into(), identity, is_secret: false };
    if revision.is_due(cluster) {
        let adapted = adapt(cluster, manifest.objects(downloads, Vec::new()).await?, windows)?;
        revision.apply(cluster, lab, &adapted).await?;
    }
    Ok(())
}

/// A CNI's own manifest, with this lab's settings.
fn adapt(cluster: &Cluster, mut objects: Vec<Value>, windows: bool) -> Result<Vec<Value>> {
    let (wanted, chosen) = (&cluster.wanted, &cluster.chosen);
    let (pods, nftables) = (wanted.pod_cidr.to_string(), wanted.kubeadm.kube_proxy.mode == Some(ProxyMode::Nftables));
    let invalid = |problem| NotReady::stalled(Reason::InvalidManifest, problem);
    if wanted.cni() == CniType::Flannel {
        cni::set_flannel_network(&mut objects, &pods, nftables).map_err(invalid)?;
        // In every lab, because a running Flannel would not take these settings when a Windows pool is added.
        cni_windows::adapt_flannel(&mut objects)
            .or_else(|problem| if windows { Err(invalid(problem)) } else { Ok(()) })?;
    }
    if windows {
        objects.extend(cni_windows::objects(&cni_windows::Settings {
            cni: wanted.cni(),
            version: chosen.version,
            pod_cidr: wanted.pod_cidr,
            service_cidr: wanted.service_cidr,
            api_host: &chosen.endpoint.host,
            api_port: chosen.endpoint.port,
        }));
    }
    if wanted.cni() == CniType::Calico {
        let mut installation = cni::calico_installation(&pods, nftables);
        if windows {
            cni_windows::adapt_calico_installation(&mut installation, &wanted.service_cidr.to_string());
        }
        objects.push(installation);
    }
    Ok(objects)
}

/// `agents` is the namespace and the name of the CNI's DaemonSet for Linux.
async fn await_agents(view: ClusterView<'_>, client: &Client, agents: Option<(&str, &str)>) -> Result<()> {
    let awake = || view.staying().filter(|member| view.is_awake(member));
    let windows = awake().filter(|member| view.is_windows(member)).count();
    let linux = awake().count() - windows;
    if let Some(agents) = agents {
        daemon_set(view, client, agents, linux, Reason::WaitingForCNI).await?;
    }
    for agents in cni_windows::daemon_sets(view.wanted.cni()).into_iter().filter(|_| windows > 0) {
        daemon_set(view, client, agents, windows, Reason::WaitingForCNI).await?;
    }
    // Some people replace kube-proxy, so only one that is there is awaited.
    if Api::<DaemonSet>::namespaced(client.clone(), "kube-system").get_metadata_opt("kube-proxy").await?.is_some() {
        daemon_set(view, client, ("kube-system", "kube-proxy"), linux, Reason::WaitingForKubeProxy).await?;
    }
    Ok(())
}

async fn daemon_set(
    view: ClusterView<'_>,
    client: &Client,
    (namespace, name): (&str, &str),
    nodes: usize,
    reason: Reason,
) -> Result<()> {
    let set = Api::<DaemonSet>::namespaced(client.clone(), namespace).get_opt(name).await?;
    let resting = view.roster().members.iter().filter(|member| !view.is_awake(member)).count() as i32;
    let message = match set.and_then(|set| set.status) {
        Some(status) => {
            // Its own count lags behind nodes that come and go.
            let (ready, due) = (status.number_ready, (status.desired_number_scheduled - resting).max(nodes as i32));
            if ready >= due {
                return Ok(());
            }
            format!("waiting for {name}, which is ready on {ready} of {due} nodes")
        }
        None => format!("waiting for the DaemonSet {namespace}/{name} to be created"),
    };
    Err(pods_awaited(view, reason, namespace, message))
}

fn pods_awaited(view: ClusterView, reason: Reason, namespace: &str, message: String) -> NotReady {
    let advice = format!("In the lab, look at `kubectl -n {namespace} get pods`");
    NotReady::waiting(reason, message).timeout(view.tuning.timeout(10)).advise(advice)
}
