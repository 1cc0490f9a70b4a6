//! The gRPC contract in Rust: generated code, conversion to and from the model, the client, and
//! how to find a front end. It holds no policy.

mod client;
pub mod contact;
pub mod locate;
mod pages;
mod place;
mod transport;
mod wire;

pub use client::{Answers, Client, ClientError, Watch};
pub use pages::{PAGE_BYTES, Paged};
pub use place::Place;
pub use transport::{Connection, DialError, Keepalive, TOKEN_HEADER, channel_over, dial, is_own};
pub use wire::{WireError, refuse, required};

/// The version of the daemon service that this build speaks.
pub const PROTOCOL: u32 = 1;

/// The files of `proto/` with their comments, as an encoded `FileDescriptorSet`.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors"));

/// The code generated from `proto/`.
#[allow(missing_docs, clippy::all)]
pub mod pb {
    tonic::include_proto!("paradyn.v1");
}
