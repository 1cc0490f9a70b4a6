//! How a program ended.

use rustix::process::{DumpableBehavior, set_dumpable_behavior};

use crate::signals;

/// How a program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// It exited with this status.
    Code(i32),
    /// It died of this signal.
    Signal(i32),
}

impl Exit {
    /// The status that a shell would give: 128 plus the number, for a signal.
    pub fn code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => 128 + signal,
        }
    }

    /// Ends this process in the same way, but never with a core dump, which could replace the
    /// program's.
    pub fn imitate(self) -> ! {
        if let Self::Signal(signal) = self {
            set_dumpable_behavior(DumpableBehavior::NotDumpable).ok();
            signals::raise_with_default_action(signal, || true);
        }
        std::process::exit(self.code())
    }

    pub(crate) fn from_wait_status(status: i32) -> Self {
        if libc::WIFSIGNALED(status) {
            Self::Signal(libc::WTERMSIG(status))
        } else {
            Self::Code(libc::WEXITSTATUS(status))
        }
    }
}
