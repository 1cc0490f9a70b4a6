//! The counters of one native event, which all the collections that need it share.

use paradyn_model::Focus;
use paradyn_papi::Encoding;

use super::inherited::Inherited;
use super::scale::Growth;
use super::threads::{Gain, Threads};
use crate::context::Context;
use crate::job;
use crate::sources::perf::CountError;

/// What is needed of an event. Each of `job`, `threads` and `regions` takes a hardware counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// The sum for the job.
    pub job: bool,
    /// The count of each task from its very start, which comes with `job`.
    pub lives: bool,
    /// A counter on each thread.
    pub threads: bool,
    /// A counter that each thread reads itself.
    pub regions: bool,
}

impl Needs {
    pub fn and(self, other: Self) -> Self {
        Self {
            job: self.job || other.job,
            lives: self.lives || other.lives,
            threads: self.threads || other.threads,
            regions: self.regions || other.regions,
        }
    }
}

/// What has been counted since the last reading.
pub struct Reading {
    pub job: Vec<Growth>,
    pub threads: Vec<Gain>,
}

pub struct Native {
    encoding: Encoding,
    pub needs: Needs,
    pub inherited: Option<Inherited>,
    pub threads: Threads,
    /// The last growth of counters that have been replaced.
    carried: Vec<Growth>,
}

impl Native {
    pub fn new(encoding: Encoding) -> Self {
        let (needs, inherited, threads, carried) = Default::default();
        Self { encoding, needs, inherited, threads, carried }
    }

    /// Opens and closes counters. A failure changes nothing.
    pub fn serve(&mut self, needs: Needs, cx: &mut Context) -> Result<(), CountError> {
        if (needs.job, needs.lives) != (self.needs.job, self.needs.lives) {
            let open = || Inherited::open(self.encoding, needs.lives, cx);
            let mut new = needs.job.then(open).transpose()?;
            // The two have overlapped until now.
            self.carried.extend(self.inherited.as_mut().map(Inherited::read));
            new.as_mut().map(Inherited::read);
            self.inherited = new;
        }
        self.needs = needs;
        self.follow(cx);
        Ok(())
    }

    /// Keeps up with the threads that have started and ended.
    pub fn follow(&mut self, cx: &mut Context) {
        // What is not part of the program, such as a launcher, has to be taken out of the sum.
        let is_wanted =
            |thread| self.needs.threads || !cx.registry.is_in_focus(thread, &Focus::WHOLE);
        self.threads.follow(self.encoding, is_wanted, cx);
        if let Some(inherited) = &mut self.inherited {
            inherited.admit(cx);
            self.threads.settle(inherited.ended(), cx);
        }
    }

    pub fn read(&mut self) -> Reading {
        let mut job = std::mem::take(&mut self.carried);
        job.extend(self.inherited.as_mut().map(Inherited::read));
        Reading { job, threads: self.threads.read() }
    }

    /// What is left out of the counts that `needs` rest on, and the fix.
    pub fn shortfall(&self, needs: Needs) -> Option<String> {
        let inherited = self.inherited.as_ref().filter(|_| needs.job);
        let mut doubtful = inherited.iter().flat_map(|inherited| &inherited.doubtful);
        if let Some(failure) = inherited.and_then(|inherited| inherited.failure.as_ref()) {
            Some(format!("some ranks are not counted: {failure}"))
        } else if let Some(failure) = self.threads.failure.as_ref().filter(|_| needs.threads) {
            Some(format!("some threads have no counter of their own: {failure}"))
        } else if needs.lives && inherited.is_some_and(|inherited| inherited.exits.is_none()) {
            let lack = "what threads count before they are found shows as [unknown], for lack of \
                        locked memory or descriptors. Raise `ulimit -l` and `ulimit -Hn`";
            Some(lack.to_owned())
        } else {
            let tid = doubtful.find(|task| job::task_exists(task.pid, task.tid))?.tid;
            Some(format!(
                "thread {tid} started while the counters were being opened, and may be left out. \
                 Enable the pair again, or before the program starts"
            ))
        }
    }
}
