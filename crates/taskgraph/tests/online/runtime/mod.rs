//! An OpenMP runtime that makes up its program and its schedule as it goes, and tells both the
//! graph under test and the oracle.

mod teams;

use std::collections::BTreeMap;

use fastrand::Rng;
use paradyn_model::task_graph::Kind;
use paradyn_taskgraph::online::{Access, Graph, Order, Start, Token};

use crate::bench::Thread;
use crate::oracle::{Construct, Dependences, NodeId, Oracle, conflict};

type TaskId = usize;

#[derive(Default)]
struct Task {
    token: Token,
    construct: Option<Construct>,
    last: NodeId,
    team: usize,
    parent: Option<TaskId>,
    state: State,
    wait: Option<Wait>,
    is_undeferred: bool,
    /// The pattern, until it starts, of a task of a taskloop.
    pattern: Option<Token>,
    dependences: Dependences,
    after: Vec<TaskId>,
    /// Its children since its last taskwait or barrier.
    children: Vec<TaskId>,
    /// For each of its open taskgroups, the first task that can belong to it.
    groups: Vec<TaskId>,
    /// An implicit task's number, and the worksharing that it is in.
    number: u32,
    sharing: Option<Shared>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Ready,
    Running,
    Done,
}

#[derive(Clone)]
enum Wait {
    Children,
    Group,
    Dependences(Token, TaskId),
    /// For undeferred tasks, which this thread runs.
    Undeferred(Vec<TaskId>),
    Barrier(usize),
    /// The implicit task is over, and the thread runs what is left.
    Leaving,
    Region,
}

struct Shared {
    construct: Construct,
    order: Order,
    origin: NodeId,
    ends: Vec<NodeId>,
    /// How many taskgroups were open when it began.
    outer_groups: usize,
}

struct Team {
    token: Token,
    construct: Construct,
    threads: Vec<usize>,
    /// Whether it ends in a barrier that workers leave late, as in libomp.
    ends_late: bool,
    /// For each barrier and for the end, the nodes that have arrived, and then its own node.
    meetings: Vec<(Vec<NodeId>, Option<NodeId>)>,
}

pub struct Runtime<'a> {
    random: Rng,
    graph: Graph<'a>,
    threads: Vec<(Thread<'a>, Vec<TaskId>)>,
    tasks: Vec<Task>,
    teams: Vec<Team>,
    /// How many more things the program may start.
    fuel: u32,
    end: NodeId,
    pub oracle: Oracle,
    pub counts: BTreeMap<Construct, u64>,
}

impl<'a> Runtime<'a> {
    pub fn new(graph: Graph<'a>, seed: u64) -> Self {
        let mut oracle = Oracle::default();
        Self {
            random: Rng::with_seed(seed),
            graph,
            threads: vec![(Thread::new(graph, 0), Vec::new())],
            tasks: Vec::new(),
            teams: Vec::new(),
            fuel: 0,
            end: oracle.meet([]),
            oracle,
            counts: BTreeMap::new(),
        }
    }

    /// Runs one outermost region, and calls `watch` between steps.
    pub fn run_region(&mut self, mut watch: impl FnMut(&Oracle)) {
        self.fuel = self.random.u32(..150);
        self.threads[0].0.now += 1_000_000;
        self.fork(0, None);
        while !self.threads[0].1.is_empty() {
            let thread = self.random.usize(..self.threads.len());
            match self.threads[thread].1.last().map(|&task| (task, self.tasks[task].wait.clone())) {
                Some((task, Some(wait))) => self.wait(thread, task, wait),
                Some((task, None)) => self.act(thread, task),
                None => continue,
            }
            watch(&self.oracle);
        }
    }

    /// Keeps a long series of regions quick. The oracle starts again.
    pub fn forget_the_past(&mut self) {
        (self.tasks, self.teams, self.oracle) = Default::default();
        self.end = self.oracle.meet([]);
    }

