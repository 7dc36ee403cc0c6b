//! What the statuses of all kinds share. They follow kstatus.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, MicroTime};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const READY: &str = "Ready";
pub const RECONCILING: &str = "Reconciling";
pub const STALLED: &str = "Stalled";

#[derive(Serialize, Deserialize, JsonSchema, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase", default)]
pub struct Summary {
    /// The generation of the spec that this status describes; -1 until the operator has seen the object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// One word for where the object stands. Scripts should read the conditions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phase: Option<String>,
    /// Ready, Reconciling and Stalled, and on a LabCluster one condition for each stage.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// Each `phase` on the way to being Ready for the first time, with its `startedAt` and, once it has ended, its `milliseconds`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Stage>,
}

#[derive(Serialize, Deserialize, JsonSchema, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Stage {
    /// The object's phase during this stage.
    pub phase: String,
    /// When it began.
    pub started_at: MicroTime,
    /// How long it took. It is absent until the stage has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub milliseconds: Option<i64>,
}

impl Summary {
    pub fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == name)
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.condition(name).is_some_and(|condition| condition.status == "True")
    }
}

/// A kind whose status has a [`Summary`].
pub trait HasSummary {
    type Status: Clone + Default + PartialEq + Serialize + Send + Sync;

    fn status(&self) -> Option<&Self::Status>;
    fn summary_of(status: &Self::Status) -> &Summary;
    fn summary_of_mut(status: &mut Self::Status) -> &mut Summary;

    fn summary(&self) -> Option<&Summary> {
        self.status().map(Self::summary_of)
    }
}

macro_rules! has_summary {
    ($($kind:ty: $status:ty),*) => {$(
        impl HasSummary for $kind {
            type Status = $status;

            fn status(&self) -> Option<&$status> {
                self.status.as_ref()
            }

            fn summary_of(status: &$status) -> &Summary {
                &status.summary
            }

            fn summary_of_mut(status: &mut $status) -> &mut Summary {
                &mut status.summary
            }
        }
    )*};
}

has_summary!(
    crate::LabCluster: crate::cluster::LabClusterStatus,
    crate::LabHost: crate::host::LabHostStatus,
    crate::LabImage: crate::image::LabImageStatus,
    crate::LabNetwork: crate::network::LabNetworkStatus,
    crate::LabNode: crate::node::LabNodeStatus,
    crate::LabSnapshot: crate::snapshot::LabSnapshotStatus
);
