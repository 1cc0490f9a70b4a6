//! A binary, and all that has been worked out about its addresses so far.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use crate::elf::Elf;
use crate::image::Image;
use crate::resolver::Resolver;
use crate::unwind::{Step, UnwindTables};
use crate::{Frame, plt};

/// An executable or a library. Naming and unwinding have separate locks, so a thread that unwinds
/// never waits for one that reads debug information.
pub struct Binary {
    name: String,
    path: PathBuf,
    debug_roots: Arc<[PathBuf]>,
    /// `None` for anonymous memory, and for a file that is gone or unreadable.
    image: Option<Arc<Image>>,
    parsed: OnceLock<Option<Parsed>>,
    naming: Mutex<Naming>,
    steps: Mutex<FxHashMap<u64, Option<Arc<Step>>>>,
}

struct Parsed {
    elf: Arc<Elf>,
    tables: UnwindTables,
}

#[derive(Default)]
struct Naming {
    resolver: Option<Box<Resolver>>,
    frames: FxHashMap<u64, Arc<[Frame]>>,
}

impl Binary {
    pub(crate) fn new(path: &Path, image: Option<Image>, debug_roots: &Arc<[PathBuf]>) -> Self {
        Self {
            name: path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned(),
            path: path.to_owned(),
            debug_roots: debug_roots.clone(),
            image: image.map(Arc::new),
            parsed: OnceLock::new(),
            naming: Mutex::default(),
            steps: Mutex::default(),
        }
    }

    /// The file's name without its folder, or `[vdso]`, or `[anonymous]` for generated code.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Runs `read` with the address that the binary's own tables use for a file offset.
    fn read<T>(&self, offset: u64, read: impl FnOnce(&Parsed, u64) -> Option<T>) -> Option<T> {
        let image = self.image.as_ref()?;
        image.read(|| {
            let parsed = self.parsed.get_or_init(|| {
                let elf = Arc::new(Elf::parse(image.clone())?);
                Some(Parsed { tables: UnwindTables::new(&elf), elf })
            });
            let parsed = parsed.as_ref()?;
            read(parsed, parsed.elf.address_of(offset)?)
        })
    }
}

/// A place in a binary, the same wherever and in whichever process that is loaded.
#[derive(Clone)]
pub struct Address {
    binary: Arc<Binary>,
    /// In the file.
    offset: u64,
}

impl Address {
    pub(crate) fn new(binary: &Arc<Binary>, offset: u64) -> Self {
        // Addresses that cannot be told apart by name are one, so generated code fills no cache.
        Self { binary: binary.clone(), offset: if binary.image.is_some() { offset } else { 0 } }
    }

    /// The binary that holds it.
    pub fn binary(&self) -> &Binary {
        &self.binary
    }

    /// The functions active here, innermost first. The last is the compiled function, and those
    /// before it are inlined. Never empty.
    pub fn frames(&self) -> Arc<[Frame]> {
        let binary = self.binary();
        let mut naming = binary.naming.lock().unwrap_or_else(PoisonError::into_inner);
        let Naming { resolver, frames } = &mut *naming;
        let resolve = || {
            let found = binary.read(self.offset, |Parsed { elf, tables }, address| {
                let new = || Box::new(Resolver::new(elf, &binary.path, &binary.debug_roots));
                resolver.get_or_insert_with(new).frames(address, tables)
            });
            found.unwrap_or_else(|| vec![Frame::named(Frame::UNKNOWN)]).into()
        };
        frames.entry(self.offset).or_insert_with(resolve).clone()
    }

    /// The function whose entry point this is, with the line at which it was written. That of a
    /// parallel region or a task is the line of its directive.
    pub fn beginning(&self) -> Frame {
        let frames = self.frames();
        let compiled = frames.last().expect("an address has a frame");
        let mut naming = self.binary.naming.lock().unwrap_or_else(PoisonError::into_inner);
        let line =
            self.binary.read(self.offset, |_, entry| naming.resolver.as_mut()?.beginning(entry));
        Frame { line: line.or_else(|| compiled.line.clone()), ..compiled.clone() }
    }

    /// The function of another binary that is called by the instruction whose last byte is here.
    pub fn imported_callee(&self) -> Option<String> {
        self.binary.read(self.offset, |parsed, last| plt::called_before(&parsed.elf, last + 1))
    }

    /// What `objdump` and `addr2line` call this address; if its file cannot be read, the offset.
    pub fn linked(&self) -> u64 {
        self.binary.read(self.offset, |_, address| Some(address)).unwrap_or(self.offset)
    }

    /// How to get from here to the caller.
    pub(crate) fn step(&self) -> Option<Arc<Step>> {
        let mut steps = self.binary.steps.lock().unwrap_or_else(PoisonError::into_inner);
        let find = || self.binary.read(self.offset, |parsed, address| parsed.tables.step(address));
        steps.entry(self.offset).or_insert_with(|| find().map(Arc::new)).clone()
    }

    /// The `N` bytes of code that end with the one at this address.
    pub(crate) fn code_up_to<const N: usize>(&self) -> Option<[u8; N]> {
        let image = self.binary.image.as_ref()?;
        image.read(|| image.get(..=usize::try_from(self.offset).ok()?)?.last_chunk().copied())
    }
}

impl PartialEq for Address {
    fn eq(&self, other: &Self) -> bool {
        self.offset == other.offset && Arc::ptr_eq(&self.binary, &other.binary)
    }
}

impl Eq for Address {}

impl Hash for Address {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (Arc::as_ptr(&self.binary), self.offset).hash(state);
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}+{:#x}", self.binary.name, self.offset)
    }
}
