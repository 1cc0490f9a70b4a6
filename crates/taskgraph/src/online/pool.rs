//! Objects of one type, taken and given back without a lock.
//!
//! Each thread keeps a few free ones. Tasks are often made on one thread and ended on another, so
//! the surplus goes to a common stack, a batch at a time.

use core::marker::PhantomData;
use core::ops::Deref;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::word::{Atomics, view};

/// An object's number fits this many bits.
pub(super) const ID_BITS: u32 = 22;
const BATCH: u32 = 32;

/// An object and its number, which is never zero.
pub(super) struct Ref<'m, T> {
    pub(super) id: u32,
    value: &'m T,
}

impl<T> Clone for Ref<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<'_, T> {}

impl<T> Deref for Ref<'_, T> {
    type Target = T;
    fn deref(&self) -> &T {
        self.value
    }
}

impl<'m, T> Ref<'m, T> {
    /// The object, for as long as the pool lasts.
    pub(super) fn get(self) -> &'m T {
        self.value
    }
}

/// A field that points to an object, or to none.
#[repr(transparent)]
pub(super) struct Link<T>(AtomicU32, PhantomData<fn() -> T>);

impl<T> Link<T> {
    pub(super) fn id(&self) -> u32 {
        self.0.load(Relaxed)
    }

    pub(super) fn set<'m>(&self, to: impl Into<Option<Ref<'m, T>>>)
    where
        T: 'm,
    {
        self.0.store(to.into().map_or(0, |to| to.id), Relaxed);
    }

    pub(super) fn copy(&self, other: &Self) {
        self.0.store(other.id(), Relaxed);
    }

    pub(super) fn clear(&self) {
        self.0.store(0, Relaxed);
    }

    /// Publishes `to` when other threads may do so too, and takes over what was there.
    pub(super) fn exchange(&self, to: Ref<T>) -> u32 {
        self.0.swap(to.id, AcqRel)
    }
}

/// Aligned so that no two objects, which different threads may write, share a cache line.
#[repr(C, align(64))]
struct Slot<T> {
    /// While it is free: the next of its batch and, for a batch's first, the next batch.
    next: AtomicU32,
    next_batch: AtomicU32,
    value: T,
}

// SAFETY: two atomics and a `T`, which is all atomics.
#[allow(unsafe_code)]
unsafe impl<T: Atomics> Atomics for Slot<T> {}

/// One thread's free objects.
#[derive(Clone, Copy, Default)]
pub(super) struct Cache {
    first: u32,
    count: u32,
    /// A full batch, or zero.
    spare: u32,
}

pub(super) struct Pool<'m, T> {
    slots: &'m [Slot<T>],
    stock: Stock,
}

#[derive(Default)]
#[repr(align(64))]
struct Stock {
    /// How many slots have ever been handed out.
    used: AtomicU32,
    /// The top of the stack of batches, below a count of pops that tells two visits of it apart.
    batches: AtomicU64,
}

impl<'m, T: Atomics> Pool<'m, T> {
    pub(super) fn new(words: &'m [AtomicU64]) -> Self {
        let slots = view(words);
        Self { slots: &slots[..slots.len().min((1 << ID_BITS) - 1)], stock: Stock::default() }
    }

    /// Makes every object free. Threads must drop their caches.
    pub(super) fn reset(&self) {
        self.stock.used.store(0, Relaxed);
        self.stock.batches.store(0, Relaxed);
    }

    /// The most memory that has been in use since the reset.
    pub(super) fn peak_bytes(&self) -> usize {
        self.stock.used.load(Relaxed) as usize * size_of::<Slot<T>>()
    }

    #[inline]
    pub(super) fn at(&self, id: u32) -> Option<Ref<'m, T>> {
        self.slot(id).map(|slot| Ref { id, value: &slot.value })
    }

    /// An object with whatever its last user left in it.
    #[inline]
    pub(super) fn take(&self, cache: &mut Cache) -> Option<Ref<'m, T>> {
        if cache.count == 0 {
            self.refill(cache)?;
        }
        let (id, slot) = (cache.first, self.slot(cache.first)?);
        cache.first = slot.next.load(Relaxed);
        cache.count -= 1;
        Some(Ref { id, value: &slot.value })
    }

    #[inline]
    pub(super) fn give(&self, id: u32, cache: &mut Cache) {
        let Some(slot) = self.slot(id) else { return };
        if cache.count == BATCH {
            self.push_batch(cache.spare);
            *cache = Cache { first: 0, count: 0, spare: cache.first };
        }
        slot.next.store(cache.first, Relaxed);
        cache.first = id;
        cache.count += 1;
    }

    #[inline]
    fn slot(&self, id: u32) -> Option<&'m Slot<T>> {
        self.slots.get((id as usize).wrapping_sub(1))
    }

    #[cold]
    fn refill(&self, cache: &mut Cache) -> Option<()> {
        let first = match cache.spare {
            0 => self.pop_batch().or_else(|| self.fresh_batch())?,
            spare => spare,
        };
        *cache = Cache { first, count: BATCH, spare: 0 };
        Some(())
    }

    #[cold]
    fn push_batch(&self, first: u32) {
        let Some(slot) = self.slot(first) else { return };
        let push = |top: u64| {
            slot.next_batch.store(top as u32, Relaxed);
            Some(top >> 32 << 32 | u64::from(first))
        };
        self.stock.batches.fetch_update(Release, Relaxed, push).ok();
    }

    fn pop_batch(&self) -> Option<u32> {
        let pop = |top: u64| {
            let next = self.slot(top as u32)?.next_batch.load(Relaxed);
            Some(((top >> 32) + 1) << 32 | u64::from(next))
        };
        self.stock.batches.fetch_update(Acquire, Acquire, pop).ok().map(|top| top as u32)
    }

    fn fresh_batch(&self) -> Option<u32> {
        let grow =
            |used: u32| used.checked_add(BATCH).filter(|&to| to as usize <= self.slots.len());
        let first = self.stock.used.fetch_update(Relaxed, Relaxed, grow).ok()? + 1;
        for id in first..first + BATCH {
            self.slot(id)?.next.store(id + 1, Relaxed);
        }
        Some(first)
    }
}
