//! Combining levels instant by instant.
//!
//! A minimum, a maximum or the peak of a sum cannot be corrected once it is in a bucket. So levels
//! wait here, split at each other's boundaries, until no daemon can add to their time.

use std::borrow::Cow;

use paradyn_model::{Interval, Nanos, Operator};
use rustc_hash::FxHashMap;

/// While a daemon is silent, levels pile up. Past this many, neighbours among the older are merged.
const MOST_WAITING: usize = 4096;

/// The level of one or more daemons over an interval.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Level {
    pub interval: Interval,
    pub mean: f64,
    pub min: f64,
    pub max: f64,
    weight: f64,
}

impl Level {
    pub fn steady(interval: Interval, value: f64, processes: u32) -> Self {
        Self { interval, mean: value, min: value, max: value, weight: processes.into() }
    }

    fn over(self, start: Nanos, end: Nanos) -> Self {
        Self { interval: Interval::new(start, end), ..self }
    }

    /// Two daemons' levels for the same time, as one.
    fn beside(self, other: Self, operator: Operator) -> Self {
        let weight = self.weight + other.weight;
        let combine = |a: f64, b: f64| match operator {
            Operator::Sum => a + b,
            Operator::Min => a.min(b),
            Operator::Max => a.max(b),
            Operator::Mean if weight == 0.0 => a.midpoint(b),
            Operator::Mean => (a * self.weight + b * other.weight) / weight,
        };
        Self {
            interval: self.interval,
            mean: combine(self.mean, other.mean),
            min: combine(self.min, other.min),
            max: combine(self.max, other.max),
            weight,
        }
    }

    /// This level and the one that starts at its end, as one.
    fn then(self, next: Self) -> Self {
        let interval = Interval::new(self.interval.start, next.interval.end);
        let share = self.interval.share_of(interval);
        let blend = |a: f64, b: f64| a * share + b * (1.0 - share);
        Self {
            interval,
            mean: blend(self.mean, next.mean),
            min: self.min.min(next.min),
            max: self.max.max(next.max),
            weight: blend(self.weight, next.weight),
        }
    }
}

/// The levels that some daemon may still add to.
#[derive(Clone, Debug)]
pub(crate) struct Aligner {
    operator: Operator,
    /// What has come since the last call of `combine_arrivals`, by its start and end.
    arrivals: FxHashMap<(Nanos, Nanos), Level>,
    /// In order, and not overlapping.
    waiting: Vec<Level>,
    /// Everything before this has been handed on.
    released: Nanos,
}

impl Aligner {
    pub fn new(operator: Operator) -> Self {
        Self {
            operator,
            arrivals: FxHashMap::default(),
            waiting: Vec::new(),
            released: Nanos::ZERO,
        }
    }

    /// Whether it may hold a level from before `time`.
    pub fn holds_before(&self, time: Nanos) -> bool {
        self.released < time && !(self.arrivals.is_empty() && self.waiting.is_empty())
    }

    /// Takes in `level`. Returns the part of its time for which it came too late.
    pub fn push(&mut self, level: Level) -> Interval {
        let Interval { start, end } = level.interval;
        if end > self.released {
            let level = level.over(start.max(self.released), end);
            let same = self.arrivals.entry((level.interval.start, end));
            same.and_modify(|known| *known = known.beside(level, self.operator)).or_insert(level);
        }
        Interval::new(start, end.min(self.released))
    }

    /// The combined levels before `time` that have not been released.
    pub fn peek(&self, time: Nanos) -> Vec<Level> {
        self.clone().release(time)
    }

    /// Hands on the combined levels before `time`, to which nobody will add.
    pub fn release(&mut self, time: Nanos) -> Vec<Level> {
        self.combine_arrivals();
        let whole = self.waiting.partition_point(|level| level.interval.end <= time);
        let mut done: Vec<_> = self.waiting.drain(..whole).collect();
        if let Some(cut) = self.waiting.first_mut().filter(|level| level.interval.start < time) {
            done.push(cut.over(cut.interval.start, time));
            cut.interval.start = time;
        }
        self.released = done.last().map_or(self.released, |level| level.interval.end);
        if self.waiting.len() > MOST_WAITING {
            self.coarsen();
        }
        done
    }

    fn combine_arrivals(&mut self) {
        let mut arrivals = Vec::from_iter(self.arrivals.drain().map(|(_, level)| level));
        arrivals.sort_unstable_by_key(|level| (level.interval.start, level.interval.end));
        let new = combine_all(&arrivals, self.operator);
        let Some(first) = new.first() else { return };
        let untouched = self.waiting.partition_point(|l| l.interval.end <= first.interval.start);
        let tail = combine(&self.waiting[untouched..], &new, self.operator);
        self.waiting.splice(untouched.., tail);
    }

    fn coarsen(&mut self) {
        let recent = self.waiting.split_off(self.waiting.len() - MOST_WAITING / 4);
        let old = std::mem::take(&mut self.waiting);
        let span = Interval::new(old[0].interval.start, recent[0].interval.start).length();
        let longest = Nanos(span.0 / (MOST_WAITING as u64 / 4));
        for level in old {
            match self.waiting.last_mut() {
                Some(last)
                    if last.interval.end == level.interval.start
                        && level.interval.end - last.interval.start <= longest =>
                {
                    *last = last.then(level);
                }
                _ => self.waiting.push(level),
            }
        }
        self.waiting.extend(recent);
    }
}

fn combine_all(levels: &[Level], operator: Operator) -> Cow<'_, [Level]> {
    if levels.len() < 2 {
        return levels.into();
    }
    let (left, right) = levels.split_at(levels.len() / 2);
    combine(&combine_all(left, operator), &combine_all(right, operator), operator).into()
}

/// Two ordered lists as one. Where only one has a level, that level stands.
fn combine<'a>(mut left: &'a [Level], mut right: &'a [Level], operator: Operator) -> Vec<Level> {
    let mut combined = Vec::with_capacity(left.len() + right.len() + 1);
    let mut done = Nanos::ZERO;
    loop {
        for list in [&mut left, &mut right] {
            if list.first().is_some_and(|level| level.interval.end <= done) {
                *list = &list[1..];
            }
        }
        let rest = |list: &[Level]| {
            list.first().map(|level| level.over(level.interval.start.max(done), level.interval.end))
        };
        let next = match (rest(left), rest(right)) {
            (None, None) => return combined,
            (Some(only), None) | (None, Some(only)) => only,
            (Some(a), Some(b)) if a.interval.start == b.interval.start => {
                a.beside(b, operator).over(a.interval.start, a.interval.end.min(b.interval.end))
            }
            (Some(a), Some(b)) => {
                let (first, later) =
                    if a.interval.start < b.interval.start { (a, b) } else { (b, a) };
                first.over(first.interval.start, first.interval.end.min(later.interval.start))
            }
        };
        done = next.interval.end;
        combined.push(next);
    }
}
