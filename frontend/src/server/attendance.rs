//! Waiting for the daemons of other nodes, at the end of a run.

use std::time::Duration;

use paradyn_model::Nanos;
use paradyn_model::status::{DaemonState, DaemonStatus};

use super::hub::Hub;

const POLL: Duration = Duration::from_millis(10);
/// A daemon that has been silent for longer than this is not waited for.
const LONGEST_ABSENCE: Nanos = Nanos::from_millis(15_000);
/// How much later than the first of a launch's tasks the others may start.
const LATEST_START: Nanos = Nanos::from_millis(10_000);

/// Completes once every daemon has left, or has been lost for long.
pub async fn all_left(hub: &Hub) {
    let is_awaited = |daemon: &DaemonStatus| match daemon.state {
        DaemonState::Connected => true,
        DaemonState::Lost => hub.now() < daemon.last_heard + LONGEST_ABSENCE,
        DaemonState::Left => false,
    };
    while hub.with(|manager| manager.daemons().any(is_awaited)) {
        tokio::time::sleep(POLL).await;
    }
}

/// Completes once all `size` tasks of a launch have come and gone.
pub async fn tasks_ended(hub: &Hub, size: u32) {
    let measured = || hub.with(|manager| DaemonStatus::ranks_of(manager.daemons()));
    while hub.now() < LATEST_START && measured().is_none_or(|it| it.measured.len() < size as usize)
    {
        tokio::time::sleep(POLL).await;
    }
    all_left(hub).await;
}
