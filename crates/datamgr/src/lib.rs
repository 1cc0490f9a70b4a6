//! The data manager: who wants which pair, what daemons are asked for, and where their data goes.
//!
//! Events come in as calls on a [`DataManager`], each with the time at which it happened. What must
//! be done about them comes out as [`Effect`]s. Nothing here does I/O or reads a clock.
//!
//! | file | its question |
//! | --- | --- |
//! | `requests` | What do users ask for? |
//! | `holders` | Who holds an instance, and with which flags? |
//! | `instance` | What follows from that: is it collected, and what is kept? |
//! | `recordings` | Which histograms does a reading go into? |
//! | `daemons`, `intake`, `rows` | Who reports, and what did they say? |
//! | `tools` | What do users report themselves? |
//! | `publish` | What are subscribers told? |
//! | `manager`, `timeline` | What happens as time and phases pass? |

mod daemons;
mod effect;
mod holders;
mod instance;
mod instances;
mod intake;
mod manager;
mod nodes;
mod publish;
mod recordings;
mod requests;
mod rows;
mod scale;
mod store;
mod timeline;
mod tools;

pub use daemons::DaemonId;
pub use effect::{Effect, Ticket};
pub use manager::DataManager;
pub use requests::RequestError;
pub use tools::{Pushed, ToolError};
