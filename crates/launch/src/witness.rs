//! Tells a signal that was sent to the whole process group from one sent to the supervisor alone.
//!
//! The program shares our process group, so it has had the first kind already and must be passed
//! only the second. The kernel does not say which kind a signal was. So a small process in the same
//! group blocks every signal, and is asked whether it has the same one pending.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Duration;

use libc::c_int;
use rustix::event::PollFlags;
use rustix::io::retry_on_intr;
use rustix::net::{self, RecvFlags, SendFlags};

use crate::child::fork;
use crate::control::{socket_pair, wait};
use crate::signals::{self, SignalSet};
use crate::{helper, reap};

const PATIENCE: Duration = Duration::from_secs(2);

/// The witness. It ends when this is dropped, or when the supervisor dies.
pub(crate) struct Witness {
    pub pid: u32,
    socket: OwnedFd,
}

impl Witness {
    pub fn start() -> io::Result<Self> {
        let (socket, theirs) = socket_pair()?;
        // SAFETY: `answer` makes only system calls.
        let pid = unsafe { fork(|| answer(&theirs)) }?;
        Ok(Self { pid, socket })
    }

    /// Whether the witness was sent `signal` too, if it can still say. The kernel signals the
    /// younger members of a group first, so it is never asked too early.
    pub fn also_got(&self, signal: c_int) -> Option<bool> {
        net::send(&self.socket, &[signal as u8], SendFlags::DONTWAIT | SendFlags::NOSIGNAL).ok()?;
        let mut answer = [0];
        if !wait(self.socket.as_fd(), PollFlags::IN, PATIENCE) {
            // A late answer would be taken for that to the next question.
            net::shutdown(&self.socket, net::Shutdown::Both).ok();
        }
        let (length, _) = net::recv(&self.socket, &mut answer, RecvFlags::DONTWAIT).ok()?;
        (length == 1).then_some(answer == [1])
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        signals::send(self.pid as i32, libc::SIGKILL);
        reap::discard(self.pid);
    }
}

/// Runs in the witness, with every signal blocked.
fn answer(socket: &OwnedFd) {
    // Under the supervisor's name, `pkill` would signal both and look like the group.
    rustix::thread::set_name(c"signal-witness").ok();
    // SAFETY: nothing but `socket` is used from here on.
    unsafe { helper::close_all_but(socket.as_raw_fd()) };
    let mut question = [0];
    while let Ok((1, _)) = retry_on_intr(|| net::recv(socket, &mut question, RecvFlags::empty())) {
        let signal = c_int::from(question[0]);
        let got = SignalSet::from_iter([signal]).take_pending()
            // A stop and a continue each cancel the other while it is pending.
            || (signal == libc::SIGTSTP && SignalSet::pending().contains(libc::SIGCONT))
            || (signal == libc::SIGCONT && SignalSet::pending().contains(libc::SIGTSTP));
        net::send(socket, &[got.into()], SendFlags::NOSIGNAL).ok();
    }
}
