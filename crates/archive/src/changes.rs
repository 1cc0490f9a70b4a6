//! What has changed in a run since it was last written.
//!
//! Gathering is quick and does no I/O, so it can be done while the data manager is locked.

use std::collections::HashMap;
use std::sync::Arc;

use paradyn_histogram::{Breakdown, Frontier};
use paradyn_model::diagnosis::Diagnosis;
use paradyn_model::status::{DaemonStatus, InstanceStatus, Run, Status};
use paradyn_model::{Metric, Pair, Phase, PhaseId, Resource, ResourceId, Tunables};
use paradyn_query::{Recording, Store, StoreError, Version};

/// The key of an instance in the archive.
pub(crate) type InstanceKey = i64;

/// The phase that a run begins in. Until another starts, it has just what the global one has.
const START: PhaseId = PhaseId(0);

/// What an archive holds, so that only the rest need be written.
#[derive(Debug, Default)]
pub struct Ledger {
    /// For each resource, whether it is retired.
    retired: Vec<bool>,
    metrics: usize,
    phases: usize,
    instances: HashMap<Pair, InstanceKey>,
    last_key: InstanceKey,
    recordings: HashMap<(InstanceKey, PhaseId), (Version, Extent)>,
}

/// How far the parts of a recording that are written bit by bit have got.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Extent {
    /// The revision of its rows.
    pub rows: u64,
    /// The revision of its tallies.
    pub tallies: u64,
    pub graph_pieces: usize,
    /// Whether it has none of its own, and refers to the global recording.
    pub is_shared: bool,
}

impl Extent {
    fn of(Recording { breakdown, tallies, graphs, .. }: &Recording) -> Self {
        let rows = breakdown.as_ref().map_or(0, |rows| rows.revision());
        Self {
            rows,
            tallies: tallies.revision(),
            graph_pieces: graphs.pieces.len(),
            is_shared: false,
        }
    }
}

/// What one transaction must write to bring an archive up to date.
#[derive(Debug)]
pub struct Changes {
    pub(crate) run: Run,
    pub(crate) tunables: Tunables,
    pub(crate) daemons: Vec<DaemonStatus>,
    /// Those that are new. A metric never changes.
    pub(crate) metrics: Vec<Metric>,
    pub(crate) resources: Vec<ChangedResource>,
    pub(crate) phases: Vec<Phase>,
    pub(crate) diagnosis: Option<Arc<Diagnosis>>,
    pub(crate) instances: Vec<(InstanceKey, InstanceStatus, Frontier)>,
    /// Recordings that have been freed. They go before `recordings` come.
    pub(crate) freed: Vec<(InstanceKey, PhaseId)>,
    pub(crate) recordings: Vec<ChangedRecording>,
}

#[derive(Debug)]
pub(crate) struct ChangedResource {
    pub id: ResourceId,
    pub parent: Option<ResourceId>,
    pub name: Arc<str>,
    pub retired: bool,
}

#[derive(Debug)]
pub(crate) struct ChangedRecording {
    pub instance: InstanceKey,
    pub phase: PhaseId,
    pub recording: Recording,
    /// What the archive has of it already.
    pub written: Extent,
    /// Whether the global recording has the same, so that only its total need be written.
    pub is_shared: bool,
}

