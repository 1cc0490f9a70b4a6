//! Waits, and who they were for.

use paradyn_shm::{Kind, Want};

use super::activity::{Ended, UNTIMED};
use super::holders::Holder;
use super::{Instant, Suspended, Thread};
use crate::graph::Wait;

/// A wait for a lock, in progress.
#[derive(Clone, Copy, Default)]
pub struct Acquiring {
    outer: Suspended,
    lock: usize,
    /// Who held the lock when the wait began; zero if that is unknown.
    holder: u32,
}

impl Thread {
    /// Begins a wait that no one thread is to blame for.
    #[inline(always)]
    pub fn begin_wait(&self, kind: Kind, call: usize) -> Suspended {
        self.graph(|graph| graph.wait_begin(Wait::of(kind)));
        self.start_waiting(kind, call, Want::NOTHING).0
    }

    /// Ends it.
    #[inline(always)]
    pub fn end_wait(&self, kind: Kind, outer: &Suspended) {
        self.end_wait_for(kind, outer, || 0);
    }

    /// Ends it, and if it was long, blames the thread that `culprit` gives, unless that is zero.
    #[inline(always)]
    pub fn end_wait_for(&self, kind: Kind, outer: &Suspended, culprit: impl FnOnce() -> u32) {
        self.stop_waiting(outer, self.instant_to_end(Want::WAITS, outer), culprit);
        self.graph(|graph| graph.wait_end(Wait::of(kind)));
    }

    /// Begins a wait of which the graph hears in another way.
    #[inline(always)]
    pub fn begin_unseen_wait(&self, kind: Kind, call: usize) -> Suspended {
        self.start_waiting(kind, call, Want::NOTHING).0
    }

    /// Ends it.
    #[inline(always)]
    pub fn end_unseen_wait(&self, outer: &Suspended) {
        self.stop_waiting(outer, self.instant_to_end(Want::WAITS, outer), || 0);
    }

    /// The instant has a tick if waits are wanted, or any of `also`.
    #[inline(always)]
    pub(super) fn start_waiting(
        &self,
        kind: Kind,
        call: usize,
        also: Want,
    ) -> (Suspended, Instant) {
        let at = self.instant_to_begin(Want::WAITS | also);
        let entry = self.entry(kind, call, 0);
        if at.wanted.any(Want::WAITS) {
            entry.account.count_one();
        }
        (self.begin_activity(entry, Want::WAITS, at), at)
    }

    #[inline(always)]
    pub(super) fn stop_waiting(
        &self,
        outer: &Suspended,
        at: Instant,
        culprit: impl FnOnce() -> u32,
    ) {
        let Ended { account, length, is_wanted } = self.end_activity(outer, at);
        if is_wanted {
            self.note_length(account, length);
            if let (Some(account), true) = (account, length > self.control.blame_ticks()) {
                self.blame(account, length, at, culprit());
            }
        }
    }

    #[inline(never)]
    fn blame(&self, account: &paradyn_shm::Account, length: u64, at: Instant, culprit: u32) {
        // Of a wait that began untimed, the last interval is what is known.
        let last = || account.timer.start().max(self.control.since(Want::WAITS));
        let ticks = if length == UNTIMED { at.now.saturating_sub(last()) } else { length };
        if culprit != 0 && culprit != self.tid.get() {
            account.culprits.add(&self.process.room, culprit, ticks);
        }
    }

    /// Begins to wait for the lock at the address `lock`, whose holders only we keep track of.
    #[inline(always)]
    pub fn begin_acquiring(&self, kind: Kind, call: usize, lock: usize) -> Acquiring {
        let holder = self.holder_of(lock).map_or(0, |holder| holder.tid());
        Acquiring { outer: self.begin_wait(kind, call), lock, holder }
    }

    /// The thread has the lock.
    #[inline(always)]
    pub fn end_acquiring(&self, wait: &Acquiring) {
        let before = self.now_holds(wait.lock);
        let is_known = wait.holder != 0 && wait.holder != self.tid.get();
        self.end_wait_for(Kind::Lock, &wait.outer, || if is_known { wait.holder } else { before });
    }

    /// Notes that the thread has taken `lock`. Returns who had it before, or zero.
    #[inline(always)]
    pub fn now_holds(&self, lock: usize) -> u32 {
        self.holder_of(lock).map_or(0, |holder| holder.replace(self.tid.get()))
    }

    #[inline(always)]
    fn holder_of(&self, lock: usize) -> Option<Holder> {
        let is_wanted = self.control.wanted().any(Want::WAITS);
        is_wanted.then(|| Holder::of(lock, self.control.since(Want::WAITS)))
    }

    /// Runs `wait`, the call of the pthread barrier at the address `barrier`.
    pub fn meet_at<T>(&self, call: usize, barrier: usize, wait: impl FnOnce() -> T) -> T {
        let outer = self.begin_wait(Kind::ThreadBarrier, call);
        let arrival = self.holder_of(barrier).map(|holder| holder.arrive(self.tid.get()));
        let result = wait();
        let last = arrival.map_or(0, |arrival| arrival.leave());
        self.end_wait_for(Kind::ThreadBarrier, &outer, || last);
        result
    }
}
