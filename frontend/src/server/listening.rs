//! Where a front end takes gRPC calls: its socket, and perhaps a port.

use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::OptionFuture;
use paradyn_api::contact::Contact;
use paradyn_api::locate::{Folder, LocateError};
use paradyn_api::pb::client_service_server::{self, ClientServiceServer};
use paradyn_api::pb::daemon_service_server::{self, DaemonServiceServer};
use paradyn_api::{DESCRIPTORS, pb};
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::UnixListenerStream;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;
use tonic_reflection::pb::{v1, v1alpha};

use super::authority::Mended;
use super::client_service::Served;
use super::daemon_service::Daemons;
use super::network::Network;
use crate::listen::Listen;
use crate::plan::Name;
use crate::view::say;

/// How long clients get for their last answers.
const CLIENT_PATIENCE: Duration = Duration::from_millis(500);
/// A breakdown's last reading has every row.
const MAX_BATCH_BYTES: usize = 256 << 20;
/// A diagnosis has the findings of every phase.
const MAX_REQUEST_BYTES: usize = 64 << 20;

/// A name that has been taken, with its socket.
pub struct Claim {
    pub name: String,
    listener: UnixListener,
    socket: Socket,
}

/// A socket's file, which is removed when this is dropped.
struct Socket(PathBuf);

impl Drop for Socket {
    fn drop(&mut self) {
        std::fs::remove_file(&self.0).ok();
    }
}

impl Claim {
    pub fn take(wanted: &Name) -> Result<Self> {
        let folder = Folder::of_user()?;
        let (Name::Chosen(stem) | Name::After(stem)) = wanted;
        let (mut name, mut number) = (stem.clone(), 1);
        loop {
            match (folder.claim(&name), wanted) {
                (Err(LocateError::Taken(_)), Name::After(_)) => {
                    number += 1;
                    name = format!("{stem}.{number}");
                }
                (claimed, _) => {
                    let (listener, socket) = claimed?;
                    return Ok(Self { name, listener, socket: Socket(socket) });
                }
            }
        }
    }
}

/// A server at work.
pub struct Listening {
    pub name: String,
    pub access: pb::Access,
    socket: Socket,
    network: Option<Network>,
    health: HealthReporter,
    closing: watch::Sender<()>,
    server: JoinHandle<()>,
}

impl Listening {
    /// Serves on the socket and, if there is to be one and it can be had, on a port. `prometheus`
    /// is only for telling clients of.
    pub async fn start(
        Claim { name, listener, socket }: Claim,
        served: Served,
        listen: Option<&Listen>,
        prometheus: Option<pb::Port>,
    ) -> Result<Self> {
        listener.set_nonblocking(true)?;
        let own = UnixListenerStream::new(tokio::net::UnixListener::from_std(listener)?)
            .filter(|stream| stream.as_ref().map_or(true, paradyn_api::is_own))
            .map(|stream| stream.map(Mended::new));
        let (served, closing) = (Arc::new(served), watch::Sender::new(()));
        let closed = || {
            let mut closing = closing.subscribe();
            Box::pin(async move { drop(closing.changed().await) })
        };
        let (routes, health) = routes(&served)?;
        let opened = listen.map(|listen| Network::open(listen, &name, routes.clone(), closed()));
        let (network, remote) = match opened.transpose() {
            Err(error) if listen.is_some_and(|listen| listen.is_optional) => {
                say(&format!("{error:#}. Only this node is measured"));
                (None, None)
            }
            opened => opened?.unzip(),
        };
        let contact = network.as_ref().map(Network::contact);
        let access = pb::Access {
            socket: socket.0.display().to_string(),
            tls: network.as_ref().map(Network::port),
            contact_file: contact.map(|it| it.path.display().to_string()).unwrap_or_default(),
            prometheus,
        };
        served.access.get_or_init(|| access.clone());

        let local =
            Server::builder().add_routes(routes).serve_with_incoming_shutdown(own, closed());
        let server = tokio::spawn(async {
            let (local, remote) = tokio::join!(local, OptionFuture::from(remote));
            if let Err(error) = local.and(remote.unwrap_or(Ok(()))) {
                say(&format!("the front end stopped taking connections: {error}"));
            }
        });
        let listening = Self { name, access, socket, network, health, closing, server };
        listening.set_health(ServingStatus::Serving).await;
        Ok(listening)
    }

    pub fn socket(&self) -> &Path {
        &self.socket.0
    }

    /// How other nodes reach it, if they can.
    pub fn contact(&self) -> Option<&Contact> {
        self.network.as_ref().map(Network::contact)
    }

    pub async fn set_health(&self, status: ServingStatus) {
        for service in ["", client_service_server::SERVICE_NAME] {
            self.health.set_service_status(service, status).await;
        }
    }

    /// Gives up the name at once. The future gives calls a moment to end.
    pub fn close(self) -> impl Future<Output = ()> {
        let Self { socket, network, closing, server, .. } = self;
        drop((socket, network, closing));
        async { drop(tokio::time::timeout(CLIENT_PATIENCE, server).await) }
    }
}

fn routes(served: &Arc<Served>) -> Result<(Routes, HealthReporter)> {
    let clients = ClientServiceServer::from_arc(served.clone());
    let (reporter, health) = tonic_health::server::health_reporter();
    let mut routes =
        Routes::new(clients.max_decoding_message_size(MAX_REQUEST_BYTES)).add_service(health);
    let mut names = vec![
        client_service_server::SERVICE_NAME,
        tonic_health::pb::health_server::SERVICE_NAME,
        v1::server_reflection_server::SERVICE_NAME,
        v1alpha::server_reflection_server::SERVICE_NAME,
    ];
    if let Ok(hub) = served.live() {
        let daemons = DaemonServiceServer::new(Daemons(hub.clone()));
        routes = routes.add_service(daemons.max_decoding_message_size(MAX_BATCH_BYTES));
        names.push(daemon_service_server::SERVICE_NAME);
    }
    let reflection = || {
        let health = tonic_health::pb::FILE_DESCRIPTOR_SET;
        let sets = [DESCRIPTORS, health, v1::FILE_DESCRIPTOR_SET, v1alpha::FILE_DESCRIPTOR_SET];
        let builder = tonic_reflection::server::Builder::configure();
        let builder =
            sets.iter().fold(builder, |it, set| it.register_encoded_file_descriptor_set(set));
        names.iter().fold(builder, |it, &name| it.with_service_name(name))
    };
    let routes =
        routes.add_service(reflection().build_v1()?).add_service(reflection().build_v1alpha()?);
    Ok((routes, reporter))
}
