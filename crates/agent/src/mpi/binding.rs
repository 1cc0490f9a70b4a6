//! Finds the function that a call would have reached without the agent.
//!
//! Usually MPI was loaded with the program, and serves everybody. But mpi4py loads it late and for
//! itself alone, and another module may bring serial stand-ins with the same names.

use core::ffi::CStr;
use core::ops::Range;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicUsize};

use paradyn_shm::Note;

use super::entry::Symbol;
use super::library::Library;
use super::weak;
use crate::loader::{self, Object, Scope};
use crate::process::{Process, objects_at_start};
use crate::runtime::{head, push};
use crate::sys;

/// By symbol, a [`Target`], or zero until it is first called.
type Targets = [AtomicUsize; Symbol::COUNT];

/// The code in a range, and where its calls go if they are not [`UNIVERSAL`].
struct Client {
    range: Range<usize>,
    /// [`loader::unloads`] when it was last seen to be there.
    unloads: AtomicU32,
    is_mended: AtomicBool,
    targets: &'static Targets,
    older: Option<&'static Client>,
}

static UNIVERSAL: Targets = [const { AtomicUsize::new(0) }; _];
static CLIENTS: AtomicPtr<Client> = AtomicPtr::new(core::ptr::null_mut());

/// A real function's address, below a bit that says whether it belongs to the [`Library`].
#[derive(Clone, Copy)]
pub struct Target(usize);

const KNOWN: usize = 1 << (usize::BITS - 1);

impl Target {
    /// Where a call of `symbol` from the code at `caller` goes.
    #[inline(always)]
    pub fn of(symbol: Symbol, caller: usize) -> Self {
        match UNIVERSAL[symbol.index()].load(Acquire) {
            0 => Self::of_client(symbol, caller),
            target => Self(target),
        }
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0 & !KNOWN
    }

    /// Its library, if we understand that.
    #[inline(always)]
    pub fn library(self) -> Option<&'static Library> {
        Library::get().filter(|_| self.0 & KNOWN != 0)
    }

    #[inline(never)]
    fn of_client(symbol: Symbol, caller: usize) -> Self {
        let own = &Client::at(caller).targets[symbol.index()];
        match own.load(Acquire) {
            0 => Self::resolve(symbol, caller, own),
            target => Self(target),
        }
    }

    #[cold]
    fn resolve(symbol: Symbol, caller: usize, own: &AtomicUsize) -> Self {
        let name = symbol.name();
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        // After a tail call the return address says nothing, and a library need not name its MPI.
        let anyones = || (0..).map_while(Object::ranked).find_map(|object| within(&object, name));
        let found = find(name, Object::at(caller).as_ref()).or_else(anyones);
        let Some((address, provider)) = found.and_then(|at| Some((at, Object::at(at)?))) else {
            sys::die(&[b"symbol lookup error: undefined symbol: ", name.to_bytes(), b"\n"]);
        };
        // The scope is never released, which keeps the function loaded.
        let is_known = provider.scope().is_some_and(Library::is_behind);
        // Another tool's wrapper goes on to `PMPI_`, where the call is measured.
        if !is_known && !Library::is_behind(Scope::NEXT) {
            Process::note(Note::UnknownMpi);
        }
        crate::recorder::note_use_of_mpi();
        let target = address | if is_known { KNOWN } else { 0 };
        let is_universal =
            provider.rank < objects_at_start() && Scope::NEXT.find(name) == Some(address);
        if is_universal { &UNIVERSAL[symbol.index()] } else { own }.store(target, Release);
        Self(target)
    }
}

/// Follows the loader: the global scope as it was when `client` was loaded, then its own.
pub fn find(name: &CStr, client: Option<&Object>) -> Option<usize> {
    let global = Scope::NEXT.find(name);
    let loaded_before = client.map_or(usize::MAX, |client| client.rank.max(objects_at_start()));
    let is_earlier = |&at: &usize| Object::at(at).is_some_and(|it| it.rank < loaded_before);
    global.filter(is_earlier).or_else(|| within(client?, name)).or(global)
}

/// What `object` and the libraries that it needs define, other than the agent.
fn within(object: &Object, name: &CStr) -> Option<usize> {
    let scope = object.scope()?;
    let found = scope.find(name);
    scope.release();
    found.filter(|address| !Symbol::addresses().contains(address))
}

/// Sees to the weak references of the code at `caller`, unless that has been done.
#[cold]
pub fn mend(caller: usize) {
    if !Client::at(caller).is_mended.swap(true, Relaxed) {
        Object::at(caller).inspect(weak::mend);
    }
}

impl Client {
    fn all() -> impl Iterator<Item = &'static Self> {
        core::iter::successors(head(&CLIENTS), |client| client.older)
    }

    #[inline(always)]
    fn at(address: usize) -> &'static Self {
        let unloads = loader::unloads();
        let holds = |c: &&Self| c.range.contains(&address) && c.unloads.load(Relaxed) == unloads;
        Self::all().find(holds).unwrap_or_else(|| Self::meet(address, unloads))
    }

    #[cold]
    fn meet(address: usize, unloads: u32) -> &'static Self {
        // Code that was made at run time lies in no object.
        let page = address / sys::PAGE * sys::PAGE;
        let range = Object::at(address).map_or(page..page + sys::PAGE, |object| object.range);
        if let Some(known) = Self::all().find(|client| client.range == range) {
            // It may have been loaded anew.
            known.is_mended.store(false, Relaxed);
            known.unloads.store(unloads, Relaxed);
            return known;
        }
        let targets = sys::map(size_of::<Targets>()).unwrap_or_else(|| sys::abort());
        // SAFETY: the memory is new and large enough, and zeros are valid.
        let targets = unsafe { targets.cast().as_ref() };
        let (unloads, is_mended) = (unloads.into(), false.into());
        let client = Self { range, unloads, is_mended, targets, older: None };
        push(&CLIENTS, client, |client, older| client.older = older)
    }
}
