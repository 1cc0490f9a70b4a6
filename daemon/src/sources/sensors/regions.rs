//! Apportioning a node's energy among regions.
//!
//! The processes that open regions share the node equally, and a region gets its process's part
//! for as long as it is open. Energy comes late and in long steps, so the shares are kept until then.

use std::collections::{BTreeSet, VecDeque};

use paradyn_model::batch::CollectionId;
use paradyn_model::{Focus, Interval, Nanos, Pair, ResourceId, Tree};
use rustc_hash::FxHashMap;

use crate::context::Context;
use crate::rows::RowTotals;
use crate::source::{Refused, Source, Turn, Value};
use crate::sources::agent::AgentAccounts;

/// Energy that comes later than this many readings finds no shares, and is missing for regions.
const MOST_SLICES: usize = 2400;

/// Times regions for one source.
pub struct RegionClock {
    accounts: AgentAccounts,
    last_id: u32,
    open: usize,
}

impl RegionClock {
    pub fn new(source: &'static str) -> Self {
        Self { accounts: AgentAccounts::working_for(source), last_id: 0, open: 0 }
    }

    pub fn catch_up(&mut self, cx: &mut Context) {
        if self.open > 0 {
            self.accounts.catch_up(cx);
        }
    }

    /// The shares for `pair`, if it involves regions.
    pub fn shares(&mut self, pair: &Pair, cx: &mut Context) -> Result<Option<Shares>, Refused> {
        if !pair.involves(Tree::Region) {
            return Ok(None);
        }
        let mut start = |focus: Focus, by: Option<Tree>| {
            self.last_id += 1;
            let id = CollectionId(self.last_id);
            self.accounts.start(id, &Pair::new("region_time", focus).by(by), cx)?;
            self.open += 1;
            Ok(Timer { id, whole: 0.0, rows: FxHashMap::default() })
        };
        let by = pair.by.filter(|&tree| tree == Tree::Region);
        Ok(Some(Shares {
            focus: pair.focus.without(Tree::Machine),
            own: start(pair.focus.without(Tree::Machine), by)?,
            by_region: start(Focus::WHOLE, Some(Tree::Region))?,
            by_machine: start(Focus::WHOLE, Some(Tree::Machine))?,
            processes: BTreeSet::new(),
            slices: VecDeque::new(),
            followed: cx.looked(),
            caveat: None,
        }))
    }
}

/// One collection of `region_time`, and its totals at the last reading.
struct Timer {
    id: CollectionId,
    whole: f64,
    rows: FxHashMap<ResourceId, f64>,
}

impl Timer {
    /// The seconds since the last reading.
    fn lap(&mut self, clock: &mut RegionClock, turn: Turn, cx: &mut Context) -> Value {
        let mut value = clock.accounts.read(self.id, turn, cx).unwrap_or_else(|_| f64::NAN.into());
        if !value.whole.is_nan() {
            value.whole -= std::mem::replace(&mut self.whole, value.whole);
        }
        for (row, total) in &mut value.rows {
            *total -= self.rows.insert(*row, *total).unwrap_or(0.0);
        }
        value
    }
}

/// What part of the node fell to a pair and its rows between two readings.
struct Slice {
    interval: Interval,
    /// NaN if the regions could not be seen.
    whole: f64,
    rows: Vec<(ResourceId, f64)>,
}

/// What part of the node falls to one pair over time.
pub struct Shares {
    focus: Focus,
    own: Timer,
    by_region: Timer,
    by_machine: Timer,
    /// Those that have opened a region, and had not ended at the last reading.
    processes: BTreeSet<ResourceId>,
    slices: VecDeque<Slice>,
    followed: Nanos,
    /// After the last reading: the processes whose regions could not be seen, and the fix.
    pub caveat: Option<String>,
}

impl Shares {
    /// Notes the shares for the time up to the last look.
    pub fn follow(&mut self, clock: &mut RegionClock, turn: Turn, cx: &mut Context) {
        let timers = [&mut self.own, &mut self.by_region, &mut self.by_machine];
        let [own, by_region, by_machine] = timers.map(|timer| timer.lap(clock, turn, cx));
        let interval =
            Interval::new(std::mem::replace(&mut self.followed, cx.looked()), cx.looked());
        let registry = &cx.registry;
        let rows = by_machine.rows.iter().map(|&(row, _)| row);
        self.processes.extend(rows.filter(|&row| registry[row].depth == 2));
        let available = interval.length().secs() * self.processes.len().max(1) as f64;
        self.processes.retain(|&process| !registry[process].retired);

        // Several threads of a process can each have a region open, and then they share its part.
        let groups =
            Vec::from_iter(by_region.rows.iter().filter(|(row, _)| registry[*row].depth == 1));
        let share = |seconds: f64, is_its_group: &dyn Fn(ResourceId) -> bool| {
            let rivals = groups.iter().filter(|(group, _)| is_its_group(*group)).map(|g| g.1);
            seconds / rivals.fold(available.max(seconds), f64::max).max(f64::MIN_POSITIVE)
        };
        let whole = self.focus.path(Tree::Region).map_or(1.0, |path| {
            let mut top = path.clone();
            top.segments.truncate(1);
            share(own.whole, &|group| registry.is_within(group, &top))
        });
        let row = |&(row, seconds): &(ResourceId, f64)| {
            (row, share(seconds, &|group| registry.lineage(row).any(|above| above == group)))
        };
        if self.slices.len() == MOST_SLICES {
            self.slices.pop_front();
        }
        self.slices.push_back(Slice { interval, whole, rows: own.rows.iter().map(row).collect() });
        self.caveat = own.caveat;
    }

    /// Adds to `rows` their parts of what the node used in `interval`, and returns the pair's own
    /// part, if that is known. Intervals must come in order.
    pub fn apportion(
        &mut self,
        interval: Interval,
        amount: f64,
        rows: &mut RowTotals,
    ) -> Option<f64> {
        while self.slices.pop_front_if(|slice| slice.interval.end <= interval.start).is_some() {}
        let is_covered = self.slices.front().is_some_and(|s| s.interval.start <= interval.start);
        let mut whole = 0.0;
        for slice in self.slices.iter().take_while(|slice| slice.interval.start < interval.end) {
            let Some(common) = slice.interval.overlap(interval) else { continue };
            let part = amount * common.share_of(interval);
            whole += part * slice.whole;
            slice.rows.iter().for_each(|&(row, share)| rows.add(row, part * share));
        }
        if self.focus.is_whole() {
            Some(amount)
        } else {
            (is_covered && !whole.is_nan()).then_some(whole)
        }
    }

    pub fn close(self, clock: &mut RegionClock, cx: &mut Context) {
        for timer in [self.own, self.by_region, self.by_machine] {
            clock.accounts.stop(timer.id, cx);
            clock.open -= 1;
        }
    }
}
