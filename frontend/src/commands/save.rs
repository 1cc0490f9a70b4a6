//! `save`. The front end sends the bytes and this process writes them, so that no request makes a
//! front end write where a client says.

use anyhow::Result;
use futures_util::TryStreamExt;
use serde_json::json;

use super::output;
use crate::cli::Save;
use crate::view;

pub async fn save(Save { file, force, source }: Save) -> Result<()> {
    let client = source.open().await?;
    let bytes = client.save().await?.try_concat().await?;
    output::write(&client, &file, force, |out| out.write_all(&bytes)).await?;
    let saved = json!({"file": file.to_string_lossy(), "bytes": bytes.len()});
    source.live.format.print(saved, || view::lines([format!("Saved {}.", file.display())]))
}
