//! A total of time that includes the interval in progress, in one word.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const OPEN: u64 = 1;
const TIMED: u64 = 2;
const SHIFT: u32 = 2;

/// One thread opens and closes it; anyone can read it at any instant, without a lock.
///
/// The word is a sum of ticks above two flags. Opening subtracts the time and closing adds it, so a
/// reader of an open timer only has to add its own. When times are not wanted, opening sets just a
/// flag, and such an interval counts from when they came to be wanted.
#[repr(C)]
#[derive(Default)]
pub struct Timer {
    word: AtomicU64,
    /// When the latest interval began; zero if it was untimed.
    start: AtomicU64,
}

impl Timer {
    /// Whether an interval is in progress.
    #[inline]
    pub fn is_open(&self) -> bool {
        self.word.load(Relaxed) & OPEN != 0
    }

    /// The tick at which the latest interval began, or zero if it was untimed.
    #[inline]
    pub fn start(&self) -> u64 {
        self.start.load(Relaxed)
    }

    /// Begins an interval at `start`, or untimed if that is zero.
    #[inline]
    pub fn open(&self, start: u64) {
        let flags = if start == 0 { OPEN } else { OPEN | TIMED };
        let sum = self.word.load(Relaxed) & !(OPEN | TIMED);
        self.start.store(start, Relaxed);
        self.word.store(sum.wrapping_sub(start << SHIFT) | flags, Release);
    }

    /// Ends the interval, and counts `ticks` for it.
    #[inline]
    pub fn close(&self, ticks: u64) {
        let sum = self.word.load(Relaxed) & !(OPEN | TIMED);
        self.word.store(sum.wrapping_add(self.start().wrapping_add(ticks) << SHIFT), Release);
    }

    pub(crate) fn read(&self) -> Reading {
        Reading(self.word.load(Acquire))
    }
}

/// A timer at one instant.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Reading(u64);

impl Reading {
    pub fn is_open(self) -> bool {
        self.0 & OPEN != 0
    }

    /// The total, if an interval in progress ends at `end` and times are wanted from `since`.
    pub fn total(self, since: u64, end: u64) -> u64 {
        let running = match self.0 & (OPEN | TIMED) {
            OPEN => end.saturating_sub(since),
            0 => 0,
            _ => end,
        };
        // An interval that began just after `end` takes the sum below zero.
        (self.0.wrapping_add(running << SHIFT) as i64 >> SHIFT).max(0) as u64
    }
}
