//! The process's segment, and what all its threads have in common.

mod life;
mod lock;
mod maps;
mod nodes;
mod room;

use core::fmt::Write;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32};

pub use life::{Path, job, objects_at_start, running_job};
pub use lock::Lock;
pub use nodes::Construct;
use nodes::Nodes;
use paradyn_shm::{Allocate, Control, Id, Kind, Loss, Node, Note, PhaseRequest};
pub use room::Room;

use crate::recorder::Pool;
use crate::sys;

/// One process image's measuring. A forked child starts another.
pub struct Process {
    /// What the daemon wants.
    pub control: &'static Control,
    /// The segment.
    pub room: Room,
    /// Its task graph.
    pub graph: crate::graph::Home,
    /// Recorders whose threads have ended.
    pub pool: Lock<Pool>,
    path: life::Path,
    nodes: Lock<Nodes>,
    phases: Lock<usize>,
    /// By kind, the nodes for constructs that find the tables full.
    others: [Id<Node>; Kind::ALL.len()],
}

static CURRENT: AtomicPtr<Process> = AtomicPtr::new(core::ptr::null_mut());
/// Whether this image has tried to make its segment.
static HAS_TRIED: Lock<bool> = Lock::new(false);
/// Which of [`LASTING`] hold, by position.
static NOTES: AtomicU32 = AtomicU32::new(0);
/// The notes about the runtime, which hold for a forked child too.
const LASTING: [Note; 7] = [
    Note::Ompt,
    Note::Gomp,
    Note::OtherTool,
    Note::ToolsDisabled,
    Note::NoEvents,
    Note::NoChunks,
    Note::UnknownMpi,
];

impl Process {
    /// The process's measuring, which begins now if it has not yet.
    pub fn get() -> Option<&'static Self> {
        Self::existing().or_else(|| {
            let job = job()?;
            HAS_TRIED.with(|has_tried| {
                if !core::mem::replace(has_tried, true) {
                    CURRENT.store(Self::create(job).unwrap_or_default(), Release);
                }
            });
            Self::existing().inspect(|process| process.copy_notes())
        })
    }

    fn existing() -> Option<&'static Self> {
        // SAFETY: it is null, or what `create` returned, which is never freed.
        unsafe { CURRENT.load(Acquire).as_ref() }
    }

    fn create(job: &life::Job) -> Option<*mut Self> {
        let (control, pid) = (job.control, sys::pid());
        let now = control.clock().now();
        let mut path = job.folder.clone();
        write!(path, "/{pid}.{now}").ok()?;
        let room = Room::create(path.as_c_str(), control.segment_bytes())?;
        let mut others = [Id::new(1)?; Kind::ALL.len()];
        for (other, kind) in others.iter_mut().zip(Kind::ALL) {
            let (id, node) = room.record::<Node>()?;
            node.init(kind, true);
            *other = id;
        }
        let nodes = Lock::new(Nodes::new()?);
        let process = sys::map(size_of::<Self>())?.cast::<Self>();
        room.segment().header().name.set(&room, sys::process_name(&mut [0; 32]));
        room.segment().header().init(pid, now);
        let (pool, phases) = (Lock::new(Pool::default()), Lock::new(0));
        let graph = crate::graph::Home::new();
        // SAFETY: the memory is new, large enough and aligned to a page.
        unsafe { process.write(Self { control, room, graph, pool, path, nodes, phases, others }) };
        Some(process.as_ptr())
    }

    /// Leaves the parent's segment, in a child that has only the calling thread.
    fn forget() {
        if let Some(process) = Self::existing() {
            process.room.abandon();
        }
        CURRENT.store(core::ptr::null_mut(), Release);
        // SAFETY: no other thread exists, and this one is not within the lock.
        unsafe { HAS_TRIED.reset(false) };
    }

    /// Says that `note` holds of the process's OpenMP runtime, or of its MPI.
    pub fn note(note: Note) {
        let position = LASTING.iter().position(|&lasting| lasting == note);
        NOTES.fetch_or(position.map_or(0, |position| 1 << position), Relaxed);
        Self::get().inspect(|process| process.copy_notes());
    }

    fn copy_notes(&self) {
        let held =
            LASTING.iter().enumerate().filter(|(bit, _)| NOTES.load(Relaxed) >> bit & 1 == 1);
        held.for_each(|(_, &note)| self.room.segment().header().note(note));
    }

    /// Counts something that did not fit.
    #[cold]
    pub fn lose(&self, loss: Loss) {
        self.room.segment().header().lose(loss);
    }

    /// The node of `construct`. `None` if the tables are full.
    pub fn node(&self, construct: &Construct) -> Option<Id<Node>> {
        self.nodes.with(|nodes| nodes.intern(&self.room, construct, self.control.clock().now()))
    }

    /// The node for constructs of `kind` that found the tables full.
    pub fn other(&self, kind: Kind) -> Id<Node> {
        self.others[kind as usize - 1]
    }

    /// Asks for a phase called `name` to start now.
    pub fn start_phase(&self, name: &[u8]) {
        let added = self.phases.with(|count| {
            *count += 1;
            let now = self.control.clock().now();
            (*count <= PhaseRequest::MAX).then(|| PhaseRequest::add(&self.room, name, now))?
        });
        match added {
            Some(()) => self.wake_daemon(),
            None => self.lose(Loss::Phases),
        }
    }

    /// Has the daemon look at the header now.
    pub fn wake_daemon(&self) {
        sys::touch(self.path.as_c_str());
    }
}
