//! The descriptor of a counter, which the program can close and use again at any time.
//!
//! Two things keep the agent from touching a file of the program's. Each use is preceded by asking
//! the kernel for the event's id, which no other file can give. And the number is a high one, which
//! the kernel gives out last, so that it is not taken again in the instant between the two calls.

use paradyn_shm::{ATTRIBUTE_WORDS, Count};

use crate::sys;

/// From `linux/perf_event.h`.
const FLAG_FD_CLOEXEC: usize = 8;
const IOC_DISABLE: usize = 0x2401;
const IOC_ID: usize = 0x8008_2407;
/// Numbers below this are all that `select` can take.
const PREFERRED_FIRST: u64 = 1024;

#[derive(Clone, Copy)]
pub struct Descriptor {
    number: usize,
    id: u64,
}

impl Descriptor {
    /// Counts the calling thread. Takes at most a quarter of the descriptors that the process may
    /// have. Fails with an error number.
    pub fn open(mut attributes: [u64; ATTRIBUTE_WORDS]) -> Result<Self, i32> {
        let limit = sys::limit(libc::RLIMIT_NOFILE);
        let first = PREFERRED_FIRST.min(limit / 2);
        let (at, any) = (attributes.as_mut_ptr() as usize, usize::MAX);
        // SAFETY: the kernel is given as many bytes as `attributes` say, and the rest are numbers.
        let number = unsafe {
            let low = call(libc::SYS_perf_event_open, [at, 0, any, any, FLAG_FD_CLOEXEC])?;
            let high =
                call(libc::SYS_fcntl, [low, libc::F_DUPFD_CLOEXEC as usize, first as usize, 0, 0]);
            close(low);
            high?
        };
        let id = id_of(number).ok_or(libc::EBADF)?;
        if number as u64 >= first + limit / 4 {
            close(number);
            return Err(libc::EMFILE);
        }
        Ok(Self { number, id })
    }

    /// `None` if the program has closed it.
    pub fn read(self) -> Option<Count> {
        let mut words = [0_u64; 3];
        let arguments = [self.checked()?, words.as_mut_ptr() as usize, size_of_val(&words), 0, 0];
        // SAFETY: it writes within `words`.
        let length = unsafe { call(libc::SYS_read, arguments) };
        (length == Ok(size_of_val(&words))).then(|| Count::from_kernel(words))
    }

    /// Stops the counter, which a child that was not forked through the C library may share.
    pub fn stop(self) {
        // SAFETY: it takes no pointer.
        self.checked()
            .map(|number| unsafe { call(libc::SYS_ioctl, [number, IOC_DISABLE, 0, 0, 0]) });
        self.let_go();
    }

    /// Closes it, unless the program has.
    pub fn let_go(self) {
        if let Some(number) = self.checked() {
            close(number);
        }
    }

    fn checked(self) -> Option<usize> {
        (id_of(self.number) == Some(self.id)).then_some(self.number)
    }
}

fn id_of(number: usize) -> Option<u64> {
    let mut id = 0_u64;
    // SAFETY: the request belongs to perf events, which write one word for it.
    let outcome = unsafe { call(libc::SYS_ioctl, [number, IOC_ID, &raw mut id as usize, 0, 0]) };
    outcome.ok().map(|_| id)
}

fn close(number: usize) {
    // SAFETY: it takes no pointer.
    unsafe { call(libc::SYS_close, [number, 0, 0, 0, 0]) }.ok();
}

/// # Safety
/// The arguments must suit the call.
unsafe fn call(number: libc::c_long, [a, b, c, d, e]: [usize; 5]) -> Result<usize, i32> {
    // SAFETY: passed on to the caller; `errno` is this thread's own.
    sys::keeping_errno(|| unsafe {
        usize::try_from(libc::syscall(number, a, b, c, d, e)).map_err(|_| *libc::__errno_location())
    })
}
