//! Jobs that may span nodes: noticing one, and getting the agent's variables through its launcher.

mod command;
mod export;
mod task;

pub use command::{batch_job, is_launcher, is_proxy, main_program, may_span_nodes};
pub(crate) use export::{amend_preloads, through_launchers};
pub(crate) use task::ask_for_a_look;
pub use task::{Step, is_member};
