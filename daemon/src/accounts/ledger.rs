//! Turns sweeps into amounts that are each counted once. It does no I/O.
//!
//! Every total here is the greatest of several lower bounds on the truth. So none ever falls or
//! overshoots, and the job's is exact whenever one bound is, as at the end of a supervised run.

use paradyn_model::ResourceId;
use rustc_hash::FxHashMap;

use super::sweep::{Depth, ProcessReading, Sweep, TaskKey, Wants};
use super::{Counter, Counts};

/// How old a running thread's CPU time can be, in nanoseconds: the longest scheduler tick.
const CPU_LAG: u64 = 10_000_000;

/// Whose an amount is. Each level is complete in itself: a thread's amount is posted to the
/// thread, and is also part of what is posted to its process and to the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Account {
    Job,
    /// The part of the job's that no process explains.
    ExitedProcesses,
    Process(ResourceId),
    /// The part of this process's that no thread explains.
    ExitedThreads(ResourceId),
    Thread(ResourceId),
}

/// What an account has gained since the sweep before.
pub(crate) type Posting = (Account, Counts);

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    processes: FxHashMap<TaskKey, ProcessBook>,
    total: Counts,
    /// The sum of `own` over every process there has been.
    seen: Counts,
    exited: Counts,
    /// The last `family` of the processes that were reaped outside the job.
    vanished: Counts,
    /// The sum of [`overlap`] over the last threads of the processes that have been reaped.
    overlap: u64,
}

#[derive(Debug, Default)]
struct ProcessBook {
    threads: FxHashMap<TaskKey, Counts>,
    own: Counts,
    /// The sum over every thread there has been.
    seen: Counts,
    exited: Counts,
    family: Counts,
    is_heirless: bool,
    /// The sum of [`overlap`] over the threads that have ended.
    overlap: u64,
}

impl Ledger {
    pub fn enter(&mut self, sweep: &Sweep) -> Vec<Posting> {
        let mut postings = Vec::new();
        let mut before = std::mem::take(&mut self.processes);
        // Two bounds: all that the kernel now shows, and the old total plus what is surely new.
        let (mut shown, mut grown) = (sweep.reaped, self.total);
        let mut unseen_lifetime = 0;
        for reading in &sweep.processes {
            let mut book = before.remove(&reading.key).unwrap_or_default();
            let (mut own, exited) = book.enter(reading, &sweep.wants, &mut postings);
            self.seen += own;
            for counter in Counter::ALL {
                let per_thread = counter.is_per_thread().then_some(book.own[counter]);
                shown[counter] += per_thread.or(reading.family[counter]).unwrap_or(0);
                // A sum over threads may catch up on what `family` has shown already.
                if per_thread.or(reading.own[counter]).is_some() {
                    grown[counter] += own[counter];
                }
            }
            own[Counter::ExecTime] += exited[Counter::ExecTime];
            unseen_lifetime += exited[Counter::ExecTime];
            postings.push((Account::Process(reading.resource), own));
            postings.push((Account::ExitedThreads(reading.resource), exited));
            self.processes.insert(reading.key, book);
        }
        for gone in before.into_values() {
            self.overlap += gone.threads.values().map(overlap).sum::<u64>();
            if gone.is_heirless {
                self.vanished += gone.family;
            }
        }
        shown += self.vanished;

        let (mut total, mut exited) = (Counts::default(), Counts::default());
        for counter in Counter::ALL {
            let bound = shown[counter].max(grown[counter]).max(self.seen[counter]);
            total[counter] = raise(&mut self.total[counter], bound);
            exited[counter] = raise(&mut self.exited[counter], bound - self.seen[counter]);
        }
        exited[Counter::ExecTime] = raise_lifetime(&mut self.exited, self.overlap);
        total[Counter::ExecTime] += exited[Counter::ExecTime] + unseen_lifetime;
        postings.extend([(Account::Job, total), (Account::ExitedProcesses, exited)]);
        postings
    }
}

impl ProcessBook {
    /// Posts to the threads. Returns the gains of the process, and of its exited threads.
    fn enter(
        &mut self,
        reading: &ProcessReading,
        wants: &Wants,
        postings: &mut Vec<Posting>,
    ) -> (Counts, Counts) {
        for thread in &reading.threads {
            let last = self.threads.entry(thread.key).or_default();
            let mut gain = Counts::default();
            for counter in Counter::ALL {
                match thread.own[counter] {
                    Some(count) if thread.may_be_another => last[counter] = count,
                    Some(count) => gain[counter] = raise(&mut last[counter], count),
                    None => {}
                }
            }
            self.seen += gain;
            postings.push((Account::Thread(thread.resource), gain));
        }
        if self.threads.len() > reading.threads.len() {
            let mut ended = std::mem::take(&mut self.threads);
            let living =
                reading.threads.iter().filter_map(|thread| ended.remove_entry(&thread.key));
            self.threads = living.collect();
            self.overlap += ended.values().map(overlap).sum::<u64>();
        }

        let (mut own, mut exited) = (Counts::default(), Counts::default());
        for counter in Counter::ALL {
            let bound = reading.own[counter].unwrap_or(self.seen[counter]);
            own[counter] = raise(&mut self.own[counter], bound);
            if wants[counter] == Some(Depth::Thread) && !reading.unreadable[counter] {
                let unexplained = self.own[counter].saturating_sub(self.seen[counter]);
                exited[counter] = raise(&mut self.exited[counter], unexplained);
            }
            raise(&mut self.family[counter], reading.family[counter].unwrap_or(0));
        }
        let ending = reading.threads.iter().filter(|thread| thread.own[Counter::Cpu].is_none());
        let ending: u64 = ending.map(|thread| overlap(&self.threads[&thread.key])).sum();
        exited[Counter::ExecTime] = raise_lifetime(&mut self.exited, self.overlap + ending);
        self.is_heirless = reading.is_heirless;
        (own, exited)
    }
}

/// How much of a thread's life up to its `last` reading may have been CPU time that did not show
/// yet, and so turns up among that of the exited.
fn overlap(last: &Counts) -> u64 {
    let runnable = last[Counter::Cpu] + last[Counter::RunqueueWait];
    last[Counter::ExecTime].saturating_sub(runnable).min(CPU_LAG)
}

/// Where no sweep saw them, threads existed for at least as long as they ran. Returns the gain.
fn raise_lifetime(exited: &mut Counts, overlap: u64) -> u64 {
    let bound = exited[Counter::Cpu].saturating_sub(overlap);
    raise(&mut exited[Counter::ExecTime], bound)
}

/// Raises `total` to `bound`, and returns by how much.
fn raise(total: &mut u64, bound: u64) -> u64 {
    let gain = bound.saturating_sub(*total);
    *total += gain;
    gain
}

#[cfg(test)]
mod tests;
