//! Finding debug information that is kept in another file.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Object;

use crate::elf::Elf;

/// The separate debug file of the binary at `path`, and where it is. One from another build is
/// passed over.
pub(crate) fn separate(elf: &Elf, path: &Path, roots: &[PathBuf]) -> Option<(Elf, PathBuf)> {
    let link = elf.file().gnu_debuglink().ok().flatten();
    let mut candidates = elf.build_id().map_or_else(Vec::new, |id| by_build_id(id, roots));
    if let Some(((name, _), folder)) = link.zip(path.parent()) {
        let name = OsStr::from_bytes(name);
        let below_root = folder.strip_prefix("/").unwrap_or(folder);
        candidates.extend([folder.join(name), folder.join(".debug").join(name)]);
        candidates.extend(roots.iter().map(|root| root.join(below_root).join(name)));
    }
    // The checksum means reading the whole file, so it is the last resort.
    let matches = |debug: &Elf| match elf.build_id() {
        Some(id) => debug.build_id() == Some(id),
        None => link.is_some_and(|(_, checksum)| crc32fast::hash(debug.image()) == checksum),
    };
    candidates
        .into_iter()
        .filter(|candidate| candidate != path)
        .find_map(|candidate| Some((Elf::open(&candidate).filter(matches)?, candidate)))
}

/// The file into which `dwz` moved what the debug file at `path` shares with others.
pub(crate) fn supplement(debug: &Elf, path: &Path, roots: &[PathBuf]) -> Option<Elf> {
    let (name, id) = debug.file().gnu_debugaltlink().ok()??;
    let named = path.canonicalize().ok()?.parent()?.join(OsStr::from_bytes(name));
    let mut candidates = [named].into_iter().chain(by_build_id(id, roots));
    candidates.find_map(|path| Elf::open(&path).filter(|found| found.build_id() == Some(id)))
}

fn by_build_id(id: &[u8], roots: &[PathBuf]) -> Vec<PathBuf> {
    let digits = digits(id);
    let Some((folder, name)) = digits.split_at_checked(2) else { return Vec::new() };
    roots.iter().map(|root| root.join(format!(".build-id/{folder}/{name}.debug"))).collect()
}

/// A build id as it is written in the names of files.
pub(crate) fn digits(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}
