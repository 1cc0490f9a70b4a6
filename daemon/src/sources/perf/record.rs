//! The records in a ring, as `perf_event_open(2)` lays them out.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;

use paradyn_model::Nanos;
use paradyn_symbols::{Mapping, Registers, StackCopy};
use perf_event_open_sys::bindings as sys;

use crate::sources::stacks::Task;

pub enum Record<'a> {
    Sample(Sample<'a>),
    Mapped {
        pid: u32,
        mapping: Mapping,
    },
    /// A new process or, if `task.pid` is `parent`, a new thread.
    Started {
        task: Task,
        parent: u32,
    },
    /// `name` is the kernel's for the new program.
    Executed {
        task: Task,
        name: &'a CStr,
    },
    Ended(Task),
    /// What a task that has ended counted on one CPU: the value, the time enabled and running.
    Counted {
        task: Task,
        figures: [u64; 3],
    },
    /// How many records did not fit in the ring.
    Lost(u64),
}

pub struct Sample<'a> {
    pub task: Task,
    /// The event that we opened, also where the task has only inherited it.
    pub event: u64,
    pub pc: u64,
    /// On `CLOCK_MONOTONIC`.
    pub time: Nanos,
    /// Registers and stack, if any were asked for.
    state: Fields<'a>,
}

impl<'a> Record<'a> {
    /// `None` for the kinds that are of no use here.
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut fields = Fields(bytes);
        let (kind, flags) = (fields.u32()?, u16::from_ne_bytes(fields.take()?));
        fields.take::<2>()?;
        match kind {
            sys::PERF_RECORD_SAMPLE => {
                let (pc, task, time) = (fields.u64()?, fields.task()?, Nanos(fields.u64()?));
                Some(Self::Sample(Sample { task, event: fields.u64()?, pc, time, state: fields }))
            }
            sys::PERF_RECORD_MMAP2 => {
                let (task, start, length) = (fields.task()?, fields.u64()?, fields.u64()?);
                let (offset, _device, inode) = (fields.u64()?, fields.u64()?, fields.u64()?);
                let _generation_and_protection = fields.take::<16>()?;
                let name = OsStr::from_bytes(CStr::from_bytes_until_nul(fields.0).ok()?.to_bytes());
                let range = start..start.checked_add(length)?;
                let mapping = Mapping { range, offset, inode, name: name.into(), made_by: None };
                Some(Self::Mapped { pid: task.pid, mapping })
            }
            sys::PERF_RECORD_COMM if u32::from(flags) & sys::PERF_RECORD_MISC_COMM_EXEC != 0 => {
                let task = fields.task()?;
                Some(Self::Executed { task, name: CStr::from_bytes_until_nul(fields.0).ok()? })
            }
            sys::PERF_RECORD_FORK | sys::PERF_RECORD_EXIT => {
                let (pid, parent, tid) = (fields.u32()?, fields.u32()?, fields.u32()?);
                let task = Task { pid, tid };
                let is_start = kind == sys::PERF_RECORD_FORK;
                Some(if is_start { Self::Started { task, parent } } else { Self::Ended(task) })
            }
            sys::PERF_RECORD_READ => {
                let task = fields.task()?;
                Some(Self::Counted { task, figures: [fields.u64()?, fields.u64()?, fields.u64()?] })
            }
            sys::PERF_RECORD_LOST => fields.u64().and_then(|_event| fields.u64()).map(Self::Lost),
            _ => None,
        }
    }
}

/// Where the timestamp lies in a record of this kind and size. Samples have it after the program
/// counter and the task; the others end with it and the event's id.
pub(super) fn time_offset(kind: u32, size: usize) -> usize {
    if kind == sys::PERF_RECORD_SAMPLE { 24 } else { size.saturating_sub(16) }
}

impl<'a> Sample<'a> {
    /// `None` if no stack was asked for, or the task is a 32-bit one.
    pub fn state(&self) -> Option<(Registers, StackCopy<'a>)> {
        let mut fields = self.state;
        if fields.u64()? != u64::from(sys::PERF_SAMPLE_REGS_ABI_64) {
            return None;
        }
        let count = Registers::PERF_MASK.count_ones();
        let registers = Registers::from_perf((0..count).map_while(|_| fields.u64()));
        let reserved = fields.u64()? as usize;
        let (stack, rest) = fields.0.split_at_checked(reserved)?;
        let bytes = stack.get(..Fields(rest).u64()? as usize)?;
        Some((registers, StackCopy { start: registers.sp(), bytes }))
    }
}

/// The part of a record that has not been read yet.
#[derive(Clone, Copy)]
struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (field, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*field)
    }

    fn u32(&mut self) -> Option<u32> {
        self.take().map(u32::from_ne_bytes)
    }

    fn u64(&mut self) -> Option<u64> {
        self.take().map(u64::from_ne_bytes)
    }

    fn task(&mut self) -> Option<Task> {
        Some(Task { pid: self.u32()?, tid: self.u32()? })
    }
}
