//! Our own helper processes, which must hold nothing of the program's.

use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Resource, getrlimit};

use crate::inherited::Inherited;

/// A command that runs `program` in a session of its own, with no signal ignored or blocked, and
/// with no descriptor but stdin, stdout and stderr. Those are `/dev/null` until they are set.
pub fn detached(program: &Path) -> Command {
    detached_ignoring(program, &[])
}

/// Like [`detached`], but `signals` are ignored from its first instant.
pub(crate) fn detached_ignoring(program: &Path, signals: &[libc::c_int]) -> Command {
    let mut command = Command::new(program);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let clean = Inherited::ignoring(signals);
    // SAFETY: the closure makes only system calls, and closes nothing before the exec.
    unsafe {
        command.pre_exec(move || {
            rustix::process::setsid()?;
            if !close_range(3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) {
                for fd in 3..descriptor_limit() {
                    libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC);
                }
            }
            clean.restore();
            Ok(())
        })
    };
    command
}

/// Closes every descriptor except `kept`, which is not 0.
///
/// # Safety
/// Nothing may use or drop any other descriptor afterwards.
pub(crate) unsafe fn close_all_but(kept: RawFd) {
    // SAFETY: the caller is done with them.
    unsafe {
        if !(close_range(0, kept as u32 - 1, 0) && close_range(kept as u32 + 1, u32::MAX, 0)) {
            for fd in (0..descriptor_limit()).filter(|&fd| fd != kept) {
                libc::close(fd);
            }
        }
    }
}

/// Returns false before Linux 5.11, which lacks the call or its flag.
///
/// # Safety
/// Without `CLOSE_RANGE_CLOEXEC`, nothing may use or drop these descriptors afterwards.
unsafe fn close_range(first: u32, last: u32, flags: u32) -> bool {
    // SAFETY: passed on to the caller.
    unsafe { libc::syscall(libc::SYS_close_range, first, last, flags) == 0 }
}

/// Capped, since a limit can be a billion and each number costs a system call.
fn descriptor_limit() -> RawFd {
    getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 16) as RawFd
}
