//! The daemon's side of its door, at which ranks knock. See [`paradyn_shm::door`].

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};

use paradyn_shm::door::{Door, Knock, LastWords};
use rustix::net::RecvFlags;

/// More callers than this wait in the kernel's queue.
const MOST_CALLERS: usize = 512;

#[derive(Debug)]
pub(super) struct Entrance {
    listener: UnixListener,
    /// Those that have yet to say why they call, and their process ids.
    silent: Vec<(UnixStream, u32)>,
    /// Those that wait for an answer.
    heard: Vec<(UnixStream, u32)>,
}

impl Entrance {
    pub fn bind(door: Door) -> io::Result<Self> {
        Self::new(UnixListener::bind_addr(&SocketAddr::from_abstract_name(door.name())?)?)
    }

    pub fn new(listener: UnixListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Ok(Self { listener, silent: Vec::new(), heard: Vec::new() })
    }

    pub fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let door = (self.silent.len() < MOST_CALLERS).then(|| self.listener.as_fd());
        door.into_iter().chain(self.silent.iter().map(|(stream, _)| stream.as_fd()))
    }

    /// Other users are hung up on.
    fn accept(&mut self) {
        for stream in self.listener.incoming().take(MOST_CALLERS - self.silent.len()) {
            let Ok(stream) = stream else { break };
            if let Ok(peer) = rustix::net::sockopt::socket_peercred(&stream)
                && peer.uid == rustix::process::geteuid()
                && stream.set_nonblocking(true).is_ok()
            {
                self.silent.push((stream, peer.pid.as_raw_pid() as u32));
            }
        }
    }

    /// The knocks that have come, each with its process.
    pub fn listen(&mut self) -> Vec<(Knock, u32)> {
        self.accept();
        let mut knocks = Vec::new();
        for (mut stream, pid) in std::mem::take(&mut self.silent) {
            let (mut byte, kinds) = ([0], [Knock::Arrive, Knock::Look, Knock::Depart]);
            if stream.read(&mut byte).is_err_and(|error| error.kind() == ErrorKind::WouldBlock) {
                self.silent.push((stream, pid));
            } else if let Some(knock) = kinds.into_iter().find(|&knock| [knock as u8] == byte) {
                knocks.push((knock, pid));
                self.heard.push((stream, pid));
            }
        }
        knocks
    }

    /// What process `pid`, which is gone, has left behind its knock, heard or not.
    pub fn last_words(&mut self, pid: u32) -> Option<LastWords> {
        self.accept();
        let mut own = self.silent.iter().chain(&self.heard).filter(|(_, caller)| *caller == pid);
        own.find_map(|(stream, _)| {
            let mut said = [0; 1 + size_of::<LastWords>()];
            let (length, _) = rustix::net::recv(stream, &mut said, RecvFlags::PEEK).ok()?;
            LastWords::parse(&said[length.checked_sub(size_of::<LastWords>())?..length])
        })
    }

    /// Lets all who have been heard go on.
    pub fn answer(&mut self) {
        self.heard.drain(..).for_each(|(mut stream, _)| drop(stream.write(&[0])));
    }
}
