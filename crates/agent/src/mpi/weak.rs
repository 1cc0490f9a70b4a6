//! Takes back the functions that the agent exports and the program's MPI does not have.
//!
//! mpi4py's wheels run on old and new libraries alike: they refer to `MPI_Send_c` and the like
//! weakly, and call them only if the loader has found them. It always finds ours. So when such code
//! first calls MPI, to initialise it or to set its error handler, those references become null.

use core::ffi::CStr;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use super::binding;
use super::entry::Symbol;
use crate::loader::Object;
use crate::sys;

pub fn mend(object: &Object) {
    let (start, end) = (object.relocated.start.next_multiple_of(8), object.relocated.end);
    if start >= end {
        return;
    }
    // SAFETY: the range is mapped while the object runs, and holds words that no longer change.
    let words: &[AtomicUsize] = unsafe {
        core::slice::from_raw_parts(core::ptr::with_exposed_provenance(start), (end - start) / 8)
    };
    let is_missing = |word: &&AtomicUsize| {
        let address = word.load(Relaxed);
        Symbol::addresses().contains(&address) && {
            let name = Symbol::at(address).name();
            let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
            binding::find(name, Some(object)).is_none()
        }
    };
    let mut missing = words.iter().filter(is_missing).peekable();
    if missing.peek().is_some() {
        // The loader has protected the pages up to the last that the range fills.
        let page = sys::page_size();
        let pages = start / page * page..end / page * page;
        // SAFETY: they hold data, and are as they were afterwards.
        unsafe { sys::while_writable(pages, || missing.for_each(|word| word.store(0, Relaxed))) };
    }
}
