//! The longest path to a point of the graph, and what it is made of.

use crate::shared::ConstructId;
use crate::word::Word;

/// How many constructs a path tells apart. Barriers of an outermost team start the count afresh.
const SHARES: usize = 13;
/// A share keeps its construct in the low bits and its ticks above them.
const CONSTRUCT_BITS: u32 = 11;
const CONSTRUCT_MASK: u64 = (1 << CONSTRUCT_BITS) - 1;
const _: () = assert!(crate::shared::CONSTRUCTS as u64 == CONSTRUCT_MASK + 1);

/// A path from the start of the graph. The shares cover its part since the last settlement.
#[repr(C)]
pub(crate) struct Path {
    length: Word,
    count: Word,
    shares: [Word; SHARES],
}

impl Path {
    /// In ticks.
    #[inline]
    pub(crate) fn length(&self) -> u64 {
        self.length.get()
    }

    /// Makes this a path of `length` ticks that are all settled.
    #[inline]
    pub(crate) fn settle_at(&self, length: u64) {
        self.length.set(length);
        self.count.set(0);
    }

    #[inline]
    pub(crate) fn copy(&self, other: &Self) {
        self.length.set(other.length());
        self.count.set(other.count.get());
        self.shares.iter().zip(other.used()).for_each(|(to, from)| to.set(from.get()));
    }

    /// Becomes `other` if that is longer.
    #[inline]
    pub(crate) fn merge(&self, other: &Self) {
        if other.length() > self.length() {
            self.copy(other);
        }
    }

    /// Goes on for `ticks` in `construct`.
    #[inline]
    pub(crate) fn extend(&self, construct: ConstructId, ticks: u64) {
        self.length.add(ticks);
        let share = self.find(construct).unwrap_or_else(|| self.open(construct));
        share.add(ticks << CONSTRUCT_BITS);
    }

    /// The ticks that it has spent in each construct since the last settlement.
    pub(crate) fn shares(&self) -> impl Iterator<Item = (ConstructId, u64)> {
        (self.used().iter().map(Word::get))
            .map(|share| (ConstructId::from_bits(share), share >> CONSTRUCT_BITS))
    }

    #[inline]
    fn used(&self) -> &[Word] {
        &self.shares[..(self.count.get() as usize).min(SHARES)]
    }

    #[inline]
    fn find(&self, construct: ConstructId) -> Option<&Word> {
        self.used().iter().find(|share| ConstructId::from_bits(share.get()) == construct)
    }

    #[inline]
    fn open(&self, construct: ConstructId) -> &Word {
        let share = match self.shares.get(self.used().len()) {
            Some(share) => {
                self.count.add(1);
                share
            }
            None => self.vacate(),
        };
        share.set(construct.bits());
        share
    }

    /// Frees the smallest share, whose ticks go to "other".
    #[cold]
    fn vacate(&self) -> &Word {
        let smallest = || {
            let named = self.shares.iter().filter(|share| share.get() & CONSTRUCT_MASK != 0);
            named.min_by_key(|share| share.get()).unwrap_or(&self.shares[0])
        };
        let other = self.find(ConstructId::OTHER).unwrap_or_else(|| {
            let share = smallest();
            share.set(share.get() & !CONSTRUCT_MASK);
            share
        });
        let vacated = smallest();
        other.add(vacated.get() & !CONSTRUCT_MASK);
        vacated
    }
}
