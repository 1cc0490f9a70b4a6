//! Worksharing: loops and their chunks, sections and `single`.

use core::ops::Range;

use paradyn_shm::{Account, Kind, Want};

use super::Thread;
use crate::graph::Sharing;

/// How a loop's iterations are dealt out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Schedule {
    /// In advance: each thread's share counts as one piece.
    Static,
    /// On demand: each chunk counts.
    Dynamic,
}

/// The loop that a thread is in.
#[derive(Clone, Copy, Default)]
pub(super) struct Share {
    /// Where its chunks are counted; `None` outside a dynamic loop.
    chunks: Option<&'static Account>,
    /// Since the last barrier: the site of what looked like an inlined loop, or a mark.
    inlined: usize,
}

/// The runtime has dealt out work, so what looks like an inlined loop is more likely not one.
const DISPATCHED: usize = 1;
/// The last construct was a `single`.
const AFTER_SINGLE: usize = 2;

impl Thread {
    /// The thread enters a loop.
    #[inline]
    pub fn begin_loop(&self, call: usize, body: usize, schedule: Schedule) {
        let entry = self.entry(Kind::Loop, call, body);
        let chunks = (schedule == Schedule::Dynamic).then_some(entry.account);
        self.member.share.set(Share { chunks, inlined: DISPATCHED });
        if chunks.is_none() && self.control.wanted().any(Want::CHUNKS) {
            entry.account.count_one();
        }
        self.note_loop(Some(entry.node), |graph| graph.work_begin(entry.node, Sharing::Loop));
    }

    /// The thread enters a `sections` construct, or a `single` that it is to run.
    #[inline]
    pub fn begin_blocks(&self, kind: Kind, call: usize, body: usize) {
        self.member.share.update(|share| Share { chunks: None, ..share });
        let sharing = if kind == Kind::Single { Sharing::Single } else { Sharing::Sections };
        self.graph(|graph| graph.work_begin(self.entry(kind, call, body).node, sharing));
    }

    /// The thread comes to a `single`, whichever runs it.
    #[inline]
    pub fn meet_single(&self) {
        self.settle_inlined_loop();
        self.member.share.set(Share { chunks: None, inlined: AFTER_SINGLE });
    }

    /// What the barrier that the thread comes to now is.
    #[inline(always)]
    pub(super) fn kind_of_barrier(&self) -> Kind {
        if self.member.share.get().inlined == AFTER_SINGLE {
            Kind::SingleBarrier
        } else {
            Kind::Barrier
        }
    }

    /// The thread begins a chunk, with these `bounds`.
    #[inline(always)]
    pub fn begin_chunk(&self, bounds: impl FnOnce() -> Range<i64>) {
        let chunks = self.member.share.get().chunks;
        if let (Some(chunks), true) = (chunks, self.control.wanted().any(Want::CHUNKS)) {
            chunks.count_one();
        }
        self.graph(|graph| graph.chunk(bounds(), chunks.is_some()));
    }

    /// The thread begins the section of this `number`.
    #[inline]
    pub fn begin_section(&self, number: i64, is_dynamic: bool) {
        self.graph(|graph| graph.chunk(number..number + 1, is_dynamic));
    }

    /// The thread leaves its worksharing construct.
    #[inline]
    pub fn end_work(&self) {
        self.note_loop(None, |graph| graph.work_end());
    }

    /// The code at `call` has asked what GCC's inlined static loops ask.
    #[inline(always)]
    pub fn suspect_inlined_loop(&self, call: usize) {
        let share = self.member.share.get();
        if matches!(share.inlined, 0 | AFTER_SINGLE) && self.member.is_in_team() {
            self.member.share.set(Share { inlined: call, ..share });
        }
    }

    /// The thread has come to a barrier: counts the inlined loop before it, if there was one.
    #[inline(always)]
    pub(super) fn settle_inlined_loop(&self) {
        let call = self.member.share.take().inlined;
        if call > AFTER_SINGLE {
            self.count(Kind::InlinedLoop, call);
        }
    }
}
