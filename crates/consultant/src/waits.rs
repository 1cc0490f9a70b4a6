//! Sorting out the waits of a window: their kinds, their regions, and what the runtime costs.

use paradyn_model::{Path, Tree};

use crate::place::{END_OF, Site, name, segment};
use crate::signal::*;
use crate::window::Window;

/// Waits that last less than this many seconds on average are the price of the construct itself.
pub const BRIEF: f64 = 20e-6;

/// The most seconds that a page fault, with the release of its page, or a cached read or write takes.
pub const KERNEL_CALL: f64 = 4e-6;

/// What kind of thing threads wait at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Barrier,
    /// Locks, and `ordered`.
    Lock,
    Tasks,
    Condition,
    /// A call of MPI that waits for one other rank.
    Message,
    /// One that waits for all.
    Collective,
}

impl Kind {
    /// `None` unless `path` is a place at which threads wait.
    pub fn of(path: &Path) -> Option<Self> {
        const MESSAGES: [&str; 9] =
            ["recv", "send", "wait", "test", "probe", "mrecv", "mprobe", "ssend", "iprobe"];
        let call = segment(path, 1).trim_start_matches("MPI_").to_lowercase();
        match (path.tree, segment(path, 0), path.depth()) {
            (Tree::SyncObject, "Barrier", 2) => Some(Self::Barrier),
            (Tree::SyncObject, "Lock" | "Ordered", 2) => Some(Self::Lock),
            (Tree::SyncObject, "Taskwait", 2) => Some(Self::Tasks),
            (Tree::SyncObject, "Condition", 2) => Some(Self::Condition),
            (Tree::SyncObject, "Message", 3) if MESSAGES.iter().any(|m| call.starts_with(m)) => {
                Some(Self::Message)
            }
            (Tree::SyncObject, "Message", 3) => Some(Self::Collective),
            _ => None,
        }
    }
}

/// The row of all parallel regions, tasks and loops.
pub fn openmp() -> Path {
    Path::literal(Tree::Region, ["OpenMP"])
}

/// A place at which threads wait, as a sentence names it.
pub fn describe(object: &Path) -> String {
    let site = Site::of(object);
    match Kind::of(object) {
        Some(Kind::Barrier) if is_join(object) => {
            format!("the end of the parallel region at {site}")
        }
        Some(Kind::Barrier) => format!("the barrier at {site}"),
        Some(Kind::Lock) if segment(object, 0) == "Ordered" => {
            format!("the ordered section at {site}")
        }
        Some(Kind::Lock) => format!("the lock taken at {site}"),
        Some(Kind::Tasks) => format!("the wait for tasks at {site}"),
        Some(Kind::Condition) => format!("the condition variable at {site}"),
        Some(Kind::Message | Kind::Collective) => format!("the {} at {site}", segment(object, 1)),
        None => object.to_string(),
    }
}

/// Whether it is the barrier that ends a parallel region.
pub fn is_join(object: &Path) -> bool {
    name(object).starts_with(END_OF)
}

impl<'a> Window<'a> {
    /// The places of some `kinds` at which threads wait, with the waiting at each, most first.
    pub fn waits(&self, kinds: &[Kind]) -> Option<Vec<(&'a Path, f64)>> {
        let mut rows = self.of(WAIT_OBJECT)?.all_rows();
        rows.retain(|(path, _)| Kind::of(path).is_some_and(|kind| kinds.contains(&kind)));
        Some(rows)
    }

    /// The same, as suspects.
    pub fn wait_suspects(&self, kinds: &[Kind]) -> Option<Vec<Path>> {
        Some(self.waits(kinds)?.into_iter().map(|(path, _)| path.clone()).collect())
    }

    /// The share of the team's time that it waits at `object`, for reasons of the program's own.
    pub fn wait_share(&self, object: &Path) -> Option<f64> {
        let rate = self.own_wait(self.of(WAIT_OBJECT)?.row(object))?;
        // While one thread of a rank is in MPI, the others mostly have nothing to do.
        match segment(object, 0) {
            "Message" => Some((rate / self.team()?.processes).min(1.0)),
            _ => self.share(rate),
        }
    }

