//! What the daemon wants of all the processes of a job.

use core::ops::BitOr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::clock::{Calibration, Clock, Mark};
use crate::{MAGIC, Shared};

/// A set of things to measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Want(u32);

impl Want {
    /// Nothing: threads at most keep their present state.
    pub const NOTHING: Self = Self(0);
    /// Counts, times and last arrivals of regions.
    pub const REGIONS: Self = Self(1);
    /// Counts and times of explicit tasks.
    pub const TASKS: Self = Self(1 << 1);
    /// Counts, times and culprits of waits.
    pub const WAITS: Self = Self(1 << 2);
    /// Counts of chunks.
    pub const CHUNKS: Self = Self(1 << 3);
    /// Each thread's ring of state changes.
    pub const STATES: Self = Self(1 << 4);
    /// Work and span.
    pub const GRAPH: Self = Self(1 << 5);
    /// The events in [`Control::counters`], by region.
    pub const COUNTERS: Self = Self(1 << 6);
    /// Counts, times and messages of MPI calls.
    pub const MESSAGES: Self = Self(1 << 8);
    /// Workers' time in parallel regions. It needs [`Self::WAITS`] too.
    pub const TEAMS: Self = Self(1 << 9);

    /// Whether the two have anything in common.
    #[inline]
    pub fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    /// These and `other`, where `|` cannot be used.
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// These, less `other`.
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Want {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The control file. Agents map it read-only and look at it at every event, so a change takes effect
/// at once, in processes that the daemon has yet to find too.
#[repr(C)]
#[derive(Default)]
pub struct Control {
    magic: AtomicU64,
    wanted: AtomicU32,
    is_monotonic: AtomicU32,
    segment_bytes: AtomicU64,
    blame_ticks: AtomicU64,
    /// The daemon's process id, where Yama needs each process to let it read; otherwise zero.
    pub reader: AtomicU64,
    origin: [AtomicU64; 2],
    /// For each bit of [`Want`], the tick at which it was last turned on.
    since: [AtomicU64; 32],
    /// Settings of the task graph.
    pub graph: [AtomicU64; 8],
    /// The events that threads are to count.
    pub counters: crate::Counters,
}

// SAFETY: `repr(C)`, and all atomics.
unsafe impl Shared for Control {}

impl Control {
    /// Fills in a new file. Each process will reserve `segment_bytes` of address space.
    pub fn init(&self, clock: Clock, segment_bytes: u64) {
        let origin = clock.mark();
        self.is_monotonic.store((clock == Clock::Monotonic).into(), Relaxed);
        self.segment_bytes.store(segment_bytes, Relaxed);
        self.origin[0].store(origin.tick, Relaxed);
        self.origin[1].store(origin.nanos, Relaxed);
        self.magic.store(MAGIC, Release);
    }

    /// Whether it has been filled in, for this version of the layout.
    pub fn is_valid(&self) -> bool {
        self.magic.load(Acquire) == MAGIC
    }

    /// Replaces what is wanted. Read totals for the last time before turning them off.
    pub fn want(&self, wanted: Want) {
        let (now, calibration) = (self.clock().mark(), self.calibration());
        let blame = calibration.tick_at(now.nanos + crate::BLAME_NANOS).saturating_sub(now.tick);
        self.blame_ticks.store(blame, Relaxed);
        let new = wanted.without(self.wanted());
        for (_, since) in self.since.iter().enumerate().filter(|(bit, _)| new.0 >> bit & 1 == 1) {
            since.store(now.tick, Relaxed);
        }
        self.wanted.store(wanted.0, Release);
    }

    /// What is wanted now.
    #[inline]
    pub fn wanted(&self) -> Want {
        Want(self.wanted.load(Acquire))
    }

    /// The tick at which `one` thing was last turned on.
    #[inline]
    pub fn since(&self, one: Want) -> u64 {
        self.since[one.0.trailing_zeros() as usize % 32].load(Relaxed)
    }

    /// The clock of every tick in the folder.
    #[inline]
    pub fn clock(&self) -> Clock {
        if self.is_monotonic.load(Relaxed) == 0 { Clock::Counter } else { Clock::Monotonic }
    }

    /// A calibration from the making of the folder to now.
    pub fn calibration(&self) -> Calibration {
        let [tick, nanos] = self.origin.each_ref().map(|word| word.load(Relaxed));
        Calibration::between(Mark { tick, nanos }, self.clock().mark())
    }

    /// The length of a segment's file.
    pub fn segment_bytes(&self) -> u64 {
        self.segment_bytes.load(Relaxed)
    }

    /// [`crate::BLAME_NANOS`] in ticks.
    #[inline]
    pub fn blame_ticks(&self) -> u64 {
        self.blame_ticks.load(Relaxed)
    }
}
