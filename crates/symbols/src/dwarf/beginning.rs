//! The line at which a function was written. For an outlined piece, that of its directive.

use addr2line::Context;
use gimli::{AttributeValue, UnitRef};

use crate::SourceLine;
use crate::elf::Reader;

/// Clang declares a line for its pieces. GCC does not, but gives it as the first of the several
/// rows that the line table has for the entry point; an ordinary lookup finds the last.
pub(super) fn line(context: &Context<Reader>, entry: u64) -> Option<SourceLine> {
    let unit = context.find_dwarf_and_unit(entry).skip_all_loads()?;
    let (file, line) = declared(context, unit, entry).or_else(|| first_row(unit, entry))?;
    let name = unit.line_program.as_ref()?.header().file(file)?.path_name();
    let path = unit.attr_string(name).ok()?.to_string_lossy().into_owned();
    Some(SourceLine { path, number: line.try_into().ok() })
}

/// A file index and a line.
fn declared(context: &Context<Reader>, unit: UnitRef<Reader>, entry: u64) -> Option<(u64, u64)> {
    let mut frames = context.find_frames(entry).skip_all_loads().ok()?;
    let compiled = std::iter::from_fn(|| frames.next().ok()?).last()?;
    let function = unit.entry(compiled.dw_die_offset?).ok()?;
    let number = |name| match function.attr_value(name)? {
        AttributeValue::FileIndex(index) => Some(index),
        value => value.udata_value(),
    };
    Some((number(gimli::DW_AT_decl_file)?, number(gimli::DW_AT_decl_line)?))
}

fn first_row(unit: UnitRef<Reader>, entry: u64) -> Option<(u64, u64)> {
    let mut rows = unit.line_program.clone()?.rows();
    let mut found = None;
    while let Some((_, row)) = rows.next_row().ok()? {
        if row.address() != entry {
            if found.is_some() {
                break;
            }
        } else if row.end_sequence() {
            // The rows so far closed the code before the function.
            found = None;
        } else if row.is_stmt() {
            found = found.or(row.line().map(|line| (row.file_index(), line.get())));
        }
    }
    found
}
