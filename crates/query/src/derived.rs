//! Derived metrics, worked out after aggregation: a ratio of sums, never a sum of ratios.

use paradyn_model::answer::{Point, Series};
use paradyn_model::{Formula, Nanos};

/// Daemons start and stop collections one after another. So inputs count as measured for the same
/// time if they differ in no more than this share of it.
const OUT_OF_STEP: f64 = 1e-3;

/// Whether these amounts of time, one list for each input and one amount for each bucket, agree.
pub(crate) fn are_in_step(coverages: &[Vec<Nanos>]) -> bool {
    let count = coverages.iter().map(Vec::len).max().unwrap_or(0);
    let (mut shared, mut any) = (Nanos::ZERO, Nanos::ZERO);
    for index in 0..count {
        let times = coverages.iter().map(|times| times.get(index).copied().unwrap_or_default());
        shared += times.clone().min().unwrap_or_default();
        any += times.max().unwrap_or_default();
    }
    (any - shared).secs() <= any.secs() * OUT_OF_STEP
}

/// `formula` over the rates and levels of `inputs`, bucket by bucket and as a whole. `in_step` says
/// whether the recordings that they come from were measured for the same time.
pub(crate) fn evaluate(formula: &Formula, inputs: &[(Series, Total)], in_step: bool) -> Series {
    let width = inputs.iter().map(|(series, _)| series.width).max().unwrap_or_default();
    let widened: Vec<_> = inputs.iter().map(|(series, _)| widen(series, width)).collect();
    let count = widened.iter().map(Vec::len).min().unwrap_or(0);
    let columns: Vec<Option<Vec<Point>>> =
        (0..count).map(|index| widened.iter().map(|points| points[index]).collect()).collect();

    let shortest = |points: &[Point]| points.iter().map(|p| p.measured).min().unwrap_or_default();
    let point = |points: &Vec<Point>| {
        let value = formula.evaluate(&points.iter().map(|p| p.value).collect::<Vec<_>>())?;
        let state = points.iter().map(|point| point.state).max()?;
        Some(Point { value, min: value, max: value, measured: shortest(points), state })
    };

    // Inputs that were enabled at different times are compared only over the time they share.
    // A gauge's row can be measured for less time than its recording.
    let times: Vec<_> = inputs.iter().map(|(series, _)| vec![series.measured]).collect();
    let (levels, measured) = if in_step && are_in_step(&times) {
        let measured = times.iter().flatten().copied().min().unwrap_or_default();
        let level = |(series, total): &(Series, Total)| match total {
            Total::Amount => Some(series.total? / measured.secs()),
            Total::Mean => series.total,
        };
        (inputs.iter().map(level).collect::<Option<Vec<_>>>(), measured)
    } else {
        let shared = || columns.iter().flatten();
        let measured = shared().fold(Nanos::ZERO, |time, points| time + shortest(points));
        let level = |input: usize| {
            let sum: f64 =
                shared().map(|points| points[input].value * shortest(points).secs()).sum();
            sum / measured.secs()
        };
        (Some((0..inputs.len()).map(level).collect()), measured)
    };
    Series {
        start: inputs.first().map_or(Nanos::ZERO, |(series, _)| series.start),
        width,
        points: columns.iter().map(|points| point(points.as_ref()?)).collect(),
        total: levels.and_then(|levels| formula.evaluate(&levels)),
        measured,
    }
}

/// What the total of a series is.
#[derive(Clone, Copy)]
pub(crate) enum Total {
    Amount,
    Mean,
}

/// The points of `series` at `width`. A row of a breakdown folds sooner than a histogram.
fn widen(series: &Series, width: Nanos) -> Vec<Option<Point>> {
    let merge = |group: &[Option<Point>]| {
        group.iter().flatten().copied().reduce(|a, b| {
            let measured = a.measured + b.measured;
            let sum = a.value * a.measured.secs() + b.value * b.measured.secs();
            let state = a.state.max(b.state);
            Point { value: sum / measured.secs(), measured, state, ..a }
        })
    };
    let merged = width.0.checked_div(series.width.0).unwrap_or(1).max(1);
    series.points.chunks(merged as usize).map(merge).collect()
}
