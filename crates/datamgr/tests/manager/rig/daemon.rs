//! A daemon that follows `daemon.proto`, and acts only when it is told to.

use std::collections::{BTreeMap, VecDeque};

use paradyn_datamgr::DaemonId;
use paradyn_model::batch::{
    Batch, Collect, CollectionId, Hello, NewResource, Order, Readings, Rows, Started,
};
use paradyn_model::status::DaemonState;
use paradyn_model::{Nanos, Pair, ResourceId, Tree};

/// Its host's row in a breakdown. The rows of its three processes follow.
const HOST: u32 = 100;

pub struct Daemon {
    pub id: DaemonId,
    pub hello: Hello,
    pub state: DaemonState,
    /// Orders that it has not looked at.
    pub inbox: Vec<Order>,
    /// Batches that are on their way.
    pub outbox: VecDeque<Batch>,
    /// Batches that have arrived.
    pub delivered: Vec<Batch>,
    /// Every collection that it has made.
    pub collections: BTreeMap<CollectionId, Collection>,
    /// Whether it has made its last batch.
    pub done: bool,
    sequence: u64,
}

pub struct Collection {
    pub pair: Pair,
    pub running: bool,
    /// What it has counted in each process.
    pub counted: [f64; 3],
}

impl Daemon {
    pub fn new(id: DaemonId, hello: Hello, inbox: Vec<Order>) -> Self {
        let (outbox, delivered, collections) = Default::default();
        let state = DaemonState::Connected;
        Self { id, hello, state, inbox, outbox, delivered, collections, done: false, sequence: 0 }
    }

    /// Takes the orders of a new stream. A collection that they do not name has been released.
    pub fn welcome(&mut self, orders: Vec<Order>) {
        let named = |id| orders.iter().any(|o| matches!(o, Order::Collect(c) if c.id == id));
        let over = self.collections.iter().filter(|(id, c)| c.running && !named(**id));
        self.inbox = over.map(|(&id, _)| Order::Release(id)).collect();
        self.inbox.extend(orders);
        self.state = DaemonState::Connected;
    }

    /// Reads its collections, in which counters have risen by `value` and gauges have stood at it,
    /// and then obeys its orders.
    pub fn read(&mut self, time: Nanos, value: u32, last: bool) {
        if self.done {
            return;
        }
        self.done = last;
        let mut batch = Batch { last, ..self.next_batch() };
        let mut readings = Readings { time, processes: 1 + value % 4, ..Readings::default() };
        for (&id, collection) in self.collections.iter_mut().filter(|(_, c)| c.running) {
            let mut parts = [0.0; 3];
            parts[value as usize % 3] = value.into();
            if !collection.pair.metric.starts_with("gauge") {
                collection.counted[value as usize % 3] += f64::from(value);
                parts = collection.counted;
            }
            let whole = parts.iter().sum();
            readings.ids.push(id);
            readings.values.push(whole);
            if collection.pair.by.is_some() {
                let resources = (HOST..HOST + 4).map(ResourceId).collect();
                readings.rows.push(Rows {
                    id,
                    resources,
                    values: [&[whole][..], &parts].concat(),
                    tallies: Vec::new(),
                });
            }
        }
        batch.readings.push(readings);
        for order in std::mem::take(&mut self.inbox) {
            match order {
                Order::Collect(Collect { id, pair, .. }) if !self.collections.contains_key(&id) => {
                    let collection = Collection { pair, running: true, counted: [0.0; 3] };
                    self.collections.insert(id, collection);
                    batch.started.push(Started { id, time, lateness: Nanos::ZERO });
                }
                Order::Release(id) => {
                    self.collections.entry(id).and_modify(|c| c.running = false);
                    batch.ended.push(id);
                }
                _ => {}
            }
        }
        self.outbox.push_back(batch);
    }

    /// An empty batch with the next number. The first announces the daemon's resources.
    pub fn next_batch(&mut self) -> Batch {
        self.sequence += 1;
        let mut batch = Batch { sequence: self.sequence, ..Batch::default() };
        if self.sequence == 1 {
            let new = |id, parent, name| NewResource { id: ResourceId(id), parent, name };
            let root = ResourceId::root(Tree::Machine);
            batch.resources.push(new(HOST, root, self.hello.host.clone()));
            let process = |n| new(HOST + n, ResourceId(HOST), format!("{}-{n}", self.hello.pid));
            batch.resources.extend((1..=3).map(process));
        }
        batch
    }

    /// Loses the oldest batch on its way, if that holds only readings.
    pub fn lose_a_batch(&mut self) {
        self.outbox.pop_front_if(|batch| {
            batch.resources.is_empty()
                && batch.started.is_empty()
                && batch.ended.is_empty()
                && !batch.last
        });
    }
}