    /// A rate of waiting, less its part of [`Self::induced_wait`].
    pub fn own_wait(&self, rate: f64) -> Option<f64> {
        Some(rate * (1.0 - self.induced_wait()? / self.team()?.all.wait.max(1e-9)).max(0.0))
    }

    /// While a thread that has work lacks a CPU, another soon waits for it, for about as long.
    pub fn induced_wait(&self) -> Option<f64> {
        let all = self.team()?.all;
        Some(all.queued * (all.work / all.cpu.max(1e-9)).min(1.0))
    }

    /// The part of the time that is not for MPI to start and end in, for which it blocks and polls.
    pub fn past_set_up(&self) -> Option<f64> {
        let is_mpi = self.run().rate(RANK_TIME) > Some(0.0);
        Some(if is_mpi { (self.rate(RANK_TIME)? / self.team()?.processes).min(1.0) } else { 1.0 })
    }

    /// The mean length of a wait at `object`. One that has gone on all the time is very long.
    pub fn mean_wait(&self, object: &Path) -> Option<f64> {
        Some(self.of(WAIT_OBJECT)?.row(object) / self.of(WAIT_OPS)?.row(object).max(1e-9))
    }

    /// The parallel regions of the run, longest first.
    pub fn parallel_regions(&self) -> Vec<&'a Path> {
        let rows = self.run().of(REGION_TIME).map(|time| time.rows(2)).unwrap_or_default();
        rows.into_iter().map(|(path, _)| path).filter(|path| openmp().contains(path)).collect()
    }

    /// The parallel region that `object` lies in: the last to begin before it in its function, or
    /// else the only one that has enough waiting.
    pub fn region_of(&self, object: &Path) -> Option<&'a Path> {
        let (site, regions) = (Site::of(object), self.parallel_regions());
        let is_around = |region: &&Path| match Site::of(region) {
            start if is_join(object) => start == site,
            start => start.function == site.function && start.line() <= site.line(),
        };
        let around = regions.iter().copied().filter(is_around).max_by_key(|r| Site::of(r).line());
        around.or_else(|| {
            let (least, waits) = (self.of(WAIT_OBJECT)?.row(object) * 0.9, self.of(WAIT_REGION)?);
            let mut able = regions.into_iter().filter(|region| waits.row(region) >= least);
            able.next().filter(|_| able.next().is_none())
        })
    }

    /// The places of some `kinds` in `region`, or in no known region.
    pub fn waits_in(&self, region: Option<&Path>, kinds: &[Kind]) -> Vec<(&'a Path, f64)> {
        let mut waits = self.waits(kinds).unwrap_or_default();
        waits.retain(|(object, _)| self.region_of(object) == region);
        waits
    }

    /// The share of the team's time that goes to the runtime and to brief waits: what is neither
    /// work, nor a wait with a cause of its own, nor a worker's idleness in serial code.
    pub fn overhead(&self) -> Option<f64> {
        let (team, kinds) =
            (self.team()?, [Kind::Barrier, Kind::Lock, Kind::Message, Kind::Collective]);
        let waits = self.waits(&kinds)?.into_iter();
        let long =
            waits.filter(|(object, _)| self.mean_wait(object).is_some_and(|s| s > 2.5 * BRIEF));
        let long: f64 = long.map(|(_, rate)| rate).sum();
        let serial = self.rate(SERIAL_CODE).filter(|_| !self.parallel_regions().is_empty());
        // What the kernel does for page faults and I/O is the program's too.
        let calls = [FAULTS, IO_OPS].map(|signal| self.rate(signal).unwrap_or(0.0));
        let kernel = team.all.system.min(calls.iter().sum::<f64>() * KERNEL_CALL);
        let elsewhere = team.all.io + team.all.sleep + kernel;
        let idle =
            (serial.unwrap_or(0.0) + elsewhere) * (team.width / team.processes - 1.0).max(0.0);
        self.share(team.width - team.all.work - team.all.queued - elsewhere - idle - long)
    }
}
