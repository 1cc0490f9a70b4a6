//! The memory that a measured process and its daemon share. All zeros is an empty graph.
//!
//! Times are ticks of the process's clock. Only the process writes here.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Relaxed, Release};

use crate::path::Path;
use crate::ring::Ring;
use crate::word::{Atomics, Word, view};

/// How many threads can take part.
pub const THREADS: usize = 4096;
/// How many nodes a process's ring holds, at most. A smaller limit on nodes gets a smaller ring.
pub const MOST_RING_NODES: u64 = 1 << 17;
/// How many constructs have totals of their own, "other" included.
pub(crate) const CONSTRUCTS: usize = 2048;
/// How many places a construct tries in the table before it counts as "other".
const PROBES: u64 = 64;
/// Each doubling of a task's time is split into 2 to this power buckets.
const PRECISION: u32 = 4;
pub(crate) const TIME_BUCKETS: usize = 768;

/// Shared memory that is handed out in pieces, as threads and records need them.
pub trait Room: Sync {
    /// The number, above zero, of a new piece of `words` zeros that starts on a cache line.
    fn reserve(&self, words: usize) -> Option<u32>;

    /// The first `words` words of a piece, if it exists and is that long.
    fn piece(&self, number: u32, words: usize) -> Option<&[AtomicU64]>;
}

impl dyn Room + '_ {
    pub(crate) fn reserve_for<T: Atomics>(&self, length: usize) -> Option<u32> {
        self.reserve(length * size_of::<T>() / 8)
    }

    pub(crate) fn array<T: Atomics>(&self, number: u32, length: usize) -> Option<&[T]> {
        self.piece(number, length * size_of::<T>() / 8).map(view)
    }
}

/// What the daemon asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// A new one empties the graph, which begins again with the next outermost region.
    pub generation: u64,
    /// How many nodes of a generation to record.
    pub node_limit: u64,
}

impl Settings {
    /// The settings in the first of the daemon's `words`.
    #[inline]
    pub fn load([generation, node_limit, ..]: &[AtomicU64; 8]) -> Self {
        Self { generation: generation.load(Relaxed), node_limit: node_limit.load(Relaxed) }
    }

    /// The reverse of [`Self::load`].
    pub fn store(self, [generation, node_limit, ..]: &[AtomicU64; 8]) {
        generation.store(self.generation, Relaxed);
        node_limit.store(self.node_limit, Relaxed);
    }
}

/// The first piece, which leads to the others.
#[repr(C)]
pub struct Shared {
    pub(crate) control: Control,
    pub(crate) totals: Totals,
    /// Each construct's site and kind, or zero. Entries never change.
    pub(crate) constructs: [Word; CONSTRUCTS],
    /// Each construct's settled ticks on the critical path.
    pub(crate) critical: [Word; CONSTRUCTS],
    /// The piece that holds each thread's [`Tally`], or zero.
    pub(crate) tallies: [Word; THREADS],
    pub(crate) nodes: Ring<7>,
    pub(crate) edges: Ring<2>,
    /// A node, some of its ticks, an event, and how often that happened in them.
    pub(crate) counts: Ring<4>,
}

// SAFETY: all its fields are made of `Word`s and `AtomicU64`s.
#[allow(unsafe_code)]
unsafe impl Atomics for Shared {}
// SAFETY: likewise.
#[allow(unsafe_code)]
unsafe impl Atomics for Tally {}

/// What is read on every event and seldom written.
#[repr(C, align(64))]
pub(crate) struct Control {
    /// One more than the generation that all the figures belong to; zero while they change over.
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
    /// What `numbered` was, and how many nodes and edges had been written, as this one began.
    pub(crate) numbered_before: Word,
    pub(crate) nodes_before: Word,
    pub(crate) edges_before: Word,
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
    /// Makes an empty graph in `room`, and returns the number of its piece.
    pub fn reserve(room: &dyn Room) -> Option<u32> {
        room.reserve_for::<Self>(1)
    }

    /// The graph in that piece.
    pub fn view(room: &dyn Room, number: u32) -> Option<&Self> {
        room.array(number, 1)?.first()
    }

    #[cfg(feature = "std")]
    pub(crate) fn holds(&self, generation: u64) -> bool {
        self.control.generation.0.load(core::sync::atomic::Ordering::Acquire)
            == generation.wrapping_add(1)
    }

    /// Empties the graph for `generation`.
    pub(crate) fn restart(&self, room: &dyn Room, generation: u64) {
        let (control, totals) = (&self.control, &self.totals);
        let words = [&totals.regions, &totals.open, &totals.settled, &totals.serial];
        [&control.generation, &control.flags].into_iter().chain(words).for_each(|word| word.set(0));
        self.critical.iter().for_each(|ticks| ticks.set(0));
        self.tallies_in_use(room).for_each(Tally::clear);
        totals.numbered_before.set(totals.numbered.get());
        totals.nodes_before.set(self.nodes.written());
        totals.edges_before.set(self.edges.written());
        control.generation.0.store(generation.wrapping_add(1), Release);
    }

    /// The tally of a thread, which only that thread may ask for.
    pub(crate) fn tally<'r>(&self, room: &'r dyn Room, thread: usize) -> Option<&'r Tally> {
        let piece = self.tallies.get(thread)?;
        if piece.get() == 0 {
            piece.set(room.reserve_for::<Tally>(1)?.into());
            self.control.threads.0.fetch_max(thread as u64 + 1, Relaxed);
        }
        room.array(piece.get() as u32, 1)?.first()
    }

    pub(crate) fn tallies_in_use<'r>(&self, room: &'r dyn Room) -> impl Iterator<Item = &'r Tally> {
        let pieces = self.tallies.iter().take(self.control.threads.get() as usize);
        pieces.filter_map(|piece| room.array(piece.get() as u32, 1)?.first())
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
        let first = u64::from(site.wrapping_mul(0x9e37_79b9) >> 21);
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
    fn clear(&self) {
        let times = [&self.task_ticks, &self.shortest_inverted, &self.longest];
        let others = [&self.tasks, &self.running_since, &self.dropped_nodes];
        let counters = self.constructs.iter().flat_map(|it| [&it.count, &it.work]);
        let words = times.into_iter().chain(others).chain(&self.task_times).chain(counters);
        words.for_each(|word| word.set(0));
        self.lead.settle_at(0);
    }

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
