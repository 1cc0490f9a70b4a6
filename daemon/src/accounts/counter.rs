//! The counts that the kernel keeps for each task.

use std::ops::{AddAssign, Index, IndexMut};

/// Something that the kernel counts for each task. Times are kept in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the metric of that name")]
pub enum Counter {
    Cpu,
    CpuSystem,
    ExecTime,
    RunqueueWait,
    PageFaults,
    ContextSwitches,
    IoOps,
    IoBytes,
}

impl Counter {
    /// Every counter.
    pub const ALL: [Self; 8] = [
        Self::Cpu,
        Self::CpuSystem,
        Self::ExecTime,
        Self::RunqueueWait,
        Self::PageFaults,
        Self::ContextSwitches,
        Self::IoOps,
        Self::IoBytes,
    ];

    /// Its metric's name.
    pub fn metric(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::CpuSystem => "cpu_system",
            Self::ExecTime => "exec_time",
            Self::RunqueueWait => "runqueue_wait",
            Self::PageFaults => "page_faults",
            Self::ContextSwitches => "context_switches",
            Self::IoOps => "io_ops",
            Self::IoBytes => "io_bytes",
        }
    }

    /// `count` in its metric's unit.
    pub(crate) fn in_unit(self, count: u64) -> f64 {
        match self {
            Self::Cpu | Self::CpuSystem | Self::ExecTime | Self::RunqueueWait => count as f64 / 1e9,
            _ => count as f64,
        }
    }

    /// Whether `/proc` shows it only for living threads, and keeps no sum for a process.
    pub(crate) fn is_per_thread(self) -> bool {
        matches!(self, Self::ExecTime | Self::RunqueueWait | Self::ContextSwitches)
    }
}

/// A `T` for each counter.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PerCounter<T>([T; Counter::ALL.len()]);

pub(crate) type Counts = PerCounter<u64>;
/// Counts, of those counters that were read.
pub(crate) type Figures = PerCounter<Option<u64>>;

impl<T> Index<Counter> for PerCounter<T> {
    type Output = T;
    fn index(&self, counter: Counter) -> &T {
        &self.0[counter as usize]
    }
}

impl<T> IndexMut<Counter> for PerCounter<T> {
    fn index_mut(&mut self, counter: Counter) -> &mut T {
        &mut self.0[counter as usize]
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        Counter::ALL.into_iter().for_each(|counter| self[counter] += other[counter]);
    }
}
