//! Writing the file that a command was asked for.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use paradyn_api::Client;
use paradyn_archive::{ArchiveError, Existing, create_file};

/// Writes `path` through `fill`. With `force` it replaces an old file, but only once the new one
/// is whole, and never the archive of the run that `client` reads.
pub async fn write(
    client: &Client,
    path: &Path,
    force: bool,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let own = Path::new(&client.status().await?.run.archive).canonicalize();
    if path.canonicalize().is_ok_and(|path| own.is_ok_and(|own| own == path)) {
        bail!("{} is this run's own archive. Choose another name", path.display());
    }
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    if !folder.is_dir() {
        bail!(ArchiveError::NoFolder(path.to_owned()));
    }
    let failed = || format!("cannot write {}", path.display());
    let draft = tempfile::Builder::new()
        .prefix(".paradyn-")
        .make_in(folder, |draft| File::create_new(draft))
        .map_err(|error| io::Error::from(error.kind()))
        .with_context(failed)?;
    let mut buffered = BufWriter::new(draft.as_file());
    fill(&mut buffered).and_then(|()| buffered.into_inner()?.sync_all()).with_context(failed)?;
    create_file(path, if force { Existing::Replace } else { Existing::Keep })?;
    draft.persist(path).with_context(failed)?;
    Ok(())
}
