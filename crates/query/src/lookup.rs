//! Finding the recording that holds a pair's data, and taking the data out of it.

use paradyn_histogram::{Breakdown, Frontier, Kind};
use paradyn_model::answer::{Culprit, Details, Series};
use paradyn_model::status::InstanceStatus;
use paradyn_model::{Metric, Nanos, Operator, Pair, Path, Phase, ResourceId, Resources, Tree};

use crate::{QueryError, Recording, Store};

/// A recording that can answer for a pair.
pub(crate) struct Found {
    pub instance: InstanceStatus,
    /// The rows that make up the pair, if it is narrower than the recording's.
    pub within: Option<Vec<ResourceId>>,
    kind: Kind,
    phase: Phase,
    frontier: Frontier,
    recording: Recording,
}

/// The pair's own recording in `phase`, or else a breakdown that holds the same data.
pub(crate) fn find(
    store: &dyn Store,
    metric: &Metric,
    pair: &Pair,
    phase: &Phase,
) -> Result<Found, QueryError> {
    if let Some(own) = open(store, metric, pair, phase, None)? {
        return Ok(own);
    }
    let other = find_in_breakdowns(store, metric, pair, phase)?;
    other.ok_or_else(|| QueryError::not_collected(store, pair, phase))
}

/// A breakdown, other than `pair` itself, that holds the data of `pair`.
pub(crate) fn find_in_breakdowns(
    store: &dyn Store,
    metric: &Metric,
    pair: &Pair,
    phase: &Phase,
) -> Result<Option<Found>, QueryError> {
    let pairs = store.breakdowns_of(&pair.metric).into_iter().filter(|held| *held != pair);
    let mut able: Vec<_> = pairs.filter_map(|held| Some((held, answers(held, pair)?))).collect();
    // A whole histogram has ten times the buckets of a row.
    able.sort_by_key(|(held, narrowed)| (narrowed.is_some(), held.by != Some(Tree::Machine)));
    let (mut refused, mut overlaps) = (None, false);
    for (held, narrowed) in able {
        let within = narrowed.map(|path| store.resources().matching(path));
        let overlapping = held.by.and_then(|by| metric.reach_in(by)).is_some_and(|r| r.overlapping);
        let adds_up = metric.operator == Operator::Sum && !overlapping;
        if !adds_up && within.as_ref().is_some_and(|ids| ids.len() > 1) {
            overlaps = true;
            continue;
        }
        match open(store, metric, held, phase, within)? {
            Some(found) if found.instance.unavailable.is_none() => return Ok(Some(found)),
            found => refused = refused.or(found),
        }
    }
    if overlaps && refused.is_none() {
        let detail = ". Its focus matches several rows of a breakdown, and those cannot be added \
                      up: name one, or enable the pair itself";
        return Err(QueryError::NotCollected { pair: pair.clone(), detail: detail.to_owned() });
    }
    Ok(refused)
}

fn open(
    store: &dyn Store,
    metric: &Metric,
    held: &Pair,
    phase: &Phase,
    within: Option<Vec<ResourceId>>,
) -> Result<Option<Found>, QueryError> {
    let recording = store.recording(held, phase.id).map_err(QueryError::Store)?;
    Ok(store.instance(held).zip(recording).map(|((instance, frontier), recording)| Found {
        instance,
        within,
        kind: Kind::of(metric),
        phase: phase.clone(),
        frontier,
        recording,
    }))
}

/// Whether the breakdown `held` has the data of `wanted`, and if so in which of its rows: `None`
/// for all of them.
fn answers<'a>(held: &Pair, wanted: &'a Pair) -> Option<Option<&'a Path>> {
    let tree = held.by.filter(|&tree| wanted.by.is_none_or(|by| by == tree))?;
    if held.focus == wanted.focus {
        return Some(None);
    }
    let path = wanted.focus.path(tree)?;
    let is_below =
        held.focus.path(tree).is_none_or(|wider| path.segments.starts_with(&wider.segments));
    (is_below && held.focus.without(tree) == wanted.focus.without(tree)).then_some(Some(path))
}

impl Found {
    /// The data of the pair as a whole.
    pub fn series(&self) -> Series {
        match &self.within {
            Some(ids) => self.rows_series(ids),
            None => self.recording.histogram.series(self.kind, &self.frontier, self.phase.end),
        }
    }

    /// The durations and culprits of one row, or with `None` of the pair as a whole.
    pub fn details(&self, row: Option<ResourceId>, resources: &Resources) -> Details {
        self.recording.tallies.details(&self.tallied(row), resources)
    }

    /// The culprits alone.
    pub fn culprits(&self, row: Option<ResourceId>, resources: &Resources) -> Vec<Culprit> {
        self.recording.tallies.culprits(&self.tallied(row), resources)
    }

    fn tallied(&self, row: Option<ResourceId>) -> Vec<Option<ResourceId>> {
        match (row, &self.within) {
            (None, Some(ids)) => ids.iter().copied().map(Some).collect(),
            _ => vec![row],
        }
    }

    /// The sum of some rows.
    pub fn rows_series(&self, ids: &[ResourceId]) -> Series {
        let series = |rows: &Breakdown| rows.series(ids, self.kind, &self.frontier, self.phase.end);
        self.recording.breakdown.as_deref().map(series).unwrap_or_default()
    }

    /// The rows at or below `path`, with their totals.
    pub fn rows(&self, resources: &Resources, path: &Path) -> Vec<(ResourceId, f64)> {
        let rows = self.recording.breakdown.iter().flat_map(|breakdown| breakdown.rows());
        rows.filter(|&(id, _)| resources.is_within(id, path))
            .map(|(id, row)| (id, row.total.total(self.kind).unwrap_or(row.total.sum)))
            .collect()
    }

    /// How much of each bucket of the recording was measured.
    pub fn coverage(&self) -> Vec<Nanos> {
        self.recording.histogram.buckets().iter().map(|bucket| bucket.measured).collect()
    }

    /// Whether some daemon's data for this phase is overdue or lost.
    pub fn is_partial(&self) -> bool {
        self.frontier.partial.overlaps(self.phase.interval())
    }
}
