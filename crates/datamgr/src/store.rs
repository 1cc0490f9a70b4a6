//! The data manager as its readers see it.

use std::sync::Arc;

use paradyn_histogram::Frontier;
use paradyn_model::diagnosis::Diagnosis;
use paradyn_model::status::{InstanceStatus, Run, Status};
use paradyn_model::{Catalog, Pair, PhaseId, Phases, Resources, Tunables};
use paradyn_query::{Recording, Store, StoreError, Version};

use crate::DataManager;

impl Store for DataManager {
    fn status(&self) -> Status {
        let now = self.timeline.now;
        Status {
            run: Run { elapsed: now, ..self.run.clone() },
            daemons: self.daemons.statuses().cloned().collect(),
            instances: self.instances.iter().map(|instance| instance.status(now)).collect(),
        }
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn resources(&self) -> &Resources {
        &self.resources
    }

    fn phases(&self) -> &Phases {
        &self.timeline.phases
    }

    fn tunables(&self) -> &Tunables {
        &self.tunables
    }

    fn exclusions(&self) -> &[String] {
        &self.run.exclusions
    }

    fn diagnosis(&self) -> Option<&Arc<Diagnosis>> {
        self.diagnosis.as_ref()
    }

    fn pairs_of(&self, metric: &str) -> Vec<&Pair> {
        self.instances.pairs_of(metric)
    }

    fn instance(&self, pair: &Pair) -> Option<(InstanceStatus, Frontier)> {
        let (instance, now) = (self.instances.get(pair)?, self.timeline.now);
        Some((instance.status(now), instance.frontier(now)))
    }

    fn version(&self, pair: &Pair, phase: PhaseId) -> Option<Version> {
        let instance = self.instances.get(pair)?;
        let kept = instance.recordings.get(phase)?;
        let mut shown_until = kept.data.histogram.window().end;
        if instance.combiner.holds_levels_before(shown_until) {
            shown_until = shown_until.min(instance.frontier(self.timeline.now).reported);
        }
        Some(Version { shown_until, ..kept.version })
    }

    fn recording(&self, pair: &Pair, phase: PhaseId) -> Result<Option<Recording>, StoreError> {
        let Some(instance) = self.instances.get(pair) else { return Ok(None) };
        let Some(kept) = instance.recordings.get(phase) else { return Ok(None) };
        let mut copy = kept.data.clone();
        if instance.combiner.holds_levels_before(copy.histogram.window().end) {
            for entry in instance.combiner.unsettled(instance.frontier(self.timeline.now).reported)
            {
                copy.histogram.add(entry);
                copy.breakdown.iter_mut().for_each(|rows| Arc::make_mut(rows).cover(entry));
            }
        }
        Ok(Some(copy))
    }
}
