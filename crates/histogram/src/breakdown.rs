//! A pair split by the resources of one tree.

use paradyn_model::answer::Series;
use paradyn_model::{Interval, Nanos, ResourceId, Resources, Tree, spread};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{BreakdownRow, Bucket, Entry, Frontier, Grid, Histogram, Kind};

/// How many buckets a row's series has.
pub const SERIES_BUCKETS: usize = 100;
/// How many rows keep a series.
pub const SERIES_ROWS: usize = 256;
/// How many of those places can go to hosts, processes or threads far from their peers.
const OUTLIER_ROWS: usize = 32;
/// A row must be this much larger than one that has a series to take its place.
const INCUMBENCY: f64 = 1.25;

/// A total for every resource, and a short series for the largest and the outliers.
///
/// Every depth has rows, so the time course of a row without a series is still part of its group's:
/// a line's of its function's, a thread's of its process's.
#[derive(Clone, Debug, PartialEq)]
pub struct Breakdown {
    tree: Tree,
    /// The time that was measured, on the grid of the rows' series.
    coverage: Histogram,
    rows: FxHashMap<ResourceId, BreakdownRow>,
    free_places: usize,
    /// Whether a row without a series has grown since the last election.
    contested: bool,
    revision: u64,
}

impl Breakdown {
    /// An empty breakdown by `tree` that takes data from `since` on. `finest` is the grid that its
    /// phase began with.
    pub fn new(tree: Tree, finest: Grid, since: Nanos) -> Self {
        let mut empty = Self::restore(tree, Histogram::new(Self::grid(finest), since), []);
        // A call tree has far more rows than places, and a path's ancestors would take them all.
        empty.free_places = if tree == Tree::Calls { 0 } else { SERIES_ROWS };
        empty
    }

    /// The grid that rows begin with, in a phase whose histograms begin with `finest`.
    pub fn grid(finest: Grid) -> Grid {
        Grid::new(finest.start(), finest.width(), SERIES_BUCKETS)
    }

    /// A breakdown from its saved parts.
    pub fn restore(
        tree: Tree,
        coverage: Histogram,
        rows: impl IntoIterator<Item = (ResourceId, BreakdownRow)>,
    ) -> Self {
        let rows = rows.into_iter().collect();
        let mut all = Self { tree, coverage, rows, free_places: 0, contested: false, revision: 1 };
        // A row that did not change was saved before the later folds.
        all.fold_rows();
        all
    }

    /// The time that was measured, on the grid of the rows' series.
    pub fn coverage(&self) -> &Histogram {
        &self.coverage
    }

    /// Its rows, in no order.
    pub fn rows(&self) -> impl Iterator<Item = (ResourceId, &BreakdownRow)> {
        self.rows.iter().map(|(&id, row)| (id, row))
    }

    /// Rises whenever a row changes, other than by a fold.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Takes in an entry of the pair as a whole, for the time that it covers.
    pub fn cover(&mut self, entry: Entry) {
        self.coverage.add(entry);
    }

    /// Adds a counter's amount or a gauge's level to a row. Daemons that share a row add up.
    pub fn add(&mut self, id: ResourceId, kind: Kind, interval: Interval, value: f64) {
        let Some(part) = interval.overlap(self.coverage.window()) else { return };
        self.revision += 1;
        let row = self.rows.entry(id).or_insert_with(|| {
            let series = self.free_places.checked_sub(1).map(|left| {
                self.free_places = left;
                empty_like(&self.coverage)
            });
            BreakdownRow::restore(Bucket::EMPTY, series, Interval::default())
        });
        row.revision = self.revision;
        match kind {
            Kind::Counter => row.add(Entry::amount(interval, value), part),
            Kind::Gauge => row.add_level(value, part),
        }
        self.contested |= row.series.is_none();
    }

    /// Folds the series until they reach `time`. Returns whether it did.
    pub fn fold_to_reach(&mut self, time: Nanos) -> bool {
        let folded = self.coverage.fold_to_reach(time);
        if folded {
            self.fold_rows();
        }
        folded
    }

    fn fold_rows(&mut self) {
        for series in self.rows.values_mut().filter_map(|row| row.series.as_mut()) {
            series.fold_to_reach(self.coverage.grid().end());
        }
    }

