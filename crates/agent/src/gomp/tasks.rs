//! Explicit tasks.
//!
//! libgomp runs a task by calling its function on a copy of its data. We put an [`Envelope`] in front
//! of the data, and [`run`] in place of the function. A task gets a copy function only if it had one,
//! since that changes how libgomp cancels it and how much stack a loop of tasks takes.

use core::cell::{Cell, UnsafeCell};
use core::mem::MaybeUninit;
use core::ptr;

use paradyn_shm::{Kind, Loss};

use super::sharing::unclocked;
use super::{Call, Function, Real, is_true};
use crate::graph::{Access, Token};
use crate::loader::function;
use crate::recorder::{Task, Thread};

const DEPEND: usize = 1 << 3;
const UP: usize = 1 << 8;
const IF: usize = 1 << 10;
const NOGROUP: usize = 1 << 11;
const REDUCTION: usize = 1 << 12;
const DETACH: usize = 1 << 13;

const SCRATCH_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
#[repr(C)]
struct Envelope {
    /// libgomp takes these for the start of the program's data. It writes a detached task's event to
    /// the first, and a loop's bounds to the first two, and reads a loop's reductions from the third.
    words: [usize; 3],
    body: usize,
    task: Task,
    /// Where the program's data starts, in bytes from here.
    offset: u32,
    /// How many of `words` libgomp writes.
    written: u32,
}

/// What libgomp is given to copy from, when the program has a function for that.
#[repr(C)]
struct Original {
    envelope: Envelope,
    copy: usize,
    data: usize,
}

/// A stack on which data is put behind its envelope. An undeferred task runs from there.
#[repr(C)]
pub(super) struct Scratch {
    used: Cell<usize>,
    bytes: UnsafeCell<[MaybeUninit<u8>; SCRATCH_BYTES]>,
}

impl Scratch {
    pub fn clear(&self) {
        self.used.take();
    }

    /// Room for `size` bytes, which lasts until `used` is put back. `align` is a power of two.
    #[inline(always)]
    fn take(&self, size: usize, align: usize) -> Option<*mut u8> {
        let base = self.bytes.get().cast::<u8>();
        let start = ((base.addr() + self.used.get() + align - 1) & !(align - 1)) - base.addr();
        self.used.set(start.checked_add(size).filter(|&end| end <= SCRATCH_BYTES)?);
        Some(base.wrapping_add(start))
    }
}

/// Passes on a call whose first five arguments describe tasks, with those put in an envelope.
#[inline(always)]
fn send<const N: usize>(
    call: &Call<N, impl Real<N>>,
    task: Task,
    words: [usize; 3],
    written: u32,
) -> usize {
    let mut arguments = call.arguments;
    let [body, data, copy, size, align] = core::array::from_fn(|index| arguments[index]);
    let align = align.max(align_of::<Envelope>());
    let offset = (size_of::<Envelope>() + align - 1) & !(align - 1);
    let envelope = Envelope { words, body, task, offset: offset as u32, written };

    let scratch = &call.thread.gomp.scratch;
    let used = scratch.used.get();
    let Some(parcel) =
        scratch.take(offset + if copy == 0 { size } else { size_of::<Original>() }, align)
    else {
        call.thread.process.lose(Loss::Intervals);
        return call.forward();
    };
    // SAFETY: the parcel is large enough and aligned for either, and `data` has `size` bytes.
    unsafe {
        if copy == 0 {
            parcel.cast::<Envelope>().write(envelope);
            if size != 0 {
                parcel
                    .add(offset)
                    .copy_from_nonoverlapping(ptr::with_exposed_provenance(data), size);
            }
        } else {
            parcel.cast::<Original>().write(Original { envelope, copy, data });
            arguments[2] = copy_task as *const () as usize;
        }
    }
    arguments[0] = run as *const () as usize;
    arguments[1] = parcel.expose_provenance();
    (arguments[3], arguments[4]) = (offset + size, align);
    let result = (call.real)(arguments);
    scratch.used.set(used);
    result
}

unsafe extern "C" fn copy_task(to: *mut Envelope, from: &Original) {
    type Copy = unsafe extern "C" fn(*mut Envelope, usize);
    let mut envelope = from.envelope;
    // SAFETY: `to` has the size and alignment that `send` asked for. The write to the program's data
    // and the call are those that libgomp would have made.
    unsafe {
        if envelope.written == 1 {
            *ptr::with_exposed_provenance_mut(from.data) = envelope.words[0];
            envelope.written = 0;
        }
        to.write(envelope);
        function::<Copy>(from.copy)(to.byte_add(envelope.offset as usize), from.data);
    }
}

unsafe extern "C" fn run(parcel: *mut Envelope) {
    // SAFETY: libgomp passes a parcel of `send`'s, or its copy. The program's data begins with the
    // words that libgomp has written.
    let (Envelope { words, body, mut task, written, .. }, data) = unsafe {
        let (envelope, data) =
            (*parcel, parcel.byte_add((*parcel).offset as usize).cast::<usize>());
        if envelope.written != 0 {
            data.copy_from_nonoverlapping(envelope.words.as_ptr(), envelope.written as usize);
        }
        (envelope, data)
    };
    // SAFETY: this is the call that libgomp would have made.
    let work = || unsafe { function::<unsafe extern "C" fn(*mut usize)>(body)(data) };
    let Some(thread) = Thread::current() else { return work() };
    if written == 2 {
        let distance = (words[1].wrapping_sub(words[0]) as i64).unsigned_abs();
        task.token = thread.graph(|graph| graph.taskloop_task(task.token, distance));
    }
    let running = thread.start_task(task, true);
    work();
    thread.end_task(&running);
}

