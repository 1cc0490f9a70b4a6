//! The lock of the slow paths.

use core::cell::UnsafeCell;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};

use crate::sys;

/// A lock that is held with signals blocked, and never around a call into the program or the
/// loader. So it has no place in any order of the program's locks, and no handler can find it taken.
pub struct Lock<T> {
    is_taken: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: one thread at a time reaches the value, which belongs to no thread.
unsafe impl<T> Sync for Lock<T> {}

impl<T> Lock<T> {
    /// A lock that is free.
    pub const fn new(value: T) -> Self {
        Self { is_taken: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    /// Runs `work` on the value.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        sys::without_signals(|| {
            while self.is_taken.swap(true, Acquire) {
                sys::doze();
            }
            // SAFETY: the lock is held.
            let result = work(unsafe { &mut *self.value.get() });
            self.is_taken.store(false, Release);
            result
        })
    }

    /// Frees the lock, whoever had it, and replaces the value.
    ///
    /// # Safety
    /// No thread that still exists is within it.
    pub unsafe fn reset(&self, value: T) {
        // SAFETY: passed on to the caller.
        unsafe { self.value.get().write(value) };
        self.is_taken.store(false, Release);
    }
}
