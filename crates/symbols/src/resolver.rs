//! Combining what the symbols, the debug information and the unwind table say about an address.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::dwarf::DebugInfo;
use crate::elf::Elf;
use crate::names::{self, Language};
use crate::symbol_table::SymbolTable;
use crate::unwind::UnwindTables;
use crate::{Frame, SourceLine, debug_file, plt};

pub(crate) struct Resolver {
    elf: Arc<Elf>,
    /// The separate debug file and its supplement, where there are any.
    debug_files: Vec<Arc<Elf>>,
    symbols: SymbolTable,
    debug_info: Option<DebugInfo>,
}

impl Resolver {
    pub fn new(elf: &Arc<Elf>, path: &Path, debug_roots: &[PathBuf]) -> Self {
        let separate = (!elf.has_section(".debug_info"))
            .then(|| debug_file::separate(elf, path, debug_roots))
            .flatten()
            .map(|(debug, path)| (Arc::new(debug), path));
        let (debug, debug_path) = separate.as_ref().map_or((elf, path), |(elf, path)| (elf, path));
        let supplement = debug_file::supplement(debug, debug_path, debug_roots).map(Arc::new);
        Self {
            elf: elf.clone(),
            symbols: SymbolTable::new(
                if debug.has_section(".symtab") { debug } else { elf }.clone(),
            ),
            debug_info: DebugInfo::load(debug, supplement.as_deref()),
            debug_files: separate.map(|(debug, _)| debug).into_iter().chain(supplement).collect(),
        }
    }

    /// Innermost first, and not empty.
    pub fn frames(&mut self, address: u64, tables: &UnwindTables) -> Option<Vec<Frame>> {
        let frames = self.resolve(address, tables);
        if self.debug_files.iter().all(|file| !file.image().is_overwritten()) {
            return frames;
        }
        // The binary itself is intact, so go on with what it says.
        self.debug_files.clear();
        self.debug_info = None;
        self.symbols = SymbolTable::new(self.elf.clone());
        self.resolve(address, tables)
    }

    pub fn beginning(&mut self, entry: u64) -> Option<SourceLine> {
        let line = self.debug_info.as_mut()?.beginning(entry);
        line.filter(|_| self.debug_files.iter().all(|file| !file.image().is_overwritten()))
    }

    fn resolve(&mut self, address: u64, tables: &UnwindTables) -> Option<Vec<Frame>> {
        let start = tables.function_start(address);
        let symbol = self.symbols.containing(address, start);
        if symbol.is_none()
            && let Some(stub) = plt::stub_name(&self.elf, address)
        {
            return Some(vec![Frame::named(stub)]);
        }
        let described = self.debug_info.as_mut().and_then(|info| info.describe(address));
        let (mut frames, language) =
            described.unwrap_or_else(|| (vec![Frame::named(Frame::UNKNOWN)], None));

        // The symbol names the compiled function, so that its name is the same with and without
        // debug information.
        let compiled = frames.last_mut()?;
        if let Some(symbol) = symbol {
            let language =
                language.unwrap_or_else(|| match self.symbols.looks_like_fortran(symbol) {
                    true => Language::Fortran,
                    false => Language::Other,
                });
            let name = names::readable(symbol, language);
            if name.function != names::ORPHAN || compiled.function == Frame::UNKNOWN {
                *compiled = Frame { line: compiled.line.take(), ..name };
            }
        } else if compiled.function == Frame::UNKNOWN {
            compiled.function = format!("[+{:#x}]", start?);
        }

        // A piece inlined into another piece of the same function is no call.
        frames.dedup_by(|outer, inner| {
            if inner.function == names::ORPHAN {
                inner.function.clone_from(&outer.function);
            }
            let same = inner.outlined && inner.function == outer.function;
            inner.outlined = if same { outer.outlined } else { inner.outlined };
            same
        });
        Some(frames)
    }
}
