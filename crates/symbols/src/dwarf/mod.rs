//! Lines and inlined functions, from DWARF.

mod beginning;
mod files;
mod scopes;
mod units;

use gimli::{DwLang, Dwarf, DwarfSections, SectionId, UnitSectionOffset};

pub use self::files::source_files;
use self::scopes::Scopes;
use self::units::Units;
use crate::elf::{Elf, Reader, Section, reader};
use crate::names::{self, Language};
use crate::{Frame, SourceLine};

/// Sections that describe only variables, macros and types. They are never unpacked.
const UNUSED: &[SectionId] = &[
    SectionId::DebugLoc,
    SectionId::DebugLocLists,
    SectionId::DebugMacinfo,
    SectionId::DebugMacro,
    SectionId::DebugNames,
    SectionId::DebugTypes,
];

struct Sections {
    main: DwarfSections<Section>,
    supplement: Option<DwarfSections<Section>>,
}

impl Sections {
    fn dwarf(&self) -> Dwarf<Reader<'_>> {
        self.main.borrow_with_sup(self.supplement.as_ref(), |section| reader(section))
    }
}

struct Index<'a> {
    units: Units<'a>,
    scopes: Scopes<'a>,
}

self_cell::self_cell!(
    /// The functions and lines of a compilation unit are read when an address first falls in it.
    pub(crate) struct DebugInfo {
        owner: Sections,
        #[not_covariant]
        dependent: Index,
    }
);

impl DebugInfo {
    pub fn load(elf: &Elf, supplement: Option<&Elf>) -> Option<Self> {
        let sections = Sections { main: sections(elf)?, supplement: supplement.and_then(sections) };
        Some(Self::new(sections, |sections| Index {
            units: Units::new(sections),
            scopes: Scopes::new(sections.dwarf()),
        }))
    }

    /// The line at which the function that begins at `entry` was written.
    pub fn beginning(&mut self, entry: u64) -> Option<SourceLine> {
        self.with_dependent_mut(|_, index| beginning::line(index.units.context(entry)?.0, entry))
    }

    /// The frames at an address, innermost first and not empty, and their language if recorded.
    pub fn describe(&mut self, address: u64) -> Option<(Vec<Frame>, Option<Language>)> {
        self.with_dependent_mut(|_, Index { units, scopes }| {
            let (context, base) = units.context(address)?;
            let mut found = context.find_frames(address).skip_all_loads().ok()?;
            let (mut frames, mut language) = (Vec::new(), None);
            while let Some(entry) = found.next().ok()? {
                let mut frame = Frame::named(Frame::UNKNOWN);
                if let Some(function) = &entry.function {
                    language = function.language.map(language_of);
                    let (symbol, language) =
                        (function.name.to_string_lossy(), language.unwrap_or(Language::Other));
                    frame = names::readable(&symbol, language);
                    // A bare name lacks its scope, and an orphan the function it came from.
                    let is_bare = frame.function == symbol && !is_c(function.language);
                    if (is_bare || frame.function == names::ORPHAN)
                        && let Some(unit) = context.find_dwarf_and_unit(address).skip_all_loads()
                        && let Some(offset) = entry.dw_die_offset
                        && let unit = UnitSectionOffset(base + unit.header.offset().0)
                        && let Some(name) = scopes.name(unit, offset, language)
                    {
                        frame.function = name;
                    }
                }
                frame.line = entry.location.and_then(|location| {
                    let number = location.line.filter(|&number| number != 0);
                    Some(SourceLine { path: location.file?.to_owned(), number })
                });
                frames.push(frame);
            }
            (!frames.is_empty()).then_some((frames, language))
        })
    }
}

fn sections(elf: &Elf) -> Option<DwarfSections<Section>> {
    let load = |id: SectionId| {
        Ok::<_, ()>(if UNUSED.contains(&id) { Section::default() } else { elf.section(id.name()) })
    };
    DwarfSections::load(load).ok()
}

fn language_of(language: DwLang) -> Language {
    match language.static_string().is_some_and(|name| name.starts_with("DW_LANG_Fortran")) {
        true => Language::Fortran,
        false => Language::Other,
    }
}

fn is_c(language: Option<DwLang>) -> bool {
    use gimli::{DW_LANG_C, DW_LANG_C11, DW_LANG_C17, DW_LANG_C89, DW_LANG_C99};
    matches!(language, Some(DW_LANG_C | DW_LANG_C89 | DW_LANG_C99 | DW_LANG_C11 | DW_LANG_C17))
}
