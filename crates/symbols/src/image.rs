//! The bytes of a binary, and whether they are still the ones that were loaded.

use std::fs::{self, File, Metadata};
use std::ops::Deref;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memmap2::Mmap;

use crate::{Mapping, truncation};

/// Tells apart files, and the contents that one file has had.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Version {
    device: u64,
    pub inode: u64,
    size: u64,
    pub modified: SystemTime,
}

impl Version {
    /// `None` for anything but a regular file: opening a device or a pipe can block.
    pub fn at(path: &Path) -> Option<Self> {
        Self::of(&fs::metadata(path).ok()?)
    }

    fn of(file: &Metadata) -> Option<Self> {
        let modified = file.modified().ok().filter(|_| file.is_file())?;
        Some(Self { device: file.dev(), inode: file.ino(), size: file.len(), modified })
    }
}

/// Holds no descriptor, yet outlives the deletion or replacement of its file. Touch the bytes only
/// inside [`Image::read`].
pub(crate) enum Image {
    File { map: Mmap, path: PathBuf, version: Version },
    Copied(Vec<u8>),
}

impl Image {
    pub fn open(path: &Path) -> Option<Self> {
        Self::open_through(path, Version::at(path)?, path)
    }

    /// `route` may lead through `/proc` and stop working; later checks look at `path`.
    #[allow(unsafe_code)]
    pub fn open_through(route: &Path, version: Version, path: &Path) -> Option<Self> {
        let file = File::open(route).ok()?;
        if Version::of(&file.metadata().ok()?)? != version {
            return None;
        }
        // SAFETY: another process can change the file. Its bytes only ever go to parsers that check
        // every bound, and `read` survives truncation and discards what came from a changed file.
        let map = unsafe { Mmap::map(&file) }.ok()?;
        Some(Self::File { map, path: path.to_owned(), version })
    }

    /// The code that the kernel maps into every 64-bit process, taken from this one.
    pub fn vdso() -> Option<Self> {
        let mappings = Mapping::of_process(std::process::id()).ok()?;
        let range = &mappings.iter().find(|mapping| mapping.is_vdso())?.range;
        let mut bytes = vec![0; (range.end - range.start) as usize];
        File::open("/proc/self/mem").ok()?.read_exact_at(&mut bytes, range.start).ok()?;
        Some(Self::Copied(bytes))
    }

    /// Gives the result of `read`, unless the file has been written to since it was opened.
    pub fn read<T>(&self, read: impl FnOnce() -> Option<T>) -> Option<T> {
        if self.is_overwritten() {
            return None;
        }
        truncation::guarded(read).filter(|_| !self.is_overwritten())
    }

    /// Another file at the same path is no harm: the mapping keeps the old one.
    pub fn is_overwritten(&self) -> bool {
        let Self::File { path, version, .. } = self else { return false };
        Version::at(path).is_some_and(|now| {
            (now.device, now.inode) == (version.device, version.inode) && now != *version
        })
    }
}

impl Deref for Image {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::File { map, .. } => map,
            Self::Copied(bytes) => bytes,
        }
    }
}
