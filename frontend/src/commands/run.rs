//! `run`, and the front end that it starts.
//!
//! The two are separate processes, so that the front end's death changes nothing for the job. They
//! talk in lines of JSON: a [`Plan`] and later an [`Ending`] go down, a [`Ready`] and later a
//! [`Saved`] come up.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use paradyn_launch::cluster::{self, Step};
use paradyn_launch::{Measuring, Survivors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{block_on, report, step};
use crate::cli::Run;
use crate::plan::Plan;
use crate::server::{Ending, Saved};
use crate::view::say;
use crate::web;

/// How long `run` waits for the archive to be closed. The front end goes on trying after that.
const CLOSE_PATIENCE: Duration = Duration::from_secs(20);
/// A batch system signals every process, and the job may then still write a checkpoint. The front
/// end waits this long for it, which is less than the 30 s after which Slurm kills.
const SIGNAL_GRACE: Duration = Duration::from_secs(20);

/// How long the other tasks of a launch are still measured when the first has failed.
const AFTER_FAILURE: Duration = Duration::from_secs(2);

/// A front end that daemons can join.
#[derive(Serialize, Deserialize)]
struct Ready {
    name: String,
    socket: OsString,
    /// Its contact file, and what sets that apart from any other run's.
    contact: Option<(OsString, String)>,
    archive: OsString,
}

type Outcome<T> = std::result::Result<T, String>;

pub fn run(Run { measuring, command }: Run) -> Result<()> {
    let mut plan = Plan::new(measuring, cluster::main_program(&command), &command)?;
    paradyn_launch::check_program(&command[0])?;
    paradyn_launch::find_daemon()?;
    let mut step = Step::of_this_process();
    match step {
        Some(step @ Step { rank: 0, .. }) => step::lead(step, &mut plan),
        Some(follower) => {
            step::follow(follower, &command)?;
            step = None;
        }
        None => {}
    }
    let (front_end, ready) = Remote::start(&plan)?;
    say(&format!("measuring `{}` into {}", ready.name, ready.archive.display()));

    let pid = front_end.process.id();
    let contact = ready.contact.as_ref().map(|(file, run)| (Path::new(file), run));
    let measuring = match step.and(contact) {
        Some((file, run)) => {
            Step::joining(&command, file, run).map(|(words, it)| (words, Measuring::ByNode(it)))
        }
        None => {
            let (front_end, contact) = (ready.socket.as_ref(), contact.map(|(file, _)| file));
            Ok((command, Measuring::Own { front_end, contact }))
        }
    };
    let exit = measuring.and_then(|(command, measuring)| {
        paradyn_launch::supervise(&command, measuring, Some(pid), &say)
    });
    let ending = exit.as_ref().map_or(Ending::NeverBegan, |(exit, _)| Ending::Exited(exit.code()));
    let saved =
        front_end.finish(ending, if step.is_some() { Duration::MAX } else { CLOSE_PATIENCE });
    let (exit, survivors) = exit?;
    if let Some(warning) = survivors.and_then(Survivors::warning) {
        say(&warning);
    }

    let saved = saved.unwrap_or_else(|error| {
        say(&format!("{error:#}"));
        Saved { archive: ready.archive, diverted: None }
    });
    if let Err(error) = block_on(report::last_words(&saved, &plan)) {
        say(&format!("{error:#}"));
    }
    exit.imitate()
}

/// The front end, as `run` sees it.
struct Remote {
    process: Child,
    down: ChildStdin,
    up: BufReader<ChildStdout>,
}

impl Remote {
    fn start(plan: &Plan) -> Result<(Self, Ready)> {
        let mut command = paradyn_launch::detached(&std::env::current_exe()?);
        command.arg("front-end").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process =
            command.stderr(Stdio::inherit()).spawn().context("cannot start the front end")?;
        let (down, up) = process.stdin.take().zip(process.stdout.take()).context("no pipes")?;
        let mut remote = Self { process, down, up: BufReader::new(up) };
        send(&mut remote.down, plan).map_err(|_| anyhow!("the front end died as it started"))?;
        let ready: Outcome<Ready> =
            receive(&mut remote.up).context("the front end died as it started")?;
        Ok((remote, ready.map_err(anyhow::Error::msg)?))
    }

    /// Tells the front end that the command has ended, and waits until the archive is closed.
    fn finish(mut self, ending: Ending, patience: Duration) -> Result<Saved> {
        // It may have been stopped, and then its answer is already in the pipe.
        send(&mut self.down, &ending).ok();
        let (answer, answered) = mpsc::channel();
        std::thread::spawn(move || {
            let saved: Option<Outcome<Saved>> = receive(&mut self.up);
            self.process.wait().ok();
            answer.send(saved).ok();
        });
        let saved =
            answered.recv_timeout(patience).ok().context("the front end does not answer")?;
        saved.context("the front end died during the run")?.map_err(anyhow::Error::msg)
    }
}

/// The other side: the process that `run` starts.
pub async fn front_end() -> Result<()> {
    let plan: Plan = receive(&mut std::io::stdin().lock()).context("`run` starts this command")?;
    let (front_end, _page) = match web::start_with_page(&plan).await {
        Ok(started) => started,
        Err(error) => return tell_run(Err::<Ready, _>(error)),
    };
    let path = |path: &Path| path.as_os_str().to_owned();
    let (socket, archive) = (path(front_end.socket()), path(front_end.archive()));
    let contact = front_end.contact().map(|it| (path(&it.path), it.certificate.clone()));
    tell_run(Ok(Ready { name: front_end.name().to_owned(), socket, contact, archive })).ok();

    let daemons_gone = front_end.daemons_gone();
    let tasks_ended = plan.tasks.map(|size| front_end.tasks_ended(size));
    let end = async {
        let word = tokio::task::spawn_blocking(|| receive(&mut std::io::stdin().lock()));
        if let Ok(Some(ending)) = word.await {
            if let Some(tasks_ended) = tasks_ended {
                // The others may hang until the launcher learns from `run` that this one failed.
                let patience =
                    if ending == Ending::Exited(0) { Duration::MAX } else { AFTER_FAILURE };
                tokio::time::timeout(patience, tasks_ended).await.ok();
            }
            return ending;
        }
        // `run` was killed. The job goes on, and so does its measuring.
        daemons_gone.await;
        Ending::Stopped
    };
    tell_run(front_end.serve_until(end, SIGNAL_GRACE).await)
}

fn tell_run<T: Serialize>(outcome: Result<T>) -> Result<()> {
    send(&mut std::io::stdout(), &outcome.map_err(|error| format!("{error:#}")))
}

fn send(pipe: &mut impl Write, message: &impl Serialize) -> Result<()> {
    Ok(pipe.write_all((serde_json::to_string(message)? + "\n").as_bytes())?)
}

/// The next message; `None` if the other side has gone.
fn receive<T: DeserializeOwned>(pipe: &mut impl BufRead) -> Option<T> {
    serde_json::from_str(&pipe.lines().next()?.ok()?).ok()
}
