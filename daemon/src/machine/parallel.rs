//! Noticing that the job is parallel, and which of its processes are ranks.

use paradyn_launch::cluster::is_proxy;
use paradyn_launch::family;
use paradyn_model::rank::Ranks;
use paradyn_shm::launcher;

use super::role::{self, Part, Role, Traits};
use super::{LIMIT, Machine, Process, Task};
use crate::registry::Registry;

impl Machine {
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
        let (name, part, Task { sighting, ended, .. }) =
            (process.name.clone(), process.part, process.task);
        if part.role == Role::Rank(rank) {
            self.note_rank(rank, size, registry);
        } else if size > 1 && !matches!(part.role, Role::Rank(_)) {
            self.note_rank(rank, size, registry);
            self.add(pid, &name, Part { role: Role::Rank(rank), ..part }, sighting, registry);
            ended.into_iter().for_each(|time| self.end_process(pid, time, registry));
        }
    }

    /// Finds out what process `pid` is to the job.
    pub(super) fn cast(&mut self, pid: u32, name: &str, registry: &mut Registry) -> Part {
        let above = family::ancestors_of(pid).take(8).find_map(|pid| self.processes.get(&pid));
        let serves_program = above.is_some_and(|it| match it.part.role {
            Role::Wrapper | Role::Helper => it.part.serves_program,
            role => role == Role::Program,
        });
        // An MPI program that runs alone gives its children a rank's variables.
        let is_rank = |task: &launcher::Task| {
            Some(*task) != self.session && (task.size > 1 || !serves_program)
        };
        let told = Traits::of(pid, name).map(|traits| Traits {
            task: traits.task.filter(is_rank),
            apart: traits.apart.filter(|_| !self.is_of_node),
            ..traits
        });
        let is_settled = told.as_ref().map(Traits::is_settled);
        let inherited = self.processes.get(&pid).or(above).and_then(|process| process.part.task);
        let traits = told.unwrap_or_else(|| Traits::presumed(name, inherited));
        let mut role =
            role::choose(name, &traits, above.map(|it| (it.part.role, it.name.as_str())));
        // One that came and went unseen is part of a parallel program only if it has its name.
        let is_alike = |other: &Process| other.name == name && !other.part.role.is_aside();
        let is_stray = registry.is_parallel && is_settled.is_none() && above.is_none();
        if is_stray && matches!(role, Role::Program | Role::Rank(_)) {
            role = if self.processes.values().any(is_alike) { Role::Program } else { Role::Helper };
        }
        let task = traits.task.filter(|_| !matches!(role, Role::Launcher | Role::Foreign));
        let starts_job = role == Role::Launcher && !is_proxy(name) && is_settled.is_some();
        if let Some(task) = task {
            self.note_rank(task.rank, task.size, registry);
        } else if role == Role::Foreign || (starts_job && traits.has_contact) {
            self.turn_parallel(registry);
        } else if starts_job && !serves_program {
            // Until its end, unless a rank has been seen by then.
            registry.is_parallel = true;
        }
        Part { role, task, serves_program, is_settled }
    }
}
