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
mod token;
mod worksharing;

pub use dependences::Access;
pub use heap::Heap;
use heap::{Caches, Pooled};
use pool::{Link, Ref};
pub use table::REMEMBERED;
pub use tasks::Start;
use token::Identity;
pub use token::Token;
pub use worksharing::{Order, Sharing};

use crate::shared::{Flag, Room, Settings, Shared, Tally};

/// What one thread keeps between events. All zeros is the default.
#[derive(Default)]
pub struct Worker<'m> {
    epoch: u64,
    tally: Option<&'m Tally>,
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
pub struct Graph<'m> {
    /// The private part.
    pub heap: &'m Heap<'m>,
    /// The part that the daemon reads, and where that lies.
    pub shared: &'m Shared,
    /// See `shared`.
    pub room: &'m dyn Room,
    /// What the daemon asks for at present.
    pub settings: Settings,
}

impl<'m> Graph<'m> {
    /// Whether it has begun the generation that the daemon asks for.
    #[inline]
    pub fn is_armed(self) -> bool {
        self.heap.has_adopted(self.settings.generation)
    }

    /// Begins that generation, unless it has. One thread at a time may call this.
    pub fn arm(self) {
        if !self.is_armed() {
            self.shared.restart(self.room, self.settings.generation);
            self.heap.adopt(self.settings.generation);
        }
    }

    /// Notes that a region is running whose beginning was not seen.
    pub fn note_joined_late(self) {
        // Without memory, no region's beginning is seen.
        if !self.shared.has(Flag::OutOfMemory) {
            self.shared.raise(Flag::JoinedLate);
        }
    }

    /// What takes an event that happens `now`, in ticks above zero, unless nothing is measured.
    /// No two live threads may have the same `thread` number.
    #[inline]
    pub fn tracker<'w>(
        self,
        worker: &'w mut Worker<'m>,
        thread: usize,
        now: u64,
    ) -> Option<Tracker<'w, 'm>> {
        let Self { heap, shared, room, settings: Settings { node_limit, .. } } = self;
        if !self.is_armed() || shared.has(Flag::OutOfMemory) {
            return None;
        }
        if worker.epoch != heap.epoch.get() {
            self.enrol(worker, thread);
        }
        Some(Tracker { heap, shared, room, tally: worker.tally?, worker, node_limit, now })
    }

    #[cold]
    fn enrol(self, worker: &mut Worker<'m>, thread: usize) {
        let tally = self.shared.tally(self.room, thread);
        *worker = Worker { epoch: self.heap.epoch.get(), tally, ..Worker::default() };
        if tally.is_none() {
            self.shared.raise(Flag::OutOfMemory);
        }
    }
}

/// Takes the events of one thread at one instant.
///
/// A method returns `None` if the event lies outside what is measured, or if memory has run out.
/// Callers need do nothing about either.
pub struct Tracker<'w, 'm> {
    heap: &'m Heap<'m>,
    shared: &'m Shared,
    room: &'m dyn Room,
    tally: &'m Tally,
    worker: &'w mut Worker<'m>,
    node_limit: u64,
    now: u64,
}

impl<'m> Tracker<'_, 'm> {
    #[inline]
    fn at<T: Pooled>(&self, id: u32) -> Option<Ref<'m, T>> {
        T::pool(self.heap).at(id)
    }

    #[inline]
    fn follow<T: Pooled>(&self, link: &Link<T>) -> Option<Ref<'m, T>> {
        self.at(link.id())
    }

    /// Follows `link` and clears it.
    #[inline]
    fn detach<T: Pooled>(&self, link: &Link<T>) -> Option<Ref<'m, T>> {
        self.follow(link).inspect(|_| link.clear())
    }

    /// An object of which the caller must set every field.
    #[inline]
    fn allocate<T: Pooled>(&mut self) -> Option<Ref<'m, T>> {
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
