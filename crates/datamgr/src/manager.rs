//! The data manager's state, and what happens as time and phases pass.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use paradyn_model::batch::Order;
use paradyn_model::diagnosis::Diagnosis;
use paradyn_model::status::{DaemonState, DaemonStatus, Run};
use paradyn_model::user::{Notice, TraceRecord, UserId};
use paradyn_model::{Catalog, Nanos, Pair, Phase, Resources, Settings, Tunables};

use crate::daemons::{DaemonId, Daemons};
use crate::instance::{Context, Instance};
use crate::instances::Instances;
use crate::requests::PendingEnable;
use crate::scale::Scale;
use crate::timeline::Timeline;
use crate::tools::Announced;
use crate::{Effect, RequestError};

/// All that the front end knows about a run. Read it through [`paradyn_query::Store`].
#[derive(Debug)]
pub struct DataManager {
    pub(crate) run: Run,
    pub(crate) catalog: Catalog,
    pub(crate) resources: Resources,
    pub(crate) tunables: Tunables,
    pub(crate) settings: Settings,
    pub(crate) timeline: Timeline,
    pub(crate) daemons: Daemons,
    /// How many ranks the largest launch has had.
    pub(crate) launched: u32,
    pub(crate) scale: Scale,
    pub(crate) instances: Instances,
    /// The metrics of tools, by their names in lower case.
    pub(crate) announced: BTreeMap<String, Announced>,
    /// The users who get notices: all but the command line's.
    pub(crate) watchers: BTreeSet<UserId>,
    pub(crate) pending: Vec<PendingEnable>,
    /// Trace records that go out with the next tick.
    pub(crate) traced: BTreeMap<UserId, Vec<TraceRecord>>,
    /// How many times the program has started a phase of each name.
    pub(crate) requested_phases: BTreeMap<String, u32>,
    pub(crate) diagnosis: Option<Arc<Diagnosis>>,
    pub(crate) effects: Vec<Effect>,
    /// The last number given to a user or a ticket.
    pub(crate) last_id: u64,
    serial: u32,
}

impl DataManager {
    /// A run at time zero, with the standard metrics and nothing enabled.
    pub fn new(run: Run, tunables: Tunables) -> Self {
        Self {
            run,
            catalog: Catalog::standard(),
            resources: Resources::default(),
            timeline: Timeline::new(&tunables),
            tunables,
            settings: Settings::default(),
            daemons: Daemons::default(),
            launched: 0,
            scale: Scale::default(),
            instances: Instances::default(),
            announced: BTreeMap::new(),
            watchers: BTreeSet::new(),
            pending: Vec::new(),
            traced: BTreeMap::new(),
            requested_phases: BTreeMap::new(),
            diagnosis: None,
            effects: Vec::new(),
            last_id: 0,
            serial: 0,
        }
    }

    /// This run with the metrics of `catalog`, and `settings` for every daemon that joins.
    pub fn configured(self, catalog: Catalog, settings: Settings) -> Self {
        Self { catalog, settings, ..self }
    }

    /// A daemon on `host`, or with "" on any, to ask what it offers, and the settings to ask with.
    pub fn to_survey(&self, host: &str) -> Option<(DaemonId, Settings)> {
        Some((self.daemons.on_host(host)?, self.settings.clone()))
    }

    /// What must be done about the events so far.
    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// The details of the run that only the outside knows.
    pub fn run_mut(&mut self) -> &mut Run {
        &mut self.run
    }

    /// Every daemon that has joined.
    pub fn daemons(&self) -> impl Iterator<Item = &DaemonStatus> {
        self.daemons.statuses()
    }

    /// Moves on to `now`, which is the time of the calls that follow.
    ///
    /// All histograms of a phase fold here, together, whether or not they are being collected.
    pub fn advance(&mut self, now: Nanos) -> &mut Self {
        if self.timeline.has_ended() {
            return self;
        }
        self.timeline.now = self.timeline.now.max(now);
        if self.timeline.must_fold() {
            let widened = self.timeline.fold();
            let now = self.timeline.now;
            self.change_all(|instance, _| instance.recordings.fold_to_reach(now));
            widened.into_iter().for_each(|phase| self.announce_fold(phase));
        }
        self
    }

