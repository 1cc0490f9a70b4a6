//! What we keep for each of the library's handles, which any thread may meet.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicUsize};

use paradyn_shm::Loss;

use crate::process::Process;
use crate::sys;

const BITS: u32 = 14;

#[repr(C)]
struct Record<T> {
    handle: AtomicUsize,
    /// The number of the next in its chain, counted from one.
    next: AtomicU32,
    value: T,
}

#[repr(C)]
struct Table<T, const N: usize> {
    used: AtomicU32,
    chains: [AtomicU32; 1 << BITS],
    records: [Record<T>; N],
}

/// A hash table of up to `N` handles, without a lock. Nothing is removed, since a library uses its
/// handles again. A value starts as zeros.
pub struct Handles<T: 'static, const N: usize>(&'static Table<T, N>);

impl<T, const N: usize> Handles<T, N> {
    /// # Safety
    /// All zeros is a valid `T`.
    pub unsafe fn new() -> Option<Self> {
        // SAFETY: the memory is new and large enough; the caller answers for the rest.
        Some(Self(unsafe { sys::map(size_of::<Table<T, N>>())?.cast().as_ref() }))
    }

    #[inline(always)]
    pub fn get(&self, handle: usize) -> Option<&'static T> {
        let mut number = self.chain(handle).load(Acquire);
        loop {
            let record = self.0.records.get((number as usize).wrapping_sub(1))?;
            if record.handle.load(Relaxed) == handle {
                return Some(&record.value);
            }
            number = record.next.load(Relaxed);
        }
    }

    /// `None` if the table is full, which is counted.
    #[inline(always)]
    pub fn get_or_add(&self, handle: usize) -> Option<&'static T> {
        self.get(handle).or_else(|| self.add(handle))
    }

    #[cold]
    #[inline(never)]
    fn add(&self, handle: usize) -> Option<&'static T> {
        let next = |used| Some(used + 1).filter(|&used| used as usize <= N);
        let Ok(index) = self.0.used.try_update(Relaxed, Relaxed, next) else {
            Process::get().inspect(|process| process.lose(Loss::Handles));
            return None;
        };
        let record = self.0.records.get(index as usize)?;
        record.handle.store(handle, Relaxed);
        self.chain(handle).update(Release, Acquire, |first| {
            record.next.store(first, Relaxed);
            index + 1
        });
        Some(&record.value)
    }

    #[inline(always)]
    fn chain(&self, handle: usize) -> &AtomicU32 {
        &self.0.chains[handle.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - BITS)]
    }
}
