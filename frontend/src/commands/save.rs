//! `save`. The front end sends the bytes and this process writes them, so that no request makes a
//! front end write where a client says.

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use serde_json::json;

use super::output::{Draft, failed, fill_file};
use crate::cli::Save;
use crate::view;

pub async fn save(Save { file, force, source }: Save) -> Result<()> {
    let client = source.open().await?;
    let draft = Draft::of_file(&client.status().await?.run, &file, force)?;
    let bytes = client.save().await?.try_concat().await?;
    fill_file(&draft.path(), |out| Ok(out.write_all(&bytes)?)).context(failed(&file))?;
    draft.keep()?;
    let saved = json!({"file": file.to_string_lossy(), "bytes": bytes.len()});
    source.live.format.print(saved, || view::lines([format!("Saved {}.", file.display())]))
}
