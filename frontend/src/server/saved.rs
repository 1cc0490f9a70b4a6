//! Serving an archive, through the same service as a live run.

use std::sync::Arc;

use anyhow::Result;
use paradyn_api::pb;
use paradyn_api::pb::client_service_server::ClientServiceServer;
use paradyn_archive::Archive;
use tokio::net::UnixStream;
use tokio::sync::Notify;
use tonic::transport::Server;

use super::client_service::Served;
use super::listening::{Claim, Listening};
use super::signals::Signals;
use crate::listen::Listen;
use crate::plan::Name;

/// Answers the client at the other end of `stream` from `archive`, in the background.
pub fn serve_archive(archive: Archive, stream: UnixStream) {
    let service = ClientServiceServer::new(Served::saved(archive, None));
    let incoming = tokio_stream::once(Ok::<_, std::io::Error>(stream));
    tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
}

/// An archive that is served under a name, like a run.
pub struct ArchiveServer {
    listening: Listening,
    signals: Signals,
    stop: Arc<Notify>,
}

impl ArchiveServer {
    pub async fn start(archive: Archive, name: &Name, listen: Option<&Listen>) -> Result<Self> {
        let (signals, stop) = (Signals::catch()?, Arc::new(Notify::new()));
        let served = Served::saved(archive, Some(stop.clone()));
        let listening = Listening::start(Claim::take(name)?, served, listen, None).await?;
        Ok(Self { listening, signals, stop })
    }

    pub fn name(&self) -> &str {
        &self.listening.name
    }

    pub fn access(&self) -> &pb::Access {
        &self.listening.access
    }

    /// Serves until `end` or a signal has come, or a client says stop.
    pub async fn serve_until(mut self, end: impl Future<Output = ()>) {
        tokio::select! {
            () = end => {}
            () = self.signals.any() => {}
            () = self.stop.notified() => {}
        }
        self.listening.close().await;
    }
}
