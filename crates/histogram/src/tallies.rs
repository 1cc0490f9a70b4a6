//! What is counted beside a metric's value: how long or large single events were, and who was at
//! their other end.

use std::collections::BTreeMap;

use paradyn_model::answer::{Culprit, Details, Percentiles};
use paradyn_model::batch::Mark;
use paradyn_model::{Nanos, ResourceId, Resources, rank};
use rustc_hash::FxHashMap;

/// How many culprits an answer names.
const CULPRITS_SHOWN: usize = 8;
/// And how many peers, so that it fits one message.
const PEERS_SHOWN: usize = 16_384;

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

    /// The percentiles, the worst culprits and the peers of `rows` together.
    pub fn details(&self, rows: &[Option<ResourceId>], resources: &Resources) -> Details {
        let (mut durations, mut sizes, mut peers) = (vec![], vec![], vec![]);
        for (mark, amount) in self.sums(rows, |mark| !is_blame(mark)) {
            match mark {
                Mark::Duration(time) => durations.push((time, amount.round() as u64)),
                Mark::Size(bytes) => sizes.push((bytes, amount.round() as u64)),
                _ => peers.push((mark, amount)),
            }
        }
        Details {
            percentiles: percentiles(&durations),
            culprits: self.culprits(rows, resources),
            sizes: exact_percentiles(&sizes),
            peers: largest(peers, PEERS_SHOWN, resources),
        }
    }

    /// The worst culprits of `rows` together.
    pub fn culprits(&self, rows: &[Option<ResourceId>], resources: &Resources) -> Vec<Culprit> {
        largest(self.sums(rows, is_blame), CULPRITS_SHOWN, resources)
    }

    fn sums(&self, rows: &[Option<ResourceId>], is_wanted: fn(Mark) -> bool) -> Vec<(Mark, f64)> {
        let mut sums = BTreeMap::<_, f64>::new();
        let all = rows.iter().filter_map(|row| self.by_row.get(row)).flat_map(|m| &m.amounts);
        for (&mark, &amount) in all.filter(|&(&mark, _)| is_wanted(mark)) {
            *sums.entry(mark).or_default() += amount;
        }
        sums.into_iter().collect()
    }
}

fn is_blame(mark: Mark) -> bool {
    matches!(mark, Mark::Culprit(_) | Mark::Awaited(_))
}

/// The `most` threads or ranks that have the largest amounts.
fn largest(mut amounts: Vec<(Mark, f64)>, most: usize, resources: &Resources) -> Vec<Culprit> {
    let all: f64 = amounts.iter().map(|(_, amount)| amount).sum();
    amounts.sort_by(|a, b| b.1.total_cmp(&a.1));
    let named = |(mark, amount)| {
        let path = match mark {
            Mark::Culprit(thread) => resources.path(thread),
            Mark::Awaited(n) | Mark::Peer(n) => rank::anywhere(n),
            Mark::Duration(_) | Mark::Size(_) => return None,
        };
        Some(Culprit { path, amount, share: amount / all })
    };
    amounts.into_iter().take(most).filter_map(named).collect()
}

/// Each is one of the `sorted` values, so that a message of 1 KiB is not said to have 1,026 bytes.
fn exact_percentiles(sorted: &[(u64, u64)]) -> Option<Percentiles<u64>> {
    let count = sorted.iter().fold(0u64, |all, &(_, count)| all.saturating_add(count));
    let at = |quantile: f64| {
        let (wanted, mut passed) = ((quantile * count as f64).ceil().max(1.0), 0.0);
        let reaches = |&&(_, count): &&(u64, u64)| {
            passed += count as f64;
            passed >= wanted
        };
        sorted.iter().find(reaches).map(|&(value, _)| value)
    };
    Some(Percentiles { count, p50: at(0.5)?, p90: at(0.9)?, p99: at(0.99)?, max: at(1.0)? })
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
