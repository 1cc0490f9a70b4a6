//! A data manager wired to simulated daemons. Times are whole milliseconds.
//!
//! The tests of `paradyn-query` and `paradyn-archive` use it too.
#![allow(dead_code, reason = "each of the test binaries uses a part")]

mod daemon;
pub mod script;

use paradyn_datamgr::{DataManager, Effect};
use paradyn_model::answer::{Answer, PointState, Query, Series};
use paradyn_model::batch::{Batch, CollectionId, Hello, Order};
use paradyn_model::status::{DaemonState, Run};
use paradyn_model::user::{Flags, Scope, UserId};
use paradyn_model::{Metric, Nanos, Operator, Pair, Reach, Style, Tree, Tunables, Unit};
use proptest::test_runner::{Config, RngSeed};

pub use daemon::Daemon;

/// The flags of `-e`.
pub const KEEP: Flags = Flags::DATA.with(Flags::COLLECTION);

pub struct Rig {
    pub manager: DataManager,
    pub now: u64,
    pub daemons: Vec<Daemon>,
    /// Every effect so far.
    pub effects: Vec<Effect>,
    /// The command line, and two users who get notices.
    pub users: [UserId; 3],
}

impl Rig {
    /// A run whose histograms have `buckets` buckets, with one daemon.
    pub fn new(buckets: u32) -> Self {
        let mut tunables = Tunables::default();
        tunables.set("buckets", buckets.into()).unwrap();
        let mut manager = DataManager::new(Run::default(), tunables);
        let users = [UserId::COMMAND_LINE, manager.add_user(), manager.add_user()];
        let mut rig = Self { manager, now: 0, daemons: Vec::new(), effects: Vec::new(), users };
        rig.join("a");
        rig
    }

    /// Makes a call on the manager, and carries out its effects.
    pub fn call<T>(&mut self, call: impl FnOnce(&mut DataManager) -> T) -> T {
        let result = call(self.manager.advance(ms(self.now)));
        for effect in self.manager.take_effects() {
            if let Effect::Order(order) = &effect {
                let reached = self.daemons.iter_mut().filter(|d| d.state == DaemonState::Connected);
                reached.for_each(|daemon| daemon.inbox.push(order.clone()));
            }
            self.effects.push(effect);
        }
        result
    }

    pub fn wait(&mut self, millis: u64) {
        self.now += millis;
        self.call(|_| ());
    }

    pub fn tick(&mut self) {
        self.call(DataManager::tick);
    }

    pub fn start_phase(&mut self, name: &str) {
        self.call(|manager| manager.start_phase(name)).unwrap();
    }

    /// Enables a pair as `-e` does.
    pub fn enable(&mut self, text: &str) {
        self.call(|m| m.enable(UserId::COMMAND_LINE, &pair(text), &Scope::current(), KEEP))
            .unwrap();
    }

    /// Stops collecting a pair, and keeps its data.
    pub fn disable(&mut self, text: &str) {
        let user = UserId::COMMAND_LINE;
        self.call(|manager| manager.disable(user, &pair(text), None, Flags::COLLECTION)).unwrap();
    }

    pub fn join(&mut self, host: &str) {
        let pid = self.daemons.len() as u32;
        let hello = Hello { host: host.into(), pid, incarnation: pid.into(), metrics: metrics() };
        let (id, orders) = self.call(|manager| manager.join(hello.clone())).unwrap();
        self.daemons.push(Daemon::new(id, hello, orders));
    }

    pub fn lose(&mut self, daemon: usize) {
        let Daemon { id, state, .. } = &mut self.daemons[daemon];
        if *state == DaemonState::Connected {
            *state = DaemonState::Lost;
            let id = *id;
            self.call(|manager| manager.lose(id));
        }
    }

    pub fn bring_back(&mut self, daemon: usize) {
        if self.daemons[daemon].state == DaemonState::Lost {
            let hello = self.daemons[daemon].hello.clone();
            let (_, orders) = self.call(|manager| manager.join(hello)).unwrap();
            self.daemons[daemon].welcome(orders);
        }
    }

