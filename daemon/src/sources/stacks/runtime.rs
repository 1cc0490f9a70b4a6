//! Telling the user's code from the libraries through which it waits.

use paradyn_symbols::Frame;

use crate::binaries::Owner;

/// How the names of the runtimes' functions begin, for when they are linked into the program.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "std::", "core::", "alloc::", "Fortran::runtime::", "__", "_IO_", "_gfortran", "_Fortran",
    "for__", "for_read", "for_write",
];

/// Their functions that do I/O under a name that is not reserved.
#[rustfmt::skip]
const FUNCTIONS: &[&str] = &[
    "close", "fclose", "fdatasync", "fflush", "fgetc", "fgets", "fopen", "fprintf",
    "fputc", "fputs", "fread", "fscanf", "fsync", "fwrite", "getc", "getchar", "getdelim",
    "getline", "new_do_write", "open", "openat", "pread", "printf", "putc", "putchar", "puts",
    "pwrite", "read", "readv", "recv", "recvfrom", "recvmsg", "scanf", "send", "sendmsg", "sendto",
    "vfprintf", "write", "writev",
];

pub(super) fn is_runtime(owner: Owner, frame: &Frame) -> bool {
    // With a line to go by, a user's own `read` or `__helper` is not mistaken.
    let by_name = || {
        let name = frame.function.trim_start_matches(['<', '&']);
        let is_known = FUNCTIONS.contains(&name) || ["_start", "syscall"].contains(&name);
        is_known || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    owner != Owner::Program || frame.is_system() || (frame.line.is_none() && by_name())
}

/// Whether a runtime's frame is one of its I/O calls.
pub(super) fn does_io(frame: &Frame) -> bool {
    const STARTS: [&str; 5] =
        ["_IO_", "_gfortran_st_", "_gfortran_transfer", "std::basic_filebuf", "std::__basic_file"];
    let name = frame.function.trim_start_matches("__GI_");
    let plain = name.trim_start_matches("__libc_").trim_matches('_').trim_end_matches("64");
    FUNCTIONS.contains(&plain) || STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether a runtime's frame only tells the time, as `omp_get_wtime` and `MPI_Wtime` do.
pub(super) fn reads_clock(binary: &str, frame: &Frame) -> bool {
    const PARTS: [&str; 5] = ["wtime", "Wtime", "clock_gettime", "gettimeofday", "__kmp_elapsed"];
    binary == "[vdso]" || PARTS.iter().any(|part| frame.function.contains(part))
}
