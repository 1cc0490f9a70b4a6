//! Turns one thread's events into its accounts, whichever runtime they come from.
//!
//! A thread is in a chain of regions, all of which are timed, and has at most one *activity*, a task
//! or a wait. Starting an activity pauses the one before, so that tasks that run within a barrier are
//! not waiting, and waits within a task are not its time.

mod activity;
mod counters;
mod holders;
mod ledger;
mod loops;
mod messages;
mod pool;
mod regions;
mod skips;
mod tasks;
mod teams;
mod waits;

use core::cell::{Cell, UnsafeCell};

use activity::Activity;
pub use activity::Suspended;
pub use counters::forget_counters;
use ledger::Ledger;
pub use loops::Schedule;
pub use messages::Direction;
use paradyn_shm::clock::Clock;
use paradyn_shm::{Account, Control, Id, Kind, MAX_TEAMS, Node, Slot, State, Want};
pub use pool::Pool;
use regions::UserRegions;
pub use skips::{
    end_skipped_region, enter_skipped_region, is_skipping, note_use_of_mpi, skip_inner_region,
    stop_skipping_as_worker,
};
pub use tasks::{Running, Task};
use teams::Member;
pub use teams::Team;
pub use waits::Acquiring;

use crate::graph::{self, Hooks, Token};
use crate::process::Process;

/// One thread's recorder. Its memory starts as zeros and is never freed; only the part of each
/// [`Team`] that says so is for other threads.
#[repr(C)]
pub struct Thread {
    /// Its process.
    pub process: &'static Process,
    control: &'static Control,
    slot: &'static Slot,
    slot_id: Id<Slot>,
    clock: Clock,
    /// The number of its slot, counted from zero.
    index: u32,
    tid: Cell<u32>,
    /// The innermost region that it is in.
    region: Cell<Option<Id<Node>>>,
    /// For a worker, the thread that opened its region; otherwise zero.
    opener: Cell<u32>,
    activity: Cell<Activity>,
    /// The graph's name for the explicit task that it runs.
    task: Cell<Token>,
    member: Member,
    /// How many of `teams` are in use.
    open_teams: Cell<usize>,
    /// Whether its activity is a worker's wait at the end of a region, which no event ends.
    is_lingering: Cell<bool>,
    next_in_pool: Cell<Option<&'static Thread>>,
    in_mpi: messages::InMpi,
    /// What the adapter for MPI keeps.
    pub mpi: crate::mpi::ThreadState,
    skips: skips::Skips,
    user_regions: UserRegions,
    counters: counters::Counters,
    graph: UnsafeCell<graph::ThreadState>,
    ledger: Ledger,
    teams: [Team; MAX_TEAMS],
    /// What the adapter for OMPT keeps.
    pub ompt: crate::ompt::ThreadState,
    /// What the adapter for libgomp keeps.
    pub gomp: crate::gomp::ThreadState,
}

/// A node, and this thread's account for it.
#[derive(Clone, Copy)]
pub struct Entry {
    /// The node.
    pub node: Id<Node>,
    account: &'static Account,
}

/// What is wanted at one event, and its tick if that was needed; otherwise zero.
#[derive(Clone, Copy)]
struct Instant {
    wanted: Want,
    now: u64,
}

impl Instant {
    /// The tick if `class` is wanted; otherwise zero.
    #[inline(always)]
    fn time_for(self, class: Want) -> u64 {
        if self.wanted.any(class) { self.now } else { 0 }
    }
}

impl Thread {
    /// Reads the clock only if one of `classes` is wanted, or the ring is.
    #[inline(always)]
    fn instant(&self, classes: Want) -> Instant {
        let wanted = self.control.wanted();
        Instant {
            wanted,
            now: if wanted.any(classes | Want::STATES) { self.clock.now() } else { 0 },
        }
    }

    #[inline(always)]
    fn set_state(&self, state: State, at: Instant) {
        if at.wanted.any(Want::STATES | Want::COUNTERS) {
            self.leave_state(state, at);
        }
        self.slot.set_state(state);
    }

    #[inline(never)]
    fn leave_state(&self, next: State, at: Instant) {
        if at.wanted.any(Want::STATES) {
            self.slot.ring.log(&self.process.room, self.slot.state(), at.now);
        }
        if at.wanted.any(Want::COUNTERS) {
            self.count_in(next);
        }
    }

    #[inline(always)]
    fn state_in(&self, node: Id<Node>) -> State {
        State::new(Some(node), self.opener.get())
    }

    /// Closes the timer of `account`. Returns the interval's length if all of it was timed.
    #[inline(always)]
    fn stop(&self, account: &Account, class: Want, at: Instant) -> Option<u64> {
        let (start, is_wanted) = (account.timer.start(), at.wanted.any(class));
        let from = if start == 0 && is_wanted { self.control.since(class) } else { start };
        let ticks = if is_wanted { at.now.saturating_sub(from) } else { 0 };
        account.timer.close(ticks);
        (is_wanted && start != 0).then_some(ticks)
    }

    /// Counts one of `kind` at `call`, if such are wanted.
    #[inline(always)]
    pub fn count(&self, kind: Kind, call: usize) {
        if self.control.wanted().any(kind.class()) {
            self.entry(kind, call, 0).account.count_one();
        }
    }

    /// Whether the task graph is wanted.
    #[inline(always)]
    pub fn has_graph(&self) -> bool {
        self.control.wanted().any(Want::GRAPH)
    }

    /// Tells the task graph of an event, if it is wanted.
    #[inline(always)]
    pub fn graph<T: Default>(&self, event: impl FnOnce(&mut Hooks) -> T) -> T {
        if self.has_graph() { self.tell_graph(event) } else { T::default() }
    }

    #[cold]
    #[inline(never)]
    fn tell_graph<T>(&self, event: impl FnOnce(&mut Hooks) -> T) -> T {
        let mut hooks = Hooks {
            // SAFETY: only this thread reaches it, and no hook leads back here.
            state: unsafe { &mut *self.graph.get() },
            process: self.process,
            thread: self.index as usize,
            is_in_team: self.member.is_in_team(),
            now: self.clock.now(),
        };
        self.count_for_graph(&mut hooks);
        event(&mut hooks)
    }
}