    /// A daemon's batches arrive, if it is connected.
    pub fn deliver(&mut self, daemon: usize) {
        while self.daemons[daemon].state == DaemonState::Connected
            && let Some(batch) = self.daemons[daemon].outbox.pop_front()
        {
            self.take_in(daemon, batch.clone());
            if batch.last {
                self.daemons[daemon].state = DaemonState::Left;
            }
            self.daemons[daemon].delivered.push(batch);
        }
    }

    pub fn take_in(&mut self, daemon: usize, batch: Batch) {
        let id = self.daemons[daemon].id;
        self.call(|manager| manager.take_in(id, batch));
    }

    /// A daemon reads `value`, obeys its orders, and its batch arrives at once.
    pub fn report(&mut self, daemon: usize, value: u32) {
        self.daemons[daemon].read(ms(self.now), value, false);
        self.deliver(daemon);
    }

    /// Every daemon answers its orders.
    pub fn answer(&mut self) {
        (0..self.daemons.len()).for_each(|daemon| self.report(daemon, 0));
    }

    /// For `ticks` tenths of a second, the first daemons report `values` in each.
    pub fn run(&mut self, ticks: usize, values: &[u32]) {
        for _ in 0..ticks {
            self.wait(100);
            values.iter().enumerate().for_each(|(daemon, &value)| self.report(daemon, value));
            self.tick();
        }
    }

    /// Every daemon comes back, sends what it has and leaves. Then the run ends.
    pub fn finish(&mut self) {
        self.wait(1);
        for daemon in 0..self.daemons.len() {
            self.bring_back(daemon);
            self.daemons[daemon].read(ms(self.now), 7, true);
            self.deliver(daemon);
        }
        self.call(DataManager::finish);
    }

    pub fn orders(&self) -> impl DoubleEndedIterator<Item = &Order> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Order(order) => Some(order),
            _ => None,
        })
    }

    /// The latest collection of a pair.
    pub fn collection(&self, text: &str) -> CollectionId {
        let of_pair = |order: &Order| match order {
            Order::Collect(collect) if collect.pair == pair(text) => Some(collect.id),
            _ => None,
        };
        self.orders().rev().find_map(of_pair).unwrap()
    }

    pub fn read(&self, text: &str, phase: &str) -> Answer {
        paradyn_query::read(&self.manager, &query(text, phase)).unwrap()
    }

    pub fn series(&self, text: &str) -> Series {
        self.read(text, "global").series
    }
}

/// `counter_sum`, `gauge_max` and so on, for each style and operator.
pub fn metrics() -> Vec<Metric> {
    let operators = [Operator::Sum, Operator::Min, Operator::Max, Operator::Mean];
    let of_style = |style: Style| {
        operators.map(|operator| Metric {
            name: format!("{style}_{operator}"),
            description: String::new(),
            unit: Unit::Events,
            style: style.clone(),
            operator,
            reach: vec![Reach { tree: Tree::Machine, depth: 2, overlapping: false }],
            whole_node: false,
            developer: false,
        })
    };
    [of_style(Style::Counter), of_style(Style::Gauge)].concat()
}

pub fn ms(millis: u64) -> Nanos {
    Nanos::from_millis(millis)
}

pub fn pair(text: &str) -> Pair {
    text.parse().unwrap()
}

pub fn query(text: &str, phase: &str) -> Query {
    Query { phase: phase.into(), ..Query::global(pair(text)) }
}

/// The buckets' values, to six decimals.
pub fn values(series: &Series) -> Vec<Option<f64>> {
    series.points.iter().map(|point| point.map(|p| (p.value * 1e6).round() / 1e6)).collect()
}

/// The buckets' states, a character each: `F` final, `P` provisional, `?` partial, `-` missing.
pub fn states(series: &Series) -> String {
    let letter = |state| match state {
        Some(PointState::Final) => 'F',
        Some(PointState::Provisional) => 'P',
        Some(PointState::Partial) => '?',
        None => '-',
    };
    series.points.iter().map(|point| letter(point.map(|p| p.state))).collect()
}

/// Whether two numbers differ by no more than rounding.
pub fn close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-9 * a.abs().max(b.abs()).max(1.0)
}

/// The same `cases` cases each time.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
