//! How daemons ease the front end's load as a job grows.

use paradyn_model::Nanos;
use paradyn_model::tunable::REDUCE_FROM_RANKS;

use crate::DataManager;

/// A batch costs as much to receive as some hundreds of values do to count. So daemons put more
/// readings into each, until at most this many come in a second.
const MOST_BATCHES: usize = 2000;
/// In milliseconds.
const TICKS: [u64; 4] = [100, 200, 500, 1000];
/// With the longest tick and the archive's own interval, this is the 5 s that an archive may be behind.
const SPELL: Nanos = Nanos::from_millis(2000);

/// What the size of the job calls for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scale {
    /// The least time between a daemon's batches. It never shrinks.
    pub tick: Nanos,
    /// For how long daemons gather a breakdown by Machine, to send it reduced.
    pub spell: Nanos,
}

impl Default for Scale {
    fn default() -> Self {
        Self { tick: Nanos::from_millis(TICKS[0]), spell: Nanos::ZERO }
    }
}

impl DataManager {
    /// Gives the daemons new orders if the job has outgrown their old ones.
    pub(crate) fn rescale(&mut self) {
        let daemons = self.daemons.in_the_job().count();
        let is_enough = |tick: &u64| daemons * 1000 <= MOST_BATCHES * *tick as usize;
        let tick = TICKS.into_iter().find(is_enough).unwrap_or(TICKS[TICKS.len() - 1]);
        let is_large = f64::from(self.launched) >= self.tunables.get(REDUCE_FROM_RANKS);
        let scale = Scale {
            tick: self.scale.tick.max(Nanos::from_millis(tick)),
            spell: if is_large { SPELL } else { Nanos::ZERO },
        };
        if std::mem::replace(&mut self.scale, scale) != scale {
            self.change_all(|_, _| {});
        }
    }
}
