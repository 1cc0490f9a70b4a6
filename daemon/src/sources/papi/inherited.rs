//! One event's count for the whole job, in which no task can be missed: each new one inherits it.

use paradyn_papi::Encoding;
use paradyn_shm::Count;
use rustc_hash::FxHashSet;

use super::scale::{Growth, Quality, Scaler};
use crate::context::Context;
use crate::job;
use crate::sources::perf::{Begin, CountError, Counter, Exits};
use crate::sources::stacks::{self, Task};

/// How often to try for a moment in which no thread starts.
const TRIES: usize = 8;
/// With more families than this, those of ranks that have ended and gone quiet are closed.
const MANY_RANKS: usize = 1024;

pub struct Inherited {
    encoding: Encoding,
    families: Vec<Family>,
    /// The serial numbers of the living processes that have been seen to.
    known: FxHashSet<u64>,
    /// Present if the counts of single tasks were asked for, and could be had.
    pub exits: Option<Exits>,
    /// Threads that started while the counters were being opened, and may not have inherited them.
    pub doubtful: Vec<Task>,
    /// Why a process that joined the job later is not counted, if one is not.
    pub failure: Option<CountError>,
}

/// A thread and all that it has started since. It is kept after the thread's end, for its heirs.
struct Family {
    counters: Vec<Counter>,
    scaler: Scaler,
    /// The thread, if it joined the job later.
    newcomer: Option<Task>,
}

pub fn begin(cx: &Context) -> Begin {
    if cx.job.is_held() { Begin::AtExec } else { Begin::Now }
}

impl Inherited {
    pub fn open(encoding: Encoding, by_task: bool, cx: &mut Context) -> Result<Self, CountError> {
        // That takes locked memory, many descriptors, and CPUs that are all alike.
        let exits = by_task.then(Exits::open).and_then(Result::ok);
        let with_exits = exits.and_then(|exits| Self::open_with(encoding, Some(exits), cx).ok());
        with_exits.map_or_else(|| Self::open_with(encoding, None, cx), Ok)
    }

    fn open_with(
        encoding: Encoding,
        exits: Option<Exits>,
        cx: &mut Context,
    ) -> Result<Self, CountError> {
        let (families, known, doubtful, failure) = Default::default();
        let mut inherited = Self { encoding, families, known, exits, doubtful, failure };
        // A counter on a thread that has inherited one would count it twice, and nothing tells
        // whether it has. So a new thread means a new start.
        for _ in 0..TRIES {
            inherited.families.clear();
            inherited.known = cx.job.processes().map(|process| process.serial()).collect();
            let tasks: FxHashSet<_> = stacks::tasks(cx).map(|(task, _)| task).collect();
            tasks.iter().try_for_each(|&task| inherited.add(task, false, cx))?;
            if cx.job.is_held() {
                break;
            }
            cx.look();
            let all = stacks::tasks(cx).map(|(task, _)| task);
            inherited.doubtful = all.filter(|task| !tasks.contains(task)).collect();
            if inherited.doubtful.is_empty() {
                break;
            }
        }
        Ok(inherited)
    }

    fn add(&mut self, task: Task, is_newcomer: bool, cx: &Context) -> Result<(), CountError> {
        let (scaler, newcomer) = (Scaler::default(), is_newcomer.then_some(task));
        match Counter::of_family(self.encoding, task.tid, begin(cx), self.exits.as_ref()) {
            Ok(counters) => self.families.push(Family { counters, scaler, newcomer }),
            Err(CountError::Ended) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Counts the ranks that something outside the job has started, as Slurm does. They have
    /// inherited nothing, and wait for us before they begin.
    pub fn admit(&mut self, cx: &Context) {
        let known = std::mem::take(&mut self.known);
        for process in cx.job.processes().filter(|process| process.is_from_outside) {
            self.known.insert(process.serial());
            for thread in process.threads().filter(|_| !known.contains(&process.serial())) {
                let outcome = self.add(Task { pid: process.pid, tid: thread.tid }, true, cx);
                self.failure = outcome.err().or(self.failure.take());
            }
        }
    }

    /// The growth since the last reading. It is starved only if nothing was counted at all.
    pub fn read(&mut self) -> Growth {
        let (mut sum, is_crowded) = (Growth::default(), self.families.len() > MANY_RANKS);
        self.families.retain_mut(|Family { counters, scaler, newcomer }| {
            let growth = Counter::read_all(counters).map(|count| scaler.advance(count));
            let growth = growth.unwrap_or(Growth { amount: 0.0, quality: Quality::Starved });
            sum.amount += growth.amount;
            sum.quality = sum.quality.max(growth.quality);
            let is_gone = |task: Task| !job::task_exists(task.pid, task.tid);
            !is_crowded || growth.amount > 0.0 || !newcomer.is_some_and(is_gone)
        });
        if sum.amount > 0.0 {
            sum.quality = sum.quality.min(Quality::Scaled);
        }
        sum
    }

    /// The tasks that have ended since the last time, with their counts.
    pub fn ended(&mut self) -> Vec<(Task, Count)> {
        self.exits.as_mut().map(Exits::drain).unwrap_or_default()
    }
}
