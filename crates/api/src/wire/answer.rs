//! The messages of `answer.proto`, and listings.

use paradyn_model::answer::{
    Answer, Culprit, Details, Listed, Listing, Percentiles, Point, PointState, Query, Row, Series,
};
use paradyn_model::spread::Spread;
use paradyn_model::{Nanos, Path};

use super::terms::{known_labels, label_spans};
use super::{WireError, each, required, try_each};
use crate::pb::{self, BucketState};

impl From<Query> for pb::Query {
    fn from(Query { pair, phase, depth, limit, totals_only }: Query) -> Self {
        let depth = depth.map(|depth| depth.try_into().unwrap_or(u32::MAX));
        Self {
            pair: Some(pair.into()),
            phase,
            depth,
            limit: limit.try_into().unwrap_or(0),
            totals_only,
        }
    }
}

impl TryFrom<pb::Query> for Query {
    type Error = WireError;
    fn try_from(
        pb::Query { pair, phase, depth, limit, totals_only }: pb::Query,
    ) -> Result<Self, WireError> {
        let all = Self::global(required(pair, "pair")?);
        Ok(Self {
            phase: if phase.is_empty() { all.phase } else { phase },
            depth: depth.map(|depth| depth as usize),
            limit: if limit == 0 { all.limit } else { limit as usize },
            pair: all.pair,
            totals_only,
        })
    }
}

impl From<Answer> for pb::Answer {
    fn from(answer: Answer) -> Self {
        let row = |row: Row| pb::Row {
            path: row.path.to_string(),
            series: Some(row.series.into()),
            details: Some(row.details.into()),
        };
        Self {
            pair: Some(answer.pair.into()),
            metric: Some(answer.metric.into()),
            phase: Some(answer.phase.into()),
            series: Some(answer.series.into()),
            rows: answer.rows.into_iter().map(row).collect(),
            row_count: answer.row_count as u32,
            spread: answer.spread.map(Into::into),
            live: answer.live,
            notes: answer.notes,
            labels: label_spans(&answer.labels),
            details: Some(answer.details.into()),
        }
    }
}

impl TryFrom<pb::Answer> for Answer {
    type Error = WireError;
    fn try_from(answer: pb::Answer) -> Result<Self, WireError> {
        Ok(Self {
            pair: required(answer.pair, "pair")?,
            metric: required(answer.metric, "metric")?,
            phase: required(answer.phase, "phase")?,
            series: required(answer.series, "series")?,
            rows: try_each(answer.rows)?,
            row_count: answer.row_count as usize,
            spread: answer.spread.map(TryInto::try_into).transpose()?,
            live: answer.live,
            notes: answer.notes,
            labels: known_labels(answer.labels),
            details: answer.details.unwrap_or_default().try_into()?,
        })
    }
}

impl TryFrom<pb::Row> for Row {
    type Error = WireError;
    fn try_from(row: pb::Row) -> Result<Self, WireError> {
        Ok(Self {
            path: row.path.parse()?,
            series: required(row.series, "series")?,
            details: row.details.unwrap_or_default().try_into()?,
        })
    }
}

impl From<Spread> for pb::Spread {
    fn from(Spread { count, mean, median, least, most, outliers }: Spread) -> Self {
        let peer = |(path, total): (Path, f64)| pb::spread::Peer { path: path.to_string(), total };
        let (least, most) = (Some(peer(least)), Some(peer(most)));
        let outliers = outliers.into_iter().map(peer).collect();
        Self { count: count as u32, mean, median, least, most, outliers }
    }
}

impl TryFrom<pb::Spread> for Spread {
    type Error = WireError;
    fn try_from(spread: pb::Spread) -> Result<Self, WireError> {
        let pb::Spread { count, mean, median, least, most, outliers } = spread;
        let (least, most) = (required(least, "least")?, required(most, "most")?);
        Ok(Self { count: count as usize, mean, median, least, most, outliers: try_each(outliers)? })
    }
}

impl TryFrom<pb::spread::Peer> for (Path, f64) {
    type Error = WireError;
    fn try_from(peer: pb::spread::Peer) -> Result<Self, WireError> {
        Ok((peer.path.parse()?, peer.total))
    }
}

