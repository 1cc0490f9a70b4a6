//! The buffers through which the kernel delivers records, one for each CPU.

#![allow(unsafe_code)]

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::offset_of;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::slice;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings::perf_event_mmap_page as ControlPage;

use super::{Event, PerfError, Record, Settings, record};

/// Room for the bursts of mapping records with which programs start.
const MIN_WANTED_BYTES: usize = 256 << 10;
/// For all CPUs together, unless that would make a ring smaller than the above.
const MAX_WANTED_BYTES: usize = 64 << 20;
/// How long a ring should last without being read.
const WANTED_SPAN: Duration = Duration::from_millis(300);
/// An upper bound on a sample without its stack.
const SAMPLE_BYTES: usize = 320;
/// Stack copies are shortened until a ring holds about this many.
const MIN_SAMPLES: usize = 8;

pub struct Rings {
    rings: Vec<Ring>,
    settings: Settings,
    /// Holds a record that wraps around the end of its ring.
    joined: Vec<u8>,
}

impl Rings {
    /// Rings as large as `settings` call for, or as the locked memory allows.
    pub fn open(cpus: &[u32], mut settings: Settings) -> Result<Self, PerfError> {
        let samples = WANTED_SPAN.div_duration_f64(settings.trigger.pause()) as usize;
        let wanted = (samples * (settings.stack_bytes as usize + SAMPLE_BYTES)).next_power_of_two();
        let most = (MAX_WANTED_BYTES / cpus.len().next_power_of_two()).min(MAX_WANTED_BYTES / 8);
        let (rings, bytes) = Ring::open_all(cpus, wanted.min(most).max(MIN_WANTED_BYTES))?;
        settings.stack_bytes = settings.stack_bytes.min((bytes / MIN_SAMPLES) as u32);
        Ok(Self { rings, settings, joined: Vec::new() })
    }

    /// Samples `thread` on every CPU, for as long as the result is kept.
    pub fn sample(&self, thread: u32) -> Result<Vec<Event>, PerfError> {
        let open = |ring: &Ring| Event::sampling(thread, ring.cpu, self.settings, &ring.owner);
        self.rings.iter().map(open).collect()
    }

    /// Descriptors that become readable whenever a quarter of a ring has been written.
    pub fn alarms(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.rings.iter().map(Ring::alarm)
    }

    /// How long samples take, at the least, to fill a ring.
    pub fn span(&self) -> Duration {
        let samples = self.bytes_each() / (self.settings.stack_bytes as usize + SAMPLE_BYTES);
        self.settings.trigger.pause() * samples as u32
    }

    /// The settings in force, whose stack copies can be shorter than those asked for.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    pub fn bytes_each(&self) -> usize {
        self.rings.first().map_or(0, |ring| ring.bytes)
    }

    /// Hands over records in the order of their times, each with the index of its ring.
    pub fn drain(&mut self, mut take: impl FnMut(usize, Record)) {
        // Whatever a record depends on was written before its time. So after a first look has
        // found the latest time, a second look sees all that records up to that time depend on.
        let Some(horizon) = self.rings.iter().filter_map(Ring::latest_time).max() else { return };
        let heads: Vec<_> = self.rings.iter().map(Ring::head).collect();
        let after_horizon = SystemTime::now();
        let next = |ring: &Ring, index: usize| {
            let (_, time) = ring.size_and_time(ring.tail, heads[index])?;
            (time <= horizon).then_some(Reverse((time, index)))
        };
        let rings = self.rings.iter().enumerate();
        let mut queue: BinaryHeap<_> =
            rings.filter_map(|(index, ring)| next(ring, index)).collect();
        while let Some(Reverse((time, index))) = queue.pop() {
            let ring = &mut self.rings[index];
            ring.pop(heads[index], &mut self.joined, |bytes| {
                let Some(mut record) = Record::parse(bytes) else { return };
                if let Record::Mapped { mapping, .. } = &mut record {
                    mapping.made_by =
                        after_horizon.checked_sub(Duration::from_nanos(horizon - time));
                }
                take(index, record);
            });
            queue.extend(next(ring, index));
        }
    }
}

/// Positions count bytes from the ring's creation. The kernel writes from the head onwards and
/// leaves alone what lies between the tail and the head.
pub(super) struct Ring {
    /// A control page, then the data.
    map: MmapRaw,
    /// Of the data: a power of two.
    bytes: usize,
    tail: u64,
    pub cpu: u32,
    pub owner: Event,
}

