//! Puts the agent into a program: its library, the folder of its segments, and the variables that
//! name the two.

mod folder;
mod library;
mod program;
mod stand_in;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use folder::Folder;
use paradyn_shm::{FOLDER_VARIABLE, LIBRARY};
pub(crate) use program::Program;

use crate::Check;

const PRELOAD: &str = "LD_PRELOAD";
const ASAN_OPTIONS: &str = "ASAN_OPTIONS";

/// Why the agent cannot be preloaded.
#[derive(Debug, thiserror::Error)]
#[error("{cause}. {fix}")]
pub struct AgentError {
    cause: String,
    fix: String,
}

/// The agent, ready to be preloaded. Dropping it removes its folder.
#[derive(Debug)]
pub struct Agent {
    /// As the loader is to be given it.
    library: PathBuf,
    folder: Folder,
}

impl Agent {
    /// Unpacks the library, unless an earlier run has, and makes a folder.
    pub fn prepare() -> Result<Self, AgentError> {
        Ok(Self { library: library::unpack()?, folder: Folder::create()? })
    }

    /// Where the job's segments go.
    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// The variables to set for a program whose `LD_PRELOAD` would have been `preloaded`.
    ///
    /// The user's libraries stay first, so that they see every call that they would have seen. The
    /// agent of a run around this one is dropped.
    pub fn variables(&self, preloaded: &OsStr) -> [(&'static str, OsString); 2] {
        let libraries = preloaded.as_bytes().split(|byte| b": ".contains(byte));
        let theirs =
            libraries.filter(|path| !path.is_empty() && !path.ends_with(LIBRARY.as_bytes()));
        let all: Vec<_> = theirs.map(OsStr::from_bytes).chain([self.library.as_os_str()]).collect();
        [(PRELOAD, all.join(OsStr::new(":"))), (FOLDER_VARIABLE, self.folder.path().into())]
    }

    /// The same for `program`, started from this process.
    pub(crate) fn variables_for(&self, program: &Program) -> Vec<(&'static str, OsString)> {
        let mut variables =
            Vec::from(self.variables(&std::env::var_os(PRELOAD).unwrap_or_default()));
        // The agent gives AddressSanitizer this default itself, but a program's own defaults win.
        if program.has_address_sanitizer {
            let mut options = OsString::from("verify_asan_link_order=0:");
            options.push(std::env::var_os(ASAN_OPTIONS).unwrap_or_default());
            variables.push((ASAN_OPTIONS, options));
        }
        variables
    }
}

/// Tries all that preloading needs, for `doctor`.
pub fn check_agent() -> Check {
    const NAME: &str = "OpenMP and lock agent";
    match Agent::prepare() {
        Ok(Agent { library, folder }) => {
            let memory = folder.path().parent().unwrap_or(Path::new("/")).display();
            Check::passed(NAME, format!("{}, with shared memory in {memory}", library.display()))
        }
        Err(AgentError { cause, fix }) => Check::failed(NAME, cause, fix),
    }
}

/// The first of `places` with which `attempt` succeeds. If there is none, says what each lacked.
fn first_that_works<T>(
    places: impl IntoIterator<Item = PathBuf>,
    attempt: impl Fn(&Path) -> std::io::Result<T>,
) -> Result<T, String> {
    let mut failures = Vec::new();
    for place in places {
        match attempt(&place) {
            Ok(done) => return Ok(done),
            Err(error) => failures.push(format!("{}: {error}", place.display())),
        }
    }
    Err(failures.join("; "))
}

/// The folder that the user has chosen in `variable`, or else the `usual` ones.
fn places(variable: &str, usual: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let chosen = std::env::var_os(variable).and_then(|path| std::path::absolute(path).ok());
    chosen.map_or_else(|| usual.into_iter().collect(), |chosen| vec![chosen])
}
