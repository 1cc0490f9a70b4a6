//! The agent's files, mapped.
//!
//! The program can shorten them. The engine runs under [`paradyn_symbols::guarded`], so what has
//! been cut off then reads as zeros.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::{MmapOptions, MmapRaw};
use paradyn_shm::{Control, Segment};
use rustix::fs::{Mode, OFlags};

/// Opens a file that the program may have replaced with a link or a pipe.
pub(super) fn open(path: &Path, access: OFlags) -> io::Result<File> {
    let flags = access | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

/// It holds no descriptor.
#[derive(Debug)]
pub(super) struct Mapped(MmapRaw);

impl Mapped {
    /// Fails for a file that is too short for a [`Control`], and so for any segment.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = open(path, OFlags::RDWR)?;
        let length = (file.metadata()?.len() as usize).min(Segment::MAX_BYTES);
        if length < size_of::<Control>() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(Self(MmapOptions::new().len(length).map_raw(&file)?))
    }

    /// The whole of it. A hole is touched only where the program has overwritten a link.
    pub fn segment(&self) -> Option<Segment<'_>> {
        // SAFETY: the mapping is writable, lives as long as `self`, and is reached only from here.
        unsafe { Segment::new(self.0.as_ptr(), self.0.len()) }
    }

    pub fn control(&self) -> &Control {
        // SAFETY: likewise. It is page-aligned and long enough, and any bytes are a valid `Control`.
        unsafe { &*self.0.as_ptr().cast() }
    }
}
