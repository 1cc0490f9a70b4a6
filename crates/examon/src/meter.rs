//! Several sensors as one value over time.

use std::collections::BTreeMap;

use paradyn_model::family::examon::Combine;
use paradyn_model::{Interval, Nanos};

use crate::track::Track;
use crate::{Counts, Sample, Shape};

/// The most sensors in one meter.
const MOST_TRACKS: usize = 4096;
/// How long the others wait for a sensor, beyond two of its periods.
const PATIENCE: Nanos = Nanos::from_millis(5000);
/// How long they wait for a sensor's unit.
const UNIT_PATIENCE: Nanos = Nanos::from_millis(600_000);

/// What is known about a stretch of time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    /// The time.
    pub interval: Interval,
    /// A counter's amount in it, or a gauge's level; `None` if it was not measured.
    pub value: Option<f64>,
    /// Whether samples are missing in it, although the amount is known.
    pub is_bridged: bool,
}

/// Combines sensors instant by instant, after each one's wraps have been undone.
#[derive(Debug)]
pub struct Meter {
    combine: Combine,
    is_counter: bool,
    /// Whether all its sensors are known: it can have only one, or a whole sweep has been heard.
    knows_all: bool,
    tracks: BTreeMap<String, Track>,
    /// The end of the last piece.
    reached: Nanos,
    /// Since when some sensors have been waiting for another.
    held_since: Option<Nanos>,
    /// What it has had to pass over.
    pub(crate) counts: Counts,
}

impl Meter {
    /// A meter whose first piece begins at `start`, for one sensor or for any number.
    pub fn new(combine: Combine, is_counter: bool, is_single: bool, start: Nanos) -> Self {
        let (tracks, held_since, counts) = Default::default();
        let knows_all = is_single;
        Self { combine, is_counter, knows_all, tracks, reached: start, held_since, counts }
    }

    /// Takes in a sample of the sensor at `path`.
    pub fn add(&mut self, path: &str, sample: Sample) {
        if !self.tracks.contains_key(path) && self.tracks.len() < MOST_TRACKS {
            self.tracks.insert(path.to_owned(), Track::default());
        }
        match self.tracks.get_mut(path) {
            Some(track) => track.add(sample, &mut self.counts),
            None => self.counts.dropped += 1,
        }
    }

    /// The sensors that it has heard.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.tracks.keys().map(String::as_str)
    }

    /// The sensors that have stopped while others go on.
    pub fn silent(&self) -> impl Iterator<Item = &str> {
        self.tracks.iter().filter(|(_, track)| track.is_silent).map(|(path, _)| path.as_str())
    }

    /// Whether a sample that is still to come would tell of the time up to `until`.
    pub fn is_behind(&self, until: Nanos) -> bool {
        let mut live = self.tracks.values().filter(|track| !track.is_silent);
        live.any(|track| track.newest() < until) || (self.tracks.is_empty() && !self.is_counter)
    }

    /// The pieces that have become known, which follow one another without gaps and end by `now`.
    /// With `is_final` nothing is waited for, and they end at `now`. `shape` says what the sensor
    /// at a path is, unless its unit has yet to come.
    pub fn take(
        &mut self,
        now: Nanos,
        is_final: bool,
        shape: impl Fn(&str) -> Option<Shape>,
    ) -> Vec<Piece> {
        let mut lacks_unit = false;
        for (path, track) in &mut self.tracks {
            match shape(path) {
                Some(shape) => track.settle(shape, now, is_final, &mut self.counts),
                None => lacks_unit = true,
            }
            self.knows_all |= track.period().is_some();
        }
        let mut pieces = Vec::new();
        while (is_final || self.knows_all) && self.reached < now {
            let Some(end) = self.next_edge(now, is_final, lacks_unit) else { break };
            let interval = Interval::new(self.reached, end.min(now));
            pieces.push(self.piece(interval));
            self.reached = interval.end;
        }
        pieces
    }

    /// Where the next piece ends, unless that depends on a sensor that is still waited for.
    fn next_edge(&mut self, now: Nanos, is_final: bool, lacks_unit: bool) -> Option<Nanos> {
        let reached = self.reached;
        for track in self.tracks.values_mut() {
            while track.steps.pop_front_if(|step| step.interval.end <= reached).is_some() {}
        }
        let steps = self.tracks.values().filter_map(|track| track.steps.front());
        let edges = steps.flat_map(|step| [step.interval.start, step.interval.end]);
        let edge = edges.filter(|&edge| edge > reached).min();
        if is_final {
            return edge.or(Some(now));
        }
        let edge = edge?;
        let waited = now - *self.held_since.get_or_insert(now);
        let patience = if lacks_unit { UNIT_PATIENCE } else { PATIENCE };
        for track in self.tracks.values_mut().filter(|t| t.steps.is_empty() && !t.is_silent) {
            if waited < patience + track.period().unwrap_or(PATIENCE) * 2 {
                return None;
            }
            track.is_silent = true;
        }
        self.held_since = None;
        Some(edge)
    }

    fn piece(&self, interval: Interval) -> Piece {
        // A sum without one of its parts is wrong. The other ways go on with the rest.
        let counts = |track: &&Track| self.combine == Combine::Sum || !track.is_silent;
        let mut is_bridged = false;
        let part = |track: &Track| {
            let step = track.steps.front().filter(|step| step.interval.start <= interval.start)?;
            is_bridged |= step.is_bridged;
            let share = if self.is_counter { interval.share_of(step.interval) } else { 1.0 };
            Some(step.value? * share)
        };
        let parts: Option<Vec<f64>> = self.tracks.values().filter(counts).map(part).collect();
        let value = parts.and_then(|parts| {
            let (count, parts) = (parts.len() as f64, parts.into_iter());
            match self.combine {
                Combine::Sum => parts.reduce(|a, b| a + b),
                Combine::Avg => parts.reduce(|a, b| a + b).map(|sum| sum / count),
                Combine::Min => parts.reduce(f64::min),
                Combine::Max => parts.reduce(f64::max),
            }
        });
        Piece { interval, value, is_bridged: is_bridged && value.is_some() }
    }
}
