//! What each metric takes from the agent's accounts.

use paradyn_shm::Want;

/// Which figure of an account a metric adds up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Count,
    /// With its durations and culprits.
    Time,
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
    pub class: Want,
    pub figure: Figure,
    pub nesting: Nesting,
}

const fn recipe(metric: &'static str, class: Want, figure: Figure, nesting: Nesting) -> Recipe {
    Recipe { metric, class, figure, nesting }
}

pub const RECIPES: [Recipe; 7] = [
    recipe("region_time", Want::REGIONS, Figure::Time, Nesting::Outermost),
    recipe("region_calls", Want::REGIONS, Figure::Count, Nesting::Own),
    recipe("omp_tasks", Want::TASKS, Figure::Count, Nesting::Inclusive),
    recipe("omp_task_time", Want::TASKS, Figure::Time, Nesting::Inclusive),
    recipe("omp_chunks", Want::CHUNKS, Figure::Count, Nesting::Inclusive),
    recipe("sync_wait", Want::WAITS, Figure::Time, Nesting::Inclusive),
    recipe("sync_ops", Want::WAITS, Figure::Count, Nesting::Inclusive),
];
