//! One pass over the job's tasks: what the ledger asks for, and what it is given.

use paradyn_model::ResourceId;

use super::{Counts, Figures, PerCounter};

/// How finely a counter must be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    Job,
    Process,
    Thread,
}

/// The counters that a sweep must read.
pub(crate) type Wants = PerCounter<Option<Depth>>;

/// Names one task for good, whatever becomes of its id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct TaskKey(pub u64);

/// The job's tasks, each read at its own instant.
///
/// The order is what keeps anything from being counted twice. `reaped` comes first, then every
/// process after its ancestors, and each was found to be unreaped once its figures had been read.
/// So none of them was part of a figure that was read before it.
#[derive(Debug, Default)]
pub(crate) struct Sweep {
    pub wants: Wants,
    /// The sum over the processes that the supervisor has reaped.
    pub reaped: Counts,
    /// The counters for which that sum leaves something out.
    pub reaped_unreadable: PerCounter<bool>,
    /// A process that is left out has been reaped, and never comes back.
    pub processes: Vec<ProcessReading>,
}

#[derive(Debug)]
pub(crate) struct ProcessReading {
    pub key: TaskKey,
    pub resource: ResourceId,
    /// What its threads have used, living and dead.
    pub own: Figures,
    /// That, plus what the children that it has reaped used.
    pub family: Figures,
    /// Whether its parent is outside the job, so that its figures will vanish when it is reaped.
    pub is_heirless: bool,
    /// The counters that were wanted but could not be read.
    pub unreadable: PerCounter<bool>,
    /// Read after `own`. A thread that is left out has ended.
    pub threads: Vec<ThreadReading>,
}

#[derive(Debug)]
pub(crate) struct ThreadReading {
    pub key: TaskKey,
    pub resource: ResourceId,
    pub own: Figures,
    /// Whether it may be another thread than last time, whose figures have been counted already:
    /// a thread that execs takes the first thread's place.
    pub may_be_another: bool,
}

impl ProcessReading {
    /// A reading without figures.
    pub fn new(key: TaskKey, resource: ResourceId) -> Self {
        let (own, family, unreadable, threads) = Default::default();
        Self { key, resource, own, family, is_heirless: false, unreadable, threads }
    }
}
