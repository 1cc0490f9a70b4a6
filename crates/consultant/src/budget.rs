//! Keeping the cost of measuring under the budget.
//!
//! What the agent costs grows with the program's rate of events, without limit. So its pairs are
//! paid for from a credit, which grows at the budget's rate. When that is spent they are shed, and
//! from then on collected in bursts. MPI's totals are worth more when they are whole, and a rank that
//! polls would often only be waiting, so they follow only once its calls have long cost too much.

use paradyn_model::cost::Events;
use paradyn_model::{Nanos, Pair, cost};

use crate::signal::{CHUNKS, MPI_CALLS, REGION_CALLS, TASKS, WAIT_OPS};
use crate::window::Window;

/// How long a burst lasts.
pub const BURST: Nanos = Nanos::from_millis(40);
/// The seconds of delay that it causes to enable the pairs for one, to read them and to pause them.
const SWITCHING: f64 = 0.01;
/// The credit, in seconds of delay to the program, at the start and at most.
const MOST_CREDIT: f64 = 0.03;
/// A larger debt is forgiven, so that a change of behaviour is noticed in good time.
const MOST_DEBT: f64 = 0.1;
/// The seconds on end for which MPI's calls alone may cost more than the budget.
const LONGEST_MPI_FLOOD: f64 = 5.0;
/// The agent has this part of the budget, whatever the daemons take.
const LEAST_PART: f64 = 0.4;

pub struct Budget {
    /// As a share of the program's time.
    limit: f64,
    credit: f64,
    /// The events of each thread, when they were last counted.
    events: Events,
    /// For how many seconds MPI's calls have been seen to cost too much.
    mpi_flood: f64,
    /// Whether the agent's pairs are being collected,
    pub is_on: bool,
    /// and whether they cost too much to stay on.
    pub is_tight: bool,
}

impl Budget {
    pub fn new(limit: f64) -> Self {
        let (events, mpi_flood) = Default::default();
        Self { limit, credit: MOST_CREDIT, events, mpi_flood, is_on: true, is_tight: false }
    }

    /// Pays for the latest `epoch`, in which `pairs` were held, and decides on the next. All
    /// measuring has so far taken the `observed` share of the program's time.
    pub fn settle<'a>(
        &mut self,
        epoch: &Window,
        observed: f64,
        pairs: impl Iterator<Item = &'a Pair>,
    ) {
        let (width, processes) = epoch.team().map_or((1.0, 1.0), |it| (it.width, it.processes));
        let rates = [REGION_CALLS, WAIT_OPS, TASKS, CHUNKS].map(|signal| epoch.rate(signal));
        if rates.iter().any(Option::is_some) {
            let [regions, others @ ..] = rates.map(|rate| rate.unwrap_or(0.0));
            let [waits, tasks, chunks] = others.map(|rate| rate / width);
            // The whole team waits for the thread that opens and closes a region.
            self.events = Events { regions: regions / processes, waits, tasks, chunks };
        }
        if let Some(calls) = epoch.rate(MPI_CALLS) {
            let is_flood = calls / width * cost::EVENT.waits > self.limit;
            self.mpi_flood = if is_flood { self.mpi_flood + epoch.seconds() } else { 0.0 };
        }
        let cost = cost::of_agent(pairs, &self.events);
        // While the agent is at work, the observed cost has its cost in it.
        let others = if self.is_tight { observed } else { (observed - cost).max(0.0) };
        let allowance = (self.limit - others).max(LEAST_PART * self.limit);
        let spent = if self.is_on { cost } else { 0.0 };
        self.credit += (allowance - spent) * epoch.seconds();
        self.credit = self.credit.clamp(-MOST_DEBT, MOST_CREDIT);

        let burst = (cost * BURST.secs() + SWITCHING).min(MOST_CREDIT);
        // The next epoch, which can be twice as long, is paid for in advance.
        let is_spent = self.credit < (cost - allowance) * epoch.seconds() * 2.0;
        let was_tight = self.is_tight;
        self.is_tight = cost > allowance && (was_tight || is_spent);
        if self.is_tight && self.is_on {
            // The epoch that has just ended serves as the first burst.
            self.credit = if was_tight { self.credit - SWITCHING } else { self.credit.min(0.0) };
        }
        self.is_on = !self.is_tight || (!self.is_on && self.credit >= burst);
    }

    /// Whether `pair` is to be paused for the next epoch.
    pub fn sheds(&self, pair: &Pair) -> bool {
        let is_mpi_dear = self.mpi_flood > LONGEST_MPI_FLOOD;
        !self.is_on && (cost::needs_agent(pair) || (is_mpi_dear && cost::needs_mpi_calls(pair)))
    }

    /// The share of the program's time that `pair` would cost by itself.
    pub fn predict(&self, pair: &Pair) -> f64 {
        cost::predict(pair, &self.events)
    }
}
