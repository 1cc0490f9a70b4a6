//! From a publisher's timestamps to our monotonic clock.

use paradyn_model::Nanos;

const SECOND: i128 = 1_000_000_000;
/// A timestamp is believed if it lies this many nanoseconds before its arrival.
const BELIEVABLE: std::ops::RangeInclusive<i128> = -5 * SECOND..=60 * SECOND;
/// The two clocks are read one after the other. A greater change between them is a step.
const JITTER: i128 = SECOND / 20;
/// A publisher's clock is wrong, and not just one message, once it has been steadily so this long.
const EVIDENCE: Nanos = Nanos::from_millis(2000);

/// When a message came, on both of our clocks.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    /// On the monotonic clock, which all times that come out of this crate are on.
    pub monotonic: Nanos,
    /// Since 1970.
    pub wall: Nanos,
}

/// One publisher's clock.
#[derive(Debug, Default)]
pub(crate) struct Clock {
    /// Our wall clock less our monotonic one. It is held still, so that a sweep keeps one time.
    epoch: i128,
    /// How far the publisher's clock is behind our wall clock, if it was found to be wrong.
    skew: i128,
    /// The lag and the arrival of the first in a row of timestamps that were not believed.
    doubt: Option<(i128, Nanos)>,
}

impl Clock {
    /// The time of what was stamped `stamp`, in Unix nanoseconds, unless that cannot be believed.
    pub fn date(&mut self, stamp: i128, arrival: Arrival) -> Option<Nanos> {
        let (wall, monotonic) = (i128::from(arrival.wall.0), i128::from(arrival.monotonic.0));
        if (wall - monotonic - self.epoch).abs() > JITTER {
            self.epoch = wall - monotonic;
        }
        let lag = wall - stamp;
        if !BELIEVABLE.contains(&(lag - self.skew)) {
            let steady = self.doubt.filter(|(first, _)| (lag - first).abs() < SECOND);
            let (_, since) = *self.doubt.insert(steady.unwrap_or((lag, arrival.monotonic)));
            if arrival.monotonic - since < EVIDENCE {
                return None;
            }
            self.skew = if BELIEVABLE.contains(&lag) { 0 } else { lag };
        }
        self.doubt = None;
        u64::try_from(stamp + self.skew - self.epoch).ok().map(Nanos)
    }

    /// By how many seconds its timestamps are being moved, if they are.
    pub fn skew(&self) -> Option<f64> {
        (self.skew != 0).then(|| self.skew as f64 / 1e9)
    }
}
