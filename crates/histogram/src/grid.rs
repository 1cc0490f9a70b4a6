//! Where buckets begin and end.

use paradyn_model::{Interval, Nanos};

/// Buckets of one width from one start. All histograms of a phase share a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    start: Nanos,
    width: Nanos,
    capacity: usize,
}

impl Grid {
    /// `capacity` buckets of `width` from `start`; at least one, of at least a nanosecond.
    pub fn new(start: Nanos, width: Nanos, capacity: usize) -> Self {
        Self { start, width: width.max(Nanos(1)), capacity: capacity.max(1) }
    }

    /// When the first bucket begins.
    pub fn start(self) -> Nanos {
        self.start
    }

    /// How wide each bucket is.
    pub fn width(self) -> Nanos {
        self.width
    }

    /// How many buckets there are.
    pub fn capacity(self) -> usize {
        self.capacity
    }

    /// When the last bucket ends.
    pub fn end(self) -> Nanos {
        self.start + self.width * self.capacity as u64
    }

    /// This grid with its width doubled until it reaches `time`.
    pub fn reaching(mut self, time: Nanos) -> Self {
        while self.end() < time {
            self.width = self.width * 2;
        }
        self
    }

    /// The bucket that holds `time`, or the nearest one.
    pub fn index(self, time: Nanos) -> usize {
        (((time - self.start).0 / self.width.0) as usize).min(self.capacity - 1)
    }

    /// How many buckets begin before `time`.
    pub fn count_before(self, time: Nanos) -> usize {
        ((time - self.start).0.div_ceil(self.width.0) as usize).min(self.capacity)
    }

    /// The time that bucket `index` holds.
    pub fn bucket(self, index: usize) -> Interval {
        let start = self.start + self.width * index as u64;
        Interval::new(start, start + self.width)
    }
}
