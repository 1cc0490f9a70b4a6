//! Preloads the real agent into real programs, and reads the segments that they leave.

#![allow(unsafe_code, reason = "the segments are mapped")]

mod annotations;
mod constructs;
mod host;
mod rig;
mod runtimes;
mod tasks;
mod unusual;
mod waits;
