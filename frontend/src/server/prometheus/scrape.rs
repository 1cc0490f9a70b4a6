//! What one scrape says of the pairs that are being collected.

use std::collections::HashSet;
use std::sync::Arc;

use paradyn_model::answer::{Answer, PointState, Query, Series};
use paradyn_model::status::DaemonState;
use paradyn_model::{Pair, Path};
use paradyn_query::Store;

use super::exposition::{Exposition, family};
use crate::server::hub::Hub;

/// Over the whole run, since Prometheus keeps every set of labels that it has ever seen.
const MOST_PAIRS: usize = 1000;
const MOST_ROWS: usize = 4000;
/// The largest rows of one breakdown.
const ROWS_A_PAIR: usize = 20;

pub struct Scraper {
    hub: Arc<Hub>,
    run: String,
    pairs: HashSet<Pair>,
    rows: HashSet<(Pair, Path)>,
}

impl Scraper {
    pub fn new(hub: Arc<Hub>, run: &str) -> Self {
        Self { hub, run: run.to_owned(), pairs: HashSet::new(), rows: HashSet::new() }
    }

    pub async fn scrape(&mut self) -> String {
        let (mut out, mut left_out) = (Exposition::default(), 0);
        for pair in self.hub.with(|manager| manager.collected_pairs()) {
            if !admit(&mut self.pairs, pair.clone(), MOST_PAIRS) {
                left_out += 1;
            } else if let Some(answer) = self.hub.with(|manager| read(manager, pair)) {
                left_out += self.add(&answer, &mut out);
            }
            // Daemons' batches come first.
            tokio::task::yield_now().await;
        }
        let run = ("run", self.run.as_str());
        out.add("left_out", "Pairs and rows that are past the limits", &[run], left_out as f64);
        self.hub.with(|manager| {
            let phase = manager.phases().current().id.0;
            out.add("phase", "The number of the current phase", &[run], phase.into());
            for state in [DaemonState::Connected, DaemonState::Lost, DaemonState::Left] {
                let count = manager.daemons().filter(|daemon| daemon.state == state).count();
                let labels = [run, ("state", &state.to_string())];
                out.add("daemons", "The daemons that have joined", &labels, count as f64);
            }
        });
        out.text()
    }

    /// Returns how many rows were left out.
    fn add(&mut self, answer: &Answer, out: &mut Exposition) -> usize {
        let Answer { pair, metric, series, .. } = answer;
        let value = |series: &Series| {
            let value = if metric.is_counter() { series.total } else { latest_level(series) };
            value.filter(|value| value.is_finite())
        };
        let (focus, by) = (pair.focus.to_string(), pair.by.map(|tree| tree.to_string()));
        let caveats = Vec::from_iter(answer.labels.kinds().map(|it| it.to_string())).join(", ");
        let mut labels = vec![("run", &*self.run), ("metric", &metric.name), ("focus", &focus)];
        let (name, help) =
            (family(metric, pair.by), format!("{} ({})", metric.description, metric.unit));

        let mut left_out = answer.row_count - answer.rows.len();
        if let Some(value) = value(series).filter(|_| pair.by.is_none()) {
            out.add(&name, &help, &labels, value);
        }
        for (row, value) in answer.rows.iter().filter_map(|row| Some((row, value(&row.series)?))) {
            if admit(&mut self.rows, (pair.clone(), row.path.clone()), MOST_ROWS) {
                let path = row.path.to_string();
                out.add(&name, &help, &[&labels[..], &[("resource", &path)]].concat(), value);
            } else {
                left_out += 1;
            }
        }

        labels.extend(by.as_deref().map(|tree| ("by", tree)));
        if metric.is_counter() && series.total.is_some() {
            let help = "The time that a counter's total covers";
            out.add("pair_measured_seconds_total", help, &labels, series.measured.secs());
        }
        if series.points.iter().flatten().any(|point| point.state == PointState::Partial) {
            out.add("pair_partial", "Some daemon's data is late or lost", &labels, 1.0);
        }
        if !caveats.is_empty() {
            labels.push(("caveat", &caveats));
            out.add("pair_caveat", "Why a figure is no exact count of the program's", &labels, 1.0);
        }
        left_out
    }
}

/// Whether `key` is one of the first `most`.
fn admit<K: std::hash::Hash + Eq>(known: &mut HashSet<K>, key: K, most: usize) -> bool {
    known.contains(&key) || (known.len() < most && known.insert(key))
}

/// A counter over the whole run, and a level from the finest histogram that there is. A phase has
/// none until its first value comes, which a tool may take seconds for.
fn read(run: &dyn Store, pair: Pair) -> Option<Answer> {
    let is_level = !run.catalog().get(&pair.metric)?.is_counter();
    let global = Query { limit: ROWS_A_PAIR, ..Query::global(pair) };
    let read = |query: &Query| paradyn_query::read(run, query).ok();
    let current = is_level.then(|| read(&Query { phase: "current".into(), ..global.clone() }));
    current.flatten().filter(|answer| !answer.series.points.is_empty()).or_else(|| read(&global))
}

/// The newest bucket may have only just opened. Any before its neighbour is out of date.
fn latest_level(series: &Series) -> Option<f64> {
    series.points.iter().rev().take(2).flatten().next().map(|point| point.value)
}
