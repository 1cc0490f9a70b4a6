//! The front end's TCP port, with the certificate and the token that are made for one run.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::BoxFuture;
use futures_util::{Stream, stream};
use paradyn_api::contact::{self, CERTIFIED_NAME, Contact};
use paradyn_api::{Keepalive, TOKEN_HEADER, pb};
use rcgen::{CertifiedKey, KeyPair};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use subtle::ConstantTimeEq;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tonic::service::{InterceptorLayer, Routes};
use tonic::transport::{Identity, Server, ServerTlsConfig};
use tonic::{Request, Status};

use crate::listen::Listen;
use crate::view::say;

/// Every node of a large job dials at once.
const BACKLOG: u32 = 4096;
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);
/// After a failed accept, which is most often for lack of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const COMPLAINTS_PERIOD: Duration = Duration::from_secs(2);
/// A thousand nodes have the same trouble. This many are heard.
const MOST_COMPLAINTS: usize = 4;

/// An open port. Its contact file is removed when this is dropped.
pub struct Network {
    contact: Arc<Contact>,
    /// The complaints that have been passed on.
    said: Arc<std::sync::Mutex<Vec<String>>>,
}

impl Network {
    /// Serves `routes` to those who have the token, until `closed` comes. Also returns the server.
    pub fn open(
        listen: &Listen,
        name: &str,
        routes: Routes,
        closed: BoxFuture<'static, ()>,
    ) -> Result<(Self, BoxFuture<'static, Result<(), tonic::transport::Error>>)> {
        let Bound { listener, addresses, port, certified } = bind(listen)?;
        let (host, pid) = (contact::host_name(), std::process::id());
        let file = listen.file.clone().unwrap_or_else(|| format!("{name}@{host}.{pid}"));
        let contact = Contact {
            name: name.to_owned(),
            host,
            pid,
            job: paradyn_launch::cluster::batch_job(),
            addresses,
            port,
            certificate: certified.cert.pem(),
            token: crate::http::new_token()?,
            path: contact::path_for(&file)?,
        };
        let identity =
            Identity::from_pem(&contact.certificate, certified.signing_key.serialize_pem());
        let expected = format!("Bearer {}", contact.token.0);
        let server = Server::builder()
            .tls_config(ServerTlsConfig::new().identity(identity).timeout(HANDSHAKE_PATIENCE))?
            .http2_keepalive_interval(Some(Keepalive::DAEMON.interval))
            .http2_keepalive_timeout(Some(Keepalive::DAEMON.timeout))
            .layer(InterceptorLayer::new(move |request| admit(request, &expected)))
            .add_routes(routes)
            .serve_with_incoming_shutdown(connections(listener), closed);
        contact.publish()?;
        // One descriptor for each node.
        let most = getrlimit(Resource::Nofile).maximum;
        setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }).ok();

        let network = Self { contact: Arc::new(contact), said: Arc::default() };
        let (contact, said) = (Arc::downgrade(&network.contact), network.said.clone());
        // On a thread of its own, since the home folder can hang.
        std::thread::spawn(move || {
            while contact.upgrade().inspect(|contact| pass_on_complaints(contact, &said)).is_some()
            {
                std::thread::sleep(COMPLAINTS_PERIOD);
            }
        });
        Ok((network, Box::pin(server)))
    }

    /// How it is reached.
    pub fn contact(&self) -> &Contact {
        &self.contact
    }

    /// The same for other tools.
    pub fn port(&self) -> pb::Port {
        let it = &self.contact;
        describe(&it.addresses, it.port, &it.certificate_file(), &it.token_file())
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        pass_on_complaints(&self.contact, &self.said);
        self.contact.withdraw();
    }
}

fn pass_on_complaints(contact: &Contact, said: &std::sync::Mutex<Vec<String>>) {
    for complaint in contact.complaints() {
        if let Ok(mut said) = said.lock()
            && said.len() < MOST_COMPLAINTS
            && !said.contains(&complaint)
        {
            say(&format!("the daemon on {complaint}"));
            said.push(complaint);
        }
    }
}