impl From<Details> for pb::Details {
    fn from(Details { percentiles, culprits, sizes, peers }: Details) -> Self {
        let spread = |Percentiles { count, p50, p90, p99, max }| pb::Percentiles {
            count,
            p50,
            p90,
            p99,
            max,
        };
        let culprit =
            |Culprit { path, amount, share }| pb::Culprit { path: path.to_string(), amount, share };
        let [culprits, peers] = [culprits, peers].map(|all| all.into_iter().map(culprit).collect());
        let percentiles = percentiles.map(|times| spread(times.map(|time| time.0)));
        Self { percentiles, culprits, sizes: sizes.map(spread), peers }
    }
}

impl TryFrom<pb::Details> for Details {
    type Error = WireError;
    fn try_from(
        pb::Details { percentiles, culprits, sizes, peers }: pb::Details,
    ) -> Result<Self, WireError> {
        let spread = |pb::Percentiles { count, p50, p90, p99, max }| Percentiles {
            count,
            p50,
            p90,
            p99,
            max,
        };
        let culprit = |pb::Culprit { path, amount, share }| {
            Ok(Culprit { path: path.parse()?, amount, share })
        };
        let all = |all: Vec<_>| all.into_iter().map(culprit).collect::<Result<_, WireError>>();
        let percentiles = percentiles.map(|times| spread(times).map(Nanos));
        Ok(Self {
            percentiles,
            culprits: all(culprits)?,
            sizes: sizes.map(spread),
            peers: all(peers)?,
        })
    }
}

impl From<Series> for pb::Series {
    fn from(Series { start, width, points, total, measured }: Series) -> Self {
        let column = |field: fn(&Point) -> f64| {
            points.iter().map(|point| point.as_ref().map_or(f64::NAN, field)).collect()
        };
        let has_range = points.iter().flatten().any(|point| point.min != point.max);
        let range = |field| if has_range { column(field) } else { Vec::new() };
        let state = |point: &Option<Point>| match point.map(|point| point.state) {
            None => BucketState::Missing,
            Some(PointState::Final) => BucketState::Final,
            Some(PointState::Provisional) => BucketState::Provisional,
            Some(PointState::Partial) => BucketState::Partial,
        };
        Self {
            start: start.0,
            width: width.0,
            values: column(|point| point.value),
            mins: range(|point| point.min),
            maxes: range(|point| point.max),
            coverage: points.iter().map(|point| point.map_or(0, |p| p.measured.0)).collect(),
            states: points.iter().map(|point| state(point).into()).collect(),
            total,
            measured: measured.0,
        }
    }
}

impl TryFrom<pb::Series> for Series {
    type Error = WireError;
    fn try_from(series: pb::Series) -> Result<Self, WireError> {
        let count = series.values.len();
        if series.coverage.len() != count || series.states.len() != count {
            return Err(WireError::Ragged("a series"));
        }
        let point = |at: usize| {
            let state = match BucketState::try_from(series.states[at]).ok()? {
                BucketState::Missing => return None,
                BucketState::Final => PointState::Final,
                BucketState::Provisional => PointState::Provisional,
                BucketState::Partial => PointState::Partial,
            };
            let value = series.values[at];
            let or_value = |column: &[f64]| column.get(at).copied().unwrap_or(value);
            let (min, max) = (or_value(&series.mins), or_value(&series.maxes));
            Some(Point { value, min, max, measured: Nanos(series.coverage[at]), state })
        };
        Ok(Self {
            start: Nanos(series.start),
            width: Nanos(series.width),
            points: (0..count).map(point).collect(),
            total: series.total,
            measured: Nanos(series.measured),
        })
    }
}

impl From<Listing> for pb::Listing {
    fn from(Listing { resources, truncated }: Listing) -> Self {
        Self { resources: each(resources), truncated }
    }
}

impl TryFrom<pb::Listing> for Listing {
    type Error = WireError;
    fn try_from(pb::Listing { resources, truncated }: pb::Listing) -> Result<Self, WireError> {
        Ok(Self { resources: try_each(resources)?, truncated })
    }
}

impl From<Listed> for pb::Resource {
    fn from(Listed { path, retired, children }: Listed) -> Self {
        Self { path: path.to_string(), retired, children: children as u32 }
    }
}

impl TryFrom<pb::Resource> for Listed {
    type Error = WireError;
    fn try_from(pb::Resource { path, retired, children }: pb::Resource) -> Result<Self, WireError> {
        Ok(Self { path: path.parse()?, retired, children: children as usize })
    }
}
