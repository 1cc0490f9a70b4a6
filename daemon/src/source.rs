//! The one trait behind which everything is measured.

use std::os::fd::BorrowedFd;

use paradyn_launch::Check;
use paradyn_model::batch::{CollectionId, SourceState, Tally};
use paradyn_model::task_graph::{Records, Summary};
use paradyn_model::{Nanos, Pair, ResourceId};

use crate::context::Context;

/// A way of measuring. It holds nothing until a collection starts, and nothing after the last stops.
///
/// Every call comes from the engine's thread, which no source may block. While a source has no
/// collection, none of `catch_up`, `wakeups`, `wake` and `tune` is called.
pub trait Source {
    /// Its name in `status`.
    fn name(&self) -> &'static str;

    /// The metrics of the standard catalog that it serves, for some pairs at least.
    fn metrics(&self) -> Vec<&'static str>;

    /// Whether it takes `pair`, which makes sense and has one of its metrics. The first source in
    /// the list that does is given the collection.
    fn takes(&self, _pair: &Pair) -> bool {
        true
    }

    /// Begins to collect `pair`, with running totals of zero. The job has just been looked at; if
    /// [`crate::job::Job::is_held`], its one process has yet to exec.
    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused>;

    /// Whether a trace user listens to a collection. This follows `start`, and each change.
    fn trace(&mut self, _id: CollectionId, _is_traced: bool, _cx: &mut Context) {}

    /// Reads a collection. An error ends it, and `stop` follows.
    fn read(&mut self, id: CollectionId, turn: Turn, cx: &mut Context) -> Result<Value, Refused>;

    /// Releases what a collection held.
    fn stop(&mut self, id: CollectionId, cx: &mut Context);

    /// The job has just been looked at, and may have new processes and threads. This comes before
    /// each round of `read`s, and at least once a second.
    fn catch_up(&mut self, _cx: &mut Context) {}

    /// What should wake it between readings. It is asked each time that the engine goes to sleep.
    fn wakeups(&self) -> Wakeups<'_> {
        Wakeups::default()
    }

    /// One of its wakeups has come. A descriptor that stays ready, as one that has hung up does,
    /// must be left out from now on.
    fn wake(&mut self, _cx: &mut Context) {}

    /// `cx.tunables` has changed.
    fn tune(&mut self, _cx: &mut Context) {}

    /// What is wrong with it, if anything. Otherwise it shows as idle or active.
    fn trouble(&self) -> Option<Trouble> {
        None
    }

    /// Tries what it needs of this machine, for `doctor`.
    fn probe(&self) -> Vec<Check> {
        Vec::new()
    }
}

/// Which reading of a collection this is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// More will follow.
    Routine,
    /// The last, in which a counter's breakdown gives every row.
    Last,
}

/// One reading of one collection.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Value {
    /// A counter's running total, or a gauge's level, in the metric's unit. NaN if the time since
    /// the reading before was not measured.
    pub whole: f64,
    /// For a breakdown, rows at every depth; see [`crate::rows::RowTotals`].
    pub rows: Vec<(ResourceId, f64)>,
    /// Durations and culprits: those that changed, and in the last reading all.
    pub tallies: Vec<Tally>,
    /// The task graphs that changed. Each replaces the one before of its process.
    pub summaries: Vec<Summary>,
    /// New nodes and edges, with times on [`crate::clock::now`]. None is ever dropped on the way,
    /// so the source must limit their number.
    pub records: Vec<Records>,
    /// In a last reading: what the figures leave out, and the fix.
    pub caveat: Option<String>,
}

impl From<f64> for Value {
    fn from(whole: f64) -> Self {
        Self { whole, ..Self::default() }
    }
}

/// Why a collection cannot begin or go on: the cause, and the fix if there is one.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

/// What wakes a source between readings.
#[derive(Debug, Default)]
pub struct Wakeups<'a> {
    /// Any of these becoming readable, or hanging up.
    pub descriptors: Vec<BorrowedFd<'a>>,
    /// [`crate::clock::now`] reaching this.
    pub deadline: Option<Nanos>,
    /// A segment coming or going, if this is set.
    pub on_agents: bool,
}

/// What is wrong with a source: the cause, and the fix if there is one.
#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    /// It collects, but not everything.
    Degraded(String),
    /// It cannot work here.
    Unavailable(String),
}

impl From<Trouble> for (SourceState, String) {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Degraded(detail) => (SourceState::Degraded, detail),
            Trouble::Unavailable(detail) => (SourceState::Unavailable, detail),
        }
    }
}
