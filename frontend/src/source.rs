//! Reaching a run. An archive is served in this process, so every command is a client either way.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use paradyn_api::{Client, Keepalive, Place};
use paradyn_archive::Archive;
use paradyn_model::status::Run;
use tokio::net::UnixStream;

use crate::cli::{Changing, Reading};
use crate::server;

const PATIENCE: Duration = Duration::from_secs(10);

impl Changing {
    /// Connects to the live run.
    pub async fn open(&self) -> Result<Client> {
        let place = Place::find(self.connect.as_deref())?;
        let connect = async {
            let client = Client::new(place.dial(Keepalive::CLIENT).await?);
            client.tunables().await?;
            Ok(client)
        };
        tokio::time::timeout(PATIENCE, connect)
            .await
            .ok()
            .with_context(|| format!("the front end at {place} does not answer. Is it stopped?"))?
    }
}

impl Reading {
    /// Opens the archive, or connects to the live run.
    pub async fn open(&self) -> Result<Client> {
        match &self.from {
            Some(path) => open_archive(path).await,
            None => self.live.open().await,
        }
    }

    pub fn json(&self) -> bool {
        self.live.format.json
    }
}

/// A client of the archive at `path`.
pub async fn open_archive(path: &Path) -> Result<Client> {
    let archive = Archive::open(path)?;
    let (ours, theirs) = UnixStream::pair()?;
    server::serve_archive(archive, theirs);
    Ok(Client::new(paradyn_api::channel_over(ours).await?))
}

/// A client of the archive that `run` has left, unless a later run has taken its place.
pub async fn open_archive_of(run: &Run) -> Result<Client> {
    let client = open_archive(run.archive.as_ref()).await?;
    let saved = client.status().await?.run;
    let is_its = (saved.pid, saved.started_at) == (run.pid, run.started_at);
    ensure!(is_its, "{} holds another run", run.archive);
    Ok(client)
}
