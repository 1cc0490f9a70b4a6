//! How far an instance's data can be trusted.

use paradyn_model::answer::PointState;
use paradyn_model::{Interval, Nanos, Spans};
use serde::{Deserialize, Serialize};

/// How far an instance's data can be trusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frontier {
    /// Every daemon that is on time has reported up to here. Later buckets are held back, since
    /// they would show some daemons' data as if it were all.
    pub reported: Nanos,
    /// Time for which a daemon's data is overdue, lost or refused.
    pub partial: Spans,
}

impl Frontier {
    /// The state of a bucket that holds `interval`.
    pub fn state(&self, interval: Interval) -> PointState {
        if self.partial.overlaps(interval) {
            PointState::Partial
        } else if interval.end > self.reported {
            PointState::Provisional
        } else {
            PointState::Final
        }
    }
}
