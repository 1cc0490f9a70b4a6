//! A breakdown as a table.

use std::collections::{HashMap, HashSet};

use paradyn_model::answer::{Answer, Details, Percentiles, Point, PointState, Row, Series};
use paradyn_model::{Style, Tree};

use super::details;
use super::plot::{BLOCKS, resample};
use super::table::Table;
use super::{lines, summary, title};

const SPARK_COLUMNS: usize = 20;

pub fn render(answer: &Answer) -> String {
    let head = lines([title(answer), summary(answer)]);
    let table = if answer.rows.is_empty() { String::new() } else { table(answer) };
    let more = (answer.row_count > answer.rows.len()).then(|| {
        format!("{} more; --limit 0 shows them all.", answer.row_count - answer.rows.len())
    });
    head + &table + &lines(more.into_iter().chain(answer.notes.iter().cloned()))
}

/// A row's part of the whole. A ratio has none.
pub fn share(answer: &Answer, row: &Row) -> Option<f64> {
    // Sampled rows can pass an exact total by a sample or two.
    let (part, whole) = (&row.series, &answer.series);
    let share = match answer.metric.style {
        Style::Counter => part.total? / whole.total?,
        Style::Gauge => part.total? * part.measured.secs() / (whole.total? * whole.measured.secs()),
        Style::Derived(_) => return None,
    };
    share.is_finite().then(|| share.min(1.0))
}

fn table(answer: &Answer) -> String {
    let figure = if answer.metric.is_counter() { ">total" } else { ">mean" };
    let cells = |row: &Row| {
        let total = row.series.total.map_or("no data".to_owned(), |t| answer.metric.unit.amount(t));
        (
            total,
            share(answer, row).map(|share| format!("{:.1}%", share * 100.0)).unwrap_or_default(),
        )
    };
    if answer.pair.by == Some(Tree::Calls) {
        let mut table = Table::new(&[figure, ">share", "call"]);
        for row in as_tree(&answer.rows) {
            let name = row.path.segments.last().map(|segment| segment.text()).unwrap_or_default();
            let (total, share) = cells(row);
            table.row(&[
                &total,
                &share,
                &("  ".repeat(row.path.depth().saturating_sub(1)) + &name),
            ]);
        }
        return format!("\n{}", table.render());
    }

    let any = |has: fn(&Details) -> bool| answer.rows.iter().any(|row| has(&row.details));
    let (timed, blamed) =
        (any(|d| details::spread(d).is_some()), any(|d| !details::others(d).is_empty()));
    let culprits = answer.rows.iter().filter_map(|row| row.details.culprits.first());
    let processes = HashSet::<_>::from_iter(culprits.map(|culprit| culprit.path.segments.get(..2)));
    let headings = [
        &[figure, ">share"][..],
        if timed { &[">count", ">median", ">99%"] } else { &[] },
        &Vec::from_iter(blamed.then(|| details::charge(&answer.metric))),
        &["over time", "resource"],
    ];
    let mut table = Table::new(&headings.concat());
    for row in &answer.rows {
        let mut texts = Vec::from(<[_; 2]>::from(cells(row)));
        if timed {
            let figures = |p: Percentiles<String>| [p.count.to_string(), p.p50, p.p99];
            texts.extend(details::spread(&row.details).map(figures).unwrap_or_default());
        }
        texts.extend(blamed.then(|| details::worst(&row.details, processes.len() > 1)));
        let columns = if timed { SPARK_COLUMNS / 2 } else { SPARK_COLUMNS };
        texts.extend([sparkline(&row.series, columns), row.path.to_string()]);
        table.row(&Vec::from_iter(texts.iter().map(|text| text as _)));
    }
    format!("\n{}", table.render())
}

/// Rows that come largest first, with each moved below its caller.
pub fn as_tree(rows: &[Row]) -> Vec<&Row> {
    let rank: HashMap<_, _> =
        rows.iter().enumerate().map(|(i, r)| (&r.path.segments[..], i)).collect();
    let mut sorted = Vec::from_iter(rows);
    sorted.sort_by_cached_key(|row| {
        let callers = (1..=row.path.depth()).map(|depth| rank.get(&row.path.segments[..depth]));
        Vec::from_iter(callers)
    });
    sorted
}

/// A row's course on a scale of its own: `·` where data is missing, `?` where some daemon's is,
/// and blank where it is zero.
pub fn sparkline(series: &Series, most: usize) -> String {
    let columns = resample(&series.points, most.min(series.points.len()));
    let top = columns.iter().flatten().map(|point| point.value).fold(f64::MIN_POSITIVE, f64::max);
    let block = |value: f64| BLOCKS[((value / top * 8.0).ceil() as usize).min(8)];
    let mark = |column: &Option<Point>| match column {
        None => '·',
        Some(point) if point.state == PointState::Partial => '?',
        Some(point) => block(point.value),
    };
    columns.iter().map(mark).collect()
}
