//! The adapter for runtimes with the OpenMP tool interface, such as LLVM's libomp.
//!
//! Callbacks are registered once, since changing them races with running threads.

mod frames;
mod regions;
mod tasks;
mod waits;

use core::cell::Cell;
use core::ffi::{c_char, c_int, c_uint, c_void};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use frames::Frames;
use paradyn_shm::{Allocate, Note};

use crate::arch::local;
use crate::gomp::Function;
use crate::loader::{Object, Scope, function};
use crate::process::{self, Process};
use crate::recorder::{Acquiring, Thread};
use crate::runtime::Runtime;
use crate::sys;

/// `ompt_data_t`: the word that the runtime keeps for us with each region and task.
type Data = Cell<u64>;

/// `ompt_scope_begin`.
const BEGIN: c_int = 1;
/// `ompt_set_sometimes`: below this, a callback is never made.
const SOMETIMES: c_int = 3;

/// What the adapter keeps for a thread. All zeros is valid.
#[repr(C)]
pub struct ThreadState {
    /// The wait for a lock that it is in.
    acquiring: Cell<Option<Acquiring>>,
    /// Whether it only tries a lock, which libomp before 17 reports as a wait that never ends.
    is_testing: Cell<bool>,
    /// How many sections it has begun in its present construct.
    sections: Cell<u32>,
    frames: Frames,
}

impl ThreadState {
    /// Makes it fit for another thread.
    pub fn clear(&self) {
        self.acquiring.take();
        self.frames.clear();
    }
}

/// `ompt_start_tool_result_t`.
#[repr(C)]
struct Tool {
    initialize: unsafe extern "C" fn(Lookup, c_int, *mut c_void) -> c_int,
    finalize: extern "C" fn(*mut c_void),
    data: AtomicUsize,
}

type Lookup = unsafe extern "C" fn(*const c_char) -> usize;
type StartTool = unsafe extern "C" fn(c_uint, *const c_char) -> Option<&'static Tool>;

static TOOL: Tool = Tool { initialize, finalize, data: AtomicUsize::new(0) };
/// Whether a runtime has offered us its interface.
static WAS_OFFERED: AtomicBool = AtomicBool::new(false);
/// Whether it has taken its leave since.
static HAS_LEFT: AtomicBool = AtomicBool::new(false);
/// The first and last address of the runtime, if it is a library of its own.
static RUNTIME_CODE: [AtomicUsize; 2] = [AtomicUsize::new(0), AtomicUsize::new(0)];

export!(ompt_start_tool [] => start_tool);

/// A process has one tool, so we give way to any other that the user has asked for.
unsafe extern "C" fn start_tool(version: c_uint, runtime: *const c_char) -> Option<&'static Tool> {
    WAS_OFFERED.store(true, Relaxed);
    let next = Scope::NEXT.find(c"ompt_start_tool");
    // SAFETY: it is the same function, with the runtime's arguments.
    let other = next.and_then(|next| unsafe { function::<StartTool>(next)(version, runtime) });
    // Under ThreadSanitizer, libomp loads a tool of its own.
    let is_another_due = sys::variable(c"OMP_TOOL_LIBRARIES").is_some()
        || Scope::GLOBAL.find(c"__tsan_init").is_some();
    if other.is_some() || is_another_due {
        Process::note(Note::OtherTool);
        return other;
    }
    process::job().map(|_| &TOOL)
}

