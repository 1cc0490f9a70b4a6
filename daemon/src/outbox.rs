//! What waits to be sent. While the front end takes nothing, it loses resolution and does not grow.

mod reduce;

use std::collections::{BTreeMap, VecDeque};

use paradyn_model::batch::{
    Batch, CollectionId, PhaseRequest, Readings, Reduced, Refusal, Rows, SourceStatus, Started,
    Tally, TaskGraphNews,
};
use paradyn_model::rank::Ranks;
use paradyn_model::{Interval, Labels, Nanos, ResourceId, Resources};

use crate::registry::Registry;
use crate::source::Value;

/// A collection's waiting readings are halved when they are more than this, or hold more rows.
const MOST_READINGS: usize = 256;
const MOST_ROWS: usize = 200_000;
/// Nodes of task graphs that would wait beyond this many are dropped, and counted.
const MOST_NODES: usize = 1 << 20;
/// Phase requests past this many are dropped. No front end takes as many phases.
const MOST_PHASES: usize = 100_000;
/// A batch is closed once it has about this many bytes.
const BATCH_BYTES: usize = 1 << 20;
/// The most that a value, a row or a resource takes on the wire, besides a name.
const ITEM_BYTES: usize = 24;

/// How two readings become one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Counter,
    Gauge,
}

/// When a reading is sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pace {
    /// With all its rows, after any that have waited.
    AtOnce,
    /// With the next that does not wait.
    Waits,
    /// Reduced together with those that have waited.
    EndsSpell,
}

/// One reading of one collection.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// From the reading before to this one, on the front end's clock.
    pub span: Interval,
    pub kind: Kind,
    pub pace: Pace,
    pub processes: u32,
    pub value: Value,
    pub is_breakdown: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Outbox {
    pub started: Vec<Started>,
    pub refused: Vec<Refusal>,
    pub ended: Vec<CollectionId>,
    pub sources: Vec<SourceStatus>,
    pub ranks: Option<Ranks>,
    /// Whether the batch that empties it is the daemon's last.
    pub is_closing: bool,
    phases: Vec<PhaseRequest>,
    labels: BTreeMap<CollectionId, Labels>,
    notes: BTreeMap<CollectionId, String>,
    readings: BTreeMap<CollectionId, VecDeque<Entry>>,
    totals: BTreeMap<CollectionId, reduce::Totals>,
    /// The nodes that were dropped here, by collection and process.
    shed: BTreeMap<(CollectionId, String), u64>,
    sequence: u64,
}

impl Entry {
    fn nodes(&self) -> usize {
        self.value.records.iter().map(|records| records.nodes.len()).sum()
    }

    fn items(&self) -> usize {
        self.value.rows.len() + self.value.tallies.len()
    }
}

impl Outbox {
    pub fn request_phase(&mut self, request: PhaseRequest) {
        if self.phases.len() < MOST_PHASES {
            self.phases.push(request);
        }
    }

    pub fn push(&mut self, id: CollectionId, mut entry: Entry) {
        self.shed_nodes(id, &mut entry.value);
        self.notes.extend(entry.value.note.take().map(|note| (id, note)));
        if let Some(label) = entry.value.label.take() {
            self.labels.entry(id).or_default().insert(label, entry.span);
        }
        let waiting = self.readings.entry(id).or_default();
        waiting.push_back(entry);
        let rows: usize = waiting.iter().map(Entry::items).sum();
        if waiting.len() > MOST_READINGS || rows > MOST_ROWS {
            halve(waiting);
        }
    }

    fn shed_nodes(&mut self, id: CollectionId, value: &mut Value) {
        let waiting = self.readings.get(&id).filter(|_| !value.records.is_empty());
        if waiting.into_iter().flatten().map(Entry::nodes).sum::<usize>() > MOST_NODES {
            for records in value.records.drain(..) {
                *self.shed.entry((id, records.process)).or_default() += records.nodes.len() as u64;
            }
        }
        for summary in &mut value.summaries {
            let shed = self.shed.get(&(id, summary.process.clone())).unwrap_or(&0);
            summary.dropped_nodes = summary.dropped_nodes.saturating_add(*shed);
        }
    }

    /// The next batch, and whether more is waiting than fitted in it.
    pub fn pack(&mut self, registry: &mut Registry) -> (Batch, bool) {
        self.sequence += 1;
        let mut batch = Batch { sequence: self.sequence, ..Batch::default() };
        let mut bytes = 0;
        while let Some(resource) = registry.next_new() {
            bytes += ITEM_BYTES + resource.name.len();
            batch.resources.push(resource);
            if bytes >= BATCH_BYTES {
                return (batch, true);
            }
        }
        batch.retired = registry.take_retired();
        batch.started = std::mem::take(&mut self.started);
        batch.phases = std::mem::take(&mut self.phases);
        // A refusal is applied ahead of its batch's readings, and would cut them off.
        let (later, now) = (std::mem::take(&mut self.refused).into_iter())
            .partition(|refusal| self.readings.contains_key(&refusal.id));
        (self.refused, batch.refused) = (later, now);
        self.totals.retain(|&id, _| batch.refused.iter().all(|refusal| refusal.id != id));
        bytes += self.pack_readings(&mut batch, BATCH_BYTES - bytes, registry);
        if bytes >= BATCH_BYTES {
            return (batch, true);
        }
        batch.labels = std::mem::take(&mut self.labels).into_iter().collect();
        batch.notes = std::mem::take(&mut self.notes).into_iter().collect();
        batch.ended = std::mem::take(&mut self.ended);
        self.totals.retain(|id, _| !batch.ended.contains(id));
        batch.sources = std::mem::take(&mut self.sources);
        batch.ranks = self.ranks.take();
        let has_more = !self.refused.is_empty();
        batch.last = self.is_closing && !has_more;
        (batch, has_more)
    }

