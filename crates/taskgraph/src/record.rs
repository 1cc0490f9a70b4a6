//! Nodes and edges as the rings hold them.

use crate::shared::ConstructId;

/// An edge is where it comes from, and then where it goes to above this many bits of kind.
pub(crate) const EDGE_KIND_BITS: u32 = 2;
const HAS_BOUNDS: u64 = 1 << 24;

pub(crate) struct RawNode {
    pub(crate) id: u64,
    pub(crate) part_of: u64,
    pub(crate) kind: u8,
    pub(crate) construct: ConstructId,
    pub(crate) thread: u32,
    pub(crate) start: u64,
    pub(crate) ticks: u64,
    pub(crate) bounds: Option<(i64, i64)>,
}

impl RawNode {
    pub(crate) fn pack(&self) -> [u64; 7] {
        let (first, end) = self.bounds.unwrap_or_default();
        let what = u64::from(self.thread) << 32
            | self.bounds.map_or(0, |_| HAS_BOUNDS)
            | u64::from(self.kind) << 16
            | self.construct.bits();
        [self.id, self.part_of, what, self.start, self.ticks, first as u64, end as u64]
    }

    #[cfg(feature = "std")]
    pub(crate) fn unpack([id, part_of, what, start, ticks, first, end]: [u64; 7]) -> Self {
        Self {
            id,
            part_of,
            kind: (what >> 16) as u8,
            construct: ConstructId::from_bits(what),
            thread: (what >> 32) as u32,
            start,
            ticks,
            bounds: (what & HAS_BOUNDS != 0).then_some((first as i64, end as i64)),
        }
    }
}
