//! HTTP for the programs that speak no gRPC: plain on loopback, or with TLS. Others can connect
//! too, so whatever tells of the run needs a token, and no visitor can use up the process.

mod guard;
mod secret;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use paradyn_api::contact::Token;
use rcgen::{CertifiedKey, KeyPair};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

pub use secret::{SecretFile, new_token};

/// More wait in the kernel's queue, where they take none of our descriptors.
const MOST_CONNECTIONS: usize = 64;
/// A connection that sends no request for this long is closed.
const IDLE: Duration = Duration::from_secs(10);
/// After a failed accept, which is most often for lack of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// A port, and the token that opens it.
pub struct Site {
    listener: std::net::TcpListener,
    address: SocketAddr,
    token: Token,
    tls: Option<TlsAcceptor>,
}

impl Site {
    /// Takes `port`, or with 0 any that is free. It needs no runtime, and answers nobody yet.
    pub fn open(port: u16) -> Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .with_context(|| format!("cannot listen at 127.0.0.1:{port}"))?;
        listener.set_nonblocking(true)?;
        Ok(Self { address: listener.local_addr()?, listener, token: new_token()?, tls: None })
    }

    /// A site that may be asked for by any name, since it proves who it is.
    #[allow(deprecated, reason = "`ring` is the one provider, which tonic uses too")]
    pub fn with_tls(listener: std::net::TcpListener, own: &CertifiedKey<KeyPair>) -> Result<Self> {
        let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
        let config = ServerConfig::builder_with_provider(ring::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth();
        let tls =
            Some(Arc::new(config.with_single_cert(vec![own.cert.der().clone()], key)?).into());
        Ok(Self { address: listener.local_addr()?, listener, token: new_token()?, tls })
    }

    /// Always give users this and not `localhost`, which may be `::1`, where another can listen.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn token(&self) -> &Token {
        &self.token
    }

    /// Serves `open` to anyone on this host, and `guarded` to those who send
    /// `Authorization: Bearer TOKEN`. It ends only when it is dropped, with all its connections.
    pub async fn serve(self, open: Router, guarded: Router) -> Result<()> {
        let listener = TcpListener::from_std(self.listener)?;
        let guarded = guarded.route_layer(from_fn_with_state(self.token, guard::with_token));
        let routes = match self.tls {
            Some(_) => open.merge(guarded),
            None => open.merge(guarded).layer(from_fn(guard::from_here)),
        };
        let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        let mut connections = tokio::task::JoinSet::new();
        loop {
            let place = places.clone().acquire_owned().await?;
            while connections.try_join_next().is_some() {}
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            stream.set_nodelay(true).ok();
            let (routes, tls) = (routes.clone(), self.tls.clone());
            connections.spawn(async move {
                match tls {
                    Some(tls) => match tokio::time::timeout(IDLE, tls.accept(stream)).await {
                        Ok(Ok(stream)) => answer(stream, routes).await,
                        _ => tracing::debug!("a visitor did not speak TLS"),
                    },
                    None => answer(stream, routes).await,
                }
                drop(place);
            });
        }
    }
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, routes: Router) {
    let connection = (http1::Builder::new().timer(TokioTimer::new()))
        .header_read_timeout(IDLE)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes));
    connection.await.ok();
}
