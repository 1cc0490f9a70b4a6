//! `save`. The front end sends the bytes and this process writes them, so that no request makes a
//! front end write where a client says.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use futures_util::TryStreamExt;
use paradyn_archive::{ArchiveError, Existing, create_file};
use serde_json::json;

use crate::cli::Save;
use crate::view;

pub async fn save(Save { file, force, source }: Save) -> Result<()> {
    let client = source.open().await?;
    let own = Path::new(&client.status().await?.run.archive).canonicalize();
    if file.canonicalize().is_ok_and(|file| own.is_ok_and(|own| own == file)) {
        bail!("{} is this run's own archive already. Choose another name", file.display());
    }
    let bytes = client.save().await?.try_concat().await?;
    write(&file, &bytes, if force { Existing::Replace } else { Existing::Keep })?;
    let saved = json!({"file": file.to_string_lossy(), "bytes": bytes.len()});
    source.live.format.print(saved, || view::lines([format!("Saved {}.", file.display())]))
}

/// An old file goes only once the new one is whole.
fn write(path: &Path, bytes: &[u8], existing: Existing) -> Result<()> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    if !folder.is_dir() {
        bail!(ArchiveError::NoFolder(path.to_owned()));
    }
    let failed = || format!("cannot write {}", path.display());
    let mut draft = tempfile::Builder::new()
        .prefix(".paradyn-")
        .make_in(folder, |draft| std::fs::File::create_new(draft))
        .with_context(failed)?;
    draft.write_all(bytes).and_then(|()| draft.as_file().sync_all()).with_context(failed)?;
    create_file(path, existing)?;
    draft.persist(path).with_context(failed)?;
    Ok(())
}
