//! The server: the data manager behind sockets, a clock and an archive.

mod archiver;
mod attendance;
mod client_service;
mod daemon_service;
mod front_end;
mod hub;
mod network;
mod new_archive;
mod signals;
mod subscriber;
mod survey;
mod warnings;

use std::sync::Mutex;

use paradyn_api::pb::client_service_server::ClientServiceServer;
use paradyn_archive::Archive;
use tokio::net::UnixStream;
use tonic::transport::Server;

use client_service::Served;
pub use front_end::{Ending, FrontEnd, Saved};

/// Answers the client at the other end of `stream` from `archive`, in the background.
pub fn serve_archive(archive: Archive, stream: UnixStream) {
    let service = ClientServiceServer::new(Served::Saved(Box::new(Mutex::new(archive))));
    let incoming = tokio_stream::once(Ok::<_, std::io::Error>(stream));
    tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
}
