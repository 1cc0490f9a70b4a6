//! Running totals for the rows of a breakdown, and for tallies.

use std::collections::hash_map::Entry;
use std::hash::Hash;

use paradyn_model::{ResourceId, Resources};
use rustc_hash::FxHashMap;

use crate::source::Turn;

/// A counter's total for each row. Totals never fall, and a reading carries only those that rose.
#[derive(Debug)]
pub struct RowTotals<K = ResourceId> {
    rows: FxHashMap<K, Row>,
    changed: Vec<K>,
}

impl<K> Default for RowTotals<K> {
    fn default() -> Self {
        Self { rows: FxHashMap::default(), changed: Vec::new() }
    }
}

#[derive(Debug, Default)]
struct Row {
    total: f64,
    is_changed: bool,
}

impl RowTotals {
    /// Adds `amount` to `row` and to each of its ancestors below the root.
    pub fn add_with_ancestors(&mut self, resources: &Resources, row: ResourceId, amount: f64) {
        resources.lineage(row).for_each(|row| self.add(row, amount));
    }
}

impl<K: Copy + Ord + Hash> RowTotals<K> {
    /// The total of `row` so far.
    pub fn get(&self, row: K) -> f64 {
        self.rows.get(&row).map_or(0.0, |row| row.total)
    }

    /// Adds `amount` to `row` alone.
    pub fn add(&mut self, row: K, amount: f64) {
        self.lift(row, |total| total + amount);
    }

    /// Makes `total` the total of `row`, unless it has a greater one. A new row is sent even at zero.
    pub fn raise(&mut self, row: K, total: f64) {
        self.lift(row, |_| total);
    }

    fn lift(&mut self, row: K, to: impl FnOnce(f64) -> f64) {
        let entry = self.rows.entry(row);
        let is_new = matches!(entry, Entry::Vacant(_));
        let entry = entry.or_default();
        let total = to(entry.total);
        if is_new || total > entry.total {
            entry.total = entry.total.max(total);
            if !std::mem::replace(&mut entry.is_changed, true) {
                self.changed.push(row);
            }
        }
    }

    /// The rows for a reading: those that changed since the one before, or in the last, all.
    pub fn take(&mut self, turn: Turn) -> Vec<(K, f64)> {
        if turn == Turn::Last {
            self.changed = self.rows.keys().copied().collect();
        }
        self.changed.sort_unstable();
        let taken = self.changed.drain(..).filter_map(|id| {
            let row = self.rows.get_mut(&id)?;
            row.is_changed = false;
            Some((id, row.total))
        });
        taken.collect()
    }
}

#[cfg(test)]
mod tests {
    use paradyn_model::Tree;

    use super::*;

    #[test]
    fn a_reading_has_the_rows_that_rose_and_the_last_has_all() {
        let mut resources = Resources::default();
        let binary = resources.intern(ResourceId::root(Tree::Code), "app");
        let [f, g] = ["f", "g"].map(|name| resources.intern(binary, name));
        let mut totals = RowTotals::default();
        totals.add_with_ancestors(&resources, f, 1.0);
        totals.add_with_ancestors(&resources, g, 2.0);
        assert_eq!(totals.take(Turn::Routine), [(binary, 3.0), (f, 1.0), (g, 2.0)]);
        totals.raise(f, 0.5);
        totals.add(g, 1.0);
        assert_eq!(totals.take(Turn::Routine), [(g, 3.0)]);
        assert_eq!(totals.take(Turn::Routine), []);
        assert_eq!(totals.take(Turn::Last), [(binary, 3.0), (f, 1.0), (g, 3.0)]);
    }
}
