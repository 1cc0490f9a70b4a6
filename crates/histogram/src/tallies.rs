//! What is counted beside a metric's value: how long single events lasted, and who was waited for.

use std::collections::BTreeMap;

use paradyn_model::answer::{Culprit, Details, Percentiles};
use paradyn_model::batch::Mark;
use paradyn_model::{Nanos, ResourceId, Resources};
use rustc_hash::FxHashMap;

/// How many culprits an answer names.
const CULPRITS_SHOWN: usize = 8;

/// The tallies of one row, or of a pair as a whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marks {
    /// The amount of each mark.
    pub amounts: BTreeMap<Mark, f64>,
    /// The revision of the tallies when these last changed.
    pub revision: u64,
}

/// The tallies of one instance in one phase. They have no course in time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tallies {
    by_row: FxHashMap<Option<ResourceId>, Marks>,
    revision: u64,
}

impl Tallies {
    /// Adds `amount` to a mark of `row`, or with `None` of the pair as a whole.
    pub fn add(&mut self, row: Option<ResourceId>, mark: Mark, amount: f64) {
        self.revision += 1;
        let marks = self.by_row.entry(row).or_default();
        *marks.amounts.entry(mark).or_default() += amount;
        marks.revision = self.revision;
    }

    /// Rises with each change.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The rows that have tallies, in no order.
    pub fn rows(&self) -> impl Iterator<Item = (Option<ResourceId>, &Marks)> {
        self.by_row.iter().map(|(&row, marks)| (row, marks))
    }

    /// The percentiles and the worst culprits of `rows` together.
    pub fn details(&self, rows: &[Option<ResourceId>], resources: &Resources) -> Details {
        let (mut durations, mut culprits) = (Vec::new(), BTreeMap::<_, f64>::new());
        for (&mark, &amount) in
            rows.iter().filter_map(|row| self.by_row.get(row)).flat_map(|m| &m.amounts)
        {
            match mark {
                Mark::Duration(time) => durations.push((time, amount.round() as u64)),
                Mark::Culprit(thread) => *culprits.entry(thread).or_default() += amount,
            }
        }
        let all: f64 = culprits.values().sum();
        let mut worst = Vec::from_iter(culprits);
        worst.sort_by(|a, b| b.1.total_cmp(&a.1));
        let culprit = |&(id, amount): &(_, f64)| Culprit {
            path: resources.path(id),
            amount,
            share: amount / all,
        };
        let culprits = worst.iter().take(CULPRITS_SHOWN).map(culprit).collect();
        Details { percentiles: percentiles(&durations), culprits }
    }
}

/// The percentiles of durations that each happened a number of times, if any did.
pub fn percentiles(durations: &[(Nanos, u64)]) -> Option<Percentiles> {
    let max = durations.iter().filter(|(_, count)| *count > 0).map(|&(time, _)| time).max()?;
    // Two digits are finer than the agent's own buckets.
    let mut histogram =
        hdrhistogram::Histogram::<u64>::new_with_max(max.0.clamp(2, 1 << 62), 2).ok()?;
    for &(time, count) in durations {
        histogram.saturating_record_n(time.0, count);
    }
    let at = |quantile| {
        Nanos(histogram.median_equivalent(histogram.value_at_quantile(quantile))).min(max)
    };
    Some(Percentiles { count: histogram.len(), p50: at(0.5), p90: at(0.9), p99: at(0.99), max })
}
