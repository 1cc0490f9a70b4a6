//! Edges between sibling tasks, from the dependences that they declare.
//!
//! The tasks that use an address form a series of sets: one writer, or any number that use it in
//! the same way. Each set ends in a join, which the next set comes after. It makes no difference
//! whether the earlier tasks have ended by then.

use super::join::Join;
use super::pool::{Link, Ref};
use super::table::Table;
use super::task::Task;
use super::{Token, Tracker};
use crate::shared::{EdgeKind, Flag, Kind};

/// Ends the search of a list even if events out of order have bent it into a circle.
const MOST_TIES: u32 = 1 << 20;

/// How a task uses an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// `out` or `inout`.
    Write,
    /// `in`.
    Read,
    /// `mutexinoutset`. Like a lock, it keeps tasks apart but does not order them.
    Mutex,
    /// `inoutset`.
    Set,
    /// `omp_all_memory`: a write to every address.
    Everything,
}

/// An item of a task's list of joins, which it holds.
#[repr(C)]
pub(super) struct Tie {
    join: Link<Join>,
    next: Link<Tie>,
}

impl<'m> Tracker<'_, 'm> {
    /// The task that the current one has just created uses `address`.
    pub fn depend(&mut self, token: Token, address: u64, mut access: Access) -> Option<()> {
        let (parent, task) = (self.current()?, self.task(token)?);
        let table = self.table_of(&parent)?;
        if table.everything_by.get() == task.identity.unique() {
            return Some(());
        }
        if access == Access::Everything {
            return self.depend_on_everything(&task, &table);
        }
        let entry = self.entry(&parent, &table, address)?;
        if entry.last_user.get() == task.identity.unique() {
            if [access as u64, Access::Write as u64].contains(&entry.access.get()) {
                return Some(());
            }
            // Two different uses make a write, which cannot be in the set that it follows.
            self.untie(&task.successors, entry.latest.id());
            access = Access::Write;
        }
        entry.last_user.set(task.identity.unique());
        task.doubt.set(task.doubt.get().max(entry.doubt.get()));
        if access == Access::Write || entry.access.get() != access as u64 {
            self.release(&entry.earlier);
            entry.earlier.copy(&entry.latest);
            entry.latest.set(self.new_set(&task)?);
            entry.access.set(access as u64);
        }
        self.tie(&task.predecessors, &entry.earlier)?;
        self.tie(&task.successors, &entry.latest)
    }

    /// Makes a task that starts come after those that it depends on.
    #[inline]
    pub(super) fn come_after_predecessors(&mut self, task: &Task) {
        while let Some(tie) = self.pop(&task.predecessors) {
            if let Some(join) = self.follow(&tie.join) {
                self.come_after(task, &join, EdgeKind::Dependence);
            }
            self.free_tie(tie);
        }
        if task.doubt.get() != 0 && task.doubt.take() > task.path.length() {
            self.shared.raise(Flag::DependencesForgotten);
        }
    }

    #[inline]
    pub(super) fn offer_to_successors(&mut self, task: &Task) -> Option<()> {
        while let Some(tie) = self.pop(&task.successors) {
            let join = self.follow(&tie.join)?;
            self.offer(task, &join, EdgeKind::Dependence)?;
            self.free_tie(tie);
        }
        Some(())
    }

    fn depend_on_everything(&mut self, task: &Task, table: &Table) -> Option<()> {
        while let Some(tie) = self.pop(&task.successors) {
            self.free_tie(tie);
        }
        self.tie(&task.predecessors, &table.everything)?;
        task.doubt.set(task.doubt.get().max(table.forgotten.longest(None)));
        while let Some(entry) = self.dequeue(table) {
            self.tie(&task.predecessors, &entry.latest)?;
            self.free_entry(entry);
        }
        self.release(&table.everything);
        table.clear();
        table.everything.set(self.new_set(task)?);
        table.everything_by.set(task.identity.unique());
        self.tie(&task.successors, &table.everything)
    }

    fn new_set(&mut self, first: &Task) -> Option<Ref<'m, Join>> {
        let join = self.new_join()?;
        self.log_point(join.node.get(), Kind::Dependence, first.construct());
        Some(join)
    }

    /// Adds the join that `to` points to, if any, to `list`.
    fn tie(&mut self, list: &Link<Tie>, to: &Link<Join>) -> Option<()> {
        if let Some(join) = self.follow(to) {
            let tie = self.allocate::<Tie>()?;
            join.hold();
            tie.join.set(join);
            tie.next.copy(list);
            list.set(tie);
        }
        Some(())
    }

    fn untie(&mut self, list: &Link<Tie>, join: u32) {
        let mut link = list;
        for _ in 0..MOST_TIES {
            let Some(tie) = self.follow(link) else { return };
            if tie.join.id() == join {
                link.copy(&tie.next);
                return self.free_tie(tie);
            }
            link = &tie.get().next;
        }
    }

    #[inline]
    fn pop(&self, list: &Link<Tie>) -> Option<Ref<'m, Tie>> {
        let tie = self.follow(list)?;
        list.copy(&tie.next);
        tie.next.clear();
        Some(tie)
    }

    fn free_tie(&mut self, tie: Ref<'m, Tie>) {
        self.release(&tie.join);
        self.free(tie);
    }
}
