//! All that is heard of one node.

use std::collections::BTreeMap;

use paradyn_model::Nanos;
use paradyn_model::family::examon::{Combine, Count, Number, Sensors};
use rustc_hash::FxHashMap;

use crate::clock::Clock;
use crate::message::{Report, Topic, as_segment};
use crate::units::Units;
use crate::{Arrival, Meter, Piece, Register, Sample, Shape};

const MOST_PUBLISHERS: usize = 256;
const MOST_SENSORS: usize = 20_000;
/// No metric's name can hold a longer path.
const LONGEST_PATH: usize = 500;

/// What a meter measures.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// Package plus DRAM energy over all sockets.
    Energy,
    /// What an `examon:` metric names.
    Sensors(Sensors),
}

impl Target {
    fn matches(&self, path: &str) -> bool {
        match self {
            Self::Energy => {
                let sensor = path.strip_prefix("cpu/").and_then(|rest| rest.split_once('/'));
                sensor.is_some_and(|(_, name)| name == "erg_pkg" || name == "erg_dram")
            }
            Self::Sensors(sensors) => sensors.matches(path),
        }
    }

    fn shape(&self, path: &str, units: &Units) -> Option<Shape> {
        let Self::Sensors(sensors) = self else { return units.register(path).map(Shape::Counter) };
        let bits = (sensors.number == Number::Uint32).then_some(32);
        Some(match Count::of(sensors.name()) {
            Some(Count::Energy) => Shape::Counter(units.register(path)?),
            Some(Count::Events(bits)) => Shape::Counter(Register::events(bits)),
            None if sensors.is_counter => Shape::Counter(Register::other(bits)),
            None => Shape::Gauge,
        })
    }
}

/// What has come, and what could not be used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Messages of every kind.
    pub messages: u64,
    /// Payloads that make no sense, and values or times that a sensor cannot have had.
    pub junk: u64,
    /// Values that came twice, or after later ones had been used.
    pub repeated: u64,
    /// Values for which there was no room.
    pub dropped: u64,
    /// Times that a counter began again from another value.
    pub restarts: u64,
}

impl Counts {
    /// Both together.
    pub fn plus(self, other: Self) -> Self {
        self.zip(other, |a, b| a + b)
    }

    fn zip(self, other: Self, both: fn(u64, u64) -> u64) -> Self {
        Self {
            messages: both(self.messages, other.messages),
            junk: both(self.junk, other.junk),
            repeated: both(self.repeated, other.repeated),
            dropped: both(self.dropped, other.dropped),
            restarts: both(self.restarts, other.restarts),
        }
    }
}

/// A sensor that has been heard.
#[derive(Clone, Debug, PartialEq)]
pub struct Heard {
    /// The beginning of its topic. Another publisher's sensor of the same path is passed over.
    pub publisher: String,
    /// Its latest value; `None` if that was text.
    pub value: Option<f64>,
}

/// Decodes messages, and feeds the meters that want them.
#[derive(Debug, Default)]
pub struct Station {
    /// The names that the node goes by.
    hosts: Vec<String>,
    clocks: FxHashMap<String, Clock>,
    heard: FxHashMap<String, Heard>,
    units: Units,
    meters: BTreeMap<u32, (Target, Meter)>,
    counts: Counts,
    /// The most that any closed meter passed over.
    of_closed: Counts,
}

impl Station {
    /// A station for the node that is called `host`, with or without its domain.
    pub fn new(host: &str, is_dram_unit_fixed: bool) -> Self {
        let short = host.split('.').next().filter(|short| short.parse::<u8>().is_err());
        let mut hosts = vec![short.unwrap_or(host).to_owned(), host.to_owned(), as_segment(host)];
        hosts.dedup();
        let mut station = Self { hosts, ..Self::default() };
        station.units.is_dram_fixed = is_dram_unit_fixed;
        station
    }

    /// The names that the node can have in a topic.
    pub fn hosts(&self) -> &[String] {
        &self.hosts
    }