    /// Takes no data for the time from `end` on.
    pub fn close(&mut self, end: Nanos) {
        self.coverage.close(end);
        self.rows.values_mut().filter_map(|row| row.series.as_mut()).for_each(|s| s.close(end));
    }

    /// Whether [`Self::elect`] has anything to decide.
    pub fn is_contested(&self) -> bool {
        self.contested && self.tree != Tree::Calls
    }

    /// Gives the series to the rows that now deserve them.
    pub fn elect(&mut self, resources: &Resources) {
        self.contested = false;
        let size = |row: &BreakdownRow| {
            row.total.sum.abs() * if row.series.is_some() { INCUMBENCY } else { 1.0 }
        };
        let mut ranked: Vec<_> = self.rows().map(|(id, row)| (size(row), id)).collect();
        // A parent has a lower id than its children, and so wins a tie with them.
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let mut chosen = FxHashSet::from_iter(self.outliers(&ranked, resources));
        let largest: Vec<_> = (ranked.iter().map(|&(_, id)| id))
            .filter(|id| !chosen.contains(id))
            .take(SERIES_ROWS - chosen.len())
            .collect();
        chosen.extend(largest);

        self.revision += 1;
        for (id, row) in &mut self.rows {
            match (chosen.contains(id), row.series.is_some()) {
                (true, false) => row.promote(empty_like(&self.coverage)),
                (false, true) => row.demote(),
                _ => continue,
            }
            row.revision = self.revision;
        }
    }

    /// The rows with under half or over twice the median of their depth, furthest from it first.
    fn outliers(&self, ranked: &[(f64, ResourceId)], resources: &Resources) -> Vec<ResourceId> {
        let mut odd = Vec::new();
        for depth in (1..=self.tree.max_depth()).filter(|_| self.tree == Tree::Machine) {
            let peers = ranked.iter().map(|&(_, id)| id).filter(|&id| resources[id].depth == depth);
            let mut peers = Vec::from_iter(peers.map(|id| (id, self.rows[&id].total.sum)));
            odd.extend(spread::outliers(&mut peers));
        }
        odd.sort_by(|a, b| a.1.total_cmp(&b.1));
        odd.into_iter().take(OUTLIER_ROWS).map(|((id, _), _)| id).collect()
    }

    /// The sum of the rows `ids`. It has buckets only if each of those rows keeps a series.
    ///
    /// A resource without a row did nothing, which for a counter is a true zero.
    pub fn series(
        &self,
        ids: &[ResourceId],
        kind: Kind,
        frontier: &Frontier,
        end: Option<Nanos>,
    ) -> Series {
        let rows: Vec<_> = ids.iter().filter_map(|id| self.rows.get(id)).collect();
        // One gauge row is measured while its resource exists; anything else, with the whole.
        let sum = |whole: Bucket, parts: &mut dyn Iterator<Item = Bucket>| match (kind, rows.len())
        {
            (Kind::Gauge, 0 | 1) => parts.next().unwrap_or(Bucket::EMPTY),
            _ => Bucket {
                sum: parts.fold(0.0, |sum, part| sum + part.sum),
                measured: whole.measured,
                ..Bucket::EMPTY
            },
        };
        let total = sum(self.coverage.total(), &mut rows.iter().map(|row| row.total));
        let grid = self.coverage.grid();
        let Some(series) = rows.iter().map(|row| row.series.as_ref()).collect::<Option<Vec<_>>>()
        else {
            let (start, width, measured) = (grid.start(), grid.width(), total.measured);
            return Series { start, width, points: Vec::new(), total: total.total(kind), measured };
        };
        let bucket = |(index, &whole): (usize, &Bucket)| {
            if rows.iter().any(|row| row.unplaced.overlap(grid.bucket(index)).is_some()) {
                return Bucket::EMPTY;
            }
            sum(whole, &mut series.iter().filter_map(|series| series.buckets().get(index).copied()))
        };
        let buckets = self.coverage.buckets().iter().enumerate().map(bucket).collect();
        Histogram::restore(grid, buckets, total).series(kind, frontier, end)
    }
}

fn empty_like(coverage: &Histogram) -> Histogram {
    let mut series = Histogram::new(coverage.grid(), coverage.window().start);
    series.close(coverage.window().end);
    series
}
