//! Many small labs, each a namespace with a network and five VMs that have nothing to boot.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use lab_plane::kubectl::{self, lab_object, list};
use lab_plane::{daemon, tools, wait};
use lab_testbed::bed::Bed;
use lab_testbed::lab::LONG;
use lab_testbed::wreckage::on_bed;
use serde_json::{Value, json};

use crate::figures::Figures;
use crate::process;
use crate::setup::{blank_vm, offer_blank_image};

const NODES_PER_LAB: usize = 5;
const MANY_LABS: usize = 100;
/// Long enough to hold one sweep for unused bases. The looks at settled objects are spread evenly over any window.
const REST: Duration = Duration::from_secs(600);

pub fn measure(figures: &mut Figures) -> Result<()> {
    let with_labs = |labs: usize, figures: &mut Figures| {
        on_bed("bench-scale", |bed| {
            build(bed, labs, figures)?;
            if labs == MANY_LABS {
                rest(bed, figures)?;
            }
            figures.record(&format!("memory-{}", labs * NODES_PER_LAB), process::peak_memory(bed)?)
        })
    };
    figures.in_turns(&[
        (true, &|figures| with_labs(MANY_LABS / 10, figures)),
        (true, &|figures| with_labs(MANY_LABS, figures)),
    ])
}

fn lab(index: usize) -> Vec<Value> {
    let network = lab_object("LabNetwork", "wire", json!({"mode": "Isolated", "cidr": format!("10.100.{index}.0/24")}));
    let vm = |number| blank_vm(&format!("vm{number}"), "wire", &format!("10.100.{index}.{}/24", 10 + number));
    let mut objects: Vec<_> = [network].into_iter().chain((0..NODES_PER_LAB).map(vm)).collect();
    objects.iter_mut().for_each(|object| object["metadata"]["namespace"] = json!(format!("lab{index}")));
    objects
}

fn build(bed: &Bed, labs: usize, figures: &mut Figures) -> Result<()> {
    offer_blank_image(bed)?;
    // They are given 62 GiB in all, and touch little of it.
    bed.configure(&json!({"overcommitMemory": true}))?;
    let (management, nodes, address) =
        (bed.kubectl()?, labs * NODES_PER_LAB, format!("127.0.0.1:{}", daemon::free_port()?));
    let namespace =
        |index| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": format!("lab{index}")}});
    management.apply(list(&(0..labs).map(namespace).collect::<Vec<_>>()))?;
    bed.start_operator(&["--http-address", &address])?;
    // Asking the API server would cost more with every object.
    let metrics = tools::curl(&format!("http://{address}/metrics"))?.args(["--noproxy", "*"]);
    wait::retry("the operator", LONG, || metrics.run())?;
    let all_ready = format!(r#"labcluster_objects{{kind="LabNode",phase="Ready"}} {nodes}"#);
    figures.time(&format!("time-{nodes}"), || {
        management.apply(list(&(0..labs).flat_map(lab).collect::<Vec<_>>()))?;
        wait::every(Duration::from_millis(250), "all LabNodes to be Ready", LONG, || {
            Ok(metrics.run()?.lines().any(|line| line == all_ready))
        })
    })?;
    let running = bed.libvirt().boots()?.len();
    ensure!(running == nodes, "{running} of {nodes} VMs run");
    wait::retry("every status", LONG, || {
        let ready =
            management.items(&["labnodes", "--all-namespaces"])?.iter().filter(|node| kubectl::is_ready(node)).count();
        ensure!(ready == nodes, "{ready} are Ready");
        Ok(())
    })
}

fn rest(bed: &Bed, figures: &mut Figures) -> Result<()> {
    std::thread::sleep(Duration::from_secs(5));
    let (writes, used, began) =
        (bed.plane().operator_writes()?.len(), process::processor_seconds(bed)?, Instant::now());
    ensure!(writes > 0, "the audit log has never seen the operator write, so its silence would prove nothing");
    wait::throughout(REST, || bed.operator().ensure_running().map(drop))?;
    figures.record("rest-cpu", (process::processor_seconds(bed)? - used) / began.elapsed().as_secs_f64() * 100.0)?;
    figures.record("rest-writes", (bed.plane().operator_writes()?.len() - writes) as f64)?;
    Ok(())
}
