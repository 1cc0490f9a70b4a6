//! The memory of one process image's task graph, which is found when it is first needed.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::slice;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU64};

use paradyn_shm::{Allocate, Area, Id};
use paradyn_taskgraph::online::{Graph, Heap};
use paradyn_taskgraph::shared::{self, Settings, Shared};

use crate::process::{Lock, Room};
use crate::sys;

/// The address space for live tasks. Only what they use is ever touched.
const HEAP_BYTES: u64 = 1 << 30;

/// A process image's graph.
pub struct Home {
    /// Held to find the memory, and to begin a generation: once for each enable.
    changing: Lock<()>,
    has_failed: AtomicBool,
    is_ready: AtomicBool,
    parts: UnsafeCell<MaybeUninit<(Heap<'static>, &'static Shared)>>,
}

// SAFETY: the parts, which threads can share, are written once, before `is_ready` lets anyone read.
unsafe impl Sync for Home {}

impl Home {
    /// One that has no memory yet.
    pub const fn new() -> Self {
        let parts = UnsafeCell::new(MaybeUninit::uninit());
        Self {
            changing: Lock::new(()),
            has_failed: AtomicBool::new(false),
            is_ready: AtomicBool::new(false),
            parts,
        }
    }

    /// The graph, if it has its memory.
    #[inline(always)]
    pub(super) fn graph(
        &'static self,
        room: &'static Room,
        settings: Settings,
    ) -> Option<Graph<'static>> {
        self.is_ready.load(Acquire).then(|| {
            // SAFETY: they have been written, and never will be again.
            let (heap, shared) = unsafe { (*self.parts.get()).assume_init_ref() };
            Graph { heap, shared, room, settings }
        })
    }

    /// The graph, ready for the generation in `settings`. `None` if there is no room for it.
    pub(super) fn armed(
        &'static self,
        room: &'static Room,
        settings: Settings,
    ) -> Option<Graph<'static>> {
        self.graph(room, settings).filter(|graph| graph.is_armed()).or_else(|| {
            (!self.has_failed.load(Relaxed)).then_some(())?;
            self.changing.with(|()| {
                if self.graph(room, settings).is_none() && self.furnish(room).is_none() {
                    self.has_failed.store(true, Relaxed);
                }
                self.graph(room, settings).inspect(|graph| graph.arm())
            })
        })
    }

    fn furnish(&self, room: &'static Room) -> Option<()> {
        let root = Shared::reserve(room)?;
        let parts = (Heap::new(private_words()), Shared::view(room, root)?);
        // SAFETY: the lock is held, and nobody reads them yet.
        unsafe { (*self.parts.get()).write(parts) };
        room.segment().header().set_area(Area::Graph, Id::<AtomicU64>::new(root)?);
        self.is_ready.store(true, Release);
        Some(())
    }
}

/// As much as can be had without crowding the program. With none, the graph says that it ran out.
fn private_words() -> &'static [AtomicU64] {
    let most = HEAP_BYTES.min(sys::limit(libc::RLIMIT_AS).min(sys::limit(libc::RLIMIT_DATA)) / 32);
    let words = |bytes: usize| {
        // SAFETY: the memory is zeroed, aligned to a page, ours alone and never freed.
        sys::map(bytes)
            .map(|start| unsafe { slice::from_raw_parts(start.cast().as_ptr(), bytes / 8) })
    };
    [most, most / 16].into_iter().find_map(|bytes| words(bytes as usize)).unwrap_or_default()
}

impl shared::Room for Room {
    fn reserve(&self, words: usize) -> Option<u32> {
        self.array::<AtomicU64>(words).map(|(id, _)| id.get())
    }

    fn piece(&self, number: u32, words: usize) -> Option<&[AtomicU64]> {
        self.segment().array(Id::new(number)?, words)
    }
}
