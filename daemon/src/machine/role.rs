//! What each process is to a parallel job: a rank, another part of the program, or only around it.

use std::ffi::CStr;
use std::fmt::Display;
use std::fs;

use paradyn_launch::cluster::is_launcher;
use paradyn_shm::door::{CONTACT_VARIABLE, Keeper, MEMBER_VARIABLE, Membership};
use paradyn_shm::launcher::{self, Task};

/// Programs that are there to run others.
const WRAPPERS: &[&str] = &[
    "apptainer",
    "ash",
    "bash",
    "busybox",
    "chrt",
    "csh",
    "dash",
    "env",
    "fish",
    "flock",
    "gdb",
    "hwloc-bind",
    "ionice",
    "ksh",
    "ksh93",
    "likwid-pin",
    "ltrace",
    "nice",
    "nohup",
    "numactl",
    "paradyn-fe",
    "paradynd",
    "perf",
    "prlimit",
    "rsh",
    "setsid",
    "sh",
    "singularity",
    "ssh",
    "starter",
    "stdbuf",
    "strace",
    "sudo",
    "taskset",
    "tcsh",
    "time",
    "timeout",
    "unshare",
    "xargs",
    "zsh",
];
/// What scripts run on their way to the program.
const UTILITIES: &[&str] = &[
    "awk", "basename", "bc", "cat", "chmod", "cp", "cut", "date", "dirname", "echo", "expr",
    "find", "gawk", "getconf", "grep", "gzip", "head", "hostname", "id", "ldd", "ln", "ls",
    "lscpu", "mawk", "mkdir", "mktemp", "mv", "nproc", "printf", "readlink", "realpath", "rm",
    "scontrol", "sed", "seq", "sleep", "sort", "tail", "tar", "tee", "touch", "tr", "true",
    "uname", "uniq", "wc", "which",
];

/// A process's part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Any process that is none of the others.
    Program,
    Rank(u32),
    /// A copy that a rank has made of itself.
    Fork,
    /// A command that a rank runs, or a utility that a script does.
    Helper,
    /// A shell, or the like.
    Wrapper,
    Launcher,
    /// A descendant that is on a host of its own, made of namespaces, and has its own daemon.
    Foreign,
}

impl Role {
    /// Whether a parallel job's figures leave it out.
    pub fn is_aside(self) -> bool {
        matches!(self, Self::Helper | Self::Wrapper | Self::Launcher | Self::Foreign)
    }
}

/// What has been found out about a process.
#[derive(Clone, Copy, Debug)]
pub(super) struct Part {
    pub role: Role,
    /// The launcher's task that it is, or is within.
    pub task: Option<Task>,
    /// Whether a program that is no rank has started it, directly or through shells.
    pub serves_program: bool,
    /// Whether this can no longer change. `None` if `/proc` told nothing.
    pub is_settled: Option<bool>,
}

/// What `/proc` tells of a living process.
pub(super) struct Traits {
    /// The file name of what it runs, which for a script is the interpreter.
    pub executable: String,
    pub task: Option<Task>,
    /// Set if it is in other namespaces than ours, where it may start a daemon of its own.
    pub apart: Option<Membership>,
    /// Whether ranks that it starts on other nodes would be measured.
    pub has_contact: bool,
    /// Whether it is still a copy of a supervisor, named for the program that it is about to run.
    pub is_held: bool,
}

impl Traits {
    /// Those of process `pid`, called `name`. `None` once it has ended, and in the middle of an exec.
    pub fn of(pid: u32, name: &str) -> Option<Self> {
        let executable = fs::read_link(format!("/proc/{pid}/exe")).ok()?;
        let settings = fs::read(format!("/proc/{pid}/environ")).ok().filter(|it| !it.is_empty())?;
        let get = |name: &CStr| launcher::find(&settings, name);
        let is_apart = |kind| {
            let of = |pid: &dyn Display| fs::read_link(format!("/proc/{pid}/ns/{kind}")).ok();
            of(&pid).zip(of(&"self")).is_some_and(|(its, ours)| its != ours)
        };
        let has_contact = get(CONTACT_VARIABLE).is_some();
        let is_apart = has_contact && ["uts", "net"].into_iter().any(is_apart);
        let executable = executable.file_name()?.to_string_lossy();
        let is_held = executable.starts_with("paradyn") && !name.starts_with("paradyn");
        Some(Self {
            executable: if is_held { name } else { &executable }.to_owned(),
            has_contact,
            is_held,
            task: Task::of(get),
            apart: get(MEMBER_VARIABLE).filter(|_| is_apart).and_then(Membership::parse),
        })
    }

