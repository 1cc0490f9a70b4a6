//! The memory that the agent, inside a measured program, shares with the daemon.
//!
//! # Finding each other
//!
//! The supervisor makes a private folder, and names it in [`FOLDER_VARIABLE`] to the job. It
//! holds:
//!
//! - [`CONTROL_FILE`]: one [`Control`], in which the daemon says what it wants of every process.
//! - One [`Segment`] for each process image, called `<pid>.<tick>`. The agent makes it at its first
//!   event, so a process that has [`LIBRARY`] mapped and no segment has had nothing to report. A
//!   forked child and an exec each start a new one. Only the daemon deletes them.
//!
//! The agent takes an exclusive `flock` on its segment, maps it and closes the descriptor. The lock
//! lasts as long as the mapping: once the header is valid, a lock that can be had means that the
//! image is gone, by exit or exec, and that the segment is final.
//!
//! A segment is a sparse file of fixed length, filled from the front. The agent has the kernel
//! provide each page before it uses it, so a full file system only loses figures. A reader avoids
//! holes by viewing no more than the file's allocated size (`st_blocks`).
//!
//! # What a segment holds
//!
//! ```text
//! Header ─ threads ─▶ Slot ─ accounts ─▶ Account ─▶ durations, culprits, traffic
//!        ─ phases      └─ ring              └─ node ─▶ Node ─ parent ─▶ Node (a region)
//!        ─ areas                                        └─ site ─▶ Binary
//! ```
//!
//! A [`Node`] is a construct of the program within a region. An [`Account`] has one thread's
//! running totals for one node. Records are never moved or freed, and a node never changes.
//!
//! To collect, the daemon calls [`Control::want`], takes a baseline of the accounts, and reports
//! growth from there. Totals mean nothing across a time in which they were not wanted. A reading
//! can overshoot the next by nanoseconds, so keep the largest so far. A region or call
//! that began while nothing was wanted may go unrecorded: see [`Segment::followed_from`].
//!
//! # Trust
//!
//! The program can overwrite any of this. Every field is an atomic for which any value is valid,
//! every link is checked and every walk is bounded, so that nothing here panics or hangs. The
//! figures themselves still need a check against the time that has passed.

#![cfg_attr(not(test), no_std)]
#![allow(unsafe_code, reason = "records are laid over shared memory")]

mod account;
pub mod clock;
mod control;
mod counts;
mod culprits;
pub mod door;
mod durations;
mod header;
pub mod launcher;
mod node;
mod ring;
mod segment;
mod slot;
mod text;
mod timer;
mod traffic;

pub use account::Account;
pub use control::{Control, Want};
pub use counts::{ATTRIBUTE_WORDS, Count, Counters, Counts, MAX_COUNTERS, Tally};
pub use culprits::BLAME_NANOS;
pub use header::{Area, Header, Loss, Note, PhaseRequest};
pub use node::{Binary, Kind, Node, Site};
pub use ring::{History, Ring};
pub use segment::{Allocate, Id, Link, Segment, Shared, UNIT};
pub use slot::{
    LastJoin, MAX_ACCOUNTS, MAX_TEAMS, MAX_THREADS, Occupant, Skip, Slot, State, Ticket,
};
pub use text::Text;
pub use timer::Timer;
pub use traffic::{Flow, Peers, Rank, Traffic};

/// The environment variable that names the folder.
pub const FOLDER_VARIABLE: &str = "PARADYN_AGENT";
/// The name of the [`Control`] file in the folder.
pub const CONTROL_FILE: &str = "control";
/// The agent's file name.
pub const LIBRARY: &str = "libparadyn-agent.so";

/// Opens the control file and each segment. Its last byte is the version of the layout.
const MAGIC: u64 = u64::from_le_bytes(*b"paradyn\x01");
