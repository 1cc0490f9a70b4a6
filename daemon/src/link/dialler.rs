//! The link's thread: dialling, conversing, and dialling again.

use std::convert::Infallible;
use std::hash::{BuildHasher, RandomState};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, anyhow, bail};
use paradyn_api::pb::daemon_message::Body as Up;
use paradyn_api::pb::daemon_service_client::DaemonServiceClient;
use paradyn_api::pb::front_end_message::Body as Down;
use paradyn_api::{Keepalive, Place, pb};
use paradyn_model::Nanos;
use paradyn_model::batch::{Hello, Order};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Status, Streaming};

use super::backlog::Backlog;
use super::{Directions, Event, Outlet, Persistence};
use crate::claim::{AlreadyMeasured, Claim};
use crate::clock::{self, Offset, RoundTrip};

const PROBE_PERIOD: Duration = Duration::from_secs(2);
/// In milliseconds. It varies, so that a front end's daemons do not all come back at once.
const REDIAL_PAUSE: std::ops::Range<u64> = 200..600;
/// Messages on their way out, at each of two stages.
const OUTGOING: usize = 4;
const GONE: &str = "the front end has gone";

/// A refusal that dialling again cannot change.
#[derive(Debug, thiserror::Error)]
#[error("the front end did not take this daemon: {0}")]
struct Rejected(String);

pub(super) struct Dialler {
    pub directions: Directions,
    pub events: mpsc::Sender<Event>,
    pub bell: Arc<OwnedFd>,
}

/// The stay with one front end, over any number of streams.
struct Stay {
    place: Place,
    incarnation: u64,
    claim: Option<Claim>,
    batches: mpsc::Receiver<pb::Batch>,
    /// The other end of `batches`, until the first welcome hands it to the engine.
    outlet: Option<Outlet>,
    backlog: Backlog,
    /// Whether the front end has closed the stream after the last batch.
    is_over: bool,
}

impl Dialler {
    pub async fn run(&self) {
        let (mut stay, mut said) = (None, String::new());
        loop {
            let Err(error) = self.converse(&mut stay).await;
            let is_hopeless = error.is::<Rejected>() || error.is::<AlreadyMeasured>();
            let persistence = self.directions.persistence;
            stay = stay.filter(|stay| !is_hopeless && self.goes_on(stay));
            let is_final = is_hopeless || (stay.is_none() && persistence != Persistence::Redial);
            tracing::info!("{error:#}");
            let is_waiting = stay.as_ref().is_none_or(|stay| stay.outlet.is_some());
            if is_waiting && !is_final && said != error.to_string() {
                said = error.to_string();
                (self.directions.explain)(&said);
            }
            if stay.is_none() {
                self.tell(Event::Lost { error, is_final }).await;
            }
            if is_final {
                return;
            }
            tokio::time::sleep(Duration::from_millis(fastrand::u64(REDIAL_PAUSE))).await;
        }
    }

    /// Whether to dial the same front end again.
    fn goes_on(&self, stay: &Stay) -> bool {
        let Directions { front_end, persistence, .. } = &self.directions;
        // A front end that is killed leaves its contact file behind.
        let has_successor = || {
            *persistence == Persistence::Redial
                && Place::find(front_end.as_deref()).is_ok_and(|place| place != stay.place)
        };
        let is_wanted = stay.outlet.is_none() || *persistence == Persistence::UntilItEnds;
        is_wanted && !stay.is_over && !stay.place.has_ended() && !has_successor()
    }

