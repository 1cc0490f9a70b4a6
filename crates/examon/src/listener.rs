//! The connection to the broker, on a thread of its own.

use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use paradyn_model::Nanos;
use paradyn_model::settings::Examon;
use rumqttc::{
    AsyncClient, ConnectReturnCode, ConnectionError, Event, EventLoop, MqttOptions, Outgoing,
    Packet, QoS, SubscribeFilter, SubscribeReasonCode, Transport,
};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::tls::Tunnel;
use crate::{Arrival, Station};

const KEEP_ALIVE: Duration = Duration::from_secs(10);
const HANDSHAKE: Duration = Duration::from_secs(5);
const FAREWELL: Duration = Duration::from_millis(200);
/// The pause before dialling again is a quarter of the outage so far, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A broker sends each message by itself. Pausing before each wait saves waking for every one.
const GATHER: Duration = Duration::from_millis(3);
/// A larger message breaks the connection, which is then made again.
const MOST_BYTES: usize = 16 << 20;

/// The state of the connection.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Link {
    /// The first attempt is under way.
    #[default]
    Dialling,
    /// The broker has taken the subscription.
    Subscribed,
    /// The last attempt failed, or the connection broke, for this reason.
    Down(String),
}

/// What the listener's thread and its owner share.
#[derive(Debug, Default)]
pub struct Shared {
    /// What has been heard.
    pub station: Station,
    /// The state of the connection.
    pub link: Link,
    /// How often a connection has broken.
    pub breaks: u64,
}

/// Stays subscribed to one node's topics until it is dropped.
#[derive(Debug)]
pub struct Listener {
    shared: Arc<Mutex<Shared>>,
    _alive: watch::Sender<()>,
}

impl Listener {
    /// Begins to dial, and returns at once. `clock` is the monotonic clock to date values on.
    pub fn start(settings: Examon, station: Station, clock: fn() -> Nanos) -> io::Result<Self> {
        let nodes = station.hosts().iter().map(|host| format!("{}/node/{host}", settings.channel));
        let (nodes, (alive, dropped)) = (nodes.collect(), watch::channel(()));
        let shared = Arc::new(Mutex::new(Shared { station, ..Shared::default() }));
        let dialler = Dialler { settings, nodes, shared: shared.clone(), clock, dropped };
        let mut builder = tokio::runtime::Builder::new_current_thread();
        let runtime = builder.enable_all().on_thread_park(|| std::thread::sleep(GATHER)).build()?;
        let run = move || runtime.block_on(dialler.run());
        std::thread::Builder::new().name("examon".to_owned()).spawn(run)?;
        Ok(Self { shared, _alive: alive })
    }

    /// What has been heard. Nothing more is while this is held.
    pub fn lock(&self) -> MutexGuard<'_, Shared> {
        lock(&self.shared)
    }
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Dialler {
    /// Its interval is taken out once it has been asked for.
    settings: Examon,
    /// The beginning of the node's topics, under each of its names.
    nodes: Vec<String>,
    shared: Arc<Mutex<Shared>>,
    clock: fn() -> Nanos,
    dropped: watch::Receiver<()>,
}

