//! The threads that do the program's work, and what they spend their time on.
//!
//! A helper that sleeps, polls or waits all the time holds nobody up, so it is no member.

use std::ops::Add;

use paradyn_model::Path;

use crate::history::History;
use crate::place::{name, segment};
use crate::signal::*;
use crate::window::{Rates, Window};

/// A thread is a member if it has done this share of the work of the busiest one,
const LEAST_WORK: f64 = 0.03;
/// or has waited for others, except on a condition variable, for this share of its life.
const LEAST_WAIT: f64 = 0.01;

/// The breakdowns by Machine that a [`Usage`] is made from.
const METERED: [Signal; 8] = [EXISTS, CPU, WORK, SYSTEM, QUEUED, IO, SLEEP, WAIT];
/// Where a thread's row is in each of those.
type Places = [Option<usize>; METERED.len()];

/// The members, by all that is known of the run.
#[derive(Default)]
pub struct Roster {
    /// In the order of their paths, so that those of a host or a process lie together.
    threads: Vec<(Path, Places)>,
    /// How many threads of one process meet at barriers.
    pub team_size: f64,
    /// The most members that one process has had for a whole epoch.
    pub most_at_once: f64,
}

/// Seconds a second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub exists: f64,
    pub cpu: f64,
    /// The program's own code, without spinning and the runtimes.
    pub work: f64,
    pub system: f64,
    pub queued: f64,
    pub io: f64,
    pub sleep: f64,
    pub wait: f64,
}

/// The members in one window.
#[derive(Clone)]
pub struct Team<'a> {
    pub members: Vec<(&'a Path, Usage)>,
    /// The members together.
    pub sum: Usage,
    /// The same with the threads that have no row.
    pub all: Usage,
    /// How many members there were on average, and at least one.
    pub width: f64,
    /// How many processes they were in.
    pub processes: f64,
}

impl Roster {
    pub fn of(history: &History) -> Self {
        let nobody = Self::default();
        let run = Window::new(history, &nobody);
        let (Some(exists), Some(meter)) = (run.of(EXISTS), Meter::new(&run)) else { return nobody };
        let mut threads = Vec::from_iter(exists.rows(3).into_iter().map(|(path, _)| path));
        threads.retain(|thread| !name(thread).starts_with('['));
        if threads.iter().any(|thread| is_in_rank(thread)) {
            threads.retain(|thread| is_in_rank(thread));
        }
        threads.sort_unstable();
        let mut threads = Vec::from_iter(threads.into_iter().map(|it| (it, meter.places(it))));
        let (barriers, conditions) = (run.of(BARRIERS), run.of(CONDITION_WAIT));
        let meets = |thread: &Path| row(barriers, thread) > 0.0;
        let busy = |usage: Usage| usage.work + usage.system;
        let busiest = threads.iter().map(|(_, at)| busy(meter.read(at))).fold(0.0, f64::max);
        threads.retain(|(thread, places)| {
            let usage = meter.read(places);
            busy(usage) >= LEAST_WORK * busiest
                || usage.wait - row(conditions, thread) > LEAST_WAIT * usage.exists
                || meets(thread)
        });
        let meeting = Vec::from_iter(threads.iter().copied().filter(|(thread, _)| meets(thread)));
        let team_size = meeting.len() as f64 / grouped(&meeting, 2).count().max(1) as f64;
        let threads = threads.into_iter().map(|(thread, at)| (thread.clone(), at)).collect();
        let roster = Self { threads, team_size, most_at_once: 1.0 };
        // MPI starts and ends threads of its own.
        if roster.threads.iter().any(|(thread, _)| is_in_rank(thread)) {
            return roster;
        }
        let width = |epoch: Window| epoch.team().map(|team| team.width / team.processes);
        let widest = Window::new(history, &roster).epochs().filter_map(width).fold(1.0, f64::max);
        Self { most_at_once: widest.round(), ..roster }
    }
}

impl<'a> Team<'a> {
    pub fn of(window: &Window<'a>) -> Option<Self> {
        let meter = Meter::new(window)?;
        let members = window.roster.threads.iter().map(|(thread, at)| (thread, meter.read(at)));
        let members = Vec::from_iter(members.filter(|(_, usage)| usage.exists > 0.0));
        let sum = members.iter().map(|&(_, usage)| usage).reduce(Add::add)?;
        let mut all = sum;
        // Threads too brief or too many to have rows are taken to be like the rest.
        let (cpu, work) = (window.rate(CPU)?, window.rate(WORK).unwrap_or(all.work));
        all.work = all.work.max(work);
        all.exists += (cpu - all.cpu).max(0.0);
        all.cpu = all.cpu.max(cpu);
        let processes = grouped(&members, 2).count() as f64;
        Some(Self { members, sum, all, width: all.exists.max(1.0), processes })
    }

