//! A cold build of the default cluster, beside the usual recipe and the last release.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use lab_testbed::bed::Bed;
use lab_testbed::lab::{LONG, Lab};
use lab_testbed::wreckage::on_bed;

use crate::figures::Figures;
use crate::rows::Row;
use crate::setup::{NODES, Release, default_cluster, start_with_node_image};
use crate::tuning::Settings;
use crate::{finish, process, recipe, share, stages};

pub fn measure(rows: &[Row], patience: Duration, figures: &mut Figures) -> Result<()> {
    let ours = |release, figures: &mut Figures| on_bed("bench-cold", |bed| build(bed, release, rows, figures));
    let theirs = |settings, figures: &mut Figures| {
        on_bed("bench-recipe", |bed| recipe::measure(bed, settings, patience, figures))
    };
    figures.in_turns(&[
        (rows.contains(&Row::Cold), &|figures| theirs(Settings::Tuned, figures)),
        (true, &|figures| ours(Release::This, figures)),
        (rows.contains(&Row::Stages), &|figures| ours(Release::Last, figures)),
        (rows.contains(&Row::Untuned), &|figures| theirs(Settings::Stock, figures)),
    ])
}

fn build(bed: &Bed, release: Release, rows: &[Row], figures: &mut Figures) -> Result<()> {
    start_with_node_image(bed, release)?;
    let (lab, manifest, applied_at) = (Lab::at(bed, "dev")?, default_cluster(bed)?.to_string(), SystemTime::now());
    figures.time(&release.figure("cold"), || {
        lab.management.apply(manifest)?;
        finish::cross_from_cold(&finish::published(&lab), NODES.len(), LONG)
    })?;
    lab.ready()?;
    stages::tell(&lab)?;
    figures.record(&release.figure("boot"), stages::boot(&lab)?)?;
    figures.record(&release.figure("after-join"), stages::after_last_join(&lab)?)?;
    if release == Release::This && rows.contains(&Row::Share) {
        figures.record("share", share::seconds(&lab, applied_at)?)?;
        figures.record("channel", memory_of_a_channel(&lab)?)?;
    }
    Ok(())
}

/// From new operators with and without running guests.
fn memory_of_a_channel(lab: &Lab) -> Result<f64> {
    let of_a_new_operator = |begin: &dyn Fn() -> Result<()>| {
        lab.bed.kill_operator()?;
        lab.bed.start_operator(&[])?;
        begin()?;
        std::thread::sleep(Duration::from_secs(5));
        process::private_memory(lab.bed)
    };
    let with_channels = of_a_new_operator(&|| lab.kubectl(&["get", "--raw=/readyz"]).map(drop))?;
    lab.hibernate()?;
    Ok((with_channels - of_a_new_operator(&|| Ok(()))?) / NODES.len() as f64)
}
