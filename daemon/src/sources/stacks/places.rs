//! The resources under `/Code` that a stack passes through.

use std::rc::Rc;

use paradyn_model::{ResourceId, Tree};
use paradyn_symbols::{Address, Frame, Stack};
use rustc_hash::FxHashMap;

use super::calls::CallTree;
use super::{TRUNCATED, UNKNOWN, runtime};
use crate::binaries::Owner;
use crate::registry::Registry;

/// Past this many addresses the cache starts again, and so lets go of binaries that have ended.
const KEPT_ADDRESSES: usize = 1 << 15;

/// What a thread was doing, as far as its agent tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Working,
    /// Spinning in one of the waits that `sync_wait` counts.
    Waiting,
    /// Spinning as an OpenMP worker between regions.
    Idle,
    /// In any other MPI call, which may spin just as well.
    InMpi,
    /// The agent has forgotten, as it soon does in a loop that polls MPI.
    Unknown,
}

/// One frame, inlined or not.
#[derive(Clone, Copy)]
pub(super) struct Place {
    /// Its line, or its function where there are no lines.
    pub deepest: ResourceId,
    pub function: ResourceId,
    pub outlined: bool,
    /// Inlined from a system header or a standard library.
    borrowed: bool,
    runtime: bool,
    does_io: bool,
    reads_clock: bool,
    owner: Owner,
}

/// Turns stacks into resources, and adds each to the registry when it is first seen.
#[derive(Default)]
pub struct Places {
    known: FxHashMap<Address, Rc<[Place]>>,
    /// The frames of the stack in hand, innermost first.
    frames: Vec<Place>,
    calls: CallTree,
}

/// A stack with its frames named.
pub struct Placed<'a> {
    frames: &'a [Place],
    complete: bool,
    /// Whether the innermost frames are a runtime's that only coordinates: OpenMP, MPI or the agent.
    pub(super) is_overhead: bool,
    /// Whether they are in a library's I/O call.
    pub(super) does_io: bool,
    /// Whether the innermost is the agent's.
    pub is_in_agent: bool,
    calls: &'a mut CallTree,
    call: Option<ResourceId>,
}

impl Places {
    pub fn place(
        &mut self,
        stack: &Stack,
        activity: Activity,
        registry: &mut Registry,
    ) -> Placed<'_> {
        if self.known.len() > KEPT_ADDRESSES {
            self.known.clear();
        }
        self.frames.clear();
        for address in &stack.addresses {
            let places = match self.known.get(address) {
                Some(places) => places,
                None => &*self.known.entry(address.clone()).or_insert(name(address, registry)),
            };
            self.frames.extend_from_slice(places);
        }
        let below_user = || self.frames.iter().take_while(|place| place.runtime);
        let activity = match activity {
            Activity::Unknown if below_user().any(|it| it.owner == Owner::Mpi) => Activity::InMpi,
            Activity::Unknown => Activity::Working,
            known => known,
        };
        let coordinates = |place: &Place| !matches!(place.owner, Owner::Program | Owner::Language);
        let is_overhead = activity != Activity::Working
            || (below_user().any(coordinates) && !below_user().any(|place| place.reads_clock));
        let does_io = below_user().any(|place| place.does_io);
        let is_in_agent = self.frames.first().is_some_and(|place| place.owner == Owner::Agent);
        self.tidy(activity, is_in_agent, registry);
        Placed {
            is_overhead,
            does_io,
            is_in_agent,
            frames: &self.frames,
            complete: stack.complete,
            calls: &mut self.calls,
            call: None,
        }
    }

    /// Leaves out the frames between a construct and the code in it, so that all threads of a team
    /// have one path, and puts a marker in place of those that only spin.
    fn tidy(&mut self, activity: Activity, is_in_agent: bool, registry: &mut Registry) {
        let below_user = self.frames.iter().take_while(|place| place.runtime).count();
        let mut depths = 0..;
        self.frames.retain(|place| match depths.next().is_some_and(|depth| depth < below_user) {
            true => activity == Activity::Working && (is_in_agent || place.owner != Owner::Agent),
            false => !place.owner.is_plumbing(),
        });
        let marker = match activity {
            Activity::Working | Activity::Unknown => return,
            Activity::Waiting => code("[waiting]", registry),
            Activity::Idle => code("[idle]", registry),
            Activity::InMpi => code("[mpi]", registry),
        };
        let (outlined, borrowed, runtime, owner) = (false, false, true, Owner::OpenMp);
        let place = Place {
            deepest: marker,
            function: marker,
            outlined,
            borrowed,
            runtime,
            does_io: false,
            reads_clock: false,
            owner,
        };
        self.frames.insert(0, place);
    }
}

fn name(address: &Address, registry: &mut Registry) -> Rc<[Place]> {
    let (frames, file) = (address.frames(), address.binary().name());
    let binary = registry.intern(ResourceId::root(Tree::Code), file);
    let owner = Owner::of(file);
    let place = |(index, frame): (usize, &Frame)| {
        let function = registry.intern(binary, &frame.function);
        let deepest = frame.line.as_ref().map_or(function, |line| {
            let number = line.number.map_or("?".to_owned(), |number| number.to_string());
            registry.intern(function, &format!("{}:{number}", line.file_name()))
        });
        let borrowed = frame.is_system() && index + 1 < frames.len();
        let runtime = runtime::is_runtime(owner, frame);
        let does_io = runtime && runtime::does_io(frame);
        let reads_clock = runtime && runtime::reads_clock(file, frame);
        Place {
            deepest,
            function,
            outlined: frame.outlined,
            borrowed,
            runtime,
            does_io,
            reads_clock,
            owner,
        }
    };
    frames.iter().enumerate().map(place).collect()
}

impl Placed<'_> {
    /// The code that was running: the innermost frame, unless that was inlined from a library.
    pub(super) fn running(&self, registry: &mut Registry) -> ResourceId {
        let place = self.frames.iter().find(|place| !place.borrowed);
        place.map_or_else(|| code(UNKNOWN, registry), |place| place.deepest)
    }

    /// The user's code that made the call. If the whole stack is the runtime's, that is the caller.
    pub(super) fn calling(&self, registry: &mut Registry) -> ResourceId {
        match self.frames.iter().find(|place| !place.runtime) {
            Some(place) => place.deepest,
            None if self.complete => self.running(registry),
            None => code(UNKNOWN, registry),
        }
    }

    /// Every frame, with repeats, and a marker for those that are missing.
    pub(super) fn all(
        &self,
        registry: &mut Registry,
    ) -> impl Iterator<Item = ResourceId> + use<'_> {
        let missing = if self.frames.is_empty() { UNKNOWN } else { TRUNCATED };
        let missing = (!self.complete).then(|| code(missing, registry));
        self.frames.iter().map(|place| place.deepest).chain(missing)
    }

    /// Its innermost node in `/Calls`.
    pub(super) fn call(&mut self, registry: &mut Registry) -> ResourceId {
        *self.call.get_or_insert_with(|| self.calls.node(self.frames, self.complete, registry))
    }
}

fn code(marker: &str, registry: &mut Registry) -> ResourceId {
    registry.intern(ResourceId::root(Tree::Code), marker)
}
