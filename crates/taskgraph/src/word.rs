//! Memory made of atomics alone.
//!
//! Whatever a runtime reports, and whatever a program scribbles, such memory can only hold wrong
//! numbers: reading it is never undefined. Relaxed loads and stores are plain moves.

use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A number that one thread at a time writes. The runtime orders the hand-overs.
#[repr(transparent)]
pub(crate) struct Word(pub(crate) AtomicU64);

impl Word {
    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline]
    pub(crate) fn add(&self, amount: u64) {
        self.set(self.get().wrapping_add(amount));
    }

    /// Adds when other threads may do so too, and returns the value before.
    #[inline]
    pub(crate) fn add_shared(&self, amount: u64) -> u64 {
        self.0.fetch_add(amount, Relaxed)
    }

    #[inline]
    pub(crate) fn take(&self) -> u64 {
        let value = self.get();
        self.set(0);
        value
    }
}

/// A type that can be laid over a run of words.
///
/// # Safety
///
/// Every field, at any depth, is an atomic integer or has no size.
#[allow(unsafe_code)]
pub(crate) unsafe trait Atomics: Sync + Sized {}

/// As many `T` as fit into `words`.
#[allow(unsafe_code)]
pub(crate) fn view<T: Atomics>(words: &[AtomicU64]) -> &[T] {
    // SAFETY: `T` is all atomics, so any bits are a valid `T` and sharing it allows mutation.
    unsafe { words.align_to::<T>().1 }
}
