//! What subscribers are told.

use std::collections::{BTreeMap, BTreeSet};

use paradyn_model::answer::Query;
use paradyn_model::user::{Notice, UserId};
use paradyn_model::{Nanos, Pair, PhaseId, Resources};

use crate::holders::Role;
use crate::instance::Instance;
use crate::timeline::{OpenPhase, Timeline};
use crate::{DataManager, Effect};

/// How things stood for an instance when its subscribers were last told.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Published {
    reported: Nanos,
    run_had_ended: bool,
    /// Until its focus matches a resource, all its buckets are missing.
    focus_had_appeared: bool,
}

impl DataManager {
    /// The histograms that `user` gets the buckets of.
    pub fn subscriptions_of(&self, user: UserId) -> BTreeSet<(Pair, PhaseId)> {
        let mut all = BTreeSet::new();
        for Instance { pair, holders, .. } in self.instances.iter() {
            all.extend(holders.of(user).filter_map(|(role, metric)| {
                Some((pair.with_metric(metric), phase_of(role, &self.timeline)?))
            }));
        }
        all
    }

    /// The pairs that are being collected, and the derived ones that they are collected for.
    pub fn collected_pairs(&self) -> BTreeSet<Pair> {
        let mut all = BTreeSet::new();
        for instance in self.instances.iter().filter(|it| it.collection().is_some()) {
            all.extend(instance.holders.metrics().map(|metric| instance.pair.with_metric(metric)));
            all.insert(instance.pair.clone());
        }
        all
    }

    /// Sends the buckets that are new or revised, and the trace records, since the last call.
    pub(crate) fn publish(&mut self) {
        for ((pair, phase), users) in self.take_news() {
            let query = Query { phase: self.phase_name(phase), limit: 0, ..Query::global(pair) };
            let Ok(answer) = paradyn_query::read(self, &query) else { continue };
            for (user, from) in users {
                let mut series = answer.series.clone();
                let first = ((from - series.start).0 / series.width.0) as usize;
                if first < series.points.len() {
                    series.points = series.points[first..].to_vec();
                    series.start += series.width * first as u64;
                    let notice = Notice::Buckets { pair: query.pair.clone(), phase, first, series };
                    self.effects.push(Effect::Notify(user, notice));
                }
            }
        }
        for (user, records) in std::mem::take(&mut self.traced) {
            self.effects.push(Effect::Notify(user, Notice::Trace(records)));
        }
    }

    /// For each histogram that someone subscribes to, from which time each of them needs it.
    fn take_news(&mut self) -> BTreeMap<(Pair, PhaseId), BTreeMap<UserId, Nanos>> {
        let mut news = BTreeMap::<_, BTreeMap<_, Nanos>>::new();
        for instance in self.instances.iter_mut() {
            if !instance.holders.users().any(|user| self.watchers.contains(&user)) {
                continue;
            }
            let from = instance.take_news(&self.timeline, &self.resources);
            for (role, holder, is_new) in instance.holders.visit() {
                let from = if is_new { Nanos::ZERO } else { from };
                if let Some(phase) = phase_of(role, &self.timeline)
                    && from != Nanos::MAX
                    && self.watchers.contains(&holder.user)
                {
                    let users = news.entry((instance.pair.with_metric(&holder.metric), phase));
                    let earliest = users.or_default().entry(holder.user).or_insert(from);
                    *earliest = from.min(*earliest);
                }
            }
        }
        news
    }

    /// Tells those who subscribe to `phase` of its new width. They get all its buckets again.
    pub(crate) fn announce_fold(&mut self, phase: OpenPhase) {
        let role = if phase.id == PhaseId::GLOBAL { Role::Global } else { Role::Current };
        let mut users = BTreeSet::new();
        for instance in self.instances.iter_mut() {
            users.extend(instance.holders.users_in(role));
            instance.holders.start_over(role);
        }
        let notice = Notice::Fold { phase: phase.id, width: phase.grid.width() };
        let told = users.intersection(&self.watchers);
        self.effects.extend(told.map(|&user| Effect::Notify(user, notice.clone())));
    }

    pub(crate) fn tell_everyone(&mut self, notice: &Notice) {
        self.effects.extend(self.watchers.iter().map(|&user| Effect::Notify(user, notice.clone())));
    }

    fn phase_name(&self, id: PhaseId) -> String {
        self.timeline.phases.get(id).map(|phase| phase.name.clone()).unwrap_or_default()
    }
}

impl Instance {
    /// The earliest time for which a reader now sees something else than at the last call;
    /// `Nanos::MAX` if there is none.
    fn take_news(&mut self, timeline: &Timeline, resources: &Resources) -> Nanos {
        let before = self.published;
        self.published = Published {
            reported: self.frontier(timeline.now).reported,
            run_had_ended: timeline.has_ended(),
            focus_had_appeared: before.focus_had_appeared
                || resources.absent(&self.pair.focus).is_none(),
        };
        let changed = self.combiner.take_changes();
        if self.published.focus_had_appeared != before.focus_had_appeared {
            Nanos::ZERO
        } else if self.published != before {
            // The bucket that ends at the old frontier was open, if the run ended there too.
            changed.min(before.reported - Nanos(1))
        } else {
            changed
        }
    }
}

fn phase_of(role: Role, timeline: &Timeline) -> Option<PhaseId> {
    match role {
        Role::Global => Some(timeline.global.id),
        Role::Current => Some(timeline.current.id),
        Role::Trace => None,
    }
}
