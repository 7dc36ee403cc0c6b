//! A lab's time limit.

use std::time::Duration;

use lab_api::LabCluster;
use lab_api::cluster::LabClusterStatus;
use lab_api::lifecycle::TtlAction;

use super::state::ClusterState;
use crate::controller::pass::Pass;
use crate::controller::state::State;
use crate::halt::{Halt, Result};

/// Or half of a shorter life.
const WARNING_SECONDS: i64 = 15 * 60;

/// Gives whether the lab has expired, and so is to hibernate.
pub async fn enforce(
    cluster: &LabCluster,
    pass: &Pass,
    state: &mut State<ClusterState>,
    status: &mut LabClusterStatus,
) -> Result<bool> {
    status.expires_at = None;
    let Some(ttl) = &cluster.spec.ttl else { return Ok(false) };
    let life = ttl.after.parse("spec.ttl.after")?.as_secs() as i64;
    let (expiry, now, deletes) = (state.data.born + life, crate::now(), ttl.action == Some(TtlAction::Delete));
    let (warning, at) = (expiry - WARNING_SECONDS.min(life / 2), crate::time_at(expiry));
    if now >= warning && state.data.warned_of != Some(expiry) {
        let fate = if deletes { "is deleted with its disks" } else { "hibernates" };
        pass.event(true, "Expiring", &format!("the lab {fate} at {}; raise spec.ttl.after to keep it running", at.0))
            .await;
        state.data.warned_of = Some(expiry);
        state.save(pass).await?;
    }
    status.expires_at = Some(at);
    if let Some(next) = [warning, expiry].into_iter().find(|time| *time > now) {
        pass.again_within(Duration::from_secs(next.abs_diff(now)));
        return Ok(false);
    }
    if deletes {
        crate::delete_if_present(&pass.api::<LabCluster>(), &pass.key.name).await?;
        return Err(Halt::following("Expired", "its ttl has run out, so it is being deleted"));
    }
    Ok(true)
}
