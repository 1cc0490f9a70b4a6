//! A live task, implicit or explicit, and its clock.

use super::dependences::Tie;
use super::join::Join;
use super::log::OpenNode;
use super::pool::{Link, Ref};
use super::table::Table;
use super::{Identity, Token, Tracker, Worker};
use crate::path::Path;
use crate::shared::ConstructId;
use crate::word::Word;

/// A thread shows its longest path again once that has grown by this many ticks.
const LEAD_STEP: u64 = 1 << 14;

#[repr(C)]
pub(super) struct Task {
    pub(super) identity: Identity,
    /// What its work counts towards.
    construct: Word,
    /// When its clock was started, or zero while that stands.
    pub(super) since: Word,
    /// How many waits it is in.
    waits: Word,
    /// Its work so far. A taskloop's pattern counts the iterations yet to begin instead.
    pub(super) ticks: Word,
    /// The creator, if that waits for this task to end.
    pub(super) awaited_by: Word,
    /// The length of the longest path that a forgotten predecessor may have had.
    pub(super) doubt: Word,
    /// The next barrier of its team, and its innermost taskgroup. Both outlive it.
    pub(super) barrier: Link<Join>,
    pub(super) group: Link<Join>,
    /// The next taskwait of its creator, and its own. It holds both.
    pub(super) siblings: Link<Join>,
    pub(super) children: Link<Join>,
    /// The joins that it starts after, until it does, and those that wait for it to end.
    pub(super) predecessors: Link<Tie>,
    pub(super) successors: Link<Tie>,
    /// The dependences that its children have declared.
    pub(super) table: Link<Table>,
    pub(super) node: OpenNode,
    pub(super) path: Path,
}

impl Task {
    #[inline]
    pub(super) fn construct(&self) -> ConstructId {
        ConstructId::from_bits(self.construct.get())
    }

    #[inline]
    pub(super) fn set_construct(&self, construct: ConstructId) {
        self.construct.set(construct.bits());
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.waits.get() != 0
    }
}

impl<'m> Tracker<'_, 'm> {
    /// A task at the end of `path`, as yet without a node or anything that waits for it.
    #[inline]
    pub(super) fn new_task(
        &mut self,
        construct: ConstructId,
        path: &Path,
    ) -> Option<Ref<'m, Task>> {
        let task = self.allocate::<Task>()?;
        task.identity.renew(task.id, self.worker.epoch);
        task.set_construct(construct);
        for word in [&task.since, &task.waits, &task.ticks, &task.awaited_by, &task.doubt] {
            word.set(0);
        }
        for link in [&task.barrier, &task.group, &task.siblings, &task.children] {
            link.clear();
        }
        task.predecessors.clear();
        task.successors.clear();
        task.table.clear();
        task.path.copy(path);
        Some(task)
    }

    #[inline]
    pub(super) fn free_task(&mut self, task: Ref<'m, Task>) {
        self.forget_children(&task);
        self.release(&task.siblings);
        task.identity.retire();
        self.free(task);
    }

    /// Drops what `task` knows of its children so far: nothing later can come after them through it.
    #[inline]
    pub(super) fn forget_children(&mut self, task: &Task) {
        self.release(&task.children);
        if let Some(table) = self.detach(&task.table) {
            self.free_table(table);
        }
    }

    #[inline]
    pub(super) fn task(&self, token: Token) -> Option<Ref<'m, Task>> {
        self.at::<Task>(token.id()).filter(|task| task.identity.is(token, self.worker.epoch))
    }

    /// The task that this thread is in. Another thread can end an untied task whose last part ran
    /// here, and this one then learns nothing of its return to the task beneath.
    #[inline]
    pub(super) fn current(&self) -> Option<Ref<'m, Task>> {
        let Worker { current, beneath, .. } = *self.worker;
        self.task(current).or_else(|| self.task(beneath).filter(|_| current != Token::NONE))
    }

    /// Counts one more task, chunk or the like.
    #[inline]
    pub(super) fn count(&self, construct: ConstructId) {
        self.tally.constructs[construct.index()].count.add(1);
    }

    /// Starts the clock of `task`, unless it waits.
    #[inline]
    pub(super) fn start_clock(&self, task: &Task) {
        if task.is_waiting() || task.since.get() != 0 {
            return;
        }
        task.since.set(self.now);
        if task.node.start.get() == 0 {
            task.node.start.set(self.now);
        }
        self.tally.running_construct.set(task.construct.get());
        self.tally.running_length.set(task.path.length());
        self.tally.running_since.set(self.now);
    }

    #[inline]
    pub(super) fn stop_clock(&self, task: &Task) {
        self.tally.running_since.set(0);
        let since = task.since.take();
        if since == 0 {
            return;
        }
        let (ticks, construct) = (self.now.saturating_sub(since), task.construct());
        task.ticks.add(ticks);
        task.node.ticks.add(ticks);
        task.path.extend(construct, ticks);
        self.tally.constructs[construct.index()].work.add(ticks);
        if task.path.length() > self.tally.lead.length().saturating_add(LEAD_STEP) {
            self.tally.lead.copy(&task.path);
        }
    }

    #[inline]
    pub(super) fn begin_wait(&self, task: &Task) {
        self.stop_clock(task);
        task.waits.add(1);
    }

    #[inline]
    pub(super) fn end_wait(&self, task: &Task) {
        task.waits.set(task.waits.get().saturating_sub(1));
        self.start_clock(task);
    }

    /// The thread begins to wait, or enters the runtime: what follows is not work.
    #[inline]
    pub fn pause(&mut self) -> Option<()> {
        self.current().map(|task| self.begin_wait(&task))
    }

    /// Ends a [`Self::pause`] that adds nothing to the graph, such as a wait for a lock.
    #[inline]
    pub fn resume(&mut self) -> Option<()> {
        self.current().map(|task| self.end_wait(&task))
    }
}
