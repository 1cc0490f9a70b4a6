//! One thread's running totals for one construct.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::culprits::Culprits;
use crate::durations::Durations;
use crate::segment::{add, new_record};
use crate::{Allocate, Link, Node, Shared, Timer, Traffic};

/// What it counts and times depends on its node's [`crate::Kind`]. For its time, see
/// [`crate::Slot::ticks`].
#[repr(C)]
pub struct Account {
    /// Its time.
    pub timer: Timer,
    count: AtomicU64,
    /// How long its finished regions, tasks or waits took. One that was partly untimed is left out,
    /// and so is a pthread mutex that was free.
    pub durations: Durations,
    /// For a parallel region, how often each thread arrived last at its end. For a barrier or a lock,
    /// the ticks of finished waits for each thread, as last arrival or as holder.
    pub culprits: Culprits,
    /// The messages of MPI calls, once they have had any.
    pub traffic: Link<Traffic>,
    /// Its construct.
    pub node: Link<Node>,
    pub(crate) next: Link<Self>,
    /// The node's kind, as a number.
    pub(crate) kind: AtomicU32,
}

// SAFETY: `repr(C)`, and all atomics.
unsafe impl Shared for Account {}

impl Account {
    /// How many have begun.
    pub fn count(&self) -> u64 {
        self.count.load(Relaxed)
    }

    /// Its traffic, which is made if there is room.
    #[inline(always)]
    pub fn traffic_or_new<'a>(&self, room: &'a impl Allocate) -> Option<&'a Traffic> {
        room.segment().follow(&self.traffic).or_else(|| new_record(room, &self.traffic))
    }

    /// Counts one more.
    #[inline]
    pub fn count_one(&self) {
        add(&self.count, 1);
    }
}
