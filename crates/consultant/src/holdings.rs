//! The pairs that the consultant has enabled.

use std::collections::{BTreeMap, BTreeSet};

use paradyn_model::Pair;

/// Refinements beyond this many are deferred.
const MOST_REFINEMENTS: usize = 48;

/// What the host is to do with a pair, as the consultant's own user. Other users' holds are theirs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Collect it, and keep its data.
    Enable(Pair),
    /// Stop collecting it, and keep its data.
    Pause(Pair),
    /// Stop collecting it, and free its data.
    Discard(Pair),
}

#[derive(Clone, Copy, Debug, Default)]
struct Holding {
    is_enabled: bool,
    /// Whether it is paused for the budget's sake.
    is_shed: bool,
    /// Whether its data can have changed since it was last read.
    is_fresh: bool,
    is_refinement: bool,
}

#[derive(Default)]
pub struct Holdings {
    held: BTreeMap<Pair, Holding>,
    /// What this machine or job cannot give.
    refused: BTreeSet<Pair>,
}

impl Holdings {
    /// Brings the holdings in line with what is needed `always` and with the `refinements` that
    /// are wanted now. Those that are `cited` keep their data.
    pub fn review(
        &mut self,
        always: &BTreeSet<Pair>,
        refinements: &BTreeSet<Pair>,
        cited: &BTreeSet<Pair>,
        is_shed: impl Fn(&Pair) -> bool,
    ) -> Vec<Change> {
        let mut changes = Vec::new();
        let count = |held: &BTreeMap<_, Holding>| held.values().filter(|h| h.is_refinement).count();
        if count(&self.held) >= MOST_REFINEMENTS {
            changes = self.discard(|pair, held| {
                held.is_refinement && !refinements.contains(pair) && !cited.contains(pair)
            });
        }
        for pair in always.union(refinements).filter(|pair| !self.refused.contains(pair)) {
            let is_refinement = !always.contains(pair);
            if !is_refinement || count(&self.held) < MOST_REFINEMENTS {
                let holding = Holding { is_refinement, ..Holding::default() };
                self.held.entry(pair.clone()).or_insert(holding);
            }
        }
        for (pair, held) in &mut self.held {
            let is_wanted = always.contains(pair) || refinements.contains(pair);
            held.is_shed = is_wanted && is_shed(pair);
            held.is_fresh = held.is_enabled || (is_wanted && !held.is_shed);
            match (held.is_enabled, is_wanted && !held.is_shed) {
                (false, true) => changes.push(Change::Enable(pair.clone())),
                (true, false) => changes.push(Change::Pause(pair.clone())),
                _ => continue,
            }
            held.is_enabled = !held.is_enabled;
        }
        changes
    }

    /// Gives up a pair for good.
    pub fn refuse(&mut self, pair: &Pair) -> Vec<Change> {
        self.refused.insert(pair.clone());
        self.discard(|held, _| held == pair)
    }

    /// Frees the refinements that no finding rests on.
    pub fn tidy(&mut self, cited: &BTreeSet<Pair>) -> Vec<Change> {
        self.discard(|pair, held| held.is_refinement && !cited.contains(pair))
    }

    /// The pairs that can have changed since the last review.
    pub fn fresh(&self) -> impl Iterator<Item = &Pair> {
        self.held.iter().filter(|(_, held)| held.is_fresh).map(|(pair, _)| pair)
    }

    /// The pairs that are collected, or would be but for the budget.
    pub fn wanted(&self) -> impl Iterator<Item = &Pair> {
        self.held.iter().filter(|(_, held)| held.is_enabled || held.is_shed).map(|(pair, _)| pair)
    }

    /// Every pair that has data, and whether it is collected.
    pub fn all(&self) -> impl Iterator<Item = (&Pair, bool)> {
        self.held.iter().map(|(pair, held)| (pair, held.is_enabled))
    }

    fn discard(&mut self, is_spare: impl Fn(&Pair, &Holding) -> bool) -> Vec<Change> {
        let spare = self.held.extract_if(.., |pair, held| is_spare(pair, held));
        spare.map(|(pair, _)| Change::Discard(pair)).collect()
    }
}
