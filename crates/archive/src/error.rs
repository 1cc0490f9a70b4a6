//! What can go wrong with an archive.

use std::path::PathBuf;

use crate::FORMAT_VERSION;

/// Whatever a library or a check gave as the reason.
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// An archive that cannot be made, written or read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum ArchiveError {
    #[error("{} already exists. Choose another name, or add --force to replace it", .0.display())]
    Exists(PathBuf),
    #[error("{} is not a regular file. Name the archive itself, such as run.paradyn", .0.display())]
    NotAFile(PathBuf),
    #[error("{} is being written by the run `{name}`. Choose another name", path.display())]
    InUse { path: PathBuf, name: String },
    #[error("there is no file {}. Did you mean `{}`?", path.display(), meant.display())]
    Misnamed { path: PathBuf, meant: PathBuf },
    #[error("cannot create {}: its folder does not exist", .0.display())]
    NoFolder(PathBuf),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: Cause },
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: Cause },
    #[error("{} is not an archive. `paradyn-fe run` saves one, as NAME-1.paradyn", .0.display())]
    NotAnArchive(PathBuf),
    #[error("{} is damaged or cut short ({cause})", path.display())]
    Damaged { path: PathBuf, cause: Cause },
    #[error(
        "{} has format version {version}, and this paradyn-fe reads up to {FORMAT_VERSION}. Open it \
         with a newer release", path.display()
    )]
    TooNew { path: PathBuf, version: i32 },
}
