//! The adapter for MPI: one build for Open MPI and for all that have MPICH's binary interface.
//!
//! Every binding ends in a call in C, to `MPI_Send` or to `PMPI_Send`, and that is where a call is
//! measured. The wrapper of a Fortran name only says where in the program the call was made. Calls
//! within a call are the library's or another tool's own business, and pass by; so does every call
//! to a library that we do not know.

#[macro_use]
mod entry;

mod arguments;
mod binding;
mod handles;
mod library;
mod measure;
mod parties;
mod requests;
mod signature;
mod table;
mod volume;
mod weak;

use core::cell::Cell;

use arguments::{ANY, Arguments};
use binding::Target;
use entry::{Frame, Outcome, Symbol};
use measure::Measured;
use paradyn_shm::Note;
use signature::Role;
use table::{CALLS, position};

use crate::process::Process;
use crate::recorder::Thread;

/// A Fortran call has an error code more, and the lengths of up to two strings.
const FORTRAN_EXTRA: usize = 3;

/// What the adapter keeps for a thread. It starts as zeros.
#[repr(C)]
pub struct ThreadState {
    /// Where the frame of the call in progress lies, or zero.
    frame: Cell<usize>,
    /// The function and the return address of a Fortran call that has yet to reach C, or zeros.
    fortran: Cell<(usize, usize)>,
    scratch: requests::Scratch,
}

impl ThreadState {
    /// For the next thread.
    pub fn clear(&self) {
        self.frame.take();
        self.fortran.take();
    }

    /// A call that is no deeper than the one in progress shows that an error handler has thrown
    /// or jumped out of that.
    #[inline(always)]
    fn encloses(&self, frame: Frame) -> bool {
        frame.address() < self.frame.get()
    }
}

/// What every entry point calls, with an address within itself.
unsafe extern "C" fn handle(frame: Frame, entry_point: usize) -> Outcome {
    let symbol = Symbol::at(entry_point);
    macro_rules! with_own_handlers {
        ($($name:literal)*) => {
            match symbol.function() {
                $(it if it == const { position($name) } => handle_as::<{ position($name) }>(frame, symbol),)*
                _ => handle_as::<ANY>(frame, symbol),
            }
        };
    }
    with_own_handlers!("Send" "Isend" "Recv" "Irecv" "Sendrecv" "Wait" "Test" "Waitall" "Allreduce")
}

#[inline(never)]
fn handle_as<const F: usize>(frame: Frame, symbol: Symbol) -> Outcome {
    let function = if F == ANY { symbol.function() } else { F };
    let (call, caller) = (&CALLS[function], frame.caller());
    let target = Target::of(symbol, caller);
    let pass = Outcome::pass_to(target.address());
    if matches!(call.role, Role::Init | Role::Unmeasured) {
        binding::mend(caller);
    }
    let mpi = target.library().filter(|_| call.role != Role::Unmeasured);
    let Some((mpi, thread)) = mpi.and_then(|mpi| Some((mpi, Thread::current()?))) else {
        return pass;
    };
    let state = &thread.mpi;
    if symbol.is_fortran() {
        return if state.encloses(frame) {
            pass
        } else {
            from_fortran(thread, symbol, frame, target)
        };
    }

    // SAFETY: the entry point has made the frame, for a function of this library.
    let arguments = unsafe { Arguments::<F>::new(symbol, mpi, frame) };
    let from_fortran = state.fortran.get();
    let is_fortran = from_fortran.1 != 0 && from_fortran.0 == function;
    if state.encloses(frame) || (!is_fortran && mpi.range.contains(&caller)) {
        // An attribute's callback can free a communicator.
        if call.role == Role::Free {
            measure::forget_party(&arguments, |_| Some(()));
        }
        return pass;
    }
    let site = if is_fortran { state.fortran.take().1 } else { caller };
    state.frame.set(frame.address());
    let real = target.address();
    let result = if call.is_skippable && thread.may_skip_call(site) {
        let call = || thread.skip_call(|| arguments.forward(real));
        requests::around_skipped(&arguments, &state.scratch, call)
    } else {
        Measured { arguments: &arguments, thread, site, real }.run()
    };
    state.frame.set(0);
    Outcome::done(result)
}

#[inline(never)]
fn from_fortran(thread: &Thread, symbol: Symbol, frame: Frame, target: Target) -> Outcome {
    let (call, function, site) = (symbol.call(), symbol.function(), frame.caller());
    thread.mpi.fortran.set((function, site));
    // SAFETY: no binding takes more, and they are passed on as they are.
    let result = unsafe { frame.forward(target.address(), call.arity() + FORTRAN_EXTRA) };
    match call.role {
        _ if thread.mpi.fortran.take().1 == 0 => {}
        // This binding goes to C by a way that we cannot see.
        Role::Init => Process::note(Note::UnknownMpi),
        // Open MPI's does not trouble C with an empty list of requests.
        _ => {
            thread.begin_mpi(measure::entry(thread, function, site, None), thread.mpi_start());
            thread.end_mpi();
        }
    }
    Outcome::done(result)
}
