//! From samples to whole stacks, each with its regions and whether it waits.

use std::rc::Rc;

use paradyn_model::{Nanos, ResourceId, Tree};
use paradyn_shm::{Kind, State};
use paradyn_symbols::Stack;
use rustc_hash::FxHashSet;

use super::openers::Openers;
use super::states::Whereabouts;
use crate::agents::{Construct, OUTSIDE};
use crate::clock;
use crate::context::Context;
use crate::sources::stacks::{self, Activity, Task, UNKNOWN};
use crate::sources::waits;

/// A sample of a process that has a segment.
pub struct Sighting {
    pub task: Task,
    pub time: Nanos,
    pub stack: Stack,
    pub whereabouts: Whereabouts,
}

/// What surrounds a stack.
#[derive(Clone, Default)]
pub enum Setting {
    /// No region, as far as the agent would have told.
    #[default]
    Outside,
    /// A worker between regions.
    Idle,
    Within(Rc<Construct>),
    /// The ring has overrun.
    Unknown,
}

impl Setting {
    fn of(Whereabouts { image, state }: &Whereabouts, cx: &mut Context) -> Self {
        match state.map(|state| (state, state.node())) {
            None => Self::Unknown,
            Some((State::IDLE, _)) => Self::Idle,
            Some((_, None)) => Self::Outside,
            Some((_, Some(node))) => Self::Within(image.construct(node, cx)),
        }
    }

    pub fn activity(&self) -> Activity {
        match self {
            Self::Idle => Activity::Idle,
            Self::Within(construct) if construct.is_wait() => Activity::Waiting,
            Self::Within(it) if it.kind.is_some_and(Kind::is_mpi_call) => Activity::InMpi,
            Self::Unknown => Activity::Unknown,
            _ => Activity::Working,
        }
    }

    /// The regions that `thread` was in, innermost first.
    pub fn regions(&self, thread: ResourceId, cx: &mut Context) -> Vec<ResourceId> {
        let is_observed = || cx.registry[thread].parent.is_some_and(|p| cx.agents.observes(p));
        let marker = match self {
            Self::Within(construct) => return construct.regions.clone(),
            Self::Outside | Self::Idle if is_observed() => OUTSIDE,
            _ => UNKNOWN,
        };
        vec![stacks::marker(cx, Tree::Region, marker)]
    }
}

/// Names the settings of `sightings`, and continues the stacks of workers if `stack_bytes` of each
/// were copied.
pub fn stage(
    sightings: Vec<Sighting>,
    stack_bytes: usize,
    openers: &mut Openers,
    cx: &mut Context,
) -> Vec<(Task, Stack, Setting)> {
    let mut staged: Vec<_> =
        sightings.into_iter().map(|seen| (Setting::of(&seen.whereabouts, cx), seen)).collect();
    let mut in_regions: Vec<_> = (staged.iter_mut().filter(|_| stack_bytes > 0))
        .filter_map(|(setting, seen)| match setting {
            Setting::Within(construct) => Some((&construct.forks[..], seen)),
            _ => None,
        })
        .collect();
    for (forks, seen) in &in_regions {
        openers.note(seen.task.pid, seen.time, &seen.stack, forks);
    }
    let mut asked = FxHashSet::default();
    for (forks, Sighting { task: Task { pid, .. }, time, stack, whereabouts }) in &mut in_regions {
        let Some(tid) = whereabouts.state.and_then(State::opener) else { continue };
        // An opener that sleeps is not sampled, but then its stack can be read.
        let opener = Task { pid: *pid, tid };
        if !openers.is_ready_for(*pid, *time, stack, forks)
            && asked.insert(opener)
            && let Some(blocked) = waits::blocked_stack(opener, stack_bytes, forks)
        {
            openers.note(*pid, clock::now(), &blocked, forks);
        }
        openers.extend(*pid, *time, stack, forks);
    }
    openers.thin();
    // Threads are numbered as they are met.
    staged.sort_by_key(|(_, seen)| seen.task);
    staged.into_iter().map(|(setting, seen)| (seen.task, seen.stack, setting)).collect()
}
