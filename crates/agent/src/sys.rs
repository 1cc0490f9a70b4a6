//! The few system calls that the agent makes.
//!
//! They bypass the C library's wrappers, which others interpose and which can cancel a thread.

use core::ffi::CStr;
use core::ptr::{self, NonNull};

/// The smallest page of any supported machine, in bytes.
pub const PAGE: usize = 4096;

/// Makes a system call, and leaves `errno` as it was.
///
/// # Safety
/// The arguments must suit the call.
pub unsafe fn call<const N: usize>(number: libc::c_long, arguments: [usize; N]) -> Option<usize> {
    let [a, b, c, d, e, f] = core::array::from_fn(|i| arguments.get(i).copied().unwrap_or(0));
    // SAFETY: passed on to the caller.
    keeping_errno(|| usize::try_from(unsafe { libc::syscall(number, a, b, c, d, e, f) }).ok())
}

/// Runs `work`, and then puts `errno` back.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the location is this thread's own, and always valid.
    let (errno, before) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: as above.
    unsafe { *errno = before };
    result
}

/// Runs `work` where no signal handler can interrupt it, or jump out of it.
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    let set_mask = |mask: u64| {
        let mut old = 0u64;
        let (new, old_address) = (&raw const mask as usize, &raw mut old as usize);
        // SAFETY: both point to masks of the stated size.
        unsafe {
            call(libc::SYS_rt_sigprocmask, [libc::SIG_SETMASK as usize, new, old_address, 8])
        };
        old
    };
    let mask = set_mask(u64::MAX);
    let result = work();
    set_mask(mask);
    result
}

/// The calling process's id.
pub fn pid() -> u32 {
    // SAFETY: it takes no arguments.
    unsafe { call(libc::SYS_getpid, []) }.unwrap_or(0) as u32
}

/// The calling thread's id.
pub fn tid() -> u32 {
    // SAFETY: it takes no arguments.
    unsafe { call(libc::SYS_gettid, []) }.unwrap_or(0) as u32
}

/// Sleeps for a few tens of microseconds, which lets threads of any priority run.
pub fn doze() {
    let time = libc::timespec { tv_sec: 0, tv_nsec: 20_000 };
    // SAFETY: it only reads `time`.
    unsafe { call(libc::SYS_nanosleep, [&raw const time as usize]) };
}

/// The kernel's name for the process.
pub fn process_name(buffer: &mut [u8; 32]) -> &[u8] {
    let file = File::open(c"/proc/self/comm", libc::O_RDONLY);
    file.map_or(&[], |file| file.read(buffer).trim_ascii_end())
}

/// Sets the times of the file at `path`, which wakes whoever watches it.
pub fn touch(path: &CStr) {
    // SAFETY: `path` is a C string.
    unsafe { call(libc::SYS_utimensat, [libc::AT_FDCWD as usize, path.as_ptr() as usize]) };
}

/// Lets process `pid` read this one's memory under Yama.
pub fn allow_reader(pid: u64) {
    // SAFETY: it takes no pointer.
    unsafe { call(libc::SYS_prctl, [libc::PR_SET_PTRACER as usize, pid as usize]) };
}

/// The process's soft limit on a resource.
pub fn limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limits = [u64::MAX; 2];
    // SAFETY: it writes two words.
    unsafe { call(libc::SYS_prlimit64, [0, resource as usize, 0, &raw mut limits as usize]) };
    limits[0]
}

/// The value of an environment variable, unless it is empty. Use it at once.
pub fn variable(name: &CStr) -> Option<&'static [u8]> {
    // SAFETY: `getenv` returns null or a C string.
    let value = unsafe { libc::getenv(name.as_ptr()).as_ref().map(|first| CStr::from_ptr(first)) };
    value.map(CStr::to_bytes).filter(|value| !value.is_empty())
}

/// Ends the process, as the loader would on a missing function.
pub fn abort() -> ! {
    // SAFETY: it takes no arguments.
    unsafe { libc::abort() }
}

/// Says why on stderr, and ends the process as the loader would on a missing function.
pub fn die(message: &[&[u8]]) -> ! {
    for part in message {
        // SAFETY: it only reads `part`.
        unsafe { call(libc::SYS_write, [2, part.as_ptr() as usize, part.len()]) };
    }
    // SAFETY: it takes no pointer.
    unsafe { libc::_exit(127) }
}

/// The size of this machine's pages, in bytes.
pub fn page_size() -> usize {
    // SAFETY: it takes no pointer.
    (unsafe { libc::getauxval(libc::AT_PAGESZ) } as usize).max(PAGE)
}

/// Runs `work` while the read-only `pages` can be written, if they can be made so.
///
/// # Safety
/// They hold no code.
pub unsafe fn while_writable(pages: core::ops::Range<usize>, work: impl FnOnce()) {
    // SAFETY: passed on to the caller.
    let allow =
        |access| unsafe { call(libc::SYS_mprotect, [pages.start, pages.len(), access as usize]) };
    if allow(libc::PROT_READ | libc::PROT_WRITE).is_some() {
        work();
        allow(libc::PROT_READ);
    }
}

/// A type of which all zeros is a value.
///
/// # Safety
/// That is so.
pub unsafe trait Zeroed: 'static {}