unsafe extern "C" fn initialize(lookup: Lookup, _device: c_int, _data: *mut c_void) -> c_int {
    // SAFETY: the runtime passes its lookup function, which takes a C string.
    let set_callback = unsafe { lookup(c"ompt_set_callback".as_ptr()) };
    let register = |&(event, callback): &(c_int, *const ())| {
        type SetCallback = unsafe extern "C" fn(c_int, *const ()) -> c_int;
        // SAFETY: that is its type, and each callback below has the type of its event.
        set_callback != 0
            && unsafe { function::<SetCallback>(set_callback)(event, callback) } >= SOMETIMES
    };
    let needed = [
        (3, regions::parallel_begin as *const ()),
        (4, regions::parallel_end as _),
        (5, tasks::create as _),
        (6, tasks::schedule as _),
        (7, regions::implicit_task as _),
        (16, waits::sync_wait as _),
        (18, tasks::dependences as _),
        (20, regions::work as _),
        (23, waits::sync_region as _),
        (26, waits::acquire as _),
        (27, waits::acquired as _),
        (28, waits::nest_lock as _),
    ];
    if !needed.iter().all(register) {
        Process::note(Note::NoEvents);
        return 0;
    }
    if !register(&(32, regions::dispatch as _)) {
        Process::note(Note::NoChunks);
    }
    locate_runtime(set_callback);
    // SAFETY: as above.
    tasks::TASK_INFO.store(unsafe { lookup(c"ompt_get_task_info".as_ptr()) }, Relaxed);
    HAS_LEFT.store(false, Relaxed);
    Process::note(Note::Ompt);
    1
}

/// After `omp_pause_hard` the program can go on, and libomp then starts again without its tool.
extern "C" fn finalize(_data: *mut c_void) {
    HAS_LEFT.store(true, Relaxed);
    Runtime::check_all_again();
}

/// Notes the library that has `function` as the runtime, whose own locks are no waits.
fn locate_runtime(function: usize) {
    if let Some(runtime) = Object::at(function).filter(|object| object.rank != 0) {
        RUNTIME_CODE[0].store(runtime.range.start, Relaxed);
        RUNTIME_CODE[1].store(runtime.range.end, Relaxed);
    }
}

/// Whether the code at `address` is the runtime's own.
#[inline(always)]
pub fn is_runtime(address: usize) -> bool {
    (RUNTIME_CODE[0].load(Relaxed)..RUNTIME_CODE[1].load(Relaxed)).contains(&address)
}

/// Says why nothing is measured, if `runtime`, which is about to be used, has not come to us.
#[inline(always)]
pub fn check_reports(runtime: &Runtime) {
    #[cold]
    #[inline(never)]
    fn check(runtime: &Runtime) {
        if RUNTIME_CODE[1].load(Relaxed) == 0 {
            locate_runtime(runtime.address(Function::omp_get_max_threads));
        }
        // It looks for a tool as it starts, which this makes it do.
        runtime.ask(Function::omp_get_max_threads);
        runtime.is_checked.store(true, Relaxed);
        if HAS_LEFT.load(Relaxed) {
            Process::get().inspect(|process| process.room.segment().header().note(Note::Restarted));
        } else if !WAS_OFFERED.load(Relaxed) {
            let first = Scope::GLOBAL.find(c"ompt_start_tool").and_then(Object::at);
            let is_ours = first.is_none_or(|first| first.range.contains(&(&raw const TOOL).addr()));
            Process::note(match sys::variable(c"OMP_TOOL") {
                Some(value) if !value.eq_ignore_ascii_case(b"enabled") => Note::ToolsDisabled,
                _ if is_ours => Note::NoEvents,
                _ => Note::OtherTool,
            });
        }
    }
    if !runtime.is_checked.load(Relaxed) {
        check(runtime);
    }
}

/// Passes on a wrapped call to a runtime that reports it through OMPT, so that it counts once. It is
/// a tail call, since the runtime takes its return address for the site.
#[inline(always)]
pub fn pass_on(
    runtime: &Runtime,
    called: Function,
    body: Option<usize>,
    call: impl FnOnce() -> usize,
) -> usize {
    if called.opens_region() {
        check_reports(runtime);
        local().outlined.set(body.unwrap_or(0));
    }
    let Some(thread) = called.tests_lock().then(Thread::current).flatten() else { return call() };
    thread.ompt.is_testing.set(true);
    let result = call();
    thread.ompt.is_testing.set(false);
    result
}
