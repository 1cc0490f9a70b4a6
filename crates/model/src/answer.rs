//! Questions about the data, and their answers.

use crate::spread::Spread;
use crate::task_graph::{Records, Summary};
use crate::{Labels, Metric, Nanos, Pair, Path, Phase};

/// A request for one pair's data in one phase.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    /// The pair. With `by`, the answer has rows.
    pub pair: Pair,
    /// `global`, `current`, or a phase's name or number.
    pub phase: String,
    /// The depth of the rows below the tree's root; `None` chooses the one most likely wanted.
    pub depth: Option<usize>,
    /// The most rows to return, largest first.
    pub limit: usize,
    /// Leaves out buckets, percentiles and most notes. Without a `depth`, rows of every depth come.
    pub totals_only: bool,
}

impl Query {
    /// All of `pair` over the whole run.
    pub fn global(pair: Pair) -> Self {
        Self {
            pair,
            phase: "global".to_owned(),
            depth: None,
            limit: usize::MAX,
            totals_only: false,
        }
    }
}

/// One pair's data in one phase.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// The pair, spelt as the front end does.
    pub pair: Pair,
    /// Its metric.
    pub metric: Metric,
    /// The phase.
    pub phase: Phase,
    /// The data of the pair as a whole.
    pub series: Series,
    /// For a breakdown, its largest rows.
    pub rows: Vec<Row>,
    /// How many rows there are, those past the limit included.
    pub row_count: usize,
    /// For a breakdown by Machine, a summary of the rows, those past the limit included.
    pub spread: Option<Spread>,
    /// Whether more data may come.
    pub live: bool,
    /// What a reader should know: why data is missing, or where it was taken from.
    pub notes: Vec<String>,
    /// What must be said beside its figures, within the phase.
    pub labels: Labels,
    /// The durations and culprits of the pair as a whole.
    pub details: Details,
}

/// What a metric of regions, tasks, waits or messages knows beside its value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    /// How long single regions, tasks or waits lasted, if any has ended.
    pub percentiles: Option<Percentiles>,
    /// The threads or ranks that others waited for most, the worst first.
    pub culprits: Vec<Culprit>,
    /// The sizes of single messages in bytes, if there were any.
    pub sizes: Option<Percentiles<u64>>,
    /// The ranks that bytes went to or came from, the largest amount first.
    pub peers: Vec<Culprit>,
}

/// A distribution of durations or sizes, each within a few percent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Percentiles<T = Nanos> {
    /// How many there are.
    pub count: u64,
    /// The median.
    pub p50: T,
    /// Nine in ten were no longer.
    pub p90: T,
    /// 99 in 100 were no longer.
    pub p99: T,
    /// The longest.
    pub max: T,
}

impl<T> Percentiles<T> {
    /// The same in another unit.
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Percentiles<U> {
        let [p50, p90, p99, max] = [self.p50, self.p90, self.p99, self.max].map(convert);
        Percentiles { count: self.count, p50, p90, p99, max }
    }
}

/// A thread that others waited for, as the last to arrive or as the holder of a lock; or a rank at
/// the other end of messages.
#[derive(Clone, Debug, PartialEq)]
pub struct Culprit {
    /// The thread, or `/Machine/*/rank-3`.
    pub path: Path,
    /// For `region_time`, the passes in which it came last; otherwise seconds waited, or bytes.
    pub amount: f64,
    /// Its part of the amounts of all culprits.
    pub share: f64,
}

/// The task graphs of a job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskGraphs {
    /// One for each process and each time that the pair was enabled.
    pub summaries: Vec<Summary>,
    /// The graphs that were kept, if they were asked for.
    pub records: Vec<Records>,
    /// How many nodes were not kept.
    pub dropped_nodes: u64,
}

/// Buckets of equal width.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    /// When the first bucket begins.
    pub start: Nanos,
    /// How wide each is.
    pub width: Nanos,
    /// The buckets; `None` where nothing was measured.
    pub points: Vec<Option<Point>>,
    /// A counter's amount or a gauge's mean; `None` if nothing was measured.
    pub total: Option<f64>,
    /// How much time the total covers.
    pub measured: Nanos,
}

/// One bucket that holds data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// A counter's rate or a gauge's mean, over the measured part of the bucket.
    pub value: f64,
    /// A gauge's lowest level; otherwise `value`.
    pub min: f64,
    /// A gauge's highest level; otherwise `value`.
    pub max: f64,
    /// How much of the bucket was measured.
    pub measured: Nanos,
    /// Whether it can still change.
    pub state: PointState,
}

impl Point {
    /// Two buckets as one.
    pub fn merge(self, other: Self) -> Self {
        let measured = self.measured + other.measured;
        let sum = self.value * self.measured.secs() + other.value * other.measured.secs();
        let (min, max) = (self.min.min(other.min), self.max.max(other.max));
        Self {
            value: sum / measured.secs(),
            min,
            max,
            measured,
            state: self.state.max(other.state),
        }
    }
}

/// Whether a bucket can still change, from the most settled to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PointState {
    /// Every daemon's data is in.
    Final,
    /// It is still open.
    Provisional,
    /// A daemon's data is overdue or lost. It is revised if that data comes.
    Partial,
}

/// One resource's part in a breakdown.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The resource.
    pub path: Path,
    /// Its total, and its buckets if it is one of the rows that keep any.
    pub series: Series,
    /// Its durations and culprits.
    pub details: Details,
}

/// A resource in a listing.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    /// Its path.
    pub path: Path,
    /// Whether it has ended.
    pub retired: bool,
    /// How many children it has.
    pub children: usize,
}

/// Resources in the order of their paths.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    /// The resources, up to the limit that was asked for.
    pub resources: Vec<Listed>,
    /// Whether the limit cut the list short.
    pub truncated: bool,
}
