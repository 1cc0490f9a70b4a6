//! The connection to the front end. It has a thread of its own, so that neither a slow front end
//! holds up the measuring, nor slow measuring the clock probes.

use std::hash::{BuildHasher, RandomState};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use anyhow::{Context as _, anyhow, bail};
use paradyn_api::pb::daemon_message::Body as Up;
use paradyn_api::pb::daemon_service_client::DaemonServiceClient;
use paradyn_api::pb::front_end_message::Body as Down;
use paradyn_api::{locate, pb};
use paradyn_model::batch::{Batch, Hello, Order};
use paradyn_model::{Metric, Nanos};
use rustix::event::{EventfdFlags, eventfd};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::claim::Claim;
use crate::clock::{self, Offset, RoundTrip};

const PROBE_PERIOD: Duration = Duration::from_secs(2);
const REDIAL_PAUSE: Duration = Duration::from_millis(500);
/// Messages on their way out. The rest wait in the outbox, where they can be thinned.
const OUTGOING: usize = 4;
const INCOMING: usize = 256;

/// What to do when the front end goes, or is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Persistence {
    /// Leave.
    Once,
    /// Keep dialling, and begin again as a new incarnation.
    Redial,
}

/// What the link tells the engine.
pub(crate) enum Event {
    Welcome {
        outlet: Outlet,
        offset: Offset,
        orders: Vec<Order>,
    },
    Order(Order),
    RoundTrip(RoundTrip),
    /// The stream has ended, or could not be opened.
    Lost(anyhow::Error),
    /// A signal that asks the daemon to leave.
    Terminate,
}

/// The way to one front end.
pub(crate) struct Outlet(mpsc::Sender<pb::DaemonMessage>);

impl Outlet {
    /// Makes and sends a batch, if there is room for one at once. Returns whether there was.
    pub fn try_send(&self, make: impl FnOnce() -> Batch) -> bool {
        self.0.try_reserve().map(|room| room.send(message(Up::Batch(make().into())))).is_ok()
    }
}

/// The engine's end of the link.
pub struct Link {
    pub(crate) persistence: Persistence,
    events: mpsc::Receiver<Event>,
    bell: Arc<OwnedFd>,
}

impl Link {
    /// Starts to dial `front_end`, a name or a socket's path; without one, the user's only one.
    /// It does not join one that has a daemon for any of `pids`, their ancestors or descendants.
    pub fn open(
        front_end: Option<String>,
        persistence: Persistence,
        host: &str,
        metrics: Vec<Metric>,
        pids: Vec<u32>,
        leave_on: &[libc::c_int],
    ) -> std::io::Result<Self> {
        let (sender, events) = mpsc::channel(INCOMING);
        let bell = Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?);
        let hello = Hello { host: host.into(), pid: std::process::id(), incarnation: 0, metrics };
        let dialler =
            Dialler { front_end, persistence, hello, pids, events: sender, bell: bell.clone() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut signals = {
            let _inside = runtime.enter();
            let catch = |&number| signal(SignalKind::from_raw(number));
            leave_on.iter().map(catch).collect::<Result<Vec<_>, _>>()?
        };
        std::thread::Builder::new().name("link".to_owned()).spawn(move || {
            let on_signal = async {
                std::future::poll_fn(|cx| {
                    let has_come = signals.iter_mut().any(|signal| signal.poll_recv(cx).is_ready());
                    if has_come { Poll::Ready(()) } else { Poll::Pending }
                })
                .await;
                dialler.tell(Event::Terminate).await;
            };
            runtime.block_on(async { tokio::join!(dialler.run(), on_signal) });
        })?;
        Ok(Self { persistence, events, bell })
    }

    /// The events that have come.
    pub(crate) fn take_events(&mut self) -> Vec<Event> {
        rustix::io::read(&self.bell, &mut [0; 8]).ok();
        std::iter::from_fn(|| self.events.try_recv().ok()).take(INCOMING).collect()
    }

    /// Readable while events wait.
    pub(crate) fn descriptor(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}

struct Dialler {
    front_end: Option<String>,
    persistence: Persistence,
    hello: Hello,
    pids: Vec<u32>,
    events: mpsc::Sender<Event>,
    bell: Arc<OwnedFd>,
}

impl Dialler {
    async fn run(&self) {
        loop {
            let Err(error) = self.converse().await;
            self.tell(Event::Lost(error)).await;
            if self.persistence == Persistence::Once {
                return;
            }
            tokio::time::sleep(REDIAL_PAUSE).await;
        }
    }

    async fn converse(&self) -> anyhow::Result<std::convert::Infallible> {
        const GONE: &str = "the front end has gone";
        let socket = locate::find(self.front_end.as_deref())?;
        let channel = paradyn_api::dial(&socket).await?;
        let _claim = Claim::stake(&socket, &self.pids).await?;
        let (outgoing, stream) = mpsc::channel(OUTGOING);
        let hello = Hello { incarnation: RandomState::new().hash_one(()), ..self.hello.clone() };
        outgoing.send(message(Up::Hello(hello.into()))).await?;
        let refused = |why: &str| anyhow!("the front end did not take this daemon: {why}");
        let incoming = DaemonServiceClient::new(channel).link(ReceiverStream::new(stream)).await;
        let mut incoming = incoming.map_err(|status| refused(status.message()))?.into_inner();
        let first = incoming.message().await.map_err(|status| refused(status.message()))?;
        let Some(Down::Welcome(welcome)) = first.context(GONE)?.body else {
            bail!("the front end sent no welcome");
        };
        let offset = Offset::first(Nanos(welcome.time), clock::now());
        let orders = welcome.orders.into_iter().filter_map(understand).collect();
        self.tell(Event::Welcome { outlet: Outlet(outgoing.clone()), offset, orders }).await;

        let mut probes = tokio::time::interval(PROBE_PERIOD);
        probes.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = probes.tick() => {
                    let probe = pb::ClockProbe { sent: clock::now().0 };
                    outgoing.try_send(message(Up::ClockProbe(probe))).ok();
                }
                next = incoming.message() => match next.ok().flatten().context(GONE)?.body {
                    Some(Down::Order(order)) => {
                        if let Some(order) = understand(order) {
                            self.tell(Event::Order(order)).await;
                        }
                    }
                    Some(Down::ClockReply(reply)) => {
                        let (sent, time) = (Nanos(reply.sent), Nanos(reply.time));
                        let trip = RoundTrip { sent, time, received: clock::now() };
                        self.tell(Event::RoundTrip(trip)).await;
                    }
                    Some(Down::Survey(settings)) => {
                        let outgoing = outgoing.clone();
                        tokio::task::spawn_blocking(move || {
                            let offer = crate::sources::survey(&settings.into());
                            outgoing.blocking_send(message(Up::Offer(offer.into()))).ok();
                        });
                    }
                    Some(Down::Welcome(_)) | None => {}
                },
            }
        }
    }

    async fn tell(&self, event: Event) {
        self.events.send(event).await.ok();
        rustix::io::write(&self.bell, &1_u64.to_ne_bytes()).ok();
    }
}

fn message(body: Up) -> pb::DaemonMessage {
    pb::DaemonMessage { body: Some(body) }
}

fn understand(order: pb::Order) -> Option<Order> {
    order.try_into().inspect_err(|error| tracing::warn!(%error, "passing over an order")).ok()
}
