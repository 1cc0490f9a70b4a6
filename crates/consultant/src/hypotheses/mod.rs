//! The hypotheses. A new one is a module here and a line in [`built_in`].

mod cpu_bound;
mod energy_spent_waiting;
mod io_blocking;
mod late_sender;
mod load_imbalance;
mod lock_contention;
mod low_task_parallelism;
mod memory_bound;
mod memory_growth;
mod oversubscription;
mod page_faults;
mod rule;
mod serial_section;
mod slow_node;
mod small_io;
mod small_regions;
mod small_tasks;
mod sync_waiting;

use paradyn_model::Catalog;

use crate::Settings;
use crate::hypothesis::Hypothesis;

/// The parent of the hypotheses about waiting.
const WAITING: &str = "ExcessiveSyncWaitingTime";

/// Causes come before their effects: a finding can cover the symptoms of those after it.
pub fn built_in() -> Vec<Box<dyn Hypothesis>> {
    vec![
        Box::new(slow_node::SlowNode),
        Box::new(oversubscription::Oversubscription),
        Box::new(small_io::TooManySmallIoOps),
        Box::new(io_blocking::ExcessiveIoBlockingTime),
        Box::new(page_faults::ExcessivePageFaults),
        Box::new(small_tasks::TooSmallTasks),
        Box::new(small_regions::TooSmallRegions),
        Box::new(lock_contention::LockContention),
        Box::new(low_task_parallelism::LowTaskParallelism),
        Box::new(serial_section::SerialSection),
        Box::new(late_sender::LateSender),
        Box::new(load_imbalance::LoadImbalance),
        Box::new(sync_waiting::ExcessiveSyncWaitingTime),
        Box::new(memory_growth::MemoryGrowth),
        Box::new(energy_spent_waiting::EnergySpentWaiting),
        Box::new(memory_bound::MemoryBound),
        Box::new(cpu_bound::CpuBound),
    ]
}

/// The user's own, then those that are built in.
pub fn all(settings: &Settings, catalog: &Catalog) -> Vec<Box<dyn Hypothesis>> {
    let own = |rule| Box::new(rule::UsersRule::new(rule, catalog)) as Box<dyn Hypothesis>;
    settings.rules.iter().map(own).chain(built_in()).collect()
}
