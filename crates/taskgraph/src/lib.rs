//! Work, span and critical path of a task graph, worked out as it runs.
//!
//! [`online`] runs inside the measured program and writes to [`shared`] memory; both do without
//! the standard library. The rest reads that memory and presents what it held.

#![cfg_attr(not(feature = "std"), no_std)]

pub mod online;
mod path;
mod record;
mod ring;
pub mod shared;
mod word;

#[cfg(feature = "std")]
mod counts;
#[cfg(feature = "std")]
pub mod dot;
#[cfg(feature = "std")]
pub mod job;
#[cfg(feature = "std")]
pub mod kept;
#[cfg(feature = "std")]
pub mod reader;
#[cfg(feature = "std")]
pub mod table;
