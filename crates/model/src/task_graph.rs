//! What is known of a process's task graph: a summary always, and the graph itself on request.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Nanos;

/// The task graph of one process so far. It replaces the one before.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The process, as a `/Machine` path.
    pub process: String,
    /// Its spell of measuring. Collections that overlap share one, and so their figures.
    pub generation: u64,
    /// How many outermost regions have begun.
    pub regions: u64,
    /// How many explicit tasks have been created.
    pub tasks: u64,
    /// The time that all threads spent in the graph's nodes.
    pub work: Nanos,
    /// The length of the longest path. Missing if it could not be worked out; `caveats` says why.
    pub span: Option<Nanos>,
    /// The time between outermost regions, which is in neither work nor span.
    pub serial: Nanos,
    /// How long the explicit tasks that have ended worked.
    pub task_times: TaskTimes,
    /// The constructs that ran. Their work adds up to `work`, their critical times to `span`.
    pub constructs: Vec<ConstructTotals>,
    /// Why the figures are not the whole truth, if they are not.
    pub caveats: BTreeSet<Caveat>,
    /// How many nodes were not recorded, for the size limit or a full buffer.
    pub dropped_nodes: u64,
}

/// The distribution of the work of single tasks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskTimes {
    /// Their sum.
    pub total: Nanos,
    /// The shortest.
    pub min: Nanos,
    /// The longest.
    pub max: Nanos,
    /// Durations, each within 3.2% of the true one, in rising order, and how many tasks took each.
    pub counts: Vec<(Nanos, u64)>,
}

/// A place in the program that makes nodes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Construct {
    /// What it is.
    pub kind: Kind,
    /// Its `/Region` path.
    pub name: String,
}

/// What one construct has added to the graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConstructTotals {
    /// The construct.
    pub construct: Construct,
    /// How many implicit tasks, chunks, sections, single blocks or explicit tasks it made.
    pub count: u64,
    /// Their work, without that of the constructs inside them.
    pub work: Nanos,
    /// How much of that lies on the critical path.
    pub critical: Nanos,
}

/// What a node or a construct is. Those from `Fork` on are points at which paths meet or part,
/// and take no time.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// One thread's implicit task in a parallel region.
    Parallel,
    /// A chunk of a loop.
    Loop,
    /// A section.
    Section,
    /// A `single` block.
    Single,
    /// An explicit task.
    Task,
    /// Constructs that could not be told apart.
    Other,
    /// The start of a parallel region.
    Fork,
    /// The end of a parallel region.
    Join,
    /// A barrier.
    Barrier,
    /// The end of a `taskwait`.
    Taskwait,
    /// The end of a `taskgroup`.
    Taskgroup,
    /// The end of one thread's share of a loop or of `sections`.
    LoopEnd,
    /// The end of a set of sibling tasks that declared the same dependence on one address.
    Dependence,
}

/// A reason to doubt a summary. It displays as a sentence for the user.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::VariantArray,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Caveat {
    /// The process could not be measured at all.
    NotMeasured,
    /// Measuring began inside a region.
    JoinedLate,
    /// A region has not ended.
    RegionOpen,
    /// The graph's memory, or its table of threads, ran out.
    OutOfMemory,
    /// A dependence may have lost its predecessor.
    DependencesForgotten,
    /// Outermost regions ran at the same time.
    RegionsOverlapped,
}

impl std::fmt::Display for Caveat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::NotMeasured => {
                "a process's OpenMP runtime could not be observed; `paradyn-fe status` says why"
            }
            Self::JoinedLate => "the region that was running at the enable is left out",
            Self::RegionOpen => "a region had not ended: it counts as far as it had come",
            Self::OutOfMemory => {
                "more tasks or threads were alive at once than the graph has room for: the span \
                 is unknown, and the other figures stop there"
            }
            Self::DependencesForgotten => {
                "a task may depend on one created too long before it to be remembered: the span \
                 is a lower bound"
            }
            Self::RegionsOverlapped => {
                "several threads opened outermost regions at once, which count one after another: \
                 the span is an upper bound"
            }
        })
    }
}

/// Nodes and edges of one process's graph: those of one tick, or all that were kept.
///
/// An edge can come before its nodes. One of its ends never comes if that node was dropped, or if
/// it is a `taskwait` that the program did not reach.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Records {
    /// The process, as in its [`Summary`].
    pub process: String,
    /// The constructs that `nodes` mention, by a number that holds for the whole process.
    pub constructs: BTreeMap<u32, Construct>,
    /// Likewise, the names of the metrics in their `counts`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<u32, String>,
    /// The nodes, in no particular order.
    pub nodes: Vec<Node>,
    /// The edges.
    pub edges: Vec<Edge>,
}

impl Records {
    /// Adds later records of the same process.
    pub fn append(&mut self, later: Self) {
        self.constructs.extend(later.constructs);
        self.metrics.extend(later.metrics);
        self.nodes.extend(later.nodes);
        self.edges.extend(later.edges);
    }
}

/// A stretch of one task in which it neither creates nor awaits another, or a meeting point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Its number within the process, from 1.
    pub id: u64,
    /// The first node of the task, chunk, section or single block that it is a part of.
    pub part_of: u64,
    /// What it is.
    pub kind: Kind,
    /// A key of [`Records::constructs`]. A meeting point has that of the code around it.
    pub construct: u32,
    /// The number, in its team, of the thread that ended it.
    pub thread: u32,
    /// When it began. The daemon puts this on the front end's clock.
    pub start: Nanos,
    /// How long it worked, without the time for which it waited or was set aside.
    pub time: Nanos,
    /// A chunk's first iteration, and the bound that it stops before, if the runtime tells.
    pub bounds: Option<(i64, i64)>,
    /// For each key of [`Records::metrics`] that was counted for all of `time`, the count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counts: Vec<(u32, f64)>,
}

/// One node must end before another begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edge {
    /// The earlier node.
    pub from: u64,
    /// The later node.
    pub to: u64,
    /// Why.
    pub kind: EdgeKind,
}

/// Why one node follows another.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EdgeKind {
    /// The same task, or the program, goes on.
    Next,
    /// The later one was created or handed out.
    Spawn,
    /// The earlier one is waited for; the kind of the later one says how.
    Wait,
    /// A declared dependence.
    Dependence,
}
