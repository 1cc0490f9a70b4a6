//! What a supervisor and its daemon tell each other, over a socket that is the daemon's stdin.

use std::ffi::OsString;
use std::io;
use std::marker::PhantomData;
use std::ops::AddAssign;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The longest message, in bytes.
const MAX_MESSAGE: usize = 8192;

/// From the supervisor, in the order in which they come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum News {
    /// The command's process exists, and waits before its exec until [`Answer::Ready`].
    Held {
        /// The process.
        pid: u32,
        /// The file name of the program that it will run.
        name: String,
        /// The supervisor's process id. Orphans of the job become its children.
        supervisor: u32,
        /// Those of its children that are not part of the job.
        spare: Vec<u32>,
        /// What has become of the agent.
        preload: Preload,
    },
    /// The process is about to be let go.
    Released,
    /// Its exec has succeeded.
    Running,
    /// The sum over all the orphans reaped so far. One may be left out, since the next replaces it.
    Reaped(Usage),
    /// The command has ended. It is not reaped until [`Answer::Seen`], so it can still be read.
    Ended,
    /// The command has been reaped, and the job is over.
    Finished {
        /// The command, with the descendants that it reaped.
        command: Usage,
        /// That, plus all the orphans.
        all: Usage,
    },
}

/// Whether the command will have the agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preload {
    /// The path of the agent's [`crate::agent::Folder`], or why there is no agent, and the fix.
    pub folder: Result<OsString, String>,
    /// Whether the command is linked statically, so that only its descendants can have it.
    pub is_static: bool,
}

/// From the daemon.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    /// The first collections have begun.
    Ready,
    /// The command's remains have been read.
    Seen,
    /// The daemon gives up, for this reason.
    Failed(String),
}

/// The kernel's final figures for reaped processes, with everything that they had reaped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Nanoseconds of CPU time in user mode.
    pub user: u64,
    /// Nanoseconds of CPU time in the kernel.
    pub system: u64,
    /// Minor and major page faults.
    pub page_faults: u64,
    /// Voluntary and forced context switches.
    pub context_switches: u64,
    /// Read and write calls.
    pub io_ops: u64,
    /// Bytes that those calls moved.
    pub io_bytes: u64,
    /// Whether the I/O figures leave out a process, because they could not be read.
    pub io_missing: bool,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.user += other.user;
        self.system += other.system;
        self.page_faults += other.page_faults;
        self.context_switches += other.context_switches;
        self.io_ops += other.io_ops;
        self.io_bytes += other.io_bytes;
        self.io_missing |= other.io_missing;
    }
}

/// What waiting for a message gave.
#[derive(Debug, PartialEq)]
pub enum Received<T> {
    /// A message.
    Message(T),
    /// Nothing, in the time allowed.
    Nothing,
    /// The other end has gone.
    Closed,
}

/// One end of the socket, which sends `Out` and receives `In`. It never waits longer than it is
/// told to, and its traffic does not count as I/O in `/proc`.
#[derive(Debug)]
pub struct Channel<Out, In>(OwnedFd, PhantomData<fn(Out) -> In>);

impl<Out: Serialize, In: DeserializeOwned> Channel<Out, In> {
    /// Sends `message` if there is room for it within `patience`, and says whether there was.
    pub fn send(&self, message: &Out, patience: Duration) -> bool {
        let bytes = serde_json::to_vec(message).expect("the messages are plain data");
        let send = || net::send(&self.0, &bytes, SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
        match send() {
            Err(Errno::AGAIN) => wait(self.as_fd(), PollFlags::OUT, patience) && send().is_ok(),
            sent => sent.is_ok(),
        }
    }

    /// The next message, if one comes within `patience`.
    pub fn receive(&self, patience: Duration) -> Received<In> {
        if !wait(self.as_fd(), PollFlags::IN, patience) {
            return Received::Nothing;
        }
        let mut buffer = [0; MAX_MESSAGE];
        match net::recv(&self.0, &mut buffer, RecvFlags::DONTWAIT) {
            Ok((length, _)) => serde_json::from_slice(&buffer[..length])
                .map_or(Received::Closed, Received::Message),
            Err(Errno::AGAIN) => Received::Nothing,
            // The other end left messages unread. Those that it sent are still to be had.
            Err(Errno::CONNRESET) => self.receive(Duration::ZERO),
            Err(_) => Received::Closed,
        }
    }
}

impl<Out, In> From<OwnedFd> for Channel<Out, In> {
    fn from(socket: OwnedFd) -> Self {
        Self(socket, PhantomData)
    }
}

impl<Out, In> AsFd for Channel<Out, In> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Two connected sockets that keep messages apart and close on exec.
pub(crate) fn socket_pair() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?)
}

/// Whether `fd` becomes ready, or is hung up, within `patience`.
pub(crate) fn wait(fd: BorrowedFd<'_>, events: PollFlags, patience: Duration) -> bool {
    let deadline = Instant::now() + patience;
    loop {
        let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now())).ok();
        match rustix::event::poll(&mut [PollFd::new(&fd, events)], left.as_ref()) {
            Err(Errno::INTR) => {}
            ready => return ready == Ok(1),
        }
    }
}
