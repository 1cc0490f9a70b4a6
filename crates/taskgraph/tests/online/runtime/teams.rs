//! Regions, barriers and worksharing.

use paradyn_model::task_graph::Kind;
use paradyn_taskgraph::online::{Order, Sharing};

use super::{Runtime, Shared, State, Task, TaskId, Team, Wait};
use crate::bench::Thread;
use crate::oracle::NodeId;

impl Runtime<'_> {
    pub(super) fn fork(&mut self, thread: usize, opener: Option<TaskId>) {
        let construct = self.construct(Kind::Parallel);
        let token = self.on(thread).tell(|t| match opener {
            Some(_) => t.begin_nested_region(construct.1),
            None => t.begin_outermost_region(construct.1),
        });
        let (token, team) = (token.unwrap(), self.teams.len());
        let last = opener.map_or(self.end, |opener| self.tasks[opener].last);
        opener.inspect(|&opener| self.tasks[opener].wait = Some(Wait::Region));
        let mut threads = Vec::new();
        for number in 0..self.random.u32(1..4) {
            let member = if number == 0 { thread } else { self.idle_thread() };
            self.on(member).tell(|t| t.begin_implicit_task(token, number));
            let task = Task { construct: Some(construct), last, team, number, ..Task::default() };
            let task = self.add(Task { state: State::Running, ..task });
            self.threads[member].1.push(task);
            self.count(construct);
            threads.push(member);
        }
        let meetings = vec![(Vec::new(), None); self.random.usize(1..6)];
        self.teams.push(Team {
            token,
            construct,
            threads,
            ends_late: self.random.bool(),
            meetings,
        });
    }

    fn idle_thread(&mut self) -> usize {
        let idle = self.threads.iter().position(|(_, stack)| stack.is_empty());
        let thread = idle.unwrap_or_else(|| {
            self.threads.push((Thread::new(self.graph, self.threads.len()), Vec::new()));
            self.threads.len() - 1
        });
        // What libomp says of the region before, if that ended late.
        self.on(thread).tell(|t| t.end_barrier());
        self.on(thread).now += 1 << 40;
        self.on(thread).tell(|t| t.end_implicit_task());
        thread
    }

    pub(super) fn take_piece(&mut self, thread: usize, task: TaskId) {
        if self.tasks[task].sharing.as_ref().is_none_or(|it| it.construct.0 == Kind::Single) {
            self.end_work(thread, task);
            let (sharing, kind, order) = *self
                .random
                .choice(&[
                    (Sharing::Loop, Kind::Loop, Order::Free),
                    (Sharing::Loop, Kind::Loop, Order::InTurn),
                    (Sharing::Sections, Kind::Section, Order::Free),
                    (Sharing::Single, Kind::Single, Order::InTurn),
                ])
                .unwrap();
            let (construct, origin) = (self.construct(kind), self.tasks[task].last);
            self.on(thread).tell(|t| t.begin_work(construct.1, sharing));
            let (ends, outer_groups) = (Vec::new(), self.tasks[task].groups.len());
            self.tasks[task].sharing =
                Some(Shared { construct, order, origin, ends, outer_groups });
        }
        let Task { sharing: Some(shared), last, .. } = &mut self.tasks[task] else { return };
        if shared.order == Order::Free {
            shared.ends.push(std::mem::replace(last, shared.origin));
        }
        let (construct, order) = (shared.construct, shared.order);
        self.count(construct);
        self.on(thread).tell(|t| t.begin_piece(order, Some((0, 1))));
    }

    pub(super) fn end_work(&mut self, thread: usize, task: TaskId) {
        self.on(thread).tell(|t| t.end_work());
        let task = &mut self.tasks[task];
        let ends = task.sharing.take().map_or(Vec::new(), |shared| shared.ends);
        task.last = self.oracle.meet(ends.into_iter().chain([task.last]));
    }

    pub(super) fn arrive(&mut self, thread: usize, task: TaskId) {
        let team = &self.teams[self.tasks[task].team];
        let number = team.meetings.iter().position(|meeting| meeting.1.is_none()).unwrap();
        let (is_last, ends_late) = (number + 1 == team.meetings.len(), team.ends_late);
        if is_last && !self.tasks[task].groups.is_empty() {
            return;
        }
        self.end_work(thread, task);
        self.on(thread).tell(|t| {
            if is_last && !ends_late { t.end_implicit_task() } else { t.begin_barrier() }
        });
        let task = &mut self.tasks[task];
        self.teams[task.team].meetings[number].0.push(task.last);
        task.wait = Some(if is_last { Wait::Leaving } else { Wait::Barrier(number) });
    }

    /// The node of a team's meeting, once every thread has arrived and every task has ended.
    fn meeting(&mut self, team: usize, number: usize) -> Option<NodeId> {
        let tasks = self.tasks.iter().filter(|task| task.team == team && task.parent.is_some());
        let Team { threads, meetings, .. } = &mut self.teams[team];
        let (arrived, node) = &mut meetings[number];
        let is_due =
            arrived.len() == threads.len() && tasks.clone().all(|t| t.state == State::Done);
        if node.is_none() && is_due {
            *node = Some(self.oracle.meet(tasks.map(|task| task.last).chain(arrived.clone())));
        }
        *node
    }

    pub(super) fn wait_at_barrier(&mut self, thread: usize, task: TaskId, number: usize) {
        // A slow thread can run tasks from after the barrier before it leaves.
        match self.meeting(self.tasks[task].team, number).filter(|_| self.random.bool()) {
            None => self.schedule(thread, task),
            Some(node) => {
                self.on(thread).tell(|t| t.end_barrier());
                let task = &mut self.tasks[task];
                (task.last, task.wait) = (node, None);
                task.children.clear();
            }
        }
    }

    pub(super) fn wait_at_end(&mut self, thread: usize, task: TaskId) {
        let Task { team, number, .. } = self.tasks[task];
        let Some(node) = self.meeting(team, self.teams[team].meetings.len() - 1) else {
            return self.schedule(thread, task);
        };
        if number != 0 {
            return;
        }
        let Team { token, construct, ends_late, .. } = self.teams[team];
        let mut end = node;
        if ends_late {
            self.on(thread).tell(|t| t.end_barrier());
            self.on(thread).now += 99;
            end = self.oracle.work(node, construct, 99);
            self.on(thread).tell(|t| t.end_implicit_task());
        }
        self.on(thread).tell(|t| t.end_region(token));
        for member in self.teams[team].threads.clone() {
            self.threads[member].1.pop();
        }
        match self.threads[thread].1.last() {
            Some(&opener) => (self.tasks[opener].last, self.tasks[opener].wait) = (end, None),
            None => self.end = end,
        }
    }
}
