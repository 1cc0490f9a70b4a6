//! The instances, by pair and by collection.

use std::collections::BTreeMap;

use paradyn_model::batch::CollectionId;
use paradyn_model::{Metric, Pair};
use rustc_hash::FxHashMap;

use crate::instance::Instance;

/// Every instance. A reading finds its own without comparing pairs.
#[derive(Debug, Default)]
pub(crate) struct Instances {
    all: Vec<Instance>,
    by_pair: BTreeMap<Pair, usize>,
    /// Collections that are under way, or released with a last reading still to come.
    by_collection: FxHashMap<CollectionId, usize>,
}

impl Instances {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn get(&self, pair: &Pair) -> Option<&Instance> {
        Some(&self.all[*self.by_pair.get(pair)?])
    }

    pub fn get_mut(&mut self, pair: &Pair) -> Option<&mut Instance> {
        Some(&mut self.all[*self.by_pair.get(pair)?])
    }

    pub fn get_or_create(&mut self, pair: &Pair, metric: &Metric) -> &mut Instance {
        let index = *self.by_pair.entry(pair.clone()).or_insert(self.all.len());
        if index == self.all.len() {
            self.all.push(Instance::new(pair.clone(), metric));
        }
        &mut self.all[index]
    }

    pub fn collected_as(&mut self, id: CollectionId) -> Option<&mut Instance> {
        Some(&mut self.all[*self.by_collection.get(&id)?])
    }

    /// The collections from which a reading can come.
    pub fn collections(&self) -> Vec<CollectionId> {
        self.by_collection.keys().copied().collect()
    }

    /// In the order of their pairs.
    pub fn iter(&self) -> impl Iterator<Item = &Instance> {
        self.by_pair.values().map(|&index| &self.all[index])
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Instance> {
        self.all.iter_mut()
    }

    /// The pairs of `metric`.
    pub fn pairs_of(&self, metric: &str) -> Vec<&Pair> {
        Pair::of_metric(&self.by_pair, metric)
    }

    /// Brings the indexes up to date with the instance of `pair`, and frees it if nothing holds it.
    pub fn review(&mut self, pair: &Pair) {
        let Some(&index) = self.by_pair.get(pair) else { return };
        if self.all[index].is_held() {
            self.by_collection.extend(self.all[index].collection().map(|id| (id, index)));
            return;
        }
        self.by_pair.remove(pair);
        self.all.swap_remove(index);
        let moved = self.all.len();
        if let Some(instance) = self.all.get(index) {
            self.by_pair.insert(instance.pair.clone(), index);
        }
        self.by_collection.retain(|_, at| *at != index);
        self.by_collection.values_mut().filter(|at| **at == moved).for_each(|at| *at = index);
    }

    /// Forgets the collections from which nothing more can come.
    pub fn forget_drained(&mut self) {
        self.by_collection.retain(|&id, &mut index| {
            let instance = &self.all[index];
            instance.collection() == Some(id) || instance.combiner.keys().any(|(_, of)| of == id)
        });
    }
}
