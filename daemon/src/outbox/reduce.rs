//! Reducing a breakdown by Machine, so that what a large job sends each tick follows its nodes and
//! not its ranks.
//!
//! The host and the processes that stand out on it stay in every reading. All other rows get one
//! value for the whole spell, which keeps their totals exact.

use std::collections::BTreeMap;

use paradyn_model::batch::{CollectionId, Reduced, Rows, Tally};
use paradyn_model::{Interval, ResourceId, Resources, spread};

use super::{Entry, Kind, newest};

/// How many processes keep their course in time, with their threads.
const MOST_OUTLIERS: usize = 4;

/// A counter's total for each living process, as of the last spell.
pub(super) type Totals = BTreeMap<ResourceId, f64>;

/// One row over several readings.
struct Course {
    span: Interval,
    last: f64,
    /// A gauge's level times seconds, and those seconds.
    area: f64,
    seconds: f64,
}

impl Course {
    fn mean(&self) -> f64 {
        self.area / self.seconds
    }
}

/// Takes the ordinary rows and all tallies out of `spell`, and returns what stands for them.
pub(super) fn rows(
    id: CollectionId,
    spell: &mut [Entry],
    totals: &mut Totals,
    resources: &Resources,
) -> Vec<Reduced> {
    let (kind, outliers) = (spell[0].kind, outliers(spell, totals, resources));
    let stays = |row| {
        resources[row].depth == 1 || resources.lineage(row).any(|row| outliers.contains(&row))
    };
    let mut reduced = BTreeMap::new();
    // Nothing may be spread over time that was not measured.
    for part in spell.split_mut(|entry| entry.value.whole.is_nan()) {
        let (Some(first), Some(last)) = (part.first(), part.last()) else { continue };
        let whole = Interval::new(first.span.start, last.span.end);
        for (row, course) in courses(part).into_iter().filter(|&(row, _)| !stays(row)) {
            let (span, value) = match kind {
                Kind::Counter => (whole, course.last),
                Kind::Gauge => (course.span, course.mean()),
            };
            let rows = rows_for(&mut reduced, id, span);
            rows.resources.push(row);
            rows.values.push(value);
        }
        part.iter_mut().for_each(|entry| entry.value.rows.retain(|&(row, _)| stays(row)));
        let tallies = part.iter_mut().flat_map(|entry| entry.value.tallies.drain(..)).collect();
        let tallies = newest(Vec::new(), tallies, |tally: &Tally| (tally.row, tally.mark));
        if !tallies.is_empty() {
            rows_for(&mut reduced, id, whole).tallies = tallies;
        }
    }
    reduced.into_values().collect()
}

fn rows_for(all: &mut BTreeMap<[u64; 2], Reduced>, id: CollectionId, span: Interval) -> &mut Rows {
    let rows = Rows { id, resources: Vec::new(), values: Vec::new(), tallies: Vec::new() };
    &mut all.entry([span.start.0, span.end.0]).or_insert(Reduced { interval: span, rows }).rows
}

/// By a counter's gain in the spell, or by a gauge's mean.
fn outliers(spell: &[Entry], totals: &mut Totals, resources: &Resources) -> Vec<ResourceId> {
    // A counter's reading leaves out the processes that have done nothing.
    let mut sizes = BTreeMap::from_iter(totals.keys().map(|&row| (row, 0.0)));
    for (row, course) in courses(spell).into_iter().filter(|&(row, _)| resources[row].depth == 2) {
        let size = match spell[0].kind {
            Kind::Counter => course.last - totals.insert(row, course.last).unwrap_or(0.0),
            Kind::Gauge => course.mean(),
        };
        sizes.insert(row, size);
    }
    totals.retain(|&row, _| !resources[row].retired);
    let outliers = spread::outliers(&mut Vec::from_iter(sizes));
    outliers.into_iter().take(MOST_OUTLIERS).map(|((row, _), _)| row).collect()
}

fn courses(entries: &[Entry]) -> BTreeMap<ResourceId, Course> {
    let mut courses = BTreeMap::new();
    for &Entry { span, ref value, .. } in entries {
        for &(row, last) in value.rows.iter().filter(|(_, value)| value.is_finite()) {
            let new = Course { span, last, area: 0.0, seconds: 0.0 };
            let course = courses.entry(row).or_insert(new);
            (course.span.end, course.last) = (span.end, last);
            course.area += last * span.length().secs();
            course.seconds += span.length().secs();
        }
    }
    courses
}
