//! What changed between two runs, and what of that is noise. `docs/diff.md` has the model.
//!
//! Put [`queries`] to each run, and give the answers to [`compare`]. No I/O happens here.

mod change;
mod figures;
mod matching;
mod noise;
mod run;

pub use change::{Change, Comparison, FindingChange, Kind, Verdict, compare};
pub use run::{Run, queries};
