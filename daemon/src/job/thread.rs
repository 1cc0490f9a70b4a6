//! One thread of the job, and how it is read.

use paradyn_launch::family;
use paradyn_model::{Nanos, ResourceId};
use procfs_core::process::{Io, Schedstat, Stat};
use rustix::time::{ClockId, clock_gettime};

use super::files::{File, Files, Unread, from_ticks};
use crate::accounts::sweep::TaskKey;
use crate::accounts::{Counter, Figures, PerCounter};
use crate::clock;

/// A thread of the job.
#[derive(Debug)]
pub struct Thread {
    /// Its id.
    pub tid: u32,
    /// Its resource. An exec gives it a new one.
    pub resource: ResourceId,
    pub(super) key: TaskKey,
    pub(super) files: Files,
    /// Only a first thread is kept after its end, as the kernel keeps it.
    pub(super) has_ended: bool,
    /// The latest that it can have been, on `CLOCK_BOOTTIME`.
    born: Option<Nanos>,
}

impl Thread {
    pub(super) fn new(pid: u32, tid: u32, key: TaskKey, resource: ResourceId) -> Self {
        let files = Files::in_folder(format!("/proc/{pid}/task/{tid}"));
        Self { tid, resource, key, files, has_ended: false, born: None }
    }

    /// Reads the `wanted` counters into `figures`, as far as it can.
    pub(super) fn read(
        &mut self,
        wanted: &PerCounter<bool>,
        figures: &mut Figures,
    ) -> Result<(), Unread> {
        use Counter::*;
        let boot_time = || clock::nanos(clock_gettime(ClockId::Boottime));
        // Any read that succeeds shows that it lived until now.
        let lived_until = (wanted[ExecTime] && !self.has_ended).then(boot_time);
        if wanted[Cpu] || wanted[RunqueueWait] {
            let schedstat: Schedstat = self.files.parse(File::Schedstat)?;
            figures[Cpu] = Some(schedstat.sum_exec_runtime);
            figures[RunqueueWait] = Some(schedstat.run_delay);
        }
        if wanted[CpuSystem] || wanted[PageFaults] || (wanted[ExecTime] && self.born.is_none()) {
            let stat: Stat = self.files.parse(File::Stat)?;
            figures[CpuSystem] = Some(from_ticks(stat.stime).0);
            figures[PageFaults] = Some(stat.minflt + stat.majflt);
            if wanted[ExecTime] && self.born.is_none() {
                // The start time is rounded down to a tick, which can be most of a short life.
                let runnable = figures[Cpu].unwrap_or(0) + figures[RunqueueWait].unwrap_or(0);
                let tick = (from_ticks(stat.starttime), from_ticks(stat.starttime + 1));
                self.born = Some((boot_time() - Nanos(runnable)).clamp(tick.0, tick.1));
            }
        }
        if wanted[ExecTime] {
            let age = lived_until.zip(self.born).map(|(now, born)| now.0.saturating_sub(born.0));
            figures[ExecTime] = age.max(figures[Cpu]);
        }
        if wanted[ContextSwitches] {
            figures[ContextSwitches] = context_switches(&self.files.read(File::Status)?);
        }
        if wanted[IoOps] || wanted[IoBytes] {
            set_io(figures, &self.files.parse(File::Io)?);
        }
        Ok(())
    }

    pub(super) fn children(&mut self) -> Vec<u32> {
        family::parse_ids(&self.files.read(File::Children).unwrap_or_default())
    }
}

pub(super) fn set_io(figures: &mut Figures, io: &Io) {
    figures[Counter::IoOps] = Some(io.syscr + io.syscw);
    figures[Counter::IoBytes] = Some(io.rchar + io.wchar);
}

/// Parsing all the lines of `status` would cost more than everything else in a tick.
fn context_switches(status: &[u8]) -> Option<u64> {
    let count = |label: &[u8]| -> Option<u64> {
        let value =
            status.rsplit(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(label))?;
        str::from_utf8(value).ok()?.trim().parse().ok()
    };
    Some(count(b"voluntary_ctxt_switches:")? + count(b"nonvoluntary_ctxt_switches:")?)
}
