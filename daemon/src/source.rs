//! The one trait behind which everything is measured.

use std::os::fd::BorrowedFd;

use paradyn_launch::Check;
use paradyn_model::batch::{CollectionId, Offer, SourceState, Tally};
use paradyn_model::task_graph::{Records, Summary};
use paradyn_model::{Family, Label, Nanos, Pair, ResourceId, Settings};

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

    /// The family whose metrics it also serves.
    fn family(&self) -> Option<Family> {
        None
    }

    /// Whether it takes `pair`, which makes sense and has one of its metrics. The first source in
    /// the list that does is given the collection.
    fn takes(&self, _pair: &Pair) -> bool {
        true
    }

    /// Whether it leaves its metrics to a later source under these settings.
    fn stands_aside(&self, _settings: &Settings) -> bool {
        false
    }

    /// Begins to collect `pair`, with running totals of zero. The job has just been looked at; if
    /// [`crate::job::Job::is_held`], its one process has yet to exec.
    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused>;

    /// Whether a trace user listens to a collection. This follows `start`, and each change.
    fn trace(&mut self, _id: CollectionId, _is_traced: bool, _cx: &mut Context) {}

    /// Reads a collection. An error ends it, and `stop` follows.
    fn read(&mut self, _id: CollectionId, _: Turn, _: &mut Context) -> Result<Value, Refused> {
        Err(Refused(format!("the source `{}` dates its own values", self.name())))
    }

    /// For a collection whose values bear their own times, how late they can come. Such a one is
    /// read through [`Self::read_dated`] alone.
    fn lateness(&self, _id: CollectionId) -> Option<Nanos> {
        None
    }

    /// The values that have come since the last call, oldest first, each with its time on
    /// [`crate::clock::now`]. None is later than the last look at the job.
    fn read_dated(
        &mut self,
        _id: CollectionId,
        _turn: Turn,
        _cx: &mut Context,
    ) -> Result<Vec<(Nanos, Value)>, Refused> {
        Ok(Vec::new())
    }

    /// Whether values up to the last look are still on their way. A daemon that leaves waits a
    /// little for them.
    fn is_behind(&mut self, _id: CollectionId, _cx: &mut Context) -> bool {
        false
    }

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

    /// What it has counted of its own work, for `status`.
    fn counts(&self) -> Vec<(&'static str, u64)> {
        Vec::new()
    }

    /// Tries what it needs of this machine, for `doctor`.
    fn probe(&self, _settings: &Settings) -> Vec<Check> {
        Vec::new()
    }

    /// Finds out which metrics of its family it can really give, for `metrics`. This is called on
    /// an idle source of its own, on another thread than the engine's, and may take 3 s.
    fn survey(&self, _settings: &Settings) -> Offer {
        Offer::default()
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
    /// What must be said beside the figures for the time since the reading before.
    pub label: Option<Label>,
    /// A sentence for readers, which replaces the one before. Give it only when it changes.
    pub note: Option<String>,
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
