//! The decoding, on a clock that the tests move. `tests/energy` has the real broker.

mod counters;
mod payloads;

use paradyn_examon::{Arrival, Piece, Station, Target};
use paradyn_model::Nanos;

/// The wall clock when the monotonic one reads zero.
const EPOCH: f64 = 1_800_000_000.0;
const START: f64 = 1000.0;
const NODE: &str = "org/x/cluster/y/node/n1";
/// `erg_units` for 2^-14 J.
const UNITS: u64 = 658_947;

/// A station with one meter, which is read whenever time has passed. Times count from its start.
struct Rig {
    station: Station,
    now: f64,
    pieces: Vec<Piece>,
}

impl Rig {
    fn new(metric: &str) -> Self {
        let sensors = || Target::Sensors(metric.parse().unwrap());
        let target = if metric == "energy" { Target::Energy } else { sensors() };
        let mut station = Station::new("n1.cluster", false);
        station.open(0, target, Nanos::from_secs(START));
        Self { station, now: 0.0, pieces: Vec::new() }
    }

    fn wait_until(&mut self, time: f64) {
        while self.now < time {
            self.now = (self.now + 0.25).min(time);
            self.pieces.extend(self.station.take(0, Nanos::from_secs(START + self.now), false));
        }
    }

    fn raw(&mut self, topic: &str, payload: &[u8]) {
        let [monotonic, wall] = [0.0, EPOCH].map(|base| Nanos::from_secs(base + START + self.now));
        self.station.hear(&format!("{NODE}/{topic}"), payload, Arrival { monotonic, wall });
    }

    /// Sends a value that was read at `time`, no sooner than that.
    fn send(&mut self, path: &str, value: impl std::fmt::Display, time: f64) {
        self.wait_until(time);
        let payload = format!("{value};{:.3}", EPOCH + START + time);
        self.raw(&format!("plugin/pmu_pub/chnl/data/{path}"), payload.as_bytes());
    }

    /// Ends the meter at `time`. Returns the sum of its values, and the seconds that have one.
    fn end(&mut self, time: f64) -> (f64, f64) {
        self.pieces.extend(self.station.take(0, Nanos::from_secs(START + time), true));
        let edges =
            self.pieces.windows(2).map(|pair| (pair[0].interval.end, pair[1].interval.start));
        edges.for_each(|(end, start)| assert_eq!(end, start));
        let known = self.pieces.iter().filter_map(|p| Some((p.value?, p.interval.length())));
        let (sum, time) = known.fold((0.0, Nanos::ZERO), |(sum, all), (v, t)| (sum + v, all + t));
        (sum, (time.secs() * 1e3).round() / 1e3)
    }

    /// The values that it gave.
    fn values(&self) -> Vec<f64> {
        self.pieces.iter().filter_map(|piece| piece.value).collect()
    }
}