    fn on(&mut self, thread: usize) -> &mut Thread<'a> {
        &mut self.threads[thread].0
    }

    fn construct(&mut self, kind: Kind) -> Construct {
        (kind, self.random.u32(..2))
    }

    fn count(&mut self, construct: Construct) {
        *self.counts.entry(construct).or_default() += 1;
    }

    fn add(&mut self, task: Task) -> TaskId {
        self.tasks.push(task);
        self.tasks.len() - 1
    }

    fn act(&mut self, thread: usize, task: TaskId) {
        let is_implicit = self.tasks[task].parent.is_none();
        let choice = if self.fuel == 0 { u32::MAX } else { self.random.u32(..24) };
        self.fuel = self.fuel.saturating_sub(1);
        let Task { groups, sharing, .. } = &self.tasks[task];
        let (groups, is_in_piece) = (groups.len(), sharing.is_some());
        let outer_groups = sharing.as_ref().map_or(0, |shared| shared.outer_groups);
        self.work(thread, task);
        match choice {
            0..=7 => self.create(thread, task),
            8 => self.create_taskloop(thread, task),
            9 => self.pause(thread, task, Wait::Children),
            10 => self.await_dependences(thread, task),
            11 => {
                self.on(thread).tell(|t| t.begin_taskgroup());
                let first = self.tasks.len();
                self.tasks[task].groups.push(first);
            }
            12 => {
                self.on(thread).tell(|t| t.pause());
                self.on(thread).now += 777_777;
                self.on(thread).tell(|t| t.resume());
            }
            13 if self.teams.len() < 8 => self.fork(thread, Some(task)),
            14 if !is_implicit && !self.tasks[task].is_undeferred => self.set_aside(thread, task),
            // Taskgroups and pieces of shared work nest properly.
            _ if groups > outer_groups && (is_in_piece || choice > 21) => {
                self.pause(thread, task, Wait::Group);
            }
            14..=19 if is_implicit => self.take_piece(thread, task),
            20 if is_implicit => self.end_work(thread, task),
            _ if is_in_piece && groups > 0 => self.end_work(thread, task),
            _ if is_implicit => self.arrive(thread, task),
            _ if groups == 0 => self.finish(thread, task),
            _ => {}
        }
    }

    fn work(&mut self, thread: usize, task: TaskId) {
        let scale = self.random.u32(24..36);
        let ticks = self.random.u64(1..1 << scale);
        self.on(thread).now += ticks;
        let task = &mut self.tasks[task];
        let construct = task.sharing.as_ref().map(|shared| shared.construct).or(task.construct);
        task.last = self.oracle.work(task.last, construct.unwrap(), ticks);
    }

    fn pause(&mut self, thread: usize, task: TaskId, wait: Wait) {
        self.on(thread).tell(|t| t.pause());
        self.tasks[task].wait = Some(wait);
    }

    fn child(&mut self, parent: TaskId, construct: Option<Construct>, start: Start) -> TaskId {
        let Task { last, team, .. } = self.tasks[parent];
        let is_undeferred = start == Start::Undeferred;
        let task = Task { construct, last, team, is_undeferred, ..Task::default() };
        let child = self.add(Task { parent: Some(parent), ..task });
        self.tasks[parent].children.push(child);
        construct.inspect(|&construct| self.count(construct));
        child
    }

    fn start(&mut self) -> Start {
        if self.random.u32(..6) == 0 { Start::Undeferred } else { Start::Deferred }
    }

    fn create(&mut self, thread: usize, parent: TaskId) {
        let (construct, start) = (self.construct(Kind::Task), self.start());
        let child = self.child(parent, Some(construct), start);
        self.tasks[child].token =
            self.on(thread).tell(|t| t.create_task(construct.1, start)).unwrap();
        self.declare(thread, parent, child);
        if start == Start::Undeferred {
            self.pause(thread, parent, Wait::Undeferred(vec![child]));
        }
    }

    fn create_taskloop(&mut self, thread: usize, parent: TaskId) {
        let (construct, start) = (self.construct(Kind::Task), self.start());
        let count = self.random.u64(1..4);
        let pattern = self.on(thread).tell(|t| t.create_taskloop(construct.1, 5 * count, start));
        let tasks: Vec<_> =
            (0..count).map(|_| self.child(parent, Some(construct), start)).collect();
        tasks.iter().for_each(|&task| self.tasks[task].pattern = pattern);
        if start == Start::Undeferred {
            tasks.windows(2).for_each(|pair| self.tasks[pair[1]].after.push(pair[0]));
            self.pause(thread, parent, Wait::Undeferred(tasks));
        }
    }

    fn await_dependences(&mut self, thread: usize, parent: TaskId) {
        let token = self.on(thread).tell(|t| t.await_dependences()).unwrap();
        let probe = self.child(parent, None, Start::Undeferred);
        self.tasks[probe].token = token;
        self.declare(thread, parent, probe);
        self.tasks[parent].wait = Some(Wait::Dependences(token, probe));
    }

    fn declare(&mut self, thread: usize, parent: TaskId, task: TaskId) {
        use Access::{Everything, Mutex, Read, Set, Write};
        let token = self.tasks[task].token;
        for _ in 0..self.random.u32(..4) {
            let usual = self.random.choice([Write, Write, Read, Read, Read, Mutex, Mutex, Set]);
            let access = if self.random.u32(..30) == 0 { Everything } else { usual.unwrap() };
            let address = 8 * self.random.u64(..3);
            self.on(thread).tell(|t| t.depend(token, address, access));
            self.tasks[task].dependences.push((address, access));
        }
        let clashes = |&other: &TaskId| {
            other != task && conflict(&self.tasks[other].dependences, &self.tasks[task].dependences)
        };
        self.tasks[task].after =
            self.tasks[parent].children.iter().copied().filter(clashes).collect();
    }

    fn are_done(&self, tasks: &[TaskId]) -> bool {
        tasks.iter().all(|&task| self.tasks[task].state == State::Done)
    }

    fn come_after(&mut self, task: TaskId, others: &[TaskId]) {
        let nodes = others.iter().chain([&task]).map(|&task| self.tasks[task].last);
        self.tasks[task].last = self.oracle.meet(nodes);
    }

    /// The child of `ancestor` that `task` is, or descends from.
    fn branch_of(&self, task: TaskId, ancestor: TaskId) -> Option<TaskId> {
        let mut line = std::iter::successors(Some(task), |&task| self.tasks[task].parent);
        line.find(|&task| self.tasks[task].parent == Some(ancestor))
    }

    fn wait(&mut self, thread: usize, task: TaskId, wait: Wait) {
        self.on(thread).now += 12_345;
        let awaited = match &wait {
            Wait::Children => self.tasks[task].children.clone(),
            Wait::Group => {
                let first = *self.tasks[task].groups.last().unwrap();
                let is_member = |&t: &TaskId| self.branch_of(t, task).is_some_and(|b| b >= first);
                (0..self.tasks.len()).filter(is_member).collect()
            }
            Wait::Dependences(_, probe) => self.tasks[*probe].after.clone(),
            Wait::Undeferred(tasks) => tasks.clone(),
            Wait::Barrier(number) => return self.wait_at_barrier(thread, task, *number),
            Wait::Leaving | Wait::Region => return self.wait_at_end(thread, task),
        };
        if !self.are_done(&awaited) {
            return self.schedule(thread, task);
        }
        // An undeferred task was waited for when it ran, which in a loop may be another chunk.
        let counts = |&t: &TaskId| {
            !self.tasks[t].is_undeferred || !matches!(wait, Wait::Children | Wait::Group)
        };
        let awaited: Vec<_> = awaited.into_iter().filter(counts).collect();
        self.come_after(task, &awaited);
        self.tasks[task].wait = None;
        match wait {
            Wait::Children => {
                self.tasks[task].children.clear();
                self.on(thread).tell(|t| t.end_taskwait())
            }
            Wait::Group => {
                self.tasks[task].groups.pop();
                self.on(thread).tell(|t| t.end_taskgroup())
            }
            Wait::Dependences(token, probe) => {
                (self.tasks[probe].state, self.tasks[probe].last) =
                    (State::Done, self.tasks[task].last);
                self.on(thread).tell(|t| t.dependences_met(token))
            }
            _ => self.on(thread).tell(|t| t.resume()),
        };
    }

    /// Runs some task on top of `waiter`. Under an explicit one only a descendant may run.
    fn schedule(&mut self, thread: usize, waiter: TaskId) {
        let may_run = |&id: &TaskId| {
            let task = &self.tasks[id];
            (task.state == State::Ready && task.team == self.tasks[waiter].team)
                && (task.construct.is_some() && self.are_done(&task.after))
                && (!task.is_undeferred || task.parent == Some(waiter))
                && (self.tasks[waiter].parent.is_none() || self.branch_of(id, waiter).is_some())
        };
        let ready: Vec<_> = (0..self.tasks.len()).filter(may_run).collect();
        let Some(task) = self.random.choice(ready) else { return };
        if let Some(pattern) = self.tasks[task].pattern.take() {
            self.tasks[task].token = self.on(thread).tell(|t| t.taskloop_task(pattern, 5)).unwrap();
        }
        let (prior, next) = (self.tasks[waiter].token, self.tasks[task].token);
        self.on(thread).tell(|t| t.switch(prior, next));
        self.come_after(task, &self.tasks[task].after.clone());
        self.tasks[task].state = State::Running;
        self.threads[thread].1.push(task);
    }

    /// Takes `task` off its thread. Returns its token, and that of the task beneath.
    fn pop(&mut self, thread: usize, task: TaskId, state: State) -> (Token, Token) {
        self.tasks[task].state = state;
        self.threads[thread].1.pop();
        (self.tasks[task].token, self.tasks[*self.threads[thread].1.last().unwrap()].token)
    }

    fn set_aside(&mut self, thread: usize, task: TaskId) {
        let (prior, next) = self.pop(thread, task, State::Ready);
        self.on(thread).tell(|t| t.switch(prior, next));
    }

    fn finish(&mut self, thread: usize, task: TaskId) {
        let (prior, next) = self.pop(thread, task, State::Done);
        self.on(thread).tell(|t| t.finish(prior, next));
    }
}
