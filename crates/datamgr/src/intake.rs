//! What daemons say: joining, batches and leaving.

use paradyn_histogram::Step;
use paradyn_model::batch::{
    Batch, CollectionId, Hello, Order, PhaseRequest, Readings, Reduced, Refusal, Started,
    TaskGraphNews,
};
use paradyn_model::status::DaemonState;
use paradyn_model::tunable::TASK_GRAPH_NODES;
use paradyn_model::user::{Notice, TraceRecord, UserId};
use paradyn_model::{Interval, ResourceId, Settings, Tree};

use crate::holders::Role;
use crate::instance::Instance;
use crate::{DaemonId, DataManager, Effect, RequestError};

impl DataManager {
    /// Admits a daemon. Returns its id, and the orders that bring it up to date.
    pub fn join(&mut self, hello: Hello) -> Result<(DaemonId, Vec<Order>), RequestError> {
        self.check_running()?;
        let now = self.timeline.now;
        let (daemon, replaced) = self.daemons.join(&hello, now);
        if !self.daemons.is_connected(daemon) {
            // It has left, and missed only the news that its last batch arrived.
            return Ok((daemon, vec![Order::Leave]));
        }
        self.set_host_retired(daemon, false);
        for metric in hello.metrics {
            self.catalog.define(metric);
        }
        let mut orders = vec![Order::Tune(self.tunables.clone())];
        if self.settings != Settings::default() {
            orders.push(Order::Configure(Box::new(self.settings.clone())));
        }
        for instance in self.instances.iter_mut().filter(|instance| !instance.is_pushed) {
            if !replaced.is_empty() {
                instance.combiner.write_off(|(daemon, _)| replaced.contains(&daemon), now);
            }
            if let Some(id) = instance.collection() {
                instance.combiner.expect((daemon, id), now);
            }
        }
        orders.extend(self.instances.iter().filter_map(Instance::order));
        Ok((daemon, orders))
    }

    /// A daemon's stream has broken. What it owes is partial until it comes back.
    pub fn lose(&mut self, daemon: DaemonId) {
        if self.daemons.is_connected(daemon) {
            self.daemons[daemon].status.state = DaemonState::Lost;
            self.answer_enables();
        }
    }

    /// Takes in a batch, unless it is a repeat.
    pub fn take_in(&mut self, daemon: DaemonId, batch: Batch) {
        let now = self.timeline.now;
        if self.timeline.has_ended() || !self.daemons[daemon].accept(batch.sequence, now) {
            return;
        }
        let sender = &mut self.daemons[daemon];
        for resource in &batch.resources {
            sender.learn(resource, &mut self.resources);
        }
        for id in batch.retired.iter().filter_map(|&id| sender.translate(id)) {
            self.resources.set_retired(id, true);
        }
        sender.note_sources(batch.sources);
        sender.status.ranks = batch.ranks.or(sender.status.ranks.take());
        let launched = sender.status.ranks.as_ref().map_or(0, |ranks| ranks.launched);
        self.launched = self.launched.max(launched);
        let answers = !batch.started.is_empty() || !batch.refused.is_empty() || batch.last;
        for Started { id, time, lateness } in batch.started {
            if let Some(instance) = self.instances.collected_as(id) {
                instance.combiner.start((daemon, id), time.min(now), lateness);
            }
        }
        for Refusal { id, reason } in batch.refused {
            if let Some(instance) = self.instances.collected_as(id) {
                instance.combiner.excuse((daemon, id));
                instance.unavailable = Some(reason);
            }
        }
        batch.phases.into_iter().for_each(|request| self.take_phase_request(request));
        // With many daemons each component is a cache miss. In a loop this short, the misses overlap.
        for &id in batch.readings.iter().take(1).flat_map(|readings| &readings.ids) {
            self.instances.collected_as(id).inspect(|it| it.combiner.prefetch((daemon, id)));
        }
        batch.readings.iter().for_each(|readings| self.take_readings(daemon, readings));
        for (id, labels) in batch.labels {
            if let Some(instance) = self.instances.collected_as(id) {
                labels.iter().for_each(|(label, interval)| instance.labels.insert(label, interval));
            }
        }
        for (id, note) in batch.notes {
            if let Some(instance) = self.instances.collected_as(id) {
                instance.note = Some(note);
            }
        }
        batch.task_graphs.into_iter().for_each(|news| self.take_task_graphs(news));
        let mut ended = batch.ended.iter();
        let has_waited = batch.last
            && ended.any(|&id| self.instances.collected_as(id).is_some_and(|it| it.is_whole_node));
        if let Some(last) = batch.readings.last().filter(|_| has_waited) {
            self.timeline.lingering = Interval::new(last.time, now);
        }
        self.end(daemon, batch.ended);
        if batch.last {
            self.leave(daemon);
        }
        if answers {
            self.answer_enables();
        }
    }

