//! The job: the processes that the daemon was given, and all their descendants.

mod births;
mod files;
mod kernel;
pub(crate) mod name;
mod process;
mod supervision;
mod thread;
mod walk;

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use paradyn_launch::control::{Answer, Channel, News};
use paradyn_launch::family;
use rustc_hash::FxHashSet;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

pub(crate) use births::Births;
pub(crate) use kernel::{check_kernel_keeps, probe};
pub use process::Process;
use supervision::{Stage, Supervision};
pub use thread::Thread;

use crate::accounts::sweep::{TaskKey, Wants};

/// The job's processes, as of the last look.
#[derive(Debug)]
pub struct Job {
    /// Each after its ancestors.
    processes: Vec<Process>,
    pids: FxHashSet<u32>,
    /// Processes that are left out, with their descendants.
    spare: Vec<u32>,
    supervision: Option<Supervision>,
    /// For each process that was attached to and has not ended, what tells of its end.
    alarms: Vec<(u32, OwnedFd)>,
    /// A daemon that was given no process stays until it is told to leave.
    pub(crate) is_standing: bool,
    births: Births,
    keys: u64,
    wants: Wants,
    was_steady: bool,
}

impl Job {
    /// The job that the supervisor at the other end of `channel` holds. None if that has gone.
    pub fn supervised(channel: Channel<Answer, News>) -> Option<Self> {
        let (supervision, name, spare) = Supervision::begin(channel)?;
        Some(Self::of(&[supervision.command], &name, spare, Some(supervision)))
    }

    /// Running processes and their descendants, but for those of `spare` and this daemon.
    pub fn attached(pids: &[u32], spare: &[u32]) -> Self {
        // The others are found as descendants, and so in the right order.
        let mut eldest = pids.to_vec();
        eldest.retain(|&pid| !family::ancestors_of(pid).any(|ancestor| pids.contains(&ancestor)));
        eldest.sort_unstable();
        eldest.dedup();
        let alarm =
            |&pid| Some((pid, pidfd_open(Pid::from_raw(pid as i32)?, PidfdFlags::empty()).ok()?));
        let spare = spare.iter().copied().chain([std::process::id()]).collect();
        Self {
            alarms: eldest.iter().filter_map(alarm).collect(),
            ..Self::of(&eldest, "", spare, None)
        }
    }

    fn of(pids: &[u32], name: &str, spare: Vec<u32>, supervision: Option<Supervision>) -> Self {
        let process = |(&pid, key)| Process::new(pid, TaskKey(key), name);
        Self {
            processes: pids.iter().zip(0..).map(process).collect(),
            pids: pids.iter().copied().collect(),
            spare,
            supervision,
            alarms: Vec::new(),
            is_standing: pids.is_empty(),
            births: Births::watch(),
            keys: pids.len() as u64,
            wants: Wants::default(),
            was_steady: false,
        }
    }

    /// The living processes, each after its ancestors.
    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        self.processes.iter().filter(|process| !process.has_ended)
    }

    pub(crate) fn processes_mut(&mut self) -> impl Iterator<Item = &mut Process> {
        self.processes.iter_mut().filter(|process| !process.has_ended)
    }

    /// Whether its one process waits before its exec. It is let go once the first collections have
    /// started, so all its descendants and all its program's work are still to come.
    pub fn is_held(&self) -> bool {
        self.stage() == Some(Stage::Held)
    }

    /// Whether its one process is still, or may still be, a copy of the supervisor.
    pub fn is_before_exec(&self) -> bool {
        self.stage().is_some_and(|stage| stage < Stage::Running)
    }

    /// Where its agents keep their segments, or why it has none and the fix.
    pub(crate) fn agent_folder(&self) -> Result<std::path::PathBuf, String> {
        let attached = "the agent is not in a process that was started without it. Start the \
                        program with `paradyn-fe run` or `paradynd exec`";
        let agent = &self.supervision.as_ref().ok_or(attached)?.agent;
        agent.as_ref().map(|folder| folder.path().to_owned()).map_err(Clone::clone)
    }

    /// Whether the command that the supervisor starts is linked statically.
    pub(crate) fn is_static(&self) -> bool {
        self.supervision.as_ref().is_some_and(|supervision| supervision.is_static)
    }

    /// Whether it has ended. Under a supervisor it ends with the command, whatever lives on.
    pub fn is_over(&self) -> bool {
        match &self.supervision {
            Some(supervision) if supervision.stage == Stage::Reaped => true,
            Some(supervision) if supervision.is_present() => false,
            _ => !self.is_standing && self.processes().next().is_none(),
        }
    }

    /// Whether it has ended, though the supervisor's final figures may be yet to come.
    pub(crate) fn is_ending(&self) -> bool {
        !self.is_standing && (self.is_over() || self.processes().next().is_none())
    }

    /// What the last look could not read.
    pub(crate) fn failure(&self) -> Option<(u32, rustix::io::Errno)> {
        self.processes().find_map(|process| Some((process.pid, process.failure?)))
    }

    /// Whether the last sweep found the same processes as the one before.
    pub(crate) fn was_steady(&self) -> bool {
        self.was_steady
    }

    /// The descriptors on which news of the job comes.
    pub(crate) fn descriptors(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let supervisor = self.supervision.as_ref().and_then(Supervision::descriptor);
        self.alarms.iter().map(|(_, alarm)| alarm.as_fd()).chain(supervisor)
    }

    /// Takes in that news, and says whether it calls for a look at once.
    pub(crate) fn listen(&mut self) -> bool {
        let Some(supervision) = &mut self.supervision else { return true };
        supervision.listen();
        matches!(supervision.stage, Stage::Ended | Stage::Reaped) || !supervision.is_present()
    }

    /// Lets a held process go.
    pub(crate) fn release(&mut self) {
        if let Some(supervision) = self.supervision.as_mut().filter(|s| s.stage == Stage::Held) {
            supervision.stage = Stage::Released;
            supervision.answer(&Answer::Ready);
        }
    }

    /// Tells the supervisor why the daemon gives up.
    pub(crate) fn report_failure(&self, reason: &str) {
        if let Some(supervision) = &self.supervision {
            supervision.answer(&Answer::Failed(reason.to_owned()));
        }
    }

    pub(crate) fn close_files(&mut self) {
        self.processes.iter_mut().for_each(Process::close_files);
    }

    fn stage(&self) -> Option<Stage> {
        self.supervision.as_ref().map(|supervision| supervision.stage)
    }
}

/// Whether process `pid` has a thread `tid`.
pub(crate) fn task_exists(pid: u32, tid: u32) -> bool {
    Path::new(&format!("/proc/{pid}/task/{tid}")).exists()
}
