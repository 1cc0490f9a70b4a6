//! The source files that a binary was compiled from.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gimli::{Dwarf, Unit};

use super::{Sections, sections};
use crate::debug_file;
use crate::elf::{Elf, Reader};

/// The paths in the line tables of the binary at `path`, as its compiler recorded them. There are
/// none if it has no debug information, or is no binary.
pub fn source_files(path: &Path) -> BTreeSet<PathBuf> {
    let roots = [PathBuf::from(crate::binaries::DEBUG_ROOT)];
    let read = || {
        let elf = Elf::open(path)?;
        let (debug, path) = match elf.has_section(".debug_info") {
            true => (elf, path.to_owned()),
            false => debug_file::separate(&elf, path, &roots)?,
        };
        let supplement = debug_file::supplement(&debug, &path, &roots);
        let sections = Sections {
            main: sections(&debug)?,
            supplement: supplement.as_ref().and_then(sections),
        };
        let (dwarf, mut files) = (sections.dwarf(), BTreeSet::new());
        let mut headers = dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            files.extend(dwarf.unit(header).map(|unit| of_unit(&dwarf, &unit)).unwrap_or_default());
        }
        Some(files)
    };
    crate::guarded(read).unwrap_or_default()
}

fn of_unit<'a>(dwarf: &Dwarf<Reader<'a>>, unit: &Unit<Reader<'a>>) -> Vec<PathBuf> {
    let Some(header) = unit.line_program.as_ref().map(|it| it.header()) else { return Vec::new() };
    let path = |text: Reader<'a>| Path::new(OsStr::from_bytes(text.slice()));
    let named = |value| dwarf.attr_string(unit, value).ok().map(path);
    let files = header.file_names().iter().filter_map(|file| {
        let parts = [unit.comp_dir.map(path), file.directory(header).and_then(named)];
        Some(PathBuf::from_iter(parts.into_iter().flatten()).join(named(file.path_name())?))
    });
    files.collect()
}
