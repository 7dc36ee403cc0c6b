//! What the operator keeps up inside a lab whose API answers: its Nodes' labels, its pod network, its cloud and its add-ons.

mod addons;
mod cloud;
mod health;
mod manifests;
mod networking;

use std::net::Ipv4Addr;

use k8s_openapi::api::core::v1::Node;
use kube::Api;
use kube::api::{Patch, PatchParams};
use lab_api::manifest::CniType;

use super::observe::{LiveApi, Observed};
use super::provisioned::Cluster;
use crate::runtime::kube_errors::ignore_not_found;
use crate::runtime::{Ready, Result};
use crate::services::lab::nodes::alignment;

pub struct Inside {
    pub leases: Result<()>,
    pub nodes: Result<()>,
    pub networking: Result<Ready>,
    pub addons: Result<Ready>,
    /// Nothing while they are unknown.
    pub load_balancers: Option<Vec<Ipv4Addr>>,
}

pub async fn ensure(cluster: &mut Cluster<'_>, observed: &Observed) -> Option<Inside> {
    let api = observed.api.as_ref().ok()?;
    let cloud = cloud::ensure(cluster, &observed.facts, api).await;
    let nodes = cluster.ask(align_nodes(cluster, api)).await;
    let networking = networking::ensure(cluster, &observed.facts, &api.lab).await;
    let may_start = cluster.view(&observed.facts).all_joined() && networking.is_ok();
    let addons = addons::ensure(cluster, &api.lab, may_start).await;
    // After the add-ons, since one of them may bring a default class.
    let class = cloud::storage_class(cluster, &api.lab, may_start && addons.is_ok()).await;
    // Last, so that they are fresh, and so that an add-on may be what mends them.
    let cluster = &*cluster;
    let dns = async {
        let view = cluster.view(&observed.facts);
        // With `none`, Ready Nodes show that the lab has been given a CNI.
        let has_cni = view.wanted.cni() != CniType::None || view.ready_nodes() > 0;
        if networking.is_ok() && has_cni { health::dns(cluster, view).await } else { Ok(()) }
    };
    let (leases, dns) = tokio::join!(cluster.ask(health::leases(cluster, &api.lab.client)), cluster.ask(dns));
    let load_balancers = cloud.as_ref().ok().and_then(|cloud| cloud.load_balancers());
    let networking = dns.and(networking).and_then(|ready| cloud?.standing().map(|()| ready));
    Some(Inside { leases, nodes, networking, addons: class.and(addons), load_balancers })
}

async fn align_nodes(cluster: &Cluster<'_>, api: &LiveApi) -> Result<()> {
    let nodes = Api::<Node>::all(api.lab.client.clone());
    for member in cluster.roster().members.iter().filter(|member| !member.leaving) {
        let Some((node, pool)) = api.nodes.get(&member.node).zip(cluster.wanted.pool(&member.pool)) else { continue };
        let pod_cidr = (cluster.wanted.cni() == CniType::Bridge).then_some(member.pod_cidr);
        if let Some(patch) = alignment(node, pool, pod_cidr) {
            // It may have been deleted since it was listed.
            ignore_not_found(nodes.patch_metadata(&member.node, &PatchParams::default(), &Patch::Merge(patch)).await)?;
        }
    }
    Ok(())
}
