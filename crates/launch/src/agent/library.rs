//! Unpacks the embedded library.
//!
//! It stays after the run, under a hash of its contents: a process that outlives the job still has
//! it in `LD_PRELOAD`, and the loader would complain of a missing file at each exec.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use paradyn_shm::LIBRARY;

use super::{AgentError, first_that_works, places, stand_in};

const PLACE_VARIABLE: &str = "PARADYN_CACHE_DIR";
const CONTENTS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent.so"));

/// The library's path, for `LD_PRELOAD`. If `is_shared`, other nodes will load it.
pub fn unpack(is_shared: bool) -> Result<PathBuf, AgentError> {
    let user = rustix::process::geteuid();
    // A job's other nodes see the home folder. But root's programs may turn into other users.
    let home = std::env::home_dir().filter(|home| home.is_absolute() && home.is_dir());
    let home = home.filter(|_| is_shared || !user.is_root());
    let usual = home.map(|home| home.join(".cache/paradyn")).into_iter().chain(local_places());
    first_that_works(places(PLACE_VARIABLE, usual), unpack_in).map_err(|failures| AgentError {
        cause: format!("the agent's library cannot be unpacked ({failures})"),
        fix: format!("Set {PLACE_VARIABLE} to a folder of your own from which programs can run"),
    })
}

/// A folder called `name` for other files that are kept from run to run, on this node if possible.
pub fn cache_folder(name: &str) -> Option<PathBuf> {
    let make = |place: &Path| {
        let folder = place.join(name);
        make_folder(place).and_then(|()| make_folder(&folder)).map(|()| folder)
    };
    first_that_works(places(PLACE_VARIABLE, local_places()), make).ok()
}

fn local_places() -> [PathBuf; 3] {
    let user = rustix::process::geteuid().as_raw();
    ["/tmp", "/var/tmp", "/dev/shm"].map(|at| format!("{at}/paradyn-agent-{user}").into())
}

/// Puts an Open MPI tune file that exports the variables `names` beside `library`.
pub fn add_tune_file<'a>(
    library: &Path,
    names: impl Iterator<Item = &'a str>,
) -> Result<PathBuf, AgentError> {
    let folder = library.ancestors().skip(1).find(|folder| folder.is_dir());
    let path = folder.unwrap_or(library).join("open-mpi.conf");
    let text: String = names.map(|name| format!("-x {name}\n")).collect();
    install(&path, text.as_bytes()).map_err(|error| AgentError {
        cause: format!("{} cannot be written ({error})", path.display()),
        fix: format!("Set {PLACE_VARIABLE} to a folder of your own that all nodes share"),
    })?;
    Ok(path)
}

fn unpack_in(place: &Path) -> io::Result<PathBuf> {
    if place.as_os_str().as_bytes().iter().any(|byte| b" :$".contains(byte)) {
        return Err(io::Error::other("LD_PRELOAD cannot hold a space, a colon or a dollar sign"));
    }
    let mut hash = DefaultHasher::new();
    hash.write(CONTENTS);
    let folder = place.join(format!("{:016x}", hash.finish()));
    make_folder(place)?;
    make_folder(&folder)?;
    let library = folder.join(LIBRARY);
    install(&library, CONTENTS)?;
    // SAFETY: nothing reads the mapping.
    unsafe { memmap2::MmapOptions::new().map_exec(&File::open(&library)?) }
        .map_err(|_| io::Error::other("its file system is mounted `noexec`"))?;
    Ok(stand_in::add_if_needed(&folder)?.unwrap_or(library))
}

/// Makes a folder that anyone can read, and checks that nobody else can write to it.
pub fn make_folder(path: &Path) -> io::Result<()> {
    if !path.exists() {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        fs::set_permissions(path, PermissionsExt::from_mode(0o755))?;
    }
    let (link, found) = (fs::symlink_metadata(path)?, fs::metadata(path)?);
    let is_ours = [link.uid(), found.uid()] == [rustix::process::geteuid().as_raw(); 2];
    match is_ours && found.mode() & 0o022 == 0 {
        true => Ok(()),
        false => Err(io::Error::other("others can write to it")),
    }
}

/// Writes a file and renames it into place, unless it is there already.
pub fn install(path: &Path, contents: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|present| present == contents) {
        return Ok(());
    }
    let limit = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
    if limit.is_some_and(|limit| limit < contents.len() as u64) {
        return Err(io::Error::other("`ulimit -f` is too low"));
    }
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(contents)?;
    file.as_file().set_permissions(PermissionsExt::from_mode(0o755))?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
