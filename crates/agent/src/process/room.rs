//! Making a segment, and giving out room in it.

use core::ffi::CStr;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use paradyn_shm::{Allocate, Header, Note, Segment, UNIT};

use crate::sys::{self, File, PAGE};

/// Pages are provided this many bytes at a time.
const STEP: usize = 4 * PAGE;

/// A segment, of which the front is in use. Any thread can take room, without a lock.
pub struct Room {
    segment: Segment<'static>,
    start: usize,
    bytes: usize,
    /// In bytes from the start: what is given out, what has pages, and what can have them.
    used: AtomicUsize,
    provided: AtomicUsize,
    limit: AtomicUsize,
}

impl Room {
    /// Makes the file at `path`, with up to `bytes` of room.
    pub fn create(path: &CStr, bytes: u64) -> Option<Self> {
        let file = File::open(path, libc::O_RDWR | libc::O_CREAT | libc::O_EXCL)?;
        // A longer file would raise SIGXFSZ, and the program needs its address space.
        let allowed = sys::limit(libc::RLIMIT_FSIZE).min(sys::limit(libc::RLIMIT_AS) / 64);
        let bytes = (bytes.min(allowed) as usize).min(Segment::MAX_BYTES) / STEP * STEP;
        file.claim(bytes)?;
        let start = file.map(bytes, libc::PROT_READ | libc::PROT_WRITE)?;
        // SAFETY: it is mapped for good, and reached only through the segment.
        let segment = unsafe { Segment::new(start, bytes) }?;
        let (start, used) = (start.expose_provenance(), size_of::<Header>().next_multiple_of(UNIT));
        let (used, provided, limit) = (used.into(), 0.into(), bytes.into());
        let room = Self { segment, start, bytes, used, provided, limit };
        room.provide(STEP).then_some(room)
    }

    /// Lets go of the file. What still points into the segment then writes to private memory.
    pub fn abandon(&self) {
        // SAFETY: the mapping is ours, and any bytes are valid in a segment.
        unsafe { sys::blank(core::ptr::with_exposed_provenance(self.start), self.bytes) };
    }

    fn provide(&self, end: usize) -> bool {
        let pages = self.provided.load(Relaxed)..end.next_multiple_of(STEP);
        for page in pages.step_by(PAGE) {
            if !sys::provide(self.start + page) {
                self.limit.fetch_min(page, Relaxed);
                return end <= page;
            }
            self.provided.fetch_max(page + PAGE, Relaxed);
        }
        true
    }
}

impl Allocate for Room {
    #[inline]
    fn segment(&self) -> Segment<'_> {
        self.segment
    }

    fn reserve(&self, units: usize) -> Option<u32> {
        let bytes = units.checked_mul(UNIT)?;
        // Rings and graphs must leave room for accounts.
        let spare = if bytes > STEP { self.bytes / 8 } else { 0 };
        let start = self.used.try_update(Relaxed, Relaxed, |used| {
            let end = used.checked_add(bytes)?;
            (end.saturating_add(spare) <= self.limit.load(Relaxed) && self.provide(end))
                .then_some(end)
        });
        if start.is_err() {
            self.segment.header().note(Note::Full);
        }
        Some((start.ok()? / UNIT) as u32)
    }
}
