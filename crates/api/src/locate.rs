//! Where a user's front ends listen: one socket for each, in a folder that only that user can enter.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use paradyn_model::suggest::{self, Suggestions};

use crate::contact::FOLDER_VARIABLE as CONTACT_VARIABLE;

/// Names another folder for the sockets.
pub const FOLDER_VARIABLE: &str = "PARADYN_RUNTIME_DIR";
/// The longest name of a front end, in bytes. A socket's whole path must fit in 107.
pub const MAX_NAME: usize = 48;

/// A front end that cannot be found, or a name that cannot be taken.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum LocateError {
    #[error("cannot use {}: {cause}. Set {FOLDER_VARIABLE} to another folder", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error(
        "{} must be a folder that only you can enter. Mend it with `chmod 700`, or set \
         {FOLDER_VARIABLE} to another folder", .0.display()
    )]
    NotPrivate(PathBuf),
    #[error(
        "no front end of yours is running on this host, or listens for other hosts. Start one with `paradyn-fe run -- \
         COMMAND`, or read a saved run with `--from FILE`"
    )]
    NoneRunning,
    #[error("several front ends are running: choose one with `--connect NAME` ({})", .0.join(", "))]
    Several(Vec<String>),
    #[error("no front end is called `{name}`.{nearest} Running: {}", running.join(", "))]
    Unknown { name: String, nearest: Suggestions, running: Vec<String> },
    #[error("a front end called `{0}` is already running: choose another `--name`")]
    Taken(String),
    #[error("`{0}` cannot name a run: use 1 to {MAX_NAME} bytes, without `/`")]
    BadName(String),
    #[error("cannot use {}: {cause}", path.display())]
    Contact { path: PathBuf, cause: io::Error },
    #[error(
        "cannot leave the contact file for other nodes in {}: {cause}. Or set {CONTACT_VARIABLE} \
         to another folder that they share", path.display()
    )]
    Publish { path: PathBuf, cause: io::Error },
    #[error("there is no home folder: set {CONTACT_VARIABLE} to a folder that all nodes share")]
    NoHome,
    #[error(
        "you have no token for a front end at {0}. It is in that front end's contact file, in its \
         user's ~/.paradyn/runs: if this host does not share that folder, copy the file and give \
         its path to `--connect`"
    )]
    NoToken(String),
}

/// The folder of one user's sockets.
#[derive(Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// This user's folder. It does not follow `TMPDIR` or `XDG_RUNTIME_DIR`, which differ between
    /// a batch job and a terminal, and can vanish at logout.
    pub fn of_user() -> Result<Self, LocateError> {
        let usual = || format!("/tmp/paradyn-{}", rustix::process::geteuid().as_raw()).into();
        let chosen = std::env::var_os(FOLDER_VARIABLE).filter(|path| !path.is_empty());
        Self::open(Path::new(&chosen.unwrap_or_else(usual)))
    }

    /// Makes the folder at `path` if need be, and checks that it is private.
    pub fn open(path: &Path) -> Result<Self, LocateError> {
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(at(path))?;
        // With a slash at its end, a link would pass for the folder that it leads to.
        let found = fs::symlink_metadata(path.components().as_path()).map_err(at(path))?;
        let is_ours = found.uid() == rustix::process::geteuid().as_raw();
        if !found.is_dir() || !is_ours || found.mode() & 0o077 != 0 {
            return Err(LocateError::NotPrivate(path.to_owned()));
        }
        Ok(Self(std::path::absolute(path).map_err(at(path))?))
    }

    /// Listens under `name`, and clears away the sockets of front ends that have died.
    pub fn claim(&self, name: &str) -> Result<(UnixListener, PathBuf), LocateError> {
        if name.is_empty() || name.len() > MAX_NAME || name.contains('/') {
            return Err(LocateError::BadName(name.to_owned()));
        }
        // Without the lock, a socket that is bound but not yet listening would look dead.
        let lock = File::open(&self.0).map_err(at(&self.0))?;
        lock.lock().map_err(at(&self.0))?;
        for dead in self.names()?.iter().filter(|name| !self.is_running(name)) {
            fs::remove_file(self.socket(dead)).ok();
        }
        let socket = self.socket(name);
        match UnixListener::bind(&socket) {
            Ok(listener) => Ok((listener, socket)),
            Err(e) if e.kind() == io::ErrorKind::AddrInUse => Err(LocateError::Taken(name.into())),
            Err(cause) => Err(at(&socket)(cause)),
        }
    }

    /// The socket of the front end called `wanted` in any case, or of the only one.
    pub fn find(&self, wanted: Option<&str>) -> Result<PathBuf, LocateError> {
        let mut running = self.names()?;
        running.retain(|name| self.is_running(name));
        let name = match (wanted, running.as_slice()) {
            (_, []) => return Err(LocateError::NoneRunning),
            (None, [only]) => only,
            (None, _) => return Err(LocateError::Several(running)),
            (Some(wanted), names) => (names.iter().find(|name| *name == wanted))
                .or_else(|| names.iter().find(|name| name.eq_ignore_ascii_case(wanted)))
                .ok_or_else(|| LocateError::Unknown {
                    name: wanted.to_owned(),
                    nearest: suggest::nearest(wanted, names),
                    running: names.to_vec(),
                })?,
        };
        Ok(self.socket(name))
    }

    /// The path of a file in it.
    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    fn socket(&self, name: &str) -> PathBuf {
        self.file(&format!("{name}.sock"))
    }

    fn is_running(&self, name: &str) -> bool {
        UnixStream::connect(self.socket(name)).is_ok()
    }

    fn names(&self) -> Result<Vec<String>, LocateError> {
        let entries = fs::read_dir(&self.0).map_err(at(&self.0))?.flatten();
        let mut names: Vec<_> = entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_socket()))
            .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".sock")?.to_owned()))
            .collect();
        names.sort();
        Ok(names)
    }
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> LocateError {
    move |cause| LocateError::Io { path: path.to_owned(), cause }
}
