//! Names processes and threads: `/Machine/<host>/<name>:<pid>/thread-<n>`, or for a rank
//! `/Machine/<host>/rank-<r>/thread-<n>`.

mod parallel;
mod role;

use paradyn_model::rank::{self, Ranks};
use paradyn_model::{Nanos, ResourceId, Tree};
use paradyn_shm::launcher;
use rustc_hash::FxHashMap;

use self::role::{Part, Role};
use crate::registry::{EXITED, OTHER, Registry};

/// The size of `/Machine` at which tasks stop getting resources of their own. Tasks that were only
/// glimpsed stop sooner, so that a flood of short ones leaves room for those that last.
const LIMIT: usize = 40_000;
const LIMIT_FOR_GLIMPSED: usize = 10_000;
/// The most threads that one process gets resources for.
const THREAD_LIMIT: u32 = 4096;
/// How long an ended task keeps its id, for records of it that are still on their way.
const GRACE: Nanos = Nanos::from_millis(3000);

/// How often to read again a process that may be in an exec, or waiting for another daemon.
const ROLE_TRIES: u8 = 100;

/// How we know of a task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sighting {
    /// It is one of the job's tasks, and we will be told of its end.
    Tracked,
    /// A source has a record of it. It may have ended already.
    Glimpsed,
}

#[derive(Clone, Copy, Debug)]
struct Task {
    resource: ResourceId,
    sighting: Sighting,
    ended: Option<Nanos>,
}

#[derive(Debug)]
struct Process {
    task: Task,
    name: String,
    part: Part,
    /// How many more sightings may change the role.
    tries: u8,
    threads: FxHashMap<u32, Task>,
    /// The number of the youngest thread. The first thread is always 0.
    youngest: u32,
}

/// The resource of each task that lives, or did until a moment ago.
#[derive(Debug)]
pub(crate) struct Machine {
    pub host: ResourceId,
    /// Set once a rank has been seen, or a launcher whose ranks may all be elsewhere.
    pub ranks: Option<Ranks>,
    processes: FxHashMap<u32, Process>,
    /// A task whose variables every process inherits, and which makes none of them a rank.
    session: Option<launcher::Task>,
    /// Whether a rank has started this daemon.
    is_of_node: bool,
}

impl Machine {
    pub fn new(host: &str, registry: &mut Registry) -> Self {
        let host = registry.intern(ResourceId::root(Tree::Machine), host);
        let (processes, session) = (FxHashMap::default(), role::own_session());
        Self { host, ranks: None, processes, session, is_of_node: false }
    }

    /// The name that process `pid` goes by, and whether it may have run another program unseen. A
    /// tracked one can have done so between the last look and its end.
    pub fn known(&self, pid: u32) -> Option<(&str, bool)> {
        let Process { name, task, part, .. } = self.processes.get(&pid)?;
        let has_slipped = task.ended.is_some() && !matches!(part.role, Role::Rank(_));
        Some((name, task.sighting == Sighting::Glimpsed || has_slipped))
    }

    /// The resource of process `pid`. A new `name` means an exec, and gives a new resource unless
    /// the process stays a rank.
    pub fn process(
        &mut self,
        pid: u32,
        name: &str,
        sighting: Sighting,
        registry: &mut Registry,
    ) -> ResourceId {
        let same =
            self.processes.get_mut(&pid).and_then(|it| it.task.is_same(sighting).then_some(it));
        let known = same.map(|it| (it.task.resource, it.part, it.name == name, it.tries));
        if let Some((resource, _, true, 0)) = known {
            return resource;
        }
        let mut part = self.cast(pid, name, registry);
        let is_rank = |part: Part| matches!(part.role, Role::Rank(_));
        let (resource, tries) = match known {
            Some((resource, before, true, left)) if part.is_settled.is_none() => {
                part = before;
                (resource, left - 1)
            }
            Some((resource, before, true, left)) if !is_rank(before) && !is_rank(part) => {
                (resource, left - 1)
            }
            Some((resource, before, ..)) if is_rank(part) && part.role == before.role => {
                (resource, ROLE_TRIES)
            }
            _ => (self.add(pid, name, part, sighting, registry), ROLE_TRIES),
        };
        match part.role.is_aside() && !is_shared(resource, registry) {
            true => registry.aside.insert(resource),
            false => registry.aside.remove(&resource),
        };
        let process = self.processes.get_mut(&pid).expect("it was known or has been added");
        process.tries = if part.is_settled == Some(true) { 0 } else { tries };
        (process.name, process.part) = (name.into(), part);
        resource
    }

