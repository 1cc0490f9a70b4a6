//! Every function of the runtime that the agent wraps or calls.

use core::ffi::CStr;

use paradyn_shm::Kind;

use super::regions::Opening;
use super::sharing::Deal;
use super::{regions, sharing, tasks, waits};

/// Each row has parameters, a handler, the symbol versions to take, and the functions that share them.
macro_rules! functions {
    (called: $($called:ident)*; $($parameters:tt => $handle:expr, $versions:tt: $($name:ident)+;)*) => {
        /// A function of an OpenMP runtime.
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[allow(non_camel_case_types, missing_docs, reason = "they have their C names")]
        pub enum Function {
            $($called,)*
            $($($name,)+)*
        }

        impl Function {
            /// Their symbols, in order.
            pub const NAMES: [&CStr; [$(Self::$called,)* $($(Self::$name,)+)*].len()] =
                [$(functions!(@name $called),)* $($(functions!(@name $name),)+)*];
        }

        $($(functions!(@wrapper $name $versions $parameters $handle);)+)*
    };
    (@name $name:ident) => {
        match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
            Ok(name) => name,
            Err(_) => unreachable!(),
        }
    };
    (@word $parameter:ident) => { usize };
    (@wrapper $name:ident $versions:tt ($($parameter:ident)*) $handle:expr) => {
        #[allow(non_snake_case, reason = "it has its C name")]
        mod $name {
            use super::*;

            export!($name $versions => wrapper);

            unsafe extern "C" fn wrapper($($parameter: usize),*) -> usize {
                type Signature = unsafe extern "C" fn($(functions!(@word $parameter)),*) -> usize;
                let real_at = |address| {
                    // SAFETY: it is the function that the program called. Handlers pass it the
                    // program's arguments, or stand-ins that keep its contract.
                    move |[$($parameter),*]: [usize; _]| unsafe {
                        crate::loader::function::<Signature>(address)($($parameter),*)
                    }
                };
                crate::gomp::intercept(Function::$name, [$($parameter),*], real_at, $handle)
            }
        }
    };
}

