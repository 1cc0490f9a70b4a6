//! Derived metrics, worked out after aggregation: a ratio of sums, never a sum of ratios.

use paradyn_model::answer::{Point, Series};
use paradyn_model::{Formula, Nanos};

/// `formula` over the rates and levels of `inputs`, bucket by bucket and as a whole.
pub(crate) fn evaluate(formula: &Formula, inputs: &[(Series, Total)]) -> Series {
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
    let in_step = inputs.windows(2).all(|pair| pair[0].0.measured == pair[1].0.measured);
    let (levels, measured) = if in_step {
        let level = |(series, total): &(Series, Total)| match total {
            Total::Amount => Some(series.total? / series.measured.secs()),
            Total::Mean => series.total,
        };
        let measured = inputs.first().map_or(Nanos::ZERO, |(series, _)| series.measured);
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
