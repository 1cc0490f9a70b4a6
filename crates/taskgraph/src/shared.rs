//! The memory that a measured process and its daemon share. All zeros is an empty graph.
//!
//! Times are ticks of the process's clock. The area is sparse: only what is used is touched.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::path::Path;
use crate::ring::Ring;
use crate::word::{Atomics, Word, view};

/// How many threads can take part.
pub const THREADS: usize = 1024;
/// How many constructs have totals of their own, "other" included.
pub(crate) const CONSTRUCTS: usize = 2048;
/// How many places a construct tries in the table before it counts as "other".
const PROBES: u64 = 64;
/// Each doubling of a task's time is split into 2 to this power buckets.
const PRECISION: u32 = 4;
pub(crate) const TIME_BUCKETS: usize = 768;

/// The whole area.
#[repr(C)]
pub struct Shared {
    pub(crate) control: Control,
    pub(crate) totals: Totals,
    /// Each construct's site and kind, or zero. Entries never change.
    pub(crate) constructs: [Word; CONSTRUCTS],
    /// Each construct's settled ticks on the critical path.
    pub(crate) critical: [Word; CONSTRUCTS],
    pub(crate) tallies: [Tally; THREADS],
    pub(crate) nodes: Ring<8, { 1 << 18 }>,
    pub(crate) edges: Ring<2, { 1 << 19 }>,
}

// SAFETY: all its fields are made of `Word`s and `AtomicU64`s.
#[allow(unsafe_code)]
unsafe impl Atomics for Shared {}

/// What is read on every event and seldom written.
#[repr(C, align(64))]
pub(crate) struct Control {
    /// The daemon raises this to start again from the next outermost region.
    pub(crate) generation: Word,
    /// [`Flag`]s.
    pub(crate) flags: Word,
    /// One more than the highest tally in use.
    pub(crate) threads: Word,
}

#[repr(C, align(64))]
pub(crate) struct Totals {
    /// Outermost regions that have begun, and those of them that have not ended.
    pub(crate) regions: Word,
    pub(crate) open: Word,
    /// The sum of [`Shared::critical`].
    pub(crate) settled: Word,
    pub(crate) serial: Word,
    /// How many numbers nodes have been given, in all generations.
    pub(crate) numbered: Word,
    /// What `numbered` was when the limit on nodes began to count.
    pub(crate) numbered_before: Word,
}

/// What one thread has done. Only that thread writes it.
#[repr(C, align(64))]
pub(crate) struct Tally {
    /// When the thread's clock was started, or zero while it does not work.
    pub(crate) running_since: Word,
    pub(crate) running_construct: Word,
    /// The length of its path at that time.
    pub(crate) running_length: Word,
    pub(crate) dropped_nodes: Word,
    /// The explicit tasks that it has created, and the work of those that it has ended.
    pub(crate) tasks: Word,
    pub(crate) task_ticks: Word,
    /// The shortest task's ticks, inverted so that zero means none.
    pub(crate) shortest_inverted: Word,
    pub(crate) longest: Word,
    /// The longest path that it has worked on, give or take a few microseconds.
    pub(crate) lead: Path,
    pub(crate) task_times: [Word; TIME_BUCKETS],
    pub(crate) constructs: [Counters; CONSTRUCTS],
}

#[repr(C)]
pub(crate) struct Counters {
    pub(crate) count: Word,
    pub(crate) work: Word,
}

/// Something that went wrong.
#[derive(Clone, Copy)]
pub(crate) enum Flag {
    JoinedLate = 1,
    OutOfMemory = 2,
    DependencesForgotten = 4,
    RegionsOverlapped = 8,
}

/// The kinds of the model's task graph, in the same order, which this side cannot link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Parallel,
    Loop,
    Section,
    Single,
    Task,
    /// For a node: whatever its construct is.
    Other,
    Fork,
    Join,
    Barrier,
    Taskwait,
    Taskgroup,
    LoopEnd,
    Dependence,
}

/// Likewise the kinds of edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EdgeKind {
    Next,
    Spawn,
    Wait,
    Dependence,
}

/// A place in the table of constructs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ConstructId(u16);

impl ConstructId {
    pub(crate) const OTHER: Self = Self(0);

    /// The id in the low bits of `word`.
    #[inline]
    pub(crate) fn from_bits(word: u64) -> Self {
        Self((word % CONSTRUCTS as u64) as u16)
    }

