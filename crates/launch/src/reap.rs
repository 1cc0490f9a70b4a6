//! Waits for children, and takes their final figures from the kernel.

use std::fs::File;
use std::io::Read;
use std::mem;

use procfs_core::FromRead;
use procfs_core::process::Io;
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, WaitIdStatus, waitid};

use crate::control::Usage;
use crate::{Exit, family};

/// How often to try for a reading that no other thread of ours disturbs.
const TRIES: usize = 1000;

/// What a child is doing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum State {
    Running,
    Stopped,
    /// It has ended, and is not yet reaped.
    Ended,
}

/// The state of child `pid`. Asking changes nothing.
pub(crate) fn state(pid: u32) -> State {
    let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    match wait(pid, options | WaitIdOptions::EXITED) {
        Ok(None) => State::Running,
        Ok(Some(status)) if status.stopped() => State::Stopped,
        Ok(Some(_)) | Err(_) => State::Ended,
    }
}

/// Waits for child `pid`, whose figures are of no interest.
pub(crate) fn discard(pid: u32) {
    wait(pid, WaitIdOptions::EXITED).ok();
}

fn wait(pid: u32, options: WaitIdOptions) -> rustix::io::Result<Option<WaitIdStatus>> {
    let pid = Pid::from_raw(pid as i32).ok_or(rustix::io::Errno::CHILD)?;
    retry_on_intr(|| waitid(WaitId::Pid(pid), options))
}

/// Reaps child `pid`, which has ended.
///
/// `rusage` has no count of bytes, and an ordinary user may not open a zombie's `io`. But reaping
/// adds the child's I/O to ours, so the difference that it makes is the child's.
pub(crate) fn reap(pid: u32) -> std::io::Result<(Exit, Usage)> {
    let before = io_of_the_dead();
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers are valid for the call.
    let usage = unsafe {
        let mut usage: libc::rusage = mem::zeroed();
        if libc::wait4(pid as i32, &mut status, 0, &mut usage) < 0 {
            return Err(std::io::Error::last_os_error());
        }
        usage
    };
    let io = before.zip(io_of_the_dead()).and_then(|(before, after)| after.less(before));
    let nanos =
        |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000;
    let usage = Usage {
        user: nanos(usage.ru_utime),
        system: nanos(usage.ru_stime),
        page_faults: (usage.ru_minflt + usage.ru_majflt) as u64,
        context_switches: (usage.ru_nvcsw + usage.ru_nivcsw) as u64,
        io_ops: io.map_or(0, |io| io.ops),
        io_bytes: io.map_or(0, |io| io.bytes),
        io_missing: io.is_none(),
    };
    Ok((Exit::from_wait_status(status), usage))
}

#[derive(Clone, Copy, PartialEq)]
struct Moved {
    ops: u64,
    bytes: u64,
}

impl Moved {
    fn less(self, part: Self) -> Option<Self> {
        let (ops, bytes) = (self.ops.checked_sub(part.ops)?, self.bytes.checked_sub(part.bytes)?);
        Some(Self { ops, bytes })
    }
}

/// This process's I/O less that of its living threads: what it has taken over from the dead.
fn io_of_the_dead() -> Option<Moved> {
    let me = rustix::thread::gettid().as_raw_pid() as u32;
    let other_threads = || -> Vec<Moved> {
        let others = family::ids_in("/proc/self/task").into_iter().filter(|&tid| tid != me);
        others.filter_map(|tid| Some(read_io(&format!("/proc/self/task/{tid}/io"))?.0)).collect()
    };
    for _ in 0..TRIES {
        let others = other_threads();
        let (mine, that_read) = read_io("/proc/thread-self/io")?;
        let (whole, _) = read_io("/proc/self/io")?;
        if others == other_threads() {
            return others.into_iter().chain([mine, that_read]).try_fold(whole, Moved::less);
        }
    }
    None
}

/// The figures in an `io` file, and what reading it has since added to this thread's.
fn read_io(path: &str) -> Option<(Moved, Moved)> {
    let mut text = [0; 512];
    let length = File::open(path).ok()?.read(&mut text).ok()?;
    let io = Io::from_read(&text[..length]).ok()?;
    let figures = Moved { ops: io.syscr + io.syscw, bytes: io.rchar + io.wchar };
    Some((figures, Moved { ops: 1, bytes: length as u64 }))
}
