//! What a daemon and the front end tell each other. `proto/` has the full contract.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::rank::Ranks;
use crate::task_graph::{Records, Summary};
use crate::{Interval, Labels, Metric, Nanos, Pair, ResourceId, Settings, Tunables};

/// One spell of collecting one pair, from an enable to the matching release. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CollectionId(pub u32);

/// A daemon's introduction.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hello {
    /// The name of its host under `/Machine`.
    pub host: String,
    /// Its process id.
    pub pid: u32,
    /// A random number. A daemon that comes back with the same one carries on its totals.
    pub incarnation: u64,
    /// The metrics that it can collect.
    pub metrics: Vec<Metric>,
}

/// What the front end asks of a daemon.
#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    /// Starts a collection, or changes how one that runs is read.
    Collect(Collect),
    /// Takes a last reading of a collection and releases what it held.
    Release(CollectionId),
    /// Reads every collection at once.
    ReadNow,
    /// Applies these tunables.
    Tune(Tunables),
    /// Applies these settings to the collections that begin from now on.
    Configure(Box<Settings>),
    /// Takes a last reading of everything and leaves.
    Leave,
}

/// An order to collect a pair.
#[derive(Clone, Debug, PartialEq)]
pub struct Collect {
    /// The collection.
    pub id: CollectionId,
    /// What to collect. Its metric is never a derived one.
    pub pair: Pair,
    /// How often to read it.
    pub period: Nanos,
    /// It needs no batch sooner than this after the one before.
    pub tick: Nanos,
    /// If not zero, readings wait for the next multiple of this, and most rows then come
    /// [`Reduced`]. The first reading does not wait, nor one that ends a phase or the collection.
    pub spell: Nanos,
    /// Whether a trace user listens, so that records which cost extra are worth making.
    pub trace: bool,
}

/// All that a daemon has to say in one tick. The front end applies the fields in this order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    /// Counts up from 1 within an incarnation.
    pub sequence: u64,
    /// Resources that are new, parents first.
    pub resources: Vec<NewResource>,
    /// Resources that have ended.
    pub retired: Vec<ResourceId>,
    /// Collections that have begun.
    pub started: Vec<Started>,
    /// Collections that cannot begin, or cannot go on.
    pub refused: Vec<Refusal>,
    /// Phases that the program has asked for, oldest first.
    pub phases: Vec<PhaseRequest>,
    /// Values, oldest first.
    pub readings: Vec<Readings>,
    /// What must be said beside values in this batch or an earlier one.
    pub labels: Vec<(CollectionId, Labels)>,
    /// A sentence for the readers of a collection. It replaces the one before.
    pub notes: Vec<(CollectionId, String)>,
    /// News of task graphs.
    pub task_graphs: Vec<TaskGraphNews>,
    /// Collections whose last reading is in this batch or an earlier one.
    pub ended: Vec<CollectionId>,
    /// The state of every source, when that of any has changed; otherwise empty.
    pub sources: Vec<SourceStatus>,
    /// Whether the daemon now leaves. This ends all its collections.
    pub last: bool,
    /// All that the daemon knows of the job's ranks, when that has changed.
    pub ranks: Option<Ranks>,
}

/// A resource in the daemon's own numbering.
#[derive(Clone, Debug, PartialEq)]
pub struct NewResource {
    /// Its id.
    pub id: ResourceId,
    /// A root, or a resource that was announced earlier.
    pub parent: ResourceId,
    /// Its name among its siblings.
    pub name: String,
}

/// The beginning of a collection at one daemon.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Started {
    /// The collection.
    pub id: CollectionId,
    /// The instant at which its running totals were zero.
    pub time: Nanos,
    /// How long after their timestamps its readings may arrive, beyond the usual tick.
    pub lateness: Nanos,
}

/// A collection that a daemon cannot make.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// The collection.
    pub id: CollectionId,
    /// The cause, and the fix if there is one.
    pub reason: String,
}

/// The values of several collections at one instant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Readings {
    /// When they were read.
    pub time: Nanos,
    /// How many processes the daemon measures: its weight in a mean.
    pub processes: u32,
    /// The collections that were read.
    pub ids: Vec<CollectionId>,
    /// For each of `ids`, a counter's running total or a gauge's level since the reading before.
    /// NaN means that the time since the reading before was not measured.
    pub values: Vec<f64>,
    /// The rows and tallies of those collections that have any, in the order of `ids`.
    pub rows: Vec<Rows>,
    /// The rows that were left out of these readings and earlier ones.
    pub reduced: Vec<Reduced>,
}

/// Rows and tallies that stand for several readings.
#[derive(Clone, Debug, PartialEq)]
pub struct Reduced {
    /// The time that they cover.
    pub interval: Interval,
    /// A counter's running totals at its end, or a gauge's mean levels.
    pub rows: Rows,
}

/// Rows of a breakdown. Each depth has rows of its own: the front end never adds children up.
///
/// A counter sends the rows that changed, and every row in its last reading. A gauge sends every
/// row that exists.
#[derive(Clone, Debug, PartialEq)]
pub struct Rows {
    /// The collection.
    pub id: CollectionId,
    /// The rows' resources, in the daemon's numbering.
    pub resources: Vec<ResourceId>,
    /// For each of `resources`, its running total or level.
    pub values: Vec<f64>,
    /// The tallies that changed, and all of them in the last reading. A collection that is no
    /// breakdown can have these too.
    pub tallies: Vec<Tally>,
}

/// A running total beside a metric's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    /// The row that it belongs to; `None` for the pair as a whole.
    pub row: Option<ResourceId>,
    /// What is counted.
    pub mark: Mark,
    /// The running total.
    pub total: f64,
}

/// What a tally counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mark {
    /// Regions, tasks or waits that lasted about this long.
    Duration(Nanos),
    /// What others waited for this thread: passes of a region, or seconds of waiting.
    Culprit(ResourceId),
    /// The seconds for which MPI calls waited for this rank.
    Awaited(u32),
    /// Messages of this many bytes, or up to 6% more.
    Size(u64),
    /// The bytes that went to this rank, or came from it.
    Peer(u32),
}

/// A phase that an annotation in the program has asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct PhaseRequest {
    /// Its name.
    pub name: String,
    /// When it was asked for.
    pub time: Nanos,
    /// How many times that process has now asked for this name. Of all the processes that reach
    /// one count, the first starts the phase.
    pub occurrence: u32,
}

/// What a collection of `task_graph` has to say beside its value.
#[derive(Clone, Debug, PartialEq)]
pub struct TaskGraphNews {
    /// The collection.
    pub id: CollectionId,
    /// Each replaces the one before of its process.
    pub summaries: Vec<Summary>,
    /// Nodes and edges that are new.
    pub records: Vec<Records>,
}

/// How one of a daemon's sources is doing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceStatus {
    /// The source's name.
    pub name: String,
    /// Its state.
    pub state: SourceState,
    /// Why it is or was degraded, or why it is unavailable, and the fix; otherwise empty.
    pub detail: String,
    /// What it has counted of its own work, such as `junk`.
    pub counts: BTreeMap<String, u64>,
}

/// The metrics of open families that a daemon's sources can really give.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// The metrics. Those that would swamp a list are marked as developer metrics.
    pub metrics: Vec<Metric>,
    /// Why a source offers nothing or not everything, and the fix.
    pub notes: Vec<String>,
}

/// The state of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SourceState {
    /// Nothing needs it, and it holds nothing.
    Idle,
    /// It is collecting.
    Active,
    /// It is collecting, but not everything.
    Degraded,
    /// It cannot work here.
    Unavailable,
}