    /// Opens a meter whose first piece begins at `start`.
    pub fn open(&mut self, id: u32, target: Target, start: Nanos) {
        let meter = match &target {
            Target::Energy => Meter::new(Combine::Sum, true, false, start),
            Target::Sensors(of) => {
                Meter::new(of.combine, of.is_counter, !of.path.contains('+'), start)
            }
        };
        self.meters.insert(id, (target, meter));
    }

    /// Closes a meter.
    pub fn close(&mut self, id: u32) {
        if let Some((_, meter)) = self.meters.remove(&id) {
            self.of_closed = self.of_closed.zip(meter.counts, u64::max);
        }
    }

    /// An open meter.
    pub fn meter(&self, id: u32) -> Option<&Meter> {
        self.meters.get(&id).map(|(_, meter)| meter)
    }

    /// What a meter has newly measured, before any scaling; see [`Meter::take`].
    pub fn take(&mut self, id: u32, now: Nanos, is_final: bool) -> Vec<Piece> {
        let Some((target, meter)) = self.meters.get_mut(&id) else { return Vec::new() };
        meter.take(now, is_final, |path| target.shape(path, &self.units))
    }

    /// A sensor of a meter whose unit has not come.
    pub fn without_unit(&self, id: u32) -> Option<&str> {
        let (target, meter) = self.meters.get(&id)?;
        meter.paths().find(|path| target.shape(path, &self.units).is_none())
    }

    /// Takes in a message.
    pub fn hear(&mut self, topic: &str, payload: &[u8], arrival: Arrival) {
        self.counts.messages += 1;
        let Some(topic) = Topic::parse(topic) else { return };
        topic.decode(payload, |report| {
            let taken = report.and_then(|report| self.enter(topic.publisher, &report, arrival));
            self.counts.junk += u64::from(taken.is_none());
        });
    }

    /// `None` if `report` is junk.
    fn enter(&mut self, publisher: &str, report: &Report, arrival: Arrival) -> Option<()> {
        let Report { ref path, value, stamp, node } = *report;
        if node.is_some_and(|node| self.hosts.iter().all(|host| host != node)) {
            return Some(());
        }
        if path.len() > LONGEST_PATH || publisher.len() > LONGEST_PATH {
            return None;
        }
        let new = || Heard { publisher: publisher.to_owned(), value: None };
        let clock = entry(&mut self.clocks, publisher, MOST_PUBLISHERS, Clock::default);
        let (Some(clock), Some(heard)) = (clock, entry(&mut self.heard, path, MOST_SENSORS, new))
        else {
            self.counts.dropped += 1;
            return Some(());
        };
        if heard.publisher != publisher {
            self.counts.repeated += 1;
            return Some(());
        }
        heard.value = value.map(|value| value.get());
        if path.rsplit('/').next() == Some("erg_units") && !self.units.hear(path, value?) {
            return None;
        }
        let time = clock.date(stamp, arrival)?;
        for (_, meter) in self.meters.values_mut().filter(|(target, _)| target.matches(path)) {
            meter.add(path, Sample { time, arrived: arrival.monotonic, value: value? });
        }
        Some(())
    }

    /// The sensors that have been heard, by path.
    pub fn heard(&self) -> BTreeMap<&str, &Heard> {
        self.heard.iter().map(|(path, heard)| (path.as_str(), heard)).collect()
    }

    /// A publisher whose clock is wrong, and by how many seconds its timestamps are moved.
    pub fn skewed(&self) -> Option<(&str, f64)> {
        self.clocks.iter().find_map(|(publisher, clock)| Some((publisher.as_str(), clock.skew()?)))
    }

    /// What has come. Meters that share a sensor each pass over the same values, so of theirs only
    /// the most are counted.
    pub fn counts(&self) -> Counts {
        let of_meters = self.meters.values().map(|(_, meter)| meter.counts);
        self.counts.plus(of_meters.fold(self.of_closed, |most, of| most.zip(of, u64::max)))
    }
}

/// The value of `key`, which is made if there is room. A key that is known is not copied.
fn entry<'a, V>(
    map: &'a mut FxHashMap<String, V>,
    key: &str,
    most: usize,
    new: impl FnOnce() -> V,
) -> Option<&'a mut V> {
    if !map.contains_key(key) && map.len() < most {
        map.insert(key.to_owned(), new());
    }
    map.get_mut(key)
}