    /// Takes from each collection in turn, until about `room` bytes are used. Returns how many.
    fn pack_readings(&mut self, batch: &mut Batch, room: usize, resources: &Resources) -> usize {
        let (mut by_time, mut bytes, mut has_taken) = (BTreeMap::new(), 0, true);
        while std::mem::take(&mut has_taken) {
            self.readings.retain(|&id, waiting| {
                let is_cut_short = || self.refused.iter().any(|refusal| refusal.id == id);
                let end = waiting.iter().position(|entry| entry.pace != Pace::Waits);
                let end = end.or_else(|| is_cut_short().then(|| waiting.len() - 1));
                let Some(end) = end.filter(|_| bytes < room) else { return true };
                let end = end.saturating_sub((waiting[end].pace == Pace::AtOnce).into());
                let spell = &mut waiting.make_contiguous()[..=end];
                let (time, totals) = (spell[end].span.end, &mut self.totals);
                let reduced = match spell[0].pace {
                    Pace::AtOnce => Vec::new(),
                    _ => reduce::rows(id, spell, totals.entry(id).or_default(), resources),
                };
                for entry in waiting.drain(..=end) {
                    bytes += ITEM_BYTES * (1 + entry.items() + entry.nodes());
                    add(at(&mut by_time, entry.span.end), &mut batch.task_graphs, id, entry);
                }
                let items = |Reduced { rows, .. }: &_| 1 + rows.values.len() + rows.tallies.len();
                bytes += ITEM_BYTES * reduced.iter().map(items).sum::<usize>();
                at(&mut by_time, time).reduced.extend(reduced);
                has_taken = true;
                !waiting.is_empty()
            });
        }
        batch.readings = by_time.into_values().collect();
        bytes
    }
}

fn at(by_time: &mut BTreeMap<Nanos, Readings>, time: Nanos) -> &mut Readings {
    by_time.entry(time).or_insert_with(|| Readings { time, ..Readings::default() })
}

fn add(readings: &mut Readings, graphs: &mut Vec<TaskGraphNews>, id: CollectionId, entry: Entry) {
    let Value { whole, rows, tallies, summaries, records, .. } = entry.value;
    readings.processes = entry.processes;
    readings.ids.push(id);
    readings.values.push(whole);
    if entry.is_breakdown || !tallies.is_empty() {
        let (resources, values) = rows.into_iter().unzip();
        readings.rows.push(Rows { id, resources, values, tallies });
    }
    if !summaries.is_empty() || !records.is_empty() {
        graphs.push(TaskGraphNews { id, summaries, records });
    }
}

/// Joins readings in pairs. The newest that has a number is kept, since it holds the total.
fn halve(waiting: &mut VecDeque<Entry>) {
    let newest_number = waiting.iter().rposition(|entry| !entry.value.whole.is_nan());
    let mut entries = std::mem::take(waiting).into_iter().enumerate();
    while let Some((index, first)) = entries.next() {
        let second = if Some(index) == newest_number { None } else { entries.next() };
        waiting.push_back(match second {
            Some((_, second)) => join(first, second),
            None => first,
        });
    }
}

fn join(first: Entry, second: Entry) -> Entry {
    let kind = first.kind;
    let span = Interval::new(first.span.start, second.span.end);
    let weight = first.span.share_of(span);
    let both = |first: f64, second: f64| match kind {
        Kind::Counter => second,
        Kind::Gauge => first * weight + second * (1.0 - weight),
    };
    let mut rows: BTreeMap<ResourceId, f64> = first.value.rows.into_iter().collect();
    for (row, value) in second.value.rows {
        rows.entry(row).and_modify(|first| *first = both(*first, value)).or_insert(value);
    }
    let value = Value {
        whole: both(first.value.whole, second.value.whole),
        rows: rows.into_iter().collect(),
        tallies: newest(first.value.tallies, second.value.tallies, |t: &Tally| (t.row, t.mark)),
        summaries: newest(first.value.summaries, second.value.summaries, |s| s.process.clone()),
        records: first.value.records.into_iter().chain(second.value.records).collect(),
        ..Value::default()
    };
    // Or spells that lie in different phases could become one.
    let pace = if second.pace == Pace::Waits { first.pace } else { second.pace };
    Entry { span, value, pace, ..second }
}

/// The items of both, but of two with one key only the later.
fn newest<T, K: Ord>(earlier: Vec<T>, later: Vec<T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut by_key = BTreeMap::new();
    by_key.extend(earlier.into_iter().chain(later).map(|item| (key(&item), item)));
    by_key.into_values().collect()
}

#[cfg(test)]
mod tests;
