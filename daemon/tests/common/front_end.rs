//! Serves one daemon, and gives it orders.

use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use paradyn_api::pb;
use paradyn_api::pb::daemon_message::Body as Up;
use paradyn_api::pb::daemon_service_server::{DaemonService, DaemonServiceServer};
use paradyn_api::pb::front_end_message::Body as Down;
use paradyn_model::batch::{Collect, Order};
use paradyn_model::{Catalog, Nanos, Tunables};
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::{UnboundedReceiverStream, UnixListenerStream};
use tonic::{Request, Response, Status, Streaming};

use super::{Heard, PATIENCE};

const PERIOD: Nanos = Nanos::from_millis(100);

type ToDaemon = mpsc::UnboundedSender<Result<pb::FrontEndMessage, Status>>;

/// A front end. Dropping it is like its death.
pub struct FrontEnd {
    socket: PathBuf,
    service: Service,
    server: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

#[derive(Clone)]
struct Service {
    start: Instant,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    heard: Heard,
    tunables: Tunables,
    daemon: Option<ToDaemon>,
    /// Orders for the welcome.
    early: Vec<Order>,
}

impl FrontEnd {
    pub(super) fn serve(listener: UnixListener, socket: PathBuf, pairs: &[&str]) -> Self {
        let service = Service { start: Instant::now(), state: Arc::default() };
        let mut front_end = Self { socket, service: service.clone(), server: None };
        pairs.iter().for_each(|pair| front_end.enable_every(pair, PERIOD));
        let (stop, stopped) = oneshot::channel();
        let serve = async move {
            listener.set_nonblocking(true).unwrap();
            let incoming = UnixListenerStream::new(listener.try_into().unwrap());
            let server = tonic::transport::Server::builder()
                .serve_with_incoming(DaemonServiceServer::new(service), incoming);
            tokio::select! { _ = server => {}, _ = stopped => {} }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        front_end.server = Some((stop, std::thread::spawn(move || runtime.block_on(serve))));
        front_end
    }

    pub fn socket(&self) -> &str {
        self.socket.to_str().unwrap()
    }

    /// Its clock.
    pub fn now(&self) -> Nanos {
        self.service.now()
    }

    /// Gives an order now, or in the welcome if no daemon has come yet.
    pub fn order(&self, order: Order) {
        let mut state = self.service.state();
        match &state.daemon {
            Some(daemon) => send(daemon, Down::Order(order.into())),
            None => state.early.push(order),
        }
    }

    /// Orders a collection without waiting for it.
    pub fn enable_every(&self, pair: &str, period: Nanos) {
        let pair: paradyn_model::Pair = pair.parse().unwrap();
        let id = self.service.state().heard.expect(pair.clone());
        let (tick, spell, trace) = Default::default();
        self.order(Order::Collect(Collect { id, pair, period, tick, spell, trace }));
    }

    /// Orders a collection, and waits until it has begun or been refused.
    pub fn enable(&self, pair: &str) -> Heard {
        self.enable_every(pair, PERIOD);
        self.begun()
    }

    /// Waits until a daemon has come, and every collection has begun or been refused.
    pub fn begun(&self) -> Heard {
        self.wait_for("the collections begin", |heard| {
            heard.batches > 0
                && heard.series.iter().all(|s| s.started.is_some() || s.refusal.is_some())
        })
    }

    /// Releases a collection, and waits for its last reading.
    pub fn release(&self, pair: &str) -> Heard {
        let id = self.service.state().heard.id(pair);
        self.order(Order::Release(id));
        self.wait_for("the collection ends", |heard| heard.of(pair).has_ended)
    }

    pub fn tune(&self, name: &str, value: f64) {
        self.service.state().tunables.set(name, value).unwrap();
        let tunables = self.service.state().tunables.clone();
        self.order(Order::Tune(tunables));
    }

    /// Waits for a reading of `pair` that was begun after this call.
    pub fn fresh(&self, pair: &str) -> Heard {
        let now = self.now();
        self.wait_for("fresh readings come", |heard| {
            heard.of(pair).readings.iter().filter(|(time, _)| *time > now).count() >= 2
        })
    }

    /// Waits for the daemon's last batch.
    pub fn finished(&self) -> Heard {
        self.wait_for("the last batch comes", |heard| heard.has_left)
    }

    /// Waits until `holds`, and fails if the daemon has broken the contract.
    #[track_caller]
    pub fn wait_for(&self, what: &str, holds: impl Fn(&Heard) -> bool) -> Heard {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let heard = self.service.state().heard.clone();
            assert_eq!(heard.faults, [""; 0]);
            if holds(&heard) {
                return heard;
            }
            let has_hope = !heard.has_left && Instant::now() < deadline;
            assert!(
                has_hope,
                "waited in vain until {what}: {:?} {:?}",
                heard.series, heard.sources
            );
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Takes in nothing while `meanwhile` runs, like a front end that has been stopped.
    pub fn frozen<T>(&self, meanwhile: impl FnOnce() -> T) -> T {
        let _blocks_the_server = self.service.state();
        meanwhile()
    }
}

impl Drop for FrontEnd {
    fn drop(&mut self) {
        if let Some((stop, server)) = self.server.take() {
            drop(stop);
            server.join().ok();
        }
    }
}

impl Service {
    fn now(&self) -> Nanos {
        self.start.elapsed().into()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    async fn converse(self, mut incoming: Streaming<pb::DaemonMessage>, daemon: ToDaemon) {
        let catalog = Catalog::standard();
        while let Ok(Some(pb::DaemonMessage { body: Some(body) })) = incoming.message().await {
            let mut state = self.state();
            match body {
                Up::Hello(hello) => {
                    state.heard.hello = Some(hello.try_into().unwrap());
                    let orders = state.early.drain(..).map(Into::into).collect();
                    send(&daemon, Down::Welcome(pb::Welcome { time: self.now().0, orders }));
                    state.daemon = Some(daemon.clone());
                }
                Up::ClockProbe(pb::ClockProbe { sent }) => {
                    state.heard.probes += 1;
                    send(&daemon, Down::ClockReply(pb::ClockReply { sent, time: self.now().0 }));
                }
                Up::Offer(_) => {}
                Up::Batch(batch) => state.heard.take_in(batch.try_into().unwrap(), &catalog),
            }
            if state.heard.has_left {
                break;
            }
        }
        self.state().daemon = None;
    }
}

fn send(daemon: &ToDaemon, body: Down) {
    daemon.send(Ok(pb::FrontEndMessage { body: Some(body) })).ok();
}

#[tonic::async_trait]
impl DaemonService for Service {
    type LinkStream = UnboundedReceiverStream<Result<pb::FrontEndMessage, Status>>;

    async fn link(
        &self,
        request: Request<Streaming<pb::DaemonMessage>>,
    ) -> Result<Response<Self::LinkStream>, Status> {
        let (daemon, stream) = mpsc::unbounded_channel();
        tokio::spawn(self.clone().converse(request.into_inner(), daemon));
        Ok(Response::new(stream.into()))
    }
}
