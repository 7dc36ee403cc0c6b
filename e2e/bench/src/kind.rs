//! `kind create cluster`, with as many nodes as the cached cluster has.

use anyhow::Result;
use lab_plane::cmd::Cmd;
use lab_testbed::cached_cluster::WORKERS;
use lab_testbed::docker::Docker;

use crate::figures::Figures;
use crate::finish;
use crate::setup::CACHED_NODES;

pub fn measure(figure: &str, figures: &mut Figures) -> Result<()> {
    let docker = Docker::start()?;
    let (create, kubectl) = (docker.create_cluster(WORKERS)?, docker.kubectl()?);
    Cmd::new("sync").run()?;
    figures.time(figure, || create.run().and_then(|_| finish::cross(&|| Ok(kubectl.cmd()), CACHED_NODES)))
}
