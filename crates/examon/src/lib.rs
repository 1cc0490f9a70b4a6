//! Hears a node's Examon sensors, and turns them into amounts and levels over time.
//!
//! A [`Listener`] passes what the broker sends to a [`Station`], which decodes it for its
//! [`Meter`]s. Only the listener does I/O or reads a clock.

mod clock;
mod listener;
mod message;
mod meter;
mod register;
mod station;
mod tls;
mod track;
mod units;

pub use clock::Arrival;
pub use listener::{Link, Listener, Shared};
pub use meter::{Meter, Piece};
pub use register::{Raw, Register};
pub use station::{Counts, Heard, Station, Target};
pub use tls::{TlsError, check_tls};
pub use track::{Sample, Shape};
pub use units::has_fixed_dram_unit;