impl Ledger {
    /// The changes from this ledger to `store`, and the ledger that holds once they are written.
    pub fn changes(&self, store: &dyn Store) -> Result<(Changes, Self), StoreError> {
        let Status { run, daemons, instances } = store.status();
        let phases = store.phases().all();
        let metrics = store.catalog().iter().count();
        let mut next =
            Self { metrics, phases: phases.len(), last_key: self.last_key, ..Self::default() };
        // Of the phases that were written, only the global one and the last can have changed.
        let open_or_new = phases[..1].iter().chain(&phases[self.phases.saturating_sub(1).max(1)..]);
        let mut changes = Changes {
            run,
            tunables: store.tunables().clone(),
            daemons,
            metrics: store.catalog().iter().skip(self.metrics).cloned().collect(),
            resources: self.changed_resources(store, &mut next),
            phases: open_or_new.cloned().collect(),
            diagnosis: store.diagnosis().cloned(),
            instances: Vec::new(),
            freed: Vec::new(),
            recordings: Vec::new(),
        };
        for (instance, frontier) in instances.iter().filter_map(|i| store.instance(&i.pair)) {
            let key = self.instances.get(&instance.pair).copied().unwrap_or_else(|| {
                next.last_key += 1;
                next.last_key
            });
            next.instances.insert(instance.pair.clone(), key);
            for &phase in &instance.phases {
                let changed =
                    self.changed_recording(store, &instance.pair, key, phase, &mut next)?;
                changes.recordings.extend(changed);
            }
            changes.instances.push((key, instance, frontier));
        }
        let survives = |key, old: &Version| {
            next.recordings.get(key).is_some_and(|(new, _)| new.serial == old.serial)
        };
        let freed = self.recordings.iter().filter(|(key, (version, _))| !survives(key, version));
        changes.freed = freed.map(|(key, _)| *key).collect();
        Ok((changes, next))
    }

    fn changed_resources(&self, store: &dyn Store, next: &mut Self) -> Vec<ChangedResource> {
        let mut changed = Vec::new();
        for id in (0..store.resources().count()).map(ResourceId) {
            let &Resource { parent, ref name, retired, .. } = &store.resources()[id];
            next.retired.push(retired);
            if self.retired.get(id.0 as usize) != Some(&retired) {
                changed.push(ChangedResource { id, parent, name: name.clone(), retired });
            }
        }
        changed
    }

    fn changed_recording(
        &self,
        store: &dyn Store,
        pair: &Pair,
        instance: InstanceKey,
        phase: PhaseId,
        next: &mut Self,
    ) -> Result<Option<ChangedRecording>, StoreError> {
        let (key, version) = ((instance, phase), store.version(pair, phase).unwrap_or_default());
        let written = self.recordings.get(&key).filter(|(old, _)| old.serial == version.serial);
        let (was_shared, global) =
            (written.is_some_and(|it| it.1.is_shared), (instance, PhaseId::GLOBAL));
        let is_stale = was_shared && next.recordings.get(&global) != self.recordings.get(&global);
        if let Some(&unchanged) = written.filter(|(old, _)| *old == version && !is_stale) {
            next.recordings.insert(key, unchanged);
            return Ok(None);
        }
        let Some(recording) = store.recording(pair, phase)? else { return Ok(None) };
        let is_shared = phase == START
            && (was_shared || written.is_none())
            && store
                .recording(pair, PhaseId::GLOBAL)?
                .is_some_and(|all| are_twins(&all, &recording));
        let extent = if is_shared {
            Extent { is_shared, ..Extent::default() }
        } else {
            Extent::of(&recording)
        };
        next.recordings.insert(key, (version, extent));
        let written = written.map(|&(_, extent)| extent).unwrap_or_default();
        Ok(Some(ChangedRecording { instance, phase, recording, written, is_shared }))
    }
}

/// Whether two recordings of one instance have taken in the same. They are fed alike, so equal
/// totals after equally many changes mean equal rows, which would take long to compare.
fn are_twins(a: &Recording, b: &Recording) -> bool {
    let same_rows = |(a, b): (&Arc<Breakdown>, &Arc<Breakdown>)| {
        (a.revision(), a.coverage().grid()) == (b.revision(), b.coverage().grid())
            && a.rows()
                .map(|(id, row)| (id, row.total))
                .eq(b.rows().map(|(id, row)| (id, row.total)))
    };
    let (x, y) = (&a.histogram, &b.histogram);
    (x.grid(), x.total(), x.buckets()) == (y.grid(), y.total(), y.buckets())
        && a.tallies.revision() == b.tallies.revision()
        && a.breakdown.as_ref().zip(b.breakdown.as_ref()).is_none_or(same_rows)
}
