//! Parts of a cold build, from the timelines in the objects' statuses.

use anyhow::{Context, Result};
use lab_api::status::{Phase, Stage, Summary};
use lab_plane::say;
use lab_testbed::lab::Lab;

use crate::setup::NODES;

fn seconds(stage: &Stage) -> Option<f64> {
    Some(stage.milliseconds? as f64 / 1e3)
}

/// In seconds since 1970.
fn ready_at(summary: &Summary) -> Result<f64> {
    let end = |last: &Stage| Some(last.started_at.0.as_millisecond() as f64 / 1e3 + seconds(last)?);
    summary.timeline.last().and_then(end).context("the timeline has no end")
}

/// From the start of the control plane's VM until its cloud-init has ended. It fails before that.
pub fn boot(lab: &Lab) -> Result<f64> {
    let timeline = lab.node(NODES[0])?.status.unwrap_or_default().summary.timeline;
    let booting = timeline.iter().find(|stage| stage.phase.parse() == Ok(Phase::Booting));
    booting.and_then(seconds).context("the control plane has not booted")
}

/// Until the cluster says Ready.
pub fn after_last_join(lab: &Lab) -> Result<f64> {
    let joins = lab.of_nodes(|status| ready_at(&status.summary))?.into_values().collect::<Result<Vec<_>>>()?;
    Ok(ready_at(&lab.status()?.summary)? - joins.into_iter().fold(0.0, f64::max))
}

pub fn tell(lab: &Lab) -> Result<()> {
    let stage = |stage: &Stage| format!("{} {:.1}", stage.phase, seconds(stage).unwrap_or_default());
    let cluster = (lab.name.to_owned(), lab.status()?.summary);
    for (name, summary) in [cluster].into_iter().chain(lab.of_nodes(|status| status.summary)?) {
        say!("{name}: {}", summary.timeline.iter().map(stage).collect::<Vec<_>>().join(", "));
    }
    Ok(())
}
