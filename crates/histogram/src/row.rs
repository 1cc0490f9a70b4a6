//! One resource's part in a breakdown.

use paradyn_model::{Interval, Nanos, Spans};

use crate::{Bucket, Entry, Histogram};

/// A gauge's row remembers this many separate stretches of its life.
const MOST_STRETCHES: usize = 16;

/// One resource's part in a breakdown.
#[derive(Clone, Debug, PartialEq)]
pub struct BreakdownRow {
    /// All its data. A counter's row is measured whenever the breakdown is, and holds no time.
    pub total: Bucket,
    /// Its series, if it has one of the places.
    pub series: Option<Box<Histogram>>,
    /// From its first data to its last without a series: the time that its series cannot know.
    pub unplaced: Interval,
    /// The breakdown's revision when this row last changed.
    pub revision: u64,
    /// From the start of its earliest entry to the end of its latest.
    life: Interval,
    /// Whether it has had just one entry, which `total` and `life` then describe in full.
    is_one_entry: bool,
    /// For a gauge, the time that some daemon has given a level for.
    levelled: Spans,
}

impl BreakdownRow {
    /// A row from its saved parts.
    pub fn restore(total: Bucket, series: Option<Histogram>, unplaced: Interval) -> Self {
        Self {
            total,
            series: series.map(Box::new),
            unplaced,
            revision: 1,
            life: Interval::default(),
            is_one_entry: false,
            levelled: Spans::default(),
        }
    }

    /// Adds the `part` of `entry` that lies in the breakdown's window.
    pub(crate) fn add(&mut self, entry: Entry, part: Interval) {
        self.total.absorb(entry.within(part));
        self.is_one_entry = self.life.is_empty();
        self.life = stretch(self.life, part);
        match &mut self.series {
            Some(series) => series.add(entry),
            None => self.unplaced = stretch(self.unplaced, part),
        }
    }

    /// Adds one daemon's level, on top of what others have given for the same time.
    pub(crate) fn add_level(&mut self, level: f64, part: Interval) {
        let mut levelled = std::mem::take(&mut self.levelled);
        let mut done = part.start;
        levelled.insert_with(part, |fresh| {
            self.add_on_top(level, done, fresh.start);
            self.add(Entry::level(fresh, level, level, level), fresh);
            done = fresh.end;
        });
        self.add_on_top(level, done, part.end);
        levelled.coarsen(MOST_STRETCHES);
        self.levelled = levelled;
    }

    fn add_on_top(&mut self, level: f64, start: Nanos, end: Nanos) {
        let shared = Interval::new(start, end);
        if !shared.is_empty() {
            self.add(Entry::level_on_top(shared, level), shared);
        }
    }

    /// Gives it `series`, which is empty.
    pub(crate) fn promote(&mut self, mut series: Histogram) {
        if self.is_one_entry {
            series.add(Entry::evenly(self.life, self.total));
            self.unplaced = Interval::default();
        }
        self.series = Some(Box::new(series));
    }

    /// Takes its series away.
    pub(crate) fn demote(&mut self) {
        self.series = None;
        self.unplaced = self.life;
    }
}

/// The shortest interval that holds `part` and `known`, which may be empty.
fn stretch(known: Interval, part: Interval) -> Interval {
    if known.is_empty() {
        return part;
    }
    Interval::new(known.start.min(part.start), known.end.max(part.end))
}
