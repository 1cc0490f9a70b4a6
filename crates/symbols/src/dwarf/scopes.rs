//! Full names for functions that DWARF gives no linker symbol: inlined ones of internal linkage,
//! and clang's outlined ones.

use std::sync::Arc;

use gimli::{AttributeValue, DwTag, Dwarf, Unit, UnitOffset, UnitSectionOffset};
use rustc_hash::FxHashMap;

use crate::elf::Reader;
use crate::names::{self, Language};

/// Bounds the chains of references and scopes, which a damaged file can make circular.
const MAX_HOPS: usize = 32;

pub(super) struct Scopes<'a> {
    dwarf: Dwarf<Reader<'a>>,
    /// Where each unit starts. Listed at the first reference between units.
    starts: Vec<UnitSectionOffset>,
    outlines: FxHashMap<UnitSectionOffset, Arc<Outline<'a>>>,
}

/// The functions of a unit and what can enclose them, in order of offset.
struct Outline<'a> {
    unit: Unit<Reader<'a>>,
    scopes: Vec<Scope>,
}

#[derive(Clone, Copy)]
struct Scope {
    offset: UnitOffset,
    tag: DwTag,
    parent: Option<usize>,
}

#[derive(Clone)]
struct Entry<'a> {
    outline: Arc<Outline<'a>>,
    offset: UnitOffset,
}

impl<'a> Scopes<'a> {
    pub fn new(dwarf: Dwarf<Reader<'a>>) -> Self {
        Self { dwarf, starts: Vec::new(), outlines: FxHashMap::default() }
    }

    /// The name of the function at `offset` of a unit, or of the one it was outlined from.
    pub fn name(
        &mut self,
        unit: UnitSectionOffset,
        offset: UnitOffset,
        language: Language,
    ) -> Option<String> {
        let entry = Entry { outline: self.outline(unit)?, offset };
        let name = self.qualified(&entry, language, MAX_HOPS)?;
        if name == names::ORPHAN { self.written_around(&entry, language) } else { Some(name) }
    }

    fn qualified(&mut self, entry: &Entry<'a>, language: Language, hops: usize) -> Option<String> {
        let chain = self.chain(entry);
        let linkage = [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name];
        if let Some(symbol) = linkage.into_iter().find_map(|name| self.text(&chain, name)) {
            return Some(names::readable(&symbol, language).function);
        }
        let declaration = chain.last()?;
        if language == Language::Fortran && declaration.get(gimli::DW_AT_main_subprogram).is_some()
        {
            return Some(names::FORTRAN_MAIN.to_owned());
        }
        let scope = declaration.scope()?;
        let own = match (self.text(&chain, gimli::DW_AT_name), scope.tag) {
            (Some(name), _) => names::readable(&name, Language::Other).function,
            (None, gimli::DW_TAG_namespace) => "(anonymous namespace)".to_owned(),
            (None, _) => "{unnamed}".to_owned(),
        };
        // gfortran's symbol for an internal procedure leaves out its host, so do the same.
        let parent = (scope.parent.map(|index| declaration.outline.scopes[index]))
            .filter(|parent| language == Language::Other || parent.tag == gimli::DW_TAG_module);
        let Some(Scope { offset, .. }) = parent else { return Some(own) };
        let parent = Entry { outline: declaration.outline.clone(), offset };
        let outer = self.qualified(&parent, language, hops.checked_sub(1)?)?;
        Some(match outer.strip_suffix("{unnamed}") {
            Some(outer) if own.starts_with("operator()") => format!("{outer}{{lambda}}::{own}"),
            _ => format!("{outer}::{own}"),
        })
    }

