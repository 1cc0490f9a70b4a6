//! The histograms of one instance: the global one, the current phase's, and the archived ones.

use std::sync::Arc;

use paradyn_histogram::{Breakdown, Entry, Histogram, Kind};
use paradyn_model::batch::{Tally, TaskGraphNews};
use paradyn_model::{Interval, Nanos, PhaseId, ResourceId, Resources, Tree};
use paradyn_query::{Recording, Version};

use crate::timeline::OpenPhase;

/// A recording, with its phase and version.
#[derive(Debug)]
pub(crate) struct Kept {
    pub phase: PhaseId,
    pub version: Version,
    pub data: Recording,
}

impl Kept {
    /// An empty recording that takes data from `since` on.
    pub fn new(phase: OpenPhase, by: Option<Tree>, since: Nanos, serial: u64) -> Self {
        let breakdown = by.map(|tree| Arc::new(Breakdown::new(tree, phase.finest, since)));
        let histogram = Histogram::new(phase.grid, since);
        let data =
            Recording { histogram, breakdown, tallies: Arc::default(), graphs: Arc::default() };
        Self { phase: phase.id, version: Version { serial, ..Version::default() }, data }
    }

    pub fn fold_to_reach(&mut self, now: Nanos) {
        let mut folded = self.data.histogram.fold_to_reach(now);
        folded |= self.breakdown().is_some_and(|rows| rows.fold_to_reach(now));
        self.version.changes += u64::from(folded);
    }

    fn breakdown(&mut self) -> Option<&mut Breakdown> {
        self.data.breakdown.as_mut().map(Arc::make_mut)
    }

    fn changed(&mut self) -> &mut Self {
        self.version.changes += 1;
        self
    }

    fn is_open(&self) -> bool {
        self.data.histogram.window().end == Nanos::MAX
    }
}

/// The recordings of one instance.
#[derive(Debug, Default)]
pub(crate) struct Recordings {
    global: Option<Kept>,
    /// In the order of their phases. Only the last can be open; the others are archived.
    phases: Vec<Kept>,
}

impl Recordings {
    pub fn get(&self, phase: PhaseId) -> Option<&Kept> {
        if phase == PhaseId::GLOBAL {
            return self.global.as_ref();
        }
        let index = self.phases.binary_search_by_key(&phase, |kept| kept.phase).ok()?;
        Some(&self.phases[index])
    }

    pub fn phase_ids(&self) -> Vec<PhaseId> {
        self.global.iter().chain(&self.phases).map(|kept| kept.phase).collect()
    }

    /// Adds the recording of an open phase that has none.
    pub fn insert(&mut self, kept: Kept) {
        match kept.phase {
            PhaseId::GLOBAL => self.global = Some(kept),
            _ => self.phases.push(kept),
        }
    }

    pub fn free_global(&mut self) {
        self.global = None;
    }

    pub fn free_current(&mut self) {
        self.phases.pop_if(|kept| kept.is_open());
    }

    pub fn free_archived(&mut self) {
        self.phases.retain(Kept::is_open);
    }

    /// Ends the current phase's recording at `end`. It keeps its width from now on.
    pub fn archive_current(&mut self, end: Nanos) {
        if let Some(kept) = self.phases.last_mut().filter(|kept| kept.is_open()) {
            kept.data.histogram.close(end);
            kept.breakdown().into_iter().for_each(|breakdown| breakdown.close(end));
        }
    }

    /// Puts `entry` where its time says, be that in an archived histogram.
    pub fn add(&mut self, entry: Entry) {
        for kept in self.changing(entry.interval) {
            kept.data.histogram.add(entry);
            kept.breakdown().into_iter().for_each(|breakdown| breakdown.cover(entry));
        }
    }

    /// Adds amounts or levels to the rows of a breakdown.
    pub fn add_rows(&mut self, kind: Kind, interval: Interval, rows: &[(ResourceId, f64)]) {
        for breakdown in self.changing(interval).filter_map(Kept::breakdown) {
            rows.iter().for_each(|&(id, value)| breakdown.add(id, kind, interval, value));
        }
    }

    /// Adds amounts to tallies. Events cannot be split, so they go to the phase that holds the
    /// middle of `interval`.
    pub fn add_tallies(&mut self, interval: Interval, amounts: &[Tally]) {
        let middle = interval.start + Nanos(interval.length().0 / 2);
        let instant = Interval::new(middle, middle + Nanos(1));
        let holds_it = |kept: &&mut Kept| kept.data.histogram.window().overlap(instant).is_some();
        for kept in self.changing(instant).filter(holds_it) {
            let tallies = Arc::make_mut(&mut kept.data.tallies);
            amounts.iter().for_each(|tally| tallies.add(tally.row, tally.mark, tally.total));
        }
    }

    /// Takes in news of task graphs, keeping up to `most_nodes` nodes.
    pub fn add_graphs(&mut self, news: TaskGraphNews, most_nodes: usize) {
        if let Some(kept) = self.global.as_mut().map(Kept::changed) {
            Arc::make_mut(&mut kept.data.graphs).take_in(news, most_nodes);
        }
    }

    /// Notes that what a reader would see of `interval` has changed.
    pub fn touch(&mut self, interval: Interval) {
        self.changing(interval).for_each(drop);
    }

    /// Folds the open recordings until they reach `now`.
    pub fn fold_to_reach(&mut self, now: Nanos) {
        self.open().for_each(|kept| kept.fold_to_reach(now));
    }

    /// Lets the rows of the open breakdowns compete for their series.
    pub fn elect(&mut self, resources: &Resources) {
        for Kept { data, version, .. } in self.open() {
            if let Some(rows) = data.breakdown.as_mut().filter(|rows| rows.is_contested()) {
                Arc::make_mut(rows).elect(resources);
                version.changes += 1;
            }
        }
    }

    fn open(&mut self) -> impl Iterator<Item = &mut Kept> {
        self.global.iter_mut().chain(self.phases.last_mut().filter(|kept| kept.is_open()))
    }

    /// The recordings that `interval` can reach, each marked as changed.
    fn changing(&mut self, interval: Interval) -> impl Iterator<Item = &mut Kept> {
        let newest_first = self.phases.iter_mut().rev();
        let reached =
            newest_first.take_while(move |k| k.data.histogram.window().end > interval.start);
        self.global.iter_mut().chain(reached).map(Kept::changed)
    }
}
