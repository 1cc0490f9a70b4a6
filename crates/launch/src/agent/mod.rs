//! Puts the agent into a program: its library, the folder of its segments, and the variables that
//! name the two.

mod folder;
mod library;
mod program;
mod stand_in;

use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use folder::Folder;
pub use library::{cache_folder, install};
use paradyn_shm::door::{CONTACT_VARIABLE, DAEMON_VARIABLE, MEMBER_VARIABLE, Membership};
use paradyn_shm::{FOLDER_VARIABLE, LIBRARY};
pub(crate) use program::Program;

use crate::{Check, LaunchError, cluster, find_daemon};

const PRELOAD: &str = "LD_PRELOAD";
const ASAN_OPTIONS: &str = "ASAN_OPTIONS";

/// Why the agent cannot be preloaded.
#[derive(Debug, thiserror::Error)]
#[error("{cause}. {fix}")]
pub struct AgentError {
    cause: String,
    fix: String,
}

/// Names and values to set in a program's environment.
pub type Variables = Vec<(&'static str, OsString)>;

/// The agent, ready to be preloaded. Dropping it removes its folder.
#[derive(Debug)]
pub struct Agent {
    /// As the loader is to be given it.
    library: PathBuf,
    folder: Folder,
    /// What ranks on other nodes need besides, and the tune file that has Open MPI send it all.
    for_nodes: Option<(Variables, PathBuf)>,
}

impl Agent {
    /// Unpacks the library, unless an earlier run has, and makes a folder.
    pub fn prepare() -> Result<Self, LaunchError> {
        Self::prepare_for(None)
    }

    /// The same, and with `contact` for a job whose other nodes join the front end of that file.
    pub(crate) fn prepare_for(contact: Option<&Path>) -> Result<Self, LaunchError> {
        let library = library::unpack(contact.is_some())?;
        let for_nodes = contact.map(|contact| {
            let variables = joining(contact)?;
            let own = variables.iter().map(|&(name, _)| name);
            let names = [PRELOAD, FOLDER_VARIABLE, text(MEMBER_VARIABLE)].into_iter().chain(own);
            let tune_file = library::add_tune_file(&library, names)?;
            Ok::<_, LaunchError>((variables, tune_file))
        });
        Ok(Self { for_nodes: for_nodes.transpose()?, library, folder: Folder::create()? })
    }

    /// Where the job's segments go.
    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// The variables to set for a program whose `LD_PRELOAD` would have been `preloaded`.
    pub fn variables(&self, preloaded: &OsStr) -> Variables {
        preloading(&self.library, self.folder.path(), preloaded)
    }

    /// The same for `program`, which this process starts as `command`. A launcher there may have
    /// to be told to pass them on.
    pub(crate) fn variables_for(&self, program: &Program, command: &mut [OsString]) -> Variables {
        let mut variables = self.variables(&std::env::var_os(PRELOAD).unwrap_or_default());
        cluster::amend_preloads(command, |theirs| preload(&self.library, theirs));
        if let Some((more, tune_file)) = &self.for_nodes {
            variables.extend_from_slice(more);
            cluster::through_launchers(command, &mut variables, tune_file);
        }
        variables.extend(sanitizer_options(program));
        variables
    }
}

/// The variables for `program` in a job that has only daemons which its ranks start. `run` sets
/// their folders apart from those of other runs.
pub(crate) fn variables_for_nodes(
    program: &Program,
    contact: &Path,
    run: u64,
) -> Result<Variables, LaunchError> {
    let preloaded = std::env::var_os(PRELOAD).unwrap_or_default();
    let mut variables = preloading(&library::unpack(true)?, &Folder::path_for(run), &preloaded);
    variables.extend(joining(contact)?.into_iter().chain(sanitizer_options(program)));
    Ok(variables)
}

/// The user's libraries stay first, so that they see every call that they would have seen. The
/// agent of a run around this one is dropped.
fn preload(library: &Path, preloaded: &OsStr) -> OsString {
    let libraries = preloaded.as_bytes().split(|byte| b": ".contains(byte));
    let theirs = libraries.filter(|path| !path.is_empty() && !path.ends_with(LIBRARY.as_bytes()));
    let all: Vec<_> = theirs.map(OsStr::from_bytes).chain([library.as_os_str()]).collect();
    all.join(OsStr::new(":"))
}

fn preloading(library: &Path, folder: &Path, preloaded: &OsStr) -> Variables {
    vec![
        (PRELOAD, preload(library, preloaded)),
        (FOLDER_VARIABLE, folder.into()),
        (text(MEMBER_VARIABLE), OsStr::from_bytes(&Membership::default().text()).into()),
    ]
}

fn joining(contact: &Path) -> Result<Variables, LaunchError> {
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or(path.into()).into();
    let daemon = absolute(&find_daemon()?);
    Ok(vec![(text(CONTACT_VARIABLE), absolute(contact)), (text(DAEMON_VARIABLE), daemon)])
}

/// The agent gives AddressSanitizer this default itself, but a program's own defaults win.
fn sanitizer_options(program: &Program) -> Option<(&'static str, OsString)> {
    let mut options = OsString::from("verify_asan_link_order=0:");
    options.push(std::env::var_os(ASAN_OPTIONS).unwrap_or_default());
    program.has_address_sanitizer.then_some((ASAN_OPTIONS, options))
}

fn text(name: &'static CStr) -> &'static str {
    name.to_str().unwrap_or_default()
}

/// Tries all that preloading needs, for `doctor`.
pub fn check_agent() -> Check {
    const NAME: &str = "OpenMP and lock agent";
    match library::unpack(false).and_then(|library| Ok((library, Folder::create()?))) {
        Ok((library, folder)) => {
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
