//! The task graph of a whole job, from those of its processes.

use std::collections::{BTreeMap, BTreeSet};

use paradyn_model::Nanos;
use paradyn_model::task_graph::{Caveat, Construct, ConstructTotals, Summary, TaskTimes};

use crate::reader::sum;

/// A job's figures. Its processes count as running side by side, with no edge between them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    /// How many processes have opened a region.
    pub processes: usize,
    /// The outermost regions of all processes.
    pub regions: u64,
    /// Their explicit tasks.
    pub tasks: u64,
    /// Their work. Missing if no process has opened a region.
    pub work: Option<Nanos>,
    /// The longest of their spans. Missing if any is, or if no process has opened a region.
    pub span: Option<Nanos>,
    /// The process with that span.
    pub critical_process: Option<String>,
    /// That process's time between outermost regions.
    pub serial: Nanos,
    /// The times of all tasks.
    pub task_times: TaskTimes,
    /// Counts and work in all processes, and time on the critical path: most of that first.
    pub constructs: Vec<ConstructTotals>,
    /// The caveats of all processes.
    pub caveats: BTreeSet<Caveat>,
    /// The nodes that all processes dropped.
    pub dropped_nodes: u64,
}

/// Combines summaries. The generations of one process follow one another; of several summaries of
/// one generation, the one that has come furthest counts.
pub fn combine(summaries: &[Summary]) -> Job {
    let mut furthest = BTreeMap::new();
    for summary in summaries {
        let kept = furthest.entry((&summary.process, summary.generation)).or_insert(summary);
        if summary.work >= kept.work {
            *kept = summary;
        }
    }
    let summaries: &[Summary] = &Vec::from_iter(furthest.into_values().cloned());
    let total = |of: fn(&Summary) -> u64| sum(summaries.iter().map(of));
    let mut spans = BTreeMap::new();
    for summary in summaries.iter().filter(|summary| summary.regions != 0) {
        let span = spans.entry(summary.process.as_str()).or_insert(Some(Nanos::ZERO));
        *span = span.zip(summary.span).map(|(earlier, later)| earlier + later);
    }
    let known = spans.iter().map(|(&process, &span)| Some((span?, process)));
    let longest = known.collect::<Option<Vec<_>>>().and_then(|spans| spans.into_iter().max());
    let is_critical = |summary: &Summary| longest.is_some_and(|(_, name)| name == summary.process);
    Job {
        processes: spans.len(),
        regions: total(|summary| summary.regions),
        tasks: total(|summary| summary.tasks),
        work: (!spans.is_empty()).then(|| Nanos(total(|summary| summary.work.0))),
        span: longest.map(|(span, _)| span),
        critical_process: longest.map(|(_, process)| process.to_owned()),
        serial: Nanos(sum(summaries.iter().filter(|s| is_critical(s)).map(|s| s.serial.0))),
        task_times: combine_times(summaries),
        constructs: combine_constructs(summaries, is_critical),
        caveats: summaries.iter().flat_map(|summary| summary.caveats.iter().copied()).collect(),
        dropped_nodes: total(|summary| summary.dropped_nodes),
    }
}

impl Job {
    /// Work over span: the most threads that the graph could keep busy, on average.
    pub fn parallelism(&self) -> Option<f64> {
        self.share_of_span(self.work?)
    }

    /// `time` as a fraction of the span.
    pub fn share_of_span(&self, time: Nanos) -> Option<f64> {
        self.span.filter(|&span| span != Nanos::ZERO).map(|span| time.0 as f64 / span.0 as f64)
    }

    /// How many explicit tasks have ended.
    pub fn ended_tasks(&self) -> u64 {
        sum(self.task_times.counts.iter().map(|&(_, count)| count))
    }

    /// The mean work of those.
    pub fn mean_task_time(&self) -> Option<Nanos> {
        self.task_times.total.0.checked_div(self.ended_tasks()).map(Nanos)
    }

    /// The work that a `fraction` of those did not exceed: 0.5 gives the median.
    pub fn task_time_at(&self, fraction: f64) -> Option<Nanos> {
        let mut to_pass = ((self.ended_tasks() as f64 * fraction).ceil() as u64).max(1);
        self.task_times.counts.iter().find_map(|&(time, count)| {
            to_pass = to_pass.saturating_sub(count);
            (to_pass == 0).then_some(time)
        })
    }
}

fn combine_times(summaries: &[Summary]) -> TaskTimes {
    let all = || summaries.iter().map(|s| &s.task_times).filter(|times| !times.counts.is_empty());
    let mut counts: Vec<_> = all().flat_map(|times| times.counts.iter().copied()).collect();
    counts.sort_unstable();
    TaskTimes {
        total: Nanos(sum(all().map(|times| times.total.0))),
        min: all().map(|times| times.min).min().unwrap_or_default(),
        max: all().map(|times| times.max).max().unwrap_or_default(),
        counts,
    }
}

fn combine_constructs(
    summaries: &[Summary],
    is_critical: impl Fn(&Summary) -> bool,
) -> Vec<ConstructTotals> {
    let mut merged = BTreeMap::<&Construct, (u64, Nanos, Nanos)>::new();
    for summary in summaries {
        for totals in &summary.constructs {
            let (count, work, critical) = merged.entry(&totals.construct).or_default();
            *count = count.saturating_add(totals.count);
            *work += totals.work;
            *critical += if is_critical(summary) { totals.critical } else { Nanos::ZERO };
        }
    }
    let mut constructs: Vec<_> = (merged.into_iter())
        .map(|(construct, (count, work, critical))| ConstructTotals {
            construct: construct.clone(),
            count,
            work,
            critical,
        })
        .collect();
    constructs.sort_by_key(|totals| std::cmp::Reverse((totals.critical, totals.work)));
    constructs
}