fn admit(request: Request<()>, expected: &str) -> Result<Request<()>, Status> {
    let given = request.metadata().get(TOKEN_HEADER).map_or(&[][..], |token| token.as_bytes());
    match given.ct_eq(expected.as_bytes()).into() {
        true => Ok(request),
        false => Err(Status::unauthenticated("the token is missing, or is not this run's")),
    }
}

/// A port that has been taken.
pub struct Bound {
    pub listener: TcpListener,
    /// The hosts to dial, the likeliest first.
    pub addresses: Vec<String>,
    pub port: u16,
    /// Made for it alone.
    pub certified: CertifiedKey<KeyPair>,
}

pub fn bind(listen: &Listen) -> Result<Bound> {
    let (listener, addresses) = listen_at(listen)?;
    // `localhost` is the near end of an ssh tunnel.
    let usual = [CERTIFIED_NAME, "localhost", "127.0.0.1"].map(String::from);
    let own = addresses.iter().chain(&listen.host).filter(|name| name.is_ascii()).cloned();
    // With the library's own choice, P-384, handshakes take most of the time of a large job's start.
    let signing_key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let names = rcgen::CertificateParams::new(Vec::from_iter(usual.into_iter().chain(own)))?;
    let certified = CertifiedKey { cert: names.self_signed(&signing_key)?, signing_key };
    Ok(Bound { port: listener.local_addr()?.port(), listener, addresses, certified })
}

pub fn describe(hosts: &[String], port: u16, certificate: &Path, token: &Path) -> pb::Port {
    let address = |host: &String| match host.parse() {
        Ok(ip) => SocketAddr::new(ip, port).to_string(),
        Err(_) => format!("{host}:{port}"),
    };
    pb::Port {
        addresses: hosts.iter().map(address).collect(),
        certificate_file: certificate.display().to_string(),
        token_file: token.display().to_string(),
    }
}

/// Also returns the addresses to dial.
fn listen_at(listen: &Listen) -> Result<(TcpListener, Vec<String>)> {
    let own = own_addresses();
    let address = match &listen.host {
        Some(host) => ((host.as_str(), listen.port).to_socket_addrs().ok())
            .and_then(|mut found| found.next())
            .with_context(|| format!("cannot listen at `{host}`: there is no such host"))?,
        None if !own.is_empty() && own.iter().all(IpAddr::is_ipv6) => {
            (Ipv6Addr::UNSPECIFIED, listen.port).into()
        }
        None => SocketAddr::from((Ipv4Addr::UNSPECIFIED, listen.port)),
    };
    let open = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    let listener = open().with_context(|| format!("cannot listen at {address}"))?;
    if !address.ip().is_unspecified() {
        return Ok((listener, vec![address.ip().to_string()]));
    }
    let alike = own.iter().filter(|ip| ip.is_ipv4() || address.is_ipv6());
    let mut addresses = Vec::from_iter(alike.map(IpAddr::to_string));
    addresses.push(if addresses.is_empty() {
        "localhost".to_owned()
    } else {
        contact::host_name()
    });
    Ok((listener, addresses))
}

/// The addresses at which other nodes may reach this one. Bridges for containers come last.
pub fn own_addresses() -> Vec<IpAddr> {
    let mut interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    interfaces.retain(|it| !it.is_loopback() && !it.is_link_local());
    let is_bridge =
        |name: &str| ["docker", "virbr", "br-", "cni"].iter().any(|it| name.starts_with(it));
    interfaces.sort_by_key(|it| (is_bridge(&it.name), it.ip().is_ipv6()));
    interfaces.iter().map(|it| it.ip()).collect()
}

/// No failure ends it.
fn connections(listener: TcpListener) -> impl Stream<Item = std::io::Result<TcpStream>> {
    stream::unfold(listener, |listener| async {
        loop {
            match listener.accept().await {
                Ok((stream, _)) if stream.set_nodelay(true).is_ok() => {
                    return Some((Ok(stream), listener));
                }
                _ => tokio::time::sleep(ACCEPT_PAUSE).await,
            }
        }
    })
}
