//! The other end of `include/paradyn.h` and `include/paradyn.f90`.
//!
//! They must link with no flag into any kind of executable, which rules out weak symbols and
//! `dlsym`. So they call the C library's `a64l` with a text that it turns into zero, and that the
//! agent answers with the address of [`annotate`].

use core::ffi::{CStr, c_char, c_int, c_long};

use crate::loader::Next;
use crate::process::Process;
use crate::recorder::Thread;

const GREETING: &CStr = c"?paradyn 1";

const BEGIN_REGION: c_int = 0;
const END_REGION: c_int = 1;
const START_PHASE: c_int = 2;

export!(a64l [] => a64l);

unsafe extern "C" fn a64l(text: *const c_char) -> c_long {
    static REAL: Next = Next::new(c"a64l");
    // SAFETY: it is the same function, with the program's argument. Like it, the comparison stops
    // at the first byte that is no digit of base 64, unless that begins our greeting.
    unsafe {
        if *text as u8 == b'?' && CStr::from_ptr(text) == GREETING {
            return annotate as *const () as c_long;
        }
        REAL.get::<unsafe extern "C" fn(*const c_char) -> c_long>().map_or(0, |real| real(text))
    }
}

unsafe extern "C" fn annotate(what: c_int, name: *const u8, length: usize) {
    // SAFETY: the header and the module pass a name and its length.
    let name = if length == 0 { &[] } else { unsafe { core::slice::from_raw_parts(name, length) } };
    match what {
        BEGIN_REGION => drop(Thread::following().inspect(|thread| thread.begin_user_region(name))),
        END_REGION => drop(Thread::following().inspect(|thread| thread.end_user_region(name))),
        START_PHASE => drop(Process::get().inspect(|process| process.start_phase(name))),
        _ => {}
    }
}