    /// Gives process `pid` a new resource.
    fn add(
        &mut self,
        pid: u32,
        name: &str,
        part: Part,
        sighting: Sighting,
        registry: &mut Registry,
    ) -> ResourceId {
        self.processes
            .get_mut(&pid)
            .into_iter()
            .for_each(|before| before.end(Nanos::ZERO, registry));
        let rank = if let Role::Rank(rank) = part.role { Some(rank::name(rank)) } else { None };
        let resource = if has_room(sighting, registry)
            || (rank.is_some() && has_room(Sighting::Tracked, registry))
        {
            // A pid can be reused, and a process can exec its way back to a name.
            let first = format!("{}:{pid}", rank.as_deref().unwrap_or(name));
            let later = (2..).map(|n| format!("{first}.{n}"));
            let mut labels = rank.into_iter().chain([first.clone()]).chain(later);
            let free = labels.find(|label| registry.child(self.host, label).is_none());
            registry.intern(self.host, &free.unwrap_or_default())
        } else {
            overflow(self.host, sighting, registry)
        };
        let (task, threads) = (Task { resource, sighting, ended: None }, FxHashMap::default());
        let process = Process { task, name: name.into(), part, tries: 0, threads, youngest: 0 };
        self.processes.insert(pid, process);
        resource
    }

    /// The resource of thread `tid`, whose process has been named.
    pub fn thread(
        &mut self,
        pid: u32,
        tid: u32,
        sighting: Sighting,
        registry: &mut Registry,
    ) -> ResourceId {
        let process = self.processes.get_mut(&pid).expect("a process is named before its threads");
        if let Some(known) = process.threads.get_mut(&tid)
            && known.is_same(sighting)
        {
            return known.resource;
        }
        let parent = process.task.resource;
        let resource = if is_shared(parent, registry) {
            overflow(parent, sighting, registry)
        } else if tid == pid {
            registry.intern(parent, "thread-0")
        } else if process.youngest + 1 < THREAD_LIMIT && has_room(sighting, registry) {
            process.youngest += 1;
            registry.intern(parent, &format!("thread-{}", process.youngest))
        } else {
            overflow(parent, sighting, registry)
        };
        process.threads.insert(tid, Task { resource, sighting, ended: None });
        resource
    }

    pub fn end_process(&mut self, pid: u32, now: Nanos, registry: &mut Registry) {
        if let Some(process) = self.processes.get_mut(&pid) {
            process.end(now, registry);
        }
        if registry.is_parallel && self.ranks.is_none() {
            let is_launching =
                |it: &Process| it.part.role == Role::Launcher && it.task.ended.is_none();
            registry.is_parallel = self.processes.values().any(is_launching);
        }
    }

    pub fn end_thread(&mut self, pid: u32, tid: u32, now: Nanos, registry: &mut Registry) {
        let process = self.processes.get_mut(&pid);
        if let Some(thread) = process.and_then(|process| process.threads.get_mut(&tid)) {
            thread.end(now, registry);
        }
    }

    /// Retires the glimpsed tasks that no longer exist, and forgets those that ended a while ago.
    pub fn tidy(&mut self, now: Nanos, exists: impl Fn(u32, u32) -> bool, registry: &mut Registry) {
        let is_recent = |task: &Task| task.ended.is_none_or(|ended| now < ended + GRACE);
        let is_unwatched =
            |task: &Task| task.sighting == Sighting::Glimpsed && task.ended.is_none();
        self.processes.retain(|&pid, process| {
            if is_unwatched(&process.task) && !exists(pid, pid) {
                process.end(now, registry);
            }
            process.threads.retain(|&tid, thread| {
                if is_unwatched(thread) && !exists(pid, tid) {
                    thread.end(now, registry);
                }
                is_recent(thread)
            });
            is_recent(&process.task)
        });
    }
}

impl Process {
    fn end(&mut self, now: Nanos, registry: &mut Registry) {
        self.threads.values_mut().for_each(|thread| thread.end(now, registry));
        self.task.end(now, registry);
    }
}

impl Task {
    /// Whether a sighting under this task's id is of this task, which if so is tracked from the
    /// first tracked sighting on. After its end, a record is a late one, but a living task is new.
    fn is_same(&mut self, sighting: Sighting) -> bool {
        if sighting == Sighting::Tracked {
            self.sighting = sighting;
        }
        sighting == Sighting::Glimpsed || self.ended.is_none()
    }

    fn end(&mut self, now: Nanos, registry: &mut Registry) {
        self.ended.get_or_insert(now);
        if !is_shared(self.resource, registry) {
            registry.retire(self.resource);
        }
    }
}

fn has_room(sighting: Sighting, registry: &Registry) -> bool {
    let limit = if sighting == Sighting::Tracked { LIMIT } else { LIMIT_FOR_GLIMPSED };
    registry.size(Tree::Machine) < limit
}

fn overflow(parent: ResourceId, sighting: Sighting, registry: &mut Registry) -> ResourceId {
    registry.intern(parent, if sighting == Sighting::Tracked { OTHER } else { EXITED })
}

fn is_shared(resource: ResourceId, registry: &Registry) -> bool {
    matches!(&*registry[resource].name, OTHER | EXITED)
}

#[cfg(test)]
mod tests;
