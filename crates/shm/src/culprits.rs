//! Which threads were waited for.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::segment::add;
use crate::{Allocate, Link, Segment, Shared};

/// A wait or a region shorter than this has no culprit. Finding one moves a cache line between
/// cores, which would be a large part of anything so short.
pub const BLAME_NANOS: u64 = 2_000;

const ENTRIES: usize = 10;
const MAX_BLOCKS: usize = 32;

#[repr(C)]
struct Block {
    next: Link<Self>,
    tids: [AtomicU32; ENTRIES],
    amounts: [AtomicU64; ENTRIES],
}

// SAFETY: `repr(C)`, and all atomics.
unsafe impl Shared for Block {}

/// A field that holds an amount for each of a few hundred threads. Any more are left out.
#[repr(C)]
pub struct Culprits(Link<Block>);

impl Culprits {
    /// Adds `amount` for thread `tid`, if there is room.
    pub fn add(&self, room: &impl Allocate, tid: u32, amount: u64) {
        let mut entries = self.entries(room.segment());
        if let Some((_, total)) = entries.find(|(known, _)| known.load(Relaxed) == tid) {
            return add(total, amount);
        }
        let free = self.entries(room.segment()).find(|(known, _)| known.load(Relaxed) == 0);
        if let Some((known, total)) = free.or_else(|| self.grow(room)) {
            total.store(amount, Relaxed);
            known.store(tid, Release);
        }
    }

    /// Each thread's id, and its running amount.
    pub fn amounts<'a>(&self, segment: Segment<'a>) -> impl Iterator<Item = (u32, u64)> + use<'a> {
        let entries = self.entries(segment);
        entries.map(|(tid, total)| (tid.load(Acquire), total.load(Relaxed))).filter(|e| e.0 != 0)
    }

    fn grow<'a>(&self, room: &'a impl Allocate) -> Option<(&'a AtomicU32, &'a AtomicU64)> {
        if self.entries(room.segment()).count() == ENTRIES * MAX_BLOCKS {
            return None;
        }
        let (id, block) = room.record::<Block>()?;
        self.0.push(id, &block.next);
        Some((&block.tids[0], &block.amounts[0]))
    }

    fn entries<'a>(
        &self,
        segment: Segment<'a>,
    ) -> impl Iterator<Item = (&'a AtomicU32, &'a AtomicU64)> + use<'a> {
        let blocks = segment.list(self.0.get(), |block| &block.next).take(MAX_BLOCKS);
        blocks.flat_map(|(_, block)| block.tids.iter().zip(&block.amounts))
    }
}
