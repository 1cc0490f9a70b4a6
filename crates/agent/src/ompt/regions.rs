//! Parallel regions and worksharing.

use core::ffi::{c_int, c_uint};
use core::ptr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use paradyn_shm::Kind;

use super::frames::{Frame, Stage};
use super::{BEGIN, Data, is_runtime};
use crate::arch::local;
use crate::recorder::{Schedule, Team, Thread};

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
    let mut address = 0;
    if let Some(thread) = Thread::current() {
        thread.ompt.frames.push(thread, || {
            let team = is_programs.then(|| thread.fork(call, body)).flatten();
            address = team.map_or(0, |team| ptr::from_ref(team).expose_provenance());
            let stage = if team.is_some() { Stage::Working } else { Stage::Unrecorded };
            Frame::Region { call, stage }
        });
    }
    region.set(address as u64);
    if threads != 1 {
        note_team(address);
    }
}

pub(super) extern "C" fn parallel_end(_region: usize, _task: usize, _flags: c_int, _call: usize) {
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
        // A worker that leads a team of a league is done with its last region.
        if let Some(thread) = Thread::existing().filter(|thread| thread.is_lingering()) {
            thread.enter_unknown_team();
        }
        return;
    }
    let Some(thread) = Thread::current() else { return };
    let team = match (number, thread.ompt.frames.top()) {
        (0, Some(Frame::Region { stage: Stage::Working, .. })) => thread.own_team(),
        (0, _) => return,
        _ => {
            let address = match SOLE_TEAM.load(Relaxed) {
                SEVERAL => region.map_or(0, |word| word.get() as usize),
                sole => sole,
            };
            // SAFETY: it is zero, or what `parallel_begin` wrote. Teams are never freed.
            unsafe { ptr::with_exposed_provenance::<Team>(address).as_ref() }
        }
    };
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
    let Some(thread) = Thread::current() else { return };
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
    let Some(thread) = Thread::existing() else { return };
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
