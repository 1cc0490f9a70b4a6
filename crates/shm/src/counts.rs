//! Performance counters that threads read themselves, as they move between regions.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64, fence};

use crate::segment::add;
use crate::{
    Allocate, Area, Id, Kind, Link, MAX_ACCOUNTS, Node, Segment, Shared, Slot, State, Want,
};

/// The most events that a thread counts at once.
pub const MAX_COUNTERS: usize = 15;
/// How much of a `perf_event_attr` is passed on: up to `config2`.
pub const ATTRIBUTE_WORDS: usize = 9;

/// The reading of a counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// What it has counted.
    pub value: u64,
    /// Nanoseconds for which it has counted.
    pub running: u64,
    /// Nanoseconds for which it should have, but the hardware was lent to other events.
    pub lost: u64,
}

impl Count {
    /// From the value, the time enabled and the time running.
    pub fn from_kernel([value, enabled, running]: [u64; 3]) -> Self {
        Self { value, running, lost: enabled.saturating_sub(running) }
    }

    /// Its growth from `earlier`.
    pub fn since(self, earlier: Self) -> Self {
        self.with(earlier, u64::saturating_sub)
    }

    /// The two together.
    pub fn plus(self, more: Self) -> Self {
        self.with(more, u64::saturating_add)
    }

    fn with(self, other: Self, apply: fn(u64, u64) -> u64) -> Self {
        Self {
            value: apply(self.value, other.value),
            running: apply(self.running, other.running),
            lost: apply(self.lost, other.lost),
        }
    }
}

/// The events that the daemon wants, by position. A part of [`crate::Control`].
#[repr(C)]
#[derive(Default)]
pub struct Counters {
    generation: AtomicU64,
    /// Zero for a free position. No other number is used twice.
    serials: [AtomicU64; MAX_COUNTERS],
    attributes: [[AtomicU64; ATTRIBUTE_WORDS]; MAX_COUNTERS],
}

impl Counters {
    /// Replaces the events: each is a position, a serial number and what to open.
    pub fn set(&self, events: &[(usize, u64, [u64; ATTRIBUTE_WORDS])]) {
        for (position, (serial, words)) in self.serials.iter().zip(&self.attributes).enumerate() {
            let event = events.iter().find(|event| event.0 == position);
            let (new, attributes) = event.map_or((0, [0; ATTRIBUTE_WORDS]), |it| (it.1, it.2));
            if serial.load(Relaxed) != new {
                serial.store(0, Relaxed);
                fence(Release);
                words.iter().zip(attributes).for_each(|(word, value)| word.store(value, Relaxed));
                serial.store(new, Release);
                self.generation.fetch_add(1, Release);
            }
        }
    }

    /// Changes whenever the events do.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.generation.load(Acquire)
    }

    /// The serial number of the event at `position`, and what to open for it.
    pub fn get(&self, position: usize) -> Option<(u64, [u64; ATTRIBUTE_WORDS])> {
        let serial = self.serials.get(position)?.load(Acquire);
        let attributes = self.attributes.get(position)?.each_ref().map(|word| word.load(Relaxed));
        fence(Acquire);
        let is_whole = serial != 0 && self.serials.get(position)?.load(Relaxed) == serial;
        is_whole.then_some((serial, attributes))
    }
}

/// One thread's counting. Like its accounts, it passes to the slot's next thread.
#[repr(C)]
pub struct Counts {
    sequence: AtomicU64,
    reads: AtomicU64,
    ticks: AtomicU64,
    failures: AtomicU64,
    /// By position, the event that it has open; otherwise zero.
    pub serials: [AtomicU64; MAX_COUNTERS],
    /// Where its counts go at present.
    pub current: Link<Node>,
    tallies: Link<Tally>,
    errno: AtomicU32,
}

// SAFETY: `repr(C)`, and all atomics.
unsafe impl Shared for Counts {}

