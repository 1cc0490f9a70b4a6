//! The calls that only wait.

use paradyn_shm::Kind;

use super::{Call, Real, is_true};

/// Stand-ins for the addresses of libgomp's own two locks.
pub(super) const UNNAMED: usize = 1;
pub(super) const ATOMIC: usize = 2;

#[inline(always)]
pub(super) fn barrier<const N: usize>(call: Call<N, impl Real<N>>) -> usize {
    let outer = call.thread.begin_barrier(call.site);
    let result = call.forward();
    call.thread.end_barrier(&outer);
    result
}

/// It ends in a barrier, unless the construct was cancelled.
pub(super) fn end_of_reductions(call: Call<1, impl Real<1>>) -> usize {
    if is_true(call.arguments[0]) { call.forward() } else { barrier(call) }
}

#[inline(always)]
pub(super) fn wait<const N: usize>(call: Call<N, impl Real<N>>, kind: Kind) -> usize {
    let outer = call.thread.begin_wait(kind, call.site);
    let result = call.forward();
    call.thread.end_wait(kind, &outer);
    result
}

#[inline(always)]
pub(super) fn acquire<const N: usize>(
    call: Call<N, impl Real<N>>,
    kind: Kind,
    lock: usize,
) -> usize {
    let wait = call.thread.begin_acquiring(kind, call.site, lock);
    let result = call.forward();
    call.thread.end_acquiring(&wait);
    result
}

pub(super) fn ordered(call: Call<0, impl Real<0>>) -> usize {
    acquire(call, Kind::Ordered, call.thread.team_address())
}

pub(super) fn test_lock(call: Call<1, impl Real<1>>) -> usize {
    let result = call.forward();
    if result as u32 != 0 {
        call.thread.now_holds(call.arguments[0]);
    }
    result
}
