//! One instance of a pair, and the rules that say whether it is collected and what is kept.

use paradyn_histogram::{Combiner, Frontier, Kind};
use paradyn_model::batch::{Collect, CollectionId, Order};
use paradyn_model::status::InstanceStatus;
use paradyn_model::user::Flags;
use paradyn_model::{Interval, Labels, Metric, Nanos, Pair, Spans, Tree};
use rustc_hash::FxHashMap;

use crate::daemons::{DaemonId, Daemons};
use crate::holders::{Holders, Role};
use crate::nodes::Counted;
use crate::publish::Published;
use crate::recordings::{Kept, Recordings};
use crate::rows::RowTotals;
use crate::scale::Scale;
use crate::timeline::{OpenPhase, Timeline};

/// However wide the buckets get, daemons read this often.
const LONGEST_PERIOD: Nanos = Nanos::from_millis(1000);

/// Names a component. A daemon has two only while the last reading of a released collection is on
/// its way, and those two never cover the same time.
pub(crate) type Component = (DaemonId, CollectionId);

/// What an instance needs from the rest of the manager in order to change.
pub(crate) struct Context<'a> {
    pub timeline: &'a Timeline,
    pub daemons: &'a Daemons,
    pub scale: Scale,
    /// The last number given to a collection or a recording.
    pub serial: &'a mut u32,
}

impl Context<'_> {
    fn next_serial(&mut self) -> u32 {
        *self.serial += 1;
        *self.serial
    }
}

/// One metric on one focus, shared by all its users.
#[derive(Debug)]
pub(crate) struct Instance {
    pub pair: Pair,
    pub kind: Kind,
    pub is_whole_node: bool,
    /// Whether its components are tools. Daemons then hear nothing of it.
    pub is_pushed: bool,
    pub counted: Counted,
    pub labels: Labels,
    pub note: Option<String>,
    pub holders: Holders,
    /// Enables that wait for the daemons' answer.
    pub pending_enables: usize,
    pub recordings: Recordings,
    pub combiner: Combiner<Component>,
    pub row_totals: FxHashMap<Component, RowTotals>,
    /// Why a daemon refused the latest collection.
    pub unavailable: Option<String>,
    pub published: Published,
    /// The collection that is under way, and since when.
    collection: Option<(CollectionId, Nanos)>,
    period: Nanos,
    scale: Scale,
    /// Whether daemons were told that a trace user listens.
    pub traced: bool,
    /// The time of earlier collections.
    enabled: Spans,
}

impl Instance {
    pub fn new(pair: Pair, metric: &Metric) -> Self {
        let kind = Kind::of(metric);
        Self {
            pair,
            kind,
            is_whole_node: metric.whole_node,
            is_pushed: false,
            counted: Counted::default(),
            labels: Labels::default(),
            note: None,
            holders: Holders::default(),
            pending_enables: 0,
            recordings: Recordings::default(),
            combiner: Combiner::new(kind, metric.operator),
            row_totals: FxHashMap::default(),
            unavailable: None,
            published: Published::default(),
            collection: None,
            period: LONGEST_PERIOD,
            scale: Scale::default(),
            traced: false,
            enabled: Spans::default(),
        }
    }

    /// Brings histograms and collection into line with users and flags, after any change to them.
    /// Returns what the daemons must be told.
    pub fn reconcile(&mut self, context: &mut Context) -> Option<Order> {
        self.open_what_is_wanted(context);
        self.free_what_nobody_holds();
        let wanted = self.holders.user_count() > 0 || self.holders.flags().persistent_collection;
        match self.collection {
            None if wanted => self.start_collecting(context),
            Some(_) if wanted => self.adjust(context).then(|| self.order()).flatten(),
            _ => self.stop_collecting(context.timeline.now),
        }
    }

    /// Carries the instance from the phase that has just ended into the new one.
    pub fn cross_phase(&mut self, context: &mut Context) {
        let (flags, start) = (self.holders.flags(), context.timeline.current.grid.start());
        if flags.persistent_data {
            self.recordings.archive_current(start);
        } else {
            self.recordings.free_current();
        }
        self.holders.end_phase();
        if flags.persistent_collection {
            self.open(context.timeline.global, start, context);
            self.open(context.timeline.current, start, context);
        }
    }

    /// Whether anything keeps the instance alive.
    pub fn is_held(&self) -> bool {
        self.holders.user_count() > 0
            || self.holders.flags() != Flags::NONE
            || self.pending_enables > 0
    }

    fn open_what_is_wanted(&mut self, context: &mut Context) {
        if self.holders.any(Role::Global) || self.holders.any(Role::Current) {
            self.open(context.timeline.global, context.timeline.now, context);
        }
        if self.holders.any(Role::Current) {
            self.open(context.timeline.current, context.timeline.now, context);
        }
    }

