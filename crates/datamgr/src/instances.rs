//! The instances, by pair and by collection.

use std::collections::BTreeMap;

use paradyn_model::batch::CollectionId;
use paradyn_model::{Metric, Pair};
use rustc_hash::FxHashMap;

use crate::instance::Instance;

/// Names an instance. Never reused, so a key that outlives its instance finds nothing.
type Key = u32;

/// Every instance. A reading finds its own without comparing pairs.
#[derive(Debug, Default)]
pub(crate) struct Instances {
    all: FxHashMap<Key, Instance>,
    by_pair: BTreeMap<Pair, Key>,
    /// Collections that are under way, or released with a last reading still to come.
    by_collection: FxHashMap<CollectionId, Key>,
    last_key: Key,
}

impl Instances {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn get(&self, pair: &Pair) -> Option<&Instance> {
        self.all.get(self.by_pair.get(pair)?)
    }

    pub fn get_mut(&mut self, pair: &Pair) -> Option<&mut Instance> {
        self.all.get_mut(self.by_pair.get(pair)?)
    }

    /// Makes an instance of `pair`, unless it has one.
    pub fn create(&mut self, pair: &Pair, metric: &Metric) {
        if !self.by_pair.contains_key(pair) {
            self.last_key += 1;
            self.by_pair.insert(pair.clone(), self.last_key);
            self.all.insert(self.last_key, Instance::new(pair.clone(), metric));
        }
    }

    pub fn collected_as(&mut self, id: CollectionId) -> Option<&mut Instance> {
        self.all.get_mut(self.by_collection.get(&id)?)
    }

    /// The collections from which a reading can come.
    pub fn collections(&self) -> Vec<CollectionId> {
        self.by_collection.keys().copied().collect()
    }

    /// In the order of their pairs.
    pub fn iter(&self) -> impl Iterator<Item = &Instance> {
        self.by_pair.values().map(|key| &self.all[key])
    }

    /// In no order.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Instance> {
        self.all.values_mut()
    }

    /// The pairs of `metric`.
    pub fn pairs_of(&self, metric: &str) -> Vec<&Pair> {
        Pair::of_metric(&self.by_pair, metric)
    }

    /// Brings the indexes up to date with the instance of `pair`, and frees it if nothing holds it.
    pub fn review(&mut self, pair: &Pair) {
        let Some(&key) = self.by_pair.get(pair) else { return };
        let instance = &self.all[&key];
        if instance.is_held() {
            self.by_collection.extend(instance.collection().map(|id| (id, key)));
        } else {
            self.by_pair.remove(pair);
            self.all.remove(&key);
        }
    }

    /// Forgets the collections from which nothing more can come.
    pub fn forget_drained(&mut self) {
        self.by_collection.retain(|&id, key| {
            self.all.get(key).is_some_and(|instance| {
                instance.collection() == Some(id) || instance.combiner.keys().any(|(_, c)| c == id)
            })
        });
    }
}
