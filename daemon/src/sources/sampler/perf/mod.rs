//! The kernel's perf events. Nothing outside this module knows their system calls or layouts.

mod error;
mod event;
mod record;
mod ring;

pub use self::error::PerfError;
pub use self::event::{Event, Settings, online_cpus};
pub use self::record::{Record, Sample};
pub use self::ring::Rings;
