//! The control plane's boot from a baked stock image, beside the last release.

use std::path::Path;

use anyhow::Result;
use lab_plane::kubectl::{lab_object, text};
use lab_plane::tools::KUBERNETES;
use lab_plane::{cache, files, wait};
use lab_testbed::bed::Bed;
use lab_testbed::checks;
use lab_testbed::lab::{LONG, Lab};
use lab_testbed::operator::POOL;
use lab_testbed::stock::catalogue;
use lab_testbed::stock::servers::Servers;
use lab_testbed::wreckage::on_bed;
use serde_json::json;

use crate::figures::Figures;
use crate::setup::{Release, default_cluster, start_with_image};
use crate::stages;

/// Both boot from this release's bake, because the last one cannot install from a repository whose key has expired.
pub fn measure(figures: &mut Figures) -> Result<()> {
    let work = cache::scratch()?;
    let baked = work.path().join("baked.qcow2");
    on_bed("bench-bake", |bed| bake(bed, &baked))?;
    let sha256 = files::sha256(&baked)?;
    let boot = |release: Release, figures: &mut Figures| {
        on_bed("bench-baked", |bed| {
            bed.offer_image(&baked, &sha256, KUBERNETES)?;
            start_with_image(bed, release)?;
            let lab = Lab::at(bed, "dev")?;
            lab.management.apply(default_cluster(bed)?.to_string())?;
            let seconds = wait::retry("the control plane to boot", LONG, || stages::boot(&lab))?;
            figures.record(&release.figure("baked-boot"), seconds)
        })
    };
    figures
        .in_turns(&[(true, &|figures| boot(Release::This, figures)), (true, &|figures| boot(Release::Last, figures))])
}

fn bake(bed: &Bed, to: &Path) -> Result<()> {
    Servers::start(bed)?;
    catalogue::offer(bed)?;
    bed.start_operator(&[])?;
    let (management, libvirt) = (bed.kubectl()?, bed.libvirt());
    let spec = json!({"catalogue": catalogue::IMAGE, "bake": {"kubernetesVersion": KUBERNETES}});
    management.apply(lab_object("LabImage", "baked", spec).to_string())?;
    checks::wait_ready(bed, "labimage/baked", LONG)?;
    let image = management.json(&["get", "labimage/baked"])?;
    let download = libvirt.virsh().args(["vol-download", "--sparse", "--pool", POOL, text(&image, "/status/volume")]);
    download.arg(to).run().map(drop)
}
