//! Opening events.

#![allow(unsafe_code)]

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::time::Duration;
use std::{fs, io};

use paradyn_symbols::Registers;
use perf_event_open_sys::{bindings as sys, ioctls, perf_event_open};

use super::PerfError;

/// What a sample holds, and how often one is taken. Inherited events cannot be changed, so new
/// settings mean new events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub trigger: Trigger,
    /// A multiple of 8. With zero, a sample holds neither registers nor stack.
    pub stack_bytes: u32,
}

/// What lies between two samples of a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// So much of its CPU time.
    Time(Duration),
    /// So many of its page faults.
    Faults(u64),
}

impl Trigger {
    /// The seconds or faults that a sample stands for.
    pub fn weight(self) -> f64 {
        match self {
            Self::Time(period) => period.as_secs_f64(),
            Self::Faults(count) => count as f64,
        }
    }

    /// About the shortest time between two samples.
    pub(super) fn pause(self) -> Duration {
        match self {
            Self::Time(period) => period,
            Self::Faults(count) => Duration::from_micros(count * 4),
        }
    }
}

/// An open event. Dropping it also ends the copies that other tasks inherited.
pub struct Event(OwnedFd);

impl Event {
    /// An event that counts nothing and only owns the ring of one CPU. It is on this process, so
    /// the ring outlives every measured task.
    pub(super) fn ring_owner(cpu: u32, wake_at_bytes: u32) -> Result<Self, PerfError> {
        let mut attributes = software_event(sys::PERF_COUNT_SW_DUMMY);
        attributes.set_disabled(1);
        attributes.set_watermark(1);
        attributes.__bindgen_anon_2.wakeup_watermark = wake_at_bytes;
        Self::open(attributes, std::process::id(), cpu)
    }

    /// Samples a thread, and all that it starts from now on, while they run on `cpu`.
    pub(super) fn sampling(
        thread: u32,
        cpu: u32,
        settings: Settings,
        ring_owner: &Self,
    ) -> Result<Self, PerfError> {
        let (kind, period) = match settings.trigger {
            Trigger::Time(period) => (sys::PERF_COUNT_SW_CPU_CLOCK, period.as_nanos() as u64),
            Trigger::Faults(count) => (sys::PERF_COUNT_SW_PAGE_FAULTS, count),
        };
        let mut attributes = software_event(kind);
        attributes.__bindgen_anon_1.sample_period = period;
        // `Record::parse` reads these fields.
        let mut fields = sys::PERF_SAMPLE_IP
            | sys::PERF_SAMPLE_TID
            | sys::PERF_SAMPLE_TIME
            | sys::PERF_SAMPLE_ID;
        if settings.stack_bytes > 0 {
            fields |= sys::PERF_SAMPLE_REGS_USER | sys::PERF_SAMPLE_STACK_USER;
            attributes.sample_regs_user = Registers::PERF_MASK;
            attributes.sample_stack_user = settings.stack_bytes;
        }
        attributes.sample_type = fields.into();
        attributes.set_inherit(1);
        attributes.set_mmap(1);
        attributes.set_mmap2(1);
        attributes.set_comm(1);
        attributes.set_comm_exec(1);
        attributes.set_task(1);
        attributes.set_sample_id_all(1);
        let event = Self::open(attributes, thread, cpu)?;
        event.write_to(ring_owner).map_err(|error| PerfError::of_open(error, thread))?;
        Ok(event)
    }

    /// Sends its records to the ring of `owner`, which is on the same CPU.
    pub(super) fn write_to(&self, owner: &Self) -> io::Result<()> {
        // SAFETY: both descriptors are open, and this request takes no pointer.
        match unsafe { ioctls::SET_OUTPUT(self.0.as_raw_fd(), owner.0.as_raw_fd()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    fn open(attributes: sys::perf_event_attr, task: u32, cpu: u32) -> Result<Self, PerfError> {
        Self::try_open(attributes, task, Some(cpu)).map_err(|error| PerfError::of_open(error, task))
    }

    /// An event on `task`, while that runs on one CPU or on any.
    pub(super) fn try_open(
        mut attributes: sys::perf_event_attr,
        task: u32,
        cpu: Option<u32>,
    ) -> io::Result<Self> {
        let (cpu, flags) = (cpu.map_or(-1, |cpu| cpu as i32), sys::PERF_FLAG_FD_CLOEXEC.into());
        // SAFETY: `attributes` is initialised, and its `size` is its own.
        match unsafe { perf_event_open(&mut attributes, task as i32, cpu, -1, flags) } {
            ..0 => Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, and nothing else owns it.
            descriptor => Ok(Self(unsafe { OwnedFd::from_raw_fd(descriptor) })),
        }
    }
}

impl AsFd for Event {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub(super) fn software_event(kind: u32) -> sys::perf_event_attr {
    let mut attributes = sys::perf_event_attr {
        size: size_of::<sys::perf_event_attr>() as u32,
        type_: sys::PERF_TYPE_SOFTWARE,
        config: kind.into(),
        // The default clock can differ between CPUs.
        clockid: libc::CLOCK_MONOTONIC,
        ..Default::default()
    };
    attributes.set_use_clockid(1);
    attributes.set_exclude_kernel(1);
    attributes.set_exclude_hv(1);
    attributes
}

/// Every CPU, not just those of the job, which can change its affinity.
pub fn online_cpus() -> io::Result<Vec<u32>> {
    let list = fs::read_to_string("/sys/devices/system/cpu/online")?;
    parse_cpu_list(&list).ok_or_else(|| io::Error::other(format!("bad list of CPUs: {list}")))
}

fn parse_cpu_list(list: &str) -> Option<Vec<u32>> {
    let mut cpus = Vec::new();
    for range in list.trim().split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        cpus.extend(first.parse::<u32>().ok()?..=last.parse().ok()?);
    }
    Some(cpus)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_of_cpus_can_have_holes() {
        assert_eq!(super::parse_cpu_list("0-2,5,64-65\n"), Some(vec![0, 1, 2, 5, 64, 65]));
    }
}
