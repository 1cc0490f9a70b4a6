//! From stacks to resources and running totals, for the sources that place time in code.

mod calls;
mod places;
mod runtime;
mod tally;

use paradyn_model::{ResourceId, Tree};
use paradyn_symbols::Stack;
use rustc_hash::FxHashMap;

pub use self::places::{Activity, Places};
pub use self::tally::{Charge, Tally};
use crate::context::Context;
pub use crate::registry::UNKNOWN;

/// Time in the kernel, which samples cannot see.
pub const KERNEL: &str = "[kernel]";
/// The caller of a stack that could not be followed to its start.
pub const TRUNCATED: &str = "[truncated]";

/// A thread, by the kernel's ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Task {
    pub pid: u32,
    pub tid: u32,
}

/// Seconds for each thread and stack, gathered between two readings so that a stack is named once.
#[derive(Default)]
pub struct Weights(FxHashMap<Task, FxHashMap<Stack, f64>>);

#[allow(clippy::mutable_key_type, reason = "an address is hashed by identity, not by its caches")]
impl Weights {
    pub fn add(&mut self, task: Task, stack: &Stack, seconds: f64) {
        let stacks = self.0.entry(task).or_default();
        match stacks.get_mut(stack) {
            Some(total) => *total += seconds,
            None => drop(stacks.insert(stack.clone(), seconds)),
        }
    }

    /// Empties it. Tasks come in order of id, which is mostly that of their creation.
    pub fn take(&mut self) -> Vec<(Task, FxHashMap<Stack, f64>)> {
        let mut tasks: Vec<_> = self.0.drain().collect();
        tasks.sort_unstable_by_key(|(task, _)| *task);
        tasks
    }
}

/// The job's living threads and their resources, as of the last look.
pub fn tasks(cx: &Context) -> impl Iterator<Item = (Task, ResourceId)> {
    cx.job.processes().flat_map(|process| {
        process
            .threads()
            .map(|thread| (Task { pid: process.pid, tid: thread.tid }, thread.resource))
    })
}

/// The resource of [`KERNEL`], [`UNKNOWN`] or [`TRUNCATED`] in `tree`.
pub fn marker(cx: &mut Context, tree: Tree, name: &str) -> ResourceId {
    cx.registry.intern(ResourceId::root(tree), name)
}
