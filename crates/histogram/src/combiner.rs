//! Turning the readings of several daemons into the entries of one instance.

use std::hash::Hash;

use paradyn_model::{Interval, Nanos, Operator, Spans};
use rustc_hash::FxHashMap;

use crate::align::{Aligner, Level};
use crate::{Entry, Frontier, Kind};

/// One daemon's part in an instance.
#[derive(Clone, Debug)]
struct Component {
    stage: Stage,
    /// The time that it has yet to report on. It ends when the collection is released.
    owed: Interval,
    /// A counter's last running total.
    total: f64,
    /// How late its source says that it can be.
    lateness: Nanos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Asked,
    Reporting,
    /// Its daemon cannot collect. Nobody waits for it, but the result is partial.
    Absent,
}

/// What one reading said about the time since the one before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// That time.
    pub interval: Interval,
    /// A counter's amount in it, or a gauge's level.
    pub value: f64,
}

/// Combines components, which `K` names, that report unaligned intervals and come and go.
///
/// The amounts of a summed counter are handed on at once, and late ones simply add. Anything else
/// is combined instant by instant, and handed on by [`Self::settle`].
#[derive(Clone, Debug)]
pub struct Combiner<K> {
    kind: Kind,
    components: FxHashMap<K, Component>,
    /// `None` for a summed counter.
    aligner: Option<Aligner>,
    /// For a summed counter, the recent time that some component has measured.
    measured: Spans,
    /// Time that a component will never report on.
    holes: Spans,
    /// The earliest time whose data or state has changed since [`Self::take_changes`].
    changed_from: Nanos,
}

impl<K: Copy + Eq + Hash> Combiner<K> {
    /// A combiner without components.
    pub fn new(kind: Kind, operator: Operator) -> Self {
        let adds_up = kind == Kind::Counter && operator == Operator::Sum;
        Self {
            kind,
            components: FxHashMap::default(),
            aligner: (!adds_up).then(|| Aligner::new(operator)),
            measured: Spans::default(),
            holes: Spans::default(),
            changed_from: Nanos::MAX,
        }
    }

    /// Expects `key` to report from `now` on. One that is already expected carries on.
    pub fn expect(&mut self, key: K, now: Nanos) {
        if self.components.get(&key).is_some_and(|known| known.stage == Stage::Absent) {
            self.write_off(|other| other == key, now);
        }
        let owed = Interval::new(now, Nanos::MAX);
        let asked = Component { stage: Stage::Asked, owed, total: 0.0, lateness: Nanos::ZERO };
        self.components.entry(key).or_insert(asked);
    }

    /// `key` began at `time`, and can be `lateness` behind.
    pub fn start(&mut self, key: K, time: Nanos, lateness: Nanos) {
        if let Some(component) = self.change(key).filter(|c| c.stage == Stage::Asked) {
            component.stage = Stage::Reporting;
            component.owed.start = time;
            component.lateness = lateness;
        }
    }

    /// `key` will not report, although its daemon has a part of the program.
    pub fn excuse(&mut self, key: K) {
        if let Some(component) = self.change(key) {
            component.stage = Stage::Absent;
        }
    }

    /// `key` has sent all that it had.
    pub fn end(&mut self, key: K, now: Nanos) {
        match self.change(key).map(|component| component.stage) {
            Some(Stage::Absent) => self.write_off(|other| other == key, now),
            _ => drop(self.components.remove(&key)),
        }
    }

    /// The collection has been released: no component owes anything after `now`.
    pub fn release(&mut self, now: Nanos) {
        self.components.retain(|_, component| {
            component.owed.end = component.owed.end.min(now);
            if component.stage == Stage::Absent {
                self.holes.insert(component.owed);
            }
            component.stage != Stage::Absent
        });
    }

    /// Gives up on the components that `gone` picks: what they owe up to `now` stays partial.
    pub fn write_off(&mut self, gone: impl Fn(K) -> bool, now: Nanos) {
        for (_, Component { owed, .. }) in self.components.extract_if(|&key, _| gone(key)) {
            self.holes.insert(Interval::new(owed.start, owed.end.min(now)));
            self.changed_from = self.changed_from.min(owed.start);
        }
    }

