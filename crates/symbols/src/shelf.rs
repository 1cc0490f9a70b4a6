//! Keeping the unpacked sections of the system's debug files for later runs.
//!
//! Unpacking the C library's takes longer than all else in a run of a few seconds.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::elf::{Elf, Section};
use crate::image::Image;

static SHELF: OnceLock<Shelf> = OnceLock::new();

/// Where unpacked sections are kept.
pub struct Shelf {
    /// Only those of files below this are, since a user's own change with every build.
    pub root: PathBuf,
    /// Gives a folder that nobody else can write to.
    pub folder: fn() -> Option<PathBuf>,
    /// Makes a file appear with all its contents, or not at all.
    pub write: fn(&Path, &[u8]) -> io::Result<()>,
}

impl Shelf {
    /// Has the whole process use it, unless it has one already.
    pub fn install(self) {
        SHELF.set(self).ok();
    }

    fn place(&self, elf: &Elf, section: &str) -> Option<PathBuf> {
        let Image::File { path, .. } = elf.image() else { return None };
        let id = elf.build_id().filter(|_| path.starts_with(&self.root))?;
        Some((self.folder)()?.join(crate::debug_file::digits(id) + section))
    }
}

/// The section of `elf` called `name`, which has `size` bytes once `unpack` has been at it.
pub(crate) fn unpacked(
    elf: &Elf,
    name: &str,
    size: u64,
    unpack: impl FnOnce() -> Option<Vec<u8>>,
) -> Option<Section> {
    let place = SHELF.get().and_then(|shelf| Some((shelf, shelf.place(elf, name)?)));
    let Some((shelf, path)) = place else { return unpack().map(Section::Unpacked) };
    if let Some(kept) = Image::open(&path).filter(|kept| kept.len() as u64 == size) {
        return Some(Section::InPlace(Arc::new(kept), 0..size as usize));
    }
    let bytes = unpack()?;
    (shelf.write)(&path, &bytes).ok();
    Some(Section::Unpacked(bytes))
}
