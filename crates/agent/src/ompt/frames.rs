//! What a thread is in the middle of. Callbacks have no stack frame to keep that in.

use core::cell::Cell;
use core::mem::MaybeUninit;

use paradyn_shm::Loss;

use crate::graph::Token;
use crate::recorder::{Running, Suspended, Thread};

const MAX_DEPTH: usize = 4096;

/// Something that has begun.
#[derive(Clone, Copy)]
pub(super) enum Frame {
    /// A region that the thread has opened at `call`.
    Region { call: usize, stage: Stage },
    /// A barrier, a taskwait or the end of a taskgroup.
    Wait(Suspended),
    /// A wait for dependences.
    Dependences(Suspended, Token),
    /// The task whose data is at `task`, which interrupted that at `resumes`.
    Task { task: usize, resumes: usize, running: Running, count: Count },
}

/// When a task is counted. libomp splits a large `taskloop` with tasks of its own, which look like
/// the loop's until they create some.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Count {
    AtStart,
    AtEnd,
    Never,
}

/// How far a region has come, in its opener.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Unrecorded,
    Working,
    Joining,
    Joined,
}

#[repr(C)]
pub(super) struct Frames {
    /// It can exceed [`MAX_DEPTH`]; what lies beyond is not recorded.
    depth: Cell<usize>,
    stack: [Cell<MaybeUninit<Frame>>; MAX_DEPTH],
}

impl Frames {
    pub fn clear(&self) {
        self.depth.take();
    }

    /// Adds the frame that `begin` returns. If there is no room, it is not called.
    #[inline(always)]
    pub fn push(&self, thread: &Thread, begin: impl FnOnce() -> Frame) {
        match self.stack.get(self.depth.replace(self.depth.get() + 1)) {
            Some(top) => top.set(MaybeUninit::new(begin())),
            None => thread.process.lose(Loss::Intervals),
        }
    }

    /// The innermost frame, if it is recorded.
    #[inline(always)]
    pub fn top(&self) -> Option<Frame> {
        let frame = self.stack.get(self.depth.get().wrapping_sub(1))?;
        // SAFETY: every frame below the depth has been written.
        Some(unsafe { frame.get().assume_init() })
    }

    /// Replaces the innermost frame.
    #[inline(always)]
    pub fn set_top(&self, frame: Frame) {
        if let Some(top) = self.stack.get(self.depth.get().wrapping_sub(1)) {
            top.set(MaybeUninit::new(frame));
        }
    }

    /// Whether the innermost frame found no room.
    #[inline(always)]
    pub fn has_overflowed(&self) -> bool {
        self.depth.get() > MAX_DEPTH
    }

    /// Removes the innermost frame.
    #[inline(always)]
    pub fn pop(&self) {
        self.depth.update(|depth| depth.saturating_sub(1));
    }
}
