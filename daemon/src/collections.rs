//! The collections under way: which source has each, and when each is read.

use std::collections::BTreeMap;

use paradyn_model::batch::{Collect, CollectionId, Refusal, SourceState, SourceStatus, Started};
use paradyn_model::{Catalog, Family, Interval, Nanos, Pair};

use crate::clock::Offset;
use crate::context::Context;
use crate::outbox::{Entry, Kind, Outbox, Pace};
use crate::source::{Refused, Source, Turn};

/// No collection is read more often than this.
const SHORTEST_PERIOD: Nanos = Nanos::from_millis(5);
/// Batches are sent as often as the quickest collection needs, within these bounds.
const SHORTEST_TICK: Nanos = Nanos::from_millis(100);
const LONGEST_TICK: Nanos = Nanos::from_millis(1000);

/// The sources and their collections. All times here are on the front end's clock.
pub(crate) struct Collections {
    sources: Vec<Box<dyn Source>>,
    catalog: Catalog,
    running: BTreeMap<CollectionId, Collection>,
}

struct Collection {
    /// An index into `sources`.
    source: usize,
    kind: Kind,
    is_breakdown: bool,
    period: Nanos,
    tick: Nanos,
    spell: Nanos,
    /// Whether it has given a value.
    has_begun: bool,
    /// When it was last read, or began.
    read: Nanos,
    /// The time of its last value, or its beginning.
    reached: Nanos,
}

impl Collection {
    fn due(&self) -> Nanos {
        next_multiple(self.read, self.period)
    }

    /// When a reading of `span` is to be sent.
    fn pace(&mut self, span: Interval, is_at_boundary: bool) -> Pace {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        // A reading that straddles two phases is split by time, so it should be a short one.
        if is_first || is_at_boundary || self.spell == Nanos::ZERO {
            Pace::AtOnce
        } else if span.end >= next_multiple(span.start, self.spell) {
            Pace::EndsSpell
        } else {
            Pace::Waits
        }
    }
}

/// The first multiple of `period` after `time`. Readings then fall on the edges of buckets.
pub(crate) fn next_multiple(time: Nanos, period: Nanos) -> Nanos {
    period * (time.0 / period.0 + 1)
}

impl Collections {
    pub fn new(sources: Vec<Box<dyn Source>>) -> Self {
        Self { sources, catalog: Catalog::standard(), running: BTreeMap::new() }
    }

    /// Changes how a collection that runs is read. Returns false if it is a new one.
    pub fn amend(&mut self, order: &Collect, cx: &mut Context) -> bool {
        let Some(collection) = self.running.get_mut(&order.id) else { return false };
        collection.period = order.period.max(SHORTEST_PERIOD);
        (collection.tick, collection.spell) = (order.tick, order.spell);
        self.sources[collection.source].trace(order.id, order.trace, cx);
        true
    }

    /// Starts a collection, which [`Self::date`] must then date, or refuses it.
    pub fn start(&mut self, order: &Collect, cx: &mut Context, outbox: &mut Outbox) {
        let is_of_nodes = self.catalog.find(&order.pair.metric).is_ok_and(|m| m.whole_node);
        if is_of_nodes && !cx.registry.is_in_focus(cx.host(), &order.pair.focus) {
            // It has no part in the pair, and a zero would spoil a mean or a minimum.
            outbox.started.push(Started { id: order.id, time: Nanos::ZERO, lateness: Nanos::ZERO });
            return outbox.ended.push(order.id);
        }
        match self.try_start(order, cx) {
            Ok(collection) => drop(self.running.insert(order.id, collection)),
            Err(Refused(reason)) => outbox.refused.push(Refusal { id: order.id, reason }),
        }
    }

    fn try_start(&mut self, order: &Collect, cx: &mut Context) -> Result<Collection, Refused> {
        let (metric, pair) = self.catalog.check(&order.pair).map_err(|e| Refused(e.to_string()))?;
        let mut sources = self.sources.iter();
        let source = sources
            .position(|s| serves(s.as_ref(), &pair) && !s.stands_aside(&cx.settings))
            .ok_or_else(|| Refused(format!("this daemon has no source for `{pair}`")))?;
        self.sources[source].start(order.id, &pair, cx)?;
        self.sources[source].trace(order.id, order.trace, cx);
        Ok(Collection {
            source,
            kind: if metric.is_counter() { Kind::Counter } else { Kind::Gauge },
            is_breakdown: pair.by.is_some(),
            period: order.period.max(SHORTEST_PERIOD),
            tick: order.tick,
            spell: order.spell,
            has_begun: false,
            read: Nanos::ZERO,
            reached: Nanos::ZERO,
        })
    }

