//! The agent's side of a door.

use paradyn_shm::door::{Door, Knock};

use crate::sys::{self, call};

/// How a knock went.
pub enum Outcome {
    /// The daemon has looked.
    Answered,
    /// No daemon is there, or it has left meanwhile.
    Absent,
    /// It was too slow, or is another user's, or there was no descriptor to be had.
    Failed,
}

/// An instant on `CLOCK_MONOTONIC`, in nanoseconds.
#[derive(Clone, Copy)]
pub struct Deadline(u64);

impl Deadline {
    pub fn after(millis: u64) -> Self {
        Self(time(libc::CLOCK_MONOTONIC) + millis * 1_000_000)
    }

    pub fn has_passed(self) -> bool {
        self.left() == 0
    }

    fn left(self) -> u64 {
        self.0.saturating_sub(time(libc::CLOCK_MONOTONIC))
    }
}

/// What `clock` reads, in nanoseconds.
pub fn time(clock: libc::clockid_t) -> u64 {
    let mut time = [0_u64; 2];
    // SAFETY: it writes two words.
    unsafe { call(libc::SYS_clock_gettime, [clock as usize, &raw mut time as usize]) };
    time[0] * 1_000_000_000 + time[1]
}

/// Knocks, and waits for the answer.
pub fn knock(door: Door, knock: Knock, deadline: Deadline) -> Outcome {
    let Some(socket) = Socket::new() else { return Outcome::Failed };
    if socket.at(libc::SYS_connect, door).is_none() {
        return Outcome::Absent;
    }
    if !socket.is_own() {
        return Outcome::Failed;
    }
    let mut byte = knock as u8;
    let mut transfer = |number| {
        let flags = libc::MSG_NOSIGNAL as usize;
        // SAFETY: it reads or writes the one byte.
        unsafe { call(number, [socket.0, &raw mut byte as usize, 1, flags]) == Some(1) }
    };
    transfer(libc::SYS_sendto);
    match socket.wait(deadline) {
        true if transfer(libc::SYS_recvfrom) => Outcome::Answered,
        true => Outcome::Absent,
        false => Outcome::Failed,
    }
}

/// A Unix socket that never blocks.
pub struct Socket(pub usize);

impl Socket {
    fn new() -> Option<Self> {
        let kind = libc::SOCK_STREAM | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
        // SAFETY: it takes no pointer.
        unsafe { call(libc::SYS_socket, [libc::AF_UNIX as usize, kind as usize]) }.map(Self)
    }

    /// Takes `door`, unless another process has. Callers queue up until a daemon accepts them.
    pub fn listen(door: Door) -> Option<Self> {
        let socket = Self::new()?;
        socket.at(libc::SYS_bind, door)?;
        // SAFETY: it takes no pointer.
        unsafe { call(libc::SYS_listen, [socket.0, 4096]) }.map(|_| socket)
    }

    /// Connects or binds.
    fn at(&self, number: libc::c_long, door: Door) -> Option<usize> {
        let mut address = [0; 27];
        address[..2].copy_from_slice(&(libc::AF_UNIX as u16).to_ne_bytes());
        address[3..].copy_from_slice(&door.name());
        // SAFETY: it reads the address, of that length.
        unsafe { call(number, [self.0, &raw const address as usize, address.len()]) }
    }

    fn is_own(&self) -> bool {
        let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: 0 };
        let mut length = size_of_val(&peer) as libc::socklen_t;
        let (level, name) = (libc::SOL_SOCKET as usize, libc::SO_PEERCRED as usize);
        let (value, length) = (&raw mut peer as usize, &raw mut length as usize);
        // SAFETY: it writes within `peer` and `length`.
        unsafe {
            call(libc::SYS_getsockopt, [self.0, level, name, value, length]);
            call(libc::SYS_geteuid, []) == Some(peer.uid as usize)
        }
    }

    /// Whether it becomes readable, or is hung up, in time.
    fn wait(&self, deadline: Deadline) -> bool {
        while let left @ 1.. = deadline.left() {
            let mut polled = libc::pollfd { fd: self.0 as i32, events: libc::POLLIN, revents: 0 };
            let mut timeout = [left / 1_000_000_000, left % 1_000_000_000];
            let arguments = [&raw mut polled as usize, 1, &raw mut timeout as usize];
            // SAFETY: it writes within `polled` and `timeout`.
            match unsafe { call(libc::SYS_ppoll, arguments) } {
                Some(1) => return true,
                _ => sys::doze(),
            }
        }
        false
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        unsafe { call(libc::SYS_close, [self.0]) };
    }
}
