//! Explicit tasks.

use core::ffi::c_int;
use core::ptr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use paradyn_shm::{Allocate, Id, Kind, Node};

use super::frames::{Count, Frame};
use super::{Data, is_runtime};
use crate::graph::{Access, Token};
use crate::loader::function;
use crate::recorder::{Running, Task, Thread};

/// Values of `ompt_task_flag_t`.
const EXPLICIT: c_int = 0x4;
const TASKWAIT: c_int = 0x10;
const UNDEFERRED: c_int = 0x0800_0000;
const UNTIED: c_int = 0x1000_0000;
const FINAL: c_int = 0x2000_0000;

/// The runtime's `ompt_get_task_info`, or zero.
pub(super) static TASK_INFO: AtomicUsize = AtomicUsize::new(0);

/// Values of `ompt_task_status_t`.
const COMPLETE: c_int = 1;
const YIELD: c_int = 2;
const CANCEL: c_int = 3;
const DETACH: c_int = 4;
const SWITCH: c_int = 7;
const TASKWAIT_COMPLETE: c_int = 8;

/// A task's word: its construct in 24 bits, its [`Life`] in two, and a payload.
#[derive(Clone, Copy)]
struct Word(u64);

/// What a word's payload is, and whether the task has run before.
#[derive(Clone, Copy, PartialEq)]
enum Life {
    /// It runs in one piece. The payload is its token.
    Tied,
    /// It may run in several, and has yet to start. The payload is its token.
    Untied,
    /// It has started, and the payload is still its token.
    Started,
    /// It has started, has no token, and the payload is its ticks so far.
    Timed,
}

const PAYLOAD_SHIFT: u32 = u64::BITS - Token::BITS;

impl Word {
    #[inline(always)]
    fn new(node: Option<Id<Node>>, life: Life, payload: u64) -> Self {
        Self(payload << PAYLOAD_SHIFT | (life as u64) << 24 | u64::from(Id::raw(node)))
    }

    #[inline(always)]
    fn node(self) -> Option<Id<Node>> {
        Id::new(self.0 as u32 & 0xff_ffff)
    }

    #[inline(always)]
    fn life(self) -> Life {
        match (self.0 >> 24) % 4 {
            0 => Life::Tied,
            1 => Life::Untied,
            2 => Life::Started,
            _ => Life::Timed,
        }
    }

    #[inline(always)]
    fn token(self) -> Token {
        Token(if self.life() == Life::Timed { 0 } else { self.0 >> PAYLOAD_SHIFT })
    }

    /// With a piece of `ticks` added. Its length is given up if a piece is unknown or it overflows.
    fn after_piece(self, ticks: Option<u64>) -> Self {
        if self.life() != Life::Timed {
            return self;
        }
        let sum = ticks.map(|ticks| ticks.saturating_add(self.0 >> PAYLOAD_SHIFT));
        match sum.filter(|sum| sum >> Token::BITS == 0) {
            Some(sum) => Self::new(self.node(), Life::Timed, sum),
            None => Self::new(self.node(), Life::Started, 0),
        }
    }
}

pub(super) extern "C" fn create(
    creator: usize,
    _frame: usize,
    data: &Data,
    flags: c_int,
    _has_dependences: c_int,
    call: usize,
) {
    let Some(thread) = Thread::following() else { return };
    if flags & TASKWAIT != 0 {
        await_dependences(thread, call);
    } else if flags & EXPLICIT != 0 {
        if thread.has_graph() || is_runtime(call) {
            notice_helper(thread, creator);
        }
        // In a team of one, libomp marks every task undeferred by its own choice.
        let is_undeferred = flags & UNDEFERRED != 0
            && (thread.team_size() > 1 || (thread.has_graph() && must_run_at_once(data)));
        let Task { node, token } = thread.create_task(call, 0, is_undeferred);
        let life = if flags & UNTIED == 0 { Life::Tied } else { Life::Untied };
        data.set(Word::new(Some(node), life, token.0).0);
    }
}

/// Only libomp's own tasks create others in the name of a task that is not running.
#[inline(never)]
fn notice_helper(thread: &Thread, creator: usize) {
    let frames = &thread.ompt.frames;
    if let Some(Frame::Task { task, resumes, running, .. }) = frames.top()
        && task != creator
    {
        frames.set_top(Frame::Task { task, resumes, running, count: Count::Never });
        thread.graph(|graph| graph.task_is_helper(thread.current_task()));
    }
}

/// Whether the program has made a new task undeferred: its creator is final, or it has `if(0)`, for
/// which libomp has already made it the current task.
#[inline(never)]
fn must_run_at_once(new: &Data) -> bool {
    type TaskInfo =
        extern "C" fn(c_int, &mut c_int, &mut *const Data, usize, usize, usize) -> c_int;
    let (address, mut flags, mut current) = (TASK_INFO.load(Relaxed), 0, ptr::null());
    if address != 0 {
        // SAFETY: that is its type, and it takes null for what is not asked for.
        unsafe { function::<TaskInfo>(address)(0, &mut flags, &mut current, 0, 0, 0) };
    }
    flags & FINAL != 0 || ptr::eq(current, new)
}

/// The wait's word is left alone: libomp has one for each thread, and insists that it be unused.
#[inline(never)]
fn await_dependences(thread: &Thread, call: usize) {
    thread.ompt.frames.push(thread, || {
        let wait = thread.graph(|graph| graph.await_dependences());
        Frame::Dependences(thread.begin_unseen_wait(Kind::Taskwait, call), wait)
    });
}

