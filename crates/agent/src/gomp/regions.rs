//! Parallel regions: each thread runs the outlined function through [`work`].

use core::cell::Cell;
use core::ptr;

use paradyn_shm::Kind;

use super::sharing::Deal;
use super::{Call, Function, Real};
use crate::loader::function;
use crate::recorder::{self, Team, Thread};
use crate::runtime::Runtime;

/// What a region's call does besides opening it.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Opening {
    Plain,
    /// The runtime reads the first word of the program's data.
    Reductions,
    Sections,
    Loop(Deal),
}

/// What the members of a team are to run. All zeros is valid.
#[repr(C)]
pub struct Launch {
    /// Stands in for the first word of the program's data.
    reductions: Cell<usize>,
    body: Cell<usize>,
    data: Cell<usize>,
    opening: Cell<Opening>,
}

impl Launch {
    #[inline(always)]
    fn run(&self) {
        // SAFETY: this is the call that the runtime would have made.
        unsafe { function::<unsafe extern "C" fn(usize)>(self.body.get())(self.data.get()) }
    }
}

/// A region that begins and ends within the call.
#[inline(always)]
pub(super) fn whole<const N: usize>(call: Call<N, impl Real<N>>, opening: Opening) -> usize {
    // Among several runtimes, a worker must know its own.
    let may_skip = !matches!(opening, Opening::Reductions) && Runtime::is_universal();
    if may_skip && call.thread.skips_region(call.arguments[0]) {
        return skip(call);
    }
    let Some((_, arguments)) = fork(&call, opening) else { return call.forward() };
    let result = (call.real)(arguments);
    call.thread.join();
    result
}

/// Its threads run [`work_unseen`], and read a cache line that is written only when it changes.
#[inline(always)]
fn skip<const N: usize>(call: Call<N, impl Real<N>>) -> usize {
    let (launch, mut arguments) = (&call.thread.outermost_team().launch, call.arguments);
    if (launch.body.get(), launch.data.get()) != (arguments[0], arguments[1]) {
        launch.body.set(arguments[0]);
        launch.data.set(arguments[1]);
    }
    arguments[0] = work_unseen as *const () as usize;
    arguments[1] = ptr::from_ref(launch).expose_provenance();
    let result = (call.real)(arguments);
    recorder::end_skipped_region();
    result
}

extern "C" fn work_unseen(launch: &Launch) {
    recorder::enter_skipped_region();
    launch.run();
}

/// A region of GCC before 4.9, whose opener calls the outlined function itself, and then [`end`].
pub(super) fn start<const N: usize>(call: Call<N, impl Real<N>>, opening: Opening) -> usize {
    let forked = fork(&call, opening);
    call.thread.gomp.split_regions.update(|bits| bits << 1 | u64::from(forked.is_some()));
    let Some((team, arguments)) = forked else { return call.forward() };
    let result = (call.real)(arguments);
    enter(call.thread, call.runtime, team);
    result
}

pub(super) fn end(call: Call<0, impl Real<0>>) -> usize {
    let regions = &call.thread.gomp.split_regions;
    if regions.replace(regions.get() >> 1) & 1 == 0 {
        return call.forward();
    }
    call.thread.arrive_at_end();
    let result = call.forward();
    call.thread.join();
    result
}

/// Opens the region, and returns the arguments that make its threads run [`work`].
#[inline(always)]
fn fork<const N: usize>(
    call: &Call<N, impl Real<N>>,
    opening: Opening,
) -> Option<(&'static Team, [usize; N])> {
    let mut arguments = call.arguments;
    let (body, data) = (arguments[0], arguments[1]);
    let team = call.thread.fork(call.site, body)?;
    let launch = &team.launch;
    if let Opening::Reductions = opening {
        // SAFETY: the runtime would have read the same word.
        launch.reductions.set(unsafe { *ptr::with_exposed_provenance(data) });
    }
    launch.body.set(body);
    launch.data.set(data);
    launch.opening.set(opening);
    arguments[0] = work as *const () as usize;
    arguments[1] = ptr::from_ref(team).expose_provenance();
    Some((team, arguments))
}

extern "C" fn work(team: &'static Team) {
    let Some(thread) = Thread::current() else { return team.launch.run() };
    let runtime = Runtime::of(team.launch.body.get());
    let outer = thread.gomp.runtime.replace(Some(runtime));
    enter(thread, runtime, team);
    team.launch.run();
    thread.arrive_at_end();
    thread.gomp.runtime.set(outer.or(Some(runtime)));
}

#[inline(always)]
fn enter(thread: &Thread, runtime: &Runtime, team: &'static Team) {
    let number = runtime.ask(Function::omp_get_thread_num);
    thread.enter(team, number, runtime.ask(Function::omp_get_num_threads));
    let body = team.launch.body.get();
    match team.launch.opening.get() {
        Opening::Plain | Opening::Reductions => {}
        Opening::Sections => thread.begin_blocks(Kind::Sections, 0, body),
        Opening::Loop(deal) => thread.begin_loop(0, body, deal.schedule(runtime)),
    }
}
