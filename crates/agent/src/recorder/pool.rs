//! Gives a thread its recorder at its first event, and takes it back when the thread ends.

use core::ffi::{c_int, c_void};
use core::ptr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use paradyn_shm::{Allocate, Loss, MAX_THREADS, Slot, State, Ticket, Want};

use super::Thread;
use crate::arch::local;
use crate::loader::Next;
use crate::process::Process;
use crate::sys;

/// A slot rests until this many more threads have ended, so that the daemon usually sees it first.
const RESTING: usize = 128;

/// The values of [`crate::arch::Local::thread`] that are not addresses.
const NEW: usize = 0;
const UNMEASURED: usize = 1;

/// The key whose destructor tells of a thread's end.
static KEY: AtomicU32 = AtomicU32::new(0);
static KEY_CREATE: Next = Next::new(c"pthread_key_create");
static SET_SPECIFIC: Next = Next::new(c"pthread_setspecific");
type KeyCreate = unsafe extern "C" fn(*mut u32, unsafe extern "C" fn(*const c_void)) -> c_int;
type SetSpecific = unsafe extern "C" fn(u32, *const c_void) -> c_int;

/// The recorders of threads that have ended, oldest first.
#[derive(Default)]
pub struct Pool {
    first: Option<&'static Thread>,
    last: Option<&'static Thread>,
    resting: usize,
    made: usize,
}

impl Pool {
    fn take(&mut self, process: &'static Process) -> Option<&'static Thread> {
        let has_room = self.resting < RESTING && self.made < MAX_THREADS;
        if let Some(new) = has_room.then(|| Thread::create(process, self.made as u32)).flatten() {
            self.made += 1;
            return Some(new);
        }
        let oldest = self.first?;
        self.first = oldest.next_in_pool.take();
        self.resting -= 1;
        Some(oldest)
    }

    fn give(&mut self, thread: &'static Thread) {
        match self.first.and(self.last.replace(thread)) {
            Some(last) => last.next_in_pool.set(Some(thread)),
            None => self.first = Some(thread),
        }
        self.resting += 1;
    }
}

impl Thread {
    /// Makes the key. Done early, it is among the few that the C library sets without `malloc`.
    pub fn prepare() -> bool {
        // SAFETY: that is its type, and it writes one key.
        let create = |create: KeyCreate| unsafe { create(KEY.as_ptr(), Self::end) } == 0;
        // SAFETY: as above.
        SET_SPECIFIC.resolve().is_some() && unsafe { KEY_CREATE.get() }.is_some_and(create)
    }

    /// The calling thread's recorder, unless it cannot have one.
    #[inline(always)]
    pub fn current() -> Option<&'static Self> {
        Self::existing().or_else(Self::begin)
    }

    /// The same, unless it is in a skipped region.
    #[inline(always)]
    pub fn following() -> Option<&'static Self> {
        if super::is_skipping() { None } else { Self::current() }
    }

    /// The calling thread's recorder, if it has had an event.
    #[inline(always)]
    pub fn existing() -> Option<&'static Self> {
        let address = local().thread.get();
        // SAFETY: any other value is the address of this thread's recorder.
        (address > UNMEASURED).then(|| unsafe { &*ptr::with_exposed_provenance(address) })
    }

    /// Leaves the parent's recorder, in a forked child.
    pub fn forget() {
        local().thread.set(NEW);
        local().skipping.take();
    }

    #[cold]
    #[inline(never)]
    fn begin() -> Option<&'static Self> {
        if local().thread.replace(UNMEASURED) != NEW {
            return None;
        }
        let process = Process::get()?;
        let Some(thread) = process.pool.with(|pool| pool.take(process)) else {
            process.lose(Loss::Threads);
            return None;
        };
        thread.tid.set(sys::tid());
        thread.slot.occupy(thread.tid.get());
        let (key, address) = (KEY.load(Relaxed), ptr::from_ref(thread));
        // SAFETY: that is its type, and `prepare` made the key.
        unsafe { SET_SPECIFIC.get::<SetSpecific>().map(|set| set(key, address.cast())) };
        local().thread.set(address.expose_provenance());
        Some(thread)
    }

    fn create(process: &'static Process, index: u32) -> Option<&'static Self> {
        let (slot_id, slot) = Slot::add(&process.room)?;
        let others = super::Ledger::open_others(process, slot)?;
        let thread = sys::map(size_of::<Self>())?.cast::<Self>().as_ptr();
        // SAFETY: the memory is new and large enough, and zeros are valid for the other fields.
        let thread = unsafe {
            (&raw mut (*thread).process).write(process);
            (&raw mut (*thread).control).write(process.control);
            (&raw mut (*thread).slot).write(slot);
            (&raw mut (*thread).slot_id).write(slot_id);
            (&raw mut (*thread).clock).write(process.control.clock());
            (&raw mut (*thread).index).write(index);
            (&raw mut (*thread).ledger.others).write(others);
            &*thread
        };
        Some(thread)
    }

    unsafe extern "C" fn end(_: *const c_void) {
        let thread = Self::existing();
        local().thread.set(UNMEASURED);
        if let Some(thread) = thread {
            thread.close_everything();
            thread.slot.vacate();
            thread.process.pool.with(|pool| pool.give(thread));
        }
    }

    /// A thread can end within anything, by `pthread_exit` or by being cancelled.
    fn close_everything(&self) {
        let at = self.instant(Want::REGIONS | Want::TASKS | Want::WAITS | Want::MESSAGES);
        self.end_skips();
        self.stop_lingering(at, 0);
        let segment = self.process.room.segment();
        for (_, account) in self.slot.accounts(segment).filter(|(_, a)| a.timer.is_open()) {
            let kind = segment.follow(&account.node).and_then(|node| node.kind());
            self.stop(account, kind.map_or(Want::NOTHING, |kind| kind.class()), at);
        }
        for depth in 0..self.open_teams.take() {
            self.slot.end_team(Ticket::new(self.slot_id, depth, 0));
        }
        self.set_state(State::default(), at);
        self.stop_counting();
        self.region.take();
        self.opener.take();
        self.activity.take();
        self.task.take();
        self.member.restore(Default::default());
        self.user_regions.clear();
        self.ompt.clear();
        self.gomp.clear();
        self.mpi.clear();
        self.in_mpi.clear();
    }
}
