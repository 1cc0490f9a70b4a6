//! One sensor's samples, put in order and turned into steps.

use std::collections::VecDeque;

use paradyn_model::{Interval, Nanos};

use crate::{Counts, Piece, Raw, Register};

/// How long a sample waits for earlier ones that seem to be missing.
const HOLD: Nanos = Nanos::from_millis(1200);
/// The period to assume until one has been seen.
const USUAL_PERIOD: Nanos = Nanos::from_millis(2000);
/// How far back a gauge's first sample speaks.
const FIRST_REACH: Nanos = Nanos::from_millis(10_000);
/// How many samples can wait, as for their unit.
const MOST_WAITING: usize = 4096;
/// How many of the latest steps say what is usual.
const REMEMBERED: usize = 7;
/// How many later samples help to judge a doubtful one.
const WITNESSES: usize = 3;
/// How many times its recent top rate a counter may rise by, and wrap by, without raising doubt.
const RISE_MARGIN: f64 = 8.0;
const WRAP_MARGIN: f64 = 2.0;

/// One value of a sensor.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    /// When it was read.
    pub time: Nanos,
    /// When it came.
    pub arrived: Nanos,
    /// What was read.
    pub value: Raw,
}

/// What a sensor's values are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Levels.
    Gauge,
    /// The states of a register.
    Counter(Register),
}

/// What a counter did between two samples.
enum Verdict {
    Rose(f64),
    /// It began again from another value.
    Restarted,
    /// The second sample is none of its values.
    Junk,
}

#[derive(Debug, Default)]
pub(crate) struct Track {
    /// What is settled and not yet used up, in order.
    pub steps: VecDeque<Piece>,
    /// Whether its meter has given up waiting for it.
    pub is_silent: bool,
    /// In the order of their times.
    waiting: VecDeque<Sample>,
    last: Option<Sample>,
    periods: VecDeque<f64>,
    /// In counts a second.
    rates: VecDeque<f64>,
}

impl Track {
    pub fn add(&mut self, sample: Sample, counts: &mut Counts) {
        let place = self.waiting.binary_search_by_key(&sample.time, |waiting| waiting.time);
        match place {
            Err(place) if self.last.is_none_or(|last| last.time < sample.time) => {
                self.waiting.insert(place, sample);
            }
            _ => counts.repeated += 1,
        }
        if self.waiting.len() > MOST_WAITING {
            self.waiting.pop_front();
            counts.dropped += 1;
        }
    }

    /// The time of its latest sample.
    pub fn newest(&self) -> Nanos {
        self.waiting.back().or(self.last.as_ref()).map_or(Nanos::ZERO, |sample| sample.time)
    }

    /// The usual time between its samples, once two are settled.
    pub fn period(&self) -> Option<Nanos> {
        median(&self.periods).map(Nanos::from_secs)
    }

    /// Turns into steps the samples that nothing can come before any more; with `is_final`, all.
    pub fn settle(&mut self, shape: Shape, now: Nanos, is_final: bool, counts: &mut Counts) {
        if let Shape::Counter(register) = shape {
            let before = self.waiting.len();
            self.waiting.retain(|sample| register.holds(sample.value));
            counts.junk += (before - self.waiting.len()) as u64;
        }
        while let Some(&next) = self.waiting.front().filter(|next| is_final || next.time <= now) {
            let waited = if is_final { Nanos::MAX } else { now - next.arrived.max(next.time) };
            let period = self.period();
            let since = self.last.map_or(next.time - FIRST_REACH, |last| last.time);
            let interval = Interval::new(since, next.time);
            let is_gap = period.is_some_and(|p| interval.length().secs() > 1.5 * p.secs() + 0.1);
            if (is_gap || period.is_none()) && waited < HOLD {
                return;
            }
            match (shape, self.last) {
                (Shape::Gauge, _) => {
                    let start = period.filter(|_| is_gap).map_or(since, |p| next.time - p);
                    let (interval, value) = (Interval::new(start, next.time), next.value.get());
                    self.steps.push_back(Piece { interval, value: Some(value), is_bridged: false });
                }
                (Shape::Counter(_), None) => {}
                (Shape::Counter(register), Some(last)) => {
                    let can_wait = waited < HOLD + period.unwrap_or(USUAL_PERIOD) * 2;
                    let rise = match self.judge(register, last, next, can_wait) {
                        None => return,
                        Some(Verdict::Rose(rise)) => self.unless_hiding(register, rise, interval),
                        Some(Verdict::Restarted) => {
                            counts.restarts += 1;
                            None
                        }
                        Some(Verdict::Junk) => {
                            counts.junk += 1;
                            self.waiting.pop_front();
                            continue;
                        }
                    };
                    let value = rise.map(|rise| rise * register.unit);
                    self.steps.push_back(Piece { interval, value, is_bridged: is_gap });
                }
            }
            if self.last.replace(next).is_some() {
                remember(&mut self.periods, interval.length().secs());
            }
            self.waiting.pop_front();
            self.is_silent = false;
        }
    }

