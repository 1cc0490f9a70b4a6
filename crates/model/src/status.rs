//! The state of a run, live or saved.

use serde::{Deserialize, Serialize};

use crate::batch::SourceStatus;
use crate::rank::Ranks;
use crate::user::Flags;
use crate::{Labels, Nanos, Pair, PhaseId, Spans};

/// Everything that `status` shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    /// The run.
    pub run: Run,
    /// Every daemon that has joined.
    pub daemons: Vec<DaemonStatus>,
    /// Every instance that is held.
    pub instances: Vec<InstanceStatus>,
}

/// What was run, and how far it has got.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The name that `--connect` takes.
    pub name: String,
    /// The measured command; empty unless the tool started it.
    pub command: Vec<String>,
    /// The front end's process id.
    pub pid: u32,
    /// The version of the front end.
    pub version: String,
    /// The wall-clock time of the start, in Unix seconds.
    pub started_at: f64,
    /// Where the archive is being written.
    pub archive: String,
    /// Why the last write to the archive failed, if it did.
    pub archive_error: Option<String>,
    /// How long it has gone on.
    pub elapsed: Nanos,
    /// Whether it has ended in order, with every rank measured and every daemon's last readings in.
    pub complete: bool,
    /// The command's exit status as a shell gives it, once it has one.
    pub exit_status: Option<i32>,
    /// The paths whose resources get no row in a breakdown, unless its focus names them.
    pub exclusions: Vec<String>,
}

/// A daemon, as the front end sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DaemonStatus {
    /// Its host.
    pub host: String,
    /// Its process id.
    pub pid: u32,
    /// Whether it is still there.
    pub state: DaemonState,
    /// When it joined.
    pub joined: Nanos,
    /// When it was last heard from.
    pub last_heard: Nanos,
    /// Batches received.
    pub batches: u64,
    /// Batches that never came.
    pub batches_lost: u64,
    /// Its sources.
    pub sources: Vec<SourceStatus>,
    /// Its ranks, if it has seen a launcher or a rank.
    pub ranks: Option<Ranks>,
}

impl DaemonStatus {
    /// The ranks of all of `daemons`. `None` for a job without a launcher.
    pub fn ranks_of<'a>(daemons: impl IntoIterator<Item = &'a Self>) -> Option<Ranks> {
        let mut known = daemons.into_iter().filter_map(|daemon| daemon.ranks.as_ref());
        known.next().map(|first| known.fold(first.clone(), Ranks::merged))
    }
}

/// Whether a daemon is still there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DaemonState {
    /// Its stream is open.
    Connected,
    /// Its stream broke before its last batch.
    Lost,
    /// It sent its last batch.
    Left,
}

/// One instance of a pair.
#[derive(Clone, Debug, PartialEq)]
pub struct InstanceStatus {
    /// The pair.
    pub pair: Pair,
    /// Whether daemons are asked to collect it.
    pub collecting: bool,
    /// How many users subscribe to it.
    pub users: u32,
    /// The flags that anyone has set.
    pub flags: Flags,
    /// The phases that it has a histogram for, the global one first.
    pub phases: Vec<PhaseId>,
    /// The time for which it was enabled.
    pub enabled: Spans,
    /// Why a daemon cannot collect it, if one cannot.
    pub unavailable: Option<String>,
    /// What daemons have said about its figures.
    pub labels: Labels,
    /// The latest sentence that a daemon has for its readers.
    pub note: Option<String>,
}