impl Dialler {
    async fn run(mut self) {
        let mut down_since = (self.clock)();
        while let Err(cause) = self.converse().await {
            {
                let mut shared = lock(&self.shared);
                if std::mem::replace(&mut shared.link, Link::Down(cause)) == Link::Subscribed {
                    shared.breaks += 1;
                    down_since = (self.clock)();
                }
            }
            let outage = Duration::from((self.clock)() - down_since);
            // The nodes of a cluster must not all come back at one instant.
            let pause = (outage / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            tokio::select! {
                () = sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)) => {}
                _ = self.dropped.changed() => return,
            }
        }
    }

    /// One connection, until it fails or the listener is dropped.
    async fn converse(&mut self) -> Result<(), String> {
        let Examon { broker, port, tls, .. } = &self.settings;
        let Some(tls) = tls else {
            let address = if broker.contains(':') { format!("[{broker}]") } else { broker.clone() };
            return self.stay(address, Transport::Tcp).await;
        };
        let tunnel = timeout(HANDSHAKE, Tunnel::open(broker, *port, tls)).await;
        let tunnel = tunnel.map_err(|_| "it does not answer".to_owned())?.map_err(in_tls)?;
        let entrance = tunnel.entrance.clone();
        tokio::select! {
            biased;
            Err(error) = tunnel.carry() => Err(in_tls(error)),
            outcome = self.stay(entrance, Transport::Unix) => outcome,
        }
    }

    async fn stay(&mut self, address: String, transport: Transport) -> Result<(), String> {
        let id = format!("paradyn{:016x}", fastrand::u64(..));
        let mut options = MqttOptions::new(id, address, self.settings.port);
        options.set_transport(transport).set_keep_alive(KEEP_ALIVE);
        options.set_max_packet_size(MOST_BYTES, MOST_BYTES);
        if !self.settings.username.is_empty() {
            options.set_credentials(&self.settings.username, &self.settings.password.0);
        }
        let (client, mut events) = AsyncClient::new(options, 16);
        let mut dropped = self.dropped.clone();
        tokio::select! {
            Err(cause) = self.listen(&client, &mut events) => return Err(cause),
            _ = dropped.changed() => {}
        }
        // The session is a clean one, so its subscription ends with it.
        if events.network.is_some() && client.try_disconnect().is_ok() {
            let goes_on = |event| event != Event::Outgoing(Outgoing::Disconnect);
            let said = async { while events.poll().await.is_ok_and(goes_on) {} };
            timeout(FAREWELL, said).await.ok();
        }
        Ok(())
    }

    async fn listen(
        &mut self,
        client: &AsyncClient,
        events: &mut EventLoop,
    ) -> Result<Infallible, String> {
        loop {
            match events.poll().await.map_err(explain)? {
                Event::Incoming(Packet::Publish(message)) => {
                    let wall = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().into();
                    let arrival = Arrival { monotonic: (self.clock)(), wall };
                    lock(&self.shared).station.hear(&message.topic, &message.payload, arrival);
                }
                Event::Incoming(Packet::ConnAck(_)) => {
                    let filter = |node| SubscribeFilter::new(format!("{node}/#"), QoS::AtMostOnce);
                    let asked = client.try_subscribe_many(self.nodes.iter().map(filter));
                    asked.map_err(|_| format!("{} is no topic", self.nodes[0]))?;
                }
                Event::Incoming(Packet::SubAck(answer)) => {
                    if answer.return_codes.iter().all(|&code| code == SubscribeReasonCode::Failure)
                    {
                        return Err(format!("it refuses a subscription to {}/#", self.nodes[0]));
                    }
                    lock(&self.shared).link = Link::Subscribed;
                    self.ask_for_period(client);
                }
                _ => {}
            }
        }
    }

    fn ask_for_period(&mut self, client: &AsyncClient) {
        let Some(interval) = self.settings.interval.take() else { return };
        for node in &self.nodes {
            let (topic, command) =
                (format!("{node}/plugin/pmu_pub/chnl/cmd"), format!("-s {}", interval.secs()));
            client.try_publish(topic, QoS::AtMostOnce, false, command).ok();
        }
    }
}

fn in_tls(error: io::Error) -> String {
    format!("{error} (over TLS)")
}

fn explain(error: ConnectionError) -> String {
    use ConnectReturnCode::{BadUserNamePassword, NotAuthorized};
    match error {
        ConnectionError::ConnectionRefused(BadUserNamePassword | NotAuthorized) => {
            "it refuses this user name and password".to_owned()
        }
        ConnectionError::NetworkTimeout => "it does not answer".to_owned(),
        ConnectionError::Io(error) => error.to_string(),
        ConnectionError::MqttState(error) => format!("the connection broke ({error})"),
        other => other.to_string(),
    }
}
