//! A stretch of the run, and the rates of pairs within it.

use std::cell::OnceCell;

use paradyn_model::{Interval, Pair, Path};

use crate::history::{History, Totals, Track};
use crate::team::{Roster, Team};

/// Less than this many seconds of a pair say nothing.
const LEAST_MEASURED: f64 = 0.01;

/// The time between two moments of the history.
#[derive(Clone)]
pub struct Window<'a> {
    history: &'a History,
    pub roster: &'a Roster,
    pub from: usize,
    pub to: usize,
    team: OnceCell<Option<Team<'a>>>,
}

/// One pair in a window: amounts a second for a counter, and the mean of a gauge.
#[derive(Clone, Copy)]
pub struct Rates<'a> {
    track: &'a Track,
    before: &'a Totals,
    after: &'a Totals,
}

impl<'a> Window<'a> {
    /// The whole run so far.
    pub fn new(history: &'a History, roster: &'a Roster) -> Self {
        Self { history, roster, from: 0, to: history.last(), team: OnceCell::new() }
    }

    pub fn run(&self) -> Self {
        Self::new(self.history, self.roster)
    }

    /// Another stretch of the same run.
    pub fn between(&self, from: usize, to: usize) -> Self {
        Self { from, to, ..self.run() }
    }

    pub fn epochs(&self) -> impl DoubleEndedIterator<Item = Self> + use<'a, '_> {
        (self.from..self.to).map(|moment| self.between(moment, moment + 1))
    }

    /// The part of it from the first to the last epoch in which `pair` was measured.
    pub fn while_measuring(&self, pair: &Pair) -> Option<Self> {
        let mut measured = self.epochs().filter(|epoch| epoch.of(pair.clone()).is_some());
        let first = measured.next()?;
        Some(self.between(first.from, measured.next_back().map_or(first.to, |last| last.to)))
    }

    pub fn interval(&self) -> Interval {
        Interval::new(self.history.time(self.from), self.history.time(self.to))
    }

    pub fn seconds(&self) -> f64 {
        self.interval().length().secs()
    }

    /// `None` if the pair was not measured in this window.
    pub fn of(&self, pair: impl Into<Pair>) -> Option<Rates<'a>> {
        Rates::between(self.history.track(&pair.into())?, self.from, self.to)
    }

    /// The rate of a pair as a whole.
    pub fn rate(&self, pair: impl Into<Pair>) -> Option<f64> {
        Some(self.of(pair)?.whole())
    }

    /// What the threads that do the program's work did.
    pub fn team(&self) -> Option<&Team<'a>> {
        self.team.get_or_init(|| Team::of(self)).as_ref()
    }

    /// Thread-seconds a second, as a share of the team's time.
    pub fn share(&self, rate: f64) -> Option<f64> {
        Some((rate / self.team()?.width).clamp(0.0, 1.0))
    }
}

impl<'a> Rates<'a> {
    pub fn between(track: &'a Track, from: usize, to: usize) -> Option<Self> {
        let rates = Self { track, before: &track.totals[from], after: &track.totals[to] };
        (rates.seconds() >= LEAST_MEASURED).then_some(rates)
    }

    /// For how long the pair was measured.
    pub fn seconds(self) -> f64 {
        self.after.seconds - self.before.seconds
    }

    pub fn whole(self) -> f64 {
        self.per_second(self.after.whole - self.before.whole)
    }

    /// A resource without a row did nothing.
    pub fn row(self, path: &Path) -> f64 {
        self.place(path).map_or(0.0, |index| self.at(index))
    }

    /// Where the row of `path` is for [`Self::at`], in any window of this round.
    pub fn place(self, path: &Path) -> Option<usize> {
        self.track.paths.get_index_of(path)
    }

    /// The rows of one depth that are not zero, largest first.
    pub fn rows(self, depth: usize) -> Vec<(&'a Path, f64)> {
        let paths = self.track.paths.iter().enumerate().filter(|(_, path)| path.depth() == depth);
        largest_first(paths.map(|(index, path)| (path, self.at(index))))
    }

    /// The same for all depths.
    pub fn all_rows(self) -> Vec<(&'a Path, f64)> {
        largest_first(self.track.paths.iter().enumerate().map(|(i, path)| (path, self.at(i))))
    }

    /// Those who were waited for at `row`, worst first.
    pub fn culprits(self, row: &Path) -> Vec<(&'a Path, f64)> {
        let row = self.place(row);
        let blamed = self.after.culprits.iter().filter(|((at, _), _)| Some(*at) == row);
        largest_first(blamed.map(|(key, total)| {
            let before = self.before.culprits.get(key).unwrap_or(&0.0);
            (&self.track.paths[key.1], self.per_second(total - before))
        }))
    }

    pub fn at(self, index: usize) -> f64 {
        let total = |totals: &Totals| totals.rows.get(index).copied().unwrap_or(0.0);
        self.per_second(total(self.after) - total(self.before))
    }

    fn per_second(self, amount: f64) -> f64 {
        (amount / self.seconds()).max(0.0)
    }
}

/// Those of `rates` that are above zero. Equal ones come in the order of their keys.
pub fn largest_first<K: Ord>(rates: impl IntoIterator<Item = (K, f64)>) -> Vec<(K, f64)> {
    let mut rates = Vec::from_iter(rates.into_iter().filter(|&(_, rate)| rate > 0.0));
    rates.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    rates
}
