//! Polling every thread of the job, each as often as its behaviour calls for.

use std::io::ErrorKind;
use std::rc::Rc;
use std::time::Duration;

use paradyn_symbols::Stack;
use rustc_hash::{FxHashMap, FxHashSet};
use rustix::process::{Resource, getrlimit};

use super::ledger::{FASTEST, Ledger, SLOWEST, Schedule, Seen};
use super::locator::Locator;
use super::probe::{Call, Probe};
use crate::binaries;
use crate::clock;
use crate::sources::stacks::{Task, Weights};

/// The pause after a round is at least this many times what rounds cost, which caps polling at 1%
/// of one CPU however many threads there are.
const PAUSE_A_COST: u32 = 100;
/// One thread for each so many descriptors may keep two open.
const DESCRIPTORS_ONE_IN: u64 = 16;

/// What a thread is blocked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Io,
    Sleep,
}

/// A figure for each [`Reason`], in their order.
pub type ByReason<T> = [T; 2];

/// A wait that counts, with its stack, which is empty if it was not read; `None` for any other.
type Wait = Option<(Reason, Rc<Stack>)>;

pub struct Poller {
    threads: FxHashMap<Task, Thread>,
    locator: Locator,
    /// How much of a stack to read, or zero if no collection asks where waits are.
    stack_bytes: ByReason<usize>,
    /// Seconds of waiting since this was last emptied.
    pub weights: ByReason<Weights>,
    /// When the next round is due.
    pub due: Duration,
    /// The recent mean CPU time of a round.
    cost: Duration,
    most_open: usize,
    random: fastrand::Rng,
}

struct Thread {
    probe: Probe,
    ledger: Ledger<Wait>,
    polled: Duration,
    /// Whether the next poll must look at it even if it has not moved.
    is_stale: bool,
    /// Why its state cannot be read.
    hidden: Option<ErrorKind>,
    /// The last stack that was read in time, for a wait at the same spot that ends too soon.
    last_stack: Option<(Call, Rc<Stack>)>,
}

