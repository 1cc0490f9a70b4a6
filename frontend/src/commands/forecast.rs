//! What a pair would cost, before anyone enables it.

use anyhow::Result;
use paradyn_api::Client;
use paradyn_model::answer::{Answer, Query};
use paradyn_model::cost::{self, Events};
use paradyn_model::{Catalog, Pair};

/// How often the events happen that the agent's cost depends on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Forecast {
    /// For each busy thread and second. `None` unless they are being counted.
    pub events: Option<Events>,
}

/// A share of the program's time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction {
    pub share: f64,
    /// Whether it lacks the cost of events that nobody has counted.
    pub is_floor: bool,
}

impl Forecast {
    /// From the means of the run so far.
    pub async fn read(client: &Client) -> Result<Self> {
        let query = |metric| Query { totals_only: true, ..Query::global(Pair::whole(metric)) };
        let queries = ["cpu", "region_calls", "sync_ops", "omp_tasks", "omp_chunks"].map(query);
        let rate = |answer: Option<Answer>| {
            let series = answer?.series;
            Some(series.total? / series.measured.secs()).filter(|rate| rate.is_finite())
        };
        let rates = Vec::from_iter(client.read_all(queries.into()).await?.into_iter().map(rate));
        let [cpu, Some(regions), Some(waits), Some(tasks), Some(chunks)] = rates[..] else {
            return Ok(Self::default());
        };
        let threads = cpu.unwrap_or(1.0).max(1.0);
        let [regions, waits, tasks, chunks] =
            [regions, waits, tasks, chunks].map(|it| it / threads);
        Ok(Self { events: Some(Events { regions, waits, tasks, chunks }) })
    }

    /// What `pair` would cost by itself, with all its inputs.
    pub fn of(&self, catalog: &Catalog, pair: &Pair) -> Prediction {
        let (inputs, events) = (catalog.collected_for(pair), self.events.unwrap_or_default());
        Prediction {
            share: inputs.iter().map(|input| cost::predict(input, &events)).sum(),
            is_floor: self.events.is_none() && inputs.iter().any(cost::needs_agent),
        }
    }
}
