//! Barriers, taskwaits and locks.

use core::ffi::{c_int, c_uint};

use paradyn_shm::Kind;

use super::BEGIN;
use super::frames::{Frame, Stage};
use crate::arch::local;
use crate::gomp::Function;
use crate::loader::function;
use crate::recorder::{Thread, is_skipping};
use crate::runtime::Runtime;

/// Values of `ompt_sync_region_t`. Before libomp 19, `IMPLICIT` ends both loops and regions.
const IMPLICIT: c_int = 2;
const TASKWAIT: c_int = 5;
const TASKGROUP: c_int = 6;
const REDUCTION: c_int = 7;
const END_OF_REGION: c_int = 9;
const END_OF_TEAMS: c_int = 10;

/// Values of `ompt_mutex_t`.
const TEST_LOCK: c_int = 2;
const TEST_NEST_LOCK: c_int = 4;
const CRITICAL: c_int = 5;
const ATOMIC: c_int = 6;
const ORDERED: c_int = 7;

pub(super) extern "C" fn sync_region(kind: c_int, endpoint: c_int, _: usize, _: usize, _: usize) {
    if kind == TASKGROUP && endpoint == BEGIN {
        Thread::following().inspect(|thread| thread.graph(|graph| graph.taskgroup_begin()));
    }
}

pub(super) extern "C" fn sync_wait(kind: c_int, endpoint: c_int, _: usize, _: usize, call: usize) {
    if !is_skipping() {
        follow_wait(kind, endpoint, call);
    }
}

/// Apart, so that a skipped wait saves no registers.
#[inline(never)]
extern "C" fn follow_wait(kind: c_int, endpoint: c_int, call: usize) {
    let Some(thread) = Thread::current() else { return };
    match kind {
        REDUCTION | END_OF_TEAMS => {}
        _ if endpoint == BEGIN => begin(thread, kind, call),
        _ => end(thread, kind),
    }
}

#[inline(always)]
fn begin(thread: &'static Thread, kind: c_int, call: usize) {
    let frames = &thread.ompt.frames;
    // At a region's end, a worker is given no site, and the opener that of the region.
    let is_end = |region: usize| kind == END_OF_REGION || (kind == IMPLICIT && call == region);
    match frames.top() {
        Some(Frame::Region { call: region, stage }) if is_end(region) => {
            if stage == Stage::Working {
                frames.set_top(Frame::Region { call: region, stage: Stage::Joining });
                thread.arrive_at_end();
            }
        }
        None if is_end(0) && !frames.has_overflowed() => thread.arrive_at_end(),
        _ => frames.push(thread, || {
            Frame::Wait(match kind {
                TASKWAIT => thread.begin_wait(Kind::Taskwait, call),
                TASKGROUP => thread.begin_wait(Kind::Taskgroup, call),
                _ => thread.begin_barrier(call),
            })
        }),
    }
}

#[inline(always)]
fn end(thread: &'static Thread, kind: c_int) {
    let frames = &thread.ompt.frames;
    match frames.top() {
        Some(Frame::Wait(outer)) => {
            match kind {
                TASKWAIT => thread.end_wait(Kind::Taskwait, &outer),
                TASKGROUP => thread.end_wait(Kind::Taskgroup, &outer),
                _ => thread.end_barrier(&outer),
            }
            frames.pop();
        }
        // By `parallel_end`, the workers may already be in another team.
        Some(Frame::Region { call, stage: Stage::Joining }) => {
            thread.join();
            frames.set_top(Frame::Region { call, stage: Stage::Joined });
        }
        None => {
            thread.expect_team();
            frames.pop();
        }
        Some(_) => {}
    }
}

pub(super) extern "C" fn acquire(kind: c_int, _hint: c_uint, _how: c_uint, lock: u64, call: usize) {
    let Some(thread) = Thread::following().filter(|thread| !thread.ompt.is_testing.get()) else {
        return;
    };
    let kind = match kind {
        TEST_LOCK | TEST_NEST_LOCK => return,
        CRITICAL | ATOMIC => Kind::Critical,
        ORDERED => Kind::Ordered,
        _ => Kind::Lock,
    };
    stop_acquiring(thread);
    thread.ompt.acquiring.set(Some(thread.begin_acquiring(kind, call, lock as usize)));
}

pub(super) extern "C" fn acquired(_kind: c_int, lock: u64, _call: usize) {
    if let Some(thread) = Thread::existing().filter(|thread| !stop_acquiring(thread)) {
        thread.now_holds(lock as usize);
    }
}

/// It comes in place of [`acquired`] when the thread already has the lock.
pub(super) extern "C" fn nest_lock(endpoint: c_int, _lock: u64, _call: usize) {
    if endpoint == BEGIN {
        Thread::existing().map(stop_acquiring);
    }
}

/// Ends the wait for a lock, and says whether there was one.
#[inline(always)]
fn stop_acquiring(thread: &Thread) -> bool {
    thread.ompt.acquiring.take().inspect(|wait| thread.end_acquiring(wait)).is_some()
}

export!(__kmpc_doacross_wait ["VERSION"] => doacross_wait);

/// OMPT reports only the end of a wait for an iteration. libomp's `GOMP_*` form comes here too.
unsafe extern "C" fn doacross_wait(source: usize, thread_number: c_int, iteration: usize) {
    let call = local().caller.get();
    let real = Runtime::llvms_of(call).address(Function::__kmpc_doacross_wait);
    let wait = Thread::following().map(|thread| (thread, thread.begin_wait(Kind::Ordered, call)));
    // SAFETY: it is the function that the program called, with its arguments.
    unsafe {
        function::<extern "C" fn(usize, c_int, usize)>(real)(source, thread_number, iteration)
    };
    if let Some((thread, outer)) = wait {
        thread.end_wait(Kind::Ordered, &outer);
    }
}
