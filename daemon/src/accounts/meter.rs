//! A running total of one counter for one part of `/Machine`.

use paradyn_model::{Focus, Path, ResourceId, Resources, Tree};
use rustc_hash::FxHashMap;

use super::sweep::Depth;
use super::{Counter, Counts};
use crate::registry::Registry;
use crate::rows::RowTotals;
use crate::source::{Turn, Value};

/// Whether a meter keeps rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// One total.
    Whole,
    /// Also a total for the host and for each process and thread.
    ByMachine,
}

#[derive(Debug)]
pub(crate) struct Meter {
    pub counter: Counter,
    pub depth: Depth,
    /// Whether it was opened before the program started.
    pub is_from_start: bool,
    /// Whether the last sweep could not read a process that it covers.
    pub is_blind: bool,
    path: Path,
    split: Split,
    whole: Tally,
    tallies: FxHashMap<ResourceId, Tally>,
    rows: RowTotals,
}

#[derive(Debug, Default)]
struct Tally {
    count: u64,
    /// System time that waits for CPU time to be part of. The kernel reports it in coarser steps.
    held_back: u64,
}

impl Tally {
    fn add(&mut self, counter: Counter, gain: &Counts) -> u64 {
        let due = self.held_back + gain[counter];
        let taken = if counter == Counter::CpuSystem { due.min(gain[Counter::Cpu]) } else { due };
        self.held_back = due - taken;
        self.count += taken;
        self.count
    }
}

impl Meter {
    pub fn new(counter: Counter, focus: &Focus, split: Split, is_from_start: bool) -> Self {
        let path = focus.path(Tree::Machine).cloned().unwrap_or(Path::root(Tree::Machine));
        let (whole, tallies, rows) = Default::default();
        let depth = Self::depth_for(focus, split);
        Self { counter, depth, is_from_start, is_blind: false, path, split, whole, tallies, rows }
    }

    pub fn depth_for(focus: &Focus, split: Split) -> Depth {
        match (split, focus.path(Tree::Machine).map_or(0, Path::depth)) {
            (Split::Whole, 0 | 1) => Depth::Job,
            (Split::Whole, 2) => Depth::Process,
            _ => Depth::Thread,
        }
    }

    /// The first of `candidates`, hosts or processes, that can have a part in its focus.
    pub fn first_of(&self, candidates: &[ResourceId], resources: &Registry) -> Option<ResourceId> {
        let counts = |&id: &ResourceId| self.path.depth() > 1 || !resources.is_aside(id);
        candidates.iter().copied().filter(counts).find(|&candidate| {
            let segments = self.path.segments.iter().take(resources[candidate].depth).cloned();
            resources
                .is_within(candidate, &Path { tree: Tree::Machine, segments: segments.collect() })
        })
    }

    /// Takes in what `resource` has gained. Only the level that the focus names adds to the whole.
    pub fn post(&mut self, resource: ResourceId, gain: &Counts, resources: &Resources) {
        let is_named_level = resources[resource].depth == self.path.depth().max(1);
        let is_needed = is_named_level || self.split == Split::ByMachine;
        if !is_needed || !resources.is_within(resource, &self.path) {
            return;
        }
        if is_named_level {
            self.whole.add(self.counter, gain);
        }
        if self.split == Split::ByMachine {
            for row in resources.lineage(resource).take(if is_named_level { usize::MAX } else { 1 })
            {
                let count = self.tallies.entry(row).or_default().add(self.counter, gain);
                if count > 0 {
                    self.rows.raise(row, self.counter.in_unit(count));
                }
            }
        }
    }

    pub fn total(&self) -> f64 {
        if self.is_blind { f64::NAN } else { self.counter.in_unit(self.whole.count) }
    }

    pub fn row(&self, row: ResourceId) -> f64 {
        self.rows.get(row)
    }

    pub fn read(&mut self, turn: Turn) -> Value {
        Value { whole: self.total(), rows: self.rows.take(turn), ..Value::default() }
    }
}
