//! A bounded queue of records from the program's threads to the daemon.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Up to `LEN` records of `WORDS` words. A record's first word is never zero: it is written last,
/// and marks the record as ready.
#[repr(C, align(64))]
pub(crate) struct Ring<const WORDS: usize, const LEN: usize> {
    records: [[AtomicU64; WORDS]; LEN],
    written: AtomicU64,
    read: AtomicU64,
}

impl<const WORDS: usize, const LEN: usize> Ring<WORDS, LEN> {
    /// Adds a record, unless the ring is full.
    pub(crate) fn push(&self, record: [u64; WORDS]) -> bool {
        let claim = |at: u64| {
            (at.saturating_sub(self.read.load(Acquire)) < LEN as u64).then(|| at.wrapping_add(1))
        };
        let Ok(at) = self.written.fetch_update(Relaxed, Relaxed, claim) else { return false };
        let slot = &self.records[at as usize % LEN];
        slot.iter().zip(record).skip(1).for_each(|(word, value)| word.store(value, Relaxed));
        slot[0].store(record[0], Release);
        true
    }

    /// Takes the records that are ready, at most a ringful. There is one reader.
    #[cfg(feature = "std")]
    pub(crate) fn drain(&self) -> impl Iterator<Item = [u64; WORDS]> {
        let pop = || {
            let at = self.read.load(Relaxed);
            let slot = &self.records[at as usize % LEN];
            // An empty ring's pages stay untouched.
            if at == self.written.load(Relaxed) || slot[0].load(Acquire) == 0 {
                return None;
            }
            let record = slot.each_ref().map(|word| word.load(Relaxed));
            slot[0].store(0, Relaxed);
            self.read.store(at.wrapping_add(1), Release);
            Some(record)
        };
        core::iter::from_fn(pop).take(LEN)
    }
}
