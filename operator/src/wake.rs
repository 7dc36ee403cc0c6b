//! Which object to reconcile when something changes.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};

use kube::Resource;

use crate::lock;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key {
    pub kind: String,
    /// Empty for a LabHost.
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn of<K: Resource<DynamicType = ()>>(namespace: &str, name: &str) -> Self {
        Self { kind: K::kind(&()).into(), namespace: namespace.into(), name: name.into() }
    }
}

/// A kind, and one namespace or all.
type Queue = (String, Option<String>);

#[derive(Default)]
pub struct Waker {
    queues: Mutex<HashMap<Queue, UnboundedSender<Key>>>,
    readers: Mutex<HashMap<Key, HashSet<Key>>>,
    generations: Mutex<HashMap<Key, i64>>,
}

impl Waker {
    pub fn subscribe(&self, kind: &str, namespace: Option<&str>) -> UnboundedReceiver<Key> {
        let (sender, receiver) = unbounded();
        lock(&self.queues).insert((kind.into(), namespace.map(Into::into)), sender);
        receiver
    }

    pub fn wake(&self, key: &Key) {
        let queues = lock(&self.queues);
        let queue = |namespace| queues.get(&(key.kind.clone(), namespace));
        if let Some(queue) = queue(None).or_else(|| queue(Some(key.namespace.clone()))) {
            let _ = queue.unbounded_send(key.clone());
        }
    }

    /// Wakes `reader` at the next change of `object`, which need not exist yet. Call it before reading the object.
    pub fn follow(&self, reader: &Key, object: Key) {
        lock(&self.readers).entry(object).or_default().insert(reader.clone());
    }

    pub fn changed(&self, object: &Key) {
        let readers = lock(&self.readers).remove(object);
        readers.iter().flatten().for_each(|reader| self.wake(reader));
    }

    /// Gives whether the generation is new.
    pub fn note_generation(&self, object: Key, generation: i64) -> bool {
        lock(&self.generations).insert(object, generation) != Some(generation)
    }

    /// Returns once the object's spec has been edited, so that a long wait can make way for that.
    pub async fn edited(&self, object: &Key, generation: i64) {
        while lock(&self.generations).get(object).is_none_or(|newest| *newest <= generation) {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    }

    pub fn forget(&self, reader: &Key) {
        lock(&self.generations).remove(reader);
        lock(&self.readers).retain(|_, readers| {
            readers.remove(reader);
            !readers.is_empty()
        });
    }
}
