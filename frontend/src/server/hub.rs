//! The data manager with its clock, and the registries that its effects are sent through.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use dashmap::DashMap;
use paradyn_api::pb;
use paradyn_api::pb::front_end_message::Body;
use paradyn_datamgr::{DaemonId, DataManager, Effect, Ticket};
use paradyn_model::Nanos;
use paradyn_model::status::Run;
use paradyn_model::user::{Enabled, UserId};
use tokio::sync::{Notify, mpsc, oneshot, watch};

use super::subscriber::Subscriber;
use super::survey::Surveys;

/// The way to one daemon. What one event causes travels together, however much it is.
pub type Link = mpsc::Sender<Arc<[Body]>>;

/// What the tasks of one front end share.
pub struct Hub {
    origin: Instant,
    manager: Mutex<DataManager>,
    pub links: DashMap<DaemonId, Link>,
    pub subscribers: DashMap<UserId, Arc<Subscriber>>,
    pub enables: DashMap<Ticket, oneshot::Sender<Enabled>>,
    pub surveys: Surveys,
    /// Woken whenever a link closes.
    pub link_closed: Notify,
    /// Woken by a client's Stop.
    pub stop: Notify,
    /// The run as it ended, once its archive is closed.
    pub closed: watch::Sender<Option<Run>>,
}

impl Hub {
    /// Starts the clock.
    pub fn new(manager: DataManager) -> Self {
        Self {
            origin: Instant::now(),
            manager: Mutex::new(manager),
            links: DashMap::new(),
            subscribers: DashMap::new(),
            enables: DashMap::new(),
            surveys: Surveys::default(),
            link_closed: Notify::new(),
            stop: Notify::new(),
            closed: watch::Sender::new(None),
        }
    }

    /// The instant that is time zero.
    pub fn origin(&self) -> Instant {
        self.origin
    }

    pub fn now(&self) -> Nanos {
        self.origin.elapsed().into()
    }

    /// Runs `event` on the data manager at the present time, and sends its effects. They are sent
    /// under the lock, so whoever registers inside `event` misses none, and none overtakes another.
    pub fn with<R>(&self, event: impl FnOnce(&mut DataManager) -> R) -> R {
        // After a panic in one request, the data is still worth saving.
        let mut manager = self.manager.lock().unwrap_or_else(PoisonError::into_inner);
        let result = event(manager.advance(self.now()));
        self.send(manager.take_effects());
        result
    }

    /// Waits until no daemon is connected.
    pub async fn daemons_gone(&self) {
        loop {
            let closed = self.link_closed.notified();
            if self.links.is_empty() {
                return;
            }
            closed.await;
        }
    }

    fn send(&self, effects: Vec<Effect>) {
        let mut orders = Vec::new();
        let mut notices = HashMap::<_, Vec<_>>::new();
        for effect in effects {
            match effect {
                Effect::Order(order) => orders.push(Body::Order(pb::Order::from(order))),
                Effect::Notify(user, notice) => notices.entry(user).or_default().push(notice),
                Effect::Enabled(ticket, enabled) => {
                    if let Some((_, waiting)) = self.enables.remove(&ticket) {
                        waiting.send(enabled).ok();
                    }
                }
            }
        }
        if !orders.is_empty() {
            let orders: Arc<[Body]> = orders.into();
            // A daemon must not miss an order. One that has stopped reading is cut off instead.
            self.links.retain(|_, link| link.try_send(orders.clone()).is_ok());
        }
        for (user, notices) in notices {
            if let Some(subscriber) = self.subscribers.get(&user) {
                subscriber.offer(notices);
            }
        }
    }
}
