//! All that a daemon has said, checked against the contract as it comes.

use std::collections::BTreeMap;

use paradyn_model::batch::{Batch, CollectionId, Hello, SourceStatus};
use paradyn_model::{Catalog, Nanos, Pair, Path, ResourceId, Resources};

/// One collection.
#[derive(Clone, Debug)]
pub struct Series {
    pub pair: Pair,
    pub started: Option<Nanos>,
    pub refusal: Option<String>,
    pub readings: Vec<(Nanos, f64)>,
    /// The latest value of each row, by its path as a focus spells it.
    pub rows: BTreeMap<String, f64>,
    pub has_ended: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Heard {
    pub hello: Option<Hello>,
    pub resources: Resources,
    /// By collection id.
    pub series: Vec<Series>,
    pub sources: Vec<SourceStatus>,
    pub batches: u64,
    pub probes: u64,
    /// Whether the last batch has come.
    pub has_left: bool,
    /// Breaches of the contract.
    pub faults: Vec<String>,
}

impl Heard {
    /// The newest collection of `pair`.
    #[track_caller]
    pub fn of(&self, pair: &str) -> &Series {
        &self.series[self.id(pair).0 as usize]
    }

    /// The latest value of `pair`.
    #[track_caller]
    pub fn total(&self, pair: &str) -> f64 {
        let series = self.of(pair);
        series.readings.last().unwrap_or_else(|| panic!("no reading in {series:?}")).1
    }

    /// The sum of the rows of `pair` that match `path`, such as `/Machine/*/work:*`.
    #[track_caller]
    pub fn rows(&self, pair: &str, path: &str) -> f64 {
        self.paths(path).iter().filter_map(|path| self.of(pair).rows.get(path)).sum()
    }

    /// The resources that match `path`.
    pub fn paths(&self, path: &str) -> Vec<String> {
        self.matching(path).into_iter().map(|id| self.resources.path(id).to_string()).collect()
    }

    pub fn matching(&self, path: &str) -> Vec<ResourceId> {
        self.resources.matching(&path.parse::<Path>().unwrap())
    }

    #[track_caller]
    pub fn source(&self, name: &str) -> &SourceStatus {
        self.sources.iter().find(|source| source.name == name).unwrap()
    }

    #[track_caller]
    pub(super) fn id(&self, pair: &str) -> CollectionId {
        let pair: Pair = pair.parse().unwrap();
        let newest = self.series.iter().rposition(|series| series.pair == pair);
        CollectionId(newest.unwrap_or_else(|| panic!("`{pair}` was never enabled")) as u32)
    }

    pub(super) fn expect(&mut self, pair: Pair) -> CollectionId {
        let (started, refusal, readings, rows, has_ended) = Default::default();
        self.series.push(Series { pair, started, refusal, readings, rows, has_ended });
        CollectionId(self.series.len() as u32 - 1)
    }

    pub(super) fn take_in(&mut self, batch: Batch, catalog: &Catalog) {
        let mut check = |holds: bool, rule: &str, about: &dyn std::fmt::Debug| {
            if !holds {
                self.faults.push(format!("{rule}: {about:?}"));
            }
        };
        self.batches += 1;
        check(batch.sequence == self.batches, "sequence numbers count up", &batch.sequence);
        for new in batch.resources {
            let id = self.resources.intern(new.parent, &new.name);
            check(id == new.id, "a resource is announced once", &new);
        }
        batch.retired.into_iter().for_each(|id| self.resources.set_retired(id, true));
        for started in batch.started {
            let before = self.series[started.id.0 as usize].started.replace(started.time);
            check(before.is_none(), "a collection starts once", &started);
        }
        for refusal in batch.refused {
            self.series[refusal.id.0 as usize].refusal = Some(refusal.reason);
        }
        for readings in batch.readings {
            for (id, &value) in readings.ids.iter().zip(&readings.values) {
                let series = &mut self.series[id.0 as usize];
                let is_counter = catalog.get(&series.pair.metric).unwrap().is_counter();
                let before = series.readings.last().map(|(time, _)| *time).or(series.started);
                let is_open = !series.has_ended && series.refusal.is_none();
                check(is_open && before.is_some_and(|t| t < readings.time), "time rises", series);
                let falls = is_counter && series.readings.iter().any(|(_, total)| value < *total);
                check(!falls, "a total never falls", &(value, &series));
                series.readings.push((readings.time, value));
                if !is_counter {
                    series.rows.clear();
                }
                for rows in readings.rows.iter().filter(|rows| rows.id == *id) {
                    for (&row, &value) in rows.resources.iter().zip(&rows.values) {
                        let path = self.resources.path(row).to_string();
                        let before = series.rows.insert(path.clone(), value).unwrap_or(0.0);
                        check(value >= before, "a row never falls", &(path, before, value));
                    }
                }
            }
        }
        batch.ended.into_iter().for_each(|id| self.series[id.0 as usize].has_ended = true);
        if !batch.sources.is_empty() {
            self.sources = batch.sources;
        }
        self.has_left = batch.last;
    }
}
