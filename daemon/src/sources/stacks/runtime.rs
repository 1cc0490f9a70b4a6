//! Telling the user's code from the libraries through which it waits.

use paradyn_symbols::Frame;

/// The C library, the loader and the languages' runtimes, by their names up to a dot or a dash.
#[rustfmt::skip]
const LIBRARIES: &[&str] = &[
    "ld", "libc", "libc++", "libc++abi", "libdl", "libflang", "libflang_rt", "libflangrti",
    "libFortranRuntime", "libgcc_s", "libgfortran", "libgomp", "libifcore", "libifcoremt",
    "libifport", "libiomp5", "libnvf", "libomp", "libpthread", "librt", "libstd", "libstdc++",
];

/// How the names of their functions begin, for when they are linked into the program.
#[rustfmt::skip]
const PREFIXES: &[&str] = &[
    "std::", "core::", "alloc::", "Fortran::runtime::", "__", "_IO_", "_gfortran", "_Fortran",
    "for__", "for_read", "for_write",
];

/// Their functions that do I/O under a name that is not reserved.
#[rustfmt::skip]
const FUNCTIONS: &[&str] = &[
    "_start", "close", "fclose", "fdatasync", "fflush", "fgetc", "fgets", "fopen", "fprintf",
    "fputc", "fputs", "fread", "fscanf", "fsync", "fwrite", "getc", "getchar", "getdelim",
    "getline", "new_do_write", "open", "openat", "pread", "printf", "putc", "putchar", "puts",
    "pwrite", "read", "readv", "recv", "recvfrom", "recvmsg", "scanf", "send", "sendmsg", "sendto",
    "syscall", "vfprintf", "write", "writev",
];

pub(super) fn is_runtime(binary: &str, frame: &Frame) -> bool {
    let library = binary.split(['.', '-']).next().unwrap_or_default();
    let is_library = binary == "[vdso]" || (binary.contains(".so") && LIBRARIES.contains(&library));
    // With a line to go by, a user's own `read` or `__helper` is not mistaken.
    let by_name = || {
        let name = frame.function.trim_start_matches(['<', '&']);
        FUNCTIONS.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    };
    is_library || frame.is_system() || (frame.line.is_none() && by_name())
}