    fn take_readings(&mut self, daemon: DaemonId, readings: &Readings) {
        // Histograms fold by the front end's clock, so nothing may lie ahead of it.
        let time = readings.time.min(self.timeline.now);
        self.timeline.latest_reading = self.timeline.latest_reading.max(time);
        let mut breakdowns = readings.rows.iter().peekable();
        for (&id, &value) in readings.ids.iter().zip(&readings.values) {
            let rows = breakdowns.next_if(|rows| rows.id == id);
            let Some(instance) = self.instances.collected_as(id) else { continue };
            let Some(step) = instance.combiner.step((daemon, id), time, value) else { continue };
            if instance.is_whole_node {
                instance.count_for_node((daemon, id), &self.daemons, &self.settings, step, rows);
            } else {
                let Instance { combiner, recordings, .. } = instance;
                combiner.count(step, readings.processes, |entry| recordings.add(entry));
                if let Some(rows) = rows {
                    instance.take_rows((daemon, id), &self.daemons[daemon], step.interval, rows);
                }
            }
            if instance.combiner.holds_levels_back() {
                instance.recordings.touch(step.interval);
            }
            if instance.traced {
                let users = instance.holders.users_in(Role::Trace);
                for user in users.filter(|&user| user != UserId::COMMAND_LINE) {
                    let (Step { interval, value }, pair) = (step, instance.pair.clone());
                    let host = self.daemons[daemon].status.host.clone();
                    let record = TraceRecord { pair, host, interval, value };
                    self.traced.entry(user).or_default().push(record);
                }
            }
        }
        for Reduced { interval, rows } in &readings.reduced {
            let (component, from) = ((daemon, rows.id), &self.daemons[daemon]);
            let interval = Interval::new(interval.start.min(time), interval.end.min(time));
            let instance = self.instances.collected_as(rows.id);
            if let Some(instance) = instance.filter(|it| it.combiner.has(component)) {
                instance.take_rows(component, from, interval, rows);
            }
        }
    }

    fn take_phase_request(&mut self, PhaseRequest { name, time, occurrence }: PhaseRequest) {
        let is_first = self.requested_phases.get(&name).is_none_or(|&started| occurrence > started);
        // The program cannot be told of a bad name or of too many phases. Its phase just goes on.
        if is_first && self.start_phase_at(&name, time).is_ok() {
            self.requested_phases.insert(name, occurrence);
        }
    }

    fn take_task_graphs(&mut self, news: TaskGraphNews) {
        let Some(instance) = self.instances.collected_as(news.id) else { return };
        for user in instance.holders.users_in(Role::Trace).filter(|u| self.watchers.contains(u)) {
            let notices = news.records.iter().cloned().map(Notice::TaskGraph);
            self.effects.extend(notices.map(|notice| Effect::Notify(user, notice)));
        }
        instance.recordings.add_graphs(news, self.tunables.get(TASK_GRAPH_NODES) as usize);
    }

    fn end(&mut self, daemon: DaemonId, collections: Vec<CollectionId>) {
        for id in collections {
            if let Some(instance) = self.instances.collected_as(id) {
                instance.combiner.end((daemon, id), self.timeline.now);
            }
        }
    }

    /// What the daemon sent still counts, and nobody waits for it any longer.
    fn leave(&mut self, daemon: DaemonId) {
        self.end(daemon, self.instances.collections());
        let was_last_on_host = self.daemons.leave(daemon);
        self.set_host_retired(daemon, was_last_on_host);
    }

    fn set_host_retired(&mut self, daemon: DaemonId, retired: bool) {
        let name = &self.daemons[daemon].status.host;
        let host = self.resources.intern(ResourceId::root(Tree::Machine), name);
        self.resources.set_retired(host, retired);
    }
}
