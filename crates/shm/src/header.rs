//! What a segment says of its process as a whole.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::{Allocate, Id, Link, MAGIC, MAX_THREADS, Rank, Segment, Shared, Slot, Text};

/// A fact about the process that bears on what its figures mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// An OpenMP runtime reports through OMPT.
    Ompt,
    /// Calls to libgomp are measured. It does not see the static loops that GCC inlines, so those
    /// are inferred, as [`crate::Kind::InlinedLoop`].
    Gomp,
    /// Another OMPT tool has the runtime, so nothing of OpenMP is measured.
    OtherTool,
    /// `OMP_TOOL` turns the runtime's tool interface off, so nothing of OpenMP is measured.
    ToolsDisabled,
    /// The runtime does not report the events that we need, so nothing of OpenMP is measured.
    NoEvents,
    /// The runtime does not report chunks (libomp before 16).
    NoChunks,
    /// The segment or its file system is full: see [`Loss`].
    Full,
    /// Calls to an MPI library that the agent does not know pass by unmeasured.
    UnknownMpi,
    /// The runtime has been shut down and used again, and no longer reports.
    Restarted,
}

/// Something that did not fit, and is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Threads that got no slot, and are not measured at all.
    Threads,
    /// Regions, tasks and waits nested too deeply, or in too large a team, to be timed.
    Intervals,
    /// Requests for a phase.
    Phases,
    /// Ends of a user region that was not open.
    UnmatchedEnds,
    /// MPI's requests, communicators and peers that found their tables full.
    Handles,
}

/// A part of the segment that another module lays out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// The task graph's.
    Graph,
    /// A thread's [`crate::Counts`].
    Counts,
}

/// The start of a segment.
#[repr(C)]
pub struct Header {
    magic: AtomicU64,
    pid: AtomicU32,
    notes: AtomicU32,
    began: AtomicU64,
    exited: AtomicU64,
    /// The size of `MPI_COMM_WORLD` above the rank; zero before `MPI_Init`.
    world: AtomicU64,
    threads: Link<Slot>,
    phases: Link<PhaseRequest>,
    losses: [AtomicU64; 8],
    areas: [AtomicU32; 8],
    /// The kernel's name for the process, when the segment was made.
    pub name: Text,
}

// SAFETY: `repr(C)`, and all atomics.
unsafe impl Shared for Header {}

impl Header {
    /// Fills in a new header.
    pub fn init(&self, pid: u32, now: u64) {
        self.pid.store(pid, Relaxed);
        self.began.store(now, Relaxed);
        self.magic.store(MAGIC, Release);
    }

    /// False for a moment after the file is made, and if it has been overwritten. A file that stays
    /// without a valid header belongs to a process that found no room, and is not measured.
    pub fn is_valid(&self) -> bool {
        self.magic.load(Acquire) == MAGIC
    }

    /// The process's id, as it sees it.
    pub fn pid(&self) -> u32 {
        self.pid.load(Relaxed)
    }

    /// The tick at which the segment was made.
    pub fn began(&self) -> u64 {
        self.began.load(Relaxed)
    }

    /// The tick at which the process called `exit`, if it did. Once it is gone, pass this as `now`
    /// to end what was still in progress; failing that, the last tick at which it was seen alive.
    pub fn exited(&self) -> Option<u64> {
        Some(self.exited.load(Relaxed)).filter(|&tick| tick != 0)
    }

    /// Notes the call of `exit`.
    pub fn exit(&self, now: u64) {
        self.exited.store(now, Relaxed);
    }

    /// What MPI has said that the process is, once `MPI_Init` has returned.
    pub fn rank(&self) -> Option<Rank> {
        let word = self.world.load(Relaxed);
        Some(Rank { rank: word as u32, size: (word >> 32) as u32 }).filter(|it| it.rank < it.size)
    }

    /// The reverse of [`Self::rank`].
    pub fn set_rank(&self, Rank { rank, size }: Rank) {
        self.world.store(u64::from(size) << 32 | u64::from(rank), Relaxed);
    }

    /// Whether `note` holds.
    pub fn has(&self, note: Note) -> bool {
        self.notes.load(Relaxed) >> note as u32 & 1 == 1
    }

    /// Says that `note` holds.
    pub fn note(&self, note: Note) {
        if !self.has(note) {
            self.notes.fetch_or(1 << note as u32, Relaxed);
        }
    }

    /// How often `loss` has happened.
    pub fn lost(&self, loss: Loss) -> u64 {
        self.losses[loss as usize].load(Relaxed)
    }

    /// Counts one `loss`.
    pub fn lose(&self, loss: Loss) {
        self.losses[loss as usize].fetch_add(1, Relaxed);
    }

    /// The root record of `area`, if it has one yet.
    pub fn area<T>(&self, area: Area) -> Option<Id<T>> {
        Id::new(self.areas[area as usize].load(Acquire))
    }

    /// Publishes the root record of `area`.
    pub fn set_area<T>(&self, area: Area, root: Id<T>) {
        self.areas[area as usize].store(root.get(), Release);
    }
}

/// A program's request to start a phase. These are recorded whatever is wanted.
#[repr(C)]
pub struct PhaseRequest {
    next: Link<Self>,
    tick: AtomicU64,
    /// The phase's name.
    pub name: Text,
}

// SAFETY: `repr(C)`, and all atomics.
unsafe impl Shared for PhaseRequest {}

impl PhaseRequest {
    /// The most that one process can make.
    pub const MAX: usize = 4096;

    /// When the phase starts.
    pub fn tick(&self) -> u64 {
        self.tick.load(Relaxed)
    }

    /// Adds a request. Only one thread may do so at a time.
    pub fn add(room: &impl Allocate, name: &[u8], now: u64) -> Option<()> {
        let (id, request) = room.record::<Self>()?;
        request.name.set(room, name)?;
        request.tick.store(now, Relaxed);
        room.segment().header().phases.push(id, &request.next);
        Some(())
    }
}

impl Slot {
    /// Adds a vacant slot. Only one thread may do so at a time.
    pub fn add(room: &impl Allocate) -> Option<(Id<Self>, &Self)> {
        let (id, slot) = room.record::<Self>()?;
        room.segment().header().threads.push(id, &slot.next);
        Some((id, slot))
    }
}

impl<'a> Segment<'a> {
    /// Every thread's slot, newest first.
    pub fn slots(self) -> impl Iterator<Item = (Id<Slot>, &'a Slot)> {
        self.list(self.header().threads.get(), |slot| &slot.next).take(MAX_THREADS)
    }

    /// The requests for a phase, newest first. A later one has a larger id.
    pub fn phase_requests(self) -> impl Iterator<Item = (Id<PhaseRequest>, &'a PhaseRequest)> {
        self.list(self.header().phases.get(), |request| &request.next).take(PhaseRequest::MAX)
    }
}
