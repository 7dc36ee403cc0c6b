//! Async locks by name, which exist only while someone holds or awaits them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

pub type Turn = tokio::sync::OwnedMutexGuard<()>;

#[derive(Default)]
pub struct Turns(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

impl Turns {
    pub fn take(&self, name: String) -> impl Future<Output = Turn> + use<> {
        let mut turns = crate::lock(&self.0);
        turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = turns.get(&name).and_then(Weak::upgrade).unwrap_or_default();
        turns.insert(name, Arc::downgrade(&turn));
        turn.lock_owned()
    }
}
