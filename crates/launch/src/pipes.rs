//! The pipes and sockets that are the program's alone once it has started.
//!
//! Their other ends must notice when the program closes them. Other files are kept: closing one
//! would lift any lock that this process has on it.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileTypeExt;

use crate::family;

const DESCRIPTORS: &str = "/proc/self/fd";

pub(crate) struct Pipes(Vec<RawFd>);

impl Pipes {
    /// Those that a program would inherit from us, but for stderr, which we need too.
    pub fn inherited() -> Self {
        let is_pipe = |fd: &RawFd| {
            let kind = fs::metadata(format!("{DESCRIPTORS}/{fd}")).map(|file| file.file_type());
            kind.is_ok_and(|kind| kind.is_fifo() || kind.is_socket())
        };
        // SAFETY: F_GETFD only looks the number up.
        let survives_exec = |&fd: &RawFd| unsafe { libc::fcntl(fd, libc::F_GETFD) } == 0;
        let open = family::ids_in(DESCRIPTORS).into_iter().map(|fd| fd as RawFd);
        Self(
            open.filter(|&fd| fd != libc::STDERR_FILENO)
                .filter(survives_exec)
                .filter(is_pipe)
                .collect(),
        )
    }

    /// Puts `/dev/null` in the place of each.
    pub fn let_go(self) {
        let Ok(null) = File::options().read(true).write(true).open("/dev/null") else { return };
        for fd in self.0 {
            // SAFETY: the number stays open, and all that we open ourselves closes on exec.
            unsafe { libc::dup2(null.as_raw_fd(), fd) };
        }
    }
}
