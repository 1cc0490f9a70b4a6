//! Surviving a mapped file that shrinks.
//!
//! Touching a page past the new end raises SIGBUS. Inside [`guarded`] such a page reads as zeros
//! instead; the caller then sees that the file has changed and discards what it read.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

struct Installed {
    previous: libc::sigaction,
    page_size: usize,
}

static INSTALLED: OnceLock<Installed> = OnceLock::new();

/// Runs `read`, which may touch mapped files that another process can shorten.
pub fn guarded<T>(read: impl FnOnce() -> T) -> T {
    INSTALLED.get_or_init(install);
    let outer = GUARDED.replace(true);
    let result = read();
    GUARDED.set(outer);
    result
}

fn install() -> Installed {
    // SAFETY: all zeros is a valid `sigaction`, both pointers are to live values, and the handler
    // has the signature that SA_SIGINFO asks for.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        let mut previous = mem::zeroed();
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &action, &mut previous);
        Installed { previous, page_size: libc::sysconf(libc::_SC_PAGESIZE) as usize }
    }
}

/// Runs in signal context. On return the faulting instruction is tried again.
extern "C" fn on_bus_error(_signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
    let Some(Installed { previous, page_size }) = INSTALLED.get() else { return };
    // SAFETY: the kernel passes a valid `info`. Only a mapping of a file raises this error, and its
    // bytes could have changed in any case. Both calls are plain system calls.
    unsafe {
        if GUARDED.get() && (*info).si_code == libc::BUS_ADRERR {
            let page = (*info).si_addr().map_addr(|address| address & !(page_size - 1));
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let access = libc::PROT_READ | libc::PROT_WRITE;
            if libc::mmap(page, *page_size, access, flags, -1, 0) != libc::MAP_FAILED {
                return;
            }
        }
        libc::sigaction(libc::SIGBUS, previous, ptr::null_mut());
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use crate::image::Image;

    #[test]
    fn a_file_truncated_in_the_middle_of_a_read_gives_no_result() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&vec![7; 1 << 20]).unwrap();
        let image = Image::open(file.path()).unwrap();
        assert_eq!(image.read(|| Some(image[500_000])), Some(7));

        let result = image.read(|| {
            file.as_file().set_len(0).unwrap();
            Some(std::hint::black_box(image[900_000]))
        });
        assert_eq!(result, None);
    }
}
