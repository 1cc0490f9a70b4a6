//! One process, from its start or an exec to its end or the next, as its agent shows it.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;

use paradyn_model::batch::PhaseRequest;
use paradyn_model::{Nanos, ResourceId};
use paradyn_shm::{Control, Id, Node, Segment};
use rustc_hash::FxHashMap;
use rustix::fs::{FlockOperation, OFlags, flock};

use super::mapped::{self, Mapped};
use super::names::{self, Construct, Names};
use crate::clock;
use crate::context::{Context, LOOK_PERIOD};
use crate::job;

/// A process image and its segment.
pub struct Image {
    /// No other image has the same.
    pub serial: u64,
    /// Its process.
    pub pid: u32,
    pub(super) path: PathBuf,
    map: Mapped,
    control: Rc<Mapped>,
    /// The last tick at which it is known to have lived.
    alive: Cell<u64>,
    ended: Cell<Option<u64>>,
    is_overwritten: Cell<bool>,
    is_confirmed: Cell<bool>,
    comm: String,
    threads: RefCell<FxHashMap<u32, ResourceId>>,
    names: RefCell<Names>,
    phases: RefCell<Phases>,
}

/// The requests for a phase that have been passed on.
#[derive(Default)]
struct Phases {
    newest: u32,
    occurrences: FxHashMap<String, u32>,
    count: usize,
}

impl Image {
    /// `None` until the agent has filled in the header.
    pub(super) fn open(serial: u64, pid: u32, path: PathBuf, control: &Rc<Mapped>) -> Option<Self> {
        let map = Mapped::open(&path).ok()?;
        let segment = map.segment().filter(|segment| segment.header().is_valid())?;
        let (began, comm) =
            (segment.header().began(), names::text(&segment.header().name, segment));
        Some(Self {
            serial,
            pid,
            path,
            alive: began.into(),
            map,
            control: control.clone(),
            ended: None.into(),
            is_overwritten: false.into(),
            is_confirmed: false.into(),
            comm,
            threads: RefCell::default(),
            names: RefCell::default(),
            phases: RefCell::default(),
        })
    }

    /// `None` once the program has overwritten it.
    pub fn segment(&self) -> Option<Segment<'_>> {
        self.map
            .segment()
            .filter(|segment| !self.is_overwritten.get() && segment.header().is_valid())
    }

    pub(super) fn distrust(&self) {
        self.is_overwritten.set(true);
    }

    /// What is wanted of it.
    pub fn control(&self) -> &Control {
        self.control.control()
    }

    /// The present tick or, once it has ended, the tick at which it did.
    pub fn now(&self) -> u64 {
        self.ended.get().unwrap_or_else(|| self.control().clock().now())
    }

    /// Whether its segment is final.
    pub fn has_ended(&self) -> bool {
        self.ended.get().is_some()
    }

    /// The resource of its process.
    pub fn process(&self, cx: &mut Context) -> ResourceId {
        let first = self.thread(self.pid, cx);
        cx.registry[first].parent.unwrap_or(first)
    }

    /// Names its process for the rank that MPI has given it, if its launcher's variables have not.
    pub(super) fn confirm_rank(&self, cx: &mut Context) {
        let told = self.segment().and_then(|segment| segment.header().rank());
        if let Some(told) = told.filter(|_| !self.is_confirmed.replace(true)) {
            let before = self.process(cx);
            if cx.confirm_rank(self.pid, told.rank, told.size) != before {
                self.threads.borrow_mut().clear();
            }
        }
    }

    /// The resource of one of its threads.
    pub fn thread(&self, tid: u32, cx: &mut Context) -> ResourceId {
        /// Ids of ended threads are forgotten, since the kernel uses them again.
        const KEPT: usize = 2 * paradyn_shm::MAX_THREADS;
        let mut threads = self.threads.borrow_mut();
        // After an exec, the ids stand for the next program.
        if let Some(&known) = threads.get(&tid).filter(|_| self.has_ended()) {
            return known;
        }
        if threads.len() > KEPT {
            threads.clear();
        }
        let resource = cx.thread_resource(self.pid, tid, self.comm());
        threads.insert(tid, resource);
        resource
    }

    /// The names of a node, whose resources are added when they are first asked for.
    pub fn construct(&self, node: Id<Node>, cx: &mut Context) -> Rc<Construct> {
        self.names.borrow_mut().construct(self, node, &mut cx.registry)
    }

    /// The kernel's name for the process.
    fn comm(&self) -> Option<&str> {
        Some(self.comm.as_str()).filter(|comm| !comm.is_empty())
    }

    /// Finds out whether it has ended. If so and `is_news`, that was a moment ago.
    pub(super) fn check(&self, is_news: bool) {
        if self.has_ended() {
            return;
        }
        let now = self.now();
        let is_alive = match mapped::open(&self.path, OFlags::RDONLY) {
            Ok(file) => flock(&file, FlockOperation::NonBlockingLockShared).is_err(),
            Err(_) => job::task_exists(self.pid, self.pid),
        };
        if is_alive {
            return self.alive.set(now);
        }
        // The news can have waited for a daemon that was stopped.
        let calibration = self.control().calibration();
        let alive = Nanos(calibration.time_of(self.alive.get()));
        let latest = calibration.tick_at(alive.0.saturating_add(LOOK_PERIOD.0));
        let seen = if is_news { latest } else { self.alive.get() };
        let exited = self.segment().and_then(|segment| segment.header().exited());
        self.ended.set(Some(exited.unwrap_or(seen).min(now)));
    }

    /// The phases that it has asked for since the last time, oldest first, on [`clock::now`].
    pub(super) fn new_phases(&self) -> Vec<PhaseRequest> {
        let (Some(segment), mut phases) = (self.segment(), self.phases.borrow_mut()) else {
            return Vec::new();
        };
        let new = segment.phase_requests().take_while(|(id, _)| id.get() > phases.newest);
        let new: Vec<_> = new.take(paradyn_shm::PhaseRequest::MAX - phases.count).collect();
        let pass_on = |(id, request): (Id<_>, &paradyn_shm::PhaseRequest)| {
            (phases.newest, phases.count) = (id.get(), phases.count + 1);
            let name = names::text(&request.name, segment);
            let occurrence = phases.occurrences.entry(name.clone()).or_default();
            *occurrence += 1;
            let time = Nanos(self.control().calibration().time_of(request.tick()));
            PhaseRequest { name, time: time.min(clock::now()), occurrence: *occurrence }
        };
        new.into_iter().rev().map(pass_on).collect()
    }
}
