//! Connections to a front end: a Unix socket on its own host, and TLS with a token from any other.

use std::io;
use std::path::Path;
use std::time::Duration;

use futures_util::future::select_ok;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};
use tonic::metadata::AsciiMetadataValue;
use tonic::service::Interceptor;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};
use tonic::{Request, Status};

use crate::contact::{CERTIFIED_NAME, Contact};

/// The header of a request over TCP that holds `Bearer TOKEN`.
pub const TOKEN_HEADER: &str = "authorization";
/// Each of a front end's addresses is tried this much later than the one before.
const STAGGER: Duration = Duration::from_millis(100);
/// How long one address may take, the handshake included.
const DIAL_PATIENCE: Duration = Duration::from_secs(4);

/// A channel to a front end. It never reconnects: a new front end at the same place is another run.
pub type Connection = InterceptedService<Channel, Bearer>;

/// Puts the token, if there is one, into each request.
#[derive(Clone, Debug)]
pub struct Bearer(Option<AsciiMetadataValue>);

impl Interceptor for Bearer {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        self.0.iter().for_each(|it| drop(request.metadata_mut().insert(TOKEN_HEADER, it.clone())));
        Ok(request)
    }
}

/// How a TCP connection that has gone silent is noticed.
#[derive(Clone, Copy, Debug)]
pub struct Keepalive {
    /// The silence after which the other end is pinged.
    pub interval: Duration,
    /// How long it then has to answer.
    pub timeout: Duration,
}

impl Keepalive {
    /// Between a daemon and its front end, where a false alarm costs only a new connection.
    pub const DAEMON: Self =
        Self { interval: Duration::from_secs(1), timeout: Duration::from_secs(4) };
    /// For a client, which waits out a busy front end.
    pub const CLIENT: Self =
        Self { interval: Duration::from_secs(10), timeout: Duration::from_secs(30) };
}

/// A front end that cannot be reached.
#[derive(Debug, thiserror::Error)]
#[error("cannot reach the front end at {place}: {cause}")]
pub struct DialError {
    place: String,
    cause: String,
}

/// Whether the other end of `stream` runs as this process's user. Both ends check, so a socket
/// that is reachable by mistake still gives nothing away.
pub fn is_own(stream: &UnixStream) -> bool {
    stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw())
}

/// Connects to the front end that listens on `socket`.
pub async fn dial(socket: &Path) -> Result<Connection, DialError> {
    let connect = async {
        let stream = UnixStream::connect(socket).await?;
        if !is_own(&stream) {
            return Err(io::Error::other("it belongs to another user"));
        }
        channel_over(stream).await
    };
    let failed = |cause: io::Error| DialError {
        place: socket.display().to_string(),
        cause: cause.to_string(),
    };
    connect.await.map_err(failed)
}

/// A connection over a stream that is already open.
pub async fn channel_over(stream: UnixStream) -> io::Result<Connection> {
    let channel = over(stream, Endpoint::from_static("http://localhost")).await?;
    Ok(InterceptedService::new(channel, Bearer(None)))
}

/// Connects to whichever address of `contact` first proves that it has the certificate. No other
/// sees the token.
pub(crate) async fn dial_tcp(contact: &Contact, alive: Keepalive) -> Result<Connection, DialError> {
    let failed = |cause: String| DialError { place: contact.address(), cause };
    let damaged = || failed(format!("{} is damaged", contact.path.display()));
    let mut token: AsciiMetadataValue =
        format!("Bearer {}", contact.token.0).parse().map_err(|_| damaged())?;
    token.set_sensitive(true);
    let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(&contact.certificate));
    let endpoint = (Endpoint::from_static("https://localhost"))
        .tls_config(tls.domain_name(CERTIFIED_NAME))
        .map_err(|_| damaged())?
        .http2_keep_alive_interval(alive.interval)
        .keep_alive_timeout(alive.timeout);

    let causes = std::sync::Mutex::new(Vec::new());
    let attempt = async |address: &str, turn: u32| {
        tokio::time::sleep(STAGGER * turn).await;
        let connect = async {
            let stream = TcpStream::connect((address, contact.port)).await?;
            stream.set_nodelay(true)?;
            over(stream, endpoint.clone()).await
        };
        let outcome = tokio::time::timeout(DIAL_PATIENCE, connect).await;
        outcome.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into())).map_err(|cause| {
            causes.lock().into_iter().for_each(|mut all| all.push(format!("{address}: {cause}")));
        })
    };
    if contact.addresses.is_empty() {
        return Err(damaged());
    }
    let attempts = contact.addresses.iter().zip(0..).map(|(at, turn)| Box::pin(attempt(at, turn)));
    let channel = select_ok(attempts).await.map(|(channel, _)| channel);
    let causes = causes.into_inner().unwrap_or_default().join("; ");
    let channel = channel.map_err(|()| {
        failed(format!("{causes}. It may have been killed, or a firewall may be in the way"))
    })?;
    Ok(InterceptedService::new(channel, Bearer(Some(token))))
}

async fn over<S>(stream: S, endpoint: Endpoint) -> io::Result<Channel>
where
    S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
{
    let mut stream = Some(TokioIo::new(stream));
    let connector = tower::service_fn(move |_| {
        std::future::ready(stream.take().ok_or(io::Error::from(io::ErrorKind::NotConnected)))
    });
    endpoint.connect_with_connector(connector).await.map_err(|error| {
        // tonic's own text is only "transport error".
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
        io::Error::other(causes.last().map(ToString::to_string).unwrap_or_default())
    })
}