    /// Takes in a running total or a level, NaN if the time up to it was not measured. Passes to
    /// `add` what can go into histograms at once. Returns what the reading said, if anything.
    pub fn report(
        &mut self,
        key: K,
        time: Nanos,
        value: f64,
        processes: u32,
        mut add: impl FnMut(Entry),
    ) -> Option<Step> {
        let kind = self.kind;
        let component = self.change(key).filter(|c| c.stage != Stage::Absent)?;
        // A corrected clock can step back. The amount must still go somewhere.
        let start = component.owed.start;
        let interval = Interval::new(start, time.max(start + Nanos(1)));
        component.stage = Stage::Reporting;
        component.owed.start = interval.end;
        if !value.is_finite() {
            self.holes.insert(interval);
            return None;
        }
        let value = match kind {
            Kind::Counter => rise(&mut component.total, value),
            Kind::Gauge => value,
        };
        if let Some(aligner) = &mut self.aligner {
            let level = if kind == Kind::Gauge { value } else { value / interval.length().secs() };
            aligner.push(Level::steady(interval, level, processes));
        } else {
            let mut amount = Entry::amount(interval, value);
            self.measured.insert_with(interval, |fresh| {
                if fresh == interval {
                    amount = amount.covering();
                } else {
                    add(Entry::coverage(fresh));
                }
            });
            add(amount);
        }
        Some(Step { interval, value })
    }

    /// Passes to `add` the combined levels to which no component can add any more.
    pub fn settle(&mut self, now: Nanos, mut add: impl FnMut(Entry)) {
        let expected = self.components.values().filter(|c| c.stage != Stage::Absent);
        let settled = expected.map(|component| component.owed.start).min().unwrap_or(Nanos::MAX);
        if let Some(aligner) = &mut self.aligner {
            aligner.release(settled).into_iter().for_each(|level| add(entry(self.kind, level)));
        }
        self.measured.forget_before(settled.min(now) - LONGEST_BACKDATING);
        self.holes.coarsen(MOST_HOLES);
    }

    /// The combined levels before `time` that have not settled. A reader adds them to a copy.
    pub fn unsettled(&self, time: Nanos) -> impl Iterator<Item = Entry> {
        let levels = self.aligner.iter().flat_map(move |aligner| aligner.peek(time));
        levels.map(|level| entry(self.kind, level))
    }

    /// Whether [`Self::unsettled`] can give anything.
    pub fn holds_levels_back(&self) -> bool {
        self.aligner.as_ref().is_some_and(|aligner| !aligner.is_empty())
    }

    /// How far the data can be trusted, if a component is waited for no longer than `patience`.
    pub fn frontier(&self, now: Nanos, patience: Nanos) -> Frontier {
        let mut frontier = Frontier { reported: now, partial: self.holes.clone() };
        for Component { stage, owed, lateness, .. } in self.components.values() {
            if *stage == Stage::Absent || owed.start + patience + *lateness <= now {
                frontier.partial.insert(Interval::new(owed.start, owed.end.min(now)));
            } else if !owed.is_empty() {
                frontier.reported = frontier.reported.min(owed.start);
            }
        }
        frontier
    }

    /// The earliest time whose data or state has changed since the last call; `Nanos::MAX` if none.
    pub fn take_changes(&mut self) -> Nanos {
        std::mem::replace(&mut self.changed_from, Nanos::MAX)
    }

    /// The components.
    pub fn keys(&self) -> impl Iterator<Item = K> {
        self.components.keys().copied()
    }

    /// Whether `key` is a component.
    pub fn has(&self, key: K) -> bool {
        self.components.contains_key(&key)
    }

    /// The components that have been asked and have not answered.
    pub fn unanswered(&self) -> impl Iterator<Item = K> {
        self.components.iter().filter(|(_, c)| c.stage == Stage::Asked).map(|(&key, _)| key)
    }

    fn change(&mut self, key: K) -> Option<&mut Component> {
        let component = self.components.get_mut(&key)?;
        self.changed_from = self.changed_from.min(component.owed.start);
        Some(component)
    }
}

/// A daemon that joins may date its start this far back and still not count time twice.
const LONGEST_BACKDATING: Nanos = Nanos::from_millis(60_000);
/// Past this many holes the nearest are joined, which marks more as partial and never less.
const MOST_HOLES: usize = 1024;

/// How far a running total has risen above `highest`, which follows it. A fall is no amount.
pub fn rise(highest: &mut f64, total: f64) -> f64 {
    let amount = (total - *highest).max(0.0);
    *highest = highest.max(total);
    amount
}

fn entry(kind: Kind, Level { interval, mean, min, max, .. }: Level) -> Entry {
    match kind {
        Kind::Counter => Entry::amount(interval, mean * interval.length().secs()).covering(),
        Kind::Gauge => Entry::level(interval, mean, min, max),
    }
}
