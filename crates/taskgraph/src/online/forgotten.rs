//! A sketch of the addresses whose dependences had to be dropped while they still mattered.

use crate::word::Word;

const RANGES: usize = 8;

/// A few ranges that cover those addresses. One more is kept free, to make room with.
#[repr(C)]
pub(super) struct Forgotten([Range; RANGES + 1]);

#[repr(C)]
struct Range {
    low: Word,
    high: Word,
    /// The longest path that ended at one of its addresses. Zero marks a range that is not in use.
    length: Word,
}

impl Range {
    fn covers(&self, address: u64) -> bool {
        (self.low.get()..=self.high.get()).contains(&address)
    }

    fn gap_to(&self, other: &Self) -> u64 {
        self.low.get().max(other.low.get()).saturating_sub(self.high.get().min(other.high.get()))
    }

    fn absorb(&self, other: &Self) {
        self.low.set(self.low.get().min(other.low.get()));
        self.high.set(self.high.get().max(other.high.get()));
        self.length.set(self.length.get().max(other.length.take()));
    }
}

impl Forgotten {
    pub(super) fn clear(&self) {
        self.0.iter().for_each(|range| range.length.set(0));
    }

    /// Notes that a path of `length` ticks ended at `address`.
    pub(super) fn add(&self, address: u64, length: u64) {
        let Some(free) = self.0.iter().find(|range| range.length.get() == 0) else { return };
        free.low.set(address);
        free.high.set(address);
        free.length.set(length);
        if self.used().count() > RANGES {
            // Joining the nearest two keeps the wide gaps, into which arrays grow, uncovered.
            let pairs = (self.0.iter().enumerate())
                .flat_map(|(at, one)| self.0.iter().take(at).map(move |other| (one, other)));
            if let Some((one, other)) = pairs.min_by_key(|(one, other)| one.gap_to(other)) {
                one.absorb(other);
            }
        }
    }

    /// The longest path that may have ended at `address`, or with `None` at any.
    pub(super) fn longest(&self, address: Option<u64>) -> u64 {
        let ranges = self.used().filter(|range| address.is_none_or(|at| range.covers(at)));
        ranges.map(|range| range.length.get()).max().unwrap_or(0)
    }

    fn used(&self) -> impl Iterator<Item = &Range> {
        self.0.iter().filter(|range| range.length.get() != 0)
    }
}
