//! The Performance Consultant: a search over hypothesis, focus and time. `docs/consultant.md`
//! explains it.
//!
//! It does no I/O and reads no clock. Its host, an ordinary client of the front end, asks its
//! [`Consultant::questions`], hands it the answers, and carries out the [`Step`] that it returns.

mod blame;
mod budget;
mod code;
mod consultant;
mod episode;
mod graph;
mod history;
mod holdings;
mod hypotheses;
mod hypothesis;
mod place;
mod search;
pub mod settings;
mod signal;
mod team;
mod waits;
mod window;
mod words;

pub use consultant::{Consultant, Round, Step};
pub use holdings::Change;
pub use settings::Settings;
