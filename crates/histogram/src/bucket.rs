//! One bucket, and what is added to it.

use paradyn_model::answer::{Point, PointState};
use paradyn_model::{Interval, Metric, Nanos};

/// The two styles of metric that are collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Accumulates.
    Counter,
    /// A level.
    Gauge,
}

impl Kind {
    /// The kind of `metric`.
    pub fn of(metric: &Metric) -> Self {
        if metric.is_counter() { Self::Counter } else { Self::Gauge }
    }
}

/// A value over a stretch of time. Counters and gauges share it: `sum` over `measured` is the rate
/// of the one and the mean of the other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket {
    /// A counter's amount, or a gauge's level times seconds.
    pub sum: f64,
    /// How much of the time was measured.
    pub measured: Nanos,
    /// A gauge's lowest level; infinite if none is known.
    pub min: f64,
    /// A gauge's highest level; minus infinity if none is known, `f64::MAX` if it cannot be.
    pub max: f64,
}

impl Bucket {
    /// Nothing measured.
    pub const EMPTY: Self =
        Self { sum: 0.0, measured: Nanos::ZERO, min: f64::INFINITY, max: f64::NEG_INFINITY };

    /// Takes in `other`.
    pub fn absorb(&mut self, other: Self) {
        self.sum += other.sum;
        self.measured += other.measured;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    /// Whether it knows its lowest and highest level.
    pub fn has_range(self) -> bool {
        self.min <= self.max && self.max < f64::MAX
    }

    /// The rate or mean over the time that was measured, if any was.
    pub fn level(self) -> Option<f64> {
        let level = (self.measured > Nanos::ZERO).then(|| self.sum / self.measured.secs())?;
        // Keeps rounding from turning a steady 3 into 3.0000000000000004.
        Some(if self.has_range() { level.clamp(self.min, self.max) } else { level })
    }

    /// A counter's amount or a gauge's mean, if anything was measured.
    pub fn total(self, kind: Kind) -> Option<f64> {
        self.level().map(|level| if kind == Kind::Counter { self.sum } else { level })
    }

    pub(crate) fn point(self, state: PointState) -> Option<Point> {
        let value = self.level()?;
        let (min, max) = if self.has_range() { (self.min, self.max) } else { (value, value) };
        Some(Point { value, min, max, measured: self.measured, state })
    }
}

/// Something to add to a histogram.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// The time that it is spread over, evenly.
    pub interval: Interval,
    sum: f64,
    /// Several daemons add amounts for the same time, which must count as measured only once.
    covers: bool,
    min: f64,
    max: f64,
}

impl Entry {
    /// A counter's `amount`, which says nothing about what was measured.
    pub fn amount(interval: Interval, amount: f64) -> Self {
        let Bucket { min, max, .. } = Bucket::EMPTY;
        Self { interval, sum: amount, covers: false, min, max }
    }

    /// The fact that `interval` was measured.
    pub fn coverage(interval: Interval) -> Self {
        Self::amount(interval, 0.0).covering()
    }

    /// A gauge's mean level, with its extremes.
    pub fn level(interval: Interval, mean: f64, min: f64, max: f64) -> Self {
        Self { interval, sum: mean * interval.length().secs(), covers: true, min, max }
    }

    /// A level that adds to another for the same time. The extremes of their sum are not known.
    pub(crate) fn level_on_top(interval: Interval, level: f64) -> Self {
        let sum = level * interval.length().secs();
        Self { interval, sum, covers: false, min: f64::MIN, max: f64::MAX }
    }

    /// What `bucket` holds, spread over `interval`.
    pub(crate) fn evenly(interval: Interval, Bucket { sum, measured, min, max }: Bucket) -> Self {
        Self { interval, sum, covers: measured > Nanos::ZERO, min, max }
    }

    /// This entry, which also marks its interval as measured.
    pub fn covering(self) -> Self {
        Self { covers: true, ..self }
    }

    /// The share of it that falls in `part`, which lies within its interval.
    pub(crate) fn within(self, part: Interval) -> Bucket {
        let sum =
            if part == self.interval { self.sum } else { self.sum * part.share_of(self.interval) };
        let measured = if self.covers { part.length() } else { Nanos::ZERO };
        Bucket { sum, measured, min: self.min, max: self.max }
    }
}
