//! Starts a program under a daemon, or a daemon for a program that already runs.
//!
//! The program must not be able to tell: its descriptors, signals, limits, process group and
//! terminal are what they would be without us, as is its environment but for the [`agent`]'s
//! variables, and it outlives any of our processes.

#![allow(unsafe_code, reason = "fork, exec and signal handling have no safe interface")]

pub mod agent;
mod check;
mod child;
pub mod cluster;
pub mod control;
mod daemon;
mod error;
mod exit;
pub mod family;
mod helper;
mod inherited;
mod pipes;
mod reap;
mod signals;
mod supervisor;
mod survivors;
mod terminal;
mod witness;

pub use agent::check_agent;
pub use check::{check_pids, check_program};
pub use daemon::{Check, attach, find_daemon, probe, stay_with_the_job, survey};
pub use error::LaunchError;
pub use exit::Exit;
pub use helper::detached;
pub use inherited::was_ignored;
pub use supervisor::{Measuring, supervise};
pub use survivors::Survivors;
