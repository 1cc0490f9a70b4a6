//! The final count of each task that inherited a counter, which the kernel sends as the task ends.

use std::os::fd::BorrowedFd;

use paradyn_shm::Count;
use rustc_hash::FxHashMap;

use super::counter::Parts;
use super::ring::Ring;
use super::{Event, PerfError, Record, online_cpus};
use crate::sources::stacks::Task;

/// For all CPUs together, within the limits for each: room for 1,100 to 9,000 tasks that end at once.
const WANTED_BYTES: usize = 1 << 20;
const MIN_WANTED_BYTES: usize = 64 << 10;
const MAX_WANTED_BYTES: usize = 512 << 10;
/// With more tasks than this whose records are incomplete, those were lost.
const MAX_PENDING: usize = 1 << 14;

/// The rings of one event. A task writes to those of all CPUs as it ends, and only the lock of the
/// event keeps the writers apart, so events do not share them.
pub struct Exits {
    rings: Vec<Ring>,
    pending: FxHashMap<Task, Parts>,
    joined: Vec<u8>,
}

impl Exits {
    pub fn open() -> Result<Self, PerfError> {
        let cpus = online_cpus()?;
        let share = WANTED_BYTES / cpus.len().next_power_of_two();
        let (rings, _) = Ring::open_all(&cpus, share.clamp(MIN_WANTED_BYTES, MAX_WANTED_BYTES))?;
        Ok(Self { rings, pending: FxHashMap::default(), joined: Vec::new() })
    }

    pub(super) fn owners(&self) -> impl Iterator<Item = (u32, &Event)> {
        self.rings.iter().map(|ring| (ring.cpu, &ring.owner))
    }

    /// Becomes readable whenever a quarter of each ring has been written.
    pub fn alarm(&self) -> Option<BorrowedFd<'_>> {
        self.rings.first().map(Ring::alarm)
    }

    /// The tasks that have ended since the last time, by id.
    pub fn drain(&mut self) -> Vec<(Task, Count)> {
        if self.pending.len() > MAX_PENDING {
            self.pending.clear();
        }
        let (cpus, mut ended) = (self.rings.len(), Vec::new());
        for ring in &mut self.rings {
            ring.drain(&mut self.joined, |record| {
                let Record::Counted { task, figures } = record else { return };
                let parts = self.pending.entry(task).or_default();
                parts.add(figures);
                if parts.number == cpus {
                    ended.extend(self.pending.remove(&task).map(|parts| (task, parts.count())));
                }
            });
        }
        ended.sort_unstable_by_key(|(task, _)| task.tid);
        ended
    }
}