/// `ompt_dependence_t`.
#[repr(C)]
pub(super) struct Dependence {
    address: usize,
    kind: c_int,
}

pub(super) unsafe extern "C" fn dependences(data: &Data, list: *const Dependence, count: c_int) {
    let Some(thread) = Thread::following() else { return };
    thread.graph(|graph| {
        let task = match thread.ompt.frames.top() {
            Some(Frame::Dependences(_, wait)) => wait,
            _ => Word(data.get()).token(),
        };
        for index in 0..count as usize {
            // SAFETY: the runtime says that there are so many.
            let Dependence { address, kind } = unsafe { list.add(index).read() };
            let access = match kind {
                1 => Access::Read,
                2 | 3 => Access::Write,
                4 => Access::Mutex,
                7 => Access::Set,
                34 | 35 => Access::Everything,
                // The iterations of a doacross loop.
                _ => continue,
            };
            graph.task_depend(task, address, access);
        }
    });
}

pub(super) extern "C" fn schedule(prior: Option<&Data>, status: c_int, next: Option<&Data>) {
    let Some(thread) = Thread::following() else { return };
    match status {
        SWITCH | YIELD => switch(thread, prior, next),
        COMPLETE | CANCEL | DETACH => complete(thread, prior),
        TASKWAIT_COMPLETE => dependences_met(thread),
        _ => {}
    }
}

#[inline(always)]
fn address(data: Option<&Data>) -> usize {
    data.map_or(0, |data| ptr::from_ref(data).addr())
}

#[inline(never)]
fn switch(thread: &Thread, prior: Option<&Data>, next: Option<&Data>) {
    let (frames, from, to) = (&thread.ompt.frames, address(prior), address(next));
    if matches!(frames.top(), Some(Frame::Task { task, resumes, .. }) if (task, resumes) == (from, to))
    {
        return leave_untied(thread, prior, false);
    }
    if let Some((data, node)) = next.and_then(|data| Some((data, Word(data.get()).node()?))) {
        frames.push(thread, || {
            let (running, count) = start(thread, data, node);
            Frame::Task { running, count, task: to, resumes: from }
        });
    }
}

#[inline(never)]
fn complete(thread: &Thread, data: Option<&Data>) {
    let (frames, word) = (&thread.ompt.frames, Word(data.map_or(0, Data::get)));
    match frames.top() {
        Some(Frame::Task { task, running, count, .. }) if task == address(data) => {
            if word.life() != Life::Tied {
                return leave_untied(thread, data, true);
            }
            frames.pop();
            if let (Count::AtEnd, Some(node)) = (count, word.node()) {
                thread.count_task(node);
            }
            if count == Count::Never {
                thread.end_piece(&running, true);
            } else {
                thread.end_task(&running);
            }
        }
        _ if frames.has_overflowed() => frames.pop(),
        _ => complete_elsewhere(thread, word),
    }
}

/// The running task is untied, and ends or puts the rest of itself back in the queue.
#[inline(never)]
fn leave_untied(thread: &Thread, data: Option<&Data>, is_last: bool) {
    let Some(Frame::Task { running, .. }) = thread.ompt.frames.top() else { return };
    thread.ompt.frames.pop();
    let ticks = thread.end_piece(&running, is_last);
    let Some(data) = data else { return };
    let word = Word(data.get()).after_piece(ticks);
    if is_last { finish_untied(thread, word) } else { data.set(word.0) }
}

/// Whichever piece of an untied task returns last reports the end, even one that has left.
#[inline(never)]
fn complete_elsewhere(thread: &Thread, word: Word) {
    if matches!(word.life(), Life::Started | Life::Timed) {
        let (task, present) = (word.token(), thread.current_task());
        thread.graph(|graph| {
            graph.task_switch(present, task, false);
            graph.task_switch(task, present, true);
        });
        finish_untied(thread, word);
    }
}

#[inline(never)]
fn dependences_met(thread: &Thread) {
    let frames = &thread.ompt.frames;
    if let Some(Frame::Dependences(outer, wait)) = frames.top() {
        frames.pop();
        thread.end_unseen_wait(&outer);
        thread.graph(|graph| graph.dependences_met(wait));
    } else if frames.has_overflowed() {
        frames.pop();
    }
}

#[inline(always)]
fn start(thread: &Thread, data: &Data, node: Id<Node>) -> (Running, Count) {
    let word = Word(data.get());
    let token = word.token();
    if word.life() == Life::Untied {
        let life = if token == Token::default() { Life::Timed } else { Life::Started };
        data.set(Word::new(Some(node), life, token.0).0);
    }
    // A loop's tasks have no site in the program.
    let site = thread.process.room.segment().get(node).and_then(|node| node.call.get());
    if word.life() == Life::Tied && site.is_none() {
        return (thread.start_task(Task { node, token }, false), Count::AtEnd);
    }
    let is_new = matches!(word.life(), Life::Tied | Life::Untied);
    (thread.start_task(Task { node, token }, is_new), Count::AtStart)
}

#[inline(never)]
fn finish_untied(thread: &Thread, word: Word) {
    if let (Some(node), Life::Timed) = (word.node(), word.life()) {
        thread.note_task_length(node, word.0 >> PAYLOAD_SHIFT);
    }
}
