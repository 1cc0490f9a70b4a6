//! Folding histograms, breakdowns, and the combining of daemons' readings.
//!
//! A [`Combiner`] turns the readings of several daemons into [`Entry`]s. A [`Histogram`] spreads
//! entries over the buckets of its [`Grid`], and a [`Breakdown`] does so for many resources at
//! once. A [`Frontier`] says how far all of that can be trusted.
//!
//! Nothing here does I/O or reads a clock.

mod align;
mod breakdown;
mod bucket;
mod combiner;
mod frontier;
mod grid;
mod histogram;
mod row;
mod tallies;

pub use breakdown::{Breakdown, SERIES_BUCKETS, SERIES_ROWS};
pub use bucket::{Bucket, Entry, Kind};
pub use combiner::{Combiner, Step, rise};
pub use frontier::Frontier;
pub use grid::Grid;
pub use histogram::Histogram;
pub use row::BreakdownRow;
pub use tallies::{Marks, Tallies, percentiles};
