//! A point that waits for several tasks, and keeps the longest of their paths.

use core::sync::atomic::Ordering::{AcqRel, Acquire};

use super::Tracker;
use super::pool::{Link, Ref};
use super::task::Task;
use crate::path::Path;
use crate::shared::EdgeKind;
use crate::word::Word;

#[repr(C)]
pub(super) struct Join {
    holders: Word,
    /// The length of some path that was offered: a shorter one need not try.
    to_beat: Word,
    /// Its node in the kept graph, or zero.
    pub(super) node: Word,
    longest: Link<Path>,
    /// For a taskgroup, the one around it.
    pub(super) outer: Link<Join>,
}

impl Join {
    /// Adds a holder.
    pub(super) fn hold(&self) {
        self.holders.add_shared(1);
    }

    /// Whether all holders but the caller are done with it.
    pub(super) fn is_quiet(&self) -> bool {
        self.holders.0.load(Acquire) == 1
    }
}

impl<'m> Tracker<'_, 'm> {
    /// A join that the caller holds.
    pub(super) fn new_join(&mut self) -> Option<Ref<'m, Join>> {
        self.new_join_numbered(self.number_node())
    }

    pub(super) fn new_join_numbered(&mut self, node: u64) -> Option<Ref<'m, Join>> {
        let join = self.allocate::<Join>()?;
        join.holders.set(1);
        join.to_beat.set(0);
        join.node.set(node);
        join.longest.clear();
        join.outer.clear();
        Some(join)
    }

    /// Lets go of the join that `link` holds, if any.
    #[inline]
    pub(super) fn release(&mut self, link: &Link<Join>) {
        let Some(join) = self.detach(link) else { return };
        if join.is_quiet() || join.holders.0.fetch_sub(1, AcqRel) == 1 {
            if let Some(path) = self.follow(&join.longest) {
                self.free(path);
            }
            self.free(join);
        }
    }

    /// Makes `join` wait for `task` as far as it has come. Any number of threads may do so at once.
    #[inline]
    pub(super) fn offer(&mut self, task: &Task, join: &Join, kind: EdgeKind) -> Option<()> {
        self.log_edge(task.node.id.get(), join.node.get(), kind);
        if task.path.length() <= join.to_beat.get() {
            return Some(());
        }
        join.to_beat.set(task.path.length());
        let mut in_hand = self.allocate::<Path>()?;
        in_hand.copy(&task.path);
        // Whoever displaces a longer path puts it back, so the longest is there once all are done.
        loop {
            let length = in_hand.length();
            match self.at::<Path>(join.longest.exchange(in_hand)) {
                Some(displaced) if displaced.length() > length => in_hand = displaced,
                Some(displaced) => break self.free(displaced),
                None => break,
            }
        }
        Some(())
    }

    /// The longest path into `join`, once all that it waits for have made their offers.
    #[inline]
    pub(super) fn longest(&self, join: &Join) -> Option<Ref<'m, Path>> {
        self.follow(&join.longest)
    }

    /// Makes the open node of `task` come after `join`.
    #[inline]
    pub(super) fn come_after(&self, task: &Task, join: &Join, kind: EdgeKind) {
        self.log_edge(join.node.get(), task.node.id.get(), kind);
        if let Some(path) = self.longest(join) {
            task.path.merge(&path);
        }
    }
}
