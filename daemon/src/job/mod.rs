//! The job: the processes that the daemon was given, and all their descendants.

mod births;
mod entrance;
mod files;
mod kernel;
pub(crate) mod name;
mod node;
mod process;
mod supervision;
mod thread;
mod walk;

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixListener;
use std::path::Path;

use paradyn_launch::control::{Answer, Channel, News};
use paradyn_launch::family;
use paradyn_shm::door::{Door, Knock};
use rustc_hash::FxHashSet;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, pidfd_open};

pub(crate) use births::Births;
use entrance::Entrance;
pub(crate) use kernel::{check_kernel_keeps, probe};
use node::Node;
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
    node: Option<Node>,
    /// After the agent's folder, which must be gone when the door is free for another daemon.
    entrance: Option<Entrance>,
    /// Processes that have knocked since the last look. Some may be descendants anyway.
    newcomers: Vec<u32>,
    /// For each process that was attached to or knocked and has not ended, what tells of its end.
    alarms: Vec<(u32, OwnedFd)>,
    /// A daemon that was given no process stays until it is told to leave.
    pub(crate) is_standing: bool,
    births: Births,
    keys: u64,
    wants: Wants,
    was_steady: bool,
    /// Whether the next look must search for new tasks, even if none seems to have been born.
    must_search: bool,
}

impl Job {
    /// The job that the supervisor at the other end of `channel` holds, and the ranks that it starts
    /// on `host` by way of any launcher. None if the supervisor has gone.
    pub fn supervised(channel: Channel<Answer, News>, host: &str) -> Option<Self> {
        let (supervision, name, spare) = Supervision::begin(channel)?;
        let folder = supervision.agent.as_ref().ok().map(|it| it.path().as_os_str().as_bytes());
        let door = folder.map(|folder| Door::of_supervisor(folder, host.as_bytes()));
        let entrance = door.and_then(|door| Entrance::bind(door).ok());
        Some(Self { entrance, ..Self::of(&[supervision.command], &name, spare, Some(supervision)) })
    }

    /// The ranks that knock at `door`, whose agents will use `folder`.
    pub fn of_node(door: UnixListener, folder: &Path) -> std::io::Result<Self> {
        Ok(Self {
            entrance: Some(Entrance::new(door)?),
            node: Some(Node::new(folder)),
            is_standing: false,
            ..Self::of(&[], "", vec![std::process::id()], None)
        })
    }

    /// Running processes and their descendants, but for those of `spare` and this daemon.
    pub fn attached(pids: &[u32], spare: &[u32]) -> Self {
        // The others are found as descendants, and so in the right order.
        let mut eldest = pids.to_vec();
        eldest.retain(|&pid| !family::ancestors_of(pid).any(|ancestor| pids.contains(&ancestor)));
        eldest.sort_unstable();
        eldest.dedup();
        let spare = spare.iter().copied().chain([std::process::id()]).collect();
        Self {
            alarms: eldest.iter().copied().filter_map(alarm).collect(),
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
            node: None,
            entrance: None,
            newcomers: Vec::new(),
            alarms: Vec::new(),
            is_standing: pids.is_empty(),
            births: Births::watch(),
            keys: pids.len() as u64,
            wants: Wants::default(),
            was_steady: false,
            must_search: false,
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

    /// Whether a rank has started this daemon.
    pub(crate) fn is_of_node(&self) -> bool {
        self.node.is_some()
    }

    /// Whether it has had no process so far, because ranks wait for the first collections.
    pub(crate) fn keeps_ranks_waiting(&self) -> bool {
        self.node.as_ref().is_some_and(|node| !node.is_ready && !node.has_had_ranks)
    }

    /// Whether its one process is still, or may still be, a copy of the supervisor.
    pub fn is_before_exec(&self) -> bool {
        self.stage().is_some_and(|stage| stage < Stage::Running)
    }

    /// Where its agents keep their segments, or why it has none and the fix.
    pub(crate) fn agent_folder(&self) -> Result<std::path::PathBuf, String> {
        let attached = "the agent is not in a process that was started without it. Start the \
                        program with `paradyn-fe run` or `paradynd exec`";
        let agent = self.supervision.as_ref().map(|supervision| &supervision.agent);
        let agent = agent.or(self.node.as_ref().map(|node| &node.agent)).ok_or(attached)?;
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
            _ => self.is_deserted(),
        }
    }

    /// Whether it has ended, though the supervisor's final figures may be yet to come.
    pub(crate) fn is_ending(&self) -> bool {
        self.is_over() || self.is_deserted()
    }

    /// A node daemon must deliver while its last rank waits, since Slurm kills it once that has gone.
    fn is_deserted(&self) -> bool {
        let awaits_more = self.is_standing
            || !self.newcomers.is_empty()
            || self.node.as_ref().is_some_and(Node::awaits_first_rank);
        !awaits_more && self.processes().all(|process| process.is_departing && self.is_of_node())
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
        let entrance =
            self.entrance.iter().filter(|_| !self.node.as_ref().is_some_and(Node::holds_ranks));
        let alarms = self.alarms.iter().map(|(_, alarm)| alarm.as_fd());
        alarms.chain(supervisor).chain(entrance.flat_map(Entrance::descriptors))
    }

    /// Takes in that news, and says whether it calls for a look at once.
    pub(crate) fn listen(&mut self) -> bool {
        let knocks = self.entrance.as_mut().map(Entrance::listen).unwrap_or_default();
        for &(knock, pid) in &knocks {
            let known = self.processes.iter_mut().find(|process| process.pid == pid);
            match (knock, known) {
                (Knock::Depart, Some(process)) => process.is_departing = true,
                (Knock::Arrive, None) => self.newcomers.push(pid),
                _ => {}
            }
            self.node.iter_mut().for_each(|node| node.has_had_ranks = true);
        }
        self.must_search |= !knocks.is_empty();
        let Some(supervision) = &mut self.supervision else { return true };
        supervision.listen();
        let has_ended = matches!(supervision.stage, Stage::Ended | Stage::Reaped);
        has_ended || !supervision.is_present() || !knocks.is_empty() || self.has_alarm()
    }

    fn has_alarm(&self) -> bool {
        let mut polled =
            Vec::from_iter(self.alarms.iter().map(|(_, fd)| PollFd::new(fd, PollFlags::IN)));
        !polled.is_empty() && poll(&mut polled, Some(&Timespec::default())) != Ok(0)
    }

    /// Lets those who knocked before the last look go on. The last of a node wait for us to leave.
    pub(crate) fn answer_callers(&mut self) {
        if !(self.is_of_node() && self.is_over()) {
            self.entrance.iter_mut().for_each(Entrance::answer);
        }
    }

    /// Lets a held process go, and waiting ranks in.
    pub(crate) fn release(&mut self) {
        self.node.iter_mut().for_each(|node| node.is_ready = true);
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

/// What tells of the end of process `pid`.
fn alarm(pid: u32) -> Option<(u32, OwnedFd)> {
    Some((pid, pidfd_open(Pid::from_raw(pid as i32)?, PidfdFlags::empty()).ok()?))
}

/// Whether process `pid` has a thread `tid`.
pub(crate) fn task_exists(pid: u32, tid: u32) -> bool {
    Path::new(&format!("/proc/{pid}/task/{tid}")).exists()
}
