//! The saved file of a run: one SQLite database, written as the run goes.
//!
//! `docs/archive.md` describes the format. All SQL is in `schema.sql`, `write.rs`, `read.rs`,
//! `instances.rs`, `recordings.rs` and `diagnosis.rs`.

mod changes;
mod columns;
mod diagnosis;
mod error;
mod file;
mod instances;
mod packed;
mod read;
mod recordings;
mod write;

pub use changes::{Changes, Ledger};
pub use error::ArchiveError;
pub use file::{Existing, check_file, create_file, create_numbered, move_file};
pub use read::Archive;
pub use write::{Writer, to_bytes};

/// The version of the format that this build writes, and the newest that it reads.
pub const FORMAT_VERSION: i32 = 1;

/// Marks a SQLite file as ours: `PDYN` in ASCII.
const APPLICATION_ID: i32 = 0x5044_594E;
