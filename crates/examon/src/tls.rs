//! TLS to the broker.
//!
//! The client library's own TLS brings in an outdated certificate parser, and it takes no stream
//! from outside. So it talks through a socket of this process, which is piped into ours.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use paradyn_model::settings::Tls;
use tokio::net::{TcpStream, UnixListener};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore};
use tokio_rustls::{TlsConnector, client::TlsStream};

/// Settings that no connection can be made with.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum TlsError {
    #[error("the file of authorities holds no certificate in PEM")]
    NoAuthority,
    #[error("the certificate file holds no certificate in PEM")]
    NoCertificate,
    #[error("the key file holds no unencrypted private key in PEM")]
    NoKey,
    #[error("the certificate and its key cannot be used: {0}")]
    Unusable(#[from] rustls::Error),
}

/// Checks that `tls` can be used.
pub fn check_tls(tls: &Tls) -> Result<(), TlsError> {
    config(tls).map(drop)
}

fn config(Tls { authorities, certificate, key }: &Tls) -> Result<ClientConfig, TlsError> {
    let parse =
        |pem: &str| Vec::from_iter(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
    let mut roots = RootCertStore::empty();
    if authorities.is_empty() {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    } else if roots.add_parsable_certificates(parse(authorities)).0 == 0 {
        return Err(TlsError::NoAuthority);
    }
    #[allow(deprecated, reason = "a program has one provider, and gRPC's is ring")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider);
    let builder = builder.with_safe_default_protocol_versions()?.with_root_certificates(roots);
    if certificate.is_empty() {
        return Ok(builder.with_no_client_auth());
    }
    let chain = Some(parse(certificate)).filter(|chain| !chain.is_empty());
    let key = PrivateKeyDer::from_pem_slice(key.0.as_bytes()).map_err(|_| TlsError::NoKey)?;
    Ok(builder.with_client_auth_cert(chain.ok_or(TlsError::NoCertificate)?, key)?)
}

/// A secured connection to the broker, and the socket that leads into it.
pub(crate) struct Tunnel {
    /// The socket's abstract name.
    pub entrance: String,
    listener: UnixListener,
    broker: TlsStream<TcpStream>,
}

impl Tunnel {
    pub async fn open(host: &str, port: u16, tls: &Tls) -> io::Result<Self> {
        let connector = TlsConnector::from(Arc::new(config(tls).map_err(io::Error::other)?));
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let broker = connector.connect(name, TcpStream::connect((host, port)).await?).await?;
        let entrance = format!("\0paradyn-examon-{:032x}", fastrand::u128(..));
        Ok(Self { listener: UnixListener::bind(&entrance)?, entrance, broker })
    }

    /// Carries the traffic of this process, and of no other, until either side ends.
    pub async fn carry(mut self) -> io::Result<Infallible> {
        loop {
            let (mut client, _) = self.listener.accept().await?;
            if client.peer_cred()?.pid() == Some(std::process::id() as i32) {
                tokio::io::copy_bidirectional(&mut client, &mut self.broker).await?;
                return Err(io::ErrorKind::ConnectionAborted.into());
            }
        }
    }
}
