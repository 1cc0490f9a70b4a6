//! Parallel regions and worksharing.

use core::ffi::{c_int, c_uint};
use core::ptr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use paradyn_shm::Kind;

use super::frames::{Frame, Stage};
use super::{BEGIN, Data, is_runtime};
use crate::arch::local;
use crate::recorder::{self, Schedule, Team, Thread, is_skipping};

/// `ompt_parallel_league`: a `teams` construct, which is not a parallel region.
const LEAGUE: c_int = 0x4000_0000;
/// `ompt_task_initial`: the task of a thread outside any region.
const INITIAL: c_int = 1;

/// The address of the one team that every region so far has had; zero before any, or [`SEVERAL`].
/// It spares workers the region's word, whose cache line the runtime writes at every fork.
static SOLE_TEAM: AtomicUsize = AtomicUsize::new(0);
const SEVERAL: usize = 1;

/// A region with workers is about to begin. `team` is zero if it is not recorded.
#[inline(always)]
fn note_team(team: usize) {
    let sole = SOLE_TEAM.load(Relaxed);
    if sole != SEVERAL && (sole != team || team == 0) {
        let is_first = team != 0 && SOLE_TEAM.compare_exchange(0, team, Relaxed, Relaxed).is_ok();
        if !is_first {
            SOLE_TEAM.store(SEVERAL, Relaxed);
        }
    }
}

pub(super) extern "C" fn parallel_begin(
    _task: usize,
    _frame: usize,
    region: &Data,
    threads: c_uint,
    flags: c_int,
    call: usize,
) {
    let body = local().outlined.take();
    // libomp opens one region of its own in each team of a league, and one for its helper threads.
    let is_programs = flags & LEAGUE == 0 && if body == 0 { call != 0 } else { !is_runtime(body) };
    let team = match Thread::existing() {
        _ if is_skipping() => {
            recorder::skip_inner_region();
            None
        }
        Some(thread) if is_programs && thread.skips_region(call ^ body.rotate_left(17)) => {
            Some(thread.outermost_team()).inspect(|team| team.mark_skipped())
        }
        _ => open(is_programs, call, body),
    };
    let address = team.map_or(0, |team| ptr::from_ref(team).expose_provenance());
    region.set(address as u64);
    if threads != 1 {
        note_team(address);
    }
}

/// This and the other handlers that are never inlined are apart so that skipping saves no registers.
#[inline(never)]
fn open(is_programs: bool, call: usize, body: usize) -> Option<&'static Team> {
    let (thread, mut team) = (Thread::current()?, None);
    thread.ompt.frames.push(thread, || {
        team = is_programs.then(|| thread.fork(call, body)).flatten();
        let stage = if team.is_some() { Stage::Working } else { Stage::Unrecorded };
        Frame::Region { call, stage }
    });
    team
}

pub(super) extern "C" fn parallel_end(_region: usize, _task: usize, _flags: c_int, _call: usize) {
    if is_skipping() { recorder::end_skipped_region() } else { close() }
}

#[inline(never)]
extern "C" fn close() {
    let Some(thread) = Thread::existing() else { return };
    let frames = &thread.ompt.frames;
    match frames.top() {
        // A team of one has no barrier at its end.
        Some(Frame::Region { stage: Stage::Working, .. }) => {
            thread.arrive_at_end();
            thread.join();
        }
        Some(Frame::Region { stage: Stage::Joining, .. }) => thread.join(),
        Some(Frame::Region { .. }) | None => {}
        Some(_) => return,
    }
    frames.pop();
}

/// Its end is of no use: a worker hears of that only at its next region.
pub(super) extern "C" fn implicit_task(
    endpoint: c_int,
    region: Option<&Data>,
    _task: usize,
    size: c_uint,
    number: c_uint,
    flags: c_int,
) {
    if endpoint != BEGIN {
        return;
    }
    if flags & INITIAL != 0 {
        return begin_initial_task();
    }
    if number == 0 {
        if !is_skipping() {
            lead(size);
        }
        return;
    }
    let address = match SOLE_TEAM.load(Relaxed) {
        SEVERAL => region.map_or(0, |word| word.get() as usize),
        sole => sole,
    };
    // SAFETY: it is zero, or what `parallel_begin` wrote. Teams are never freed.
    match unsafe { ptr::with_exposed_provenance::<Team>(address).as_ref() } {
        Some(team) if team.is_skipped() => recorder::enter_skipped_region(),
        team => work_in(team, number, size),
    }
}

/// A worker that leads a team of a league is done with its last region.
#[cold]
fn begin_initial_task() {
    let was_skipping = recorder::stop_skipping_as_worker();
    if let Some(thread) = Thread::existing().filter(|it| was_skipping || it.is_lingering()) {
        thread.enter_unknown_team();
    }
}

#[inline(never)]
extern "C" fn lead(size: c_uint) {
    if let Some(thread) = Thread::current()
        && let Some(Frame::Region { stage: Stage::Working, .. }) = thread.ompt.frames.top()
        && let Some(team) = thread.own_team()
    {
        thread.enter(team, 0, size);
    }
}

#[inline(never)]
extern "C" fn work_in(team: Option<&'static Team>, number: c_uint, size: c_uint) {
    let Some(thread) = Thread::current() else { return };
    match team {
        Some(team) => thread.enter(team, number, size),
        None => thread.enter_unknown_team(),
    }
}

pub(super) extern "C" fn work(
    kind: c_int,
    endpoint: c_int,
    _region: usize,
    _task: usize,
    _count: u64,
    call: usize,
) {
    const LOOP: c_int = 1;
    const SECTIONS: c_int = 2;
    const SINGLE: c_int = 3;
    const OTHERS_SINGLE: c_int = 4;
    const STATIC_LOOP: c_int = 10;
    const LAST_LOOP: c_int = 13;
    let Some(thread) = Thread::following() else { return };
    match kind {
        LOOP..=SINGLE | STATIC_LOOP..=LAST_LOOP if endpoint != BEGIN => thread.end_work(),
        STATIC_LOOP => thread.begin_loop(call, 0, Schedule::Static),
        // Before libomp 19 all loops look alike, but a static one reports a single chunk.
        LOOP | STATIC_LOOP..=LAST_LOOP => thread.begin_loop(call, 0, Schedule::Dynamic),
        SECTIONS => {
            thread.ompt.sections.take();
            thread.begin_blocks(Kind::Sections, call, 0);
        }
        SINGLE => {
            thread.meet_single();
            thread.begin_blocks(Kind::Single, call, 0);
        }
        OTHERS_SINGLE if endpoint == BEGIN => thread.meet_single(),
        _ => {}
    }
}

pub(super) extern "C" fn dispatch(_region: usize, _task: usize, kind: c_int, instance: usize) {
    const SECTION: c_int = 2;
    const CHUNK: c_int = 3;
    let Some(thread) = Thread::following() else { return };
    match kind {
        SECTION => {
            let sections = &thread.ompt.sections;
            thread.begin_section(sections.replace(sections.get().wrapping_add(1)).into(), false);
        }
        CHUNK => thread.begin_chunk(|| {
            // SAFETY: for this kind, it points to an `ompt_dispatch_chunk_t`.
            let [first, count] = unsafe { *ptr::with_exposed_provenance::<[i64; 2]>(instance) };
            first..first.wrapping_add(count)
        }),
        _ => {}
    }
}
