//! The function symbols of a binary, by address.

use std::cell::OnceCell;
use std::sync::Arc;

use object::{Object, ObjectSymbol, ObjectSymbolTable, SymbolIndex, SymbolKind};
use rustc_hash::FxHashSet;

use crate::elf::Elf;

/// How the entry points of the GNU, LLVM and Intel Fortran runtimes begin.
const FORTRAN_RUNTIMES: &[&str] = &["_gfortran_", "_FortranA", "for_set_reentrancy", "for_write_"];

/// The full table if the file has one, else the dynamic one. Names stay in the file.
pub(crate) struct SymbolTable {
    elf: Arc<Elf>,
    /// In order of `start`.
    functions: Vec<Function>,
    /// The functions with a plain name, in a binary that holds Fortran.
    beside_fortran: OnceCell<Option<FxHashSet<String>>>,
}

struct Function {
    start: u64,
    size: u32,
    index: u32,
}

impl SymbolTable {
    pub fn new(elf: Arc<Elf>) -> Self {
        let symbols = table(&elf).into_iter().flat_map(|table| table.symbols());
        let mut functions: Vec<_> = symbols
            .filter(|symbol| symbol.kind() == SymbolKind::Text && !symbol.is_undefined())
            .filter_map(|symbol| {
                let (size, index) = (symbol.size().try_into(), symbol.index().0.try_into());
                Some(Function { start: symbol.address(), size: size.ok()?, index: index.ok()? })
            })
            .collect();
        functions.sort_unstable_by_key(|function| function.start);
        Self { elf, functions, beside_fortran: OnceCell::new() }
    }

    /// The symbol that contains `address`. One without a size counts only if the unwind table says
    /// that the function around `address` starts at it.
    pub fn containing(&self, address: u64, function_start: Option<u64>) -> Option<&str> {
        let below = &self.functions[..self.functions.partition_point(|f| f.start <= address)];
        let nearest = below.last()?.start;
        let table = table(&self.elf)?;
        let aliases = below.iter().rev().take_while(|function| function.start == nearest);
        aliases
            .filter(|function| match function.size {
                0 => function_start == Some(function.start),
                size => address - function.start < u64::from(size),
            })
            .filter_map(|function| {
                let symbol = table.symbol_by_index(SymbolIndex(function.index as usize)).ok()?;
                let unversioned = symbol.name().ok()?.split('@').next()?;
                Some((symbol.is_local(), unversioned))
            })
            // The alias that a programmer would call: `read`, not `__libc_read`.
            .min_by_key(|&(local, name)| (local, name.starts_with('_'), name.len(), name))
            .map(|(_, name)| name)
    }

    /// Whether a symbol like `solve_` is a Fortran procedure, when no debug information tells: the
    /// binary must hold Fortran, and have no `solve` for which this could be a wrapper.
    pub fn looks_like_fortran(&self, symbol: &str) -> bool {
        let stem = symbol.split('.').next().and_then(|name| name.strip_suffix('_'));
        stem.is_some_and(|stem| {
            let plain = self.beside_fortran.get_or_init(|| self.plain_names_beside_fortran());
            plain.as_ref().is_some_and(|plain| !plain.contains(stem))
        })
    }

    fn plain_names_beside_fortran(&self) -> Option<FxHashSet<String>> {
        let table = table(&self.elf)?;
        let names = || table.symbols().filter_map(|symbol| symbol.name().ok());
        let is_fortran = |name: &str| {
            name.contains("_MOD_") || FORTRAN_RUNTIMES.iter().any(|entry| name.starts_with(entry))
        };
        let is_plain = |name: &&str| !name.starts_with('_') && !name.ends_with('_');
        names().any(is_fortran).then(|| names().filter(is_plain).map(str::to_owned).collect())
    }
}

fn table(elf: &Elf) -> Option<object::SymbolTable<'_, '_>> {
    elf.file().symbol_table().or_else(|| elf.file().dynamic_symbol_table())
}