    /// `rise`, unless `interval` is so long that the counter may have gone round once more.
    fn unless_hiding(&mut self, register: Register, rise: f64, interval: Interval) -> Option<f64> {
        let (seconds, usual) = (interval.length().secs(), median(&self.rates).unwrap_or(0.0));
        // At a steady rate, a wrap that is not there would take more than twice the rate.
        if register.can_hide_wrap(rise, seconds, 1.5 * usual) {
            return None;
        }
        remember(&mut self.rates, rise / seconds);
        Some(rise)
    }

    /// A step that hardware can make, or that is like the recent ones, is believed. Any other is
    /// judged by the samples after it: `None` while they may still come.
    fn judge(&self, of: Register, last: Sample, next: Sample, can_wait: bool) -> Option<Verdict> {
        let seconds = |from: Sample, to: Sample| (to.time - from.time).secs();
        let rate =
            |from: Sample, to: Sample| Some(of.rise(from.value, to.value)? / seconds(from, to));
        let believed = |to: Sample, like: f64| {
            let margin = if to.value < last.value { WRAP_MARGIN } else { RISE_MARGIN };
            // A timestamp can be a second off.
            let possible = of.top_rate.unwrap_or(0.0) * (seconds(last, to) + 1.0);
            let most = possible.max(margin * like * seconds(last, to));
            of.rise(last.value, to.value).filter(|&rise| rise <= most)
        };
        let recent = self.rates.iter().copied().fold(0.0, f64::max);
        if let Some(rise) = believed(next, recent) {
            return Some(Verdict::Rose(rise));
        }
        let later = Vec::from_iter(self.waiting.iter().copied().take(1 + WITNESSES));
        if later.len() <= WITNESSES && can_wait {
            return None;
        }
        let rates = Vec::from_iter(later.windows(2).map(|pair| rate(pair[0], pair[1])));
        let (rise, own) = (of.rise(last.value, next.value), rate(last, next));
        let is_alike =
            |other: &Option<f64>| own.zip(*other).is_some_and(|(a, b)| (a - b).abs() < a / 4.0);
        let is_steady = rates.len() > 1 && rates.iter().all(is_alike);
        let any_rise = |to: Sample| {
            of.rise(last.value, to.value)
                .filter(|_| of.top_rate.is_none() && to.value >= last.value)
        };
        let resumed = later[1..].iter().find_map(|&to| believed(to, recent).or(any_rise(to)));
        Some(match (rise, resumed) {
            (Some(rise), _) if is_steady => Verdict::Rose(rise),
            (Some(rise), Some(further)) if rise <= further => Verdict::Rose(rise),
            (_, Some(_)) => Verdict::Junk,
            (_, None) => {
                let coming = rates.iter().map(|rate| rate.unwrap_or(0.0)).reduce(f64::min);
                let rise = believed(next, coming.unwrap_or(0.0)).or(any_rise(next));
                rise.map_or(Verdict::Restarted, Verdict::Rose)
            }
        })
    }
}

fn remember(latest: &mut VecDeque<f64>, value: f64) {
    if latest.len() == REMEMBERED {
        latest.pop_front();
    }
    latest.push_back(value);
}

/// Of two in the middle, the lower.
fn median(values: &VecDeque<f64>) -> Option<f64> {
    let mut sorted = Vec::from_iter(values.iter().copied());
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len().checked_sub(1)? / 2).copied()
}
