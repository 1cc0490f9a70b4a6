//! The online computation, from events to what the daemon reads.

mod bench;
mod limits;
mod oracle;
mod random;
mod runtime;
mod shapes;
