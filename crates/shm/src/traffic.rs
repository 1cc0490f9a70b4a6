//! The messages of one thread's MPI calls at one site, and the ranks at their other ends.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::durations::{self, Durations};
use crate::segment::add;
use crate::{Allocate, Id, Segment, Shared};

/// A process's place in `MPI_COMM_WORLD`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    /// Counted from zero.
    pub rank: u32,
    /// How many there are.
    pub size: u32,
}

/// What an account of MPI calls has beside its count and time.
#[repr(C)]
pub struct Traffic {
    /// What they sent.
    pub sent: Flow,
    /// What they received.
    pub received: Flow,
    /// The ticks of finished calls that waited for one rank.
    pub awaited: Peers,
}

// SAFETY: `repr(C)`, and all atomics.
unsafe impl Shared for Traffic {}

/// A field that holds the messages of one direction.
#[repr(C)]
pub struct Flow {
    messages: AtomicU64,
    bytes: AtomicU64,
    /// The bytes of those that have one known rank at the other end.
    pub peers: Peers,
    sizes: Durations,
}

impl Flow {
    /// Counts one message.
    #[inline(always)]
    pub fn add(&self, room: &impl Allocate, bytes: u64, peer: Option<u32>) {
        add(&self.messages, 1);
        add(&self.bytes, bytes);
        self.sizes.add(room, bytes);
        if let Some(peer) = peer {
            self.peers.add(room, peer, bytes);
        }
    }

    /// How many messages there have been, and how many bytes.
    pub fn totals(&self) -> [u64; 2] {
        [self.messages.load(Relaxed), self.bytes.load(Relaxed)]
    }

    /// Sizes in bytes, rounded down to five binary digits, and the running count of each.
    pub fn sizes<'a>(&'a self, segment: Segment<'a>) -> impl Iterator<Item = (u64, u64)> + 'a {
        self.sizes.counts(segment).map(|(middle, count)| (durations::floor(middle), count))
    }
}

/// One more than a rank, or zero, and its amount.
type Entry = [AtomicU64; 2];

const FIRST_LENGTH: usize = 8;
const MAX_LENGTH: usize = 1 << 17;

/// A field that holds an amount for each rank, in a hash table that moves as it grows.
#[repr(C)]
pub struct Peers {
    /// The number of entries, above the id of the first.
    place: AtomicU64,
    filled: AtomicU64,
}

impl Peers {
    /// Adds `amount` for `rank`, if there is room.
    #[inline(always)]
    pub fn add(&self, room: &impl Allocate, rank: u32, amount: u64) {
        let key = u64::from(rank) + 1;
        match search(self.entries(room.segment()), key) {
            Some([known, total]) if known.load(Relaxed) == key => add(total, amount),
            _ => self.insert(room, key, amount),
        }
    }

    /// Each rank, and its running amount.
    pub fn amounts<'a>(&self, segment: Segment<'a>) -> impl Iterator<Item = (u32, u64)> + use<'a> {
        self.entries(segment).iter().filter_map(|[key, total]| {
            Some((key.load(Acquire).checked_sub(1)? as u32, total.load(Relaxed)))
        })
    }

    #[cold]
    #[inline(never)]
    fn insert(&self, room: &impl Allocate, key: u64, amount: u64) {
        let old = self.entries(room.segment());
        let length = (old.len() * 4).max(FIRST_LENGTH);
        if self.filled.load(Relaxed) as usize >= old.len() / 4 * 3 {
            let Some((id, new)) = (length <= MAX_LENGTH).then(|| room.array(length)).flatten()
            else {
                return room.segment().header().lose(crate::Loss::Handles);
            };
            old.iter().for_each(|[key, total]| fill(new, key.load(Relaxed), total.load(Relaxed)));
            self.place.store((length as u64) << 32 | u64::from(id.get()), Release);
        }
        fill(self.entries(room.segment()), key, amount);
        add(&self.filled, 1);
    }

    #[inline(always)]
    fn entries<'a>(&self, segment: Segment<'a>) -> &'a [Entry] {
        let place = self.place.load(Acquire);
        let length = ((place >> 32) as usize).min(MAX_LENGTH);
        Id::new(place as u32).and_then(|id| segment.array(id, length)).unwrap_or_default()
    }
}

/// The entry of `key`, or else the empty one where it belongs.
#[inline(always)]
fn search(entries: &[Entry], key: u64) -> Option<&Entry> {
    let first = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize;
    for step in 0..entries.len() {
        let entry = &entries[(first + step) & (entries.len() - 1)];
        if [key, 0].contains(&entry[0].load(Relaxed)) {
            return Some(entry);
        }
    }
    None
}

fn fill(entries: &[Entry], key: u64, amount: u64) {
    if let Some([known, total]) = search(entries, key).filter(|_| key != 0) {
        total.store(amount, Relaxed);
        known.store(key, Release);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::collections::BTreeMap;

    use super::*;
    use crate::UNIT;

    #[repr(align(128))]
    struct Unit(#[allow(dead_code, reason = "it is read as a segment")] [AtomicU64; UNIT / 8]);

    struct Room(Vec<Unit>, Cell<usize>);

    impl Allocate for Room {
        fn segment(&self) -> Segment<'_> {
            // SAFETY: the units are atomics, and live as long as the room.
            unsafe { Segment::new(self.0.as_ptr().cast(), self.0.len() * UNIT) }.unwrap()
        }

        fn reserve(&self, units: usize) -> Option<u32> {
            Some(self.1.replace(self.1.get() + units) as u32)
        }
    }

    #[test]
    fn every_rank_keeps_its_bytes_while_the_table_grows() {
        let room = Room((0..8192).map(|_| Unit(Default::default())).collect(), 8.into());
        let (flow, mut expected) = (&room.record::<Traffic>().unwrap().1.sent, BTreeMap::new());
        for step in 0..20_000u64 {
            let (rank, bytes) = ((step * step % 4999 * 64) as u32, step % 3 * 1000);
            flow.add(&room, bytes, Some(rank));
            *expected.entry(rank).or_default() += bytes;
        }
        assert_eq!(BTreeMap::from_iter(flow.peers.amounts(room.segment())), expected);
        assert_eq!(flow.totals(), [20_000, expected.values().sum()]);
        let sizes = Vec::from_iter(flow.sizes(room.segment()));
        assert_eq!(sizes, [(0, 6667), (992, 6667), (1984, 6666)]);
    }
}
