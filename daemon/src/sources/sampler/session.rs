//! A spell of sampling the whole job with one set of settings.

use std::os::fd::BorrowedFd;

use paradyn_model::Nanos;
use rustc_hash::FxHashSet;

use super::processes::{Harvest, Processes};
use crate::agents::Agents;
use crate::binaries;
use crate::clock;
use crate::context::Context;
use crate::job;
use crate::sources::perf::{self, Event, PerfError, Rings, Settings, Trigger};
use crate::sources::stacks::{self, Task};

/// How often to look again for threads that were started while events were being opened. One that
/// slips through even so is found at a later tick.
const ROUNDS: usize = 3;
/// While stacks are coming in, rings are drained this often, if that is well before they are full.
/// A tick then does it in passing, whereas each CPU's alarm would wake the daemon by itself.
const BUSY_PAUSE: Nanos = Nanos::from_millis(110);

pub struct Session {
    /// As asked for. Scarce locked memory can shorten the stack copies.
    pub settings: Settings,
    /// Kept after their threads end, for the sake of those that inherited them.
    events: Vec<Event>,
    rings: Rings,
    processes: Processes,
    /// Living threads on which events could not be opened, and why for the latest.
    unsampled: FxHashSet<Task>,
    failure: Option<PerfError>,
    /// When to drain next, in place of heeding the alarms.
    due: Option<Nanos>,
    /// When a drain last found samples.
    sampled: Nanos,
}

impl Session {
    pub fn open(settings: Settings, cx: &mut Context) -> Result<Self, PerfError> {
        let mut session = Self {
            settings,
            events: Vec::new(),
            rings: Rings::open(&perf::online_cpus()?, settings)?,
            processes: Processes::new(binaries::shared()),
            unsampled: FxHashSet::default(),
            failure: None,
            due: None,
            sampled: Nanos::ZERO,
        };
        // No records are read between rounds: a thread that they announce may have inherited the
        // events of only some CPUs.
        for _ in 0..ROUNDS {
            if !session.cover_new_threads(cx) || cx.job.is_held() {
                break;
            }
            cx.look();
        }
        match session.failure.take() {
            // Holding on to every descriptor would starve the other sources.
            Some(error @ PerfError::Descriptors) => return Err(error),
            Some(error) if session.events.is_empty() => return Err(error),
            failure => session.failure = failure,
        }
        session.processes.refresh();
        Ok(session)
    }

    /// Opens events on the threads that are not known to have any. Says whether there were some.
    fn cover_new_threads(&mut self, cx: &Context) -> bool {
        let mut found = false;
        for (task, _) in stacks::tasks(cx) {
            if self.processes.knows(task) || self.unsampled.contains(&task) {
                continue;
            }
            found = true;
            match self.rings.sample(task.tid) {
                Ok(events) => {
                    self.events.extend(events);
                    self.processes.adopt(task);
                }
                Err(PerfError::Ended(_)) => {}
                Err(error) => {
                    self.unsampled.insert(task);
                    self.failure = Some(error);
                }
            }
        }
        found
    }

    pub fn alarms(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.rings.alarms().filter(|_| self.due.is_none())
    }

    /// When to drain the rings at the latest: before they are full, and before the agents forget
    /// where the samples were.
    pub fn deadline(&self) -> Option<Nanos> {
        self.processes.states.deadline().into_iter().chain(self.due).min()
    }

    /// Whether any process logs its states.
    pub fn has_states(&self) -> bool {
        self.processes.states.deadline().is_some()
    }

    /// Empties the rings. Stacks are unwound now, and named later.
    pub fn drain(&mut self, agents: &mut Agents) {
        agents.discover();
        if let Trigger::Time(_) = self.settings.trigger {
            self.processes.states.renew(agents);
        }
        let (weight, before) = (self.settings.trigger.weight(), self.processes.harvest.samples);
        let now = clock::now();
        self.rings.drain(|ring, record| self.processes.apply(ring, record, weight));
        if self.processes.harvest.samples > before {
            self.sampled = now;
        }
        let can_wait =
            matches!(self.settings, Settings { trigger: Trigger::Time(_), stack_bytes: 1.. })
                && self.rings.span() > (BUSY_PAUSE * 2).into();
        self.due = (can_wait && now < self.sampled + BUSY_PAUSE).then_some(now + BUSY_PAUSE);
    }

    /// All that has been sampled since the last time.
    pub fn harvest(&mut self, agents: &mut Agents) -> Harvest {
        self.drain(agents);
        std::mem::take(&mut self.processes.harvest)
    }

    /// Makes up for records that were lost or never written. The rings must just have been drained.
    pub fn mend(&mut self, cx: &Context, lost_records: bool) {
        if lost_records {
            self.processes.retain(|pid| job::task_exists(pid, pid));
        }
        self.unsampled.retain(|task| job::task_exists(task.pid, task.tid));
        self.cover_new_threads(cx);
        self.processes.refresh();
    }

    pub fn is_unsampled(&self, task: Task) -> bool {
        self.unsampled.contains(&task)
    }

    /// Why some living threads are not sampled, if any are not.
    pub fn failure(&self) -> Option<&PerfError> {
        self.failure.as_ref().filter(|_| !self.unsampled.is_empty())
    }

    /// Whether stack copies are shorter than was asked for.
    pub fn is_cramped(&self) -> bool {
        self.rings.settings() != self.settings
    }
}
