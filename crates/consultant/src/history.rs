//! The running totals of every followed pair, at a bounded number of moments.
//!
//! The time between two moments is an *epoch*. A rate over any run of epochs is the difference of
//! two totals over the difference of the times for which they were measured. So it is right for a
//! pair that was collected for only a part of that time, and forgetting a moment changes no total.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;
use paradyn_model::answer::Answer;
use paradyn_model::{Nanos, Pair, Path};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::signal::WORK;

const MOST_MOMENTS: usize = 48;
/// The latest moments, which are never forgotten.
const RECENT: usize = 8;
/// A pair with more resources gives them up and starts again, as threads come and go.
pub const MOST_PATHS: usize = 50_000;
/// A pair that gains this many seconds more than an epoch has was held back on its way.
const HELD_BACK: f64 = 0.25;

pub struct History {
    times: Vec<Nanos>,
    tracks: BTreeMap<Pair, Track>,
}

/// One pair's totals at each moment.
#[derive(Default)]
pub struct Track {
    /// Its rows and culprits, by whose positions the totals are kept.
    pub paths: IndexSet<Path, FxBuildHasher>,
    pub totals: Vec<Arc<Totals>>,
}

/// A gauge's total is its level times seconds.
#[derive(Clone, Default)]
pub struct Totals {
    pub seconds: f64,
    pub whole: f64,
    pub rows: Vec<f64>,
    /// By row and culprit.
    pub culprits: FxHashMap<(usize, usize), f64>,
}

impl Default for History {
    fn default() -> Self {
        Self { times: vec![Nanos::ZERO], tracks: BTreeMap::new() }
    }
}

impl History {
    /// Adds a moment. A pair without an answer has not moved.
    pub fn record(&mut self, now: Nanos, answers: Vec<Answer>) {
        self.times.push(now.max(self.time(self.last())));
        for track in self.tracks.values_mut() {
            track.totals.extend(track.totals.last().cloned());
        }
        for answer in answers {
            let track = self.tracks.entry(answer.pair.clone()).or_default();
            track.totals.resize_with(self.times.len(), Arc::default);
            track.enter(answer);
            track.backdate(&self.times);
        }
    }

    /// Forgets a pair whose data has been discarded.
    pub fn forget(&mut self, pair: &Pair) {
        self.tracks.remove(pair);
    }

    /// Keeps the size bounded, by joining the two epochs that are the shortest, oldest and most
    /// alike. The moment at or after `pinned` stays.
    pub fn thin(&mut self, pinned: Nanos) {
        if self.times.len() <= MOST_MOMENTS {
            return;
        }
        let (work, pinned) = (self.track(&WORK.into()), self.moment_from(pinned));
        let rate = |epoch: usize| {
            let [a, b] = [epoch, epoch + 1].map(|moment| work.map(|track| &track.totals[moment]));
            a.zip(b).map_or(0.0, |(a, b)| (b.whole - a.whole) / (b.seconds - a.seconds).max(1e-3))
        };
        let loss = |&moment: &usize| {
            let (before, after) = (rate(moment - 1), rate(moment));
            let change = (before - after).abs() / before.max(after).max(1e-3);
            let length = (self.times[moment + 1] - self.times[moment - 1]).secs();
            let age = (self.time(self.last()) - self.times[moment]).secs();
            length * (0.1 + change) / (1.0 + age).sqrt()
        };
        let old = (1..self.times.len() - RECENT).filter(|&moment| moment != pinned);
        if let Some(moment) = old.min_by(|a, b| loss(a).total_cmp(&loss(b))) {
            self.times.remove(moment);
            self.tracks.values_mut().for_each(|track| drop(track.totals.remove(moment)));
        }
    }

    pub fn track(&self, pair: &Pair) -> Option<&Track> {
        self.tracks.get(pair)
    }

    /// The number of the latest moment.
    pub fn last(&self) -> usize {
        self.times.len() - 1
    }

    pub fn time(&self, moment: usize) -> Nanos {
        self.times[moment]
    }

    /// The first moment at or after `time`, or else the latest.
    pub fn moment_from(&self, time: Nanos) -> usize {
        self.times.partition_point(|&moment| moment < time).min(self.last())
    }
}

impl Track {
    /// Shares what has come late among the epochs that it was measured in. A large job's rows come
    /// seconds at a time, and the epochs in between would have no team.
    fn backdate(&mut self, times: &[Nanos]) {
        let ([.., before, after], &[.., previous, now]) = (&self.totals[..], times) else { return };
        let (before, after) = (before.clone(), after.clone());
        let gained = after.seconds - before.seconds;
        if before.seconds == 0.0 || gained < (now - previous).secs() + HELD_BACK {
            return;
        }
        let last = times.len() - 1;
        let stood = self.totals[..last].iter().rev().take_while(|it| it.seconds == before.seconds);
        let since = last - stood.count();
        let span = gained.min((now - times[since]).secs());
        for (totals, &time) in self.totals[..last].iter_mut().zip(times).skip(since + 1) {
            let part = 1.0 - (now - time).secs() / span;
            if part > 0.0 {
                *totals = Arc::new(before.towards(&after, part));
            }
        }
    }

    fn enter(&mut self, answer: Answer) {
        let Some(total) = answer.series.total else { return };
        if self.paths.len() > MOST_PATHS {
            self.paths.clear();
            self.totals.fill_with(Arc::default);
        }
        let Some(totals) = self.totals.last_mut().map(Arc::make_mut) else { return };
        totals.seconds = answer.series.measured.secs();
        let scale = if answer.metric.is_counter() { 1.0 } else { totals.seconds };
        totals.whole = total * scale;
        for row in answer.rows {
            let (index, _) = self.paths.insert_full(row.path);
            totals.rows.resize(totals.rows.len().max(index + 1), 0.0);
            totals.rows[index] = row.series.total.unwrap_or(0.0) * scale;
            for culprit in row.details.culprits {
                let (blamed, _) = self.paths.insert_full(culprit.path);
                totals.culprits.insert((index, blamed), culprit.amount);
            }
        }
    }
}

impl Totals {
    /// The totals `part` of the way from these to `later`.
    fn towards(&self, later: &Self, part: f64) -> Self {
        let mix = |before: Option<&f64>, after: f64| {
            let before = before.unwrap_or(&0.0);
            before + (after - before) * part
        };
        let rows = later.rows.iter().enumerate().map(|(at, &it)| mix(self.rows.get(at), it));
        let culprits = later.culprits.iter().map(|(at, &it)| (*at, mix(self.culprits.get(at), it)));
        Self {
            seconds: mix(Some(&self.seconds), later.seconds),
            whole: mix(Some(&self.whole), later.whole),
            rows: rows.collect(),
            culprits: culprits.collect(),
        }
    }
}
