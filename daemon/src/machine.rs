//! Names processes and threads: `/Machine/<host>/<name>:<pid>/thread-<n>`, or for a rank
//! `/Machine/<host>/rank-<r>/thread-<n>`.

mod role;

use paradyn_launch::family;
use paradyn_model::rank::{self, Ranks};
use paradyn_model::{Nanos, ResourceId, Tree};
use paradyn_shm::launcher;
use rustc_hash::FxHashMap;

use self::role::{Role, Traits};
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

#[derive(Debug)]
struct Task {
    resource: ResourceId,
    sighting: Sighting,
    ended: Option<Nanos>,
}

#[derive(Debug)]
struct Process {
    task: Task,
    name: String,
    role: Role,
    launched_as: Option<launcher::Task>,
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
    /// Set once a launcher or a rank has been seen.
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

    /// For a daemon that a rank has started.
    pub fn serve_node(&mut self, registry: &mut Registry) {
        self.is_of_node = true;
        self.turn_parallel(registry);
    }

    /// From now on, what is only around the program stays out of its figures.
    fn turn_parallel(&mut self, registry: &mut Registry) -> &mut Ranks {
        registry.is_parallel = true;
        self.ranks.get_or_insert_default()
    }

    fn note_rank(&mut self, rank: u32, size: u32, registry: &mut Registry) {
        let ranks = self.turn_parallel(registry);
        ranks.measured.extend((ranks.measured.len() < LIMIT).then_some(rank));
        ranks.launched = ranks.launched.max(size);
    }

    /// Process `pid`, which has been named, is `rank` of `size` by its own word. That counts where
    /// its variables and its ancestors have not made it a rank.
    pub fn confirm_rank(&mut self, pid: u32, rank: u32, size: u32, registry: &mut Registry) {
        let Some(process) = self.processes.get(&pid) else { return };
        let (name, sighting, ended) =
            (process.name.clone(), process.task.sighting, process.task.ended);
        if process.role == Role::Rank(rank) {
            self.note_rank(rank, size, registry);
        } else if size > 1 && !matches!(process.role, Role::Rank(_)) {
            self.note_rank(rank, size, registry);
            self.add(pid, &name, Role::Rank(rank), sighting, registry);
            ended.into_iter().for_each(|time| self.end_process(pid, time, registry));
        }
    }

    /// The role of process `pid`, its task, and whether they are settled: `None` if `/proc` told nothing.
    fn cast(
        &mut self,
        pid: u32,
        name: &str,
        registry: &mut Registry,
    ) -> (Role, Option<launcher::Task>, Option<bool>) {
        let above = family::ancestors_of(pid).take(8).find_map(|pid| self.processes.get(&pid));
        let told = Traits::of(pid).map(|traits| Traits {
            task: traits.task.filter(|&task| Some(task) != self.session),
            apart: traits.apart.filter(|_| !self.is_of_node),
            ..traits
        });
        let is_settled = told.as_ref().map(Traits::is_settled);
        let inherited = self.processes.get(&pid).or(above).and_then(|process| process.launched_as);
        let traits = told.unwrap_or_else(|| Traits::presumed(name, inherited));
        let mut role = role::choose(name, &traits, above.map(|it| (it.role, it.name.as_str())));
        // One that came and went unseen is part of a parallel program only if it has its name.
        let is_alike = |other: &Process| other.name == name && !other.role.is_aside();
        let is_stray = registry.is_parallel && is_settled.is_none() && above.is_none();
        if is_stray && matches!(role, Role::Program | Role::Rank(_)) {
            role = if self.processes.values().any(is_alike) { Role::Program } else { Role::Helper };
        }
        if matches!(role, Role::Launcher | Role::Foreign) {
            self.turn_parallel(registry);
            return (role, None, is_settled);
        }
        traits.task.inspect(|task| self.note_rank(task.rank, task.size, registry));
        (role, traits.task, is_settled)
    }

    /// The name that process `pid` goes by, and how we know of it.
    pub fn known(&self, pid: u32) -> Option<(&str, Sighting)> {
        self.processes.get(&pid).map(|process| (process.name.as_str(), process.task.sighting))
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
        let known = same.map(|it| (it.task.resource, it.role, it.name == name, it.tries));
        if let Some((resource, _, true, 0)) = known {
            return resource;
        }
        let (mut role, launched_as, is_settled) = self.cast(pid, name, registry);
        let mut tries = ROLE_TRIES;
        let resource = match known {
            Some((resource, before, true, left)) if role == before || is_settled.is_none() => {
                (role, tries) = (before, left - 1);
                resource
            }
            Some((resource, before @ Role::Rank(_), ..)) if role == before => resource,
            _ => self.add(pid, name, role, sighting, registry),
        };
        let process = self.processes.get_mut(&pid).expect("it was known or has been added");
        process.launched_as = launched_as.or(process.launched_as);
        (process.name, process.role, process.tries) =
            (name.into(), role, if is_settled == Some(true) { 0 } else { tries });
        resource
    }

    /// Gives process `pid` a new resource.
    fn add(
        &mut self,
        pid: u32,
        name: &str,
        role: Role,
        sighting: Sighting,
        registry: &mut Registry,
    ) -> ResourceId {
        self.end_process(pid, Nanos::ZERO, registry);
        let rank = if let Role::Rank(rank) = role { Some(rank::name(rank)) } else { None };
        let resource = if has_room(sighting, registry)
            || (rank.is_some() && has_room(Sighting::Tracked, registry))
        {
            // A pid can be reused, and a process can exec its way back to a name.
            let first = format!("{}:{pid}", rank.as_deref().unwrap_or(name));
            let later = (2..).map(|n| format!("{first}.{n}"));
            let mut labels = rank.into_iter().chain([first.clone()]).chain(later);
            let free = labels.find(|label| registry.child(self.host, label).is_none());
            let resource = registry.intern(self.host, &free.unwrap_or_default());
            registry.aside.extend(role.is_aside().then_some(resource));
            resource
        } else {
            overflow(self.host, sighting, registry)
        };
        let (task, threads) = (Task { resource, sighting, ended: None }, FxHashMap::default());
        let process = Process {
            task,
            name: name.into(),
            role,
            launched_as: None,
            tries: 0,
            threads,
            youngest: 0,
        };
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
