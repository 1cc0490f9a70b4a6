//! Connections between processes of one user on one host.

use std::io;
use std::path::{Path, PathBuf};

use hyper_util::rt::TokioIo;
use tokio::net::UnixStream;
use tonic::transport::{Channel, Endpoint};

/// A front end that cannot be reached.
#[derive(Debug, thiserror::Error)]
#[error("cannot reach the front end at {}: {cause}", socket.display())]
pub struct DialError {
    socket: PathBuf,
    cause: io::Error,
}

/// Whether the other end of `stream` runs as this process's user. Both ends check, so a socket
/// that is reachable by mistake still gives nothing away.
pub fn is_own(stream: &UnixStream) -> bool {
    stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw())
}

/// Connects to the front end that listens on `socket`.
pub async fn dial(socket: &Path) -> Result<Channel, DialError> {
    let connect = async {
        let stream = UnixStream::connect(socket).await?;
        if !is_own(&stream) {
            return Err(io::Error::other("it belongs to another user"));
        }
        channel_over(stream).await
    };
    connect.await.map_err(|cause| DialError { socket: socket.to_owned(), cause })
}

/// A channel over a stream that is already open. It never reconnects: a new front end under the
/// same name is another run.
pub async fn channel_over(stream: UnixStream) -> io::Result<Channel> {
    let mut stream = Some(TokioIo::new(stream));
    let connector = tower::service_fn(move |_| {
        std::future::ready(stream.take().ok_or(io::Error::from(io::ErrorKind::NotConnected)))
    });
    let endpoint = Endpoint::from_static("http://localhost");
    endpoint.connect_with_connector(connector).await.map_err(io::Error::other)
}
