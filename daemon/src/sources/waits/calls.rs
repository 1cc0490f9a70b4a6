//! Which system calls are I/O, and which sleep.

use libc::*;

/// What it means that a thread is blocked in a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// I/O.
    Io,
    /// I/O, unless its first argument is a descriptor for events, timers or signals.
    Transfer,
    /// Never I/O, though the wait is uninterruptible: the parent in a `vfork`.
    Spawn,
    /// A sleep on a timer.
    Sleep,
    /// I/O only while the thread is in uninterruptible sleep.
    Other,
}

const TRANSFERS: &[c_long] = &[SYS_read, SYS_readv, SYS_write, SYS_writev];

const IO: &[c_long] = &[
    SYS_pread64,
    SYS_preadv,
    SYS_preadv2,
    SYS_pwrite64,
    SYS_pwritev,
    SYS_pwritev2,
    SYS_recvfrom,
    SYS_recvmsg,
    SYS_recvmmsg,
    SYS_sendto,
    SYS_sendmsg,
    SYS_sendmmsg,
    SYS_splice,
    SYS_vmsplice,
    SYS_tee,
    SYS_copy_file_range,
    SYS_io_getevents,
    SYS_fsync,
    SYS_fdatasync,
    SYS_msync,
    SYS_sync,
    SYS_syncfs,
    SYS_openat,
    SYS_openat2,
    SYS_close,
];

#[cfg(target_arch = "x86_64")]
mod arch {
    use libc::*;
    pub const IO: &[c_long] = &[SYS_open, SYS_creat, SYS_sendfile, SYS_sync_file_range];
    pub const SPAWNS: &[c_long] = &[SYS_clone, SYS_clone3, SYS_vfork];
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use libc::*;
    /// `sendfile` and `sync_file_range`.
    pub const IO: &[c_long] = &[71, 84];
    pub const SPAWNS: &[c_long] = &[SYS_clone, SYS_clone3];
}

/// `number` is -1 outside any call, as in a page fault.
pub fn kind(number: c_long) -> Kind {
    if TRANSFERS.contains(&number) {
        Kind::Transfer
    } else if IO.contains(&number) || arch::IO.contains(&number) {
        Kind::Io
    } else if [SYS_nanosleep, SYS_clock_nanosleep].contains(&number) {
        Kind::Sleep
    } else if arch::SPAWNS.contains(&number) {
        Kind::Spawn
    } else {
        Kind::Other
    }
}
