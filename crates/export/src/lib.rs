//! A run's data in the formats of other tools. `docs/exports.md` describes them.
//!
//! A [`Format`] is blocking code that reads through a [`Job`], and so through the public API. It
//! holds one answer at a time. Where its output goes is its caller's business.

mod filter;
pub mod formats;
mod job;
mod reader;
mod stacks;
mod tidy;

use std::io::Write;
use std::path::Path;

pub use anyhow::Result;
pub use filter::{Filter, Phases};
pub use job::{Job, Part};

/// Where a file's bytes go. It is buffered.
pub type Out<'a> = dyn Write + Send + 'a;

/// One choice of `export --format`.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// Its name on the command line.
    pub name: &'static str,
    /// One line for `--help`.
    pub about: &'static str,
    /// What writes it.
    pub writer: Writer,
}

/// Writes an export.
#[derive(Clone, Copy, Debug)]
pub enum Writer {
    /// Into one file.
    File(fn(&Job, &mut Out) -> Result<()>),
    /// Into a folder.
    Folder {
        /// Fills an empty one.
        write: fn(&Job, &Path) -> Result<()>,
        /// Whether it makes files of this name. A folder with others is never replaced.
        owns: fn(&str) -> bool,
    },
}
