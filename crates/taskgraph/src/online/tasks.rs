//! Explicit tasks, and the waits for them.

use core::sync::atomic::Ordering::AcqRel;

use super::join::Join;
use super::pool::Ref;
use super::task::Task;
use super::{Token, Tracker};
use crate::shared::{ConstructId, EdgeKind, Kind};

/// Whether the program lets a task run beside its creator. What the runtime chooses is no matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// It does.
    Deferred,
    /// The creator goes on only when the task has ended.
    Undeferred,
}

impl<'m> Tracker<'_, 'm> {
    /// The current task creates one at `site`.
    #[inline]
    pub fn create_task(&mut self, site: u32, start: Start) -> Option<Token> {
        let construct = self.shared.construct(site, Kind::Task);
        Some(self.spawn(construct, start)?.identity.token())
    }

    /// The current task creates the tasks of a loop all at once. Returns a pattern for
    /// [`Self::taskloop_task`], which lasts until all `iterations` have been asked for.
    pub fn create_taskloop(&mut self, site: u32, iterations: u64, start: Start) -> Option<Token> {
        let parent = self.current().filter(|_| iterations != 0)?;
        let construct = self.shared.construct(site, Kind::Task);
        let pattern = self.branch(parent, construct, start)?;
        pattern.ticks.set(iterations);
        self.start_clock(&parent);
        Some(pattern.identity.token())
    }

    /// One of the tasks of a loop, with `iterations` of it, is about to start.
    pub fn taskloop_task(&mut self, pattern: Token, iterations: u64) -> Option<Token> {
        let pattern = self.task(pattern)?;
        let task = if pattern.awaited_by.get() == 0 {
            let task =
                self.child_of(&pattern, pattern.construct(), self.follow(&pattern.siblings))?;
            self.open_first_node(&task, pattern.node.id.get(), EdgeKind::Spawn);
            self.count(pattern.construct());
            self.tally.tasks.add(1);
            task
        } else {
            self.spawn(pattern.construct(), Start::Undeferred)?
        };
        if pattern.ticks.0.fetch_sub(iterations, AcqRel) == iterations {
            self.free_task(pattern);
        }
        Some(task.identity.token())
    }

    /// `task` turns out to be the runtime's own, which creates tasks on its creator's behalf. It is
    /// not counted, does no more work, and its children are their grandparent's.
    pub fn unmask_helper(&mut self, task: Token) -> Option<()> {
        let task = self.task(task).filter(|task| !task.is_waiting())?;
        self.begin_wait(&task);
        for count in [&self.tally.tasks, &self.tally.constructs[task.construct().index()].count] {
            count.set(count.get().wrapping_sub(1));
        }
        self.release(&task.children);
        task.children.set(self.follow(&task.siblings).inspect(|siblings| siblings.hold()));
        Some(())
    }

    /// The current task begins to wait for those of its children that conflict with some
    /// dependences. Declare them on the token, and end the wait with [`Self::dependences_met`].
    pub fn await_dependences(&mut self) -> Option<Token> {
        let parent = self.current()?;
        let probe = self.branch(parent, parent.construct(), Start::Undeferred)?;
        self.open_first_node(&probe, probe.node.id.get(), EdgeKind::Next);
        self.begin_wait(&parent);
        Some(probe.identity.token())
    }

    /// Ends the wait that [`Self::await_dependences`] began.
    pub fn dependences_met(&mut self, token: Token) -> Option<()> {
        let probe = self.task(token)?;
        let parent = self.task(Token(probe.awaited_by.get()))?;
        self.come_after_predecessors(&probe);
        self.log_point(probe.node.id.get(), Kind::Taskwait, probe.construct());
        self.hand_on(probe)?;
        self.end_wait(&parent);
        Some(())
    }

    /// The thread turns from the task `prior`, which it sets aside, to `next`.
    #[inline]
    pub fn switch(&mut self, prior: Token, next: Token) -> Option<()> {
        if let Some(task) = self.current() {
            self.stop_clock(&task);
        }
        self.worker.beneath = self.or_implicit(prior);
        self.enter(next)
    }

    /// The task `prior` has ended, and the thread turns to `next`.
    #[inline]
    pub fn finish(&mut self, prior: Token, next: Token) -> Option<()> {
        if let Some(task) = self.current().filter(|task| task.identity.token() != prior) {
            self.stop_clock(&task);
        }
        if let Some(task) = self.task(prior) {
            // A task that was cancelled ends without having begun.
            self.come_after_predecessors(&task);
            self.close_node(&task);
            if !task.is_waiting() {
                self.tally.time_task(task.ticks.get());
            }
            self.hand_on(task)?;
        }
        self.worker.beneath = Token::NONE;
        self.enter(next)
    }

    /// Ends a [`Self::pause`] in which the current task waited for its children.
    pub fn end_taskwait(&mut self) -> Option<()> {
        let task = self.current()?;
        if let Some(children) = self.follow(&task.children) {
            self.pass_through(&task, &children, Kind::Taskwait);
        }
        self.forget_children(&task);
        self.end_wait(&task);
        Some(())
    }

    /// The current task opens a taskgroup.
    pub fn begin_taskgroup(&mut self) -> Option<()> {
        let task = self.current()?;
        let group = self.new_join()?;
        group.outer.copy(&task.group);
        task.group.set(group);
        Some(())
    }

    /// Ends a [`Self::pause`] in which the current task waited for its innermost taskgroup.
    pub fn end_taskgroup(&mut self) -> Option<()> {
        let task = self.current()?;
        if let Some(group) = self.follow(&task.group) {
            self.pass_through(&task, &group, Kind::Taskgroup);
            let outer = self.follow(&group.outer);
            self.release(&task.group);
            task.group.set(outer);
        }
        self.end_wait(&task);
        Some(())
    }

    #[inline]
    fn spawn(&mut self, construct: ConstructId, start: Start) -> Option<Ref<'m, Task>> {
        let parent = self.current()?;
        let task = self.branch(parent, construct, start)?;
        self.open_first_node(&task, task.node.id.get(), EdgeKind::Spawn);
        self.count(construct);
        self.tally.tasks.add(1);
        if start == Start::Deferred {
            self.start_clock(&parent);
        }
        Some(task)
    }

    /// Ends the node of `parent`, whose clock stops, and makes a child that is still in that node.
    #[inline]
    fn branch(
        &mut self,
        parent: Ref<'m, Task>,
        construct: ConstructId,
        start: Start,
    ) -> Option<Ref<'m, Task>> {
        let node = self.close_node(&parent);
        self.open_node(&parent, node, EdgeKind::Next);
        if start == Start::Deferred && parent.children.id() == 0 {
            parent.children.set(self.new_join()?);
        }
        let siblings = self.follow(&parent.children).filter(|_| start == Start::Deferred);
        let child = self.child_of(&parent, construct, siblings)?;
        child.node.id.set(node);
        if start == Start::Undeferred {
            child.awaited_by.set(parent.identity.token().0);
        }
        Some(child)
    }

    #[inline]
    fn child_of(
        &mut self,
        origin: &Task,
        construct: ConstructId,
        siblings: Option<Ref<'m, Join>>,
    ) -> Option<Ref<'m, Task>> {
        let child = self.new_task(construct, &origin.path)?;
        child.barrier.copy(&origin.barrier);
        child.group.copy(&origin.group);
        child.siblings.set(siblings.inspect(|siblings| siblings.hold()));
        Some(child)
    }

    /// Gives the path of a task that has ended to all that wait for it.
    #[inline]
    fn hand_on(&mut self, task: Ref<'m, Task>) -> Option<()> {
        self.offer_to_successors(&task)?;
        if let Some(parent) = self.task(Token(task.awaited_by.get())) {
            self.log_edge(task.node.id.get(), parent.node.id.get(), EdgeKind::Wait);
            parent.path.merge(&task.path);
        } else {
            for link in [&task.siblings, &task.group, &task.barrier] {
                if let Some(join) = self.follow(link) {
                    self.offer(&task, &join, EdgeKind::Wait)?;
                }
            }
        }
        self.free_task(task);
        Some(())
    }

    #[inline]
    fn or_implicit(&self, token: Token) -> Token {
        if token != Token::NONE {
            return token;
        }
        self.implicit().map_or(Token::NONE, |(_, task)| task.identity.token())
    }

    #[inline]
    fn enter(&mut self, next: Token) -> Option<()> {
        self.worker.current = self.or_implicit(next);
        let task = self.task(self.worker.current)?;
        self.come_after_predecessors(&task);
        self.start_clock(&task);
        Some(())
    }

    /// Takes `task` through a join that it alone waits at.
    fn pass_through(&self, task: &Task, join: &Join, kind: Kind) {
        self.log_edge(self.close_node(task), join.node.get(), EdgeKind::Next);
        self.log_point(join.node.get(), kind, task.construct());
        self.open_node(task, 0, EdgeKind::Next);
        self.come_after(task, join, EdgeKind::Next);
    }
}
