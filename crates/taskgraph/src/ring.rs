//! Records on their way from the program's threads to the daemon, which only reads.
//!
//! A writer never waits: it overwrites the oldest record, and the reader counts what it missed.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, fence};

use crate::shared::Room;
use crate::word::{Atomics, Word};

/// `Ring::place` while a thread finds room, and if there was none.
const PENDING: u64 = 1;
const NO_ROOM: u64 = 2;

/// The head of a ring of records of `WORDS` words. The records get their room at the first push.
#[repr(C, align(64))]
pub(crate) struct Ring<const WORDS: usize> {
    written: AtomicU64,
    /// Where the records are, above how many there is room for.
    place: AtomicU64,
}

#[repr(C)]
struct Slot<const WORDS: usize> {
    /// One more than its record's position, or zero while it is being written.
    stamp: AtomicU64,
    record: [Word; WORDS],
}

// SAFETY: an atomic and an array of `Word`s.
#[allow(unsafe_code)]
unsafe impl<const WORDS: usize> Atomics for Slot<WORDS> {}

/// How far the reader has come.
#[cfg(feature = "std")]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cursor {
    next: u64,
    pub(crate) missed: u64,
}

impl<const WORDS: usize> Ring<WORDS> {
    /// Finds room for `length` records, unless that has been tried.
    pub(crate) fn prepare(&self, room: &dyn Room, length: u32) {
        if self.place.load(Relaxed) == 0
            && self.place.compare_exchange(0, PENDING, Relaxed, Relaxed).is_ok()
        {
            let at = room.reserve_for::<Slot<WORDS>>(length as usize);
            let place = at.map_or(NO_ROOM, |at| u64::from(at) << 32 | u64::from(length));
            self.place.store(place, Release);
        }
    }

    /// Adds a record, unless the ring has no room at all.
    pub(crate) fn push(&self, room: &dyn Room, record: [u64; WORDS]) -> bool {
        let Some(slots) = self.slots(room) else { return false };
        let position = self.written.fetch_add(1, Relaxed);
        let slot = &slots[position as usize % slots.len()];
        slot.stamp.store(0, Relaxed);
        fence(Release);
        slot.record.iter().zip(record).for_each(|(word, value)| word.set(value));
        slot.stamp.store(position.wrapping_add(1), Release);
        true
    }

    /// The records from `cursor` up to the first that is not ready: at most a ringful.
    #[cfg(feature = "std")]
    pub(crate) fn read(&self, room: &dyn Room, cursor: &mut Cursor) -> Vec<[u64; WORDS]> {
        let Some(slots) = self.slots(room) else { return Vec::new() };
        let oldest = || self.written.load(Relaxed).saturating_sub(slots.len() as u64);
        let written = self.written.load(Relaxed);
        let first = cursor.next.max(written.saturating_sub(slots.len() as u64));
        cursor.missed = cursor.missed.saturating_add(first - cursor.next);
        cursor.next = first;
        let mut records = Vec::new();
        for position in first..written {
            let slot = &slots[position as usize % slots.len()];
            let stamp = slot.stamp.load(Acquire);
            let record = slot.record.each_ref().map(Word::get);
            fence(Acquire);
            if stamp == position + 1 && slot.stamp.load(Relaxed) == stamp {
                records.push(record);
            } else if position < oldest() {
                cursor.missed = cursor.missed.saturating_add(1);
            } else {
                break;
            }
            cursor.next = position + 1;
        }
        records
    }

    pub(crate) fn written(&self) -> u64 {
        self.written.load(Relaxed)
    }

    fn slots<'r>(&self, room: &'r dyn Room) -> Option<&'r [Slot<WORDS>]> {
        let place = self.place.load(Acquire);
        room.array((place >> 32) as u32, place as u32 as usize).filter(|slots| !slots.is_empty())
    }
}

#[cfg(feature = "std")]
impl Cursor {
    /// A cursor that has missed nothing before `position`.
    pub(crate) fn at(position: u64) -> Self {
        Self { next: position, missed: 0 }
    }

    pub(crate) fn has_reached(self, position: u64) -> bool {
        self.next >= position
    }
}