    #[inline]
    pub(crate) fn bits(self) -> u64 {
        self.0.into()
    }

    #[inline]
    pub(crate) fn index(self) -> usize {
        usize::from(self.0) % CONSTRUCTS
    }
}

impl Shared {
    /// How many words the area takes, with room to align it.
    pub const WORDS: usize = (size_of::<Self>() + align_of::<Self>()) / 8;

    /// The area in `words`, if they are enough.
    pub fn view(words: &[AtomicU64]) -> Option<&Self> {
        view(words).first()
    }

    pub(crate) fn raise(&self, flag: Flag) {
        if !self.has(flag) {
            self.control.flags.0.fetch_or(flag as u64, Relaxed);
        }
    }

    #[inline]
    pub(crate) fn has(&self, flag: Flag) -> bool {
        self.control.flags.get() & flag as u64 != 0
    }

    /// Finds or enters the construct of `kind` at `site`.
    #[inline]
    pub(crate) fn construct(&self, site: u32, kind: Kind) -> ConstructId {
        let key = u64::from(site) << 32 | (kind as u64 + 1);
        // Sites are numbered densely, so this fills the table, and touches pages, from the front.
        let first = u64::from(site).wrapping_mul(2);
        let places = (first..first + PROBES).map(ConstructId::from_bits);
        let holds_key = |id: &ConstructId| {
            let entry = &self.constructs[id.index()];
            if entry.get() == 0 {
                entry.0.compare_exchange(0, key, Relaxed, Relaxed).ok();
            }
            entry.get() == key
        };
        places.filter(|id| *id != ConstructId::OTHER).find(holds_key).unwrap_or(ConstructId::OTHER)
    }

    /// The site, and the number of the kind, of a construct that has been entered.
    #[cfg(feature = "std")]
    pub(crate) fn site_and_kind(&self, id: ConstructId) -> Option<(u32, u64)> {
        let key = self.constructs[id.index()].get();
        Some(((key >> 32) as u32, (key & 0xff).checked_sub(1)?))
    }
}

impl Tally {
    /// Counts an explicit task that has ended after `ticks` of work.
    #[inline]
    pub(crate) fn time_task(&self, ticks: u64) {
        self.task_ticks.add(ticks);
        self.shortest_inverted.set(self.shortest_inverted.get().max(!ticks));
        self.longest.set(self.longest.get().max(ticks));
        let shift = (ticks | 1).ilog2().saturating_sub(PRECISION);
        let bucket = (u64::from(shift) << PRECISION) + (ticks >> shift);
        self.task_times[(bucket as usize).min(TIME_BUCKETS - 1)].add(1);
    }

    /// The ticks in the middle of a bucket of `task_times`.
    #[cfg(feature = "std")]
    pub(crate) fn middle_of(bucket: usize) -> u64 {
        let shift = (bucket >> PRECISION).saturating_sub(1);
        (((bucket - (shift << PRECISION)) as u64) << shift) + (1 << shift) / 2
    }
}

/// A node as the ring holds it.
pub(crate) struct RawNode {
    pub(crate) id: u64,
    pub(crate) part_of: u64,
    pub(crate) kind: u8,
    pub(crate) construct: ConstructId,
    pub(crate) thread: u32,
    pub(crate) start: u64,
    pub(crate) ticks: u64,
    pub(crate) bounds: Option<(i64, i64)>,
}

impl RawNode {
    pub(crate) fn pack(&self) -> [u64; 8] {
        let (first, end) = self.bounds.unwrap_or_default();
        let what =
            u64::from(self.thread) << 32 | u64::from(self.kind) << 16 | self.construct.bits();
        let bounded = self.bounds.is_some().into();
        [self.id, self.part_of, what, self.start, self.ticks, bounded, first as u64, end as u64]
    }

    #[cfg(feature = "std")]
    pub(crate) fn unpack([id, part_of, what, start, ticks, bounded, first, end]: [u64; 8]) -> Self {
        Self {
            id,
            part_of,
            kind: (what >> 16) as u8,
            construct: ConstructId::from_bits(what),
            thread: (what >> 32) as u32,
            start,
            ticks,
            bounds: (bounded != 0).then_some((first as i64, end as i64)),
        }
    }
}

/// An edge as the ring holds it: where from, and then where to above this many bits of kind.
pub(crate) const EDGE_KIND_BITS: u32 = 2;
