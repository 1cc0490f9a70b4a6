//! Who last took each lock, and who last came to each pthread barrier.
//!
//! Objects that share a line of the table displace each other, which makes a holder unknown.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

const BITS: u32 = 9;

#[repr(align(64))]
struct Line {
    /// A tag above a thread's id. A lock uses the first, and a barrier each in turn.
    threads: [AtomicU64; 2],
    /// How many times a barrier has opened.
    round: AtomicU64,
}

static TABLE: [Line; 1 << BITS] =
    [const { Line { threads: [AtomicU64::new(0), AtomicU64::new(0)], round: AtomicU64::new(0) } };
        1 << BITS];

/// The record of one lock or barrier.
#[derive(Clone, Copy)]
pub(super) struct Holder {
    line: &'static Line,
    tag: u64,
}

impl Holder {
    /// That of the object at `address`. What was noted under another `epoch` is unknown.
    #[inline(always)]
    pub fn of(address: usize, epoch: u64) -> Self {
        let hash = (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self {
            line: &TABLE[(hash >> (u64::BITS - BITS)) as usize],
            tag: (hash >> 20 ^ epoch) << 32,
        }
    }

    /// Who last took the lock, or zero.
    #[inline(always)]
    pub fn tid(self) -> u32 {
        self.read(0)
    }

    /// Notes that `tid` has taken the lock, and returns who had before.
    #[inline(always)]
    pub fn replace(self, tid: u32) -> u32 {
        let before = self.tid();
        if before != tid {
            self.write(0, tid);
        }
        before
    }

    /// Notes that `tid` has come to the barrier.
    pub fn arrive(self, tid: u32) -> Arrival {
        let round = self.line.round.load(Relaxed);
        self.write(round, tid);
        Arrival { barrier: self, round }
    }

    #[inline(always)]
    fn read(self, round: u64) -> u32 {
        u32::try_from(self.line.threads[round as usize % 2].load(Relaxed) ^ self.tag).unwrap_or(0)
    }

    #[inline(always)]
    fn write(self, round: u64, tid: u32) {
        self.line.threads[round as usize % 2].store(self.tag | u64::from(tid), Relaxed);
    }
}

/// One thread's stay at a barrier.
pub(super) struct Arrival {
    barrier: Holder,
    round: u64,
}

impl Arrival {
    /// Who came last. Threads that are already back at the barrier write to the other word.
    pub fn leave(self) -> u32 {
        self.barrier.line.round.fetch_max(self.round + 1, Relaxed);
        self.barrier.read(self.round)
    }
}
