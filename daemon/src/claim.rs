//! Keeps two daemons of one front end from counting the same process.
//!
//! A daemon locks one byte for each process that it was given, in the folder of the front end's
//! socket. That leaves no file behind, and the kernel lifts the locks however the daemon ends.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use paradyn_launch::family;

/// A byte's offset has the pid in its low bits, and above them part of the socket's inode number.
const PID_BITS: u32 = 22;
/// Two daemons that start together each see the other's claim. After a random pause, one wins.
const TRIES: usize = 4;
const LONGEST_PAUSE_MS: u64 = 40;

/// Why a daemon must not join.
#[derive(Debug, thiserror::Error)]
#[error(
    "another daemon of this front end already measures process {0} with its descendants, and no \
     process may count twice: choose others, or another front end"
)]
pub(crate) struct AlreadyMeasured(u32);

/// The sole right to report on some processes to one front end, until it is dropped.
pub(crate) struct Claim {
    folder: File,
    first_byte: i64,
}

impl Claim {
    /// Claims `pids` and their descendants. None if the folder of `socket` cannot be read.
    pub async fn stake(socket: &Path, pids: &[u32]) -> Result<Option<Self>, AlreadyMeasured> {
        for _ in 1..TRIES {
            if let Ok(claim) = Self::try_once(socket, pids) {
                return Ok(claim);
            }
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..LONGEST_PAUSE_MS))).await;
        }
        Self::try_once(socket, pids)
    }

    fn try_once(socket: &Path, pids: &[u32]) -> Result<Option<Self>, AlreadyMeasured> {
        let Some(claim) = Self::open(socket) else { return Ok(None) };
        for &pid in pids {
            claim.lock(libc::F_OFD_SETLK, libc::F_RDLCK, pid);
        }
        let is_taken =
            |&pid: &u32| claim.lock(libc::F_OFD_GETLK, libc::F_WRLCK, pid) == Some(libc::F_RDLCK);
        let relatives = |&pid: &u32| {
            [pid]
                .into_iter()
                .chain(family::ancestors_of(pid))
                .chain(family::descendants_of(pid, &[]))
        };
        match pids.iter().flat_map(relatives).find(is_taken) {
            Some(pid) => Err(AlreadyMeasured(pid)),
            None => Ok(Some(claim)),
        }
    }

    fn open(socket: &Path) -> Option<Self> {
        let socket = socket.canonicalize().ok()?;
        let first_byte = (socket.metadata().ok()?.ino() << PID_BITS) as i64 & i64::MAX;
        Some(Self { folder: File::open(socket.parent()?).ok()?, first_byte })
    }

    /// Sets or tests a lock on the byte of `pid`. A test gives the kind of another's lock there.
    #[allow(unsafe_code, reason = "rustix has no locks on part of a file")]
    fn lock(&self, command: i32, kind: i32, pid: u32) -> Option<i32> {
        let (l_type, l_whence) = (kind as i16, libc::SEEK_SET as i16);
        let l_start = self.first_byte | i64::from(pid);
        let mut lock = libc::flock { l_type, l_whence, l_start, l_len: 1, l_pid: 0 };
        // SAFETY: both commands take a pointer to a `flock`, which is valid for the call.
        let is_done = unsafe { libc::fcntl(self.folder.as_raw_fd(), command, &mut lock) } == 0;
        is_done.then_some(lock.l_type.into())
    }
}
