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
    /// When it was given up on. It keeps its total, in case it comes back all the same.
    written_off: Option<Nanos>,
}

impl Component {
    fn is_awaited(&self) -> bool {
        self.stage != Stage::Absent && self.written_off.is_none()
    }

    /// What it owes by `now`.
    fn overdue(&self, now: Nanos) -> Interval {
        Interval::new(self.owed.start, self.owed.end.min(self.written_off.unwrap_or(now)))
    }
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
    /// Whether it has ever had several components at once.
    is_shared: bool,
    /// `None` for a summed counter.
    aligner: Option<Aligner>,
    /// For a summed counter, the recent time that some component has measured.
    measured: Spans,
    /// Time for which a component's data will never be in.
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
            is_shared: false,
            aligner: (!adds_up).then(|| Aligner::new(operator)),
            measured: Spans::default(),
            holes: Spans::default(),
            changed_from: Nanos::MAX,
        }
    }

    /// Expects `key` to report from `now` on. One that is already expected carries on.
    pub fn expect(&mut self, key: K, now: Nanos) {
        match self.change(key) {
            Some(known) if known.stage != Stage::Absent => {
                known.written_off = None;
                return;
            }
            _ => self.end(key, now),
        }
        let asked = Component {
            stage: Stage::Asked,
            owed: Interval::new(now, Nanos::MAX),
            total: 0.0,
            lateness: Nanos::ZERO,
            written_off: None,
        };
        self.components.insert(key, asked);
        self.is_shared |= self.components.len() > 1;
    }

    /// `key` began at `time`, and can be `lateness` behind.
    pub fn start(&mut self, key: K, time: Nanos, lateness: Nanos) {
        if let Some(component) = self.change(key).filter(|c| c.stage == Stage::Asked) {
            let asked = std::mem::replace(&mut component.owed.start, time);
            (component.stage, component.lateness) = (Stage::Reporting, lateness);
            self.note_straggling(Interval::new(asked, time));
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
        let Some(component) = self.components.remove(&key) else { return };
        self.changed_from = self.changed_from.min(component.owed.start);
        match component.stage {
            Stage::Absent => self.holes.insert(component.overdue(now)),
            Stage::Asked => self.note_straggling(component.overdue(now)),
            // Past the release, it was the only one to go on measuring.
            Stage::Reporting => {
                self.note_straggling(Interval::new(component.owed.end, component.owed.start));
            }
        }
    }

    /// The collection has been released: no component owes anything after `now`.
    pub fn release(&mut self, now: Nanos) {
        self.components.retain(|_, component| {
            component.owed.end = component.owed.end.min(now);
            if component.stage == Stage::Absent {
                self.holes.insert(component.overdue(now));
            }
            component.stage != Stage::Absent
        });
    }

    /// Gives up on the components that `gone` picks: what they owe up to `now` is partial, and
    /// they owe nothing later unless they come back.
    pub fn write_off(&mut self, gone: impl Fn(K) -> bool, now: Nanos) {
        for (_, component) in self.components.iter_mut().filter(|(key, _)| gone(**key)) {
            component.written_off.get_or_insert(now);
            self.changed_from = self.changed_from.min(component.owed.start);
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
        add: impl FnMut(Entry),
    ) -> Option<Step> {
        let step = self.step(key, time, value)?;
        self.count(step, processes, add);
        Some(step)
    }

    /// The first half of [`Self::report`]: what a reading says, which has yet to be counted.
    pub fn step(&mut self, key: K, time: Nanos, value: f64) -> Option<Step> {
        let kind = self.kind;
        // Or each daemon would cut the others' levels at an instant of its own, and there would be
        // too many pieces to keep apart.
        let is_crowded = self.aligner.is_some() && self.components.len() > MANY_COMPONENTS;
        let time = if is_crowded { CLOCK_ERROR * (time.0 / CLOCK_ERROR.0) } else { time };
        let component = self.components.get_mut(&key).filter(|c| c.stage != Stage::Absent)?;
        let interval = since(component.owed.start, time, &self.measured);
        self.changed_from = self.changed_from.min(interval.start);
        (component.stage, component.written_off) = (Stage::Reporting, None);
        component.owed.start = interval.end;
        if !value.is_finite() {
            // Alone, it leaves the time missing. Beside others, it leaves their data partial.
            if self.is_shared {
                self.holes.insert(interval);
            }
            return None;
        }
        let value = match kind {
            Kind::Counter => rise(&mut component.total, value),
            Kind::Gauge => value,
        };
        Some(Step { interval, value })
    }

    /// The second half of [`Self::report`]: counts a step, or a part of one.
    pub fn count(&mut self, step: Step, processes: u32, mut add: impl FnMut(Entry)) {
        let (Step { interval, value }, kind) = (step, self.kind);
        if let Some(aligner) = &mut self.aligner {
            let level = if kind == Kind::Gauge { value } else { value / interval.length().secs() };
            let too_late = aligner.push(Level::steady(interval, level, processes));
            if too_late.length() >= CLOCK_ERROR {
                self.holes.insert(too_late);
            }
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
    }

    /// Passes to `add` the combined levels to which no component can add any more.
    pub fn settle(&mut self, now: Nanos, mut add: impl FnMut(Entry)) {
        self.holes.coarsen(MOST_HOLES);
        if self.aligner.is_none() && self.measured.iter().nth(1).is_none() {
            return;
        }
        let expected = self.components.values().filter(|component| component.is_awaited());
        let settled = expected.map(|component| component.owed.start).min().unwrap_or(Nanos::MAX);
        if let Some(aligner) = &mut self.aligner {
            aligner.release(settled).into_iter().for_each(|level| add(entry(self.kind, level)));
        }
        self.measured.forget_before(settled.min(now) - LONGEST_BACKDATING);
    }

    /// The combined levels before `time` that have not settled. A reader adds them to a copy.
    pub fn unsettled(&self, time: Nanos) -> impl Iterator<Item = Entry> {
        let levels = self.aligner.iter().flat_map(move |aligner| aligner.peek(time));
        levels.map(|level| entry(self.kind, level))
    }

    /// Whether [`Self::unsettled`] can give anything.
    pub fn holds_levels_back(&self) -> bool {
        self.holds_levels_before(Nanos::MAX)
    }

    /// Whether [`Self::unsettled`] can give anything for the time before `time`.
    pub fn holds_levels_before(&self, time: Nanos) -> bool {
        self.aligner.as_ref().is_some_and(|aligner| aligner.holds_before(time))
    }

    /// How far the data can be trusted, if a component is waited for no longer than `patience`.
    pub fn frontier(&self, now: Nanos, patience: Nanos) -> Frontier {
        let mut frontier = Frontier { reported: now, partial: self.holes.clone() };
        for component @ Component { owed, lateness, .. } in self.components.values() {
            if !component.is_awaited() || owed.start + patience + *lateness <= now {
                frontier.partial.insert(component.overdue(now));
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
    pub fn keys(&self) -> impl ExactSizeIterator<Item = K> {
        self.components.keys().copied()
    }

    /// Whether `key` is a component.
    pub fn has(&self, key: K) -> bool {
        self.components.contains_key(&key)
    }

    /// Brings the state of `key` into the cache.
    pub fn prefetch(&self, key: K) {
        std::hint::black_box(self.components.get(&key).map(|it| (it.owed, it.total, it.stage)));
    }

    /// The components that have been asked and have not answered.
    pub fn unanswered(&self) -> impl Iterator<Item = K> {
        self.components.iter().filter(|(_, c)| c.stage == Stage::Asked).map(|(&key, _)| key)
    }

    /// A component began or stopped `time` later than it was told to. If that is long, what the
    /// components hold for that time must not pass for the whole.
    fn note_straggling(&mut self, time: Interval) {
        if self.is_shared && time.length() > LONGEST_ANSWER {
            self.holes.insert(time);
            self.changed_from = self.changed_from.min(time.start);
        }
    }

    fn change(&mut self, key: K) -> Option<&mut Component> {
        let component = self.components.get_mut(&key)?;
        self.changed_from = self.changed_from.min(component.owed.start);
        Some(component)
    }
}

/// A daemon that joins may date its start this far back and still not count time twice.
const LONGEST_BACKDATING: Nanos = Nanos::from_millis(60_000);
/// Daemons that obey an order within this time count as having done so together.
const LONGEST_ANSWER: Nanos = Nanos::from_millis(200);
/// A daemon's timestamps may be out by less than this.
const CLOCK_ERROR: Nanos = Nanos::from_millis(1);
/// The levels of more components than this are dated no more finely than that.
const MANY_COMPONENTS: usize = 32;
/// Past this many holes the nearest are joined, which marks more as partial and never less.
const MOST_HOLES: usize = 1024;

/// How far a running total has risen above `highest`, which follows it. A fall is no amount.
pub fn rise(highest: &mut f64, total: f64) -> f64 {
    let amount = (total - *highest).max(0.0);
    *highest = highest.max(total);
    amount
}

/// The time that a reading at `time` speaks for, after one at `previous`.
///
/// A corrected clock can stand still or step back, and the amount must still go somewhere. It goes
/// into time that was `measured` anyway if it can, since a new nanosecond could open a bucket.
fn since(previous: Nanos, time: Nanos, measured: &Spans) -> Interval {
    let just_before = Interval::new(previous - Nanos(1), previous);
    if time <= previous && measured.overlaps(just_before) {
        just_before
    } else {
        Interval::new(previous, time.max(previous + Nanos(1)))
    }
}

fn entry(kind: Kind, Level { interval, mean, min, max, .. }: Level) -> Entry {
    match kind {
        Kind::Counter => Entry::amount(interval, mean * interval.length().secs()).covering(),
        Kind::Gauge => Entry::level(interval, mean, min, max),
    }
}
