//! The binaries whose code has been named, which all sources share.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use paradyn_launch::agent::{cache_folder, install};
use paradyn_symbols::{Binaries, DEBUG_ROOT, Shelf};

/// The C library, the loader and the languages' runtimes.
#[rustfmt::skip]
const LANGUAGE: &[&str] = &[
    "ld", "libc", "libc++", "libc++abi", "libdl", "libflang", "libflang_rt", "libflangrti",
    "libFortranRuntime", "libgcc_s", "libgfortran", "libifcore", "libifcoremt", "libifport",
    "libjemalloc", "libm", "libmvec", "libnvf", "libpthread", "libquadmath", "libtcmalloc",
    "librt", "libstd", "libstdc++",
];
const OPENMP: &[&str] = &["libgomp", "libiomp5", "libomp"];
/// How the names of MPI's libraries begin, and of those that it moves messages with.
#[rustfmt::skip]
const MPI: &[&str] = &[
    "libmpi.", "libmpi_", "libmpich", "libmpifort", "libmpicxx", "libopen-pal", "libopen-rte",
    "libmca_", "mca_", "libpmix", "libpmi.", "libpmi2.", "libucp.", "libucs.", "libuct", "libucm.",
    "libucc.", "libfabric.", "libpsm", "libhcoll.",
];

/// Whose code a binary holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The user's, or a library's that the user chose.
    Program,
    /// The system's or a language's.
    Language,
    /// An OpenMP runtime's.
    OpenMp,
    /// MPI's.
    Mpi,
    /// Ours.
    Agent,
}

impl Owner {
    /// By a binary's file name. Libraries are known by their names up to a dot or a dash.
    pub fn of(binary: &str) -> Self {
        let library = binary.split(['.', '-']).next().filter(|_| binary.contains(".so"));
        match library.unwrap_or_default() {
            _ if binary == paradyn_shm::LIBRARY => Self::Agent,
            library if OPENMP.contains(&library) => Self::OpenMp,
            library if LANGUAGE.contains(&library) || binary == "[vdso]" => Self::Language,
            _ if library.is_some() && MPI.iter().any(|start| binary.starts_with(start)) => {
                Self::Mpi
            }
            _ => Self::Program,
        }
    }

    /// Whether it only stands between a construct and the code in it.
    pub fn is_plumbing(self) -> bool {
        matches!(self, Self::OpenMp | Self::Agent)
    }
}

/// They are freed when the last user lets go.
pub fn shared() -> Arc<Binaries> {
    static SHARED: Mutex<Weak<Binaries>> = Mutex::new(Weak::new());
    Shelf { root: DEBUG_ROOT.into(), folder: || cache_folder("debug"), write: install }.install();
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    let binaries = shared.upgrade().unwrap_or_default();
    *shared = Arc::downgrade(&binaries);
    binaries
}
