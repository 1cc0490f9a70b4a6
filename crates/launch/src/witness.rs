//! Tells a signal that was sent to the whole process group from one sent to the supervisor alone.
//!
//! The program shares our process group, so it has had the first kind already and must be passed
//! only the second. The kernel does not say which kind a signal was. So a small process in the same
//! group blocks every signal, and is asked whether it has the same one pending.
//!
//! It also wakes a supervisor that has stopped with the program, if the program goes on alone.

use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Duration;

use libc::c_int;
use rustix::event::PollFlags;
use rustix::fs::{Mode, OFlags};
use rustix::io::retry_on_intr;
use rustix::net::{self, RecvFlags, SendFlags};

use crate::child::fork;
use crate::control::{socket_pair, wait};
use crate::signals::{self, SignalSet};
use crate::{family, helper, reap};

const PATIENCE: Duration = Duration::from_secs(2);
/// How often it looks at a stopped program. The kernel tells only the parent that one goes on.
const WATCH_PERIOD: Duration = Duration::from_millis(50);

/// The first of the two numbers in a message. The second is a signal.
const ASK: i32 = 0;
/// The second is a thread, or 0 for none.
const WATCH: i32 = 1;

/// The witness. It ends when this is dropped, or when the supervisor dies.
pub(crate) struct Witness {
    pub pid: u32,
    socket: OwnedFd,
}

impl Witness {
    pub fn start() -> io::Result<Self> {
        let (socket, theirs) = socket_pair()?;
        let supervisor = std::process::id() as i32;
        // SAFETY: `answer` makes only system calls.
        let pid = unsafe { fork(|| answer(&theirs, supervisor)) }?;
        Ok(Self { pid, socket })
    }

    /// Whether the witness was sent `signal` too, if it can still say. The kernel signals the
    /// younger members of a group first, so it is never asked too early.
    pub fn also_got(&self, signal: c_int) -> Option<bool> {
        self.send([ASK, signal])?;
        let mut answer = [0];
        if !wait(self.socket.as_fd(), PollFlags::IN, PATIENCE) {
            // A late answer would be taken for that to the next question.
            net::shutdown(&self.socket, net::Shutdown::Both).ok();
        }
        let (length, _) = net::recv(&self.socket, &mut answer, RecvFlags::DONTWAIT).ok()?;
        (length == 1).then_some(answer == [1])
    }

    /// Runs `stop`, during which the witness sends us SIGCONT if process `pid` is not stopped.
    /// If the witness has gone, this does nothing and returns None.
    pub fn while_stopped(&self, pid: u32, stop: impl FnOnce()) -> Option<()> {
        // The first thread may be a zombie.
        let threads = family::ids_in(&format!("/proc/{pid}/task"));
        let thread = threads.into_iter().find(|&tid| is_stopped(tid as i32)).unwrap_or(pid);
        self.send([WATCH, thread as i32])?;
        stop();
        self.send([WATCH, 0]);
        Some(())
    }

    fn send(&self, message: [i32; 2]) -> Option<usize> {
        let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
        net::send(&self.socket, message.map(i32::to_ne_bytes).as_flattened(), flags).ok()
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        signals::send(self.pid as i32, libc::SIGKILL);
        reap::discard(self.pid);
    }
}

/// Runs in the witness, with every signal blocked.
fn answer(socket: &OwnedFd, supervisor: i32) {
    // Under the supervisor's name, `pkill` would signal both and look like the group.
    rustix::thread::set_name(c"signal-witness").ok();
    // SAFETY: nothing but `socket` is used from here on.
    unsafe { helper::close_all_but(socket.as_raw_fd()) };
    let mut message = [[0; 4]; 2];
    while let Ok((8, _)) =
        retry_on_intr(|| net::recv(socket, message.as_flattened_mut(), RecvFlags::empty()))
    {
        match message.map(i32::from_ne_bytes) {
            [ASK, signal] => {
                net::send(socket, &[got(signal).into()], SendFlags::NOSIGNAL).ok();
            }
            // Over and over, since the supervisor may not have stopped yet.
            [_, thread] => {
                while thread != 0 && !wait(socket.as_fd(), PollFlags::IN, WATCH_PERIOD) {
                    if !is_stopped(thread) {
                        signals::send(supervisor, libc::SIGCONT);
                    }
                }
            }
        }
    }
}

fn got(signal: c_int) -> bool {
    SignalSet::from_iter([signal]).take_pending()
        // A stop and a continue each cancel the other while it is pending.
        || (signal == libc::SIGTSTP && SignalSet::pending().contains(libc::SIGCONT))
        || (signal == libc::SIGCONT && SignalSet::pending().contains(libc::SIGTSTP))
}

/// Whether a signal or a debugger has stopped thread `tid`. This does not allocate.
fn is_stopped(tid: i32) -> bool {
    let state = || {
        let (mut path, mut stat) = ([0; 48], [0; 64]);
        write!(&mut path[..], "/proc/{tid}/task/{tid}/stat").ok()?;
        let path = std::ffi::CStr::from_bytes_until_nul(&path).ok()?;
        let file = rustix::fs::open(path, OFlags::CLOEXEC, Mode::empty()).ok()?;
        rustix::io::read(file, &mut stat).ok()?;
        stat.get(stat.iter().rposition(|&byte| byte == b')')? + 2).copied()
    };
    matches!(state(), Some(b'T' | b't'))
}
