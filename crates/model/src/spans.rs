//! Sets of instants.

use serde::{Deserialize, Serialize};

use crate::{Interval, Nanos};

/// A set of instants, held as intervals that are in order and do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Interval>", into = "Vec<Interval>")]
pub struct Spans(Vec<Interval>);

impl Spans {
    /// Adds `interval`, and calls `fresh` with each part of it that the set did not hold.
    pub fn insert_with(&mut self, interval: Interval, mut fresh: impl FnMut(Interval)) {
        if interval.is_empty() {
            return;
        }
        // Nearly every report continues the last span.
        if let Some(last) = self.0.last_mut()
            && (last.start..=last.end).contains(&interval.start)
        {
            if interval.end > last.end {
                fresh(Interval::new(last.end, interval.end));
                last.end = interval.end;
            }
            return;
        }
        let first = self.0.partition_point(|span| span.end < interval.start);
        let after = self.0.partition_point(|span| span.start <= interval.end);
        let (mut merged, mut seen_until) = (interval, interval.start);
        for span in &self.0[first..after] {
            if span.start > seen_until {
                fresh(Interval::new(seen_until, span.start));
            }
            seen_until = seen_until.max(span.end);
            merged = Interval::new(merged.start.min(span.start), merged.end.max(span.end));
        }
        if seen_until < interval.end {
            fresh(Interval::new(seen_until, interval.end));
        }
        self.0.splice(first..after, [merged]);
    }

    /// Adds `interval`.
    pub fn insert(&mut self, interval: Interval) {
        self.insert_with(interval, |_| {});
    }

    /// Whether the set holds any instant of `interval`.
    pub fn overlaps(&self, interval: Interval) -> bool {
        let next = self.0.partition_point(|span| span.end <= interval.start);
        self.0.get(next).is_some_and(|span| span.overlap(interval).is_some())
    }

    /// Whether the set holds no instant.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The intervals, in order.
    pub fn iter(&self) -> impl Iterator<Item = Interval> {
        self.0.iter().copied()
    }

    /// Drops the intervals that end before `time`.
    pub fn forget_before(&mut self, time: Nanos) {
        let old = self.0.partition_point(|span| span.end < time);
        self.0.drain(..old);
    }

    /// Fills the shortest gaps until at most `most` intervals are left.
    pub fn coarsen(&mut self, most: usize) {
        while self.0.len() > most.max(1) {
            let gaps = self.0.windows(2).map(|pair| Interval::new(pair[0].end, pair[1].start));
            self.insert(gaps.min_by_key(|gap| gap.length()).unwrap_or_default());
        }
    }
}

impl FromIterator<Interval> for Spans {
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut spans = Self::default();
        intervals.into_iter().for_each(|interval| spans.insert(interval));
        spans
    }
}

impl From<Vec<Interval>> for Spans {
    fn from(intervals: Vec<Interval>) -> Self {
        intervals.into_iter().collect()
    }
}

impl From<Spans> for Vec<Interval> {
    fn from(spans: Spans) -> Self {
        spans.0
    }
}
