//! What keeps all figures of a run from being complete.

use paradyn_model::Nanos;
use paradyn_model::status::{DaemonState, DaemonStatus, Status};

use super::{ranks, seconds};

/// A daemon sends at least once a second.
const SILENT: Nanos = Nanos::from_millis(3000);

pub fn is_silent(daemon: &DaemonStatus, now: Nanos) -> bool {
    daemon.state == DaemonState::Connected && now - daemon.last_heard > SILENT
}

/// A sentence for each kind of trouble that every page must tell of.
pub fn troubles(Status { run, daemons, .. }: &Status, is_live: bool) -> Vec<String> {
    let those = |has: &dyn Fn(&DaemonStatus) -> bool, one: &str, several: &str| match Vec::from_iter(
        daemons.iter().filter(|it| has(it)),
    )[..]
    {
        [] => None,
        [only] => Some(format!("the daemon on {} {one} {}", only.host, seconds(only.last_heard))),
        ref all => Some(format!("{} daemons {several}", all.len())),
    };
    let lost = those(&|it| it.state == DaemonState::Lost, "was lost at", "were lost");
    let silent =
        those(&|it| is_live && is_silent(it, run.elapsed), "has been silent since", "are silent");
    let gone = lost
        .into_iter()
        .chain(silent)
        .map(|it| format!("Incomplete: {it}, so totals are too low."));
    let ranks = DaemonStatus::ranks_of(daemons).filter(|_| !is_live);
    let archive = run.archive_error.as_ref().map(|error| format!("The archive is behind: {error}"));
    gone.chain(ranks.as_ref().and_then(ranks::shortfall)).chain(archive).collect()
}