    /// The share of its time in which it neither works nor lacks a CPU.
    pub fn unproductive(&self) -> f64 {
        (1.0 - (self.all.work + self.all.queued) / self.width).max(0.0)
    }

    /// The most that any member has of something. No step ends before its slowest thread does.
    pub fn most(&self, of: impl Fn(&Usage) -> f64) -> f64 {
        self.members.iter().map(|(_, usage)| of(usage)).fold(0.0, f64::max).min(1.0)
    }

    /// The same for something that blocks. Behind a thread of the same process that works all the
    /// time, it holds nothing up.
    pub fn stalled(&self, of: impl Fn(&Usage) -> f64) -> f64 {
        let stall = |threads: &[(&Path, Usage)]| {
            let most = |of: &dyn Fn(&Usage) -> f64| {
                threads.iter().map(|(_, usage)| of(usage)).fold(0.0, f64::max)
            };
            most(&of).min(1.0 - most(&|usage| usage.work))
        };
        grouped(&self.members, 2).map(stall).fold(0.0, f64::max)
    }

    /// The members of one host or process, whose path has no wildcard.
    pub fn within(&self, group: &Path) -> &[(&'a Path, Usage)] {
        let later = &self.members[self.members.partition_point(|&(thread, _)| thread < group)..];
        &later[..later.partition_point(|(thread, _)| thread.segments.starts_with(&group.segments))]
    }

    /// What the members that `is_in` picks did on average.
    pub fn mean(&self, is_in: impl Fn(&Path) -> bool, of: impl Fn(&Usage) -> f64) -> Option<f64> {
        let picked = self.members.iter().filter(|(thread, _)| is_in(thread));
        let (sum, exists) = picked.fold((0.0, 0.0), |(s, e), (_, u)| (s + of(u), e + u.exists));
        (exists > 0.0).then(|| sum / exists)
    }

    /// The hosts, with a `depth` of 1, or the processes that have members.
    pub fn groups(&self, depth: usize) -> Vec<Path> {
        grouped(&self.members, depth).map(|all| crate::place::ancestor(all[0].0, depth)).collect()
    }
}

/// [`METERED`] in one window. A machine or a job may lack all but the first two.
struct Meter<'a>([Option<Rates<'a>>; METERED.len()]);

impl<'a> Meter<'a> {
    fn new(window: &Window<'a>) -> Option<Self> {
        let all = METERED.map(|signal| window.of(signal));
        all[0].and(all[1]).map(|_| Self(all))
    }

    fn places(&self, thread: &Path) -> Places {
        self.0.map(|rates| rates?.place(thread))
    }

    fn read(&self, places: &Places) -> Usage {
        let rate = |index: usize| self.0[index].zip(places[index]).map_or(0.0, |(r, at)| r.at(at));
        let [exists, cpu, work, system, queued, io, sleep, wait] = std::array::from_fn(rate);
        // Without samples, all that is not known to be something else.
        let work = self.0[2].map_or((cpu - system).min(exists - wait).max(0.0), |_| work);
        Usage { exists, cpu, work, system, queued, io, sleep, wait }
    }
}

impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            exists: self.exists + other.exists,
            cpu: self.cpu + other.cpu,
            work: self.work + other.work,
            system: self.system + other.system,
            queued: self.queued + other.queued,
            io: self.io + other.io,
            sleep: self.sleep + other.sleep,
            wait: self.wait + other.wait,
        }
    }
}

fn row(rates: Option<Rates>, thread: &Path) -> f64 {
    rates.map_or(0.0, |rates| rates.row(thread))
}

pub fn is_in_rank(path: &Path) -> bool {
    paradyn_model::rank::of(segment(path, 1)).is_some()
}

/// Sorted threads, host by host or process by process.
fn grouped<'t, 'p, T>(
    threads: &'t [(&'p Path, T)],
    depth: usize,
) -> impl Iterator<Item = &'t [(&'p Path, T)]> {
    threads.chunk_by(move |(a, _), (b, _)| a.segments[..depth] == b.segments[..depth])
}
