//! Questions to the dynamic loader. Any of them may take its locks.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ops::Range;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicUsize};

use crate::arch::local;
use crate::sys::{self, keeping_errno};

/// Where to look for a symbol.
#[derive(Clone, Copy)]
pub struct Scope(*mut c_void);

impl Scope {
    /// What the program would have found without the agent, unless that comes before the agent.
    pub const NEXT: Self = Self(libc::RTLD_NEXT);
    /// What the program finds.
    pub const GLOBAL: Self = Self(libc::RTLD_DEFAULT);

    /// Loads `library`, for good and without showing it to the program.
    pub fn load(library: &CStr) -> Option<Self> {
        // SAFETY: `library` is a C string.
        ask(|| unsafe { libc::dlopen(library.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) })
            .map(Self)
    }

    /// The address of `name`.
    pub fn find(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle is one that the loader gave or defines, and `name` is a C string.
        ask(|| unsafe { libc::dlsym(self.0, name.as_ptr()) }).map(|found| found as usize)
    }

    /// The address of one version of `name`.
    pub fn find_version(self, name: &CStr, version: &CStr) -> Option<usize> {
        type Dlvsym =
            unsafe extern "C" fn(*mut c_void, *const c_char, *const c_char) -> *mut c_void;
        // SAFETY: that is its type. It is looked up because not every C library has it.
        let dlvsym: Dlvsym = unsafe { function(Self::GLOBAL.find(c"dlvsym")?) };
        // SAFETY: as in `find`.
        ask(|| unsafe { dlvsym(self.0, name.as_ptr(), version.as_ptr()) }).map(|at| at as usize)
    }

    /// Lets the object be unloaded again. A scope that is not released keeps it for good.
    pub fn release(self) {
        // SAFETY: the handle came from `dlopen`, and whoever loaded the object still holds it.
        keeping_errno(|| unsafe { DLCLOSE.get::<Dlclose>().map(|close| close(self.0)) });
    }
}

/// Leaves no error of ours for the program's `dlerror`.
fn ask(question: impl FnOnce() -> *mut c_void) -> Option<*mut c_void> {
    keeping_errno(|| {
        let answer = Some(question()).filter(|answer| !answer.is_null());
        if answer.is_none() {
            // SAFETY: it takes no arguments.
            unsafe { libc::dlerror() };
        }
        answer
    })
}

/// The function at `address`.
///
/// # Safety
/// `F` is a function pointer of its type.
#[inline(always)]
pub unsafe fn function<F: Copy>(address: usize) -> F {
    // SAFETY: passed on to the caller.
    unsafe { core::mem::transmute_copy(&address) }
}

/// The next definition of a function of the C library, looked up once.
pub struct Next {
    name: &'static CStr,
    address: AtomicUsize,
}

impl Next {
    /// One that has yet to be looked up.
    pub const fn new(name: &'static CStr) -> Self {
        Self { name, address: AtomicUsize::new(0) }
    }

    /// The function. `None` if there is none, or if looking up another has led here.
    ///
    /// # Safety
    /// `F` is a function pointer of its type.
    #[inline(always)]
    pub unsafe fn get<F: Copy>(&self) -> Option<F> {
        let known = Some(self.address.load(Relaxed)).filter(|&address| address != 0);
        // SAFETY: passed on to the caller.
        known.or_else(|| self.resolve()).map(|address| unsafe { function(address) })
    }

    /// Looks it up now, so that no later call has to wait for the loader.
    #[cold]
    #[inline(never)]
    pub fn resolve(&self) -> Option<usize> {
        if local().is_resolving.replace(true) {
            return None;
        }
        let found = Scope::NEXT.find(self.name).map(|found| self.newest(found));
        local().is_resolving.set(false);
        found.inspect(|&address| self.address.store(address, Relaxed))
    }

