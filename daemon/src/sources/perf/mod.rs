//! The kernel's perf events. Nothing outside this module knows their system calls or layouts.

mod bell;
mod counter;
mod error;
mod event;
mod exits;
mod record;
mod ring;

pub use self::bell::Bell;
pub use self::counter::{Begin, CountError, Counter, attribute_words};
pub use self::error::PerfError;
pub use self::event::{Event, Settings, Trigger, online_cpus};
pub use self::exits::Exits;
pub use self::record::{Record, Sample};
pub use self::ring::Rings;
