//! The record of an object's restores, by which each id takes effect once.

use lab_api::lifecycle::{Restore, Restored};
use serde::{Deserialize, Serialize};

use crate::controller::pass::Pass;

const REMEMBERED_IDS: usize = 1000;

#[derive(Serialize, Deserialize, Clone, Default)]
#[serde(default)]
pub struct Restores {
    /// Earlier ids stay, so that reverting a commit repeats no restore.
    ids: Vec<String>,
    /// Begun, and repeated from its start until it has ended.
    pub pending: Option<Restored>,
    pub last: Option<Restored>,
    pub count: u32,
}

impl Restores {
    pub fn due<'a>(&self, asked: Option<&'a Restore>) -> Option<&'a Restore> {
        asked.filter(|asked| !self.ids.contains(&asked.id))
    }

    pub fn pass_over(&mut self, asked: Option<&Restore>) {
        self.ids.extend(self.due(asked).map(|asked| asked.id.clone()));
    }

    pub fn begin(&mut self, snapshot: &str, id: Option<&str>) {
        self.ids.extend(id.map(String::from));
        self.ids.drain(..self.ids.len().saturating_sub(REMEMBERED_IDS));
        self.pending = Some(Restored { snapshot: snapshot.into(), id: id.map(String::from), booted_because: None });
    }

    pub fn needs(&self, snapshot: &str) -> bool {
        self.pending.as_ref().is_some_and(|pending| pending.snapshot == snapshot)
    }

    pub async fn end(&mut self, pass: &Pass, booted_because: Option<String>) {
        let Some(pending) = self.pending.take() else { return };
        let (reason, done) = if pending.id.is_some() { ("Restored", "restored") } else { ("Forked", "forked") };
        let done = format!("{done} from the LabSnapshot {}", pending.snapshot);
        match &booted_because {
            Some(why) => {
                pass.event(true, "BootedFromDisks", &format!("{done}, but booting from the disks, because {why}")).await
            }
            None => pass.event(false, reason, &done).await,
        }
        (self.last, self.count) = (Some(Restored { booted_because, ..pending }), self.count + 1);
    }
}
