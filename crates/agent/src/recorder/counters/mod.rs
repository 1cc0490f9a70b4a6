//! Exact counts of performance counters by region, loop and task.
//!
//! While any are wanted, and only then, a thread holds a descriptor for each, and reads them all
//! whenever its counts begin to go to another node.

mod descriptor;
mod meter;

use core::cell::Cell;

use meter::Meter;
use paradyn_shm::{Allocate, Id, Kind, Node, State, Want};

use super::Thread;
use crate::graph::Hooks;

pub use meter::forget_all as forget_counters;

/// A thread's part. It gets its meter when it first has something to count.
pub(super) struct Counters(Cell<Option<&'static Meter>>);

impl Thread {
    /// The thread is about to be in `state`.
    #[cold]
    #[inline(never)]
    pub(super) fn count_in(&self, state: State) {
        let Some(meter) = self.meter() else { return };
        let (segment, depth) = (self.process.room.segment(), self.open_teams.get());
        let node = |id| segment.get::<Node>(id);
        // A loop that was cancelled has no end of its own.
        if state.node().and_then(|id| node(id)?.kind()) == Some(Kind::Join) {
            meter.set_loop(depth, None);
        }
        let charged = segment.charged(state, depth == 0);
        let is_here = |&id: &Id<Node>| node(id).is_some_and(|it| it.parent.get() == charged);
        meter.turn_to(meter.loop_at(depth).filter(is_here).or(charged), self);
    }

    /// The thread enters the loop of `node`, or with `None` leaves the one that it is in. Tells the
    /// task graph of `event` too.
    #[inline(always)]
    pub(super) fn note_loop(&self, node: Option<Id<Node>>, event: impl FnOnce(&mut Hooks)) {
        if self.control.wanted().any(Want::GRAPH | Want::COUNTERS) {
            self.count_in_loop(node);
            self.graph(event);
        }
    }

    #[cold]
    #[inline(never)]
    fn count_in_loop(&self, node: Option<Id<Node>>) {
        if let Some(meter) = self.meter() {
            meter.set_loop(self.open_teams.get(), node);
            self.count_in(self.slot.state());
        }
    }

    /// Gives the node of the task graph that has been running what has been counted in it.
    #[inline(always)]
    pub(super) fn count_for_graph(&self, hooks: &mut Hooks) {
        if self.control.wanted().any(Want::COUNTERS) {
            self.meter().inspect(|meter| meter.feed_graph(hooks, self));
        }
    }

    /// Enters what has been counted so far, and closes the descriptors: the thread ends.
    pub fn stop_counting(&self) {
        self.counters.0.get().inspect(|meter| meter.stop(self));
    }

    /// Its meter, unless there is nothing to count and nothing to close.
    fn meter(&self) -> Option<&'static Meter> {
        if !self.control.wanted().any(Want::COUNTERS) {
            return None;
        }
        if self.counters.0.get().is_none() {
            self.counters.0.set(Meter::new(self));
        }
        self.counters.0.get()
    }
}
