//! Events that only count.

use std::fs;
use std::io;
use std::os::fd::AsFd;

use paradyn_papi::Encoding;
use paradyn_shm::{ATTRIBUTE_WORDS, Count};
use perf_event_open_sys::bindings as sys;

use super::event::{Event, software_event};
use super::{Exits, PerfError};

/// When a new counter begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Begin {
    Now,
    AtExec,
}

/// Why an event cannot be counted, and the fix.
#[derive(Debug, thiserror::Error)]
pub enum CountError {
    #[error("this machine exposes no hardware counters")]
    NoHardware,
    #[error("the kernel cannot count it on this processor ({0})")]
    Unsupported(io::Error),
    #[error(
        "it is counted in the kernel, which only root may do. To allow it, run as root: sysctl \
         kernel.perf_event_paranoid=1"
    )]
    InKernel,
    #[error("task {0} may not be counted: it is another user's, or set-user-id")]
    Foreign(u32),
    #[error("there are too few descriptors to count every thread. Raise `ulimit -Hn`")]
    Descriptors,
    #[error("the task has ended")]
    Ended,
    #[error(transparent)]
    Perf(PerfError),
}

impl CountError {
    /// Explains the error number with which `encoding` could not be opened on `task`.
    pub fn of(errno: i32, encoding: Encoding, task: u32) -> Self {
        let error = io::Error::from_raw_os_error(errno);
        let is_own = task == std::process::id();
        match errno {
            libc::ESRCH => Self::Ended,
            libc::EMFILE | libc::ENFILE => Self::Descriptors,
            libc::EACCES | libc::EPERM if !is_own => Self::Foreign(task),
            libc::EACCES if encoding.includes_kernel() => Self::InKernel,
            libc::EACCES | libc::EPERM | libc::ENOSYS => {
                Self::Perf(PerfError::of_open(error, task))
            }
            _ if has_hardware_counters() => Self::Unsupported(error),
            _ => Self::NoHardware,
        }
    }
}

/// A processor's own unit is `cpu`, or else lists the CPUs that it serves.
fn has_hardware_counters() -> bool {
    let mut units = fs::read_dir("/sys/bus/event_source/devices").into_iter().flatten().flatten();
    units.any(|unit| unit.file_name() == "cpu" || unit.path().join("cpus").exists())
}

/// One open counter.
pub struct Counter(Event);

impl Counter {
    /// Whether this machine lets us count `encoding`.
    pub fn try_out(encoding: Encoding) -> Result<(), CountError> {
        Self::of_thread(encoding, std::process::id(), Begin::Now).map(drop)
    }

    /// Counts one thread.
    pub fn of_thread(encoding: Encoding, tid: u32, begin: Begin) -> Result<Self, CountError> {
        Self::open(encoding, attributes(encoding, begin), tid, None)
    }

    /// Counts a thread and all that it starts from now on, as a sum. With `exits` that takes a
    /// counter for each of its CPUs, since the kernel reports on single tasks only through those.
    pub fn of_family(
        encoding: Encoding,
        tid: u32,
        begin: Begin,
        exits: Option<&Exits>,
    ) -> Result<Vec<Self>, CountError> {
        let mut attributes = attributes(encoding, begin);
        attributes.set_inherit(1);
        let Some(exits) = exits else {
            return Ok(vec![Self::open(encoding, attributes, tid, None)?]);
        };
        attributes.set_inherit_stat(1);
        // Rings find the time of a record in these fields.
        attributes.sample_type = (sys::PERF_SAMPLE_TIME | sys::PERF_SAMPLE_ID).into();
        attributes.set_sample_id_all(1);
        let open = |(cpu, owner)| {
            let counter = Self::open(encoding, attributes, tid, Some(cpu))?;
            counter.0.write_to(owner).map_err(CountError::Unsupported)?;
            Ok(counter)
        };
        exits.owners().map(open).collect()
    }

    fn open(
        encoding: Encoding,
        attributes: sys::perf_event_attr,
        tid: u32,
        cpu: Option<u32>,
    ) -> Result<Self, CountError> {
        let explain = |e: io::Error| CountError::of(e.raw_os_error().unwrap_or(0), encoding, tid);
        Event::try_open(attributes, tid, cpu).map(Self).map_err(explain)
    }

    /// Its count, which outlasts the task.
    pub fn read(&self) -> Option<Count> {
        Self::read_all(std::slice::from_ref(self))
    }

    /// The count of the counters that [`Self::of_family`] gave.
    pub fn read_all(counters: &[Self]) -> Option<Count> {
        let mut parts = Parts::default();
        // Backwards, so that the last opened was enabled only while all the others were.
        for counter in counters.iter().rev() {
            let mut bytes = [0; 24];
            rustix::io::read(counter.0.as_fd(), &mut bytes).ok().filter(|&n| n == bytes.len())?;
            parts.add(std::array::from_fn(|at| u64::from_ne_bytes(bytes.as_chunks().0[at])));
        }
        Some(parts.count())
    }
}

/// Adds up what the counters of several CPUs say of the same tasks. Each is enabled whenever those
/// run, and is running only while they do so on its own CPU.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Parts {
    pub number: usize,
    value: u64,
    enabled: Option<u64>,
    running: u64,
}

impl Parts {
    pub fn add(&mut self, [value, enabled, running]: [u64; 3]) {
        self.number += 1;
        self.value = self.value.saturating_add(value);
        self.enabled = Some(self.enabled.map_or(enabled, |least| least.min(enabled)));
        self.running = self.running.saturating_add(running);
    }

    pub fn count(self) -> Count {
        Count::from_kernel([self.value, self.enabled.unwrap_or(0), self.running])
    }
}

/// What a thread passes to `perf_event_open` to count itself.
#[allow(unsafe_code)]
pub fn attribute_words(encoding: Encoding) -> [u64; ATTRIBUTE_WORDS] {
    let mut attributes = attributes(encoding, Begin::Now);
    attributes.size = size_of::<[u64; ATTRIBUTE_WORDS]>() as u32;
    attributes.set_use_clockid(0);
    // SAFETY: the record is longer than this, and begins with integers that leave no padding.
    unsafe { std::mem::transmute_copy(&attributes) }
}

fn attributes(encoding: Encoding, begin: Begin) -> sys::perf_event_attr {
    let mut attributes = software_event(sys::PERF_COUNT_SW_DUMMY);
    encoding.apply(&mut attributes);
    let times = sys::PERF_FORMAT_TOTAL_TIME_ENABLED | sys::PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.read_format = times.into();
    attributes.set_disabled((begin == Begin::AtExec).into());
    attributes.set_enable_on_exec((begin == Begin::AtExec).into());
    attributes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_between_cpus_is_not_multiplexing_and_losing_the_counter_is() {
        let sum = |all: [[u64; 3]; 2]| {
            let mut parts = Parts::default();
            all.into_iter().for_each(|part| parts.add(part));
            parts.count()
        };
        assert_eq!(sum([[5, 100, 30], [7, 102, 72]]), Count { value: 12, running: 102, lost: 0 });
        assert_eq!(sum([[5, 100, 20], [7, 100, 30]]), Count { value: 12, running: 50, lost: 50 });
    }
}
