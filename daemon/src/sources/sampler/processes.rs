//! Following the job through its records, and turning samples into stacks.

use std::rc::Rc;
use std::sync::Arc;

use paradyn_symbols::{AddressSpace, Binaries, Stack, unwind};
use rustc_hash::FxHashMap;

use super::scenes::Sighting;
use super::states::States;
use crate::sources::perf::{Record, Sample};
use crate::sources::stacks::{Task, Weights};

/// What the records have told since it was last taken.
#[derive(Default)]
pub struct Harvest {
    /// Seconds of user time, in processes that have no segment.
    pub weights: Weights,
    /// The samples of the others, oldest first.
    pub sightings: Vec<Sighting>,
    /// The kernel's names for the sampled processes, where a record has told them.
    pub names: FxHashMap<u32, Rc<str>>,
    pub samples: u64,
    /// The samples whose stack was copied but could not be followed to its start.
    pub truncated: u64,
    pub lost: u64,
}

pub struct Processes {
    binaries: Arc<Binaries>,
    processes: FxHashMap<u32, Process>,
    /// Reused from sample to sample.
    stack: Stack,
    pub states: States,
    pub harvest: Harvest,
}

#[derive(Default)]
struct Process {
    name: Option<Rc<str>>,
    space: AddressSpace,
    /// Whether `space` may lack mappings, because it began before the records or some were lost.
    outdated: bool,
    threads: FxHashMap<u32, Thread>,
}

/// A thread that starts while events are being opened can both inherit them and get its own. Each
/// samples it fully, so on each CPU only the first to deliver is heard.
#[derive(Default)]
struct Thread {
    /// The index of a ring, and the event.
    heard: Vec<(usize, u64)>,
}

impl Processes {
    pub fn new(binaries: Arc<Binaries>) -> Self {
        let (processes, stack, states, harvest) = Default::default();
        Self { binaries, processes, stack, states, harvest }
    }

    /// Notes a thread on which events have just been opened.
    pub fn adopt(&mut self, task: Task) {
        let process = self.process(task.pid);
        process.threads.entry(task.tid).or_default();
    }

    /// Whether the thread was adopted, or has been seen to start or to be sampled.
    pub fn knows(&self, task: Task) -> bool {
        self.processes.get(&task.pid).is_some_and(|process| process.threads.contains_key(&task.tid))
    }

    /// Forgets processes whose last records were lost.
    pub fn retain(&mut self, is_alive: impl Fn(u32) -> bool) {
        self.processes.retain(|&pid, _| is_alive(pid));
    }

    /// Reads from `/proc` the mappings that the records cannot be trusted to have told.
    pub fn refresh(&mut self) {
        self.processes.values_mut().for_each(|process| process.refresh(&self.binaries));
    }

    /// Takes the next record in time. Getting any but a sample twice in a row changes nothing.
    pub fn apply(&mut self, ring: usize, record: Record, weight: f64) {
        match record {
            Record::Sample(sample) => self.count(ring, &sample, weight),
            Record::Mapped { pid, mapping } => {
                let binaries = self.binaries.clone();
                self.process(pid).space.map(&binaries, pid, &mapping);
            }
            Record::Started { task, parent } if task.pid == parent => {
                self.process(parent).threads.insert(task.tid, Thread::default());
            }
            Record::Started { task, parent } => {
                let Process { name, space, outdated, .. } = self.process(parent);
                let (name, space) = (name.clone(), space.clone());
                let child = Process { name, space, outdated: *outdated, ..Process::of(task) };
                self.processes.insert(task.pid, child);
            }
            Record::Executed { task, name } => {
                let name = Some(name.to_string_lossy().into());
                self.processes.insert(task.pid, Process { name, ..Process::of(task) });
            }
            Record::Ended(task) => {
                if let Some(process) = self.processes.get_mut(&task.pid) {
                    process.threads.remove(&task.tid);
                    if process.threads.is_empty() {
                        self.processes.remove(&task.pid);
                    }
                }
            }
            Record::Counted { .. } => {}
            Record::Lost(count) => {
                self.harvest.lost += count;
                self.processes.values_mut().for_each(|process| process.outdated = true);
            }
        }
    }

    fn process(&mut self, pid: u32) -> &mut Process {
        self.processes.entry(pid).or_insert_with(Process::met_late)
    }

    fn count(&mut self, ring: usize, sample: &Sample, seconds: f64) {
        let process = self.processes.entry(sample.task.pid).or_insert_with(Process::met_late);
        if !process.threads.entry(sample.task.tid).or_default().hears(ring, sample.event) {
            return;
        }
        process.refresh(&self.binaries);
        let Process { name, space, .. } = process;
        if let Some(name) = name {
            self.harvest.names.insert(sample.task.pid, name.clone());
        }
        match sample.state() {
            Some((registers, mut copy)) => {
                unwind(space, registers, &mut copy, &mut self.stack);
                self.harvest.truncated += u64::from(!self.stack.complete);
            }
            None => {
                self.stack.complete = false;
                self.stack.addresses.clear();
                self.stack.addresses.extend(space.locate(sample.pc));
            }
        }
        self.harvest.samples += 1;
        let Sample { task, time, .. } = *sample;
        match self.states.at(task, time) {
            Some(whereabouts) => {
                let stack = self.stack.clone();
                self.harvest.sightings.push(Sighting { task, time, stack, whereabouts });
            }
            None => self.harvest.weights.add(task, &self.stack, seconds),
        }
    }
}

impl Process {
    /// One whose start no record has told.
    fn met_late() -> Self {
        Self { outdated: true, ..Self::default() }
    }

    fn refresh(&mut self, binaries: &Binaries) {
        if std::mem::take(&mut self.outdated) {
            // Any thread will do, but the first can have ended before the others.
            let mut spaces =
                self.threads.keys().flat_map(|&tid| AddressSpace::of_process(binaries, tid));
            if let Some(space) = spaces.find(|space| !space.is_empty()) {
                self.space = space;
            }
        }
    }

    fn of(first: Task) -> Self {
        Self { threads: [(first.tid, Thread::default())].into_iter().collect(), ..Self::default() }
    }
}

impl Thread {
    fn hears(&mut self, ring: usize, event: u64) -> bool {
        match self.heard.iter().find(|(known, _)| *known == ring) {
            Some(&(_, first)) => first == event,
            None => {
                self.heard.push((ring, event));
                true
            }
        }
    }
}
