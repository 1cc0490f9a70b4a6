//! The command's process, held between fork and exec.

use std::ffi::{CStr, CString, OsString, c_char};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::{io, ptr};

use rustix::io::retry_on_intr;
use rustix::net::{self, RecvFlags, SendFlags};
use rustix::process::{PTracer, Pid};

use crate::control::socket_pair;
use crate::inherited::Inherited;
use crate::signals::{self, SignalSet};

/// A child that runs its program once it is released, or once the supervisor has died.
pub(crate) struct Held {
    pub pid: u32,
    /// Sockets, unlike pipes, leave the child's I/O counts at zero.
    gate: OwnedFd,
}

impl Held {
    /// Forks a child for `command`, with `variables` set. Under Yama, process `reader` will be
    /// allowed to read it.
    pub fn fork(
        command: &[OsString],
        variables: &[(&str, OsString)],
        reader: Option<u32>,
    ) -> io::Result<Self> {
        let words = command.iter().map(|word| CString::new(word.as_bytes()));
        let words = words.collect::<Result<Vec<_>, _>>()?;
        let argv: Vec<_> = words.iter().map(|word| word.as_ptr()).chain([ptr::null()]).collect();
        let settings = variables
            .iter()
            .map(|(name, value)| CString::new([name.as_bytes(), b"=", value.as_bytes()].concat()));
        let settings = settings.collect::<Result<Vec<_>, _>>()?;
        let envp = environment_with(&settings);
        let inherited = Inherited::at_start();
        let (gate, theirs) = socket_pair()?;
        let in_child = || {
            if let Some(reader) = reader.and_then(|pid| Pid::from_raw(pid as i32)) {
                rustix::process::set_ptracer(PTracer::ProcessID(reader)).ok();
            }
            // SAFETY: this is the child, which never returns to the owner of `gate`.
            unsafe {
                libc::close(gate.as_raw_fd());
                inherited.restore();
            }
            retry_on_intr(|| net::recv(&theirs, &mut [0], RecvFlags::empty())).ok();
            // SAFETY: both lists point to C strings that are still alive, and end in a null pointer.
            unsafe { libc::execvpe(argv[0], argv.as_ptr(), envp.as_ptr()) };
            let errno = io::Error::last_os_error().raw_os_error().unwrap_or(libc::ENOEXEC);
            net::send(&theirs, &errno.to_ne_bytes(), SendFlags::NOSIGNAL).ok();
        };
        // SAFETY: `in_child` makes only system calls; `execvpe` searches PATH on its stack.
        let pid = unsafe { fork(in_child) }?;
        Ok(Self { pid, gate })
    }

    /// Lets the child go on, and waits until its exec has succeeded or failed, or it has died.
    pub fn release(self) -> io::Result<()> {
        net::send(&self.gate, &[0], SendFlags::NOSIGNAL).ok();
        let mut errno = [0; 4];
        match retry_on_intr(|| net::recv(&self.gate, &mut errno, RecvFlags::empty())) {
            Ok((4, _)) => Err(io::Error::from_raw_os_error(i32::from_ne_bytes(errno))),
            _ => Ok(()),
        }
    }
}

/// This process's environment, entry for entry, with `settings` in place of those of their names.
fn environment_with(settings: &[CString]) -> Vec<*const c_char> {
    fn name(entry: &CStr) -> Option<&[u8]> {
        entry.to_bytes().split(|&byte| byte == b'=').next()
    }
    // SAFETY: it is a list of C strings that ends in a null pointer, and nothing here changes it.
    let entry =
        |index| unsafe { (*libc::environ.add(index)).as_ref().map(|first| CStr::from_ptr(first)) };
    let kept = (0..)
        .map_while(entry)
        .filter(|entry| settings.iter().all(|ours| name(ours) != name(entry)));
    kept.chain(settings.iter().map(CString::as_c_str))
        .map(CStr::as_ptr)
        .chain([ptr::null()])
        .collect()
}

/// Runs `in_child` in a new process, with every signal blocked, and returns that process's id.
///
/// # Safety
/// Other threads may have held locks at the fork, so `in_child` must not allocate, lock or panic.
pub(crate) unsafe fn fork(in_child: impl FnOnce()) -> io::Result<u32> {
    let mask = SignalSet::from_iter(signals::all()).block();
    // SAFETY: the child runs only `in_child`, for which the caller answers.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        in_child();
        // SAFETY: it ends the child without running anything of the parent's.
        unsafe { libc::_exit(127) };
    }
    let forked = u32::try_from(pid).map_err(|_| io::Error::last_os_error());
    mask.block_only();
    forked
}