    fn open(&mut self, phase: OpenPhase, at: Nanos, context: &mut Context) {
        if self.recordings.get(phase.id).is_none() {
            // If daemons are already reporting, it has missed some of them for the time before `at`.
            let under_way = self.combiner.keys().next().is_some();
            let since = if under_way { at } else { phase.grid.start() };
            let mut kept = Kept::new(phase, self.pair.by, since, context.next_serial().into());
            kept.fold_to_reach(context.timeline.now);
            self.recordings.insert(kept);
        }
    }

    fn free_what_nobody_holds(&mut self) {
        let flags = self.holders.flags();
        if flags.persistent_data || flags.persistent_collection || self.pending_enables > 0 {
            return;
        }
        self.recordings.free_archived();
        if !flags.phase_persistent_data && !self.holders.any(Role::Current) {
            self.recordings.free_current();
            if !self.holders.any(Role::Global) {
                self.recordings.free_global();
            }
        }
    }

    fn start_collecting(&mut self, context: &mut Context) -> Option<Order> {
        let (id, now) = (CollectionId(context.next_serial()), context.timeline.now);
        self.collection = Some((id, now));
        self.unavailable = None;
        self.adjust(context);
        for (daemon, is_connected) in context.daemons.in_the_job().filter(|_| !self.is_pushed) {
            self.combiner.expect((daemon, id), now);
            if !is_connected {
                self.combiner.excuse((daemon, id));
            }
        }
        self.order()
    }

    /// Sets how daemons are to read the pair. Returns whether that has changed.
    fn adjust(&mut self, context: &Context) -> bool {
        let before = (self.period, self.scale, self.traced);
        self.period = self.wanted_period(context.timeline);
        self.traced = self.holders.any(Role::Trace);
        let grows_with_ranks = self.pair.by == Some(Tree::Machine) && !self.is_whole_node;
        let spell = if grows_with_ranks { context.scale.spell } else { Nanos::ZERO };
        self.scale = Scale { spell, ..context.scale };
        (self.period, self.scale, self.traced) != before
    }

    pub fn stop_collecting(&mut self, now: Nanos) -> Option<Order> {
        let (id, since) = self.collection.take()?;
        self.enabled.insert(Interval::new(since, now));
        if self.is_pushed {
            // A tool cannot be asked for a last reading.
            Vec::from_iter(self.combiner.keys())
                .into_iter()
                .for_each(|it| self.combiner.end(it, now));
            return None;
        }
        self.combiner.release(now);
        Some(Order::Release(id))
    }

    /// Reading more often than the narrowest open histogram can show would be wasted.
    fn wanted_period(&self, timeline: &Timeline) -> Nanos {
        let open = [timeline.global, timeline.current].into_iter();
        let widths = open.filter(|p| self.recordings.get(p.id).is_some()).map(|p| p.grid.width());
        let traced = self.holders.any(Role::Trace).then(|| timeline.current.finest.width());
        widths.chain(traced).fold(LONGEST_PERIOD, Nanos::min)
    }

    /// The collection that is under way.
    pub fn collection(&self) -> Option<CollectionId> {
        self.collection.map(|(id, _)| id)
    }

    /// The order that makes a daemon take part in the collection that is under way.
    pub fn order(&self) -> Option<Order> {
        let (id, pair) = (self.collection().filter(|_| !self.is_pushed)?, self.pair.clone());
        Some(Order::Collect(Collect {
            id,
            pair,
            period: self.period,
            tick: self.scale.tick,
            spell: self.scale.spell,
            trace: self.traced,
        }))
    }

    /// The daemons that have not answered that order.
    pub fn awaited(&self) -> impl Iterator<Item = DaemonId> {
        let asked = self.combiner.unanswered();
        asked.filter(|&(_, id)| self.collection() == Some(id)).map(|(daemon, _)| daemon)
    }

    /// Moves into the histograms what no daemon can add to any more.
    pub fn settle(&mut self, now: Nanos) {
        self.combiner.settle(now, |entry| self.recordings.add(entry));
        if self.row_totals.len() > self.combiner.keys().len() {
            self.row_totals.retain(|&component, _| self.combiner.has(component));
        }
    }

    /// How far the data can be trusted. A silent daemon holds the others up for two ticks.
    pub fn frontier(&self, now: Nanos) -> Frontier {
        self.combiner.frontier(now, self.scale.spell + self.period.max(self.scale.tick) * 2)
    }

    pub fn status(&self, now: Nanos) -> InstanceStatus {
        let under_way = self.collection.map(|(_, since)| Interval::new(since, now));
        InstanceStatus {
            pair: self.pair.clone(),
            collecting: self.collection.is_some(),
            users: self.holders.user_count() as u32,
            flags: self.holders.flags(),
            phases: self.recordings.phase_ids(),
            enabled: self.enabled.iter().chain(under_way).collect(),
            unavailable: self.unavailable.clone(),
            labels: self.labels.clone(),
            note: self.note.clone(),
        }
    }
}
