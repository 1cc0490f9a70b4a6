//! Making a new file without destroying an old one.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use paradyn_query::Store;

use crate::{Archive, ArchiveError};

/// What to do about a file that is in the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    /// Fail.
    Keep,
    /// Remove it, unless a run on this host is writing it.
    Replace,
}

/// Fails if what is at `path` may not make way for a new file.
pub fn check_file(path: &Path, existing: Existing) -> Result<(), ArchiveError> {
    let path = path.to_owned();
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        Err(ArchiveError::NotAFile(path))
    } else if path.symlink_metadata().is_err() {
        Ok(())
    } else if existing == Existing::Keep {
        Err(ArchiveError::Exists(path))
    } else {
        run_that_writes(&path).map_or(Ok(()), |name| Err(ArchiveError::InUse { path, name }))
    }
}

/// Makes an empty file at `path`.
pub fn create_file(path: &Path, existing: Existing) -> Result<File, ArchiveError> {
    check_file(path, existing)?;
    if existing == Existing::Replace && path.symlink_metadata().is_ok() {
        fs::remove_file(path).map_err(failed(path))?;
    }
    let file = File::create_new(path).map_err(failed(path))?;
    remove_journal(path);
    Ok(file)
}

/// Moves the file `from` to `path` in one step, so that there is always an old or a new one.
pub fn move_file(from: &Path, path: &Path, existing: Existing) -> Result<(), ArchiveError> {
    match existing {
        // A rename that refuses to replace is not there on network file systems.
        Existing::Keep => drop(create_file(path, existing)?),
        Existing::Replace => check_file(path, existing)?,
    }
    fs::rename(from, path).map_err(failed(path))?;
    remove_journal(path);
    Ok(())
}

/// SQLite would roll the journal of an earlier file of this name back into the new one.
fn remove_journal(path: &Path) {
    let mut journal = path.as_os_str().to_owned();
    journal.push("-journal");
    fs::remove_file(journal).ok();
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> ArchiveError {
    move |cause| match cause.kind() {
        ErrorKind::AlreadyExists => ArchiveError::Exists(path.to_owned()),
        ErrorKind::NotFound => ArchiveError::NoFolder(path.to_owned()),
        _ => ArchiveError::Write { path: path.to_owned(), cause: cause.into() },
    }
}

/// Makes the first of `NAME-1.paradyn`, `NAME-2.paradyn`... that `folder` does not have.
pub fn create_numbered(folder: &Path, name: &str) -> Result<(File, PathBuf), ArchiveError> {
    let mut number = 0;
    loop {
        number += 1;
        let path = folder.join(format!("{name}-{number}.paradyn"));
        match create_file(&path, Existing::Keep) {
            Err(ArchiveError::Exists(_) | ArchiveError::NotAFile(_)) => {}
            made => return made.map(|file| (file, path)),
        }
    }
}

/// The name of the run whose front end has the archive at `path` open, if one has.
fn run_that_writes(path: &Path) -> Option<String> {
    let run = Some(Archive::open(path).ok()?.status().run).filter(|run| !run.complete)?;
    let (path, descriptors) =
        (path.canonicalize().ok()?, fs::read_dir(format!("/proc/{}/fd", run.pid)).ok()?);
    let mut open_files =
        descriptors.flatten().flat_map(|descriptor| fs::read_link(descriptor.path()));
    open_files.any(|open| open == path).then_some(run.name)
}
