//! Feeds the task graph. Each hook is called only while the graph is wanted.

mod home;

use core::ops::Range;

pub use home::Home;
use paradyn_shm::{Id, Kind, Node};
pub use paradyn_taskgraph::online::{Access, Sharing, Token};
use paradyn_taskgraph::online::{Graph, Order, Start, Tracker, Worker};
use paradyn_taskgraph::shared::Settings;

use crate::process::Process;

const _: () = assert!(paradyn_shm::MAX_THREADS <= paradyn_taskgraph::shared::THREADS);

/// What a thread keeps between events. It starts as zeros, and passes to the slot's next thread.
pub type ThreadState = Worker<'static>;

/// What a task waits for.
#[derive(Clone, Copy)]
pub enum Wait {
    /// Its team. The barrier at a region's end is [`Hooks::implicit_end`] instead.
    Barrier,
    /// Its children.
    Taskwait,
    /// Its innermost taskgroup.
    Taskgroup,
    /// A lock, or anything else that adds no edge.
    Other,
}

impl Wait {
    /// What a wait of `kind` is for.
    #[inline(always)]
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Barrier => Self::Barrier,
            Kind::Taskwait => Self::Taskwait,
            Kind::Taskgroup => Self::Taskgroup,
            _ => Self::Other,
        }
    }
}

/// Takes the events of one thread at one instant.
pub struct Hooks<'a> {
    /// The thread's own.
    pub state: &'a mut ThreadState,
    /// Its process.
    pub process: &'static Process,
    /// A number below [`paradyn_shm::MAX_THREADS`] that no other live thread has.
    pub thread: usize,
    /// Whether it is in a parallel region.
    pub is_in_team: bool,
    /// The tick.
    pub now: u64,
}

