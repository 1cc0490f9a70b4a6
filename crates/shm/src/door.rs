//! How a process that a launcher started finds the daemon of its node.
//!
//! Each daemon listens at a [`Door`], an abstract Unix socket, where both sides check that the other
//! is their own user. Binding it is what elects the rank that starts a node's daemon, and the name
//! goes when the daemon does, however it ends. A caller sends one [`Knock`]. The daemon answers with
//! one byte once it has looked at the job, or by leaving once it has delivered its last readings.

use core::ffi::CStr;
use core::fmt;

use crate::launcher::hash;

/// Holds a [`Membership`], which the agent overwrites in place for the process's descendants.
pub const MEMBER_VARIABLE: &CStr = c"PARADYN_MEMBER";
/// The path of the front end's contact file. Set only for a job that may span nodes.
pub const CONTACT_VARIABLE: &CStr = c"PARADYN_CONTACT";
/// The path of `paradynd`, for such a job.
pub const DAEMON_VARIABLE: &CStr = c"PARADYN_DAEMON";
/// Given to a daemon that a rank starts, before the path of its folder. Its stdin is its door.
pub const NODE_OPTION: &CStr = c"--node";
/// The longest that a process waits for its daemon as it ends, in milliseconds.
pub const FAREWELL_MILLIS: u64 = 200;

/// Why a process calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Knock {
    /// It is about to run, and is to be measured with its descendants.
    Arrive = b'a',
    /// It is about to reap a child.
    Look = b'l',
    /// It is about to end.
    Depart = b'd',
}

/// What a departing process sends after its knock if the daemon has been too busy to look.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LastWords {
    /// Nanoseconds of CPU time.
    pub cpu: u64,
    /// The part of that in the kernel.
    pub system: u64,
    /// Minor and major.
    pub page_faults: u64,
    /// Voluntary and forced.
    pub context_switches: u64,
    /// Read and write calls of the calling thread. The process's would include its children's.
    pub io_ops: u64,
    /// Bytes that those moved.
    pub io_bytes: u64,
}

impl LastWords {
    /// As they are sent.
    pub fn bytes(self) -> [[u8; 8]; 6] {
        [self.cpu, self.system, self.page_faults, self.context_switches, self.io_ops, self.io_bytes]
            .map(u64::to_ne_bytes)
    }

    /// The reverse of [`Self::bytes`].
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let words: [[u8; 8]; 6] = bytes.as_chunks().0.try_into().ok()?;
        let [cpu, system, page_faults, context_switches, io_ops, io_bytes] =
            words.map(u64::from_ne_bytes);
        Some(Self { cpu, system, page_faults, context_switches, io_ops, io_bytes })
    }
}

/// Names a daemon's socket. It shows as what follows the run's folder in a node daemon's path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Door(u64);

impl Door {
    /// That of the supervisor's daemon, if `host` is the supervisor's.
    pub fn of_supervisor(folder: &[u8], host: &[u8]) -> Self {
        Self(hash(hash(0, folder), host))
    }

    /// That of the daemon which the ranks of a [`crate::launcher::step`] start on the same host.
    pub fn of_step(self, step: u64) -> Self {
        Self(hash(self.0, &step.to_le_bytes()))
    }

    /// Its abstract name.
    pub fn name(self) -> [u8; 24] {
        let mut name = *b"paradyn-0000000000000000";
        write_hex(self.0, &mut name[8..]);
        name
    }

    /// Tells a process that is no rank from those behind other doors.
    pub fn seat(self) -> u64 {
        self.0
    }
}

impl fmt::Display for Door {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".{:016x}", self.0)
    }
}

/// Who took a process in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Keeper {
    /// Nobody was asked, or nobody answered.
    #[default]
    Nobody = b'-',
    /// The supervisor's daemon.
    Supervisor = b's',
    /// A daemon that a rank started, which has a folder of its own.
    Node = b'n',
}

/// The outcome of the last knock among a process's ancestors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Membership {
    /// Who answered.
    pub keeper: Keeper,
    /// Where.
    pub door: Door,
    /// The caller's [`crate::launcher::Task::seat`] or [`Door::seat`].
    /// A process with another was started by a launcher, and knocks.
    pub seat: u64,
    /// The caller.
    pub pid: u32,
}

impl Membership {
    /// The variable's value.
    pub fn text(&self) -> [u8; 41] {
        let mut text = [self.keeper as u8; 41];
        write_hex(self.door.0, &mut text[1..17]);
        write_hex(self.seat, &mut text[17..33]);
        write_hex(self.pid.into(), &mut text[33..]);
        text
    }

    /// The reverse of [`Self::text`].
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text: &[u8; 41] = text.try_into().ok()?;
        let hex = |digits| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        let keepers = [Keeper::Nobody, Keeper::Supervisor, Keeper::Node];
        Some(Self {
            keeper: keepers.into_iter().find(|&keeper| keeper as u8 == text[0])?,
            door: Door(hex(&text[1..17])?),
            seat: hex(&text[17..33])?,
            pid: hex(&text[33..])? as u32,
        })
    }
}

fn write_hex(number: u64, digits: &mut [u8]) {
    for (place, digit) in digits.iter_mut().rev().enumerate() {
        *digit = b"0123456789abcdef"[(number >> (4 * place)) as usize & 15];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_membership_survives_its_variable() {
        let door = Door::of_supervisor(b"/dev/shm/x", b"n1").of_step(7);
        let member = Membership { keeper: Keeper::Node, door, seat: u64::MAX, pid: 4_194_303 };
        assert_eq!(Membership::parse(&member.text()), Some(member));
        assert_eq!(Membership::parse(&member.text()[1..]), None);
    }
}
