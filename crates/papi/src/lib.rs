//! The site's PAPI, of version 6 or 7. `docs/counters.md` says how it is used.
//!
//! For events of a thread, PAPI only does the naming: [`Papi::resolve`] gives what to ask of the
//! kernel, which can then count any thread, and each event on its own. Events of node-wide
//! components are read through PAPI, by a [`NodeReader`].

#![allow(unsafe_code, reason = "it calls two C libraries")]

mod abi;
mod error;
mod event;
mod formula;
mod library;
mod listing;
mod node;
mod pfm;
mod table;

pub use error::PapiError;
pub use event::{Event, NodeEvent, Term};
pub use library::Papi;
pub use listing::Listed;
pub use node::NodeReader;
pub use pfm::Encoding;
pub use table::LIBRARY_VARIABLE;
