//! What this process was started with, noted before Rust's runtime changes it.
//!
//! Before `main`, the runtime ignores SIGPIPE and opens `/dev/null` on any standard descriptor that
//! is closed. The program must see neither.

use std::sync::OnceLock;

use libc::c_int;

use crate::signals::{self, SignalSet};

/// The state that a program would have had if it had been started in our place.
#[derive(Clone, Copy)]
pub(crate) struct Inherited {
    ignored: SignalSet,
    blocked: SignalSet,
    /// For stdin, stdout and stderr.
    closed: [bool; 3],
}

static AT_START: OnceLock<Inherited> = OnceLock::new();

#[used]
// SAFETY: the loader calls each pointer in this section once, before `main`. The function needs
// nothing of the runtime.
#[unsafe(link_section = ".init_array")]
static NOTE_AT_START: extern "C" fn() = {
    extern "C" fn note() {
        Inherited::at_start();
    }
    note
};

/// Whether this process was started with `signal` ignored, as SIGHUP is under `nohup`.
pub fn was_ignored(signal: c_int) -> bool {
    Inherited::at_start().ignored.contains(signal)
}

impl Inherited {
    pub fn at_start() -> Self {
        *AT_START.get_or_init(|| Self {
            ignored: signals::all().filter(|&signal| signals::is_ignored(signal)).collect(),
            blocked: SignalSet::from_iter([]).block(),
            // SAFETY: F_GETFD only looks the number up.
            closed: [0, 1, 2].map(|fd| unsafe { libc::fcntl(fd, libc::F_GETFD) } < 0),
        })
    }

    /// Nothing blocked or closed, and no other signal ignored.
    pub fn ignoring(signals: &[c_int]) -> Self {
        let ignored = signals.iter().copied().collect();
        Self { ignored, blocked: SignalSet::from_iter([]), closed: [false; 3] }
    }

    /// Puts this state in place.
    ///
    /// # Safety
    /// Only for a child between fork and exec, where nothing uses the standard descriptors again.
    pub unsafe fn restore(&self) {
        for signal in signals::all() {
            let action = if self.ignored.contains(signal) { libc::SIG_IGN } else { libc::SIG_DFL };
            // SAFETY: neither action runs any code. For SIGKILL and SIGSTOP the call just fails.
            unsafe { libc::signal(signal, action) };
        }
        for fd in (0..3).filter(|&fd| self.closed[fd as usize]) {
            // SAFETY: the caller is done with it.
            unsafe { libc::close(fd) };
        }
        self.blocked.block_only();
    }
}
