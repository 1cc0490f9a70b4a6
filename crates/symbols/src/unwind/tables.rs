//! Finding the entry for an address in `.eh_frame` or `.debug_frame`.

use std::sync::{Arc, OnceLock};

use gimli::{
    BaseAddresses, CieOrFde, DebugFrame, EhFrame, EhFrameHdr, FrameDescriptionEntry, UnwindContext,
    UnwindSection,
};
use object::{Architecture, Object};

use super::{Step, frame_size};
use crate::elf::{Elf, Reader, Section, reader};

const NATIVE: Architecture =
    if cfg!(target_arch = "x86_64") { Architecture::X86_64 } else { Architecture::Aarch64 };

type Entry<'a> = FrameDescriptionEntry<Reader<'a>>;

/// Each entry's first address and its offset in the section, in order.
type Index = Vec<(u64, usize)>;

pub(crate) struct UnwindTables {
    elf: Arc<Elf>,
    bases: BaseAddresses,
    eh_frame: Section,
    /// The linker's search table. A static binary can lack it, and then gets `eh_index`.
    eh_frame_hdr: Section,
    eh_index: OnceLock<Index>,
    debug_frame: OnceLock<(Section, Index)>,
}

impl UnwindTables {
    pub fn new(elf: &Arc<Elf>) -> Self {
        let address = |name| elf.section_address(name).unwrap_or_default();
        Self {
            elf: elf.clone(),
            bases: BaseAddresses::default()
                .set_eh_frame(address(".eh_frame"))
                .set_eh_frame_hdr(address(".eh_frame_hdr"))
                .set_text(address(".text"))
                .set_got(address(".got")),
            eh_frame: elf.section(".eh_frame"),
            eh_frame_hdr: elf.section(".eh_frame_hdr"),
            eh_index: OnceLock::new(),
            debug_frame: OnceLock::new(),
        }
    }

    /// Where the function around `address` starts. Stripping leaves this.
    pub fn function_start(&self, address: u64) -> Option<u64> {
        let entry = self.in_eh_frame(address).map(|(_, entry)| entry);
        Some(entry.or_else(|| Some(self.in_debug_frame(address)?.1))?.initial_address())
    }

    pub fn step(&self, address: u64) -> Option<Step> {
        if self.elf.file().architecture() != NATIVE {
            return None;
        }
        match self.in_eh_frame(address) {
            Some(found) => self.step_in(found, address),
            None => self.step_in(self.in_debug_frame(address)?, address),
        }
    }

    fn step_in<'a>(
        &self,
        (section, entry): (impl UnwindSection<Reader<'a>>, Entry<'a>),
        address: u64,
    ) -> Option<Step> {
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(&section, &self.bases, &mut context, address);
        let mut step = Step::new(&section, entry.cie(), row.ok()?)?;
        if NATIVE == Architecture::X86_64
            && let Some(saved) = step.saved_below_frame_pointer()
        {
            let start = entry.initial_address();
            let prologue = self.elf.bytes_at(start, frame_size::PROLOGUE.min(address - start));
            step.frame_size = prologue.map(|code| saved + frame_size::reserved_by(code));
        }
        Some(step)
    }

    fn address_size(&self) -> u8 {
        if self.elf.file().is_64() { 8 } else { 4 }
    }

    fn in_eh_frame(&self, address: u64) -> Option<(EhFrame<Reader<'_>>, Entry<'_>)> {
        let mut section = EhFrame::from(reader(&self.eh_frame));
        section.set_address_size(self.address_size());
        if NATIVE == Architecture::Aarch64 {
            section.set_vendor(gimli::Vendor::AArch64);
        }
        let header = EhFrameHdr::from(reader(&self.eh_frame_hdr));
        let header = header.parse(&self.bases, self.address_size()).ok();
        let entry = match header.as_ref().and_then(|header| header.table()) {
            Some(table) => {
                table.fde_for_address(&section, &self.bases, address, EhFrame::cie_from_offset).ok()
            }
            None => {
                self.search(&section, self.eh_index.get_or_init(|| self.index(&section)), address)
            }
        };
        Some((section, entry?))
    }

    fn in_debug_frame(&self, address: u64) -> Option<(DebugFrame<Reader<'_>>, Entry<'_>)> {
        let (bytes, index) = self.debug_frame.get_or_init(|| {
            let bytes = self.elf.section(".debug_frame");
            let index = self.index(&self.as_debug_frame(&bytes));
            (bytes, index)
        });
        let section = self.as_debug_frame(bytes);
        Some((section, self.search(&section, index, address)?))
    }

    fn as_debug_frame<'a>(&self, bytes: &'a [u8]) -> DebugFrame<Reader<'a>> {
        let mut section = DebugFrame::from(reader(bytes));
        section.set_address_size(self.address_size());
        section
    }

    fn index<'a, S: UnwindSection<Reader<'a>>>(&self, section: &S) -> Index {
        let mut index = Index::new();
        let mut entries = section.entries(&self.bases);
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(partial) = entry
                && let Ok(entry) = partial.parse(S::cie_from_offset)
            {
                index.push((entry.initial_address(), entry.offset()));
            }
        }
        index.sort_unstable();
        index
    }

    fn search<'a, S: UnwindSection<Reader<'a>>>(
        &self,
        section: &S,
        index: &Index,
        address: u64,
    ) -> Option<Entry<'a>> {
        let (_, offset) = index[..index.partition_point(|&(start, _)| start <= address)].last()?;
        let entry = section.fde_from_offset(&self.bases, (*offset).into(), S::cie_from_offset);
        entry.ok().filter(|entry| entry.contains(address))
    }
}