#[inline(always)]
pub(super) fn task(call: Call<10, impl Real<10>>) -> usize {
    let [body, data, _, _, _, condition, flags, depend, ..] = call.arguments;
    let thread = call.thread;
    let is_undeferred = !is_true(condition) || (thread.has_graph() && is_in_final(&call));
    let task = thread.create_task(call.site, body, is_undeferred);
    if flags & DEPEND != 0 {
        declare_dependences(thread, task.token, depend);
    }
    let written = u32::from(flags & DETACH != 0 && data != 0);
    let outer = (is_undeferred && flags & DEPEND != 0)
        .then(|| thread.begin_unseen_wait(Kind::Taskwait, call.site));
    let result = unclocked(thread, || send(&call, task, [0; 3], written));
    outer.inspect(|outer| thread.end_unseen_wait(outer));
    result
}

fn is_in_final<const N: usize>(call: &Call<N, impl Real<N>>) -> bool {
    call.runtime.ask(Function::omp_in_final) != 0
}

/// The graph is told of a loop's length and of each task's part in one unit: distance, not steps.
pub(super) fn taskloop(call: Call<11, impl Real<11>>, is_signed: bool) -> usize {
    let [body, data, _, _, _, flags, _, _, start, end, step] = call.arguments;
    let thread = call.thread;
    let is_up = if is_signed { step as i64 > 0 } else { flags & UP != 0 };
    let (low, high, stride) =
        if is_up { (start, end, step) } else { (end, start, step.wrapping_neg()) };
    let is_empty = if is_signed { low as i64 >= high as i64 } else { low >= high };
    let distance = high.wrapping_sub(low).checked_next_multiple_of(stride).filter(|_| !is_empty);

    let is_group = flags & NOGROUP == 0;
    let node = thread.entry(Kind::Task, call.site, body).node;
    let token = thread.graph(|graph| {
        is_group.then(|| graph.taskgroup_begin());
        let is_undeferred = flags & IF == 0 || is_in_final(&call);
        distance.map_or(Token::default(), |d| graph.taskloop_create(node, d as u64, is_undeferred))
    });
    // SAFETY: the runtime would have read the same word.
    let third = (flags & REDUCTION != 0)
        .then(|| unsafe { *ptr::with_exposed_provenance::<usize>(data).add(2) });
    let create = || send(&call, Task { node, token }, [0, 0, third.unwrap_or(0)], 2);
    if !is_group {
        return unclocked(thread, create);
    }
    let outer = thread.begin_wait(Kind::Taskgroup, call.site);
    let result = create();
    thread.end_wait(Kind::Taskgroup, &outer);
    result
}

pub(super) fn taskgroup(call: Call<0, impl Real<0>>) -> usize {
    call.thread.graph(|graph| graph.taskgroup_begin());
    call.forward()
}

pub(super) fn await_dependences(call: Call<1, impl Real<1>>) -> usize {
    let thread = call.thread;
    let wait = thread.graph(|graph| graph.await_dependences());
    declare_dependences(thread, wait, call.arguments[0]);
    let outer = thread.begin_unseen_wait(Kind::Taskwait, call.site);
    let result = call.forward();
    thread.end_unseen_wait(&outer);
    thread.graph(|graph| graph.dependences_met(wait));
    result
}

/// `list` starts with a count and the number of `out`s. Or it starts with zero, and then has a count
/// and the numbers of `out`s, `mutexinoutset`s and `in`s; the rest are then depend objects.
#[inline(always)]
fn declare_dependences(thread: &Thread, task: Token, list: usize) {
    // SAFETY: only words that the runtime is about to read are read.
    let word =
        |at: usize, index: usize| unsafe { *ptr::with_exposed_provenance::<usize>(at).add(index) };
    thread.graph(|graph| {
        let (first, count, outs, mutexes, ins) = match word(list, 0) {
            0 if word(list, 1) == 0 => return,
            0 => (5, word(list, 1), word(list, 2), word(list, 3), word(list, 4)),
            count => (2, count, word(list, 1), 0, count),
        };
        for index in 0..count {
            let (address, access) = match word(list, first + index) {
                address if index < outs => (address, Access::Write),
                address if index < outs + mutexes => (address, Access::Mutex),
                address if index < outs + mutexes + ins => (address, Access::Read),
                object => match word(object, 1) {
                    1 => (word(object, 0), Access::Read),
                    4 => (word(object, 0), Access::Mutex),
                    5 => (word(object, 0), Access::Set),
                    _ => (word(object, 0), Access::Write),
                },
            };
            let is_all = address == 0 && matches!(access, Access::Write);
            graph.task_depend(task, address, if is_all { Access::Everything } else { access });
        }
    });
}
