//! What is asked of a run, and what it answers.

use paradyn_efficiency::Efficiency;
use paradyn_model::answer::{Answer, Query, Series};
use paradyn_model::diagnosis::Finding;
use paradyn_model::{Pair, Tree};

use crate::Kind;

/// The metrics whose totals are compared.
pub(crate) const TOTALS: [(Kind, &str); 8] = [
    (Kind::Total, "cpu"),
    (Kind::Total, "cpu_work"),
    (Kind::Total, "sync_wait"),
    (Kind::Total, "io_wait"),
    (Kind::Total, "sleep_wait"),
    (Kind::Total, "mpi_time"),
    (Kind::Total, "rss"),
    (Kind::Energy, "energy"),
];

/// The breakdowns whose rows are compared, and the depth of those.
pub(crate) const SPLITS: [(Kind, &str, Tree, usize); 6] = [
    (Kind::Region, "region_time", Tree::Region, 2),
    (Kind::Function, "cpu", Tree::Code, 2),
    (Kind::Wait, "sync_wait", Tree::SyncObject, 3),
    (Kind::Wait, "io_wait", Tree::Code, 2),
    (Kind::Wait, "sleep_wait", Tree::Code, 2),
    (Kind::Energy, "energy", Tree::Region, 2),
];

/// A pair that was measured for less of the phase than this says too little about it.
const LEAST_COVERAGE: f64 = 0.05;
/// Starting and ending a run takes fewer seconds than this.
const LONGEST_LAUNCH: f64 = 1.5;

/// The queries for one phase.
pub fn queries(phase: &str) -> Vec<Query> {
    let totals = TOTALS.iter().map(|it| it.1).chain(["runqueue_wait", "node_busy"]);
    let totals = totals.map(|metric| (Pair::whole(metric), None));
    let splits = SPLITS.iter().map(|&(_, metric, tree, depth)| (metric, tree, depth));
    let splits = splits.chain([("cpu_work", Tree::Code, 2)]);
    let splits = splits.map(|(metric, tree, depth)| (Pair::whole(metric).by(tree), Some(depth)));
    let query = |(pair, depth)| Query { phase: phase.to_owned(), depth, ..Query::global(pair) };
    totals.chain(splits).map(query).collect()
}

/// One phase of one run.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// How long the phase lasted, in seconds.
    pub elapsed: f64,
    /// The answers to those of [`queries`] that have one.
    pub answers: Vec<Answer>,
    /// Its efficiencies, if it has any.
    pub efficiency: Option<Efficiency>,
    /// `None` if it had no consultant.
    pub findings: Option<Vec<Finding>>,
    /// Stack samples for each second of CPU time.
    pub sample_rate: f64,
}

impl Run {
    /// The answer for `metric`, if it covers enough of the phase.
    pub(crate) fn answer(&self, metric: &str, by: Option<Tree>) -> Option<&Answer> {
        let is_enough = |it: &Series| it.measured.secs() >= self.elapsed * LEAST_COVERAGE;
        let found = self.answers.iter().find(|it| it.pair.metric == metric && it.pair.by == by);
        found.filter(|answer| answer.series.total.is_some() && is_enough(&answer.series))
    }

    /// The elapsed time without the moments before the program began and after it ended, in which
    /// not even `cpu` was measured.
    pub(crate) fn running(&self) -> f64 {
        let measured = self.answer("cpu", None).map(|cpu| cpu.series.measured.secs());
        measured
            .filter(|it| (0.0..LONGEST_LAUNCH).contains(&(self.elapsed - it)))
            .unwrap_or(self.elapsed)
    }

    /// What scales the amounts of `answer` up to the whole phase.
    pub(crate) fn scale(&self, answer: &Answer) -> f64 {
        let (all, measured) = (self.running(), answer.series.measured.secs());
        // Collections do not begin and end at quite the same instant.
        let is_whole = all - measured < 0.05 + 0.01 * all;
        if is_whole || !answer.metric.is_counter() { 1.0 } else { all / measured }
    }

    /// The amount of `metric` over the whole phase.
    pub(crate) fn total(&self, metric: &str) -> Option<f64> {
        let answer = self.answer(metric, None)?;
        Some(answer.series.total? * self.scale(answer))
    }

    /// How many threads worked side by side.
    pub(crate) fn threads(&self) -> f64 {
        let ready: f64 = ["cpu", "runqueue_wait"].iter().filter_map(|it| self.total(it)).sum();
        // Helper threads add a little.
        let seen = (ready / self.running() - 0.1).ceil();
        self.efficiency.map_or(seen, |known| known.threads as f64).max(1.0)
    }

    /// How many processes open regions side by side.
    pub(crate) fn processes(&self) -> f64 {
        self.efficiency.map_or(1, |known| known.processes.max(1)) as f64
    }
}