    /// Announces that a collection's totals were zero at `time`, unless it was refused.
    pub fn date(&mut self, id: CollectionId, time: Nanos, outbox: &mut Outbox) {
        if let Some(collection) = self.running.get_mut(&id) {
            (collection.read, collection.reached) = (time, time);
            let lateness = self.sources[collection.source].lateness(id).unwrap_or_default();
            outbox.started.push(Started { id, time, lateness });
        }
    }

    /// Reads a collection as of the last look. A last reading ends it.
    pub fn read(
        &mut self,
        id: CollectionId,
        offset: &Offset,
        turn: Turn,
        cx: &mut Context,
        outbox: &mut Outbox,
    ) {
        let Some(collection) = self.running.get_mut(&id) else { return };
        collection.read = offset.to_front_end(cx.looked()).max(collection.read + Nanos(1));
        let source = &mut self.sources[collection.source];
        let values = match source.lateness(id) {
            Some(_) => source.read_dated(id, turn, cx),
            None => source.read(id, turn, cx).map(|value| vec![(cx.looked(), value)]),
        };
        match values {
            Ok(values) => {
                // One that has just ended had its share in this interval.
                let processes = cx.job.processes().count().max(cx.job.is_over().into()) as u32;
                for (time, mut value) in values {
                    // A better measure of the offset may have set the clock back a little.
                    let end = offset.to_front_end(time).max(collection.reached + Nanos(1));
                    let span = Interval::new(std::mem::replace(&mut collection.reached, end), end);
                    let nodes = value.records.iter_mut().flat_map(|records| &mut records.nodes);
                    nodes.for_each(|node| node.start = offset.to_front_end(node.start));
                    outbox.refused.extend(value.caveat.take().map(|reason| Refusal { id, reason }));
                    let Collection { kind, is_breakdown, .. } = *collection;
                    let pace = collection.pace(span, cx.is_at_boundary);
                    outbox.push(id, Entry { span, kind, pace, processes, value, is_breakdown });
                }
                if turn == Turn::Routine {
                    return;
                }
                outbox.ended.push(id);
            }
            Err(Refused(reason)) => outbox.refused.push(Refusal { id, reason }),
        }
        self.stop(id, cx);
    }

    pub fn stop(&mut self, id: CollectionId, cx: &mut Context) {
        if let Some(collection) = self.running.remove(&id) {
            self.sources[collection.source].stop(id, cx);
            cx.job.close_files();
        }
    }

    pub fn all(&self) -> Vec<CollectionId> {
        self.running.keys().copied().collect()
    }

    /// The collections whose values up to the last look have all come.
    pub fn caught_up(&mut self, cx: &mut Context) -> Vec<CollectionId> {
        let running = self.running.iter();
        let ready = running.filter(|&(&id, of)| !self.sources[of.source].is_behind(id, cx));
        ready.map(|(&id, _)| id).collect()
    }

    pub fn due_by(&self, time: Nanos) -> Vec<CollectionId> {
        let due = self.running.iter().filter(|(_, collection)| collection.due() <= time);
        due.map(|(&id, _)| id).collect()
    }

    pub fn next_due(&self) -> Nanos {
        self.running.values().map(Collection::due).min().unwrap_or(Nanos::MAX)
    }

    /// The time between batches.
    pub fn tick(&self) -> Nanos {
        let quickest = self.running.values().map(|it| it.period.max(it.tick)).min();
        quickest.unwrap_or(LONGEST_TICK).clamp(SHORTEST_TICK, LONGEST_TICK)
    }

    /// The sources that have a collection.
    pub fn active(&mut self) -> impl Iterator<Item = &mut Box<dyn Source>> {
        let active = self.are_active();
        self.sources.iter_mut().zip(active).filter_map(|(source, active)| active.then_some(source))
    }

    /// For each source, whether it has a collection.
    fn are_active(&self) -> Vec<bool> {
        let mut active = vec![false; self.sources.len()];
        self.running.values().for_each(|collection| active[collection.source] = true);
        active
    }

    pub fn statuses(&self) -> Vec<SourceStatus> {
        let status = |(index, is_active): (usize, bool)| {
            let source = &self.sources[index];
            let usual = if is_active { SourceState::Active } else { SourceState::Idle };
            let (state, detail) = source.trouble().map_or((usual, String::new()), Into::into);
            let counts =
                source.counts().into_iter().map(|(name, n)| (name.to_owned(), n)).collect();
            SourceStatus { name: source.name().to_owned(), state, detail, counts }
        };
        self.are_active().into_iter().enumerate().map(status).collect()
    }
}

fn serves(source: &dyn Source, pair: &Pair) -> bool {
    let is_its_own = match Family::of(&pair.metric) {
        Some(family) => source.family() == Some(family),
        None => source.metrics().contains(&pair.metric.as_str()),
    };
    is_its_own && source.takes(pair)
}
