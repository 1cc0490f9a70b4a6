//! Explicit tasks.

use paradyn_shm::{Allocate, Id, Kind, Node, Want};

use super::activity::{Ended, UNTIMED};
use super::{Suspended, Thread};
use crate::graph::Token;

/// What travels with a task from the thread that creates it to the one that runs it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Task {
    /// The graph's name for it.
    pub token: Token,
    /// Its construct.
    pub node: Id<Node>,
}

/// A task that is running, and what its thread goes back to.
#[derive(Clone, Copy, Default)]
pub struct Running {
    outer: Suspended,
    outer_task: Token,
    outer_region: Option<Id<Node>>,
    outer_floor: u32,
}

impl Thread {
    /// The present task creates one.
    #[inline(always)]
    pub fn create_task(&self, call: usize, body: usize, is_undeferred: bool) -> Task {
        let node = self.entry(Kind::Task, call, body).node;
        Task { node, token: self.graph(|graph| graph.task_create(node, is_undeferred)) }
    }

    /// Turns to `task`, which `is_new` unless it is untied and has run before.
    #[inline(always)]
    pub fn start_task(&self, task: Task, is_new: bool) -> Running {
        let entry = self.task_entry(task.node);
        let region = self.process.room.segment().get(task.node).and_then(|node| node.parent.get());
        let at = self.instant_to_begin(Want::TASKS);
        if is_new && at.wanted.any(Want::TASKS) {
            entry.account.count_one();
        }
        let outer_task = self.task.replace(task.token);
        let running = Running {
            outer: self.begin_activity(entry, Want::TASKS, at),
            outer_task,
            outer_region: self.region.replace(region),
            outer_floor: self.user_regions.enter_task(),
        };
        self.graph(|graph| graph.task_switch(outer_task, task.token, false));
        running
    }

    /// Counts a task that was not counted as it started.
    pub fn count_task(&self, node: Id<Node>) {
        if self.control.wanted().any(Want::TASKS) {
            self.task_entry(node).account.count_one();
        }
    }

    /// The task that ran in one piece has ended.
    #[inline(always)]
    pub fn end_task(&self, running: &Running) {
        let Ended { account, length, .. } = self.leave_task(running, true);
        self.note_length(account, length);
    }

    /// A piece of an untied task has ended. Returns its ticks, if they are known.
    pub fn end_piece(&self, running: &Running, is_last: bool) -> Option<u64> {
        Some(self.leave_task(running, is_last).length).filter(|&length| length != UNTIMED)
    }

    /// Counts the length of an untied task, all pieces together.
    pub fn note_task_length(&self, node: Id<Node>, ticks: u64) {
        self.note_length(Some(self.task_entry(node).account), ticks);
    }

    /// The graph's name for the explicit task that the thread runs.
    pub fn current_task(&self) -> Token {
        self.task.get()
    }

    #[inline(always)]
    fn leave_task(&self, running: &Running, is_done: bool) -> Ended {
        let task = self.task.replace(running.outer_task);
        self.graph(|graph| graph.task_switch(task, running.outer_task, is_done));
        self.leave_task_regions(running.outer_floor);
        self.region.set(running.outer_region);
        let at = self.instant_to_end(Want::TASKS, &running.outer);
        let ended = self.end_activity(&running.outer, at);
        if self.is_waiting() {
            self.arrive_again(at.time_for(Want::WAITS), ended.length);
        }
        ended
    }
}
