//! What collecting a pair costs, from how often its events happen.
//!
//! The costs of single events are fixed estimates. The agent's are about three times what `make bench`
//! finds that they add to the idle agent, since they cost more when a team's cores lie far apart.
//! Those of a sample and of a reading have not been measured by themselves.

use crate::{Pair, Tree, tunable};

/// Seconds for one stack sample: the interrupt, the copy and the unwinding.
pub const SAMPLE: f64 = 15e-6;
/// Seconds that a daemon takes to read one thread's figure from the kernel, for each second.
const READING: f64 = 50e-6;

/// Seconds for one event of each kind, counted and timed.
pub const EVENT: Events = Events { regions: 60e-9, waits: 30e-9, tasks: 25e-9, chunks: 5e-9 };
/// Seconds for one event in a thread's log of states.
const LOGGING: f64 = 15e-9;

/// A figure for each kind of event that the agent sees, such as how many a thread has a second.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "the names say it")]
pub struct Events {
    pub regions: f64,
    pub waits: f64,
    pub tasks: f64,
    pub chunks: f64,
}

/// What the agent does for a pair. Pairs that need the same share its cost.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Duty {
    Regions,
    Waits,
    Tasks,
    Chunks,
    States,
}

impl Duty {
    const ALL: [Self; 5] = [Self::Regions, Self::Waits, Self::Tasks, Self::Chunks, Self::States];

    fn of(pair: &Pair) -> Option<Self> {
        match pair.metric.as_str() {
            "region_time" | "region_calls" | "worker_time" => Some(Self::Regions),
            "sync_wait" | "sync_ops" | "overhead_time" => Some(Self::Waits),
            "omp_tasks" | "omp_task_time" => Some(Self::Tasks),
            "omp_chunks" => Some(Self::Chunks),
            _ => needs_states(pair).then_some(Self::States),
        }
    }

    fn cost(self, rates: &Events) -> f64 {
        match self {
            Self::Regions => rates.regions * EVENT.regions,
            Self::Waits => rates.waits * EVENT.waits,
            Self::Tasks => rates.tasks * EVENT.tasks,
            Self::Chunks => rates.chunks * EVENT.chunks,
            Self::States => (rates.regions + rates.waits + rates.tasks) * LOGGING,
        }
    }
}

/// Whether it takes stack samples to collect `pair`.
pub fn needs_samples(pair: &Pair) -> bool {
    match pair.metric.as_str() {
        "cpu_work" | "cpu_io" => true,
        "cpu" | "cpu_inclusive" => {
            [Tree::Code, Tree::Calls, Tree::Region].into_iter().any(|tree| pair.involves(tree))
        }
        _ => false,
    }
}

/// Whether its samples must be looked up in the threads' logs of states: to find their regions, or
/// to continue a worker's stack into the code that opened its region.
pub fn needs_states(pair: &Pair) -> bool {
    let needs_openers = pair.by == Some(Tree::Calls) || pair.metric == "cpu_inclusive";
    needs_samples(pair) && (needs_openers || pair.involves(Tree::Region))
}

/// Whether its cost grows with the program's rate of OpenMP events and waits.
pub fn needs_agent(pair: &Pair) -> bool {
    Duty::of(pair).is_some()
}

/// Whether the agent must follow every MPI call for it.
pub fn needs_mpi_calls(pair: &Pair) -> bool {
    let is_of_messages = ["msgs", "msg_bytes_sent", "msg_bytes_recv"].contains(&&*pair.metric);
    is_of_messages || ["mpi_time", "mpi_calls", "rank_time"].contains(&&*pair.metric)
}

/// The share of a thread's time that the agent takes for all of `pairs`, at `rates` a second.
pub fn of_agent<'a>(pairs: impl IntoIterator<Item = &'a Pair>, rates: &Events) -> f64 {
    let duties = Vec::from_iter(pairs.into_iter().filter_map(Duty::of));
    Duty::ALL.iter().filter(|duty| duties.contains(duty)).map(|duty| duty.cost(rates)).sum()
}

/// The share of a thread's time that `pair` costs if it is the only one.
pub fn predict(pair: &Pair, rates: &Events) -> f64 {
    let sampling = if needs_samples(pair) { SAMPLE * tunable::SAMPLE_RATE.default } else { 0.0 };
    READING + sampling + of_agent([pair], rates)
}
