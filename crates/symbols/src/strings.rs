//! Recognising a library that was linked into a program, stripped or not, by its messages.

use std::path::Path;

use crate::elf::Elf;

/// Whether `text` is, or ends, one of the C strings of the binary at `path`.
pub fn has_string(path: &Path, text: &str) -> bool {
    let search = |elf: Elf| {
        elf.image().read(|| {
            let constants = elf.section(".rodata");
            let mut ends = memchr::memmem::find_iter(&constants, text).map(|at| at + text.len());
            Some(ends.any(|end| constants.get(end) == Some(&0)))
        })
    };
    crate::guarded(|| Elf::open(path).and_then(search)).unwrap_or(false)
}
