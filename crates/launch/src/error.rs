//! Why a program cannot be started or measured.

use std::io;
use std::path::PathBuf;

use paradyn_model::suggest::Suggestions;

/// A program that cannot be started, or a process that cannot be measured.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum LaunchError {
    #[error("no command was given: put it after `--`")]
    NoCommand,
    #[error("`{name}` is not a command in PATH.{nearest}")]
    NotInPath { name: String, nearest: Suggestions },
    #[error("there is no file `{}`.{nearest}", path.display())]
    NoSuchFile { path: PathBuf, nearest: Suggestions },
    #[error("`{}` is a folder, not a program", .0.display())]
    Folder(PathBuf),
    #[error("`{0}` is not executable. If it is a program, try `chmod +x {0}`")]
    NotExecutable(PathBuf),
    #[error("`{}` is on a file system mounted `noexec`: copy it elsewhere", .0.display())]
    NoExecMount(PathBuf),
    #[error(
        "the first line of `{}` names the interpreter `{interpreter}`, which is missing.{nearest}",
        script.display()
    )]
    NoInterpreter { script: PathBuf, interpreter: String, nearest: Suggestions },
    #[error(
        "`{0}` has Windows line endings (CRLF), so its interpreter is not found. Mend it with \
         `sed -i 's/\\r$//' {0}`"
    )]
    WindowsLineEndings(PathBuf),
    #[error(
        "cannot run `{0}`: its loader is missing, so it may be built for another system. `file {0}` \
         names the loader"
    )]
    NoLoader(PathBuf),
    #[error("cannot run `{}`: {cause}", program.display())]
    Exec { program: PathBuf, cause: io::Error },
    #[error("there is no process {0}. `pgrep -a NAME` finds a program's process id")]
    NoSuchProcess(u32),
    #[error("process {0} has already ended")]
    Ended(u32),
    #[error("process {pid} belongs to user {owner}: attach as that user, or as root")]
    NotYours { pid: u32, owner: u32 },
    #[error("{tid} is a thread of process {pid}: attach to {pid}")]
    Thread { tid: u32, pid: u32 },
    #[error("`paradynd` is neither beside this program nor in PATH: install the two together")]
    NoDaemon,
    #[error("`paradynd --probe` gave no usable answer: {0}")]
    Probe(String),
    #[error(transparent)]
    Agent(#[from] crate::agent::AgentError),
    #[error("cannot {what}: {cause}")]
    System { what: &'static str, cause: io::Error },
}

impl LaunchError {
    /// The status that a shell would give: 127 for a program that is not found, 126 for one that
    /// cannot be run, and 1 for any other failure.
    pub fn exit_code(&self) -> i32 {
        match self {
            Self::NotInPath { .. }
            | Self::NoSuchFile { .. }
            | Self::NoInterpreter { .. }
            | Self::NoLoader(_)
            | Self::WindowsLineEndings(_) => 127,
            Self::Folder(_) | Self::NotExecutable(_) | Self::NoExecMount(_) | Self::Exec { .. } => {
                126
            }
            _ => 1,
        }
    }
}

/// For `map_err`: says what could not be done.
pub(crate) fn cannot<E: Into<io::Error>>(what: &'static str) -> impl FnOnce(E) -> LaunchError {
    move |cause| LaunchError::System { what, cause: cause.into() }
}
