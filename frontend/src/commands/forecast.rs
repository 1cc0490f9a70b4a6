//! What a pair would cost, before anyone enables it.

use anyhow::Result;
use paradyn_api::{Client, ClientError};
use paradyn_model::answer::Query;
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
        let rate = |metric| async move {
            let query = Query { totals_only: true, ..Query::global(Pair::whole(metric)) };
            match client.read(query).await {
                Ok(answer) => Ok(answer.series.total.map(|it| it / answer.series.measured.secs())),
                Err(ClientError::NotCollected(_)) => Ok(None),
                Err(error) => Err(error),
            }
        };
        let threads = rate("cpu").await?.unwrap_or(1.0).max(1.0);
        let mut rates = [None; 4];
        for (slot, metric) in
            rates.iter_mut().zip(["region_calls", "sync_ops", "omp_tasks", "omp_chunks"])
        {
            *slot = rate(metric).await?.filter(|it| it.is_finite()).map(|it| it / threads);
        }
        let [Some(regions), Some(waits), Some(tasks), Some(chunks)] = rates else {
            return Ok(Self::default());
        };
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
