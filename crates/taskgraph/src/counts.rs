//! Adds up what was counted in the stretches for which each node ran.

use std::collections::BTreeMap;

use crate::ring::Cursor;
use crate::shared::{Room, Shared};

/// With more sums than this whose nodes have yet to end, those of the oldest are forgotten.
const MAX_PENDING: usize = 1 << 20;
/// How often to wait for a thread that is in the middle of a record.
const TRIES: usize = 4;

#[derive(Clone, Debug, Default)]
pub(crate) struct Pending {
    cursor: Cursor,
    /// By node and event: ticks, and the count in them.
    sums: BTreeMap<(u64, u64), (u64, u64)>,
}

impl Pending {
    /// Takes in what is new. That includes all of every node that has already been read.
    pub fn read(&mut self, shared: &Shared, room: &dyn Room) {
        let written = shared.counts.written();
        for _ in 0..TRIES {
            for [node, ticks, event, count] in shared.counts.read(room, &mut self.cursor) {
                let sum = self.sums.entry((node, event)).or_default();
                *sum = (sum.0.saturating_add(ticks), sum.1.saturating_add(count));
                if self.sums.len() > MAX_PENDING {
                    self.sums.pop_first();
                }
            }
            if self.cursor.has_reached(written) {
                break;
            }
            std::thread::yield_now();
        }
    }

    /// Each event that was counted for all the `ticks` of a node that has ended, with its count.
    pub fn take(&mut self, node: u64, ticks: u64) -> Vec<(u64, u64)> {
        let sums = self.sums.extract_if((node, 0)..=(node, u64::MAX), |_, _| true);
        let whole = sums.filter(|&(_, (counted, _))| counted == ticks);
        whole.map(|((_, event), (_, count))| (event, count)).collect()
    }
}
