//! The messages of `daemon.proto`.

use paradyn_model::batch::{
    Batch, Collect, CollectionId, Hello, Mark, NewResource, Order, PhaseRequest, Readings, Reduced,
    Refusal, Rows, Started, Tally, TaskGraphNews,
};
use paradyn_model::{Nanos, ResourceId};

use super::terms::{known_labels, label_spans};
use super::{WireError, each, required, try_each};
use crate::pb::order::Kind;
use crate::{PROTOCOL, pb};

impl From<Hello> for pb::Hello {
    fn from(Hello { host, pid, incarnation, metrics }: Hello) -> Self {
        Self { protocol: PROTOCOL, host, pid, incarnation, metrics: each(metrics) }
    }
}

impl TryFrom<pb::Hello> for Hello {
    type Error = WireError;
    fn try_from(hello: pb::Hello) -> Result<Self, WireError> {
        let pb::Hello { host, pid, incarnation, metrics, protocol: _ } = hello;
        Ok(Self { host, pid, incarnation, metrics: try_each(metrics)? })
    }
}

impl From<Order> for pb::Order {
    fn from(order: Order) -> Self {
        let kind = match order {
            Order::Collect(Collect { id, pair, period, tick, spell, trace }) => {
                Kind::Collect(pb::Collect {
                    id: id.0,
                    pair: Some(pair.into()),
                    period: period.0,
                    tick: tick.0,
                    spell: spell.0,
                    trace,
                })
            }
            Order::Release(id) => Kind::Release(id.0),
            Order::ReadNow => Kind::ReadNow(true),
            Order::Tune(tunables) => Kind::Tune(tunables.into()),
            Order::Configure(settings) => Kind::Configure((*settings).into()),
            Order::Leave => Kind::Leave(true),
        };
        Self { kind: Some(kind) }
    }
}

impl TryFrom<pb::Order> for Order {
    type Error = WireError;
    fn try_from(order: pb::Order) -> Result<Self, WireError> {
        Ok(match order.kind.ok_or(WireError::Missing("order"))? {
            Kind::Collect(pb::Collect { id, pair, period, tick, spell, trace }) => {
                Self::Collect(Collect {
                    id: CollectionId(id),
                    pair: required(pair, "pair")?,
                    period: Nanos(period),
                    tick: Nanos(tick),
                    spell: Nanos(spell),
                    trace,
                })
            }
            Kind::Release(id) => Self::Release(CollectionId(id)),
            Kind::ReadNow(_) => Self::ReadNow,
            Kind::Tune(tunables) => Self::Tune(tunables.into()),
            Kind::Configure(settings) => Self::Configure(Box::new(settings.into())),
            Kind::Leave(_) => Self::Leave,
        })
    }
}

/// Between ids and their numbers this reuses the vector, so packed columns are not copied.
fn map<A, B>(items: Vec<A>, convert: impl FnMut(A) -> B) -> Vec<B> {
    items.into_iter().map(convert).collect()
}

impl From<Batch> for pb::Batch {
    fn from(batch: Batch) -> Self {
        Self {
            sequence: batch.sequence,
            resources: map(batch.resources, |NewResource { id, parent, name }| pb::NewResource {
                id: id.0,
                parent: parent.0,
                name,
            }),
            retired: map(batch.retired, |id| id.0),
            started: map(batch.started, |Started { id, time, lateness }| pb::Started {
                id: id.0,
                time: time.0,
                lateness: lateness.0,
            }),
            refused: map(batch.refused, |Refusal { id, reason }| pb::Refusal { id: id.0, reason }),
            phases: map(batch.phases, |PhaseRequest { name, time, occurrence }| pb::PhaseRequest {
                name,
                time: time.0,
                occurrence,
            }),
            readings: each(batch.readings),
            labels: map(batch.labels, |(id, labels)| pb::Labelled {
                id: id.0,
                labels: label_spans(&labels),
            }),
            notes: batch.notes.into_iter().map(|(id, note)| (id.0, note)).collect(),
            task_graphs: each(batch.task_graphs),
            ended: map(batch.ended, |id| id.0),
            sources: each(batch.sources),
            ranks: batch.ranks.map(Into::into),
            last: batch.last,
        }
    }
}

