//! The server: the data manager behind sockets, a clock and an archive.

mod archiver;
mod attendance;
mod authority;
mod client_service;
mod codes;
mod daemon_service;
mod front_end;
mod hub;
mod listening;
mod network;
mod new_archive;
mod prometheus;
mod read_many;
mod saved;
mod signals;
mod subscriber;
mod survey;
mod warnings;
mod watch;

pub use front_end::{Ending, FrontEnd, Saved};
pub use saved::{ArchiveServer, serve_archive};
pub use signals::Signals;
