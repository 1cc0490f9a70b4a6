//! A small front end on a Unix socket, which drives the real `paradynd`.
//!
//! ```ignore
//! let bench = Bench::new(User::Ordinary);
//! let front_end = bench.front_end(&["cpu", "cpu by Machine"]);
//! let output = bench.run(&front_end, &[&bench.compile("work", &["-O1"]), "spin", "200"]);
//! assert!(front_end.finished().total("cpu") >= 0.2);
//! ```

#![allow(dead_code, unused_imports, reason = "each test file uses a part of this")]

mod bench;
mod front_end;
mod heard;

pub use bench::{Bench, Running, User, eventually, has_ended, printed, signal};
pub use front_end::FrontEnd;
pub use heard::{Heard, Series};

/// How long anything may take before a test fails. Nothing waits for this long when all is well.
pub const PATIENCE: std::time::Duration = std::time::Duration::from_secs(90);