// SAFETY: an integer.
unsafe impl Zeroed for core::sync::atomic::AtomicU32 {}
// SAFETY: it need not be a value at all.
unsafe impl<T: 'static> Zeroed for core::cell::Cell<core::mem::MaybeUninit<T>> {}

/// `length` values in memory from [`map`].
#[cold]
pub fn map_array<T: Zeroed>(length: usize) -> Option<&'static [T]> {
    let start = map(length.checked_mul(size_of::<T>())?)?;
    // SAFETY: the memory is new and large enough, and zeros are valid.
    Some(unsafe { core::slice::from_raw_parts(start.cast().as_ptr(), length) })
}

/// Private, zeroed memory that is never freed. Pages cost nothing until they are touched.
pub fn map(bytes: usize) -> Option<NonNull<u8>> {
    // SAFETY: the kernel chooses an unused address.
    let start = unsafe { map_anonymous(0, bytes, 0) }?;
    // SAFETY: the advice changes no contents.
    unsafe { call(libc::SYS_madvise, [start, bytes, libc::MADV_NOHUGEPAGE as usize]) };
    NonNull::new(ptr::with_exposed_provenance_mut(start))
}

/// Puts private, zeroed memory in the place of a mapping.
///
/// # Safety
/// The mapping is the agent's, and zeros are valid for all that is in it.
pub unsafe fn blank(start: *const u8, bytes: usize) {
    // SAFETY: passed on to the caller.
    unsafe { map_anonymous(start as usize, bytes, libc::MAP_FIXED) };
}

unsafe fn map_anonymous(at: usize, bytes: usize, flags: i32) -> Option<usize> {
    let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: passed on to the caller.
    unsafe { call(libc::SYS_mmap, [at, bytes, access as usize, flags as usize, usize::MAX]) }
}

/// Has the kernel provide the page of a shared file at `address`. False if there is no room, where
/// a write would have raised SIGBUS.
pub fn provide(address: usize) -> bool {
    // The one call, on every kernel, that writes to a word without changing it: add zero.
    let add_zero = libc::FUTEX_OP(libc::FUTEX_OP_ADD, 0, libc::FUTEX_OP_CMP_EQ, 0) as usize;
    let operation = (libc::FUTEX_WAKE_OP | libc::FUTEX_PRIVATE_FLAG) as usize;
    // SAFETY: the kernel checks the address, and nobody waits on it.
    unsafe { call(libc::SYS_futex, [address, operation, 0, 0, address, add_zero]) }.is_some()
}

/// A descriptor, held for microseconds.
pub struct File(usize);

impl File {
    /// Opens `path`, or with `O_CREAT` makes it for this user alone.
    pub fn open(path: &CStr, flags: i32) -> Option<Self> {
        let (here, flags) = (libc::AT_FDCWD as usize, (flags | libc::O_CLOEXEC) as usize);
        // SAFETY: `path` is a C string.
        unsafe { call(libc::SYS_openat, [here, path.as_ptr() as usize, flags, 0o600]) }.map(Self)
    }

    /// Reads some bytes; none at the end.
    pub fn read<'a>(&self, buffer: &'a mut [u8]) -> &'a [u8] {
        // SAFETY: it writes within `buffer`.
        let read =
            unsafe { call(libc::SYS_read, [self.0, buffer.as_mut_ptr() as usize, buffer.len()]) };
        &buffer[..read.unwrap_or(0)]
    }

    /// Whether it belongs to this process's user.
    pub fn is_own(&self) -> bool {
        // SAFETY: zeros are a valid `stat`, which the call fills.
        unsafe {
            let mut found: libc::stat = core::mem::zeroed();
            call(libc::SYS_fstat, [self.0, &raw mut found as usize]).is_some()
                && call(libc::SYS_geteuid, []) == Some(found.st_uid as usize)
        }
    }

    /// Its length in bytes.
    pub fn length(&self) -> Option<usize> {
        // SAFETY: it takes no pointer.
        unsafe { call(libc::SYS_lseek, [self.0, 0, libc::SEEK_END as usize]) }
    }

    /// Sets its length, and takes a lock that lasts while it is open or mapped.
    pub fn claim(&self, bytes: usize) -> Option<()> {
        // SAFETY: neither takes a pointer.
        unsafe {
            call(libc::SYS_flock, [self.0, libc::LOCK_EX as usize])?;
            call(libc::SYS_ftruncate, [self.0, bytes]).map(drop)
        }
    }

    /// Maps its first `bytes` for good, shared.
    pub fn map(&self, bytes: usize, access: i32) -> Option<*const u8> {
        let (access, shared) = (access as usize, libc::MAP_SHARED as usize);
        // SAFETY: the kernel chooses an unused address, and the advice changes no contents.
        unsafe {
            let start = call(libc::SYS_mmap, [0, bytes, access, shared, self.0])?;
            // A core dump would fill every hole.
            call(libc::SYS_madvise, [start, bytes, libc::MADV_DONTDUMP as usize]);
            Some(ptr::with_exposed_provenance(start))
        }
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        unsafe { call(libc::SYS_close, [self.0]) };
    }
}