    /// Before glibc 2.36, `dlsym` gives the condition variables of 2002, which have another layout.
    fn newest(&self, found: usize) -> usize {
        let has_two = cfg!(target_arch = "x86_64")
            && [c"pthread_cond_wait", c"pthread_cond_timedwait"].contains(&self.name);
        let version = |version| Scope::NEXT.find_version(self.name, version);
        let is_old = has_two && version(c"GLIBC_2.2.5") == Some(found);
        is_old.then(|| version(c"GLIBC_2.3.2")).flatten().unwrap_or(found)
    }
}

/// A loaded executable or library.
#[derive(Clone)]
pub struct Object {
    /// Its place in the order of loading.
    pub rank: usize,
    /// From its lowest address to its highest.
    pub range: Range<usize>,
    /// What the loader has filled in with addresses, and then made read-only.
    pub relocated: Range<usize>,
    name: *const c_char,
}

impl Object {
    /// The one that holds `address`.
    pub fn at(address: usize) -> Option<Self> {
        Self::find(|object| object.range.contains(&address))
    }

    /// The one of this `rank`.
    pub fn ranked(rank: usize) -> Option<Self> {
        Self::find(|object| object.rank == rank)
    }

    /// How many there are.
    pub fn count() -> usize {
        let mut count = 0;
        Self::find(|_| {
            count += 1;
            false
        });
        count
    }

    /// Its path. The executable's is empty.
    pub fn name(&self) -> &CStr {
        // SAFETY: the name is null or a C string of the loader's.
        unsafe { self.name.as_ref().map_or(c"", |first| CStr::from_ptr(first)) }
    }

    /// It and the libraries that it needs. `None` for the executable.
    pub fn scope(&self) -> Option<Scope> {
        let name = Some(self.name()).filter(|name| !name.is_empty())?;
        // SAFETY: with `RTLD_NOLOAD` nothing new is loaded or run.
        ask(|| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })
            .map(Scope)
    }

    fn find(mut is_wanted: impl FnMut(&Self) -> bool) -> Option<Self> {
        type Visit<'a> = &'a mut dyn FnMut(&libc::dl_phdr_info) -> bool;
        unsafe extern "C" fn each(
            info: *mut libc::dl_phdr_info,
            _: usize,
            visit: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader passes a valid record, and the pointer that we gave it.
            unsafe { (*visit.cast::<Visit>())(&*info).into() }
        }
        let (mut rank, mut found) = (0, None);
        let mut visit: Visit = &mut |info| {
            let object = {
                let [range, relocated] =
                    [libc::PT_LOAD, libc::PT_GNU_RELRO].map(|kind| range_of(info, kind));
                Self { rank, range, relocated, name: info.dlpi_name }
            };
            rank += 1;
            found = is_wanted(&object).then_some(object);
            found.is_some()
        };
        // SAFETY: `each` is called only meanwhile.
        unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
        found
    }
}

/// What the segments of one `kind` cover.
fn range_of(info: &libc::dl_phdr_info, kind: u32) -> Range<usize> {
    // SAFETY: the loader says that there are so many.
    let headers = unsafe { core::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
    let loaded = || headers.iter().filter(|header| header.p_type == kind);
    let start = loaded().map(|header| header.p_vaddr).min().unwrap_or(0);
    let end = loaded().map(|header| header.p_vaddr + header.p_memsz).max().unwrap_or(0);
    info.dlpi_addr.wrapping_add(start) as usize..info.dlpi_addr.wrapping_add(end) as usize
}

type Dlclose = unsafe extern "C" fn(*mut c_void) -> c_int;

static DLCLOSE: Next = Next::new(c"dlclose");
static UNLOADS: AtomicU32 = AtomicU32::new(0);

/// A number that changes whenever an address may have come to mean other code.
#[inline(always)]
pub fn unloads() -> u32 {
    UNLOADS.load(Acquire)
}

export!(dlclose [] => dlclose);

unsafe extern "C" fn dlclose(handle: *mut c_void) -> c_int {
    // SAFETY: it is the same function, with the program's argument.
    let result = unsafe { DLCLOSE.get::<Dlclose>().unwrap_or_else(|| sys::abort())(handle) };
    UNLOADS.fetch_add(1, Release);
    result
}
