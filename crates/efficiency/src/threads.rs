//! Which threads count, and the useful time of each.
//!
//! A process has one *leader*: the thread that initialised MPI, or else the one that opens the
//! regions. It works unless it waits or is in MPI. OpenMP's *workers* work only within regions.
//! Other threads, such as those that MPI keeps for itself, are left out, and so are launchers.

use std::collections::BTreeMap;

use crate::inputs::{Inputs, Thread};
use crate::{Efficiency, Missing, Process};

type Threads = BTreeMap<String, Thread>;

/// Workers that live for less than this share of the time of the oldest, on average, take turns.
const STEADY: f64 = 0.25;

pub(crate) fn efficiency(inputs: &Inputs, launched: u32) -> Result<Efficiency, Missing> {
    let is_rank = |threads: &&Threads| threads.values().any(|thread| thread.run.as_rank > 0.0);
    let ranks = Vec::from_iter(inputs.processes.values().filter(is_rank));
    if ranks.is_empty() {
        return without_mpi(inputs);
    }
    if ranks.len() < launched as usize {
        return Err(Missing::Incomplete);
    }
    let processes = Vec::from_iter(ranks.iter().map(|threads| rank(threads)));
    let efficiency = Efficiency::of(&processes).ok_or(Missing::Serial)?;
    if efficiency.elapsed > inputs.measured * 1.05 + 0.25 {
        return Err(Missing::SeveralJobs);
    }
    Ok(match inputs.sees_openmp && ranks.into_iter().all(is_steady) {
        true => efficiency,
        false => Efficiency { overall: None, openmp: None, ..efficiency },
    })
}

/// Of several processes that have nothing to do with each other, the one with most parallel work.
fn without_mpi(inputs: &Inputs) -> Result<Efficiency, Missing> {
    if !inputs.sees_mpi || !inputs.sees_openmp {
        return Err(Missing::Unobserved);
    }
    let work = |threads: &&Threads| workers(threads).map(|it| it.phase.as_worker).sum::<f64>();
    let parallel = inputs.processes.values().filter(|threads| workers(threads).next().is_some());
    let threads = largest(parallel, work).ok_or(Missing::Serial)?;
    if !is_steady(threads) {
        return Err(Missing::Unsteady);
    }
    let others = threads.values().filter(|thread| thread.run.as_worker == 0.0);
    let leader = largest(others, |thread| thread.run.opening).ok_or(Missing::Serial)?.phase;
    // A thread's time is known up to its last reading, but a phase's to its very end.
    let lasts_throughout = inputs.measured - leader.existing <= 1.5 * inputs.period;
    let elapsed =
        if lasts_throughout { inputs.measured } else { leader.existing }.max(leader.opening);
    let useful = useful(elapsed - leader.overhead, threads);
    Efficiency::of(&[Process { elapsed, in_mpi: None, useful }]).ok_or(Missing::Serial)
}

fn rank(threads: &Threads) -> Process {
    let leader = largest(threads.values(), |thread| thread.run.as_rank).copied();
    let leader = leader.unwrap_or_default().phase;
    // Where several threads call MPI, the process is in it for at least as long as any of them.
    let in_mpi = threads.values().map(|thread| thread.phase.in_mpi).fold(0.0, f64::max);
    let useful = match workers(threads).next() {
        Some(_) => useful(leader.as_rank - leader.overhead, threads),
        None => vec![leader.as_rank - in_mpi],
    };
    Process { elapsed: leader.as_rank, in_mpi: Some(in_mpi), useful }
}

fn useful(of_leader: f64, threads: &Threads) -> Vec<f64> {
    let of_workers = workers(threads).map(|it| it.phase.as_worker - it.phase.overhead);
    [of_leader].into_iter().chain(of_workers).collect()
}

/// Those that exist in the phase, even if it has no region for them.
fn workers(threads: &Threads) -> impl Iterator<Item = &Thread> + Clone {
    let exists = |it: &&Thread| it.phase.existing > 0.0 || it.phase.as_worker > 0.0;
    threads.values().filter(|thread| thread.run.as_worker > 0.0).filter(exists)
}

fn is_steady(threads: &Threads) -> bool {
    let lives = workers(threads).map(|thread| thread.phase.existing.max(thread.phase.as_worker));
    let (longest, count) = (lives.clone().fold(0.0, f64::max), lives.clone().count());
    let is_many =
        |(name, it): (&String, &Thread)| name.starts_with('[') && it.phase.as_worker > 0.0;
    lives.sum::<f64>() >= STEADY * longest * count as f64 && !threads.iter().any(is_many)
}

fn largest<T>(all: impl Iterator<Item = T>, by: impl Fn(&T) -> f64) -> Option<T> {
    all.max_by(|a, b| by(a).total_cmp(&by(b)))
}
