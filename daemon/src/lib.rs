//! The daemon: it follows one job on one node, and collects what its front end orders.
//!
//! One thread, the [`engine`], does all the measuring and waits for nobody. A second, the
//! [`link`], talks to the front end. Everything that can be measured is a [`source::Source`].

pub mod accounts;
pub mod agents;
mod binaries;
mod claim;
pub mod clock;
mod collections;
pub mod context;
pub mod engine;
pub mod job;
pub mod link;
mod machine;
mod outbox;
pub mod registry;
pub mod rows;
pub mod source;
pub mod sources;
