//! What one collection of `task_graph` has seen, and has yet to send.

use std::collections::BTreeMap;
use std::mem::take;

use paradyn_model::task_graph::{Caveat, Records, Summary};
use paradyn_model::{Nanos, Pair, ResourceId};
use paradyn_shm::Want;

use super::watched::Watched;
use crate::agents::Sight;
use crate::context::Context;
use crate::rows::RowTotals;
use crate::source::{Turn, Value};

/// The most nodes that one reading carries for trace users, beyond those that are kept.
const TRACED_NODES: u64 = 1 << 17;

pub(super) struct Collection {
    pair: Pair,
    sight: Sight,
    pub(super) is_traced: bool,
    /// The processes that live, by name.
    seen: BTreeMap<String, Seen>,
    work: f64,
    rows: RowTotals,
    /// What the next reading carries, by process.
    summaries: BTreeMap<String, Summary>,
    records: BTreeMap<String, Records>,
    /// The summary that was made last.
    latest: Option<Summary>,
    /// How many nodes it has taken in, and how many of those are in `records`.
    nodes: u64,
    unsent_nodes: u64,
}

#[derive(Default)]
struct Seen {
    /// The work that has been counted, or that came before this collection.
    work: Nanos,
    /// The nodes that this collection had no room for.
    refused_nodes: u64,
}

impl Collection {
    pub(super) fn new<'w>(
        pair: &Pair,
        running: impl Iterator<Item = &'w Watched>,
        cx: &Context,
    ) -> Self {
        let seen = |Watched { summary, .. }: &Watched| {
            (summary.process.clone(), Seen { work: summary.work, refused_nodes: 0 })
        };
        Self {
            pair: pair.clone(),
            sight: Sight::new(Want::GRAPH, &pair.focus, cx),
            is_traced: false,
            seen: running.map(seen).collect(),
            work: 0.0,
            rows: RowTotals::default(),
            summaries: BTreeMap::new(),
            records: BTreeMap::new(),
            latest: None,
            nodes: 0,
            unsent_nodes: 0,
        }
    }

    pub(super) fn take_in(&mut self, watched: &Watched, cx: &Context) {
        let (summary, name) = (&watched.summary, &watched.summary.process);
        if cx.registry.is_in_focus(watched.process, &self.pair.focus) {
            let seen = self.seen.entry(name.clone()).or_default();
            let growth = summary.work - seen.work;
            seen.work += growth;
            self.work += growth.secs();
            if self.pair.by.is_some() {
                self.rows.add_with_ancestors(&cx.registry, watched.process, growth.secs());
            } else {
                let dropped_nodes = summary.dropped_nodes.saturating_add(seen.refused_nodes);
                self.summaries.insert(name.clone(), Summary { dropped_nodes, ..summary.clone() });
            }
        }
        if watched.has_ended() {
            self.seen.remove(name);
        }
    }

    pub(super) fn take_in_records(&mut self, process: ResourceId, records: &Records, cx: &Context) {
        if self.pair.by.is_some() || !cx.registry.is_in_focus(process, &self.pair.focus) {
            return;
        }
        let count = records.nodes.len() as u64;
        if self.has_room(cx) {
            (self.nodes, self.unsent_nodes) = (self.nodes + count, self.unsent_nodes + count);
            let unsent = self.records.entry(records.process.clone()).or_default();
            unsent.process.clone_from(&records.process);
            unsent.append(records.clone());
        } else if self.is_traced || super::kept_nodes(cx) != 0 {
            self.seen.entry(records.process.clone()).or_default().refused_nodes += count;
        }
    }

    /// Whether it would take more records.
    fn has_room(&self, cx: &Context) -> bool {
        self.nodes < super::kept_nodes(cx) || (self.is_traced && self.unsent_nodes < TRACED_NODES)
    }

    pub(super) fn read(&mut self, turn: Turn, cx: &Context) -> Value {
        self.unsent_nodes = 0;
        let value = Value {
            whole: self.work,
            rows: self.rows.take(turn),
            summaries: take(&mut self.summaries).into_values().collect(),
            records: take(&mut self.records).into_values().collect(),
            ..Value::default()
        };
        let mut value = self.sight.judge(value, turn, cx);
        // A process that cannot be observed has no summary, so another's must tell of it.
        if self.sight.is_blind() {
            if value.summaries.is_empty() {
                value.summaries.extend(self.latest.take());
            }
            for summary in &mut value.summaries {
                summary.caveats.insert(Caveat::NotMeasured);
            }
        } else if let Some(summary) = value.summaries.last() {
            self.latest = Some(summary.clone());
        }
        value
    }
}
