//! What each metric takes from the agent's accounts.

use paradyn_shm::{Kind, Want};

use super::ledger::Gain;

/// Which figure of an account a metric adds up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Count,
    /// With its durations and culprits.
    Time,
    /// Without them.
    BareTime,
    /// Those sent, with their sizes.
    Messages,
    /// With their sizes and peers.
    BytesSent,
    BytesReceived,
}

/// Which regions an account counts for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// Its own region.
    Own,
    /// Its own region, unless one around it counts already.
    Outermost,
    /// Every region that it lies in.
    Inclusive,
}

#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    pub metric: &'static str,
    /// What the agents must measure for it.
    pub class: Want,
    /// Which of the kinds of that class it takes.
    kinds: fn(Kind) -> bool,
    pub figure: Figure,
    pub nesting: Nesting,
}

impl Recipe {
    pub fn takes(&self, kind: Kind) -> bool {
        self.class.any(kind.class()) && (self.kinds)(kind)
    }

    /// Whether `gain` adds anything to it.
    pub fn grows_by(&self, gain: &Gain) -> bool {
        let traffic = gain.traffic.as_deref();
        self.takes(gain.kind)
            && match self.figure {
                Figure::Count => gain.count > 0,
                Figure::Time | Figure::BareTime => {
                    let has_marks = !gain.durations.is_empty() || !gain.culprits.is_empty();
                    gain.ticks > 0 || has_marks || traffic.is_some_and(|it| !it.awaited.is_empty())
                }
                _ => traffic.is_some(),
            }
    }
}

const fn recipe(
    metric: &'static str,
    class: Want,
    kinds: fn(Kind) -> bool,
    figure: Figure,
    nesting: Nesting,
) -> Recipe {
    Recipe { metric, class, kinds, figure, nesting }
}

fn all(_: Kind) -> bool {
    true
}

/// Starting and ending MPI takes long, and says nothing about the program.
fn communicates(kind: Kind) -> bool {
    matches!(kind, Kind::MpiWait | Kind::MpiLocal)
}

const SYNC: Want = Want::WAITS.with(Want::MESSAGES);

#[rustfmt::skip]
pub const RECIPES: [Recipe; 15] = {
    use {Figure::*, Nesting::*};
    [
        recipe("region_time", Want::REGIONS, all, Time, Outermost),
        recipe("region_calls", Want::REGIONS, all, Count, Own),
        recipe("omp_tasks", Want::TASKS, all, Count, Inclusive),
        recipe("omp_task_time", Want::TASKS, all, Time, Inclusive),
        recipe("omp_chunks", Want::CHUNKS, all, Count, Inclusive),
        recipe("sync_wait", SYNC, Kind::is_wait, Time, Inclusive),
        recipe("sync_ops", SYNC, Kind::is_wait, Count, Inclusive),
        recipe("mpi_time", Want::MESSAGES, communicates, Time, Inclusive),
        recipe("mpi_calls", Want::MESSAGES, Kind::is_mpi_call, Count, Inclusive),
        recipe("msgs", Want::MESSAGES, communicates, Messages, Inclusive),
        recipe("msg_bytes_sent", Want::MESSAGES, communicates, BytesSent, Inclusive),
        recipe("msg_bytes_recv", Want::MESSAGES, communicates, BytesReceived, Inclusive),
        recipe("rank_time", Want::MESSAGES, |kind| kind == Kind::Rank, BareTime, Inclusive),
        recipe("worker_time", Want::TEAMS.with(Want::WAITS), |kind| kind == Kind::Member, BareTime, Inclusive),
        recipe("overhead_time", SYNC, |kind| kind.is_wait() || communicates(kind), BareTime, Inclusive),
    ]
};