impl Hooks<'_> {
    /// The thread is about to fork.
    pub fn region_begin(&mut self, site: Id<Node>) -> Token {
        if self.is_in_team {
            return self.begin(|tracker| tracker.begin_nested_region(site.get()));
        }
        self.armed();
        self.tell(|tracker| tracker.begin_outermost_region(site.get()))
    }

    /// The opener has seen all of the region's tasks end.
    pub fn region_end(&mut self, region: Token) {
        let has_ended = self.tell(|tracker| tracker.end_region(region).map(|()| true));
        if !has_ended {
            self.note_joined_late();
        }
    }

    /// The thread begins to work in `region`.
    pub fn implicit_begin(&mut self, region: Token, number: u32) {
        self.tell(|tracker| tracker.begin_implicit_task(region, number));
    }

    /// The thread comes to the barrier at the region's end, where it may still run tasks.
    pub fn implicit_end(&mut self) {
        self.tell(|tracker| tracker.end_implicit_task());
    }

    /// The thread enters a worksharing construct. libgomp does not report the end of a `single`.
    pub fn work_begin(&mut self, site: Id<Node>, sharing: Sharing) {
        self.begin(|tracker| tracker.begin_work(site.get(), sharing));
        if sharing == Sharing::Single {
            self.tell(|tracker| tracker.begin_piece(Order::InTurn, None));
        }
    }

    /// The thread begins a chunk or a section, from its first iteration to the one it stops before.
    pub fn chunk(&mut self, bounds: Range<i64>, is_dynamic: bool) {
        let order = if is_dynamic { Order::Free } else { Order::InTurn };
        self.tell(|tracker| tracker.begin_piece(order, Some((bounds.start, bounds.end))));
    }

    /// The thread leaves its worksharing construct.
    pub fn work_end(&mut self) {
        self.tell(|tracker| tracker.end_work());
    }

    /// The present task creates one.
    pub fn task_create(&mut self, site: Id<Node>, is_undeferred: bool) -> Token {
        self.begin(|tracker| tracker.create_task(site.get(), start(is_undeferred)))
    }

    /// A dependence of a task that has just been created, or of [`Self::await_dependences`].
    pub fn task_depend(&mut self, task: Token, address: usize, access: Access) {
        self.tell(|tracker| tracker.depend(task, address as u64, access));
    }

    /// The thread turns from `prior` to `next`. No token stands for the implicit task.
    pub fn task_switch(&mut self, prior: Token, next: Token, is_prior_done: bool) {
        self.tell(|tracker| match is_prior_done {
            true => tracker.finish(prior, next),
            false => tracker.switch(prior, next),
        });
    }

    /// libgomp is about to create the tasks of a loop, unseen.
    pub fn taskloop_create(
        &mut self,
        site: Id<Node>,
        iterations: u64,
        is_undeferred: bool,
    ) -> Token {
        self.begin(|tracker| tracker.create_taskloop(site.get(), iterations, start(is_undeferred)))
    }

    /// One of those tasks is about to start.
    pub fn taskloop_task(&mut self, taskloop: Token, iterations: u64) -> Token {
        self.tell(|tracker| tracker.taskloop_task(taskloop, iterations))
    }

    /// `task` is one of libomp's own, which split a long `taskloop`.
    pub fn task_is_helper(&mut self, task: Token) {
        self.tell(|tracker| tracker.unmask_helper(task));
    }

    /// The present task begins `taskwait depend`. Under libomp, so does an undeferred task's creator.
    pub fn await_dependences(&mut self) -> Token {
        self.tell(|tracker| tracker.await_dependences())
    }

    /// That wait is over.
    pub fn dependences_met(&mut self, wait: Token) {
        self.tell(|tracker| tracker.dependences_met(wait));
    }

    /// The present task opens a taskgroup.
    pub fn taskgroup_begin(&mut self) {
        self.tell(|tracker| tracker.begin_taskgroup());
    }

    /// The present task begins to wait.
    pub fn wait_begin(&mut self, wait: Wait) {
        match wait {
            Wait::Barrier => self.begin(|tracker| tracker.begin_barrier()),
            Wait::Taskwait | Wait::Taskgroup | Wait::Other => self.pause(),
        }
    }

    /// It goes on.
    pub fn wait_end(&mut self, wait: Wait) {
        self.tell(|tracker| match wait {
            Wait::Barrier => tracker.end_barrier(),
            Wait::Taskwait => tracker.end_taskwait(),
            Wait::Taskgroup => tracker.end_taskgroup(),
            Wait::Other => tracker.resume(),
        });
    }

    /// The present task calls libgomp to create tasks or to get a chunk.
    pub fn pause(&mut self) {
        self.tell(|tracker| tracker.pause());
    }

    /// That call has returned.
    pub fn resume(&mut self) {
        self.tell(|tracker| tracker.resume());
    }

    /// Whether single nodes are recorded.
    pub fn keeps_nodes(&self) -> bool {
        Settings::load(&self.process.control.graph).node_limit != 0
    }

    /// Before this event: a counter's `event` has happened `count` times since the last, at `since`.
    pub fn counted(&mut self, since: u64, event: u64, count: u64) {
        self.tell(|tracker| tracker.count_event(since, event, count));
    }

    #[inline(always)]
    fn graph(&self) -> Option<Graph<'static>> {
        let Process { graph, room, control, .. } = self.process;
        graph.graph(room, Settings::load(&control.graph))
    }

    fn armed(&self) -> Option<Graph<'static>> {
        let Process { graph, room, control, .. } = self.process;
        graph.armed(room, Settings::load(&control.graph))
    }

    #[inline(always)]
    fn tracker(&mut self) -> Option<Tracker<'_, 'static>> {
        self.graph()?.tracker(self.state, self.thread, self.now)
    }

    #[inline(always)]
    fn tell<T: Default>(&mut self, event: impl FnOnce(&mut Tracker) -> Option<T>) -> T {
        self.tracker().and_then(|mut tracker| event(&mut tracker)).unwrap_or_default()
    }

    /// Tells of the start of a construct, which shows that a region runs even if that was missed.
    #[inline(always)]
    fn begin<T: Default>(&mut self, event: impl FnOnce(&mut Tracker) -> Option<T>) -> T {
        if let Some(mut tracker) = self.tracker() {
            return event(&mut tracker).unwrap_or_default();
        }
        if self.is_in_team {
            self.note_joined_late();
        }
        T::default()
    }

    #[cold]
    fn note_joined_late(&self) {
        self.armed().inspect(|graph| graph.note_joined_late());
    }
}

fn start(is_undeferred: bool) -> Start {
    if is_undeferred { Start::Undeferred } else { Start::Deferred }
}
