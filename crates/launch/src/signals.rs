//! Signal masks and actions, and a trap that turns signals into messages.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};
use std::{io, mem, ptr};

use libc::c_int;
use rustix::net::{self, RecvFlags};

use crate::control::socket_pair;

/// Signals that are never trapped: they cannot be, or they report our own fault, or the terminal
/// sends them to stop the whole process group.
const LEFT_ALONE: &[c_int] = &[
    libc::SIGKILL,
    libc::SIGSTOP,
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGILL,
    libc::SIGFPE,
    libc::SIGTRAP,
    libc::SIGSYS,
    libc::SIGTTIN,
    libc::SIGTTOU,
];

/// Every signal but those that the C library keeps for itself.
pub(crate) fn all() -> impl Iterator<Item = c_int> {
    (1..32).chain(libc::SIGRTMIN()..=libc::SIGRTMAX())
}

/// A set of signals. Every method is safe between fork and exec.
#[derive(Clone, Copy)]
pub(crate) struct SignalSet(pub libc::sigset_t);

impl FromIterator<c_int> for SignalSet {
    fn from_iter<I: IntoIterator<Item = c_int>>(signals: I) -> Self {
        // SAFETY: all zeros is the empty set.
        let mut set = unsafe { mem::zeroed() };
        for signal in signals {
            // SAFETY: `set` is a valid set.
            unsafe { libc::sigaddset(&mut set, signal) };
        }
        Self(set)
    }
}

impl SignalSet {
    pub fn contains(&self, signal: c_int) -> bool {
        // SAFETY: `self.0` is a valid set.
        unsafe { libc::sigismember(&self.0, signal) == 1 }
    }

    /// Blocks these too in this thread. Returns the mask as it was.
    pub fn block(&self) -> Self {
        self.change_mask(libc::SIG_BLOCK)
    }

    /// Makes this the thread's mask.
    pub fn block_only(&self) {
        self.change_mask(libc::SIG_SETMASK);
    }

    fn unblock(&self) -> Self {
        self.change_mask(libc::SIG_UNBLOCK)
    }

    fn change_mask(&self, how: c_int) -> Self {
        let mut before = Self::from_iter([]);
        // SAFETY: both pointers are to valid sets.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut before.0) };
        before
    }

    /// Takes one of these signals if it is blocked and pending, and says whether one was.
    pub fn take_pending(&self) -> bool {
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the set and the timeout are valid, and the details may be left out.
        unsafe { libc::sigtimedwait(&self.0, ptr::null_mut(), &at_once) > 0 }
    }

    /// The signals that are blocked and pending.
    pub fn pending() -> Self {
        let mut pending = Self::from_iter([]);
        // SAFETY: the pointer is to a valid set.
        unsafe { libc::sigpending(&mut pending.0) };
        pending
    }
}

fn default_action() -> libc::sigaction {
    // SAFETY: all zeros is SIG_DFL, with no flags and an empty mask.
    unsafe { mem::zeroed() }
}

/// Sets the action for `signal` if one is given, and returns the one before.
fn swap_action(signal: c_int, action: Option<&libc::sigaction>) -> libc::sigaction {
    let mut before = default_action();
    // SAFETY: the pointers are valid or null. This module passes only the default action, its own
    // handler, and actions that were in place earlier.
    unsafe { libc::sigaction(signal, action.map_or(ptr::null(), ptr::from_ref), &mut before) };
    before
}

pub(crate) fn is_ignored(signal: c_int) -> bool {
    swap_action(signal, None).sa_sigaction == libc::SIG_IGN
}

/// Lets `signal` stop or kill this process, if `still_wanted` once it is pending. A SIGCONT that
/// comes after that question cancels a pending stop, so none is ever missed.
pub(crate) fn raise_with_default_action(signal: c_int, still_wanted: impl FnOnce() -> bool) {
    let just_this = SignalSet::from_iter([signal]);
    let mask = just_this.block();
    let action = swap_action(signal, Some(&default_action()));
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::raise(signal) };
    if !still_wanted() {
        just_this.take_pending();
    }
    just_this.unblock();
    swap_action(signal, Some(&action));
    mask.block_only();
}

/// Sends `signal` to a process, or for a negative `target` to a process group.
pub(crate) fn send(target: i32, signal: c_int) {
    // SAFETY: no memory is involved.
    unsafe { libc::kill(target, signal) };
}

/// A signal that was trapped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Caught {
    pub signal: c_int,
    /// The process that sent it; none for the kernel and the terminal.
    pub sender: Option<u32>,
}

/// While this lives, signals do nothing to the process but queue up here.
pub(crate) struct Trap {
    queue: BorrowedFd<'static>,
    actions: Vec<(c_int, libc::sigaction)>,
    mask: SignalSet,
}

/// The two ends of the queue. They are never closed, since a handler may run on any thread.
static QUEUE: OnceLock<(OwnedFd, OwnedFd)> = OnceLock::new();
static QUEUE_INPUT: AtomicI32 = AtomicI32::new(-1);

extern "C" fn enqueue(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes a valid `info`, which has a sender if its code is not positive.
    // `send` is safe in a handler, and errno is put back.
    unsafe {
        let errno = *libc::__errno_location();
        let message = [signal, if (*info).si_code <= 0 { (*info).si_pid() } else { -1 }];
        let (input, length) = (QUEUE_INPUT.load(Ordering::Relaxed), size_of_val(&message));
        libc::send(input, message.as_ptr().cast(), length, libc::MSG_DONTWAIT);
        *libc::__errno_location() = errno;
    }
}

impl Trap {
    pub fn set() -> io::Result<Self> {
        let ends = socket_pair()?;
        let (input, output) = QUEUE.get_or_init(|| ends);
        QUEUE_INPUT.store(input.as_raw_fd(), Ordering::Relaxed);
        let mut action = default_action();
        action.sa_sigaction = enqueue as *const () as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        let trapped = || all().filter(|signal| !LEFT_ALONE.contains(signal));
        let actions =
            trapped().map(|signal| (signal, swap_action(signal, Some(&action)))).collect();
        Ok(Self { queue: output.as_fd(), actions, mask: SignalSet::from_iter(trapped()).unblock() })
    }

    /// The oldest signal in the queue.
    pub fn next(&self) -> Option<Caught> {
        let mut message = [[0; 4]; 2];
        net::recv(self.queue, message.as_flattened_mut(), RecvFlags::DONTWAIT).ok()?;
        let [signal, sender] = message.map(i32::from_ne_bytes);
        Some(Caught { signal, sender: sender.try_into().ok() })
    }
}

impl AsFd for Trap {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.queue
    }
}

impl Drop for Trap {
    fn drop(&mut self) {
        self.mask.block_only();
        for (signal, action) in &self.actions {
            swap_action(*signal, Some(action));
        }
        while self.next().is_some() {}
    }
}
