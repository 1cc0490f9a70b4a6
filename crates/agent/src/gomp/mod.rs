//! The adapter for GCC's libgomp, which has no tool interface: it stands in for its entry points.
//!
//! All their arguments and results are integers or pointers, so each is passed on as a word.

mod regions;
mod sharing;
mod table;
mod tasks;
mod waits;

use core::cell::Cell;

pub use regions::Launch;
pub use table::Function;

use crate::arch::local;
use crate::recorder::Thread;
use crate::runtime::Runtime;

/// What the adapter keeps for a thread. All zeros is valid.
#[repr(C)]
pub struct ThreadState {
    /// The runtime of the region that it works in.
    pub runtime: Cell<Option<&'static Runtime>>,
    /// Where it last asked for the size of its team.
    asked_size_at: Cell<usize>,
    /// Regions that GCC before 4.9 has opened in two calls: a bit for each, set if it is recorded.
    split_regions: Cell<u64>,
    scratch: tasks::Scratch,
}

impl ThreadState {
    /// Makes it fit for another thread.
    pub fn clear(&self) {
        self.runtime.take();
        self.split_regions.take();
        self.scratch.clear();
    }
}

/// A call of the program's into libgomp, on its way.
#[derive(Clone, Copy)]
struct Call<const N: usize, F> {
    thread: &'static Thread,
    runtime: &'static Runtime,
    /// Its return address.
    site: usize,
    arguments: [usize; N],
    /// Calls the real function.
    real: F,
}

/// The type of [`Call::real`].
trait Real<const N: usize>: Fn([usize; N]) -> usize + Copy {}

impl<const N: usize, F: Fn([usize; N]) -> usize + Copy> Real<N> for F {}

impl<const N: usize, F: Real<N>> Call<N, F> {
    /// Passes it on as it came.
    #[inline(always)]
    fn forward(&self) -> usize {
        (self.real)(self.arguments)
    }
}

/// Whether a C `bool` is true. The rest of its register is undefined.
#[inline(always)]
fn is_true(word: usize) -> bool {
    word as u8 != 0
}

/// Hands a call of `function` to `handle`, or straight to the runtime if it is not ours to measure.
#[inline(always)]
fn intercept<const N: usize, F: Real<N>>(
    function: Function,
    arguments: [usize; N],
    real_at: impl FnOnce(usize) -> F,
    handle: impl FnOnce(Call<N, F>) -> usize,
) -> usize {
    let site = local().caller.get();
    let body = arguments.first().copied().filter(|_| function.takes_body());
    let runtime = Runtime::of(body.unwrap_or(site));
    let real = real_at(runtime.address(function));
    if !runtime.is_gomp {
        return crate::ompt::pass_on(runtime, function, body, || real(arguments));
    }
    match Thread::following() {
        Some(thread) => handle(Call { thread, runtime, site, arguments, real }),
        None => real(arguments),
    }
}
