//! A claim of a paused seat beside kind, and its reset beside a restore of the same cluster.

use std::time::{Duration, Instant};

use anyhow::Result;
use lab_plane::kubectl::{Kubectl, array, text};
use lab_plane::wait;
use lab_testbed::bed::Bed;
use lab_testbed::fleet;
use lab_testbed::lab::{Lab, SOON};
use serde_json::json;

use crate::figures::Figures;
use crate::process::QemuMemory;
use crate::setup::{CACHED_NODES, SNAPSHOT, on_cached_cluster};
use crate::{finish, kind};

const POLL: Duration = Duration::from_millis(20);

pub fn measure(figures: &mut Figures) -> Result<()> {
    on_cached_cluster("bench-claim", |source| {
        source.calm()?;
        source.snapshot(SNAPSHOT)?;
        source.hibernate()?;
        figures.in_turns(&[
            (true, &|figures| kind::measure("claim-kind", figures)),
            (true, &|figures| seat(source.bed, figures)),
        ])
    })
}

fn seat(bed: &Bed, figures: &mut Figures) -> Result<()> {
    let (management, spec) = (bed.kubectl()?, json!({"template": {"fromSnapshot": SNAPSHOT}, "maxSize": 1}));
    figures.time("seat", || fleet::fill(bed, "fleet", spec))?;
    figures.record("spare-cpu", 100.0 * fleet::processor_share(bed, Duration::from_secs(20))?)?;
    let memory = QemuMemory::of_all(bed)?;
    figures.record("seat-memory", memory.total)?;
    figures.record("seat-guest-memory", memory.guests)?;

    let api = claim(&management, figures)?;
    let claim = fleet::wait_for(&management, "default", "mine", SOON)?;
    let stages = array(&claim, "/status/timeline").iter();
    figures.record("claim-ready", stages.filter_map(|stage| stage["milliseconds"].as_f64()).sum::<f64>() / 1e3)?;

    let seat = Lab::at(bed, text(&claim, "/status/seat"))?;
    let go_back = |figure, object: &str, spec, figures: &mut Figures| {
        seat.ready()?;
        seat.calm()?;
        finish::wreck(api.cmd())?;
        figures.time(figure, || {
            management.edit(object, spec)?;
            finish::cross(&|| Ok(api.cmd()), CACHED_NODES)
        })
    };
    let restore = json!({"restore": {"snapshot": seat.name, "id": "by-hand"}});
    figures.in_turns(&[
        (true, &|figures| go_back("seat-restore", &seat.object, restore.clone(), figures)),
        (true, &|figures| go_back("reset", "labclaim/mine", json!({"reset": "1"}), figures)),
    ])?;
    management.run(&["delete", "--timeout=5m", "labclaim/mine", "labfleet/fleet"]).map(drop)
}

fn claim(management: &Kubectl, figures: &mut Figures) -> Result<Kubectl> {
    let create = management.cmd().args(["create", "--validate=false", "-f", "-"]);
    let began = Instant::now();
    create.stdin(fleet::claim("default", "mine", "fleet").to_string()).run()?;
    let api = wait::retry_every(POLL, "the kubeconfig", SOON, || management.lab("default", "mine"))?;
    let get = api.cmd().args(["--request-timeout=60s", "get", "--raw=/api/v1/nodes"]);
    wait::retry_every(POLL * 5, "the seat's API", SOON, || get.run())?;
    figures.record("claim-api", began.elapsed().as_secs_f64())?;
    finish::cross(&|| Ok(api.cmd()), CACHED_NODES)?;
    figures.record("claim", began.elapsed().as_secs_f64()).map(|()| api)
}
