//! The messages of `status.proto`.

use paradyn_model::rank::Ranks;
use paradyn_model::status::{DaemonState, DaemonStatus, InstanceStatus, Run, Status};
use paradyn_model::{Interval, Nanos, PhaseId};

use super::terms::{known_labels, label_spans};
use super::{WireError, each, required, try_each};
use crate::pb;

wire_enum!(DaemonState: Connected, Lost, Left);

impl From<Status> for pb::Status {
    fn from(Status { run, daemons, instances }: Status) -> Self {
        Self { run: Some(run.into()), daemons: each(daemons), instances: each(instances) }
    }
}

impl TryFrom<pb::Status> for Status {
    type Error = WireError;
    fn try_from(status: pb::Status) -> Result<Self, WireError> {
        Ok(Self {
            run: required(status.run, "run")?,
            daemons: try_each(status.daemons)?,
            instances: try_each(status.instances)?,
        })
    }
}

/// The two forms of a run differ only in the type of `elapsed`.
macro_rules! convert_run {
    ($from:ty => $to:ty, $elapsed:expr) => {
        impl From<$from> for $to {
            fn from(run: $from) -> Self {
                Self {
                    name: run.name,
                    command: run.command,
                    pid: run.pid,
                    version: run.version,
                    started_at: run.started_at,
                    archive: run.archive,
                    archive_error: run.archive_error,
                    elapsed: $elapsed(run.elapsed),
                    complete: run.complete,
                    exit_status: run.exit_status,
                    exclusions: run.exclusions,
                }
            }
        }
    };
}
convert_run!(Run => pb::Run, |elapsed: Nanos| elapsed.0);
convert_run!(pb::Run => Run, Nanos);

impl From<DaemonStatus> for pb::DaemonStatus {
    fn from(daemon: DaemonStatus) -> Self {
        Self {
            host: daemon.host,
            pid: daemon.pid,
            state: pb::DaemonState::from(daemon.state).into(),
            joined: daemon.joined.0,
            last_heard: daemon.last_heard.0,
            batches: daemon.batches,
            batches_lost: daemon.batches_lost,
            sources: each(daemon.sources),
            ranks: daemon.ranks.map(Into::into),
        }
    }
}

impl TryFrom<pb::DaemonStatus> for DaemonStatus {
    type Error = WireError;
    fn try_from(daemon: pb::DaemonStatus) -> Result<Self, WireError> {
        Ok(Self {
            state: daemon.state().try_into()?,
            host: daemon.host,
            pid: daemon.pid,
            joined: Nanos(daemon.joined),
            last_heard: Nanos(daemon.last_heard),
            batches: daemon.batches,
            batches_lost: daemon.batches_lost,
            sources: try_each(daemon.sources)?,
            ranks: daemon.ranks.map(Into::into),
        })
    }
}

impl From<Ranks> for pb::Ranks {
    fn from(Ranks { measured, launched }: Ranks) -> Self {
        Self { measured: Vec::from_iter(measured), launched }
    }
}

impl From<pb::Ranks> for Ranks {
    fn from(pb::Ranks { measured, launched }: pb::Ranks) -> Self {
        Self { measured: measured.into_iter().collect(), launched }
    }
}

impl From<InstanceStatus> for pb::InstanceStatus {
    fn from(instance: InstanceStatus) -> Self {
        Self {
            pair: Some(instance.pair.into()),
            collecting: instance.collecting,
            users: instance.users,
            flags: Some(instance.flags.into()),
            phases: instance.phases.iter().map(|phase| phase.0).collect(),
            labels: label_spans(&instance.labels),
            enabled: instance.enabled.iter().map(Into::into).collect(),
            unavailable: instance.unavailable,
            note: instance.note,
        }
    }
}

impl TryFrom<pb::InstanceStatus> for InstanceStatus {
    type Error = WireError;
    fn try_from(instance: pb::InstanceStatus) -> Result<Self, WireError> {
        Ok(Self {
            pair: required(instance.pair, "pair")?,
            collecting: instance.collecting,
            users: instance.users,
            flags: instance.flags.unwrap_or_default().into(),
            phases: instance.phases.into_iter().map(PhaseId).collect(),
            labels: known_labels(instance.labels),
            enabled: instance.enabled.into_iter().map(Interval::from).collect(),
            unavailable: instance.unavailable,
            note: instance.note,
        })
    }
}
