//! The daemons that have joined.

use paradyn_model::batch::{Hello, NewResource, SourceState, SourceStatus};
use paradyn_model::status::{DaemonState, DaemonStatus};
use paradyn_model::user::UserId;
use paradyn_model::{Interval, Nanos, ResourceId, Resources, Tree};
use rustc_hash::FxHashMap;

/// Past this many resources, new ones are not taken in and their rows are dropped. Their parents'
/// rows still hold their data.
const MAX_RESOURCES: u32 = 4_000_000;

/// One incarnation of a daemon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DaemonId(u32);

impl DaemonId {
    /// What a tool goes by among an instance's components. No daemon has it.
    pub(crate) fn of_tool(user: UserId) -> Self {
        Self(!(user.0 as u32))
    }
}

#[derive(Debug)]
pub(crate) struct Daemon {
    pub status: DaemonStatus,
    /// Whether it was lost and another daemon has since joined from its host.
    replaced: bool,
    last_sequence: u64,
    /// From its numbering of resources to ours.
    resources: FxHashMap<ResourceId, ResourceId>,
}

impl Daemon {
    /// Notes the arrival of a batch. Returns whether it is new.
    pub fn accept(&mut self, sequence: u64, now: Nanos) -> bool {
        self.status.last_heard = now;
        if sequence <= self.last_sequence {
            return false;
        }
        self.status.batches += 1;
        self.status.batches_lost += sequence - self.last_sequence - 1;
        self.last_sequence = sequence;
        true
    }

    /// Takes in the states of its sources, if a batch has any. What degraded a source still bears
    /// on the data after the source has recovered or gone idle, so that stays.
    pub fn note_sources(&mut self, sources: Vec<SourceStatus>) {
        for mut new in sources {
            match self.status.sources.iter_mut().find(|old| old.name == new.name) {
                Some(old) => {
                    if new.detail.is_empty() && old.state != SourceState::Unavailable {
                        new.detail = std::mem::take(&mut old.detail);
                    }
                    *old = new;
                }
                None => self.status.sources.push(new),
            }
        }
    }

    /// Our id for one of its resources.
    pub fn translate(&self, id: ResourceId) -> Option<ResourceId> {
        if (id.0 as usize) < Tree::ALL.len() { Some(id) } else { self.resources.get(&id).copied() }
    }

    /// Takes in a resource that it announces.
    pub fn learn(&mut self, new: &NewResource, resources: &mut Resources) {
        let has_room = |&parent: &ResourceId| {
            resources[parent].depth < resources[parent].tree.max_depth()
                && resources.count() < MAX_RESOURCES
        };
        if let Some(parent) = self.translate(new.parent).filter(has_room) {
            let id = resources.intern(parent, &new.name);
            resources.set_retired(id, false);
            self.resources.insert(new.id, id);
        }
    }
}

/// Every daemon that has ever joined.
#[derive(Debug, Default)]
pub(crate) struct Daemons {
    all: Vec<Daemon>,
    by_incarnation: FxHashMap<u64, DaemonId>,
    by_host: FxHashMap<String, Vec<DaemonId>>,
}

impl Daemons {
    /// Admits a daemon, new or returning. Also returns the lost ones that a new one replaces.
    pub fn join(&mut self, hello: &Hello, now: Nanos) -> (DaemonId, Vec<DaemonId>) {
        if let Some(&id) = self.by_incarnation.get(&hello.incarnation) {
            self.readmit(id);
            return (id, Vec::new());
        }
        let id = DaemonId(self.all.len() as u32);
        let status = DaemonStatus {
            host: hello.host.clone(),
            pid: hello.pid,
            state: DaemonState::Connected,
            joined: now,
            last_heard: now,
            batches: 0,
            batches_lost: 0,
            sources: Vec::new(),
            ranks: None,
        };
        let resources = FxHashMap::default();
        self.all.push(Daemon { status, replaced: false, last_sequence: 0, resources });
        self.by_incarnation.insert(hello.incarnation, id);

        let neighbours = self.by_host.entry(hello.host.clone()).or_default();
        // A process that begins again may do so before the break in its old stream is noticed.
        let is_lost = |other: &mut DaemonId| {
            let other = &self.all[other.0 as usize].status;
            other.state == DaemonState::Lost || other.pid == hello.pid
        };
        let replaced: Vec<_> = neighbours.extract_if(.., is_lost).collect();
        neighbours.push(id);
        replaced.iter().for_each(|&lost| self[lost].replaced = true);
        (id, replaced)
    }

    fn readmit(&mut self, id: DaemonId) {
        let Daemon { status, replaced, .. } = &mut self.all[id.0 as usize];
        if status.state == DaemonState::Lost {
            status.state = DaemonState::Connected;
        }
        if std::mem::take(replaced) {
            self.by_host.entry(status.host.clone()).or_default().push(id);
        }
    }

    /// `id` has sent its last batch. Returns whether its host now has no daemon.
    pub fn leave(&mut self, id: DaemonId) -> bool {
        let daemon = &mut self.all[id.0 as usize];
        daemon.status.state = DaemonState::Left;
        daemon.resources = FxHashMap::default();
        let neighbours = self.by_host.entry(daemon.status.host.clone()).or_default();
        neighbours.retain(|&other| other != id);
        neighbours.is_empty()
    }

    /// The daemons that have a part of the program, and whether each can be reached.
    pub fn in_the_job(&self) -> impl Iterator<Item = (DaemonId, bool)> {
        let numbered = (0..).map(DaemonId).zip(&self.all);
        numbered.filter_map(|(id, daemon)| match daemon.status.state {
            DaemonState::Connected => Some((id, true)),
            DaemonState::Lost if !daemon.replaced => Some((id, false)),
            DaemonState::Lost | DaemonState::Left => None,
        })
    }

    /// The part that falls to `id` of its node during `interval`, if the daemons that are there at
    /// any instant share equally. With `is_only_node`, all of them report on one.
    pub fn share_of_node(&self, id: DaemonId, interval: Interval, is_only_node: bool) -> f64 {
        let stay = |status: &DaemonStatus| {
            let is_there = status.state == DaemonState::Connected;
            let end = if is_there { Nanos::MAX } else { status.last_heard };
            Interval::new(status.joined, end).overlap(interval)
        };
        let own = &self[id].status;
        let others = self.statuses().filter(|&other| !std::ptr::eq(other, own));
        let others = others.filter(|other| is_only_node || other.host == own.host);
        1.0 / (1.0 + others.filter_map(stay).map(|stay| stay.share_of(interval)).sum::<f64>())
    }

    /// A connected daemon on `host`, or with "" on any.
    pub fn on_host(&self, host: &str) -> Option<DaemonId> {
        let connected = self.in_the_job().filter(|&(_, is_connected)| is_connected);
        connected.map(|(id, _)| id).find(|&id| host.is_empty() || self[id].status.host == host)
    }

    pub fn is_connected(&self, id: DaemonId) -> bool {
        self[id].status.state == DaemonState::Connected
    }

    pub fn statuses(&self) -> impl Iterator<Item = &DaemonStatus> {
        self.all.iter().map(|daemon| &daemon.status)
    }
}

impl std::ops::Index<DaemonId> for Daemons {
    type Output = Daemon;
    fn index(&self, id: DaemonId) -> &Daemon {
        &self.all[id.0 as usize]
    }
}

impl std::ops::IndexMut<DaemonId> for Daemons {
    fn index_mut(&mut self, id: DaemonId) -> &mut Daemon {
        &mut self.all[id.0 as usize]
    }
}
