//! Finding the compilation unit of an address, and reading no other.
//!
//! An `addr2line` context parses the head of every unit, which in a large binary takes hundreds of
//! megabytes. So each unit that refers to no other gets a context of its own.

use std::iter;

use addr2line::Context;
use gimli::{DebugInfoOffset, Dwarf, Section as _, UnitHeader};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Sections;
use crate::elf::{Reader, reader};

pub(super) struct Units<'a> {
    sections: &'a Sections,
    /// In order of address.
    ranges: Vec<(gimli::Range, DebugInfoOffset)>,
    /// Whether `ranges` also has the units that `.debug_aranges` leaves out, as it does clang's.
    complete: bool,
    /// By where the context's view of `.debug_info` starts, or `None` for the whole of it.
    contexts: FxHashMap<Option<DebugInfoOffset>, Option<Context<Reader<'a>>>>,
    /// Which context serves a unit.
    views: FxHashMap<DebugInfoOffset, Option<DebugInfoOffset>>,
}

impl<'a> Units<'a> {
    pub fn new(sections: &'a Sections) -> Self {
        let mut ranges = Vec::new();
        let mut headers = sections.dwarf().debug_aranges.headers();
        while let Ok(Some(header)) = headers.next() {
            let mut entries = header.entries();
            let listed = iter::from_fn(|| entries.next().ok()?);
            ranges.extend(listed.map(|entry| (entry.range(), header.debug_info_offset())));
        }
        let (contexts, views) = Default::default();
        let mut units = Self { sections, ranges, complete: false, contexts, views };
        units.sort();
        units
    }

    /// A context that knows `address`, and the offset that its units' offsets count from.
    pub fn context(&mut self, address: u64) -> Option<(&Context<Reader<'a>>, usize)> {
        if !self.complete && self.find(address).is_none() {
            self.add_unlisted();
        }
        let (unit, sections) = (self.find(address)?, self.sections);
        let header = |unit| sections.dwarf().debug_info.header_from_offset(unit).ok();
        let view = *self.views.entry(unit).or_insert_with(|| {
            header(unit).filter(|header| stands_alone(&sections.dwarf(), header)).map(|_| unit)
        });
        let context = self.contexts.entry(view).or_insert_with(|| {
            let mut dwarf = sections.dwarf();
            if let Some(unit) = view {
                let bytes = dwarf.debug_info.reader().slice().get(unit.0..)?;
                dwarf.debug_info =
                    reader(bytes.get(..header(unit)?.length_including_self())?).into();
                dwarf.debug_aranges = reader(&[]).into();
                dwarf.sup = dwarf.sup.map(|whole| strings_of(&whole).into());
            }
            Context::from_dwarf(dwarf).ok()
        });
        Some((context.as_ref()?, view.map_or(0, |unit| unit.0)))
    }

    fn find(&self, address: u64) -> Option<DebugInfoOffset> {
        let below =
            &self.ranges[..self.ranges.partition_point(|(range, _)| range.begin <= address)];
        below.last().filter(|(range, _)| address < range.end).map(|&(_, unit)| unit)
    }

    fn add_unlisted(&mut self) {
        let listed: FxHashSet<_> = self.ranges.iter().map(|&(_, unit)| unit).collect();
        let dwarf = self.sections.dwarf();
        let mut headers = dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            if let Some(offset) = header.debug_info_offset().filter(|unit| !listed.contains(unit))
                && let Ok(unit) = dwarf.unit(header)
                && let Ok(mut ranges) = dwarf.unit_ranges(&unit)
            {
                self.ranges.extend(iter::from_fn(|| Some((ranges.next().ok()??, offset))));
            }
        }
        self.complete = true;
        self.sort();
    }

    /// The linker moves the ranges of code that it discards to address 0 or 1.
    fn sort(&mut self) {
        self.ranges.retain(|(range, _)| 1 < range.begin && range.begin < range.end);
        self.ranges.sort_by_key(|(range, _)| (range.begin, range.end));
    }
}

/// Link-time optimisation and `dwz` make units refer to others.
fn stands_alone(dwarf: &Dwarf<Reader>, header: &UnitHeader<Reader>) -> bool {
    use gimli::{DW_FORM_GNU_ref_alt, DW_FORM_ref_addr, DW_FORM_ref_sup4, DW_FORM_ref_sup8};
    let outward = [DW_FORM_ref_addr, DW_FORM_GNU_ref_alt, DW_FORM_ref_sup4, DW_FORM_ref_sup8];
    dwarf.abbreviations(header).is_ok_and(|shapes| {
        let mut attributes = (1..).map_while(|code| shapes.get(code)).flat_map(|s| s.attributes());
        !attributes.any(|attribute| outward.contains(&attribute.form()))
    })
}

fn strings_of<'a>(dwarf: &Dwarf<Reader<'a>>) -> Dwarf<Reader<'a>> {
    Dwarf { debug_str: dwarf.debug_str, ..Dwarf::default() }
}
