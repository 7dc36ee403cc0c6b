//! Ten forks of one snapshot, at once and in turn, each until its memory is loaded.

use anyhow::{Result, ensure};
use lab_api::lifecycle::Power;
use lab_api::status::{Phase, Reason};
use lab_plane::cmd::Cmd;
use lab_plane::kubectl::{lab_object, list, text};
use lab_testbed::lab::{LONG, Lab};
use lab_testbed::watch::Watch;
use serde_json::{Value, json};

use crate::figures::Figures;
use crate::process::HostTimes;
use crate::setup::{SNAPSHOT, on_cached_cluster};

const FORKS: usize = 10;

pub fn measure(figures: &mut Figures) -> Result<()> {
    on_cached_cluster("bench-forks", |lab| {
        // Ten of one node fit into 24 GiB.
        lab.edit(json!({"workers": {"replicas": 0}}))?;
        lab.ready()?;
        ensure!(lab.nodes()?.len() == 1, "the worker is still there");
        lab.calm()?;
        lab.snapshot(SNAPSHOT)?;
        lab.hibernate()?;
        figures.in_turns(&[
            (true, &|figures| load(lab, "ten-in-turn", 1, figures)),
            (true, &|figures| load(lab, "ten-at-once", FORKS, figures)),
        ])
    })
}

/// The forks go on standby, or those that run already would take the processors from the others.
fn load(source: &Lab, figure: &str, at_once: usize, figures: &mut Figures) -> Result<()> {
    let (management, spec) = (&source.management, json!({"fromSnapshot": SNAPSHOT, "power": Power::Standby}));
    let names: Vec<_> = (0..FORKS).map(|index| format!("{figure}-{index}")).collect();
    let events = Watch::start(management, &["events"])?;
    let is_forked = |seen: &[Value], name: &str| {
        let reason = Reason::Forked.to_string();
        seen.iter().any(|event| text(event, "/involvedObject/name") == name && text(event, "/reason") == reason)
    };
    Cmd::new("sync").run()?;
    let before = HostTimes::now()?;
    figures.time(figure, || {
        names.chunks(at_once).try_for_each(|names| {
            let forks: Vec<_> = names.iter().map(|name| lab_object("LabCluster", name, spec.clone())).collect();
            management.apply(list(&forks))?;
            events.until("the memory to be loaded", LONG, |seen| names.iter().all(|name| is_forked(seen, name)))
        })
    })?;
    figures.record(&format!("{figure}-busy"), 100.0 * HostTimes::now()?.busy_since(&before))?;
    names.iter().try_for_each(|name| Lab::at(source.bed, name)?.wait_phase(Phase::Standby))?;
    management.cmd().args(["delete", "--timeout=5m", "labclusters"]).args(&names).run().map(drop)
}
