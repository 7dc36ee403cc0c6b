//! Gives Services of type LoadBalancer their addresses, and has nodes hold those.

use std::time::Duration;

use k8s_openapi::api::core::v1::Service;
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::api::{Patch, PatchParams};
use kube::runtime::watcher::Config;
use kube::{Api, Resource, ResourceExt};
use lab_api::status::Reason;
use lab_guest::cloud::{Duty, address_list};
use lab_plan::cloud::balancers::{self, CONDITION, Change, OTHER_PROVIDERS, SERVICE_LABEL, is_for_us, is_local};
use serde_json::{Value, json};

use super::couriers::Couriers;
use super::events::Warnings;
use super::mirror::{Mirror, borrowed};
use super::provider::{Again, Lab, Provider, Settings};
use crate::runtime::Result;
use crate::runtime::kube_errors::ignore_not_found;

const CONCERN: (Reason, &str) = (Reason::LoadBalancersNotHeld, "the load balancers' addresses");
/// No watch tells that another provider has come or gone.
const LOOK_FOR_PROVIDERS: Duration = Duration::from_secs(30);

pub struct Balancers {
    lab: Lab,
    couriers: Couriers,
    warnings: Warnings,
    services: Option<Mirror<Service>>,
    /// Only while a Service needs a node with one of its pods.
    endpoints: Option<Mirror<EndpointSlice>>,
}

impl Provider for Balancers {
    const CONCERN: Option<(Reason, &'static str)> = Some(CONCERN);

    fn new(lab: Lab) -> Self {
        let couriers = Couriers::new(lab.clone(), Duty::Addresses, CONCERN);
        Self { couriers, lab, warnings: Warnings::default(), services: None, endpoints: None }
    }

    async fn round(&mut self, settings: &Settings) -> Result<Again> {
        let lab = &self.lab;
        let trim = |service: &mut Service| service.metadata.annotations = None;
        let services = self.services.get_or_insert_with(|| Mirror::start(lab, Config::default(), trim)).read()?;
        let mut pool = settings.addresses.as_ref().filter(|_| services.iter().any(|service| is_for_us(service)));
        let again = pool.map(|_| LOOK_FOR_PROVIDERS);
        if pool.is_some() && has_other_provider(lab).await? {
            pool = None;
        }
        let needs_endpoints = pool.is_some() && services.iter().any(|service| is_for_us(service) && is_local(service));
        self.endpoints.take_if(|_| !needs_endpoints);
        let start = || Mirror::start(lab, Config::default().labels(SERVICE_LABEL), |_| {});
        let endpoints = if needs_endpoints { self.endpoints.get_or_insert_with(start).read()? } else { Vec::new() };

        let plan = balancers::plan(&borrowed(&services), &borrowed(&endpoints), &settings.nodes, pool);
        let subnet = pool.and_then(|pool| pool.subnet).map(|subnet| subnet.net()).unwrap_or_default();
        let lists = plan.held.iter().map(|(node, addresses)| (node.clone(), address_list(subnet, addresses)));
        self.couriers.send(&settings.nodes, lists.collect());
        let range = settings.addresses.as_ref().and_then(|pool| pool.subnet);
        let mut addresses = balancers::of_other_providers(&borrowed(&services), range);
        addresses.extend(plan.held.into_values().flatten());
        lab.board.set_addresses(addresses.into_iter().collect());

        let mut refusals = Vec::new();
        for (service, change) in plan.changes {
            match change {
                Change::Assign(given) => {
                    let condition = json!({"status": "True", "reason": "Assigned", "message": given.to_string(), "lastTransitionTime": k8s_openapi::jiff::Timestamp::now()});
                    record(lab, service, condition, Some(json!([{"ip": given.address}]))).await?
                }
                Change::Release { has_address } => {
                    record(lab, service, json!({"$patch": "delete"}), has_address.then_some(Value::Null)).await?
                }
                Change::Refuse(why) => refusals.push((service.object_ref(&()), why)),
            }
        }
        self.services.take_if(|_| settings.addresses.is_none());
        self.warnings.publish(&lab.client, "SyncLoadBalancerFailed", refusals).await?;
        Ok(again)
    }
}

async fn has_other_provider(lab: &Lab) -> Result<bool> {
    Ok(lab.client.list_api_groups().await?.groups.iter().any(|group| OTHER_PROVIDERS.contains(&group.name.as_str())))
}

/// One write, so that no address is ever without our record.
async fn record(lab: &Lab, service: &Service, mut condition: Value, ingress: Option<Value>) -> Result<()> {
    condition["type"] = CONDITION.into();
    let mut patch = json!({"status": {"conditions": [condition]}});
    if let Some(ingress) = ingress {
        patch["status"]["loadBalancer"]["ingress"] = ingress;
    }
    let api = Api::<Service>::namespaced(lab.client.clone(), &service.namespace().unwrap_or_default());
    let written = api.patch_status(&service.name_any(), &PatchParams::default(), &Patch::Strategic(patch)).await;
    Ok(ignore_not_found(written)?)
}
