//! Answering a query.

use paradyn_model::answer::{Answer, Details, Query, Row, Series};
use paradyn_model::spread::Spread;
use paradyn_model::suggest::Suggestions;
use paradyn_model::{
    Focus, Formula, Metric, MetricError, Pair, Path, Phase, PhaseError, PhaseId, ResourceId,
    Resources, Style, Tree,
};

use crate::derived::{self, Total};
use crate::lookup::{self, Found};
use crate::{Store, StoreError, labels, notes, spread};

/// Keeps an answer from growing with the square of the ranks.
const PEERS_OF_A_ROW: usize = 32;
/// Sorts a row of a derived metric last if its formula has no value.
const NO_TOTAL: f64 = f64::MIN;

/// A query that has no answer.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum QueryError {
    #[error(transparent)]
    Metric(#[from] MetricError),
    #[error(transparent)]
    Phase(#[from] PhaseError),
    #[error("`{pair}` was not collected{detail}")]
    NotCollected { pair: Pair, detail: String },
    #[error("no resource matches {path}.{nearest}")]
    NoResource { path: Path, nearest: Suggestions },
    #[error("{0}")]
    Store(StoreError),
}

impl QueryError {
    pub(crate) fn not_collected(store: &dyn Store, pair: &Pair, phase: &Phase) -> Self {
        let others: Vec<_> =
            store.pairs_of(&pair.metric).iter().map(|p| format!("`{p}`")).collect();
        let advice = match store.phases().current().end {
            None => "`paradyn-fe enable` starts collecting it".to_owned(),
            Some(_) => format!("Run again with `-e '{pair}'`"),
        };
        let detail = if phase.id != PhaseId::GLOBAL && store.instance(pair).is_some() {
            format!(" in the phase `{}`. `--phase global` shows what was", phase.name)
        } else if others.is_empty() {
            format!(". {advice}")
        } else {
            format!(". {advice}. Collected: {}", others[..others.len().min(6)].join(", "))
        };
        Self::NotCollected { pair: pair.clone(), detail }
    }
}

/// The data that `query` asks for.
pub fn read(store: &dyn Store, query: &Query) -> Result<Answer, QueryError> {
    let (metric, pair) = store.catalog().check(&query.pair)?;
    let phase = store.phases().find(&query.phase)?;
    let data = Data::find(store, &metric, &pair, phase)?;

    let mut series = data.series(&Found::series);
    let mut notes = Vec::new();
    let noted = data.leaves().into_iter().filter(|_| !query.totals_only);
    for note in noted.flat_map(|leaf| notes::about(store, &pair, phase, leaf)) {
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
    // The daemon counts zero for a name that matches nothing, but the name may be misspelt.
    let is_absent = store.resources().absent(&pair.focus).is_some();
    // It can also take a reading or two before it notices that it cannot see a process.
    let is_refused = || data.leaves().iter().any(|leaf| leaf.instance.unavailable.is_some());
    if is_absent || (series.total == Some(0.0) && is_refused()) {
        series.points.fill(None);
        series.total = None;
    }
    if is_absent && !query.totals_only {
        notes.extend(notes::absent_resource(store, &pair.focus));
    }
    let labels = labels::of(store, &pair, phase, &data.leaves());
    notes.extend(labels::mark_gaps(&labels, &mut series));
    let (rows, row_count, spread) = match pair.by {
        Some(tree) => data.rows(store, &metric, &pair.focus, tree, query, &mut notes),
        None => (Vec::new(), 0, None),
    };
    let live = phase.end.is_none() && data.leaves().iter().all(|leaf| leaf.instance.collecting);
    let (metric, phase) = (metric.into_owned(), phase.clone());
    let details = data.details(None, store.resources(), query);
    if query.totals_only {
        series.points = Vec::new();
    }
    Ok(Answer {
        pair,
        metric,
        phase,
        series,
        rows,
        row_count,
        spread,
        live,
        notes,
        labels,
        details,
    })
}

/// Where a metric's values come from.
enum Data {
    Collected(Box<Found>),
    Derived { formula: Formula, inputs: Vec<(Data, Total)>, in_step: bool },
}

impl Data {
    fn find(
        store: &dyn Store,
        metric: &Metric,
        pair: &Pair,
        phase: &Phase,
    ) -> Result<Self, QueryError> {
        let Style::Derived(formula) = &metric.style else {
            return Ok(Self::Collected(Box::new(lookup::find(store, metric, pair, phase)?)));
        };
        let input = |name: &String| {
            let metric = store.catalog().find(name)?;
            let total = if metric.is_counter() { Total::Amount } else { Total::Mean };
            Ok((Self::find(store, &metric, &pair.with_metric(&metric.name), phase)?, total))
        };
        let inputs: Vec<_> =
            formula.inputs().iter().map(input).collect::<Result<_, QueryError>>()?;
        let leaves = inputs.iter().flat_map(|(data, _)| data.leaves());
        let in_step = derived::are_in_step(&leaves.map(Found::coverage).collect::<Vec<_>>());
        Ok(Self::Derived { formula: formula.clone(), inputs, in_step })
    }

    fn leaves(&self) -> Vec<&Found> {
        match self {
            Self::Collected(found) => vec![found],
            Self::Derived { inputs, .. } => {
                inputs.iter().flat_map(|(data, _)| data.leaves()).collect()
            }
        }
    }

    /// The metric's series, given that of each collected input.
    fn series(&self, of: &dyn Fn(&Found) -> Series) -> Series {
        match self {
            Self::Collected(found) => of(found),
            Self::Derived { formula, inputs, in_step } => {
                let inputs: Vec<_> = inputs.iter().map(|(data, t)| (data.series(of), *t)).collect();
                derived::evaluate(formula, &inputs, *in_step)
            }
        }
    }

    fn details(&self, row: Option<ResourceId>, resources: &Resources, query: &Query) -> Details {
        match self {
            Self::Collected(found) if query.totals_only => {
                Details { culprits: found.culprits(row, resources), ..Details::default() }
            }
            Self::Collected(found) => found.details(row, resources),
            Self::Derived { .. } => Details::default(),
        }
    }

    /// The largest rows, how many there are, and a summary of them all.
    fn rows(
        &self,
        store: &dyn Store,
        metric: &Metric,
        focus: &Focus,
        tree: Tree,
        query: &Query,
        notes: &mut Vec<String>,
    ) -> (Vec<Row>, usize, Option<Spread>) {
        let resources = store.resources();
        let top = focus.path(tree).cloned().unwrap_or(Path::root(tree));
        let row_series = |id| self.series(&|found| found.rows_series(&[id]));
        let mut rows: Vec<_> = self.leaves().iter().flat_map(|l| l.rows(resources, &top)).collect();
        rows.sort_unstable_by_key(|&(id, _)| id);
        rows.dedup_by_key(|&mut (id, _)| id);
        let usual = || usual_depth(resources, &top, &rows).filter(|_| !query.totals_only);
        if let Some(depth) = query.depth.or_else(usual) {
            rows.retain(|&(id, _)| is_at(resources, id, depth));
        }
        notes.extend(leave_out_excluded(store, &top, &mut rows));
        if matches!(self, Self::Derived { .. }) {
            rows.iter_mut()
                .for_each(|(id, total)| *total = row_series(*id).total.unwrap_or(NO_TOTAL));
        }
        rows.sort_by(|a, b| b.1.total_cmp(&a.1));
        let row = |&(id, total): &(ResourceId, f64)| {
            let series = match self {
                Self::Collected(_) if query.totals_only => {
                    Series { total: Some(total), ..Series::default() }
                }
                _ if query.totals_only => {
                    Series { total: row_series(id).total, ..Series::default() }
                }
                _ => row_series(id),
            };
            let mut details = self.details(Some(id), resources, query);
            details.peers.truncate(PEERS_OF_A_ROW);
            Row { path: resources.path(id), series, details }
        };
        let known = rows.iter().copied().filter(|&(_, total)| total != NO_TOTAL);
        let spread = (tree == Tree::Machine && !query.totals_only)
            .then(|| spread::of(resources, known, metric.is_counter()));
        (rows.iter().take(query.limit).map(row).collect(), rows.len(), spread.flatten())
    }
}

/// Drops the rows that the run excludes, unless `top` asks for nothing else. Returns a note if any.
fn leave_out_excluded(
    store: &dyn Store,
    top: &Path,
    rows: &mut Vec<(ResourceId, f64)>,
) -> Option<String> {
    let (resources, before) = (store.resources(), rows.len());
    let paths = store.exclusions().iter().filter_map(|text| text.parse::<Path>().ok());
    let mut applied = Vec::new();
    for path in paths.filter(|path| path.tree == top.tree) {
        let is_asked_for = resources.matching(top).iter().all(|&id| resources.is_within(id, &path));
        let excluded =
            rows.extract_if(.., |(id, _)| !is_asked_for && resources.is_within(*id, &path));
        applied.extend((excluded.count() > 0).then(|| path.to_string()));
    }
    (!applied.is_empty()).then(|| {
        let (count, paths) = (before - rows.len(), applied.join(", "));
        format!("Excluded: {paths} ({count} of {before} rows). The total includes them.")
    })
}

/// A resource with nothing below it, such as `/Code/[kernel]`, stands in at the deeper levels too,
/// so that the rows of any depth add up.
fn is_at(resources: &Resources, id: ResourceId, depth: usize) -> bool {
    let own = resources[id].depth;
    own == depth || (own < depth && resources.children(id).len() == 0)
}

/// The depth that a person most likely wants to see below `top`; `None` for all of them.
fn usual_depth(resources: &Resources, top: &Path, rows: &[(ResourceId, f64)]) -> Option<usize> {
    let deepest = rows.iter().map(|&(id, _)| resources[id].depth).max().unwrap_or(0);
    let first = (top.depth() + 1).min(deepest);
    match top.tree {
        Tree::Calls => None,
        Tree::Code => Some(first.max(2)),
        Tree::Region | Tree::SyncObject => Some(deepest),
        Tree::Machine => {
            // Rows such as `[exited]` are nobody's siblings in this sense.
            let is_real = |id: ResourceId| !resources[id].name.starts_with('[');
            let count = |depth| {
                rows.iter().filter(|&&(id, _)| resources[id].depth == depth && is_real(id)).count()
            };
            Some((first..deepest).find(|&depth| count(depth) > 1).unwrap_or(deepest))
        }
    }
}
