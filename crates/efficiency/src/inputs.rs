//! The breakdowns that the efficiencies rest on, as one table of threads.

use std::collections::BTreeMap;

use paradyn_model::answer::{Answer, PointState, Query};
use paradyn_model::{Nanos, Pair, Tree, rank};

use crate::Missing;

/// The metrics that exist only for the efficiencies.
pub const INTERNAL: [&str; 3] = ["rank_time", "worker_time", "overhead_time"];

/// In the order of the fields of [`Times`].
const METRICS: [&str; 6] =
    ["exec_time", "region_time", "mpi_time", INTERNAL[0], INTERNAL[1], INTERNAL[2]];

/// How many [`queries`] there are.
pub const QUERIES: usize = 2 * METRICS.len();

/// The pairs may differ by so much in the time for which they were measured.
const NEGLIGIBLE: Nanos = Nanos::from_millis(250);

/// What to ask for `phase`. The whole run is asked for too: it says which threads take part.
pub fn queries(phase: &str) -> [Query; QUERIES] {
    std::array::from_fn(|index| Query {
        phase: if index < METRICS.len() { phase } else { "global" }.to_owned(),
        depth: Some(3),
        ..Query::global(Pair::whole(METRICS[index % METRICS.len()]).by(Tree::Machine))
    })
}

/// One thread's seconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Times {
    pub existing: f64,
    /// In the regions that it opened.
    pub opening: f64,
    pub in_mpi: f64,
    pub as_rank: f64,
    pub as_worker: f64,
    /// In a wait or in MPI.
    pub overhead: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Thread {
    pub phase: Times,
    pub run: Times,
}

/// The programs that one rank runs one after another count as one process.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Key {
    Rank(u32),
    Other { host: String, process: String },
}

pub(crate) struct Inputs {
    /// The threads of each, by name.
    pub processes: BTreeMap<Key, BTreeMap<String, Thread>>,
    /// The seconds for which the phase was measured.
    pub measured: f64,
    /// The most seconds between two readings.
    pub period: f64,
    pub sees_mpi: bool,
    pub sees_openmp: bool,
}

impl Inputs {
    pub fn new(answers: &[Option<Answer>; QUERIES]) -> Result<Self, Missing> {
        let answers: Option<Vec<_>> = answers.iter().map(Option::as_ref).collect();
        let answers = answers.ok_or(Missing::NotCollected)?;
        let of_phase = &answers[..METRICS.len()];
        let known = || of_phase.iter().copied().filter(|it| it.series.total.is_some());
        let measured = known().map(|answer| answer.series.measured).max().unwrap_or_default();
        let is_short = |answer: &Answer| answer.series.measured + NEGLIGIBLE < measured;
        // A process that cannot be observed turns a zero into no figure at all.
        let sees = |metric| known().any(|it| it.pair.metric == metric);
        let (sees_mpi, sees_openmp) = (sees("rank_time"), sees("worker_time"));
        // The consultant sheds OpenMP's pairs when they cost too much. MPI's factors still hold.
        let is_of_mpi =
            |it: &&Answer| ["exec_time", "mpi_time", "rank_time"].contains(&&*it.pair.metric);
        let is_shed = sees_mpi && sees_openmp && known().any(is_short);
        let has_ranks = known().any(|it| it.pair.metric == "rank_time" && !it.rows.is_empty());
        if is_shed && (!has_ranks || known().filter(is_of_mpi).any(is_short)) {
            return Err(Missing::NotCollected);
        }
        let sees_openmp = sees_openmp && !is_shed;
        let is_partial = |answer: &&Answer| {
            answer.series.points.iter().flatten().any(|point| point.state == PointState::Partial)
        };
        if of_phase.iter().any(is_partial) {
            return Err(Missing::Incomplete);
        }

        let mut table = BTreeMap::<_, BTreeMap<_, [f64; QUERIES]>>::new();
        for (index, answer) in answers.iter().enumerate() {
            for row in &answer.rows {
                let names = Vec::from_iter(row.path.segments.iter().map(|name| name.text()));
                let Ok([host, process, thread]) = <[_; 3]>::try_from(names) else { continue };
                let key = rank::of(&process).map_or(Key::Other { host, process }, Key::Rank);
                let seconds = row.series.total.unwrap_or(0.0);
                table.entry(key).or_default().entry(thread).or_default()[index] += seconds;
            }
        }
        let thread = |(name, seconds): (String, [f64; QUERIES])| {
            let times = |half: usize| {
                let [existing, opening, in_mpi, as_rank, as_worker, overhead] =
                    seconds.as_chunks().0[half];
                Times { existing, opening, in_mpi, as_rank, as_worker, overhead }
            };
            (name, Thread { phase: times(0), run: times(1) })
        };
        let processes =
            table.into_iter().map(|(key, all)| (key, all.into_iter().map(thread).collect()));
        let period = of_phase[0].series.width.secs().min(1.0);
        Ok(Self {
            processes: processes.collect(),
            measured: measured.secs(),
            period,
            sees_mpi,
            sees_openmp,
        })
    }
}
