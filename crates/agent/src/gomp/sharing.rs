//! Loops, sections and `single`.

use core::ptr;

use paradyn_shm::Kind;

use super::{Call, Function, Real, is_true, waits};
use crate::loader::function;
use crate::recorder::{Schedule, Thread};
use crate::runtime::Runtime;

/// The most bytes between the two calls with which GCC begins an inlined static loop.
const INLINED_GAP: usize = 24;

/// A loop's `schedule` clause.
#[derive(Clone, Copy)]
pub(super) enum Deal {
    Static,
    /// Dynamic or guided.
    Dynamic,
    Runtime,
}

impl Deal {
    /// From libgomp's number for it, whose higher bits are modifiers.
    #[inline(always)]
    pub fn of(schedule: usize) -> Self {
        match schedule as u8 {
            1 => Self::Static,
            2 | 3 => Self::Dynamic,
            _ => Self::Runtime,
        }
    }

    #[inline(always)]
    pub fn schedule(self, runtime: &Runtime) -> Schedule {
        let deal = if let Self::Runtime = self { Self::chosen(runtime) } else { self };
        if let Self::Dynamic = deal { Schedule::Dynamic } else { Schedule::Static }
    }

    fn chosen(runtime: &Runtime) -> Self {
        let (mut kind, mut chunk) = (0u32, 0u32);
        let address = runtime.address(Function::omp_get_schedule);
        // SAFETY: that is its type.
        unsafe { function::<extern "C" fn(&mut u32, &mut u32)>(address)(&mut kind, &mut chunk) };
        Self::of(kind as usize)
    }
}

/// Enters a loop. The arguments from `bounds` on say where the first chunk's two bounds go.
#[inline(always)]
pub(super) fn start<const N: usize>(
    call: Call<N, impl Real<N>>,
    deal: Deal,
    bounds: usize,
) -> usize {
    call.thread.begin_loop(call.site, 0, deal.schedule(call.runtime));
    take_chunk(call, bounds)
}

#[inline(always)]
pub(super) fn next(call: Call<2, impl Real<2>>) -> usize {
    take_chunk(call, 0)
}

#[inline(always)]
fn take_chunk<const N: usize>(call: Call<N, impl Real<N>>, bounds: usize) -> usize {
    let (first, last) = (call.arguments[bounds], call.arguments[bounds + 1]);
    let result = unclocked(call.thread, || call.forward());
    // A loop that is inlined but has task reductions asks for no bounds.
    if is_true(result) && first != 0 {
        // SAFETY: the runtime has just written both.
        let read = |address| unsafe { *ptr::with_exposed_provenance::<i64>(address) };
        call.thread.begin_chunk(|| read(first)..read(last));
    }
    result
}

/// Runs `work`, whose time is the runtime's and no part of the task graph.
#[inline(always)]
pub(super) fn unclocked(thread: &Thread, work: impl FnOnce() -> usize) -> usize {
    thread.graph(|graph| graph.pause());
    let result = work();
    thread.graph(|graph| graph.resume());
    result
}

pub(super) fn start_sections<const N: usize>(call: Call<N, impl Real<N>>) -> usize {
    call.thread.begin_blocks(Kind::Sections, call.site, 0);
    next_section(call)
}

pub(super) fn next_section<const N: usize>(call: Call<N, impl Real<N>>) -> usize {
    let result = unclocked(call.thread, || call.forward());
    if let Some(number) = (result as u32).checked_sub(1) {
        call.thread.begin_section(number.into(), true);
    }
    result
}

pub(super) fn single(call: Call<0, impl Real<0>>) -> usize {
    let result = call.forward();
    call.thread.meet_single();
    if is_true(result) {
        call.thread.begin_blocks(Kind::Single, call.site, 0);
    }
    result
}

/// The thread that is to run the block gets null at once, and comes to the barrier afterwards. The
/// others wait for its data in here, and which kind a thread is shows only when the call returns.
pub(super) fn single_with_copy(call: Call<0, impl Real<0>>) -> usize {
    let outer = call.thread.begin_unseen_wait(Kind::SingleBarrier, call.site);
    let data = unclocked(call.thread, || call.forward());
    call.thread.end_unseen_wait(&outer);
    match data {
        0 => {
            call.thread.meet_single();
            call.thread.begin_blocks(Kind::Single, call.site, 0);
        }
        _ => call.thread.pass_barrier(),
    }
    data
}

#[inline(always)]
pub(super) fn end<const N: usize>(call: Call<N, impl Real<N>>) -> usize {
    call.thread.end_work();
    waits::barrier(call)
}

#[inline(always)]
pub(super) fn end_without_barrier(call: Call<0, impl Real<0>>) -> usize {
    call.thread.end_work();
    call.forward()
}

#[inline(always)]
pub(super) fn team_size(call: Call<0, impl Real<0>>) -> usize {
    call.thread.gomp.asked_size_at.set(call.site);
    call.forward()
}

/// GCC works out a static loop's share itself. All that shows is that it asks for the team's size,
/// and for the thread's number straight after.
#[inline(always)]
pub(super) fn thread_number(call: Call<0, impl Real<0>>) -> usize {
    if call.site.wrapping_sub(call.thread.gomp.asked_size_at.take()) <= INLINED_GAP {
        call.thread.suspect_inlined_loop(call.site);
    }
    call.forward()
}
