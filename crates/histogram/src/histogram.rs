//! The folding histogram.

use paradyn_model::answer::Series;
use paradyn_model::{Interval, Nanos};

use crate::{Bucket, Entry, Frontier, Grid, Kind};

/// A value over time in a fixed number of buckets, which double in width as time passes.
#[derive(Clone, Debug, PartialEq)]
pub struct Histogram {
    grid: Grid,
    /// The time that it takes data for. The rest of an entry belongs to another phase.
    window: Interval,
    /// Up to the last bucket that has been added to.
    buckets: Vec<Bucket>,
    /// Summed from whole entries and never from buckets, so that no spreading or folding rounds it.
    total: Bucket,
}

impl Histogram {
    /// An empty histogram that takes data from `since` on.
    pub fn new(grid: Grid, since: Nanos) -> Self {
        let window = Interval::new(since.max(grid.start()), Nanos::MAX);
        Self { grid, window, buckets: Vec::new(), total: Bucket::EMPTY }
    }

    /// A histogram from its saved parts. It takes no more data.
    pub fn restore(grid: Grid, buckets: Vec<Bucket>, total: Bucket) -> Self {
        Self { grid, window: Interval::default(), buckets, total }
    }

    /// Its grid.
    pub fn grid(&self) -> Grid {
        self.grid
    }

    /// The time that it takes data for.
    pub fn window(&self) -> Interval {
        self.window
    }

    /// Its buckets, up to the last that has been added to.
    pub fn buckets(&self) -> &[Bucket] {
        &self.buckets
    }

    /// All its data as one bucket.
    pub fn total(&self) -> Bucket {
        self.total
    }

    /// Spreads the part of `entry` that lies in the window over the buckets that it overlaps.
    ///
    /// Adding never folds, so that the histograms of a phase stay in step. What lies past the
    /// grid goes into its last bucket.
    pub fn add(&mut self, entry: Entry) {
        let Some(mut rest) = entry.interval.overlap(self.window) else { return };
        self.total.absorb(entry.within(rest));
        let mut index = self.grid.index(rest.start);
        while !rest.is_empty() {
            let is_last = index + 1 == self.grid.capacity();
            let end = if is_last { rest.end } else { rest.end.min(self.grid.bucket(index).end) };
            if self.buckets.len() <= index {
                self.buckets.resize(index + 1, Bucket::EMPTY);
            }
            self.buckets[index].absorb(entry.within(Interval::new(rest.start, end)));
            rest.start = end;
            index += 1;
        }
    }

    /// Doubles the width and merges pairs until the grid reaches `time`. Returns whether it did.
    pub fn fold_to_reach(&mut self, time: Nanos) -> bool {
        let folded = self.grid.reaching(time);
        if folded == self.grid {
            return false;
        }
        let merge = |pair: &[Bucket]| {
            let mut both = Bucket::EMPTY;
            pair.iter().for_each(|&bucket| both.absorb(bucket));
            both
        };
        // Always by pairs, so that rounding does not depend on how many folds are made at once.
        for _ in 0..(folded.width().0 / self.grid.width().0).ilog2() {
            self.buckets = self.buckets.chunks(2).map(merge).collect();
        }
        self.grid = folded;
        true
    }

    /// Takes no data for the time from `end` on. Late data for earlier times is still taken.
    pub fn close(&mut self, end: Nanos) {
        self.window.end = end;
    }

    /// The buckets that can be shown, of a phase that ended at `end` or goes on.
    pub fn series(&self, kind: Kind, frontier: &Frontier, end: Option<Nanos>) -> Series {
        let end = end.unwrap_or(Nanos::MAX);
        let point = |index| {
            let Interval { start, end: bucket_end } = self.grid.bucket(index);
            let state = frontier.state(Interval::new(start, bucket_end.min(end)));
            self.buckets.get(index)?.point(state)
        };
        Series {
            start: self.grid.start(),
            width: self.grid.width(),
            points: (0..self.grid.count_before(frontier.reported.min(end))).map(point).collect(),
            total: self.total.total(kind),
            measured: self.total.measured,
        }
    }
}
