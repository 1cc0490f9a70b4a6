//! One event's count for each thread.
//!
//! A thread gets a counter of its own once it is found. What it counted before that is known only
//! at its end, from the counter that it inherited.

use paradyn_model::{Nanos, ResourceId};
use paradyn_papi::Encoding;
use paradyn_shm::Count;
use rustc_hash::FxHashMap;

use super::inherited::begin;
use super::scale::{Growth, Quality, Scaler};
use crate::clock;
use crate::context::Context;
use crate::sources::perf::{CountError, Counter};
use crate::sources::stacks::{self, Task};

/// How long a thread that has gone is remembered, for its final count.
const GRACE: Nanos = Nanos::from_millis(3000);

/// What one thread has counted.
pub struct Gain {
    pub task: Task,
    pub thread: ResourceId,
    pub growth: Growth,
    /// For what it counted before it had a counter of its own: when it got that.
    pub before: Option<Nanos>,
}

#[derive(Default)]
pub struct Threads {
    watched: FxHashMap<Task, Watched>,
    /// What the next [`Self::read`] returns besides.
    gains: Vec<Gain>,
    /// Why a thread has no counter of its own, if one has none.
    pub failure: Option<CountError>,
}

struct Watched {
    thread: ResourceId,
    counter: Option<Counter>,
    scaler: Scaler,
    total: f64,
    found: Nanos,
    /// The last look that saw it, and whether a later one has not.
    seen: Nanos,
    is_gone: bool,
    /// Whether its final count has come.
    is_settled: bool,
}

impl Watched {
    fn new(thread: ResourceId, counter: Option<Counter>, seen: Nanos) -> Self {
        let (scaler, total, is_gone, is_settled) = Default::default();
        Self { thread, counter, scaler, total, found: clock::now(), seen, is_gone, is_settled }
    }

    fn read(&mut self, task: Task) -> Option<Gain> {
        let growth = self.scaler.advance(self.counter.as_ref()?.read()?);
        self.total += growth.amount;
        growth.is_news().then_some(Gain { task, thread: self.thread, growth, before: None })
    }

    fn close(&mut self, task: Task) -> Option<Gain> {
        let last = self.read(task);
        self.counter = None;
        last
    }
}

impl Threads {
    /// Gives a counter to each of the job's threads that `is_wanted`, and takes the others' away.
    pub fn follow(
        &mut self,
        encoding: Encoding,
        is_wanted: impl Fn(ResourceId) -> bool,
        cx: &Context,
    ) {
        let now = cx.looked();
        for (task, thread) in stacks::tasks(cx).filter(|&(_, thread)| is_wanted(thread)) {
            // An id that has been away belongs to another thread.
            if let Some(known) = self.watched.get_mut(&task).filter(|known| !known.is_gone) {
                (known.thread, known.seen) = (thread, now);
                continue;
            }
            let counter = match Counter::of_thread(encoding, task.tid, begin(cx)) {
                Ok(counter) => Some(counter),
                Err(CountError::Ended) => None,
                Err(error) => {
                    self.failure = Some(error);
                    None
                }
            };
            self.watched.insert(task, Watched::new(thread, counter, now));
        }
        self.watched.retain(|&task, watched| {
            watched.is_gone = watched.seen != now;
            if watched.is_gone {
                self.gains.extend(watched.close(task));
            }
            now < watched.seen + GRACE
        });
    }

    /// Takes in the final counts of tasks that have ended.
    pub fn settle(&mut self, ended: Vec<(Task, Count)>, cx: &mut Context) {
        for (task, count) in ended {
            let mut unseen = None;
            let watched = match self.watched.get_mut(&task).filter(|known| !known.is_settled) {
                Some(known) => known,
                None => {
                    let thread = cx.thread_resource(task.pid, task.tid, None);
                    unseen.insert(Watched::new(thread, None, Nanos::ZERO))
                }
            };
            self.gains.extend(watched.close(task));
            watched.is_settled = true;
            let mut growth = Scaler::default().advance(count);
            growth.amount = (growth.amount - watched.total).max(0.0);
            growth.quality = growth.quality.min(Quality::Scaled);
            let gain = Gain { task, thread: watched.thread, growth, before: Some(watched.found) };
            self.gains.extend(growth.is_news().then_some(gain));
        }
    }

    /// Reads every counter, and returns all that has been counted since the last time.
    pub fn read(&mut self) -> Vec<Gain> {
        let news = self.watched.iter_mut().filter_map(|(&task, watched)| watched.read(task));
        self.gains.extend(news);
        std::mem::take(&mut self.gains)
    }
}
