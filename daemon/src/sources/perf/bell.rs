//! Tells at once when a thread starts another, or a process.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use memmap2::{MmapOptions, MmapRaw};
use perf_event_open_sys::bindings as sys;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::event::{Event, software_event};

/// Becomes readable when its thread starts a task. It stays so once the thread has ended.
pub struct Bell {
    event: Event,
    /// Read-only, so that the kernel writes on without waiting for a reader.
    _ring: MmapRaw,
}

impl Bell {
    pub fn on(tid: u32) -> Option<Self> {
        let mut attributes = software_event(sys::PERF_COUNT_SW_DUMMY);
        attributes.set_task(1);
        attributes.set_watermark(1);
        attributes.__bindgen_anon_2.wakeup_watermark = 1;
        let event = Event::try_open(attributes, tid, None).ok()?;
        let mut options = MmapOptions::new();
        options.len(2 * rustix::param::page_size());
        let ring = options.map_raw_read_only(event.as_fd().as_raw_fd()).ok()?;
        Some(Self { event, _ring: ring })
    }

    pub fn alarm(&self) -> BorrowedFd<'_> {
        self.event.as_fd()
    }

    /// Silences it, and says whether it can ring again.
    pub fn reset(&self) -> bool {
        let mut polled = [PollFd::new(&self.event, PollFlags::IN)];
        poll(&mut polled, Some(&Timespec::default())).ok();
        !polled[0].revents().contains(PollFlags::HUP)
    }
}
