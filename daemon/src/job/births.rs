//! Tells when the job cannot have new tasks, which spares most sweeps the search for them.

use std::fs::File;
use std::os::unix::fs::FileExt;

use paradyn_model::Nanos;

/// A search can miss a task while others end, so one is made this often whatever happens.
const SEARCH_PERIOD: Nanos = Nanos::from_millis(900);

/// Watches the last process or thread id that the kernel gave out.
#[derive(Debug)]
pub(crate) struct Births {
    last_id: Option<File>,
    /// At the two sweeps before. An id is given out a moment before its task shows.
    earlier: [Option<[u8; 16]>; 2],
    searched: Nanos,
}

impl Births {
    pub fn watch() -> Self {
        let last_id = File::open("/proc/sys/kernel/ns_last_pid").ok();
        Self { last_id, earlier: [None; 2], searched: Nanos::ZERO }
    }

    /// Whether the sweep that begins `now` must search for new tasks.
    pub fn call_for_search(&mut self, now: Nanos) -> bool {
        let mut text = [0; 16];
        let latest = self.last_id.as_ref().and_then(|file| file.read_at(&mut text, 0).ok());
        let latest = latest.map(|_| text);
        let is_quiet = latest.is_some() && self.earlier == [latest; 2];
        self.earlier = [self.earlier[1], latest];
        let must_search = !is_quiet || now >= self.searched + SEARCH_PERIOD;
        if must_search {
            self.searched = now;
        }
        must_search
    }
}
