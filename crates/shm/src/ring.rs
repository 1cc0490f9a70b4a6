//! A thread's recent states, by which a sample is placed in a region and told to be waiting.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, fence};

use crate::{Allocate, Control, Id, Segment, Slot, State, Want};

/// A ring starts with this many entries, since most threads seldom change state.
const SMALL: usize = 256;
/// When those are used up, it moves to this many, if there is room.
const LARGE: usize = 1 << 16;

/// A tick, and the state that ended then.
type Entry = [AtomicU64; 2];

/// A field that holds the ring. It is written only while [`Want::STATES`] is wanted.
#[repr(C)]
pub struct Ring {
    /// How many entries have ever been written.
    written: AtomicU64,
    /// The number of entries, above the id of the first.
    place: AtomicU64,
    /// The last tick at which a change could not be logged.
    missed: AtomicU64,
}

impl Ring {
    /// Logs that `state` ended at `tick`.
    #[inline]
    pub fn log(&self, room: &impl Allocate, state: State, tick: u64) {
        let written = self.written.load(Relaxed);
        if written == 0 || written == SMALL as u64 {
            self.grow(room, if written == 0 { SMALL } else { LARGE });
        }
        let entries = self.entries(room.segment());
        let Some(entry) = entries.get(written as usize & entries.len().wrapping_sub(1)) else {
            return self.missed.store(tick, Relaxed);
        };
        entry[0].store(tick, Release);
        entry[1].store(state.0, Release);
        self.written.store(written.wrapping_add(1), Release);
    }

    #[cold]
    #[inline(never)]
    fn grow(&self, room: &impl Allocate, length: usize) {
        let Some((id, entries)) = room.array::<Entry>(length) else { return };
        let old = self.entries(room.segment()).as_flattened();
        entries
            .as_flattened()
            .iter()
            .zip(old)
            .for_each(|(to, w)| to.store(w.load(Relaxed), Relaxed));
        self.place.store((length as u64) << 32 | u64::from(id.get()), Release);
    }

    #[inline]
    fn entries<'a>(&self, segment: Segment<'a>) -> &'a [Entry] {
        let place = self.place.load(Acquire);
        let entries =
            Id::new(place as u32).and_then(|id| segment.array(id, (place >> 32) as usize));
        entries.unwrap_or_default()
    }
}

/// A thread's states up to the moment at which this was made. It copies nothing: each question is
/// a binary search in the ring, so ask soon, before the thread overwrites the answer.
pub struct History<'a> {
    ring: &'a Ring,
    entries: &'a [Entry],
    written: u64,
    present: State,
    idle_from: Option<u64>,
    known_from: u64,
}

impl Slot {
    /// The states of its thread. Take it after the samples that it is to place.
    pub fn history<'a>(&'a self, segment: Segment<'a>, control: &Control) -> History<'a> {
        let ring = &self.ring;
        // In this order, a state that has ended meanwhile is found in the ring.
        let (present, idle_from) = self.present(segment);
        let written = ring.written.load(Acquire);
        let known_from = control.since(Want::STATES).max(ring.missed.load(Relaxed));
        History { ring, entries: ring.entries(segment), written, present, idle_from, known_from }
    }
}

impl History<'_> {
    /// The state at `tick`. `None` if it was not logged, or has been overwritten. Before a thread's
    /// first event it is the default state: in no region, and not waiting.
    pub fn at(&self, tick: u64) -> Option<State> {
        let length = self.entries.len() as u64;
        if tick < self.known_from || (length == 0 && self.written > 0) {
            return None;
        }
        let entry = |index: u64| &self.entries[(index % length) as usize];
        // The thread is about to overwrite the very oldest entries, so leave them alone.
        let oldest = self.written.saturating_sub(length - length / 16);
        let (mut low, mut high) = (oldest, self.written);
        while low < high {
            let middle = low.midpoint(high);
            if entry(middle)[0].load(Relaxed) <= tick { low = middle + 1 } else { high = middle }
        }
        let state = match self.idle_from {
            _ if low < self.written => State(entry(low)[1].load(Relaxed)),
            Some(from) if from <= tick => State::IDLE,
            _ => self.present,
        };
        fence(Acquire);
        // The entry before the answer says when its state began, so it must be intact too.
        let lead = self.ring.written.load(Relaxed).saturating_sub(low.saturating_sub(1));
        let is_intact = (low > oldest || oldest == 0) && (lead < length || self.written == 0);
        is_intact.then_some(state)
    }
}
