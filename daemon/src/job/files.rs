//! A task's files in `/proc`, kept open while descriptors are plentiful.

use std::os::fd::OwnedFd;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use paradyn_model::Nanos;
use procfs_core::FromRead;
use rustix::buffer::spare_capacity;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

/// Each open file holds a page of the kernel's memory.
const MOST_KEPT: u64 = 4096;
/// Descriptors that are left for sockets, and for files that are opened for one read.
const RESERVE: u64 = 32;
/// Room for any of the files in one read, but for a long list of children or groups.
const CHUNK: usize = 4096;

static KEPT: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum File {
    Stat,
    Statm,
    Io,
    Schedstat,
    Status,
    Children,
}

const NAMES: [&str; 6] = ["stat", "statm", "io", "schedstat", "status", "children"];

/// Why a file could not be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unread {
    /// The task has been reaped.
    Gone,
    Failed(Errno),
}

impl From<Errno> for Unread {
    fn from(errno: Errno) -> Self {
        if matches!(errno, Errno::NOENT | Errno::SRCH) { Self::Gone } else { Self::Failed(errno) }
    }
}

/// The files of one task. Reading an open one again costs a fraction of opening it.
#[derive(Debug)]
pub(super) struct Files {
    folder: String,
    kept: [Option<Kept>; NAMES.len()],
}

#[derive(Debug)]
struct Kept(OwnedFd);

impl Kept {
    /// Most descriptors are left to the sources, which may need one for each thread.
    fn if_room(fd: OwnedFd) -> Option<Self> {
        static ROOM: LazyLock<u64> = LazyLock::new(|| {
            let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
            (limit.saturating_sub(RESERVE) / 4).min(MOST_KEPT)
        });
        (KEPT.load(Ordering::Relaxed) < *ROOM).then(|| {
            KEPT.fetch_add(1, Ordering::Relaxed);
            Self(fd)
        })
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        KEPT.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Files {
    pub fn in_folder(folder: String) -> Self {
        Self { folder, kept: Default::default() }
    }

    pub fn read(&mut self, file: File) -> Result<Vec<u8>, Unread> {
        let kept = &mut self.kept[file as usize];
        if let Some(Kept(fd)) = kept {
            return Ok(read_whole(fd, file)?);
        }
        let path = format!("{}/{}", self.folder, NAMES[file as usize]);
        let fd = rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?;
        let text = read_whole(&fd, file)?;
        *kept = Kept::if_room(fd);
        Ok(text)
    }

    pub fn parse<T: FromRead>(&mut self, file: File) -> Result<T, Unread> {
        T::from_read(self.read(file)?.as_slice()).map_err(|_| Unread::Failed(Errno::BADMSG))
    }

    pub fn close(&mut self) {
        self.kept = Default::default();
    }
}

fn read_whole(fd: &OwnedFd, file: File) -> Result<Vec<u8>, Errno> {
    let mut text = Vec::new();
    loop {
        text.reserve(CHUNK);
        let offset = text.len() as u64;
        let length = rustix::io::pread(fd, spare_capacity(&mut text), offset)?;
        // Only a list comes in pieces that are smaller than the room for them.
        if length == 0 || (length < CHUNK && file != File::Children) {
            return Ok(text);
        }
    }
}

/// A time from a `stat` file.
pub(super) fn from_ticks(ticks: u64) -> Nanos {
    Nanos(1_000_000_000 / rustix::param::clock_ticks_per_second()) * ticks
}
