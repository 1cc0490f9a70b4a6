//! Answers questions about a run. The data manager and the archive both offer a [`Store`], so that
//! a live run and a saved one are read by the same code.

mod derived;
mod labels;
mod listing;
mod lookup;
mod notes;
mod read;
mod spread;
mod store;
mod task_graphs;

pub use listing::list;
pub use notes::absent_resource;
pub use read::{QueryError, read};
pub use store::{Recording, Store, StoreError, Version};
pub use task_graphs::{KeptGraphs, task_graphs};
