//! The agent's start, and the process's fork and exit.

use core::cell::UnsafeCell;
use core::ffi::{CStr, c_char, c_int, c_void};
use core::fmt::{self, Write};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use paradyn_shm::{Allocate, CONTROL_FILE, Control, FOLDER_VARIABLE};

use super::Process;
use crate::loader::{Next, Object};
use crate::recorder::Thread;
use crate::sys::{self, File};

/// The run that this process is part of.
pub struct Job {
    /// What the daemon wants.
    pub control: &'static Control,
    pub(super) folder: Path,
}

struct Storage(UnsafeCell<Option<Job>>);

// SAFETY: it is written once, by the thread that wins `HAS_STARTED`, before `JOB` points to it.
unsafe impl Sync for Storage {}

static STORAGE: Storage = Storage(UnsafeCell::new(None));
static JOB: AtomicPtr<Job> = AtomicPtr::new(core::ptr::null_mut());
static HAS_STARTED: AtomicBool = AtomicBool::new(false);
static OBJECTS: AtomicUsize = AtomicUsize::new(0);

/// The job, if the agent has started and found one. Safe to ask from within `malloc`.
#[inline(always)]
pub fn running_job() -> Option<&'static Job> {
    // SAFETY: it is null or points into `STORAGE`, which no longer changes.
    unsafe { JOB.load(Acquire).as_ref() }
}

/// The job. Other libraries' constructors run before ours, so this starts the agent if need be.
pub fn job() -> Option<&'static Job> {
    start();
    running_job()
}

/// How many objects were loaded with the program.
pub fn objects_at_start() -> usize {
    start();
    OBJECTS.load(Relaxed)
}

/// Every process pays for this, so it only maps the control file.
extern "C" fn start() {
    if HAS_STARTED.swap(true, Relaxed) {
        return;
    }
    OBJECTS.store(Object::count(), Relaxed);
    crate::pthread::prepare();
    let Some(job) = find_job().filter(|_| Thread::prepare() && follow_forks()) else { return };
    // Only now, before the program can have named a tracer of its own.
    match job.control.reader.load(Relaxed) {
        0 => {}
        daemon => sys::allow_reader(daemon),
    }
    // SAFETY: see `Storage`.
    JOB.store(unsafe { (*STORAGE.0.get()).insert(job) }, Release);
}

fn find_job() -> Option<Job> {
    let (mut name, mut folder) = (Path::new(), Path::new());
    name.write_str(FOLDER_VARIABLE).ok()?;
    folder.push(sys::variable(name.as_c_str())?).ok()?;
    crate::node::arrive(&mut folder);
    let mut path = folder.clone();
    write!(path, "/{CONTROL_FILE}").ok()?;
    // On another node, anyone could have made a folder of that name.
    let file = File::open(path.as_c_str(), libc::O_RDONLY).filter(File::is_own)?;
    file.length().filter(|&length| length >= size_of::<Control>())?;
    // SAFETY: it is mapped for good and long enough, any bytes are valid, and it is only read.
    let control = unsafe { &*file.map(size_of::<Control>(), libc::PROT_READ)?.cast::<Control>() };
    control.is_valid().then_some(Job { control, folder })
}

fn follow_forks() -> bool {
    type Handler = Option<extern "C" fn()>;
    type Register = unsafe extern "C" fn(Handler, Handler, Handler, *const c_void) -> c_int;
    static REGISTER: Next = Next::new(c"__register_atfork");
    extern "C" fn in_child() {
        Process::forget();
        Thread::forget();
        crate::recorder::forget_counters();
    }
    // SAFETY: that is its type, and the handler is never unloaded.
    unsafe {
        REGISTER
            .get::<Register>()
            .is_some_and(|f| f(None, None, Some(in_child), core::ptr::null()) == 0)
    }
}

extern "C" fn at_exit() {
    Thread::existing().inspect(|thread| thread.stop_counting());
    if let Some(process) = Process::existing() {
        process.room.segment().header().exit(process.control.clock().now());
    }
    crate::node::depart();
}

#[cfg_attr(all(feature = "preload", not(test)), unsafe(link_section = ".init_array"))]
#[used]
static CONSTRUCTOR: extern "C" fn() = start;

#[cfg_attr(all(feature = "preload", not(test)), unsafe(link_section = ".fini_array"))]
#[used]
static DESTRUCTOR: extern "C" fn() = at_exit;

export!(__asan_default_options [] => asan_options);

/// AddressSanitizer refuses to run after a preloaded library, lest that replace `malloc`.
extern "C" fn asan_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}

/// A short path, with a zero after it.
#[derive(Clone)]
pub struct Path {
    bytes: [u8; 256],
    length: usize,
}

impl Path {
    fn new() -> Self {
        Self { bytes: [0; 256], length: 0 }
    }

    fn push(&mut self, more: &[u8]) -> fmt::Result {
        let end = self.length + more.len();
        let room = self.bytes.get_mut(self.length..=end).ok_or(fmt::Error)?;
        room[..more.len()].copy_from_slice(more);
        self.length = end;
        Ok(())
    }

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
    }
}

impl Write for Path {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        self.push(more.as_bytes())
    }
}
