//! Starting a node's daemon: the only child that the agent ever makes.
//!
//! A go-between forks the daemon and ends. It has no exit signal and is reaped here, so the program
//! gets no SIGCHLD and `wait` finds nothing. No fork handler runs.

use core::ffi::{CStr, c_char};
use core::ptr::null;

use paradyn_shm::door::{DAEMON_VARIABLE, NODE_OPTION};

use super::caller::Socket;
use crate::sys::{self, call};

unsafe extern "C" {
    static environ: *mut *const c_char;
}

/// Starts the daemon that will answer at `door` and use `folder`. If that fails, the door closes.
pub fn daemon(door: &Socket, folder: &CStr) {
    let Some(program) = sys::variable(DAEMON_VARIABLE).filter(|_| !adopts_orphans()) else {
        return;
    };
    // A variable's value is a C string.
    let words = [program.as_ptr().cast(), NODE_OPTION.as_ptr(), folder.as_ptr(), null()];
    // SAFETY: the children have copies of our memory, make only system calls, and never return.
    sys::without_signals(|| unsafe {
        match call(libc::SYS_clone, [0]) {
            Some(0) => {
                if call(libc::SYS_clone, [libc::SIGCHLD as usize]) == Some(0) {
                    shed_all_but(door);
                    let arguments = [words[0] as usize, words.as_ptr() as usize, environ as usize];
                    call(libc::SYS_execve, arguments);
                }
                call(libc::SYS_exit_group, [0]);
            }
            Some(child) => drop(call(libc::SYS_wait4, [child, 0, libc::__WALL as usize])),
            None => {}
        }
    });
}

/// Whether the daemon would become this process's child after all, as in a container.
fn adopts_orphans() -> bool {
    let mut is_subreaper = 0_i32;
    let arguments = [libc::PR_GET_CHILD_SUBREAPER as usize, &raw mut is_subreaper as usize];
    // SAFETY: it writes one `int`.
    unsafe { call(libc::SYS_prctl, arguments) };
    is_subreaper != 0 || sys::pid() == 1
}

/// Leaves the rank's session, descriptors, preloads and bindings behind. `door` becomes stdin.
///
/// # Safety
/// Only for a child that goes on to an exec.
unsafe fn shed_all_but(door: &Socket) {
    let every_cpu = [u64::MAX; 128];
    // SAFETY: each pointer is to memory of the stated size, and the caller needs no descriptor.
    unsafe {
        call(libc::SYS_setsid, []);
        call(
            libc::SYS_sched_setaffinity,
            [0, size_of_val(&every_cpu), every_cpu.as_ptr() as usize],
        );
        call(libc::SYS_set_mempolicy, [libc::MPOL_DEFAULT as usize]);
        call(libc::SYS_dup3, [door.0, 0]);
        call(libc::SYS_fcntl, [0, libc::F_SETFD as usize]);
        if call(libc::SYS_close_range, [1, u32::MAX as usize]).is_none() {
            for fd in 1..sys::limit(libc::RLIMIT_NOFILE).min(1 << 16) {
                call(libc::SYS_close, [fd as usize]);
            }
        }
        let null = [libc::AT_FDCWD as usize, c"/dev/null".as_ptr() as usize, libc::O_RDWR as usize];
        for _ in 1..=2 {
            call(libc::SYS_openat, null);
        }
        let (mut read, mut kept) = (environ, environ);
        while let Some(first) = (*read).as_ref() {
            if !CStr::from_ptr(first).to_bytes().starts_with(b"LD_PRELOAD=") {
                *kept = *read;
                kept = kept.add(1);
            }
            read = read.add(1);
        }
        *kept = core::ptr::null();
    }
}
