//! Leaving out what comes very often, while nothing is wanted.
//!
//! Keeping a thread's state for an enable in the middle of a region or call costs tens of
//! nanoseconds each time, and gains nothing where the next one is a moment away. So an outermost
//! region or an MPI call whose site has been that busy is *skipped*: all that is recorded is that
//! one is in progress. Should it last after all, the daemon sees that, and reports no figure.

use core::cell::Cell;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use paradyn_shm::clock::Clock;
use paradyn_shm::{Skip, State, Want};

use super::Thread;
use crate::arch::local;
use crate::graph::Token;

/// Passes between two looks at the clock, for a site that is followed and for one that is skipped.
const PASSES: [u32; 2] = [8, 128];
const SITE_BITS: u32 = 8;

/// The parts of [`crate::arch::Local::skipping`]: a worker whose latest region was skipped, and
/// each region that the thread has opened from a skipped one inwards.
const AS_WORKER: u32 = 1;
const LEVEL: u32 = 2;

/// Whether the process has called MPI. Until then, that messages are wanted is nothing to it.
static USES_MPI: AtomicBool = AtomicBool::new(false);

/// How often a thread has lately come to one site.
#[repr(C)]
struct Pace {
    site: Cell<usize>,
    /// The nanosecond of the last look at the clock, or zero.
    looked: Cell<u64>,
    /// Passes until the next.
    left: Cell<u32>,
    is_rapid: Cell<bool>,
}

/// A thread's part. Two sites that keep taking each other's place are both followed.
#[repr(C)]
pub(super) struct Skips {
    is_in_call: Cell<bool>,
    paces: [Pace; 1 << SITE_BITS],
}

impl Pace {
    #[inline(always)]
    fn is_rapid(&self, site: usize, skip: Skip) -> bool {
        match self.left.get().checked_sub(1).filter(|_| self.site.get() == site) {
            Some(left) => self.left.set(left),
            None => self.judge(site, skip),
        }
        self.is_rapid.get()
    }

    #[cold]
    #[inline(never)]
    fn judge(&self, site: usize, skip: Skip) {
        // A region can hold thousands of events. Calls that wait long are common, so only those
        // are skipped whose state would cost about a thousandth of the time.
        let longest_mean_nanos = if skip == Skip::Region { 1_000_000 } else { 20_000 };
        let now = if self.site.replace(site) == site { Clock::Monotonic.now() } else { 0 };
        let (before, passes) = (self.looked.replace(now), PASSES[usize::from(self.is_rapid.get())]);
        let is_rapid =
            before != 0 && now.wrapping_sub(before) < u64::from(passes) * longest_mean_nanos;
        self.is_rapid.set(is_rapid);
        self.left.set(PASSES[usize::from(is_rapid)] - 1);
    }
}

/// Whether the calling thread is in a skipped region, whose events are all to be passed over.
#[inline(always)]
pub fn is_skipping() -> bool {
    local().skipping.get() != 0
}

/// The calling thread opens a region within a skipped one.
#[inline(always)]
pub fn skip_inner_region() {
    local().skipping.update(|skipping| skipping + LEVEL);
}

/// The calling thread closes a region while [`is_skipping`].
#[inline(always)]
pub fn end_skipped_region() {
    let skipping = local().skipping.get();
    local().skipping.set(skipping.checked_sub(LEVEL).unwrap_or(skipping));
    if let (LEVEL, Some(thread)) = (skipping, Thread::existing()) {
        thread.end_skip(Skip::Region);
    }
}

/// The calling thread begins to work in a skipped region. No runtime tells a worker of the end of
/// one, so this holds until [`stop_skipping_as_worker`].
#[inline(always)]
pub fn enter_skipped_region() {
    #[cold]
    #[inline(never)]
    fn begin() {
        Thread::existing().inspect(|thread| thread.leave_team_for(State::IDLE));
        local().skipping.set(AS_WORKER);
    }
    if !is_skipping() {
        begin();
    }
}

/// The calling thread is given other work. Returns whether it was a worker that skipped.
#[inline(always)]
pub fn stop_skipping_as_worker() -> bool {
    let was_worker = local().skipping.get() == AS_WORKER;
    if was_worker {
        local().skipping.set(0);
    }
    was_worker
}

/// From now on, regions are followed while messages are wanted.
pub fn note_use_of_mpi() {
    USES_MPI.store(true, Relaxed);
}

impl Thread {
    /// Begins to skip the region at `site`, if that may be. [`end_skipped_region`] then follows.
    #[inline(always)]
    pub fn skips_region(&self, site: usize) -> bool {
        let is_outermost = || !self.member.is_in_team() && self.open_teams.get() == 0;
        let skips = !self.is_needed() && is_outermost() && self.is_rapid(site, Skip::Region);
        if skips {
            self.slot.begin_skip(Skip::Region);
            local().skipping.set(LEVEL);
        }
        skips
    }

    /// Whether the MPI call at `site` may be skipped.
    #[inline(always)]
    pub fn may_skip_call(&self, site: usize) -> bool {
        self.control.wanted() == Want::NOTHING
            && !self.in_mpi.is_open()
            && self.is_rapid(site, Skip::Call)
    }

    /// Makes such a call.
    #[inline(always)]
    pub fn skip_call(&self, call: impl FnOnce() -> usize) -> usize {
        self.slot.begin_skip(Skip::Call);
        self.skips.is_in_call.set(true);
        let result = call();
        self.end_skipped_call();
        result
    }

    /// Whether it is in such a call, or has left one by a jump.
    #[inline(always)]
    pub fn is_in_skipped_call(&self) -> bool {
        self.skips.is_in_call.get()
    }

    #[inline(always)]
    pub(super) fn end_skipped_call(&self) {
        self.skips.is_in_call.set(false);
        self.end_skip(Skip::Call);
    }

    /// The thread ends.
    pub(super) fn end_skips(&self) {
        let skipping = local().skipping.take();
        if skipping != 0 && skipping & AS_WORKER == 0 {
            self.end_skip(Skip::Region);
        }
        if self.is_in_skipped_call() {
            self.end_skipped_call();
        }
    }

    #[inline(always)]
    fn is_needed(&self) -> bool {
        let wanted = self.control.wanted();
        wanted != Want::NOTHING && (wanted != Want::MESSAGES || USES_MPI.load(Relaxed))
    }

    #[inline(always)]
    fn is_rapid(&self, site: usize, skip: Skip) -> bool {
        let index = site.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SITE_BITS);
        self.skips.paces[index].is_rapid(site, skip)
    }

    #[inline(always)]
    fn end_skip(&self, skip: Skip) {
        if self.is_needed() { self.end_missed(skip) } else { self.slot.end_skip(skip, 0) }
    }

    /// Something has come to be wanted meanwhile.
    #[cold]
    #[inline(never)]
    fn end_missed(&self, skip: Skip) {
        self.slot.end_skip(skip, self.clock.now());
        if skip == Skip::Region {
            self.graph(|graph| graph.region_end(Token::default()));
        }
    }
}
