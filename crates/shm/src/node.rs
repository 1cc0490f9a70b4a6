//! The program's constructs, and where in its code they are.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::{Id, Link, Segment, Shared, Text, Want};

/// What a node is, and so what its accounts count and time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Kind {
    /// A parallel region: calls and elapsed time, in the thread that opens it.
    Parallel = 1,
    /// An annotated region, likewise. It has a name and no site.
    User,
    /// Explicit tasks of one `task` or `taskloop` construct, in the thread that runs them. Their
    /// time leaves out their waits, and other tasks that run while they are suspended.
    Task,
    /// A worksharing loop: chunks, with a static loop as one piece a thread. It has no time.
    Loop,
    /// A static loop that GCC has inlined, inferred from its calls: one piece a thread.
    InlinedLoop,
    /// The barrier that ends a parallel region. It has no site: the region is its parent.
    Join,
    /// Any other OpenMP barrier.
    Barrier,
    /// `taskwait`, or the wait of an undeferred task for its dependences.
    Taskwait,
    /// The end of a `taskgroup` or `taskloop`.
    Taskgroup,
    /// The entry to a `critical` section, or to an `atomic` that needs a lock.
    Critical,
    /// The entry to an `ordered` section.
    Ordered,
    /// Setting a simple or nested OpenMP lock.
    Lock,
    /// Locking a pthread mutex.
    Mutex,
    /// A wait on a pthread condition variable.
    Condition,
    /// A wait at a pthread barrier.
    ThreadBarrier,
    /// A `sections` construct. It only names a part of the task graph: its accounts stay empty.
    Sections,
    /// A `single` construct, likewise.
    Single,
    /// A worker's time in parallel regions, up to their ends. A thread has one such account.
    Member,
    /// An MPI call that waits for other ranks. Its name is the function's, a slash, and what its
    /// communicator is called; its body is the call that made that, if it is called after one.
    MpiWait,
    /// One that does not: it starts an operation, or works on a file.
    MpiLocal,
    /// `MPI_Init` or `MPI_Finalize`.
    MpiSetup,
    /// The time between those two, in the thread that calls them. It has one such account.
    Rank,
    /// The first barrier after a `single`.
    SingleBarrier,
}

impl Kind {
    /// Every kind, in the order of their numbers.
    pub const ALL: [Self; 23] = {
        use Kind::*;
        [
            Parallel,
            User,
            Task,
            Loop,
            InlinedLoop,
            Join,
            Barrier,
            Taskwait,
            Taskgroup,
            Critical,
            Ordered,
            Lock,
            Mutex,
            Condition,
            ThreadBarrier,
            Sections,
            Single,
            Member,
            MpiWait,
            MpiLocal,
            MpiSetup,
            Rank,
            SingleBarrier,
        ]
    };

    /// What must be wanted for its accounts to grow. All that are [`Want::WAITS`] count operations
    /// and time spent waiting, which leaves out tasks that run meanwhile.
    #[inline]
    pub const fn class(self) -> Want {
        match self {
            Self::Parallel | Self::User => Want::REGIONS,
            Self::Task => Want::TASKS,
            Self::Loop | Self::InlinedLoop => Want::CHUNKS,
            Self::Sections | Self::Single => Want::NOTHING,
            Self::Member => Want::TEAMS,
            Self::MpiWait | Self::MpiLocal | Self::MpiSetup | Self::Rank => Want::MESSAGES,
            _ => Want::WAITS,
        }
    }

    /// Whether a thread that is in it waits for others.
    #[inline]
    pub fn is_wait(self) -> bool {
        self == Self::MpiWait || self.class() == Want::WAITS
    }

    /// Whether it is a call to MPI.
    pub fn is_mpi_call(self) -> bool {
        matches!(self, Self::MpiWait | Self::MpiLocal | Self::MpiSetup)
    }
}

/// A construct within a chain of regions. It is shared by all threads.
///
/// Several nodes can deserve one name: a construct has one for each chain that it is reached in, and
/// compilers copy calls. A region that is entered within itself keeps its outer node.
#[repr(C)]
pub struct Node {
    kind: AtomicU32,
    is_other: AtomicU32,
    /// The innermost region around it, if any.
    pub parent: Link<Self>,
    /// The return address of the program's call into the runtime: name the byte before it. After a
    /// tail call it lies in the caller's caller, or is unknown; then the parent is the best name.
    pub call: Site,
    /// The entry of the outlined function, where known. It names a region or task better than `call`.
    pub body: Site,
    /// A user region's name, or an MPI call's.
    pub name: Text,
}

// SAFETY: `repr(C)`, and all atomics.
unsafe impl Shared for Node {}

impl Node {
    /// Its kind; `None` if it has been overwritten.
    pub fn kind(&self) -> Option<Kind> {
        Kind::ALL.get((self.kind.load(Relaxed) as usize).wrapping_sub(1)).copied()
    }

    /// Whether it stands for all constructs of its kind that found the tables full.
    pub fn is_other(&self) -> bool {
        self.is_other.load(Relaxed) != 0
    }

    /// Fills in a new node.
    pub fn init(&self, kind: Kind, is_other: bool) {
        self.kind.store(kind as u32, Relaxed);
        self.is_other.store(is_other.into(), Relaxed);
    }
}

impl<'a> Segment<'a> {
    /// `node`, and then the regions around it from the inside out.
    pub fn lineage(self, node: Option<Id<Node>>) -> impl Iterator<Item = (Id<Node>, &'a Node)> {
        self.list(node, |node| &node.parent)
    }
}

/// A field that holds an address of code.
#[repr(C)]
pub struct Site {
    address: AtomicU64,
    binary: Link<Binary>,
}

impl Site {
    /// The virtual address, and the mapping that it lay in. `None` if either is unknown.
    pub fn get(&self) -> Option<(u64, Id<Binary>)> {
        Some((self.address.load(Relaxed), self.binary.get()?))
    }

    /// The reverse of [`Site::get`].
    pub fn set(&self, site: Option<(u64, Id<Binary>)>) {
        self.address.store(site.map_or(0, |(address, _)| address), Relaxed);
        self.binary.set(site.map(|(_, binary)| binary));
    }
}

/// An executable mapping, as `/proc/self/maps` gave it when a site in it was first met. Those of
/// libraries that were unloaded can overlap later ones.
#[repr(C)]
pub struct Binary {
    start: AtomicU64,
    end: AtomicU64,
    offset: AtomicU64,
    inode: AtomicU64,
    seen: AtomicU64,
    /// The kernel's name for it, perhaps marked ` (deleted)`.
    pub path: Text,
}

// SAFETY: `repr(C)`, and all atomics.
unsafe impl Shared for Binary {}

impl Binary {
    /// Fills in a new record.
    pub fn init(&self, range: Range<u64>, offset: u64, inode: u64, now: u64) {
        self.start.store(range.start, Relaxed);
        self.end.store(range.end, Relaxed);
        self.offset.store(offset, Relaxed);
        self.inode.store(inode, Relaxed);
        self.seen.store(now, Relaxed);
    }

    /// Its virtual addresses.
    pub fn range(&self) -> Range<u64> {
        self.start.load(Relaxed)..self.end.load(Relaxed)
    }

    /// Where in the file the range starts.
    pub fn offset(&self) -> u64 {
        self.offset.load(Relaxed)
    }

    /// Zero for memory that no file backs.
    pub fn inode(&self) -> u64 {
        self.inode.load(Relaxed)
    }

    /// A tick by which it was mapped.
    pub fn seen(&self) -> u64 {
        self.seen.load(Relaxed)
    }
}
