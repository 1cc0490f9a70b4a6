//! One played daemon. It speaks as `paradynd` does, and makes its values up.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use paradyn_api::pb::daemon_message::Body as Up;
use paradyn_api::pb::daemon_service_client::DaemonServiceClient;
use paradyn_api::pb::{self, front_end_message::Body as Down};
use paradyn_api::{Connection, Keepalive, Place};
use paradyn_model::batch::{Batch, Collect, Hello, Order, Readings, Started};
use paradyn_model::{Metric, Nanos};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, interval, sleep_until};
use tokio_stream::wrappers::ReceiverStream;

const PROBE_PERIOD: Duration = Duration::from_secs(2);
const IDLE_TICK: Nanos = Nanos::from_millis(1000);
/// What a counter gains in each reading, and a gauge's level.
pub const STEP: f64 = 3.0;

/// What all the daemons share.
pub struct Fleet {
    pub place: Place,
    pub metrics: Vec<Metric>,
    /// Both ends share this machine, which cannot shake every hand at once.
    pub dialling: Semaphore,
    pub joined: AtomicU64,
    /// How many collections have begun, and when the latest did.
    pub begun: Mutex<(u64, Instant)>,
    pub values: AtomicU64,
    /// For each metric, how many readings the daemons that have left had sent.
    pub sent: Vec<AtomicU64>,
}

struct Collection {
    order: Collect,
    metric: usize,
    readings: u64,
}

struct Daemon<'a> {
    fleet: &'a Fleet,
    /// The front end's time zero.
    origin: Instant,
    collections: Vec<Collection>,
    batch: Batch,
}

/// Plays daemon `number` until it is told to leave. Losing the connection is an error.
pub async fn play(fleet: &Fleet, number: u32) -> Result<()> {
    let turn = fleet.dialling.acquire().await?;
    let connection: Connection = fleet.place.dial(Keepalive::DAEMON).await?;
    let (outgoing, stream) = mpsc::channel(4);
    let send = async |body| outgoing.send(pb::DaemonMessage { body: Some(body) }).await;
    let (host, metrics) = (format!("n{number}"), fleet.metrics.clone());
    send(Up::Hello(Hello { host, pid: 1, incarnation: number.into(), metrics }.into())).await?;
    let link = DaemonServiceClient::new(connection).link(ReceiverStream::new(stream)).await;
    let mut incoming = link?.into_inner();
    let Some(Down::Welcome(welcome)) = incoming.message().await?.and_then(|it| it.body) else {
        bail!("no welcome");
    };
    drop(turn);
    let origin = Instant::now() - Duration::from(Nanos(welcome.time));
    let mut daemon = Daemon { fleet, origin, collections: Vec::new(), batch: Batch::default() };
    welcome.orders.into_iter().try_for_each(|order| daemon.obey(order))?;
    fleet.joined.fetch_add(1, Relaxed);

    let (mut probes, mut due) = (interval(PROBE_PERIOD), daemon.next_reading());
    let mut send_at = Nanos::ZERO;
    while !daemon.batch.last {
        tokio::select! {
            biased;
            message = incoming.message() => {
                if let Some(Down::Order(order)) = message?.context("cut off")?.body {
                    daemon.obey(order)?;
                    due = due.min(daemon.next_reading());
                }
            }
            () = std::future::ready(()), if !daemon.batch.started.is_empty() => {
                send(daemon.pack()).await?;
            }
            () = sleep_until(due) => {
                daemon.read();
                if daemon.now() >= send_at {
                    send_at = daemon.next(|order| order.period.max(order.tick));
                    send(daemon.pack()).await?;
                }
                due = daemon.next_reading();
            }
            _ = probes.tick() => send(Up::ClockProbe(pb::ClockProbe::default())).await?,
        }
    }
    daemon.read();
    send(daemon.pack()).await?;
    while incoming.message().await?.is_some() {}
    for Collection { metric, readings, .. } in daemon.collections {
        fleet.sent[metric].fetch_add(readings, Relaxed);
    }
    Ok(())
}

impl Daemon<'_> {
    fn now(&self) -> Nanos {
        self.origin.elapsed().into()
    }

    /// The next multiple of a period that the orders give.
    fn next(&self, period: fn(&Collect) -> Nanos) -> Nanos {
        let period = self.collections.first().map_or(IDLE_TICK, |it| period(&it.order));
        period * (self.now().0 / period.0 + 1)
    }

    fn next_reading(&self) -> Instant {
        self.origin + Duration::from(self.next(|order| order.period))
    }

    fn obey(&mut self, order: pb::Order) -> Result<()> {
        match order.try_into()? {
            Order::Collect(order) => self.collect(order)?,
            Order::Leave => self.batch.last = true,
            _ => {}
        }
        Ok(())
    }

    fn collect(&mut self, order: Collect) -> Result<()> {
        if let Some(known) = self.collections.iter_mut().find(|it| it.order.id == order.id) {
            known.order = order;
            return Ok(());
        }
        let metric = self.fleet.metrics.iter().position(|it| it.name == order.pair.metric);
        self.batch.started.push(Started { id: order.id, time: self.now(), lateness: Nanos::ZERO });
        self.collections.push(Collection { order, metric: metric.context("metric")?, readings: 0 });
        let mut begun = self.fleet.begun.lock().expect("nothing panics under this lock");
        *begun = (begun.0 + 1, Instant::now());
        Ok(())
    }

    fn read(&mut self) {
        let value = |collection: &mut Collection| {
            collection.readings += 1;
            let is_counter = self.fleet.metrics[collection.metric].is_counter();
            STEP * if is_counter { collection.readings as f64 } else { 1.0 }
        };
        let values = Vec::from_iter(self.collections.iter_mut().map(value));
        let ids = self.collections.iter().map(|it| it.order.id).collect();
        self.fleet.values.fetch_add(values.len() as u64, Relaxed);
        let readings =
            Readings { time: self.now(), processes: 1, ids, values, ..Readings::default() };
        self.batch.readings.push(readings);
    }

    fn pack(&mut self) -> Up {
        let sequence = self.batch.sequence + 1;
        let batch = std::mem::replace(&mut self.batch, Batch { sequence, ..Batch::default() });
        Up::Batch(Batch { sequence, ..batch }.into())
    }
}
