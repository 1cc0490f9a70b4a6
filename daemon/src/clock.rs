//! The daemon's own clock, and its offset from the front end's.

use std::collections::VecDeque;

use paradyn_model::Nanos;
use rustix::time::{ClockId, Timespec, clock_gettime};

/// How many round trips are remembered. Old ones must go, since clocks drift.
const REMEMBERED: usize = 8;

/// The time on `CLOCK_MONOTONIC`. Sources use this clock only; the engine converts.
pub fn now() -> Nanos {
    nanos(clock_gettime(ClockId::Monotonic))
}

pub(crate) fn nanos(time: Timespec) -> Nanos {
    Nanos(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// The front end's time, as it was read at some instant of a round trip.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RoundTrip {
    /// On our clock.
    pub sent: Nanos,
    /// On the front end's.
    pub time: Nanos,
    /// On our clock.
    pub received: Nanos,
}

/// Converts between our clock and the front end's.
#[derive(Debug)]
pub(crate) struct Offset {
    /// The front end's time less ours, in nanoseconds.
    ahead: i128,
    recent: VecDeque<RoundTrip>,
}

impl Offset {
    /// From a message that was sent at the front end's `time`. It may have taken long to come, so
    /// this errs towards the past.
    pub fn first(time: Nanos, received: Nanos) -> Self {
        Self { ahead: i128::from(time.0) - i128::from(received.0), recent: VecDeque::new() }
    }

    /// The quickest recent round trip decides, since it leaves the least room for error.
    pub fn measure(&mut self, trip: RoundTrip) {
        if self.recent.len() == REMEMBERED {
            self.recent.pop_front();
        }
        self.recent.push_back(trip);
        // Each trip bounds the offset from both sides. Moving no further than those bounds ask
        // keeps a lone slow trip from spoiling a good estimate.
        let best = self.recent.iter().min_by_key(|trip| trip.received - trip.sent).unwrap_or(&trip);
        let ahead_of = |ours: Nanos| i128::from(best.time.0) - i128::from(ours.0);
        self.ahead = self.ahead.max(ahead_of(best.received)).min(ahead_of(best.sent));
    }

    pub fn to_front_end(&self, ours: Nanos) -> Nanos {
        shift(ours, self.ahead)
    }

    pub fn to_ours(&self, front_end: Nanos) -> Nanos {
        shift(front_end, -self.ahead)
    }
}

fn shift(time: Nanos, by: i128) -> Nanos {
    Nanos((i128::from(time.0) + by).clamp(0, u64::MAX.into()) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A trip at our time `sent`, to a front end whose clock is `behind` ours.
    fn trip(sent: u64, there: u64, back: u64, behind: u64) -> RoundTrip {
        let (time, received) = (Nanos(sent + there - behind), Nanos(sent + there + back));
        RoundTrip { sent: Nanos(sent), time, received }
    }

    #[test]
    fn a_quick_trip_mends_a_late_welcome_and_a_slow_one_changes_nothing() {
        let mut offset = Offset::first(Nanos(0), Nanos(5_900));
        offset.measure(trip(6_000, 2, 2, 5_000));
        offset.measure(trip(7_000, 900, 2, 5_000));
        assert!(offset.to_front_end(Nanos(9_000)).0.abs_diff(4_000) <= 2);
        assert!(offset.to_ours(Nanos(4_000)).0.abs_diff(9_000) <= 2);
    }

    #[test]
    fn the_offset_follows_a_clock_that_drifts_either_way() {
        let mut offset = Offset::first(Nanos(0), Nanos(5_000));
        for behind in [5_300, 4_600] {
            for _ in 0..REMEMBERED {
                offset.measure(trip(10_000, 3, 3, behind));
            }
            assert!(offset.to_front_end(Nanos(20_000)).0.abs_diff(20_000 - behind) <= 3);
        }
    }
}
