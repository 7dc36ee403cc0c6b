//! The peak memory of a new operator that downloads one sparse raw image into the pool.

use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use lab_plane::cmd::Cmd;
use lab_plane::kubectl::lab_object;
use lab_plane::{cache, files};
use lab_testbed::bed::Bed;
use lab_testbed::checks;
use lab_testbed::lab::LONG;
use serde_json::json;

use crate::figures::Figures;
use crate::process;

pub fn measure(bed: &Bed, figures: &mut Figures) -> Result<()> {
    for gibibytes in [2, 20] {
        let (name, dir) = (format!("import-{gibibytes}"), sparse_image(gibibytes)?);
        let spec =
            json!({"url": bed.publish(dir.join("disk.raw"), &name)?, "sha256": files::read(dir.join("sha256"))?});
        bed.start_operator(&[])?;
        bed.kubectl()?.apply(lab_object("LabImage", &name, spec).to_string())?;
        checks::wait_ready(bed, &format!("labimage/{name}"), LONG)?;
        figures.record(&name, process::peak_memory(bed)?)?;
        bed.kubectl()?.run(&["delete", "labimage", &name])?;
        bed.kill_operator()?;
    }
    Ok(())
}

/// A folder with `disk.raw`, in which one MiB in each 64 holds data, and with its `sha256`.
fn sparse_image(gibibytes: u64) -> Result<PathBuf> {
    // The operator refuses an image that is text.
    const DATA: u8 = 0xff;
    cache::entry("sparse-image", &[&gibibytes.to_string(), &DATA.to_string()], |dir| {
        let (disk, data) = (std::fs::File::create(dir.join("disk.raw"))?, vec![DATA; 1 << 20]);
        disk.set_len(gibibytes << 30)?;
        (0..gibibytes << 30).step_by(64 << 20).try_for_each(|offset| disk.write_all_at(&data, offset))?;
        // Several times faster than sha256sum.
        let digest = Cmd::new("openssl").args(["dgst", "-sha256", "-r"]).arg(dir.join("disk.raw")).run()?;
        files::write(dir.join("sha256"), digest.get(..64).context("openssl printed no digest")?)
    })
}
