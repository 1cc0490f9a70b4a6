//! The threads that do the program's work, and what they spend their time on.
//!
//! A helper that sleeps, polls or waits all the time holds nobody up, so it is no member.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Add;

use paradyn_model::{Path, Segment};

use crate::history::History;
use crate::place::name;
use crate::signal::*;
use crate::window::{Rates, Window};

/// A thread is a member if it has done this share of the work of the busiest one,
const LEAST_WORK: f64 = 0.03;
/// or has waited for others, except on a condition variable, for this share of its life.
const LEAST_WAIT: f64 = 0.01;

/// The members, by all that is known of the run.
#[derive(Default)]
pub struct Roster {
    threads: Vec<Path>,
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
        let (barriers, conditions) = (run.of(BARRIERS), run.of(CONDITION_WAIT));
        let meets = |thread: &Path| row(barriers, thread) > 0.0;
        let busy = |usage: Usage| usage.work + usage.system;
        let busiest = threads.iter().map(|thread| busy(meter.read(thread))).fold(0.0, f64::max);
        threads.retain(|thread| {
            let usage = meter.read(thread);
            busy(usage) >= LEAST_WORK * busiest
                || usage.wait - row(conditions, thread) > LEAST_WAIT * usage.exists
                || meets(thread)
        });
        let meeting = Vec::from_iter(threads.iter().copied().filter(|thread| meets(thread)));
        let team_size = meeting.len() as f64 / count_processes(meeting.iter().copied());
        let threads = threads.into_iter().cloned().collect();
        let roster = Self { threads, team_size, most_at_once: 1.0 };
        let width = |epoch: Window| epoch.team().map(|team| team.width / team.processes);
        let widest = Window::new(history, &roster).epochs().filter_map(width).fold(1.0, f64::max);
        // MPI starts and ends threads of its own.
        let has_ranks = roster.threads.iter().any(is_in_rank);
        Self { most_at_once: if has_ranks { 1.0 } else { widest.round() }, ..roster }
    }
}

impl<'a> Team<'a> {
    pub fn of(window: &Window<'a>) -> Option<Self> {
        let meter = Meter::new(window)?;
        let members = window.roster.threads.iter().map(|thread| (thread, meter.read(thread)));
        let members = Vec::from_iter(members.filter(|(_, usage)| usage.exists > 0.0));
        let mut all = members.iter().map(|&(_, usage)| usage).reduce(Add::add)?;
        // Threads too brief or too many to have rows are taken to be like the rest.
        let (cpu, work) = (meter.cpu.whole(), window.rate(WORK).unwrap_or(all.work));
        all.work = all.work.max(work);
        all.exists += (cpu - all.cpu).max(0.0);
        all.cpu = all.cpu.max(cpu);
        let processes = count_processes(members.iter().map(|&(thread, _)| thread));
        Some(Self { members, all, width: all.exists.max(1.0), processes })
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
        let mut processes = BTreeMap::<_, (f64, f64)>::new();
        for (thread, usage) in &self.members {
            let (blocked, work) = processes.entry(&thread.segments[..2]).or_default();
            (*blocked, *work) = (blocked.max(of(usage)), work.max(usage.work));
        }
        processes.values().map(|&(blocked, work)| blocked.min(1.0 - work)).fold(0.0, f64::max)
    }

    /// What the members that `is_in` picks did on average.
    pub fn mean(&self, is_in: impl Fn(&Path) -> bool, of: impl Fn(&Usage) -> f64) -> Option<f64> {
        let picked = self.members.iter().filter(|(thread, _)| is_in(thread));
        let (sum, exists) = picked.fold((0.0, 0.0), |(s, e), (_, u)| (s + of(u), e + u.exists));
        (exists > 0.0).then(|| sum / exists)
    }

    /// The hosts, with a `depth` of 1, or the processes that have members.
    pub fn groups(&self, depth: usize) -> BTreeSet<Path> {
        self.members.iter().map(|(thread, _)| crate::place::ancestor(thread, depth)).collect()
    }
}

/// The breakdowns by Machine, in one window.
struct Meter<'a> {
    exists: Rates<'a>,
    cpu: Rates<'a>,
    /// Those that a machine or a job may lack.
    others: [Option<Rates<'a>>; 6],
}

impl<'a> Meter<'a> {
    fn new(window: &Window<'a>) -> Option<Self> {
        let others = [WORK, SYSTEM, QUEUED, IO, SLEEP, WAIT].map(|signal| window.of(signal));
        Some(Self { exists: window.of(EXISTS)?, cpu: window.of(CPU)?, others })
    }

    fn read(&self, thread: &Path) -> Usage {
        let [work, system, queued, io, sleep, wait] = self.others.map(|rates| row(rates, thread));
        let (exists, cpu) = (self.exists.row(thread), self.cpu.row(thread));
        // Without samples, all that is not known to be something else.
        let work = self.others[0].map_or((cpu - system).min(exists - wait).max(0.0), |_| work);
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

fn is_in_rank(thread: &Path) -> bool {
    thread.segments[1].as_literal().and_then(paradyn_model::rank::of).is_some()
}

fn count_processes<'a>(threads: impl Iterator<Item = &'a Path>) -> f64 {
    let processes: BTreeSet<&[Segment]> = threads.map(|thread| &thread.segments[..2]).collect();
    processes.len().max(1) as f64
}
