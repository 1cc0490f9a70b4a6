//! The subscriptions and notices of `client.proto`.

use std::sync::Arc;

use paradyn_model::user::{Enabled, Flags, Notice, Scope, TraceRecord};
use paradyn_model::{Nanos, PhaseId};

use super::{WireError, each, required, try_each};
use crate::pb::notice::Body;
use crate::pb::{self, scope};

impl From<Flags> for pb::Flags {
    fn from(flags: Flags) -> Self {
        let Flags { persistent_data, phase_persistent_data, persistent_collection } = flags;
        Self { persistent_data, phase_persistent_data, persistent_collection }
    }
}

impl From<pb::Flags> for Flags {
    fn from(flags: pb::Flags) -> Self {
        let pb::Flags { persistent_data, phase_persistent_data, persistent_collection } = flags;
        Self { persistent_data, phase_persistent_data, persistent_collection }
    }
}

impl From<Scope> for pb::Scope {
    fn from(scope: Scope) -> Self {
        let kind = match scope {
            Scope::Phase(name) => scope::Kind::Phase(name),
            Scope::Trace => scope::Kind::Trace(true),
        };
        Self { kind: Some(kind) }
    }
}

impl From<pb::Scope> for Scope {
    fn from(scope: pb::Scope) -> Self {
        match scope.kind {
            Some(scope::Kind::Phase(name)) => Self::Phase(name),
            Some(scope::Kind::Trace(true)) => Self::Trace,
            _ => Self::current(),
        }
    }
}

impl From<Enabled> for pb::EnableResponse {
    fn from(Enabled { pair, unavailable, waiting }: Enabled) -> Self {
        Self { pair: Some(pair.into()), unavailable, waiting }
    }
}

impl TryFrom<pb::EnableResponse> for Enabled {
    type Error = WireError;
    fn try_from(response: pb::EnableResponse) -> Result<Self, WireError> {
        let pb::EnableResponse { pair, unavailable, waiting } = response;
        Ok(Self { pair: required(pair, "pair")?, unavailable, waiting })
    }
}

impl From<Notice> for pb::Notice {
    fn from(notice: Notice) -> Self {
        let body = match notice {
            Notice::Buckets { pair, phase, first, series } => Body::Buckets(pb::Buckets {
                pair: Some(pair.into()),
                phase: phase.0,
                first: first as u32,
                series: Some(series.into()),
            }),
            Notice::Fold { phase, width } => {
                Body::Fold(pb::Fold { phase: phase.0, width: width.0 })
            }
            Notice::Phase(phase) => Body::Phase(phase.into()),
            Notice::Trace(records) => Body::Trace(pb::Trace { records: each(records), first: 0 }),
            Notice::Diagnosis(diagnosis) => Body::Diagnosis(Arc::unwrap_or_clone(diagnosis).into()),
            Notice::TaskGraph(records) => Body::TaskGraph(records.into()),
            Notice::Dropped { notices, records } => Body::Dropped(pb::Dropped { notices, records }),
        };
        Self { body: Some(body), continued: false }
    }
}

impl TryFrom<pb::Notice> for Notice {
    type Error = WireError;
    fn try_from(notice: pb::Notice) -> Result<Self, WireError> {
        Ok(match notice.body {
            Some(Body::Buckets(buckets)) => Self::Buckets {
                pair: required(buckets.pair, "pair")?,
                phase: PhaseId(buckets.phase),
                first: buckets.first as usize,
                series: required(buckets.series, "series")?,
            },
            Some(Body::Fold(pb::Fold { phase, width })) => {
                Self::Fold { phase: PhaseId(phase), width: Nanos(width) }
            }
            Some(Body::Phase(phase)) => Self::Phase(phase.into()),
            Some(Body::Trace(trace)) => Self::Trace(try_each(trace.records)?),
            Some(Body::Diagnosis(diagnosis)) => Self::Diagnosis(Arc::new(diagnosis.try_into()?)),
            Some(Body::TaskGraph(records)) => Self::TaskGraph(records.try_into()?),
            Some(Body::Dropped(pb::Dropped { notices, records })) => {
                Self::Dropped { notices, records }
            }
            Some(Body::Welcome(_)) | None => return Err(WireError::Missing("notice")),
        })
    }
}

impl From<TraceRecord> for pb::TraceRecord {
    fn from(TraceRecord { pair, host, interval, value }: TraceRecord) -> Self {
        Self { pair: Some(pair.into()), host, interval: Some(interval.into()), value }
    }
}

impl TryFrom<pb::TraceRecord> for TraceRecord {
    type Error = WireError;
    fn try_from(record: pb::TraceRecord) -> Result<Self, WireError> {
        let pb::TraceRecord { pair, host, interval, value } = record;
        let (pair, interval) = (required(pair, "pair")?, required(interval, "interval")?);
        Ok(Self { pair, host, interval, value })
    }
}
