//! The cached cluster restored and forked, beside virsh and kind.

use anyhow::Result;
use lab_plane::cmd::Cmd;
use lab_plane::kubectl::lab_object;
use lab_testbed::lab::Lab;
use serde_json::json;

use crate::figures::Figures;
use crate::rows::Row;
use crate::setup::{CACHED_NODES, SNAPSHOT, on_cached_cluster};
use crate::{bare_virsh, finish, kind};

pub fn measure(rows: &[Row], figures: &mut Figures) -> Result<()> {
    on_cached_cluster("bench-restore", |lab| {
        lab.calm()?;
        lab.snapshot(SNAPSHOT)?;
        let forks = rows.contains(&Row::Fork);
        figures.in_turns(&[
            (true, &|figures| restore(lab, figures)),
            (rows.contains(&Row::Restore), &|figures| awake(lab).and_then(|()| bare_virsh::measure(lab, figures))),
            (forks, &|figures| asleep(lab).and_then(|()| fork(lab, figures))),
            (forks, &|figures| asleep(lab).and_then(|()| kind::measure("fork-kind", figures))),
        ])
    })
}

fn awake(lab: &Lab) -> Result<()> {
    lab.wake().and_then(|()| lab.calm())
}

/// Leaves the processors and the disk to others.
fn asleep(lab: &Lab) -> Result<()> {
    lab.hibernate()?;
    Cmd::new("sync").run().map(drop)
}

fn restore(lab: &Lab, figures: &mut Figures) -> Result<()> {
    awake(lab)?;
    finish::wreck(lab.api()?.cmd())?;
    Cmd::new("sync").run()?;
    figures.time("restore", || {
        lab.edit(json!({"restore": {"snapshot": SNAPSHOT, "id": "1"}}))?;
        finish::cross(&finish::published(lab), CACHED_NODES)
    })?;
    lab.ready().map(drop)
}

fn fork(source: &Lab, figures: &mut Figures) -> Result<()> {
    let copy = Lab::at(source.bed, "copy")?;
    figures.time("fork", || {
        copy.management.apply(lab_object("LabCluster", copy.name, json!({"fromSnapshot": SNAPSHOT})).to_string())?;
        finish::cross(&finish::published(&copy), CACHED_NODES)
    })?;
    copy.ready().and_then(|_| copy.delete())
}