    async fn converse(&self, stay: &mut Option<Stay>) -> anyhow::Result<Infallible> {
        let stay = match stay {
            Some(stay) => stay,
            None => stay.insert(Stay::new(Place::find(self.directions.front_end.as_deref())?)),
        };
        let connection = stay.place.dial(Keepalive::DAEMON).await?;
        if let (Place::Socket { path, .. }, None) = (&stay.place, &stay.claim) {
            stay.claim = Claim::stake(path, &self.directions.pids).await?;
        }
        let (outgoing, stream) = mpsc::channel(OUTGOING);
        let hello = Hello { incarnation: stay.incarnation, ..self.directions.hello.clone() };
        outgoing.send(message(Up::Hello(hello.into()))).await?;
        let incoming = DaemonServiceClient::new(connection).link(ReceiverStream::new(stream)).await;
        let mut incoming = incoming.map_err(refused)?.into_inner();
        let first = incoming.message().await.map_err(refused)?;
        let Some(Down::Welcome(welcome)) = first.context(GONE)?.body else {
            bail!("the front end sent no welcome");
        };
        let offset = Offset::first(Nanos(welcome.time), clock::now());
        let orders = welcome.orders.into_iter().filter_map(understand).collect();
        let event = match stay.outlet.take() {
            Some(outlet) => Event::Welcome { outlet, offset, orders },
            None => Event::Resumed(orders),
        };
        self.tell(event).await;
        stay.backlog.rewind();
        self.exchange(stay, &outgoing, incoming).await
    }

    async fn exchange(
        &self,
        Stay { batches, backlog, is_over, .. }: &mut Stay,
        outgoing: &mpsc::Sender<pb::DaemonMessage>,
        mut incoming: Streaming<pb::FrontEndMessage>,
    ) -> anyhow::Result<Infallible> {
        let mut probes = tokio::time::interval(PROBE_PERIOD);
        probes.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut must_probe = false;
        loop {
            tokio::select! {
                _ = probes.tick() => must_probe = true,
                Some(batch) = batches.recv(), if backlog.has_room() => backlog.push(batch),
                Ok(room) = outgoing.reserve(), if must_probe || backlog.has_unsent() => {
                    if std::mem::take(&mut must_probe) {
                        room.send(message(Up::ClockProbe(pb::ClockProbe { sent: clock::now().0 })));
                    } else if let Some(batch) = backlog.send(clock::now()) {
                        room.send(message(Up::Batch(batch)));
                        must_probe = !backlog.has_room() && !backlog.has_unsent();
                    }
                }
                next = incoming.message() => {
                    *is_over = matches!(next, Ok(None)) && backlog.has_sent_last();
                    let body = next.ok().flatten().context(GONE)?.body;
                    self.hear(body, backlog, outgoing).await;
                }
            }
        }
    }

    async fn hear(
        &self,
        body: Option<Down>,
        backlog: &mut Backlog,
        outgoing: &mpsc::Sender<pb::DaemonMessage>,
    ) {
        match body {
            Some(Down::Order(order)) => {
                if let Some(order) = understand(order) {
                    self.tell(Event::Order(order)).await;
                }
            }
            Some(Down::ClockReply(reply)) => {
                let (sent, time, received) = (Nanos(reply.sent), Nanos(reply.time), clock::now());
                backlog.confirm(sent);
                self.tell(Event::RoundTrip(RoundTrip { sent, time, received })).await;
            }
            Some(Down::Survey(settings)) => {
                let outgoing = outgoing.clone();
                tokio::task::spawn_blocking(move || {
                    let offer = crate::sources::survey(&settings.into());
                    outgoing.blocking_send(message(Up::Offer(offer.into()))).ok();
                });
            }
            Some(Down::Welcome(_)) | None => {}
        }
    }

    pub async fn tell(&self, event: Event) {
        self.events.send(event).await.ok();
        rustix::io::write(&self.bell, &1_u64.to_ne_bytes()).ok();
    }
}

impl Stay {
    fn new(place: Place) -> Self {
        let (outlet, batches) = mpsc::channel(OUTGOING);
        Self {
            place,
            incarnation: RandomState::new().hash_one(()),
            claim: None,
            batches,
            outlet: Some(Outlet(outlet)),
            backlog: Backlog::default(),
            is_over: false,
        }
    }
}

fn refused(status: Status) -> anyhow::Error {
    let rejection = Rejected(status.message().to_owned());
    match status.code() {
        Code::Unauthenticated | Code::FailedPrecondition => rejection.into(),
        _ => anyhow!("{rejection}"),
    }
}

fn message(body: Up) -> pb::DaemonMessage {
    pb::DaemonMessage { body: Some(body) }
}

fn understand(order: pb::Order) -> Option<Order> {
    order.try_into().inspect_err(|error| tracing::warn!(%error, "passing over an order")).ok()
}