impl Ring {
    /// A ring for each CPU, and their size: `bytes`, or what the locked memory allows. That depends
    /// on the user's other processes, so the only way to learn it is to try.
    pub fn open_all(cpus: &[u32], mut bytes: usize) -> Result<(Vec<Self>, usize), PerfError> {
        loop {
            match cpus.iter().map(|&cpu| Self::open(cpu, bytes)).collect() {
                Ok(rings) => return Ok((rings, bytes)),
                Err(PerfError::LockedMemory) if bytes > rustix::param::page_size() => bytes /= 2,
                Err(error) => return Err(error),
            }
        }
    }

    pub fn alarm(&self) -> BorrowedFd<'_> {
        self.owner.as_fd()
    }

    /// Hands over the records that it holds now.
    pub fn drain(&mut self, joined: &mut Vec<u8>, mut take: impl FnMut(Record)) {
        let head = self.head();
        while self.size_and_time(self.tail, head).is_some() {
            self.pop(head, joined, |bytes| Record::parse(bytes).into_iter().for_each(&mut take));
        }
    }

    fn open(cpu: u32, bytes: usize) -> Result<Self, PerfError> {
        let owner = Event::ring_owner(cpu, (bytes / 4) as u32)?;
        let length = rustix::param::page_size() + bytes;
        match MmapOptions::new().len(length).map_raw(owner.as_fd().as_raw_fd()) {
            Ok(map) => Ok(Self { map, bytes, tail: 0, cpu, owner }),
            Err(error) => Err(match error.raw_os_error() {
                Some(libc::EPERM | libc::ENOMEM) => PerfError::LockedMemory,
                _ => error.into(),
            }),
        }
    }

    fn control(&self, offset: usize) -> &AtomicU64 {
        // SAFETY: the offset is that of an aligned 64-bit field of the control page, which is mapped
        // for as long as `self` lives and which the kernel accesses atomically too.
        unsafe { AtomicU64::from_ptr(self.map.as_mut_ptr().add(offset).cast()) }
    }

    fn head(&self) -> u64 {
        self.control(offset_of!(ControlPage, data_head)).load(Ordering::Acquire)
    }

    /// Up to `length` bytes at `position`: fewer where the ring wraps or at `head`.
    fn contiguous(&self, position: u64, length: usize, head: u64) -> &[u8] {
        let start = position as usize & (self.bytes - 1);
        let length = length.min(self.bytes - start).min(head.saturating_sub(position) as usize);
        let offset = self.map.len() - self.bytes + start;
        // SAFETY: the range is inside the mapping, and between the tail and a head that was read
        // with `Acquire`. The tail moves only through `&mut self`, so the kernel will not write here.
        unsafe { slice::from_raw_parts(self.map.as_ptr().add(offset), length) }
    }

    /// Of the record at `position`. Records are aligned, so no field of theirs wraps.
    fn size_and_time(&self, position: u64, head: u64) -> Option<(usize, u64)> {
        let word = |offset| self.contiguous(position + offset as u64, 8, head).first_chunk();
        let &[a, b, c, d, _, _, e, f] = word(0)?;
        let (kind, size) = (u32::from_ne_bytes([a, b, c, d]), u16::from_ne_bytes([e, f]).into());
        (size > 0).then_some((size, u64::from_ne_bytes(*word(record::time_offset(kind, size))?)))
    }

    fn latest_time(&self) -> Option<u64> {
        let (mut position, head) = (self.tail, self.head());
        let times = std::iter::from_fn(|| {
            let (size, time) = self.size_and_time(position, head)?;
            position += size as u64;
            Some(time)
        });
        times.max()
    }

    /// Shows the oldest record to `read`, then frees its room.
    fn pop(&mut self, head: u64, joined: &mut Vec<u8>, read: impl FnOnce(&[u8])) {
        let Some((size, _)) = self.size_and_time(self.tail, head) else { return };
        let first = self.contiguous(self.tail, size, head);
        if first.len() == size {
            read(first);
        } else {
            let rest = self.contiguous(self.tail + first.len() as u64, size - first.len(), head);
            joined.clear();
            joined.extend_from_slice(first);
            joined.extend_from_slice(rest);
            read(joined);
        }
        self.tail += size as u64;
        self.control(offset_of!(ControlPage, data_tail)).store(self.tail, Ordering::Release);
    }
}
