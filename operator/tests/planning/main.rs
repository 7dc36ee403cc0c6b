//! The planner's properties, and what it renders checked by the programs that will read it.

mod properties;
mod rendering;

use lab_api::cluster::LabClusterSpec;
use lab_api::value::{Invalid, KubernetesVersion};
use lab_operator::plan::cluster::{Chosen, Lan, Wanted};
use lab_operator::plan::members::{self, Member, Surroundings};
use lab_operator::plan::subnet::Subnet;

fn wanted(spec: serde_json::Value) -> Wanted {
    let spec: LabClusterSpec = serde_json::from_value(spec).unwrap();
    Wanted::new("dev", &spec, &Default::default()).unwrap()
}

fn chosen(cidr: &str) -> Chosen {
    let subnet = Subnet::new(cidr.parse().unwrap()).unwrap();
    let (gateway, domain) = (Some(subnet.gateway()), Some("k8s.local".into()));
    let lan =
        Lan { name: "dev".into(), subnet: Some(subnet.net()), managed: Some(subnet), gateway, dhcp: true, domain };
    let around = Surroundings { lan: &lan, lab_id: "0a1b2c3d", taken: Vec::new(), now: 0 };
    let endpoint = members::endpoint(&wanted(serde_json::json!({})), &around).unwrap();
    Chosen { lan, endpoint, version: KubernetesVersion { minor: 34, patch: Some(3) } }
}

fn plan(wanted: &Wanted, chosen: &Chosen, current: &[Member], now: i64) -> Result<Vec<Member>, Invalid> {
    let taken = chosen.endpoint.held_address().into_iter().collect();
    members::plan(wanted, &Surroundings { lan: &chosen.lan, lab_id: "0a1b2c3d", taken, now }, current)
}
