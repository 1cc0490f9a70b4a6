//! The thread that keeps the archive up to date, so that a slow disk holds nothing else up.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use paradyn_archive::{Changes, Ledger, Writer};
use paradyn_model::tunable::ARCHIVE_INTERVAL;
use paradyn_query::Store;

use super::hub::Hub;
use crate::view::say;

/// The time between writes once the job has been told to end.
const HURRIED: Duration = Duration::from_millis(200);

pub struct Archiver {
    /// Dropped to ask for the last write.
    running: mpsc::Sender<()>,
    thread: JoinHandle<Result<()>>,
}

impl Archiver {
    /// Makes the empty file at `path` an archive at once, and goes on writing to it.
    pub fn start(hub: Arc<Hub>, path: &Path) -> Result<Self> {
        let (first, ledger) = gather(&hub, &Ledger::default())?;
        let mut keeper = Keeper { writer: Writer::begin(path, &first)?, ledger, hub };
        let (running, stopped) = mpsc::channel();
        let thread = thread::Builder::new().name("archive".into()).spawn(move || {
            let mut longest = Duration::MAX;
            loop {
                match stopped.recv_timeout(keeper.interval().min(longest)) {
                    Ok(()) => longest = HURRIED,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return keeper.write_last(),
                }
                keeper.write_or_warn();
            }
        })?;
        Ok(Self { running, thread })
    }

    /// Writes at once, and often from now on: a batch system may kill the front end at any moment.
    pub fn hurry(&self) {
        self.running.send(()).ok();
    }

    /// Writes what is left. If the run is saved elsewhere after all, its details say where.
    pub fn close(self) -> Result<()> {
        drop(self.running);
        self.thread.join().ok().context("the archive's writer crashed")?
    }
}

struct Keeper {
    hub: Arc<Hub>,
    writer: Writer,
    ledger: Ledger,
}

impl Keeper {
    fn interval(&self) -> Duration {
        Duration::from_secs_f64(self.hub.with(|run| run.tunables().get(ARCHIVE_INTERVAL)))
    }

    /// After a failure the ledger stays as it was, so the next write makes up for this one.
    fn write(&mut self) -> Result<()> {
        let (changes, ledger) = gather(&self.hub, &self.ledger)?;
        self.writer.write(&changes)?;
        self.ledger = ledger;
        Ok(())
    }

    fn write_or_warn(&mut self) {
        let error = self.write().err().map(|error| error.to_string());
        if let (Some(error), None) = (&error, self.note(error.clone())) {
            say(&format!("{error}. Nothing is lost yet: `paradyn-fe save FILE` writes a copy"));
        }
    }

    /// Notes the outcome of a write for `status`. Returns that of the write before.
    fn note(&self, error: Option<String>) -> Option<String> {
        self.hub.with(|run| std::mem::replace(&mut run.run_mut().archive_error, error))
    }

    /// The data is about to be freed. If the archive cannot take it, the temporary folder must.
    fn write_last(&mut self) -> Result<()> {
        let Err(error) = self.write() else {
            self.note(None);
            return Ok(());
        };
        let path = self.rescue().with_context(|| format!("{error}, nor a copy elsewhere"))?;
        self.note(Some(error.to_string()));
        self.hub.with(|run| run.run_mut().archive = path.display().to_string());
        Ok(())
    }

    fn rescue(&self) -> Result<PathBuf> {
        let bytes = paradyn_archive::to_bytes(&gather(&self.hub, &Ledger::default())?.0)?;
        let mut file = tempfile::Builder::new().prefix("rescued-").suffix(".paradyn").tempfile()?;
        file.write_all(&bytes)?;
        Ok(file.keep()?.1)
    }
}

fn gather(hub: &Hub, written: &Ledger) -> Result<(Changes, Ledger)> {
    hub.with(|run| written.changes(run)).map_err(anyhow::Error::from_boxed)
}