impl Poller {
    pub fn new() -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Self {
            threads: FxHashMap::default(),
            locator: Locator::new(binaries::shared()),
            stack_bytes: [0; 2],
            weights: Default::default(),
            due: Duration::ZERO,
            cost: Duration::ZERO,
            most_open: (descriptors / DESCRIPTORS_ONE_IN) as usize,
            random: fastrand::Rng::new(),
        }
    }

    /// Makes `tasks` the threads to poll. Those that are new have appeared after `since`.
    pub fn follow(&mut self, tasks: &FxHashSet<Task>, since: Duration) {
        let now = clock::now().into();
        for (task, mut thread) in self.threads.extract_if(|task, _| !tasks.contains(task)) {
            thread.enter(task, now, None, Seen::Gone, &mut self.weights);
        }
        let pids: FxHashSet<_> = tasks.iter().map(|task| task.pid).collect();
        self.locator.retain(|pid| pids.contains(&pid));
        for &task in tasks {
            if !self.threads.contains_key(&task) {
                let probe = Probe::new(task, self.threads.len() < self.most_open);
                let ledger = Ledger::new(since);
                let mut thread = Thread {
                    probe,
                    ledger,
                    polled: since,
                    is_stale: false,
                    hidden: None,
                    last_stack: None,
                };
                thread.poll(task, self.stack_bytes, &mut self.locator, &mut self.weights);
                self.threads.insert(task, thread);
                self.due = self.due.min(now + FASTEST);
            }
        }
    }

    /// Polls the threads that are due, and picks the time of the next round at random, so that
    /// polls cannot fall in step with the program.
    pub fn round(&mut self) {
        let (now, cpu): (Duration, _) = (clock::now().into(), super::cpu_time());
        // With no thread yet, the first must not be noticed late.
        let mut interval = if self.threads.is_empty() { FASTEST } else { SLOWEST };
        for (&task, thread) in &mut self.threads {
            if now >= thread.polled + thread.ledger.interval() / 2 {
                thread.poll(task, self.stack_bytes, &mut self.locator, &mut self.weights);
            }
            interval = interval.min(thread.ledger.interval());
        }
        // One dear round, such as the first to meet a binary, must not cause a long blind spell.
        let cost = (super::cpu_time() - cpu).min(self.cost * 2 + FASTEST / PAUSE_A_COST);
        self.cost = (self.cost * 7 + cost) / 8;
        self.due = now + interval.max(self.cost * PAUSE_A_COST).mul_f64(0.5 + self.random.f64());
    }

    /// Brings up to date the long waits that are under way, for a reading.
    pub fn flush(&mut self) {
        for (&task, thread) in &mut self.threads {
            if thread.ledger.wait().is_some_and(Option::is_some)
                && thread.ledger.interval() > FASTEST
            {
                thread.poll(task, self.stack_bytes, &mut self.locator, &mut self.weights);
            }
        }
    }

    /// Sets how much of a stack is read. Waits that are under way are looked at afresh.
    pub fn read_stacks(&mut self, bytes: ByReason<usize>) {
        let before = std::mem::replace(&mut self.stack_bytes, bytes);
        if before.iter().zip(&bytes).any(|(before, now)| before < now) {
            for (&task, thread) in &mut self.threads {
                thread.is_stale = true;
                thread.poll(task, bytes, &mut self.locator, &mut self.weights);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.threads.is_empty()
    }

    /// Whether the state of `task` cannot be read.
    pub fn is_hidden(&self, task: Task) -> bool {
        self.threads.get(&task).is_some_and(|thread| thread.hidden.is_some())
    }

    /// The first process whose state cannot be read, and why.
    pub fn failure(&self) -> Option<(u32, ErrorKind)> {
        self.threads.iter().filter_map(|(task, thread)| Some((task.pid, thread.hidden?))).min()
    }
}

impl Thread {
    fn poll(
        &mut self,
        task: Task,
        stack_bytes: ByReason<usize>,
        locator: &mut Locator,
        weights: &mut ByReason<Weights>,
    ) {
        let (schedule, now) = (self.probe.schedule(), clock::now().into());
        let seen = if !std::mem::take(&mut self.is_stale) && self.ledger.is_still_blocked(schedule)
        {
            Seen::StillBlocked
        } else {
            self.look(task, schedule, stack_bytes, locator).unwrap_or_else(|error| {
                // The files of a thread that is ending give all sorts of errors.
                if self.probe.is_alive() || error.raw_os_error() == Some(libc::EMFILE) {
                    self.hidden = Some(error.kind());
                }
                Seen::Gone
            })
        };
        self.enter(task, now, schedule, seen, weights);
    }

    fn look(
        &mut self,
        task: Task,
        schedule: Option<Schedule>,
        stack_bytes: ByReason<usize>,
        locator: &mut Locator,
    ) -> std::io::Result<Seen<Wait>> {
        let call = self.probe.call()?;
        let Some(call) = call else {
            self.hidden = self.hidden.filter(|&why| why == ErrorKind::Unsupported);
            return Ok(Seen::Running);
        };
        self.hidden = None;
        let status = self.probe.status()?;
        let reason = match self.probe.is_io(call, &status) {
            true => Reason::Io,
            false if call.is_sleep() => Reason::Sleep,
            false => return Ok(Seen::Blocked(None)),
        };
        let stack_bytes = stack_bytes[reason as usize];
        if stack_bytes == 0 {
            return Ok(Seen::Blocked(Some((reason, Rc::default()))));
        }
        locator.copy(task, call, stack_bytes);
        let held_still = match schedule {
            Some(_) => self.probe.schedule() == schedule,
            None => self.probe.call().ok() == Some(Some(call)),
        };
        // Waits that are briefer than the copy would never be placed. One that is found in the same
        // call again has most likely been through the same callers.
        let is_new = || self.last_stack.as_ref().is_none_or(|(at, _)| *at != call);
        if held_still || (is_new() && self.probe.call().ok() == Some(Some(call))) {
            let stack = locator.unwind(task, call, status.layout, clock::now().into());
            self.last_stack = Some((call, Rc::new(stack)));
        }
        let known = self.last_stack.as_ref().filter(|(at, _)| *at == call);
        Ok(Seen::Blocked(Some((reason, known.map(|(_, stack)| stack.clone()).unwrap_or_default()))))
    }

    fn enter(
        &mut self,
        task: Task,
        now: Duration,
        schedule: Option<Schedule>,
        seen: Seen<Wait>,
        weights: &mut ByReason<Weights>,
    ) {
        self.polled = now;
        self.ledger.enter(now, schedule, seen, |wait, seconds| {
            if let Some((reason, stack)) = wait {
                weights[*reason as usize].add(task, stack, seconds);
            }
        });
    }
}