/// What one thread has counted in one node, less what it has in the nodes within.
#[repr(C)]
pub struct Tally {
    /// None for what lies in no region.
    pub node: Link<Node>,
    next: Link<Self>,
    totals: [[AtomicU64; 3]; MAX_COUNTERS],
}

// SAFETY: `repr(C)`, and all atomics.
unsafe impl Shared for Tally {}

impl Tally {
    /// The total at `position`, over all the events that have had it.
    pub fn count(&self, position: usize) -> Count {
        let [value, running, lost] = self.totals[position].each_ref().map(|it| it.load(Relaxed));
        Count { value, running, lost }
    }

    /// Adds to it.
    pub fn add(&self, position: usize, Count { value, running, lost }: Count) {
        let words = self.totals.get(position).into_iter().flatten();
        words.zip([value, running, lost]).for_each(|(total, amount)| add(total, amount));
    }
}

impl Counts {
    /// Changes before and after each change of the tallies, [`Self::current`] or [`Self::serials`].
    pub fn sequence(&self) -> u64 {
        fence(Acquire);
        self.sequence.load(Acquire)
    }

    /// Makes such a change.
    pub fn change(&self, change: impl FnOnce()) {
        add(&self.sequence, 1);
        fence(Release);
        change();
        fence(Release);
        add(&self.sequence, 1);
    }

    /// Whether the thread has any event open.
    pub fn is_counting(&self) -> bool {
        self.serials.iter().any(|serial| serial.load(Relaxed) != 0)
    }

    /// How often it has read its counters, and the ticks that it has spent on that.
    pub fn cost(&self) -> (u64, u64) {
        (self.reads.load(Relaxed), self.ticks.load(Relaxed))
    }

    /// Counts one more reading, which took `ticks`.
    pub fn spend(&self, ticks: u64) {
        add(&self.reads, 1);
        add(&self.ticks, ticks);
    }

    /// How often counts have been lost, and the error number for the last time.
    pub fn failures(&self) -> (u64, i32) {
        (self.failures.load(Acquire), self.errno.load(Relaxed) as i32)
    }

    /// Counts one more such time.
    pub fn fail(&self, errno: i32) {
        self.errno.store(errno as u32, Relaxed);
        self.failures.fetch_add(1, Release);
    }

    /// Its tallies, newest first.
    pub fn tallies<'a>(&self, segment: Segment<'a>) -> impl Iterator<Item = &'a Tally> + use<'a> {
        let all = segment.list(self.tallies.get(), |tally| &tally.next);
        all.take(MAX_ACCOUNTS).map(|(_, tally)| tally)
    }

    /// Adds a tally for `node`.
    pub fn open_tally<'a>(
        &self,
        room: &'a impl Allocate,
        node: Option<Id<Node>>,
    ) -> Option<&'a Tally> {
        let (id, tally) = room.record::<Tally>()?;
        tally.node.set(node);
        self.tallies.push(id, &tally.next);
        Some(tally)
    }
}

impl Slot {
    /// Its counting, if there has been any.
    pub fn counts<'a>(&self, segment: Segment<'a>) -> Option<&'a Counts> {
        segment.get(Id::new(self.areas[Area::Counts as usize].load(Acquire))?)
    }

    /// Gives it that.
    pub fn open_counts<'a>(&self, room: &'a impl Allocate) -> Option<&'a Counts> {
        let (id, counts) = room.record::<Counts>()?;
        self.areas[Area::Counts as usize].store(id.get(), Release);
        Some(counts)
    }
}

impl Segment<'_> {
    /// The node that gets the counts of a thread in `state`. A wait is part of its region, but the
    /// wait at a region's end is not: a worker stays in that until the next region.
    pub fn charged(self, state: State, is_worker: bool) -> Option<Id<Node>> {
        let node = self.get(state.node()?)?;
        match node.kind()? {
            Kind::Join if is_worker => None,
            Kind::Join => self.follow(&node.parent)?.parent.get(),
            kind if kind.class().any(Want::WAITS | Want::MESSAGES) => node.parent.get(),
            _ => state.node(),
        }
    }
}
