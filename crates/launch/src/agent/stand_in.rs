//! An empty library for 32-bit programs, whose loader would complain of the agent on their stderr.
//!
//! The loader replaces `$PLATFORM` in a path with its name for the processor, so one `LD_PRELOAD`
//! can lead each program to a library of its own class.

use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use object::elf;
use paradyn_shm::LIBRARY;

use super::library::{install, make_folder};

const LOADER: &str = "/lib/ld-linux.so.2";
/// glibc's other names for x86 processors, and the folder that serves each.
const PLATFORMS: [(&str, &str); 4] =
    [("x86_64", "."), ("haswell", "."), ("xeon_phi", "."), ("i586", "i686")];

/// If this machine can run 32-bit programs, adds the stand-in to the agent's `folder`, and returns
/// the path that serves both classes.
pub fn add_if_needed(folder: &Path) -> io::Result<Option<PathBuf>> {
    if !cfg!(target_arch = "x86_64") || !Path::new(LOADER).exists() {
        return Ok(None);
    }
    make_folder(&folder.join("i686"))?;
    install(&folder.join("i686").join(LIBRARY), &empty_library())?;
    for (platform, served_by) in PLATFORMS {
        match symlink(served_by, folder.join(platform)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    Ok(Some(folder.join("$PLATFORM").join(LIBRARY)))
}

/// The least that the loader accepts: a header, three segments, and empty tables of symbols and names.
fn empty_library() -> Vec<u8> {
    const HEADER: u32 = 52;
    const SEGMENT: u32 = 32;
    const DYNAMIC: u32 = HEADER + 3 * SEGMENT;
    const TABLES: u32 = DYNAMIC + 24;
    const END: u32 = TABLES + 16;
    let halves = |low: u32, high: u32| high << 16 | low;
    let segment = |kind: elf::ProgramType, start, end: u32| {
        let (size, access) = (end - start, (elf::PF_R | elf::PF_W).0);
        [kind.0, start, start, start, size, size, access, if start == 0 { 4096 } else { 4 }]
    };
    // 32 bits, little-endian, version 1.
    let identity = [u32::from_le_bytes(elf::ELFMAG), 0x01_01_01, 0, 0];
    let kind = halves(elf::ET_DYN.0.into(), elf::EM_386.0.into());
    let words: [&[u32]; 7] = [
        &identity,
        &[kind, 1, 0, HEADER, 0, 0, halves(HEADER, SEGMENT), halves(3, 0), 0],
        &segment(elf::PT_LOAD, 0, END),
        &segment(elf::PT_DYNAMIC, DYNAMIC, TABLES),
        &segment(elf::PT_GNU_STACK, 0, 0),
        &[elf::DT_SYMTAB.0 as u32, TABLES, elf::DT_STRTAB.0 as u32, TABLES, 0, 0],
        &[0; 4],
    ];
    words.concat().into_iter().flat_map(u32::to_le_bytes).collect()
}
