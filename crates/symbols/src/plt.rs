//! Names for the stubs through which a binary calls into others.

use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
};

use crate::elf::Elf;
use crate::names;

/// Each section of stubs, and the size of one stub in it.
const SECTIONS: &[(&str, u64)] = &[(".plt", 16), (".plt.sec", 16), (".iplt", 16), (".plt.got", 8)];

/// `callee@plt`, or `[plt]` for a stub without a named callee. `None` outside the stubs.
pub(crate) fn stub_name(elf: &Elf, address: u64) -> Option<String> {
    let (start, size) = stub_around(elf, address)?;
    Some(callee(elf, start, size).map_or("[plt]".into(), |callee| format!("{callee}@plt")))
}

/// The imported function that the instruction before `after` calls, if it calls one.
pub(crate) fn called_before(elf: &Elf, after: u64) -> Option<String> {
    let code: [u8; 6] = *elf.bytes_at(after.checked_sub(6)?, 6)?.first_chunk()?;
    let operand = i32::from_le_bytes(*code.last_chunk()?);
    let target = match (elf.file().architecture(), code) {
        (Architecture::X86_64, [_, 0xe8, ..]) => after.checked_add_signed(operand.into())?,
        // With `-fno-plt`: `call *displacement(%rip)`
        (Architecture::X86_64, [0xff, 0x15, ..]) => {
            return imported_at(elf, after.checked_add_signed(operand.into())?);
        }
        // `bl`, which counts words from its own address
        (Architecture::Aarch64, _) if operand as u32 >> 26 == 0b10_0101 => {
            after.checked_add_signed(i64::from(operand << 6 >> 6) * 4 - 4)?
        }
        _ => return None,
    };
    let (start, size) = stub_around(elf, target)?;
    callee(elf, start, size)
}

/// The start and the size of a stub.
fn stub_around(elf: &Elf, address: u64) -> Option<(u64, u64)> {
    SECTIONS.iter().find_map(|&(name, size)| {
        let section = elf.file().section_by_name(name)?;
        let within = address.checked_sub(section.address()).filter(|&at| at < section.size())?;
        // Branch protection doubles the short stubs, which then start with `endbr64`.
        let size = if section.data().ok()?.starts_with(ENDBR64) { 16 } else { size };
        Some((address - within % size, size))
    })
}

const ENDBR64: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];

/// A stub jumps through a slot of the global offset table, whose relocation names the callee.
fn callee(elf: &Elf, start: u64, size: u64) -> Option<String> {
    let code = elf.bytes_at(start, size)?;
    let slot = match elf.file().architecture() {
        Architecture::X86_64 => x86_64_slot(start, code)?,
        Architecture::Aarch64 => aarch64_slot(start, code)?,
        _ => return None,
    };
    imported_at(elf, slot)
}

fn imported_at(elf: &Elf, slot: u64) -> Option<String> {
    let file = elf.file();
    let (_, relocation) = file.dynamic_relocations()?.find(|(at, _)| *at == slot)?;
    let RelocationTarget::Symbol(index) = relocation.target() else { return None };
    let symbol = file.dynamic_symbol_table()?.symbol_by_index(index).ok()?;
    Some(names::readable(symbol.name().ok()?, names::Language::Other).function)
}

/// `jmp *displacement(%rip)`
fn x86_64_slot(start: u64, code: &[u8]) -> Option<u64> {
    let at = code.windows(2).position(|opcode| opcode == [0xff, 0x25])?;
    let displacement = i32::from_le_bytes(*code[at + 2..].first_chunk()?);
    start.checked_add_signed(at as i64 + 6 + i64::from(displacement))
}

/// `adrp x16, page` then `ldr x17, [x16, offset]`
fn aarch64_slot(start: u64, code: &[u8]) -> Option<u64> {
    let word = |at: usize| Some(u32::from_le_bytes(*code.get(at..)?.first_chunk()?));
    let (adrp, ldr) = (word(0)?, word(4)?);
    if adrp & 0x9f00_001f != 0x9000_0010 || ldr & 0xffc0_03ff != 0xf940_0211 {
        return None;
    }
    let pages = ((adrp >> 5) & 0x7_ffff) << 2 | (adrp >> 29) & 3;
    let signed_pages = i64::from(pages) << 43 >> 43;
    (start & !0xfff).checked_add_signed((signed_pages << 12) + i64::from((ldr >> 10) & 0xfff) * 8)
}

#[cfg(test)]
mod tests {
    #[test]
    fn decodes_an_aarch64_stub() {
        // adrp x16, 0x20000; ldr x17, [x16, #24]
        let code = [0x9000_0110_u32.to_le_bytes(), 0xf940_0e11_u32.to_le_bytes()].concat();
        assert_eq!(super::aarch64_slot(0x620, &code), Some(0x20018));
    }
}