functions! {
    called: __kmpc_fork_call __kmpc_doacross_wait omp_get_max_threads omp_get_schedule omp_in_final;

    // Those from here to the tasks take an outlined function first.
    (body data threads flags) => |call| regions::whole(call, Opening::Plain), []: GOMP_parallel;
    (body data threads flags) => |call| regions::whole(call, Opening::Reductions), []:
        GOMP_parallel_reductions;
    (body data threads count flags) => |call| regions::whole(call, Opening::Sections), []:
        GOMP_parallel_sections;
    (body data threads start end step chunk flags)
        => |call| regions::whole(call, Opening::Loop(Deal::Static)), []: GOMP_parallel_loop_static;
    (body data threads start end step chunk flags)
        => |call| regions::whole(call, Opening::Loop(Deal::Dynamic)), []:
        GOMP_parallel_loop_dynamic GOMP_parallel_loop_nonmonotonic_dynamic
        GOMP_parallel_loop_guided GOMP_parallel_loop_nonmonotonic_guided;
    (body data threads start end step flags)
        => |call| regions::whole(call, Opening::Loop(Deal::Runtime)), []:
        GOMP_parallel_loop_runtime GOMP_parallel_loop_nonmonotonic_runtime
        GOMP_parallel_loop_maybe_nonmonotonic_runtime;
    (body data threads) => |call| regions::start(call, Opening::Plain), []: GOMP_parallel_start;
    (body data threads count) => |call| regions::start(call, Opening::Sections), []:
        GOMP_parallel_sections_start;
    (body data threads start end step chunk)
        => |call| regions::start(call, Opening::Loop(Deal::Static)), []:
        GOMP_parallel_loop_static_start;
    (body data threads start end step chunk)
        => |call| regions::start(call, Opening::Loop(Deal::Dynamic)), []:
        GOMP_parallel_loop_dynamic_start GOMP_parallel_loop_guided_start;
    (body data threads start end step)
        => |call| regions::start(call, Opening::Loop(Deal::Runtime)), []:
        GOMP_parallel_loop_runtime_start;
    (body data copy size align condition flags depend priority detach) => tasks::task, []: GOMP_task;
    (body data copy size align flags count priority start end step)
        => |call| tasks::taskloop(call, true), []: GOMP_taskloop;
    (body data copy size align flags count priority start end step)
        => |call| tasks::taskloop(call, false), []: GOMP_taskloop_ull;

    () => regions::end, []: GOMP_parallel_end;
    () => |call| waits::wait(call, Kind::Taskwait), []: GOMP_taskwait;
    (depend) => tasks::await_dependences, []: GOMP_taskwait_depend;
    () => tasks::taskgroup, []: GOMP_taskgroup_start;
    () => |call| waits::wait(call, Kind::Taskgroup), []: GOMP_taskgroup_end;

    (start end step chunk first last) => |call| sharing::start(call, Deal::Static, 4), []:
        GOMP_loop_static_start GOMP_loop_ordered_static_start;
    (start end step chunk first last) => |call| sharing::start(call, Deal::Dynamic, 4), []:
        GOMP_loop_dynamic_start GOMP_loop_nonmonotonic_dynamic_start GOMP_loop_ordered_dynamic_start
        GOMP_loop_guided_start GOMP_loop_nonmonotonic_guided_start GOMP_loop_ordered_guided_start;
    (start end step first last) => |call| sharing::start(call, Deal::Runtime, 3), []:
        GOMP_loop_runtime_start GOMP_loop_nonmonotonic_runtime_start
        GOMP_loop_maybe_nonmonotonic_runtime_start GOMP_loop_ordered_runtime_start;
    (start end step schedule chunk first last reductions memory)
        => |call| sharing::start(call, Deal::of(call.arguments[3]), 5), []:
        GOMP_loop_start GOMP_loop_ordered_start;
    (up start end step chunk first last) => |call| sharing::start(call, Deal::Static, 5), []:
        GOMP_loop_ull_static_start GOMP_loop_ull_ordered_static_start;
    (up start end step chunk first last) => |call| sharing::start(call, Deal::Dynamic, 5), []:
        GOMP_loop_ull_dynamic_start GOMP_loop_ull_nonmonotonic_dynamic_start
        GOMP_loop_ull_guided_start GOMP_loop_ull_nonmonotonic_guided_start
        GOMP_loop_ull_ordered_dynamic_start GOMP_loop_ull_ordered_guided_start;
    (up start end step first last) => |call| sharing::start(call, Deal::Runtime, 4), []:
        GOMP_loop_ull_runtime_start GOMP_loop_ull_nonmonotonic_runtime_start
        GOMP_loop_ull_maybe_nonmonotonic_runtime_start GOMP_loop_ull_ordered_runtime_start;
    (up start end step schedule chunk first last reductions memory)
        => |call| sharing::start(call, Deal::of(call.arguments[4]), 6), []:
        GOMP_loop_ull_start GOMP_loop_ull_ordered_start;
    (depth counts chunk first last) => |call| sharing::start(call, Deal::Static, 3), []:
        GOMP_loop_doacross_static_start GOMP_loop_ull_doacross_static_start;
    (depth counts chunk first last) => |call| sharing::start(call, Deal::Dynamic, 3), []:
        GOMP_loop_doacross_dynamic_start GOMP_loop_ull_doacross_dynamic_start
        GOMP_loop_doacross_guided_start GOMP_loop_ull_doacross_guided_start;
    (depth counts first last) => |call| sharing::start(call, Deal::Runtime, 2), []:
        GOMP_loop_doacross_runtime_start GOMP_loop_ull_doacross_runtime_start;
    (depth counts schedule chunk first last reductions memory)
        => |call| sharing::start(call, Deal::of(call.arguments[2]), 4), []:
        GOMP_loop_doacross_start GOMP_loop_ull_doacross_start;
    (first last) => sharing::next, []:
        GOMP_loop_static_next GOMP_loop_dynamic_next GOMP_loop_guided_next GOMP_loop_runtime_next
        GOMP_loop_nonmonotonic_dynamic_next GOMP_loop_nonmonotonic_guided_next
        GOMP_loop_nonmonotonic_runtime_next GOMP_loop_maybe_nonmonotonic_runtime_next
        GOMP_loop_ordered_static_next GOMP_loop_ordered_dynamic_next
        GOMP_loop_ordered_guided_next GOMP_loop_ordered_runtime_next
        GOMP_loop_ull_static_next GOMP_loop_ull_dynamic_next
        GOMP_loop_ull_guided_next GOMP_loop_ull_runtime_next
        GOMP_loop_ull_nonmonotonic_dynamic_next GOMP_loop_ull_nonmonotonic_guided_next
        GOMP_loop_ull_nonmonotonic_runtime_next GOMP_loop_ull_maybe_nonmonotonic_runtime_next
        GOMP_loop_ull_ordered_static_next GOMP_loop_ull_ordered_dynamic_next
        GOMP_loop_ull_ordered_guided_next GOMP_loop_ull_ordered_runtime_next;
    (count) => sharing::start_sections, []: GOMP_sections_start;
    (count reductions memory) => sharing::start_sections, []: GOMP_sections2_start;
    () => sharing::next_section, []: GOMP_sections_next;
    () => sharing::single, []: GOMP_single_start;
    () => sharing::single_with_copy, []: GOMP_single_copy_start;
    (data) => sharing::end, []: GOMP_single_copy_end;
    () => sharing::end, []:
        GOMP_loop_end GOMP_loop_end_cancel GOMP_sections_end GOMP_sections_end_cancel;
    () => sharing::end_without_barrier, []: GOMP_loop_end_nowait GOMP_sections_end_nowait;
    () => sharing::team_size, ["OMP_1.0"]: omp_get_num_threads;
    () => sharing::thread_number, ["OMP_1.0"]: omp_get_thread_num;

    () => waits::barrier, []: GOMP_barrier GOMP_barrier_cancel;
    (cancelled) => waits::end_of_reductions, []: GOMP_workshare_task_reduction_unregister;
    () => |call| waits::acquire(call, Kind::Critical, waits::UNNAMED), []: GOMP_critical_start;
    () => |call| waits::acquire(call, Kind::Critical, waits::ATOMIC), []: GOMP_atomic_start;
    (name) => |call| waits::acquire(call, Kind::Critical, call.arguments[0]), []:
        GOMP_critical_name_start;
    () => waits::ordered, []: GOMP_ordered_start;
    // These have an argument for each loop of a nest. Passing on too many does no harm.
    (i0 i1 i2 i3 i4 i5 i6 i7 i8 i9 i10 i11 i12 i13 i14 i15)
        => |call| waits::wait(call, Kind::Ordered), []: GOMP_doacross_wait GOMP_doacross_ull_wait;
    // Locks of version OMP_1.0 have another layout.
    (lock) => |call| waits::acquire(call, Kind::Lock, call.arguments[0]), ["OMP_3.0"]:
        omp_set_lock omp_set_nest_lock omp_set_lock_ omp_set_nest_lock_;
    (lock) => waits::test_lock, ["OMP_3.0" "VERSION"]:
        omp_test_lock omp_test_nest_lock omp_test_lock_ omp_test_nest_lock_;
}

impl Function {
    /// Whether its first argument is an outlined function.
    #[inline(always)]
    pub fn takes_body(self) -> bool {
        (Self::GOMP_parallel as usize..=Self::GOMP_taskloop_ull as usize).contains(&(self as usize))
    }

    /// Whether it opens a parallel region.
    #[inline(always)]
    pub fn opens_region(self) -> bool {
        self.takes_body() && (self as usize) < Self::GOMP_task as usize
    }

    /// Whether it tries a lock without waiting.
    #[inline(always)]
    pub fn tests_lock(self) -> bool {
        self as usize >= Self::omp_test_lock as usize
    }
}
