//! How users hold instances, and what they are told.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::answer::Series;
use crate::diagnosis::Diagnosis;
use crate::task_graph::Records;
use crate::{Interval, Nanos, Pair, Phase, PhaseId};

/// Someone who enables pairs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UserId(pub u64);

impl UserId {
    /// `-e` and all commands together. This user never goes away and is sent no notices.
    pub const COMMAND_LINE: Self = Self(0);
}

/// What a user wants of an instance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The histogram of this phase: `global`, `current`, or the current phase by its name.
    Phase(String),
    /// Raw records.
    Trace,
}

impl Scope {
    /// The histogram of the whole run.
    pub fn global() -> Self {
        Self::Phase("global".to_owned())
    }

    /// The histogram of the current phase.
    pub fn current() -> Self {
        Self::Phase("current".to_owned())
    }
}

/// The three persistence flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flags {
    /// Keep the data when the last user leaves, and archive each phase's histogram.
    pub persistent_data: bool,
    /// Keep the data when the last user leaves, until the phase ends.
    pub phase_persistent_data: bool,
    /// Go on collecting when the last user leaves, and in each new phase.
    pub persistent_collection: bool,
}

impl Flags {
    /// No flag.
    pub const NONE: Self = Self::new(false, false, false);
    /// Every flag.
    pub const ALL: Self = Self::new(true, true, true);
    /// Persistent data alone.
    pub const DATA: Self = Self::new(true, false, false);
    /// Phase-persistent data alone.
    pub const PHASE_DATA: Self = Self::new(false, true, false);
    /// Persistent collection alone.
    pub const COLLECTION: Self = Self::new(false, false, true);

    const fn new(data: bool, phase_data: bool, collection: bool) -> Self {
        Self {
            persistent_data: data,
            phase_persistent_data: phase_data,
            persistent_collection: collection,
        }
    }

    /// The flags that either has.
    pub const fn with(self, other: Self) -> Self {
        Self::new(
            self.persistent_data || other.persistent_data,
            self.phase_persistent_data || other.phase_persistent_data,
            self.persistent_collection || other.persistent_collection,
        )
    }

    /// These flags, less those of `other`.
    pub const fn without(self, other: Self) -> Self {
        Self::new(
            self.persistent_data && !other.persistent_data,
            self.phase_persistent_data && !other.phase_persistent_data,
            self.persistent_collection && !other.persistent_collection,
        )
    }
}

/// What a subscriber is told.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// Buckets that are new or revised. They replace those with the same indexes.
    Buckets {
        /// The pair, as the user enabled it.
        pair: Pair,
        /// The histogram's phase.
        phase: PhaseId,
        /// The index of the first of `series`.
        first: usize,
        /// The buckets, with the total of the whole histogram.
        series: Series,
    },
    /// Every histogram of a phase has folded. The next buckets of each start again from index 0.
    Fold {
        /// The phase.
        phase: PhaseId,
        /// The new width.
        width: Nanos,
    },
    /// A phase has started, which drops the users of the one before.
    Phase(Phase),
    /// Raw records for a trace user.
    Trace(Vec<TraceRecord>),
    /// Nodes and edges, for a trace user of `task_graph`.
    TaskGraph(Records),
    /// A consultant has published this.
    Diagnosis(Arc<Diagnosis>),
    /// The subscriber fell behind and missed this much. It should read its histograms again.
    Dropped {
        /// Notices of every kind.
        notices: u64,
        /// The trace records in them.
        records: u64,
    },
}

/// One reading of one daemon, as it arrived.
#[derive(Clone, Debug, PartialEq)]
pub struct TraceRecord {
    /// What was read.
    pub pair: Pair,
    /// The daemon's host.
    pub host: String,
    /// The time that it covers.
    pub interval: Interval,
    /// A counter's amount in that time, or a gauge's level.
    pub value: f64,
}

/// The outcome of an enable.
#[derive(Clone, Debug, PartialEq)]
pub struct Enabled {
    /// The pair, spelt as the front end does.
    pub pair: Pair,
    /// Why a daemon cannot collect it, if one cannot. It stays enabled for the others.
    pub unavailable: Option<String>,
    /// If it waits for a daemon, or for a resource that its focus names, a sentence that says so.
    pub waiting: Option<String>,
}
