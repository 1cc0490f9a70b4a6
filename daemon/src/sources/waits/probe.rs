//! Looking at one thread from outside, without stopping it.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use super::calls::{self, Kind};
use super::ledger::Schedule;
use crate::sources::stacks::Task;

/// The files of a thread under `/proc`.
pub struct Probe {
    task: Task,
    /// These two are read at nearly every poll, so kept open if descriptors are plentiful.
    schedstat: Option<File>,
    syscall: Option<File>,
}

/// Where a blocked thread is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    number: i64,
    first_argument: u64,
    pub sp: u64,
    pub pc: u64,
}

/// The parts of `stat` that matter here.
pub struct Status {
    state: u8,
    pub layout: Layout,
}

/// Changes when a process's mappings may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub mapped_bytes: u64,
    /// The ends of the program's code and the start of its stack, which an exec changes.
    pub program: [u64; 3],
}

impl Call {
    pub fn is_sleep(self) -> bool {
        calls::kind(self.number) == Kind::Sleep
    }
}

impl Probe {
    pub fn new(task: Task, keep_open: bool) -> Self {
        let mut probe = Self { task, schedstat: None, syscall: None };
        if keep_open {
            probe.schedstat = probe.open("schedstat").ok();
            probe.syscall = probe.open("syscall").ok();
        }
        probe
    }

    /// `None` if the thread is gone or the kernel keeps no such totals.
    pub fn schedule(&self) -> Option<Schedule> {
        let parse = |text: &str| {
            let mut numbers = text.split_ascii_whitespace().map(|field| field.parse().ok());
            let mut time = || numbers.next()?.map(Duration::from_nanos);
            Some(Schedule { running: time()?, ready: time()?, turns: numbers.next()?? })
        };
        let schedule = self.read_kept(&self.schedstat, "schedstat", parse);
        schedule.ok().filter(|schedule| schedule.turns > 0)
    }

    /// `None` if the thread is running or ready to.
    pub fn call(&self) -> io::Result<Option<Call>> {
        let call = self.read_kept(&self.syscall, "syscall", parse_call)?;
        match call {
            // Only a 32-bit program has code here, and it numbers its calls differently.
            Some(Call { pc: 0xf000_0000..=0xffff_ffff, .. }) => {
                Err(io::ErrorKind::Unsupported.into())
            }
            call => Ok(call),
        }
    }

    pub fn status(&self) -> io::Result<Status> {
        read(&self.open("stat")?, |text| {
            // The numbering of proc_pid_stat(5), in which the state is field 3.
            let fields: Vec<_> = text.rsplit_once(") ")?.1.split(' ').take(26).collect();
            let number = |field: usize| fields.get(field - 3)?.parse().ok();
            let program = [number(26)?, number(27)?, number(28)?];
            let layout = Layout { mapped_bytes: number(23)?, program };
            Some(Status { state: *fields[0].as_bytes().first()?, layout })
        })
    }

    /// A thread that is ending lets go of its memory first.
    pub fn is_alive(&self) -> bool {
        self.status().is_ok_and(|status| status.layout.mapped_bytes > 0)
    }

    /// Whether a thread that was found in `call`, and then with `status`, waits for I/O.
    pub fn is_io(&self, call: Call, status: &Status) -> bool {
        match (calls::kind(call.number), status.state) {
            // Stopped by a signal or a debugger, or ended.
            (_, b'T' | b't' | b'Z' | b'X') | (Kind::Spawn, _) => false,
            (Kind::Io, _) | (_, b'D') => true,
            (Kind::Transfer, _) => !self.is_notification(call.first_argument as u32),
            (Kind::Sleep | Kind::Other, _) => false,
        }
    }

    fn is_notification(&self, descriptor: u32) -> bool {
        let target = fs::read_link(self.path(&format!("fd/{descriptor}")));
        target.is_ok_and(|target| target.as_os_str().as_bytes().starts_with(b"anon_inode:"))
    }

    fn path(&self, name: &str) -> String {
        format!("/proc/{}/task/{}/{name}", self.task.pid, self.task.tid)
    }

    fn read_kept<T>(
        &self,
        kept: &Option<File>,
        name: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> io::Result<T> {
        match kept {
            Some(file) => read(file, parse),
            None => read(&self.open(name)?, parse),
        }
    }

    fn open(&self, name: &str) -> io::Result<File> {
        File::open(self.path(name))
    }
}

fn read<T>(file: &File, parse: impl FnOnce(&str) -> Option<T>) -> io::Result<T> {
    let mut buffer = [0; 1024];
    let length = file.read_at(&mut buffer, 0)?;
    parse(&String::from_utf8_lossy(&buffer[..length])).ok_or(io::ErrorKind::InvalidData.into())
}

/// `running`, or `-1 SP PC`, or `NUMBER ARGUMENT... SP PC`.
fn parse_call(text: &str) -> Option<Option<Call>> {
    let hex = |field: &str| u64::from_str_radix(field.strip_prefix("0x")?, 16).ok();
    let mut fields = text.split_ascii_whitespace();
    let number = match fields.next()? {
        "running" => return Some(None),
        number => number.parse().ok()?,
    };
    let (pc, sp) = (hex(fields.next_back()?)?, hex(fields.next_back()?)?);
    let first_argument = fields.next().and_then(hex).unwrap_or_default();
    Some(Some(Call { number, first_argument, sp, pc }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uninterruptible_sleep_is_io_except_while_spawning() {
        let probe = Probe::new(Task { pid: 0, tid: 0 }, false);
        let layout = Layout { mapped_bytes: 0, program: [0; 3] };
        for (number, state, expected) in [
            (-1, b'D', true),
            (libc::SYS_statx, b'D', true),
            (libc::SYS_clone, b'D', false),
            (libc::SYS_futex, b'S', false),
            (libc::SYS_fsync, b'S', true),
            (libc::SYS_read, b'T', false),
        ] {
            let call = parse_call(&format!("{number} 0x7ffc00 0x401000\n")).flatten().unwrap();
            assert_eq!(probe.is_io(call, &Status { state, layout }), expected, "{call:?}");
        }
    }
}
