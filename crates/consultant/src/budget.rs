//! Keeping the cost of measuring under the budget.
//!
//! What the agent costs grows with the program's rate of events, without limit. So its pairs are
//! paid for from a credit, which grows at the budget's rate. When that is spent they are shed, and
//! from then on collected in bursts.

use paradyn_model::cost::Events;
use paradyn_model::{Nanos, Pair, cost};

use crate::signal::{CHUNKS, OBSERVED_COST, REGION_CALLS, TASKS, WAIT_OPS};
use crate::window::Window;

/// How long a burst lasts.
pub const BURST: Nanos = Nanos::from_millis(40);
/// The credit, in seconds of delay to the program, at the start and at most.
const MOST_CREDIT: f64 = 0.03;
/// A larger debt is forgiven, so that a change of behaviour is noticed in good time.
const MOST_DEBT: f64 = 0.1;
/// The agent has this part of the budget, whatever the daemons take.
const LEAST_PART: f64 = 0.4;

pub struct Budget {
    /// As a share of the program's time.
    limit: f64,
    credit: f64,
    /// The events of each thread, when they were last counted.
    events: Events,
    /// Whether the agent's pairs are being collected,
    pub is_on: bool,
    /// and whether they cost too much to stay on.
    pub is_tight: bool,
}

impl Budget {
    pub fn new(limit: f64) -> Self {
        Self { limit, credit: MOST_CREDIT, events: Events::default(), is_on: true, is_tight: false }
    }

    /// Pays for the latest `epoch`, in which `pairs` were held, and decides on the next.
    pub fn settle<'a>(&mut self, epoch: &Window, pairs: impl Iterator<Item = &'a Pair>) {
        let width = epoch.team().map_or(1.0, |team| team.width);
        let rates = [REGION_CALLS, WAIT_OPS, TASKS, CHUNKS].map(|signal| epoch.rate(signal));
        if rates.iter().any(Option::is_some) {
            let [regions, waits, tasks, chunks] = rates.map(|rate| rate.unwrap_or(0.0) / width);
            self.events = Events { regions, waits, tasks, chunks };
        }
        let cost = cost::of_agent(pairs, &self.events);
        // While the agent is at work, the observed cost has its cost in it.
        let observed = epoch.run().rate(OBSERVED_COST).unwrap_or(0.0) / width;
        let allowance = (self.limit - (observed - cost).max(0.0)).max(LEAST_PART * self.limit);
        let spent = if self.is_on { cost } else { 0.0 };
        self.credit += (allowance - spent) * epoch.seconds();
        self.credit = self.credit.clamp(-MOST_DEBT, MOST_CREDIT);

        let burst = (cost * BURST.secs()).min(MOST_CREDIT);
        self.is_tight = cost > allowance && (self.is_tight || self.credit < 0.0);
        self.is_on = !self.is_tight || (!self.is_on && self.credit >= burst);
    }

    /// The share of the program's time that `pair` would cost by itself.
    pub fn predict(&self, pair: &Pair) -> f64 {
        cost::predict(pair, &self.events)
    }
}
