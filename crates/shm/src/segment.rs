//! A segment as an array of units, and checked links between the records in it.

use core::marker::PhantomData;
use core::num::NonZeroU32;
use core::sync::atomic::Ordering::{Acquire, Release};
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use core::{fmt, hash, iter, slice};

use crate::Header;

/// Records start at multiples of this many bytes, so that no two share a pair of cache lines.
pub const UNIT: usize = 128;

/// A record that can lie in shared memory.
///
/// # Safety
/// It is `repr(C)`, holds nothing but atomic integers, and needs no alignment above [`UNIT`].
pub unsafe trait Shared: Sync {}

// SAFETY: an atomic integer.
unsafe impl Shared for AtomicU8 {}
// SAFETY: an atomic integer.
unsafe impl Shared for AtomicU32 {}
// SAFETY: an atomic integer.
unsafe impl Shared for AtomicU64 {}
// SAFETY: an array adds nothing to its elements.
unsafe impl<T: Shared, const N: usize> Shared for [T; N] {}

/// Where a `T` lies in its segment, in units. It fits 24 bits.
pub struct Id<T>(NonZeroU32, PhantomData<fn() -> T>);

impl<T> Id<T> {
    /// `None` for zero, where the header lies.
    #[inline]
    pub fn new(unit: u32) -> Option<Self> {
        NonZeroU32::new(unit).map(|unit| Self(unit, PhantomData))
    }

    /// The number of its first unit.
    #[inline]
    pub fn get(self) -> u32 {
        self.0.get()
    }

    /// The reverse of [`Id::new`].
    #[inline]
    pub fn raw(id: Option<Self>) -> u32 {
        id.map_or(0, Self::get)
    }
}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Id<T> {}

impl<T> hash::Hash for Id<T> {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for Id<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// A field that may lead to a `T`. Setting it publishes what was written to the `T` before.
#[repr(transparent)]
pub struct Link<T>(AtomicU32, PhantomData<fn() -> T>);

impl<T> Link<T> {
    /// Where it leads.
    #[inline]
    pub fn get(&self) -> Option<Id<T>> {
        Id::new(self.0.load(Acquire))
    }

    /// Makes it lead to `id`.
    #[inline]
    pub fn set(&self, id: Option<Id<T>>) {
        self.0.store(Id::raw(id), Release);
    }

    /// Puts the record at `id`, whose own link is `next`, at the front of this list.
    pub fn push(&self, id: Id<T>, next: &Self) {
        next.set(self.get());
        self.set(Some(id));
    }
}

/// A view of one process's shared memory.
#[derive(Clone, Copy)]
pub struct Segment<'a>(&'a [AtomicU64]);

impl<'a> Segment<'a> {
    /// The longest segment, in bytes.
    pub const MAX_BYTES: usize = UNIT << 24;

    /// Views `bytes` bytes at `start`. `None` if they are misaligned or cannot hold a header.
    ///
    /// # Safety
    /// They stay mapped for `'a`, and this process touches them only through atomics. If the mapping
    /// is read-only, nothing that writes may be called.
    pub unsafe fn new(start: *const u8, bytes: usize) -> Option<Self> {
        let fits = start.addr().is_multiple_of(UNIT) && bytes >= size_of::<Header>();
        // SAFETY: aligned, as just checked; the caller answers for the rest.
        fits.then(|| Self(unsafe { slice::from_raw_parts(start.cast(), bytes / 8) }))
    }

    /// Its header. See [`Header::is_valid`].
    #[inline]
    pub fn header(self) -> &'a Header {
        // SAFETY: `new` checked size and alignment, and any bytes are a valid header.
        unsafe { &*self.0.as_ptr().cast() }
    }

    /// The record at `id`, if it lies within the view.
    #[inline]
    pub fn get<T: Shared>(self, id: Id<T>) -> Option<&'a T> {
        self.array(id, 1)?.first()
    }

    /// The record that `link` leads to.
    #[inline]
    pub fn follow<T: Shared>(self, link: &Link<T>) -> Option<&'a T> {
        self.get(link.get()?)
    }

    /// `length` records from `id` on, if they lie within the view.
    #[inline]
    pub fn array<T: Shared>(self, id: Id<T>, length: usize) -> Option<&'a [T]> {
        let start = id.get() as usize * UNIT;
        let fits = start.checked_add(length.checked_mul(size_of::<T>())?)? <= size_of_val(self.0);
        // SAFETY: in bounds and aligned to a unit, and any bytes are a valid `Shared`.
        fits.then(|| unsafe {
            slice::from_raw_parts(self.0.as_ptr().byte_add(start).cast(), length)
        })
    }

    /// Walks a list from `first`. Each record links to an older one, so a loop ends the walk. A
    /// first record beyond the view hides the whole list: look again with a longer view.
    pub fn list<T: Shared + 'a>(
        self,
        first: Option<Id<T>>,
        next: fn(&T) -> &Link<T>,
    ) -> impl Iterator<Item = (Id<T>, &'a T)> + use<'a, T> {
        let at = move |id| Some((id, self.get(id)?));
        iter::successors(first.and_then(at), move |&(id, record)| {
            next(record).get().filter(|older| older.get() < id.get()).and_then(at)
        })
    }
}

/// The writer's source of room in a segment.
pub trait Allocate {
    /// The segment.
    fn segment(&self) -> Segment<'_>;

    /// The first of `units` zeroed units, after all that were given out before.
    fn reserve(&self, units: usize) -> Option<u32>;

    /// `length` new records, all zero.
    fn array<T: Shared>(&self, length: usize) -> Option<(Id<T>, &[T])> {
        let id = Id::new(self.reserve(length.checked_mul(size_of::<T>())?.div_ceil(UNIT))?)?;
        Some((id, self.segment().array(id, length)?))
    }

    /// A new record, all zero.
    fn record<T: Shared>(&self) -> Option<(Id<T>, &T)> {
        self.array(1).and_then(|(id, records)| Some((id, records.first()?)))
    }
}

/// Adds to a total that has one writer, without the cost of a locked instruction.
#[inline]
pub(crate) fn add(total: &AtomicU64, amount: u64) {
    use core::sync::atomic::Ordering::Relaxed;
    total.store(total.load(Relaxed).wrapping_add(amount), Relaxed);
}

/// Makes the record that `link` is to lead to, if there is room.
#[cold]
#[inline(never)]
pub(crate) fn new_record<'a, T: Shared>(room: &'a impl Allocate, link: &Link<T>) -> Option<&'a T> {
    let (id, record) = room.record()?;
    link.set(Some(id));
    Some(record)
}