impl TryFrom<pb::Batch> for Batch {
    type Error = WireError;
    fn try_from(batch: pb::Batch) -> Result<Self, WireError> {
        Ok(Self {
            sequence: batch.sequence,
            resources: map(batch.resources, |pb::NewResource { id, parent, name }| NewResource {
                id: ResourceId(id),
                parent: ResourceId(parent),
                name,
            }),
            retired: map(batch.retired, ResourceId),
            started: map(batch.started, |pb::Started { id, time, lateness }| Started {
                id: CollectionId(id),
                time: Nanos(time),
                lateness: Nanos(lateness),
            }),
            refused: map(batch.refused, |pb::Refusal { id, reason }| Refusal {
                id: CollectionId(id),
                reason,
            }),
            phases: map(batch.phases, |pb::PhaseRequest { name, time, occurrence }| PhaseRequest {
                name,
                time: Nanos(time),
                occurrence,
            }),
            readings: try_each(batch.readings)?,
            labels: map(batch.labels, |of| (CollectionId(of.id), known_labels(of.labels))),
            notes: batch.notes.into_iter().map(|(id, note)| (CollectionId(id), note)).collect(),
            task_graphs: try_each(batch.task_graphs)?,
            ended: map(batch.ended, CollectionId),
            sources: try_each(batch.sources)?,
            ranks: batch.ranks.map(Into::into),
            last: batch.last,
        })
    }
}

impl From<Readings> for pb::Readings {
    fn from(Readings { time, processes, ids, values, rows, reduced }: Readings) -> Self {
        let reduced = map(reduced, |Reduced { interval, rows }| pb::Reduced {
            interval: Some(interval.into()),
            rows: Some(rows.into()),
        });
        Self {
            time: time.0,
            processes,
            ids: map(ids, |id| id.0),
            values,
            rows: each(rows),
            reduced,
        }
    }
}

impl TryFrom<pb::Readings> for Readings {
    type Error = WireError;
    fn try_from(readings: pb::Readings) -> Result<Self, WireError> {
        let pb::Readings { time, processes, ids, values, rows, reduced } = readings;
        if ids.len() != values.len() {
            return Err(WireError::Ragged("a reading"));
        }
        let (rows, reduced) = (try_each(rows)?, try_each(reduced)?);
        Ok(Self {
            time: Nanos(time),
            processes,
            ids: map(ids, CollectionId),
            values,
            rows,
            reduced,
        })
    }
}

impl TryFrom<pb::Reduced> for Reduced {
    type Error = WireError;
    fn try_from(pb::Reduced { interval, rows }: pb::Reduced) -> Result<Self, WireError> {
        let interval = interval.ok_or(WireError::Missing("interval"))?.into();
        Ok(Self { interval, rows: required(rows, "rows")? })
    }
}

impl From<Rows> for pb::Rows {
    fn from(Rows { id, resources, values, tallies }: Rows) -> Self {
        Self { id: id.0, resources: map(resources, |id| id.0), values, tallies: each(tallies) }
    }
}

impl TryFrom<pb::Rows> for Rows {
    type Error = WireError;
    fn try_from(pb::Rows { id, resources, values, tallies }: pb::Rows) -> Result<Self, WireError> {
        if resources.len() != values.len() {
            return Err(WireError::Ragged("a reading"));
        }
        let tallies = tallies.into_iter().filter_map(known_tally).collect();
        Ok(Self { id: CollectionId(id), resources: map(resources, ResourceId), values, tallies })
    }
}

impl From<Tally> for pb::Tally {
    fn from(Tally { row, mark, total }: Tally) -> Self {
        let mark = match mark {
            Mark::Duration(time) => pb::tally::Mark::Duration(time.0),
            Mark::Culprit(thread) => pb::tally::Mark::Culprit(thread.0),
            Mark::Awaited(rank) => pb::tally::Mark::Awaited(rank),
            Mark::Size(bytes) => pb::tally::Mark::Size(bytes),
            Mark::Peer(rank) => pb::tally::Mark::Peer(rank),
        };
        Self { row: row.map(|row| row.0), mark: Some(mark), total }
    }
}

fn known_tally(pb::Tally { row, mark, total }: pb::Tally) -> Option<Tally> {
    let mark = match mark? {
        pb::tally::Mark::Duration(time) => Mark::Duration(Nanos(time)),
        pb::tally::Mark::Culprit(thread) => Mark::Culprit(ResourceId(thread)),
        pb::tally::Mark::Awaited(rank) => Mark::Awaited(rank),
        pb::tally::Mark::Size(bytes) => Mark::Size(bytes),
        pb::tally::Mark::Peer(rank) => Mark::Peer(rank),
    };
    Some(Tally { row: row.map(ResourceId), mark, total })
}

impl From<TaskGraphNews> for pb::TaskGraphNews {
    fn from(TaskGraphNews { id, summaries, records }: TaskGraphNews) -> Self {
        Self { id: id.0, summaries: each(summaries), records: each(records) }
    }
}

impl TryFrom<pb::TaskGraphNews> for TaskGraphNews {
    type Error = WireError;
    fn try_from(news: pb::TaskGraphNews) -> Result<Self, WireError> {
        let (summaries, records) = (try_each(news.summaries)?, try_each(news.records)?);
        Ok(Self { id: CollectionId(news.id), summaries, records })
    }
}
