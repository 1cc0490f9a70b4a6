//! The library that `run` preloads: it records OpenMP, MPI, pthread waits and annotations in memory that
//! the daemon reads. `docs/agent.md` says how it works.
//!
//! The adapters ([`gomp`], [`ompt`], [`mpi`], [`pthread`], [`annotations`]) turn calls into events for the
//! [`recorder`]. An event at a site that its thread has met before takes no lock and makes no system
//! call. Nothing here uses the program's heap, changes `errno`, or trusts shared memory.

#![cfg_attr(all(feature = "preload", not(test)), no_std)]
#![allow(unsafe_code, reason = "it stands in for C functions")]

#[macro_use]
mod arch;

mod annotations;
mod gomp;
mod graph;
mod loader;
mod mpi;
mod node;
mod ompt;
mod process;
mod pthread;
mod recorder;
mod runtime;
mod sys;

#[cfg(all(feature = "preload", not(test)))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    sys::abort()
}
