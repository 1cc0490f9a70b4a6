//! Exact running totals of what the kernel counts, for any source that needs them.
//!
//! `docs/accounting.md` explains the method and its limits.

mod counter;
mod ledger;
mod meter;
pub(crate) mod sweep;

use std::collections::BTreeMap;

use paradyn_model::ResourceId;

pub use counter::Counter;
pub(crate) use counter::{Counts, Figures, PerCounter};
use ledger::{Account, Ledger, Posting};
pub(crate) use meter::Meter;
pub use meter::Split;
use sweep::{Depth, Sweep, Wants};

use crate::registry::{EXITED, Registry};
use crate::source::{Refused, Turn, Value};

/// An open meter, from [`crate::context::Context::open_meter`].
#[derive(Debug)]
#[must_use = "a meter that is not closed keeps its counter being read"]
pub struct MeterId(u64);

/// The open meters, and the ledger that feeds them. With none open, no counter is read.
#[derive(Debug, Default)]
pub struct Accounts {
    meters: BTreeMap<u64, Meter>,
    opened: u64,
    wants: Wants,
    ledger: Ledger,
    /// The processes that the last sweep could not read; the host stands for reaped ones.
    unread: PerCounter<Vec<ResourceId>>,
}

impl Accounts {
    /// A meter's total since it was opened, in its metric's unit. NaN while part of its focus
    /// cannot be read.
    pub fn total(&self, id: &MeterId) -> f64 {
        self.meters[&id.0].total()
    }

    /// One row's total, for a meter that is split by Machine.
    pub fn row(&self, id: &MeterId, row: ResourceId) -> f64 {
        self.meters[&id.0].row(row)
    }

    /// A meter's total, with the rows that are due in this reading.
    pub fn read(&mut self, id: &MeterId, turn: Turn) -> Value {
        self.meters.get_mut(&id.0).expect("closing a meter takes its id").read(turn)
    }

    /// Closes a meter.
    pub fn close(&mut self, id: MeterId) {
        self.meters.remove(&id.0);
        self.want_only_what_is_open();
    }

    fn want_only_what_is_open(&mut self) {
        self.wants = Wants::default();
        self.meters.values().for_each(|meter| want(&mut self.wants, meter));
        if self.meters.is_empty() {
            self.ledger = Ledger::default();
        }
    }

    pub(crate) fn wants(&self) -> Wants {
        self.wants
    }

    /// Starts to read what `meter` needs. If that is anything new, returns true: a sweep must then
    /// take in the past before the meter opens.
    pub(crate) fn prepare_for(&mut self, meter: &Meter) -> bool {
        let before = self.wants;
        want(&mut self.wants, meter);
        self.wants != before
    }

    /// Refuses a meter that has no figure to count from: the past could later turn up as new.
    pub(crate) fn open(&mut self, meter: Meter, registry: &Registry) -> Result<MeterId, Refused> {
        if let Some(unread) = meter.first_of(&self.unread[meter.counter], registry) {
            self.want_only_what_is_open();
            return Err(Refused(format!(
                "the {} of {} cannot be read. Only root may read a process that is set-user-id or \
                 undumpable: choose a focus without it",
                meter.counter.metric(),
                registry.path(unread),
            )));
        }
        self.opened += 1;
        self.meters.insert(self.opened, meter);
        Ok(MeterId(self.opened))
    }

    /// Takes in a sweep. What a process that `is_held` does is our work, and reaches no meter.
    pub(crate) fn enter(
        &mut self,
        sweep: &Sweep,
        is_held: bool,
        host: ResourceId,
        registry: &mut Registry,
    ) {
        if self.wants == Wants::default() {
            return;
        }
        let mut postings = self.ledger.enter(sweep);
        if is_held {
            return;
        }
        let is_parallel = registry.is_parallel;
        if is_parallel {
            keep_to_the_program(&mut postings, registry);
        }
        for counter in Counter::ALL {
            let unread = sweep.processes.iter().filter(|process| process.unreadable[counter]);
            self.unread[counter] = (unread.map(|process| process.resource))
                .chain((sweep.reaped_unreadable[counter] && !is_parallel).then_some(host))
                .collect();
        }
        // Unseen context switches are learnt only from the supervisor, with no hint of when they
        // were. They may be older than a meter that was opened in mid-run.
        let undated = postings.iter().find(|(account, _)| *account == Account::ExitedProcesses);
        let undated = undated.map_or(0, |(_, gain)| gain[Counter::ContextSwitches]);
        for (account, gain) in postings.iter().filter(|(_, gain)| *gain != Counts::default()) {
            let resource = match *account {
                Account::Job => host,
                Account::ExitedProcesses => registry.intern(host, EXITED),
                Account::ExitedThreads(process) => registry.intern(process, EXITED),
                Account::Process(resource) | Account::Thread(resource) => resource,
            };
            let mut dated = *gain;
            if *account == Account::ExitedProcesses || (*account == Account::Job && !is_parallel) {
                dated[Counter::ContextSwitches] -= undated;
            }
            for meter in self.meters.values_mut() {
                meter.post(resource, if meter.is_from_start { gain } else { &dated }, registry);
            }
        }
        for meter in self.meters.values_mut() {
            meter.is_blind = meter.first_of(&self.unread[meter.counter], registry).is_some();
        }
    }
}

/// Makes the job's gain that of the processes which are not aside.
fn keep_to_the_program(postings: &mut Vec<Posting>, registry: &Registry) {
    let mut program = Counts::default();
    for (account, gain) in postings.iter() {
        if matches!(*account, Account::Process(process) if !registry.is_aside(process)) {
            program += *gain;
        }
    }
    postings.retain(|(account, _)| *account != Account::Job);
    postings.push((Account::Job, program));
}

fn want(wants: &mut Wants, meter: &Meter) {
    let cpu = match meter.counter {
        Counter::CpuSystem => Some(meter.depth),
        Counter::ExecTime => Some(Depth::Thread),
        _ => None,
    };
    wants[Counter::Cpu] = wants[Counter::Cpu].max(cpu);
    wants[meter.counter] = wants[meter.counter].max(Some(meter.depth));
}
