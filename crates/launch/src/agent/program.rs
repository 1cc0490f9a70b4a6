//! What a program's file says about preloading into it.

use std::fs::File;
use std::path::Path;

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, ReadCache, elf};

use crate::check::find_in_path;

/// All false for a script, and for whatever cannot be read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Program {
    /// No loader runs, so nothing is preloaded.
    pub is_static: bool,
    /// It needs AddressSanitizer's shared library.
    pub has_address_sanitizer: bool,
}

impl Program {
    /// Looks at `program`, a path or a name in PATH.
    pub fn inspect(program: &Path) -> Self {
        let is_name = program.parent().is_some_and(|folder| folder.as_os_str().is_empty());
        let path = if is_name { find_in_path(program.as_os_str()) } else { Some(program.into()) };
        path.and_then(|path| Self::read(&path)).unwrap_or_default()
    }

    fn read(path: &Path) -> Option<Self> {
        let data = ReadCache::new(File::open(path).ok()?);
        let file = ElfFile64::<Endianness, _>::parse(&data).ok()?;
        let dynamic = file.elf_section_table().dynamic_table(file.endian(), &data).ok()?;
        let named = |tag| {
            let entries = dynamic.iter().filter(move |entry| entry.tag == tag);
            entries.filter_map(|entry| dynamic.string(entry).ok())
        };
        let has_loader =
            file.elf_program_headers().iter().any(|it| it.p_type(file.endian()) == elf::PT_INTERP);
        let is_asan =
            |name: &[u8]| name.starts_with(b"libasan.") || name.starts_with(b"libclang_rt.asan");
        Some(Self {
            // The loader itself has none, but it has a name.
            is_static: !has_loader && named(elf::DT_SONAME).next().is_none(),
            has_address_sanitizer: named(elf::DT_NEEDED).any(is_asan),
        })
    }
}
