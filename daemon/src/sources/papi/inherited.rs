//! One event's count for the whole job, in which no task can be missed: each new one inherits it.

use paradyn_papi::Encoding;
use paradyn_shm::Count;
use rustc_hash::FxHashSet;

use super::scale::{Growth, Quality, Scaler};
use crate::context::Context;
use crate::sources::perf::{Begin, CountError, Counter, Exits};
use crate::sources::stacks::{self, Task};

/// How often to try for a moment in which no thread starts.
const TRIES: usize = 8;

pub struct Inherited {
    /// For each thread that there was at the start. They are kept after its end, for its heirs.
    families: Vec<(Vec<Counter>, Scaler)>,
    /// Present if the counts of single tasks were asked for, and there was locked memory for them.
    pub exits: Option<Exits>,
    /// Threads that started while the counters were being opened, and may not have inherited them.
    pub doubtful: Vec<Task>,
}

pub fn begin(cx: &Context) -> Begin {
    if cx.job.is_held() { Begin::AtExec } else { Begin::Now }
}

impl Inherited {
    pub fn open(encoding: Encoding, by_task: bool, cx: &mut Context) -> Result<Self, CountError> {
        let exits = by_task.then(Exits::open).and_then(Result::ok);
        let mut inherited = Self { families: Vec::new(), exits, doubtful: Vec::new() };
        // A counter on a thread that has inherited one would count it twice, and nothing tells
        // whether it has. So a new thread means a new start.
        for _ in 0..TRIES {
            inherited.families.clear();
            let known: FxHashSet<_> = stacks::tasks(cx).map(|(task, _)| task).collect();
            for task in &known {
                match Counter::of_family(encoding, task.tid, begin(cx), inherited.exits.as_ref()) {
                    Ok(counters) => inherited.families.push((counters, Scaler::default())),
                    Err(CountError::Ended) => {}
                    Err(error) => return Err(error),
                }
            }
            if cx.job.is_held() {
                break;
            }
            cx.look();
            let all = stacks::tasks(cx).map(|(task, _)| task);
            inherited.doubtful = all.filter(|task| !known.contains(task)).collect();
            if inherited.doubtful.is_empty() {
                break;
            }
        }
        Ok(inherited)
    }

    /// The growth since the last reading. It is starved only if nothing was counted at all.
    pub fn read(&mut self) -> Growth {
        let mut sum = Growth::default();
        for (counters, scaler) in &mut self.families {
            let growth = Counter::read_all(counters).map(|count| scaler.advance(count));
            let growth = growth.unwrap_or(Growth { amount: 0.0, quality: Quality::Starved });
            sum.amount += growth.amount;
            sum.quality = sum.quality.max(growth.quality);
        }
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
