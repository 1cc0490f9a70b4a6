//! Work and span, worked out inside the program as it runs.
//!
//! Each live task carries the longest path that leads to it. A new task starts with a copy of its
//! creator's. A task that ends offers its path to the joins that wait for it, and whoever goes on
//! from a join takes the longest on offer. The runtime has already ordered those two steps, so
//! nothing here waits, locks, allocates or calls the system, and an ended task leaves nothing behind
//! but, perhaps, its path in a join.

mod dependences;
mod forgotten;
mod heap;
mod join;
mod log;
mod pool;
mod regions;
mod table;
mod task;
mod tasks;
mod worksharing;

use core::sync::atomic::Ordering::Relaxed;

pub use dependences::Access;
pub use heap::Heap;
use heap::{Caches, Pooled};
use pool::{Link, Ref};
pub use table::REMEMBERED;
pub use tasks::Start;
pub use worksharing::{Order, Sharing};

use crate::shared::{Flag, Shared, Tally};
use crate::word::Word;

/// A task or a region, for the caller to keep and hand back. A stale one is ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Token(pub u64);

impl Token {
    /// Nothing that is tracked; where a task is expected, the thread's implicit task.
    pub const NONE: Self = Self(0);
}

/// An object's token while it lives. The pool's number for it is in the low half, then come the
/// epoch and a count of its lives. A dead object keeps the count alone.
#[repr(transparent)]
struct Identity(Word);

impl Identity {
    fn token(&self) -> Token {
        Token(self.0.get())
    }

    fn renew(&self, id: u32, epoch: u64) {
        let lives = (self.0.get() >> 44) + 1;
        self.0.set(lives << 44 | (epoch & 0xfff) << 32 | u64::from(id));
    }

    fn retire(&self) {
        self.0.set(self.0.get() >> 44 << 44);
    }

    fn is(&self, token: Token, epoch: u64) -> bool {
        self.token() == token && (token.0 >> 32 ^ epoch) & 0xfff == 0
    }
}

/// What one thread keeps between events. All zeros is the default.
#[derive(Default)]
pub struct Worker {
    epoch: u64,
    caches: Caches,
    /// The task that it runs or waits in, and the one that it left for that.
    current: Token,
    beneath: Token,
    /// Its place in its innermost team, while its implicit task lasts.
    seat: u32,
    /// Its number in that team.
    number: u32,
}

/// Everything that the threads of one process have in common.
#[derive(Clone, Copy)]
pub struct Graph<'a> {
    /// The private part.
    pub heap: &'a Heap<'a>,
    /// The part that the daemon reads.
    pub shared: &'a Shared,
    /// How many nodes to record; zero for none.
    pub node_limit: u64,
}

impl<'a> Graph<'a> {
    /// Starts measuring if it has not begun. Call it just before an outermost region is opened.
    pub fn arm(self) {
        self.heap.adopt(self.shared.control.generation.get());
    }

    /// Notes that a region is running whose beginning was not seen.
    pub fn note_joined_late(self) {
        self.shared.raise(Flag::JoinedLate);
    }

    /// What takes an event that happens `now`, in ticks above zero, unless nothing is measured.
    /// No two live threads may have the same `thread` number.
    #[inline]
    pub fn tracker(self, worker: &'a mut Worker, thread: usize, now: u64) -> Option<Tracker<'a>> {
        let Self { heap, shared, node_limit } = self;
        if !heap.has_adopted(shared.control.generation.get()) || shared.has(Flag::OutOfMemory) {
            return None;
        }
        let Some(tally) = shared.tallies.get(thread) else {
            shared.raise(Flag::OutOfMemory);
            return None;
        };
        if worker.epoch != heap.epoch.get() {
            *worker = Worker { epoch: heap.epoch.get(), ..Worker::default() };
            shared.control.threads.0.fetch_max(thread as u64 + 1, Relaxed);
        }
        Some(Tracker { heap, shared, tally, worker, node_limit, now })
    }
}

/// Takes the events of one thread at one instant.
///
/// A method returns `None` if the event lies outside what is measured, or if memory has run out.
/// Callers need do nothing about either.
pub struct Tracker<'a> {
    heap: &'a Heap<'a>,
    shared: &'a Shared,
    tally: &'a Tally,
    worker: &'a mut Worker,
    node_limit: u64,
    now: u64,
}

impl<'a> Tracker<'a> {
    #[inline]
    fn at<T: Pooled>(&self, id: u32) -> Option<Ref<'a, T>> {
        T::pool(self.heap).at(id)
    }

    #[inline]
    fn follow<T: Pooled>(&self, link: &Link<T>) -> Option<Ref<'a, T>> {
        self.at(link.id())
    }

    /// Follows `link` and clears it.
    #[inline]
    fn detach<T: Pooled>(&self, link: &Link<T>) -> Option<Ref<'a, T>> {
        self.follow(link).inspect(|_| link.clear())
    }

    /// An object of which the caller must set every field.
    #[inline]
    fn allocate<T: Pooled>(&mut self) -> Option<Ref<'a, T>> {
        let object = T::pool(self.heap).take(T::cache(&mut self.worker.caches));
        if object.is_none() {
            self.shared.raise(Flag::OutOfMemory);
        }
        object
    }

    #[inline]
    fn free<T: Pooled>(&mut self, object: Ref<T>) {
        T::pool(self.heap).give(object.id, T::cache(&mut self.worker.caches));
    }
}
