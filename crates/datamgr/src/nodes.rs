//! Metrics of the whole node, which count once a host however many daemons are there.
//!
//! Every daemon collects them, and for each instant the first reading from a host stands. So
//! nothing has to be handed over when a daemon joins, stalls or leaves.

use paradyn_histogram::{Kind, Step};
use paradyn_model::batch::Rows;
use paradyn_model::{Family, Interval, Settings, Spans, Tree};
use rustc_hash::FxHashMap;

use crate::daemons::Daemons;
use crate::instance::{Component, Instance};

/// Past this many spans the nearest are joined. Time may then be missed, but never counts twice.
const MOST_SPANS: usize = 1024;

/// For each host, the time that has been counted.
#[derive(Debug, Default)]
pub(crate) struct Counted(FxHashMap<String, Spans>);

impl Counted {
    /// The parts of `interval` that no daemon of `host` has reported on before.
    fn claim(&mut self, host: &str, interval: Interval) -> Vec<Interval> {
        let (spans, mut fresh) = (self.0.entry(host.to_owned()).or_default(), Vec::new());
        spans.insert_with(interval, |part| fresh.push(part));
        spans.coarsen(MOST_SPANS);
        fresh
    }
}

impl Instance {
    /// Counts as much of a daemon's step as falls to it. Each daemon apportions the whole node
    /// among its own regions, so the daemons of a host share equally in what regions get.
    pub(crate) fn count_for_node(
        &mut self,
        component @ (daemon, _): Component,
        daemons: &Daemons,
        settings: &Settings,
        step: Step,
        rows: Option<&Rows>,
    ) {
        let (whole, kind) = (step.interval, self.kind);
        let examon = settings.examon.as_ref();
        let examon = examon.filter(|_| Family::of(&self.pair.metric) != Some(Family::Papi));
        let only_node = examon.and_then(|examon| examon.only_node());
        let fresh = self.counted.claim(only_node.unwrap_or(&daemons[daemon].status.host), whole);
        let parts = |of_regions: bool| {
            if of_regions {
                return vec![(whole, daemons.share_of_node(daemon, whole, only_node.is_some()))];
            }
            let weight = |part: Interval| match kind {
                Kind::Counter => part.share_of(whole),
                Kind::Gauge => 1.0,
            };
            fresh.iter().map(|&part| (part, weight(part))).collect()
        };
        for (interval, weight) in parts(self.pair.focus.path(Tree::Region).is_some()) {
            let part = Step { interval, value: step.value * weight };
            self.combiner.count(part, 1, |entry| self.recordings.add(entry));
        }
        if let Some(rows) = rows {
            let parts = parts(self.pair.involves(Tree::Region));
            let values = self.row_values(component, &daemons[daemon], rows);
            for (interval, weight) in parts {
                let weighed =
                    Vec::from_iter(values.iter().map(|&(id, value)| (id, value * weight)));
                self.recordings.add_rows(kind, interval, &weighed);
            }
        }
    }
}
