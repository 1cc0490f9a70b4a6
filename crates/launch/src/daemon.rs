//! Finds and starts `paradynd`.

use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use paradyn_model::Settings;
use paradyn_model::batch::Offer;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::check::{find_in_path, is_runnable};
use crate::control::{Answer, Channel, News, Received, socket_pair};
use crate::error::cannot;
use crate::helper::detached_ignoring;
use crate::inherited::Inherited;
use crate::{LaunchError, check_pids};

const NAME: &str = "paradynd";

/// What a batch system sends to every process of a job, which may then work on for a while.
const MEANT_FOR_THE_JOB: &[libc::c_int] = &[
    libc::SIGTERM,
    libc::SIGINT,
    libc::SIGHUP,
    libc::SIGQUIT,
    libc::SIGUSR1,
    libc::SIGUSR2,
    libc::SIGXCPU,
];

/// One thing that this machine can or cannot measure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// What was tried, in a few words.
    pub name: String,
    /// Whether it works.
    pub ok: bool,
    /// What was found.
    pub detail: String,
    /// How to make it work, if it does not.
    pub fix: Option<String>,
    /// Whether an ordinary run does without it.
    pub optional: bool,
}

impl Check {
    /// Something that works.
    pub fn passed(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.to_owned(), ok: true, detail: detail.into(), fix: None, optional: false }
    }

    /// Something that does not.
    pub fn failed(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { ok: false, fix: Some(fix.into()), ..Self::passed(name, detail) }
    }

    /// This, for something that an ordinary run does without.
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }
}

/// The `paradynd` beside the running executable, or else the first in PATH.
pub fn find_daemon() -> Result<PathBuf, LaunchError> {
    let beside = std::env::current_exe().ok().map(|exe| exe.with_file_name(NAME));
    let found = beside.filter(|path| is_runnable(path)).or_else(|| find_in_path(NAME.as_ref()));
    found.ok_or(LaunchError::NoDaemon)
}

/// Asks the daemon what this machine can measure.
pub fn probe(settings: &Settings) -> Result<Vec<Check>, LaunchError> {
    ask("--probe", settings)
}

/// Asks a daemon which metrics of the open families it can give on this machine.
pub fn survey(settings: &Settings) -> Result<Offer, LaunchError> {
    ask("--survey", settings)
}

/// The settings go through a pipe, since they can hold a password.
fn ask<T: DeserializeOwned>(question: &str, settings: &Settings) -> Result<T, LaunchError> {
    let mut command = Command::new(find_daemon()?);
    command.args([question, "--settings"]).stdin(Stdio::piped());
    let daemon = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut daemon = daemon.map_err(cannot("start paradynd"))?;
    // A daemon that does not take them fails, and says why.
    daemon.stdin.take().and_then(|pipe| serde_json::to_writer(pipe, settings).ok());
    let output = daemon.wait_with_output().map_err(cannot("hear from paradynd"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(LaunchError::Probe(format!("{} {}", output.status, said.trim())));
    }
    serde_json::from_slice(&output.stdout).map_err(|error| LaunchError::Probe(error.to_string()))
}

/// Starts a daemon for `pids` and their descendants, leaving out the caller and its own.
///
/// The daemon leaves when they have all ended, when it is told to, or when the front end at
/// `socket` goes. If it fails, it says why on the caller's stderr.
pub fn attach(pids: &[u32], socket: &Path) -> Result<Child, LaunchError> {
    check_pids(pids)?;
    let mut command = command(socket, &[])?;
    command.args(["--spare", &std::process::id().to_string()]).stderr(Stdio::inherit());
    for pid in pids {
        command.args(["--pid", &pid.to_string()]);
    }
    command.spawn().map_err(cannot("start paradynd"))
}

/// For a daemon that a rank has started with every signal blocked: takes the signal state that a
/// supervisor would have given it.
pub fn stay_with_the_job() {
    let clean = Inherited::ignoring(&[MEANT_FOR_THE_JOB, &[libc::SIGPIPE]].concat());
    // SAFETY: it closes no descriptor.
    unsafe { clean.restore() };
}

fn command(socket: &Path, ignored: &[libc::c_int]) -> Result<Command, LaunchError> {
    let socket = std::path::absolute(socket).map_err(cannot("find the front end's socket"))?;
    let mut command = detached_ignoring(&find_daemon()?, ignored);
    command.arg("--once").arg("--connect").arg(socket);
    Ok(command)
}

/// A supervisor's daemon. Dropping it kills it.
pub(crate) struct Daemon {
    process: Child,
    channel: Channel<News, Answer>,
    /// Whether its end of the channel is still open.
    is_there: bool,
    /// Why it gave up, if it has said.
    failure: Option<String>,
}

impl Daemon {
    pub fn start(socket: &Path) -> Result<Self, LaunchError> {
        let (ours, theirs) = socket_pair().map_err(cannot("start paradynd"))?;
        let mut command = command(socket, MEANT_FOR_THE_JOB)?;
        command.arg("--supervised").stdin(theirs);
        if std::env::var_os("PARADYN_LOG").is_some() {
            command.stderr(Stdio::inherit());
        }
        let process = command.spawn().map_err(cannot("start paradynd"))?;
        Ok(Self { process, channel: ours.into(), is_there: true, failure: None })
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// What to poll for its answers and its end, until that has come.
    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.is_there.then(|| self.channel.as_fd())
    }

    pub fn tell(&self, news: &News, patience: Duration) {
        self.channel.send(news, patience);
    }

    /// Listens for up to `patience`, until it gives the `wanted` answer or goes.
    pub fn listen(&mut self, wanted: Option<Answer>, patience: Duration) -> Received<()> {
        while self.is_there {
            match self.channel.receive(patience) {
                Received::Message(Answer::Failed(reason)) => self.failure = Some(reason),
                Received::Message(answer) if Some(&answer) == wanted.as_ref() => {
                    return Received::Message(());
                }
                Received::Message(_) => {}
                Received::Nothing => return Received::Nothing,
                Received::Closed => self.is_there = false,
            }
        }
        Received::Closed
    }

    /// Reaps a daemon that has gone, and says what went wrong if anything did.
    pub fn complaint(&mut self) -> Option<String> {
        let failed = self.process.wait().ok().filter(|status| !status.success());
        self.failure.take().or(failed.map(|status| format!("paradynd ended ({status})")))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
