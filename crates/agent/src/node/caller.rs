//! The agent's side of a door.

use paradyn_shm::door::{Door, Knock, LastWords};

use crate::sys::{self, File, call};

/// How a knock went.
pub enum Outcome {
    /// The daemon has looked.
    Answered,
    /// No daemon is there, or it has left meanwhile.
    Absent,
    /// It is busy, and will find the knock.
    Late,
    /// It is another user's, or there was no descriptor to be had.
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
    socket.send(&[knock as u8]);
    if socket.wait(deadline) {
        let mut byte = 0_u8;
        // SAFETY: it writes one byte.
        let answer = unsafe { call(libc::SYS_recvfrom, [socket.0, &raw mut byte as usize, 1]) };
        return if answer == Some(1) { Outcome::Answered } else { Outcome::Absent };
    }
    if knock == Knock::Depart {
        socket.send(last_words().bytes().as_flattened());
    }
    Outcome::Late
}

fn last_words() -> LastWords {
    // SAFETY: zeros are a valid `rusage`, which the call fills.
    let usage = unsafe {
        let mut usage: libc::rusage = core::mem::zeroed();
        call(libc::SYS_getrusage, [libc::RUSAGE_SELF as usize, &raw mut usage as usize]);
        usage
    };
    // It begins with `rchar`, `wchar`, `syscr` and `syscw`.
    let (file, mut buffer) = (File::open(c"/proc/thread-self/io", libc::O_RDONLY), [0; 256]);
    let text = file.and_then(|file| str::from_utf8(file.read(&mut buffer)).ok());
    let mut io =
        text.unwrap_or_default().split_ascii_whitespace().filter_map(|it| it.parse::<u64>().ok());
    let mut next_two = || io.by_ref().take(2).sum();
    LastWords {
        io_bytes: next_two(),
        io_ops: next_two(),
        cpu: time(libc::CLOCK_PROCESS_CPUTIME_ID),
        system: (usage.ru_stime.tv_sec * 1_000_000 + usage.ru_stime.tv_usec) as u64 * 1000,
        page_faults: (usage.ru_minflt + usage.ru_majflt) as u64,
        context_switches: (usage.ru_nvcsw + usage.ru_nivcsw) as u64,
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

    fn send(&self, bytes: &[u8]) {
        let (start, flags) = (bytes.as_ptr() as usize, libc::MSG_NOSIGNAL as usize);
        // SAFETY: it reads `bytes`.
        unsafe { call(libc::SYS_sendto, [self.0, start, bytes.len(), flags]) };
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