    /// The last function to begin at or above the line where an outlined piece begins. DWARF has
    /// no link between the two. Of a template's instances, the one emitted last before the piece.
    fn written_around(&mut self, piece: &Entry<'a>, language: Language) -> Option<String> {
        let (file, line) = self.position(piece)?;
        let mut candidates = Vec::new();
        for scope in piece.outline.scopes.iter().filter(|s| s.tag == gimli::DW_TAG_subprogram) {
            let entry = Entry { outline: piece.outline.clone(), offset: scope.offset };
            if entry.get(gimli::DW_AT_declaration).is_none()
                && let Some(start) = self.position(&entry).filter(|at| at.0 == file && at.1 <= line)
            {
                let distance = entry.offset.0.abs_diff(piece.offset.0);
                candidates.push(((line - start.1, entry.offset > piece.offset, distance), entry));
            }
        }
        candidates.sort_by_key(|(rank, _)| *rank);
        // A lambda above the piece has usually ended, and otherwise lies in the same function.
        let is_local = |name: &str| name.contains("{lambda") || name.contains("$_");
        let mut found =
            candidates.iter().filter_map(|(_, entry)| self.qualified(entry, language, MAX_HOPS));
        found.find(|name| name != names::ORPHAN && !(is_local(name) && name.ends_with("()")))
    }

    /// The file index and the line of a function's definition.
    fn position(&mut self, entry: &Entry<'a>) -> Option<(u64, u64)> {
        let chain = self.chain(entry);
        let number = |name| match chain.iter().find_map(|entry| entry.get(name))? {
            AttributeValue::FileIndex(index) => Some(index),
            value => value.udata_value(),
        };
        Some((number(gimli::DW_AT_decl_file)?, number(gimli::DW_AT_decl_line)?))
    }

    /// An entry, then those from which it takes its attributes; the last is the declaration.
    fn chain(&mut self, entry: &Entry<'a>) -> Vec<Entry<'a>> {
        std::iter::successors(Some(entry.clone()), |entry| self.origin(entry))
            .take(MAX_HOPS)
            .collect()
    }

    fn origin(&mut self, entry: &Entry<'a>) -> Option<Entry<'a>> {
        let links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification];
        match links.into_iter().find_map(|link| entry.get(link))? {
            AttributeValue::UnitRef(offset) => Some(Entry { offset, ..entry.clone() }),
            AttributeValue::DebugInfoRef(target) => {
                if self.starts.is_empty() {
                    let mut units = self.dwarf.units();
                    self.starts.extend(std::iter::from_fn(|| Some(units.next().ok()??.offset())));
                }
                let index = self.starts.partition_point(|start| start.0 <= target.0);
                let outline = self.outline(self.starts[index.checked_sub(1)?])?;
                Some(Entry { offset: target.to_unit_offset(&outline.unit.header)?, outline })
            }
            _ => None,
        }
    }

    fn text(&self, chain: &[Entry<'a>], name: gimli::DwAt) -> Option<String> {
        let text = chain
            .iter()
            .find_map(|entry| self.dwarf.attr_string(&entry.outline.unit, entry.get(name)?).ok())?;
        Some(text.to_string_lossy().into_owned())
    }

    fn outline(&mut self, start: UnitSectionOffset) -> Option<Arc<Outline<'a>>> {
        if !self.outlines.contains_key(&start) {
            let header = self.dwarf.debug_info.header_from_offset(gimli::DebugInfoOffset(start.0));
            let outline = Outline::read(self.dwarf.unit(header.ok()?).ok()?).ok()?;
            self.outlines.insert(start, Arc::new(outline));
        }
        self.outlines.get(&start).cloned()
    }
}

impl<'a> Outline<'a> {
    fn read(unit: Unit<Reader<'a>>) -> gimli::Result<Self> {
        let mut scopes = Vec::new();
        let mut open: Vec<(isize, usize)> = Vec::new();
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset(), entries.next_depth());
            let Some(shape) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(shape.attributes())?;
            while open.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            if let tag @ (gimli::DW_TAG_subprogram
            | gimli::DW_TAG_namespace
            | gimli::DW_TAG_module
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_structure_type
            | gimli::DW_TAG_union_type) = shape.tag()
            {
                scopes.push(Scope { offset, tag, parent: open.last().map(|&(_, index)| index) });
                open.push((depth, scopes.len() - 1));
            }
        }
        Ok(Self { unit, scopes })
    }
}

impl<'a> Entry<'a> {
    fn get(&self, name: gimli::DwAt) -> Option<AttributeValue<Reader<'a>>> {
        self.outline.unit.entry(self.offset).ok()?.attr_value(name)
    }

    fn scope(&self) -> Option<Scope> {
        let scopes = &self.outline.scopes;
        Some(scopes[scopes.binary_search_by_key(&self.offset, |scope| scope.offset).ok()?])
    }
}