    /// Those of a process that has ended, as far as they follow from its name and its ancestor's `task`.
    pub fn presumed(name: &str, task: Option<Task>) -> Self {
        Self { executable: name.to_owned(), task, apart: None, has_contact: false, is_held: false }
    }

    /// Whether another daemon than the supervisor's has it, or as a rank it has yet to choose one.
    pub fn is_foreign(&self) -> bool {
        self.apart.is_some_and(|member| {
            member.keeper == Keeper::Node
                || self.task.is_some_and(|task| task.seat() != member.seat)
        })
    }

    /// Whether its role can no longer change.
    pub fn is_settled(&self) -> bool {
        !self.is_held
            && self.apart.is_none_or(|member| {
                self.task.map_or(member.keeper == Keeper::Node, |task| task.seat() == member.seat)
            })
    }
}

/// The task in which the daemon runs, if that is a session and not a rank.
pub(super) fn own_session() -> Option<Task> {
    let settings = fs::read("/proc/self/environ").ok()?;
    let get = |name: &CStr| launcher::find(&settings, name);
    Task::of(get).filter(|task| task.is_session(get))
}

/// The role of the process called `name`, given that of its nearest known ancestor and that one's
/// name.
pub(super) fn choose(name: &str, traits: &Traits, above: Option<(Role, &str)>) -> Role {
    let (executable, rank) = (traits.executable.as_str(), traits.task.map(|task| task.rank));
    match above {
        _ if traits.is_foreign() => Role::Foreign,
        _ if is_launcher(name) || is_launcher(executable) => Role::Launcher,
        Some((Role::Rank(_) | Role::Fork, parent)) if parent == name => Role::Fork,
        Some((Role::Rank(_) | Role::Fork | Role::Helper, _)) if rank.is_some() => Role::Helper,
        _ if WRAPPERS.contains(&executable) => Role::Wrapper,
        Some((Role::Wrapper, _)) if UTILITIES.contains(&name) => Role::Helper,
        _ => rank.map_or(Role::Program, Role::Rank),
    }
}

#[cfg(test)]
mod tests {
    use super::Role::*;
    use super::*;

    fn role(name: &str, executable: &str, rank: Option<u32>, above: (Role, &str)) -> Role {
        let task = rank.map(|rank| Task { rank, size: 4, launch: 0 });
        choose(name, &Traits::presumed(executable, task), Some(above))
    }

    #[test]
    fn of_all_that_inherit_a_rank_only_the_program_is_one() {
        assert_eq!(role("orted", "orted", Some(1), (Program, "x")), Launcher);
        assert_eq!(role("bind.sh", "bash", Some(3), (Launcher, "orted")), Wrapper);
        assert_eq!(role("mkdir", "mkdir", Some(3), (Wrapper, "bind.sh")), Helper);
        assert_eq!(role("ocean", "ocean", Some(3), (Wrapper, "bind.sh")), Rank(3));
        assert_eq!(role("ocean", "ocean", Some(3), (Rank(3), "ocean")), Fork);
        assert_eq!(role("sh", "dash", Some(3), (Rank(3), "ocean")), Helper);
        assert_eq!(role("ocean", "ocean", Some(3), (Helper, "sh")), Helper);
    }

    #[test]
    fn a_utility_that_is_launched_is_the_program_and_so_is_a_step_before_the_launch() {
        assert_eq!(role("sleep", "sleep", Some(0), (Launcher, "mpirun")), Rank(0));
        assert_eq!(role("mesher", "mesher", None, (Wrapper, "job.sh")), Program);
    }
}
