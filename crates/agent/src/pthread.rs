//! The adapter for waits on pthread mutexes, condition variables and barriers.
//!
//! These are called from within `malloc`, the loader and other libraries' constructors, so they
//! never start the agent, and record nothing until it has started.

use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicPtr, AtomicU8};

use paradyn_shm::{Kind, Want};

use crate::arch::local;
use crate::loader::{Next, Scope};
use crate::process::running_job;
use crate::recorder::Thread;
use crate::{ompt, sys};

/// The start of glibc's `pthread_mutex_t`.
#[repr(C)]
struct Mutex {
    lock: AtomicI32,
    count: AtomicI32,
    owner: AtomicI32,
    users: AtomicI32,
    kind: AtomicI32,
}

/// Robust and priority mutexes, which trying could change.
const SPECIAL_KINDS: i32 = 0x70;

static TRY_LOCK: Next = Next::new(c"pthread_mutex_trylock");
/// glibc's `__libc_single_threaded`.
static IS_ALONE: AtomicPtr<AtomicU8> = AtomicPtr::new(core::ptr::null_mut());

/// Each row has a function, the symbol versions to take, its parameters and a handler.
macro_rules! functions {
    ($($name:ident $symbol:literal $versions:tt ($first:ident $($more:ident)*) => $handle:ident;)*) => {
        $(mod $name {
            use super::*;

            pub static REAL: Next = Next::new($symbol);

            export!($name $versions => wrapper);

            unsafe extern "C" fn wrapper($first: usize $(, $more: usize)*) -> c_int {
                type Signature = unsafe extern "C" fn(usize $(, functions!(@word $more))*) -> c_int;
                let site = local().caller.get();
                // SAFETY: it is the function that the program called, with its arguments.
                unsafe {
                    match REAL.get::<Signature>() {
                        Some(real) => $handle(site, $first, || real($first $(, $more)*)),
                        None => while_resolving($first),
                    }
                }
            }
        })*

        /// Looks up the real functions, while that cannot wait for another thread.
        pub fn prepare() {
            $($name::REAL.resolve();)*
            TRY_LOCK.resolve();
            let is_alone = Scope::GLOBAL.find(c"__libc_single_threaded").unwrap_or(0);
            IS_ALONE.store(core::ptr::with_exposed_provenance_mut(is_alone), Relaxed);
        }
    };
    (@word $parameter:ident) => { usize };
}

functions! {
    pthread_mutex_lock c"pthread_mutex_lock" [] (mutex) => lock;
    pthread_mutex_timedlock c"pthread_mutex_timedlock" [] (mutex deadline) => lock;
    pthread_mutex_clocklock c"pthread_mutex_clocklock" [] (mutex clock deadline) => lock;
    // x86-64 also has these two in an older version, with another layout.
    pthread_cond_wait c"pthread_cond_wait" ["GLIBC_2.3.2" "GLIBC_2.17"] (condition mutex) => wait;
    pthread_cond_timedwait c"pthread_cond_timedwait" ["GLIBC_2.3.2" "GLIBC_2.17"] (condition mutex deadline) => wait;
    pthread_cond_clockwait c"pthread_cond_clockwait" [] (condition mutex clock deadline) => wait;
    pthread_barrier_wait c"pthread_barrier_wait" [] (barrier) => meet;
}

/// The recorder for a wait at `site`, unless it is only how an OpenMP runtime works.
#[inline(always)]
fn recorder(site: usize) -> Option<&'static Thread> {
    running_job().filter(|_| !ompt::is_runtime(site))?;
    Thread::following().filter(|thread| !thread.is_waiting() && !thread.is_in_skipped_call())
}

#[inline(always)]
unsafe fn lock(site: usize, address: usize, real: impl FnOnce() -> c_int) -> c_int {
    let Some(job) = running_job() else { return real() };
    // SAFETY: the program passes a mutex, whose fields other threads change only atomically.
    let mutex = unsafe { &*core::ptr::with_exposed_provenance::<Mutex>(address) };
    // SAFETY: that is its type.
    let try_lock = unsafe { TRY_LOCK.get::<unsafe extern "C" fn(&Mutex) -> c_int>() };
    let try_lock = try_lock.filter(|_| mutex.kind.load(Relaxed) & SPECIAL_KINDS == 0);
    // SAFETY: as above. If it fails, nothing has changed.
    if try_lock.is_none_or(|try_lock| unsafe { try_lock(mutex) } != 0) {
        return wait_for_mutex(site, mutex, real);
    }
    if job.control.wanted().any(Want::WAITS) && !is_alone() {
        recorder(site).inspect(|thread| thread.count(Kind::Mutex, site));
    }
    0
}

#[inline(never)]
fn wait_for_mutex(site: usize, mutex: &Mutex, real: impl FnOnce() -> c_int) -> c_int {
    let Some(thread) = recorder(site) else { return real() };
    let outer = thread.begin_wait(Kind::Mutex, site);
    let holder = mutex.owner.load(Relaxed);
    let result = real();
    thread.end_wait_for(Kind::Mutex, &outer, || holder as u32);
    result
}

/// Whether the process has never had a second thread, so that its locks synchronise nothing.
#[inline(always)]
fn is_alone() -> bool {
    // SAFETY: it is null, or a byte of the C library's.
    unsafe { IS_ALONE.load(Relaxed).as_ref() }.is_some_and(|flag| flag.load(Relaxed) != 0)
}

fn wait(site: usize, _condition: usize, real: impl FnOnce() -> c_int) -> c_int {
    let Some(thread) = recorder(site) else { return real() };
    let outer = thread.begin_wait(Kind::Condition, site);
    let result = real();
    thread.end_wait(Kind::Condition, &outer);
    result
}

fn meet(site: usize, barrier: usize, real: impl FnOnce() -> c_int) -> c_int {
    match recorder(site) {
        Some(thread) => thread.meet_at(site, barrier, real),
        None => real(),
    }
}

/// Before glibc 2.34 `dlsym` allocates, so an allocator's lock can be wanted while we look for the
/// function that takes it.
#[cold]
unsafe fn while_resolving(mutex: usize) -> c_int {
    loop {
        // SAFETY: only an allocator's call of `pthread_mutex_lock` comes here.
        match unsafe { libc::pthread_mutex_trylock(core::ptr::with_exposed_provenance_mut(mutex)) }
        {
            libc::EBUSY => sys::doze(),
            result => return result,
        }
    }
}
