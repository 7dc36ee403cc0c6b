//! Forks that load one save file side by side.

use anyhow::Result;
use lab_api::status::Reason;
use serde_json::json;

use crate::support::{Disk, Lab, mark_as_built, object, one_node, status};

#[test]
fn forks_that_are_made_at_once_each_get_the_memory_and_a_disk_of_their_own() -> Result<()> {
    let mut lab = Lab::without_operator("forks-at-once")?;
    lab.config["overcommitMemory"] = json!(true);
    lab.start_operator(&[])?;
    // Each fork takes a subnet for its way out, and a test has three.
    let names = ["one", "two", "three"];
    lab.apply(&[object("LabCluster/dev", one_node(json!({})))])?;
    lab.running("LabCluster/dev")?;
    lab.kill_operator();
    mark_as_built(&lab.shared.kubectl, lab.namespace, "dev")?;
    lab.start_operator(&[])?;
    lab.apply(&[object("LabSnapshot/clean", json!({"cluster": "dev"}))])?;
    lab.ready("LabSnapshot/clean")?;
    lab.delete(&["LabCluster/dev"])?;

    lab.apply(&names.map(|name| object(&format!("LabCluster/{name}"), json!({"fromSnapshot": "clean"}))))?;
    for name in names {
        let node = lab.running(&format!("LabNode/{name}-cp-0"))?;
        let domain = status(&node, "domain");
        let disk = &lab.top_layers(domain)?[Disk::Root as usize];
        assert!(domain.contains(&format!("_{name}-cp-0_")) && disk.contains(domain), "{domain} runs on {disk}");
    }
    assert_eq!(lab.events(Reason::Forked)?.matches("forked from").count(), names.len());
    assert_eq!(lab.events(Reason::BootedFromDisks)?, "");
    lab.finish()
}
