//! Finds and reads every task of the job, in the order that [`Sweep`] asks for.

use std::collections::VecDeque;

use paradyn_launch::control::Answer;
use paradyn_launch::family;
use paradyn_model::Nanos;

use super::supervision::Stage;
use super::{Job, Process};
use crate::accounts::sweep::{ProcessReading, Sweep, TaskKey, Wants};
use crate::accounts::{Counter, Counts};
use crate::machine::Machine;
use crate::registry::Registry;

const IO: [Counter; 2] = [Counter::IoOps, Counter::IoBytes];

/// What the tasks need in one sweep.
pub(super) struct Pass<'a> {
    pub now: Nanos,
    pub wants: Wants,
    /// Whether to look for new tasks.
    pub is_searching: bool,
    /// The supervisor's command and how far it has come.
    command: Option<(u32, Stage)>,
    pub machine: &'a mut Machine,
    pub registry: &'a mut Registry,
    keys: u64,
}

impl Pass<'_> {
    pub fn new_key(&mut self) -> TaskKey {
        self.keys += 1;
        TaskKey(self.keys)
    }

    /// Whether process `pid` may still be a copy of the supervisor.
    pub fn is_before_exec(&self, pid: u32) -> bool {
        self.command.is_some_and(|(command, stage)| command == pid && stage < Stage::Running)
    }

    /// Whether this sweep is made because process `pid` has ended this instant.
    pub fn has_just_ended(&self, pid: u32) -> bool {
        self.command == Some((pid, Stage::Ended))
    }
}

impl Job {
    pub(crate) fn sweep(
        &mut self,
        now: Nanos,
        wants: Wants,
        machine: &mut Machine,
        registry: &mut Registry,
    ) -> Sweep {
        if std::mem::replace(&mut self.wants, wants) != wants {
            self.close_files();
        }
        let is_searching = self.births.call_for_search(now)
            | std::mem::take(&mut self.must_search)
            | (self.stage() >= Some(Stage::Ended));
        let command = self.supervision.as_ref().map(|s| (s.command, s.stage));
        let mut pass =
            Pass { now, wants, is_searching, command, machine, registry, keys: self.keys };
        let mut sweep = Sweep { wants, ..Sweep::default() };
        self.take_in_reaped(&mut sweep);
        self.walk(&mut pass, &mut sweep);
        self.keys = pass.keys;

        let lives = |pid| self.processes.iter().any(|known| known.pid == pid && !known.has_ended);
        self.alarms.retain(|&(pid, _)| lives(pid));
        if let Some(supervision) = self.supervision.as_mut().filter(|s| s.stage == Stage::Ended) {
            supervision.stage = Stage::Seen;
            supervision.answer(&Answer::Seen);
        }
        sweep
    }

    /// New processes join the end of the queue, and so come after their ancestors.
    fn walk(&mut self, pass: &mut Pass, sweep: &mut Sweep) {
        let supervisor = self.supervision.as_ref().filter(|s| s.is_present()).map(|s| s.supervisor);
        let must_scan = pass.is_searching && !family::kernel_lists_children();
        let parents = must_scan.then(family::all_parents);
        let mut queue = VecDeque::from(std::mem::take(&mut self.processes));
        self.was_steady = true;
        if let Some(supervisor) = supervisor.filter(|_| pass.is_searching) {
            queue.extend(self.adopt(family::children_of(supervisor), pass));
        }
        while let Some(mut process) = queue.pop_front().or_else(|| self.admit(pass)) {
            let Some(mut reading) = process.read(pass) else {
                // Any other job's total has it already, by way of whoever reaped it.
                let entrance = self.entrance.as_mut().filter(|_| pass.registry.is_parallel);
                let said = entrance.and_then(|entrance| entrance.last_words(process.pid));
                sweep.processes.extend(said.map(|said| process.testament(said)));
                process.end(pass);
                self.pids.remove(&process.pid);
                self.was_steady = false;
                continue;
            };
            reading.is_heirless = (process.parent)
                .is_some_and(|parent| Some(parent) != supervisor && !self.pids.contains(&parent));
            sweep.processes.push(reading);
            if pass.is_searching && !process.has_ended {
                let children = match &parents {
                    Some(parents) => family::children_among(parents, process.pid),
                    None => process.children(),
                };
                queue.extend(self.adopt(children, pass));
            }
            self.processes.push(process);
        }
    }

    /// The next process that has knocked and has turned out to be no descendant of the others.
    fn admit(&mut self, pass: &mut Pass) -> Option<Process> {
        while !self.newcomers.is_empty() {
            let pid = self.newcomers.remove(0);
            if let Some(mut process) = self.adopt(vec![pid], pass).pop() {
                process.is_from_outside = true;
                self.alarms.extend(super::alarm(pid));
                return Some(process);
            }
        }
        None
    }

    /// Those of `pids` that are new to the job.
    fn adopt(&mut self, mut pids: Vec<u32>, pass: &mut Pass) -> Vec<Process> {
        pids.retain(|pid| !self.spare.contains(pid) && self.pids.insert(*pid));
        self.was_steady &= pids.is_empty();
        pids.into_iter().map(|pid| Process::new(pid, pass.new_key(), "")).collect()
    }

    fn take_in_reaped(&mut self, sweep: &mut Sweep) {
        let Some(supervision) = &mut self.supervision else { return };
        sweep.reaped = supervision.reaped.into();
        for counter in IO {
            sweep.reaped_unreadable[counter] = supervision.reaped.io_missing;
        }
        // If the command reaped no child, the I/O that only its reaping shows is all its own.
        if let Some(counts) = supervision.last_words.take().map(Counts::from)
            && let Some(command) = self.processes.iter().find(|p| p.pid == supervision.command)
            && command.has_ended
            && command.is_childless
        {
            let mut reading = ProcessReading::new(command.key, command.resource);
            IO.into_iter().for_each(|counter| reading.own[counter] = Some(counts[counter]));
            sweep.processes.push(reading);
        }
    }
}
