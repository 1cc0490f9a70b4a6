//! Runs a program under the agent, standing in for the daemon.

mod build;
mod reading;
mod watchdog;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};

pub use build::*;
use paradyn_launch::agent::Agent;
use paradyn_shm::Want;
pub use reading::{Image, Reading};
use watchdog::Watchdog;

/// Everything but the ring and the graph.
pub fn totals() -> Want {
    Want::REGIONS | Want::TASKS | Want::WAITS | Want::CHUNKS
}

/// A program under the agent.
pub struct Job {
    pub agent: Agent,
    child: Child,
    watchdog: Watchdog,
    lines: Lines<BufReader<ChildStdout>>,
    /// What it has printed, by name.
    pub said: HashMap<String, f64>,
}

impl Job {
    /// Starts `command`, with `want` in force from its first event.
    pub fn start(command: &mut Command, want: Want) -> Self {
        let agent = Agent::prepare().unwrap();
        let preloaded = command.get_envs().find(|(name, _)| *name == "LD_PRELOAD");
        let variables = agent.variables(preloaded.and_then(|(_, value)| value).unwrap_or_default());
        agent.folder().with_control(|control| control.want(want)).unwrap();
        command.envs(variables).env("OMP_WAIT_POLICY", "passive");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            command.process_group(0).spawn().unwrap_or_else(|e| panic!("{command:?}: {e}"));
        let watchdog = Watchdog::over(child.id());
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { agent, child, watchdog, lines, said: HashMap::new() }
    }

    pub fn want(&self, want: Want) {
        self.agent.folder().with_control(|control| control.want(want)).unwrap();
    }

    /// Listens until it pauses or ends.
    pub fn listen(&mut self) {
        for line in self.lines.by_ref().map(Result::unwrap) {
            let Some((name, Ok(value))) = line.split_once(' ').map(|(a, b)| (a, b.parse())) else {
                continue;
            };
            self.said.insert(name.to_owned(), value);
            if name == "paused" {
                return;
            }
        }
        self.watchdog.check();
    }

    /// Lets it go on from a pause, until the next.
    pub fn go_on(&mut self) {
        self.child.stdin.as_ref().unwrap().write_all(b"\n").unwrap();
        self.listen();
    }

    pub fn read(&self) -> Reading {
        self.watchdog.check();
        Reading::of(self.agent.folder(), &self.said)
    }

    /// Waits for its end. Nothing may have come on its stderr.
    pub fn wait(&mut self) -> ExitStatus {
        drop(self.child.stdin.take());
        self.listen();
        assert_eq!(std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap(), "");
        let status = self.child.wait().unwrap();
        self.watchdog.check();
        status
    }

    /// Waits for it to succeed, and reads what it has left.
    pub fn finish(mut self) -> Reading {
        let status = self.wait();
        assert!(status.success(), "{status}");
        self.read()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub fn command(program: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments);
    command
}

/// Runs `command` to its end, with all totals wanted.
pub fn measure(command: &mut Command) -> Reading {
    println!("{command:?}");
    Job::start(command, totals()).finish()
}

/// Runs one scene of a test program.
pub fn play(toolchain: Toolchain, source: &str, scene: &str) -> Reading {
    println!("{toolchain:?}");
    measure(&mut command(compile(toolchain, source, &[]), &[scene]))
}

/// The path of one of the system's libraries.
pub fn system_library(name: &str) -> PathBuf {
    let found = command("gcc", &[&format!("-print-file-name={name}")]).output().unwrap().stdout;
    let path = Path::new(std::str::from_utf8(&found).unwrap().trim());
    path.canonicalize().unwrap_or_else(|_| panic!("install {name}"))
}

/// Seconds agree within 5%, and a time slice or two for which a loaded machine may stop a thread
/// between the program's reading of the clock and the agent's.
#[track_caller]
pub fn assert_near(measured: f64, expected: f64) {
    assert!((measured - expected).abs() <= 0.05 * expected + 0.03, "{measured} is not {expected}");
}