    /// Does what is due once a tick: combines the daemons' data and tells the subscribers.
    pub fn tick(&mut self) {
        self.rescale();
        for instance in self.instances.iter_mut() {
            instance.settle(self.timeline.now);
            instance.recordings.elect(&self.resources);
        }
        self.instances.forget_drained();
        self.answer_enables();
        self.publish();
    }

    /// Ends the current phase and starts one called `name`.
    pub fn start_phase(&mut self, name: &str) -> Result<Phase, RequestError> {
        self.start_phase_at(name, self.timeline.now)
    }

    pub(crate) fn start_phase_at(
        &mut self,
        name: &str,
        time: Nanos,
    ) -> Result<Phase, RequestError> {
        self.check_running()?;
        // The users of the phase that ends get its last buckets.
        self.tick();
        let phase = self.timeline.start_phase(name, time, &self.tunables)?;
        self.effects.push(Effect::Order(Order::ReadNow));
        self.change_all(Instance::cross_phase);
        self.tell_everyone(&Notice::Phase(phase.clone()));
        Ok(phase)
    }

    /// Changes a tunable.
    pub fn set_tunable(&mut self, name: &str, value: f64) -> Result<(), RequestError> {
        self.check_running()?;
        self.tunables.set(name, value)?;
        self.effects.push(Effect::Order(Order::Tune(self.tunables.clone())));
        Ok(())
    }

    /// Keeps what the consultant `user` has found, and tells the others.
    pub fn diagnose(&mut self, user: UserId, diagnosis: Diagnosis) -> Result<(), RequestError> {
        self.check_running()?;
        let diagnosis = self.diagnosis.insert(Arc::new(diagnosis));
        let tell = |&other| Effect::Notify(other, Notice::Diagnosis(diagnosis.clone()));
        self.effects.extend(self.watchers.iter().filter(|&&other| other != user).map(tell));
        Ok(())
    }

    /// Asks every daemon for its last readings.
    pub fn dismiss_daemons(&mut self) {
        self.effects.push(Effect::Order(Order::Leave));
    }

    /// Ends the run. What a daemon still owes stays partial, and nothing changes afterwards.
    pub fn finish(&mut self) {
        if self.timeline.has_ended() {
            return;
        }
        // First, so that nothing that follows can start a collection again.
        let now = self.timeline.finish();
        for instance in self.instances.iter_mut() {
            instance.stop_collecting(now);
            instance.combiner.write_off(|_| true, now);
        }
        let staying: Vec<_> = self.daemons.in_the_job().collect();
        staying.into_iter().for_each(|(daemon, _)| self.lose(daemon));
        let ranks = DaemonStatus::ranks_of(self.daemons.statuses());
        self.run.complete = self.daemons.statuses().all(|d| d.state == DaemonState::Left)
            && ranks.is_none_or(|ranks| ranks.missing().is_empty());
        self.tick();
    }

    pub(crate) fn check_running(&self) -> Result<(), RequestError> {
        if self.timeline.has_ended() { Err(RequestError::Ended) } else { Ok(()) }
    }

    /// Applies `change` to the instance of `pair`, then whatever follows from it: histograms open
    /// or are freed, daemons get their orders, and an instance that nothing holds is dropped.
    pub(crate) fn change(&mut self, pair: &Pair, change: impl FnOnce(&mut Instance, &mut Context)) {
        let Self { timeline, daemons, scale, serial, .. } = self;
        // The data of a run that has ended is what its archive holds, whoever leaves now.
        let Some(instance) = self.instances.get_mut(pair).filter(|_| !timeline.has_ended()) else {
            return;
        };
        let context = &mut Context { timeline, daemons, scale: *scale, serial };
        change(instance, context);
        self.effects.extend(instance.reconcile(context).map(Effect::Order));
        self.instances.review(pair);
    }

    pub(crate) fn change_all(&mut self, mut change: impl FnMut(&mut Instance, &mut Context)) {
        let pairs: Vec<_> = self.instances.iter().map(|instance| instance.pair.clone()).collect();
        pairs.iter().for_each(|pair| self.change(pair, &mut change));
    }
}
