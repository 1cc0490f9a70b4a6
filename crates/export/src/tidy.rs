//! The table that CSV and Parquet share: a row for each bucket of each series.
//!
//! The rows of a series add up to its total, since what no bucket holds gets a row of its own.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use paradyn_model::answer::{Point, PointState};
use paradyn_model::{Interval, Nanos, Path, Style};

use crate::{Job, Part, Phases};

/// The text columns that name a series. None is ever empty, which readers would take for missing.
pub const NAMES: [&str; 10] =
    ["run", "metric", "unit", "style", "focus", "split_by", "resource", "name", "phase", "labels"];
/// The columns of numbers. Times are seconds.
pub const NUMBERS: [&str; 7] = ["start", "width", "measured", "value", "min", "max", "amount"];

/// Spreading and folding round a sum by less than this share of it.
const ROUNDING: f64 = 1e-11;

/// The rows of one series.
pub struct Block {
    /// As in [`NAMES`].
    pub names: [String; NAMES.len()],
    /// How far the resource lies below the root of its tree; 0 for the pair as a whole.
    pub depth: usize,
    pub rows: Vec<Row>,
}

pub struct Row {
    /// As in [`NUMBERS`].
    pub numbers: [Option<f64>; NUMBERS.len()],
    pub state: &'static str,
}

/// When the run began, to the microsecond. It tells runs of one name apart.
pub fn started(job: &Job) -> SystemTime {
    // RFC 3339 ends with the year 9999.
    let micros = (job.status.run.started_at * 1e6).clamp(0.0, 2.5e17) as u64;
    SystemTime::UNIX_EPOCH + Duration::from_micros(micros)
}

/// Gives `take` every series that passes the filter.
pub fn each(job: &Job, mut take: impl FnMut(Block) -> Result<()>) -> Result<()> {
    let mut count = 0;
    job.each(Phases::All, |answer| {
        job.parts(answer).try_for_each(|part| {
            let rows = rows(part, job.span(&answer.phase));
            count += rows.len() as u64;
            take(Block {
                names: names(job, part),
                depth: part.resource.map_or(0, Path::depth),
                rows,
            })
        })
    })?;
    job.count("rows", count);
    Ok(())
}

fn names(job: &Job, Part { answer, resource, .. }: Part) -> [String; NAMES.len()] {
    let or = |text: String, blank: &str| if text.is_empty() { blank.to_owned() } else { text };
    let last = resource.and_then(|path| path.segments.last());
    let labels = Vec::from_iter(answer.labels.kinds().map(|label| label.to_string()));
    [
        or(job.status.run.name.clone(), "run"),
        answer.metric.name.clone(),
        or(answer.metric.unit.to_string(), "1"),
        answer.metric.style.to_string(),
        or(answer.pair.focus.to_string(), "/"),
        answer.pair.by.map_or("none".to_owned(), |tree| tree.to_string()),
        resource.map_or("/".to_owned(), Path::to_string),
        last.map_or("all".to_owned(), |segment| segment.text()),
        answer.phase.name.clone(),
        or(labels.join(", "), "none"),
    ]
}

fn rows(part @ Part { answer, series, .. }: Part, phase: Interval) -> Vec<Row> {
    let style = &answer.metric.style;
    let row = |(index, point): (u64, &Option<Point>)| {
        let start = series.start + series.width * index;
        let time = Interval::new(start, start + series.width);
        let Some(Point { value, min, max, measured, state }) = *point else { return missing(time) };
        let state = match state {
            PointState::Final => "final",
            PointState::Provisional => "provisional",
            PointState::Partial => "partial",
        };
        let range = (*style == Style::Gauge).then_some((min, max));
        let amount = (*style == Style::Counter).then(|| value * measured.secs());
        Row::new(time, measured, Some(value), range, amount, state)
    };
    let mut rows = Vec::from_iter((0..).zip(&series.points).map(row));
    rows.extend(unplaced(part, phase));
    if rows.is_empty() {
        rows.push(missing(phase));
    }
    rows
}

/// The part of the total that no bucket holds: all of it for a row that kept no series.
fn unplaced(Part { answer, series, .. }: Part, phase: Interval) -> Option<Row> {
    let (total, points) = (series.total?, || series.points.iter().flatten());
    let placed = points().fold(Nanos::ZERO, |time, point| time + point.measured);
    let held: f64 = points().map(|point| point.value * point.measured.secs()).sum();
    let measured = series.measured - placed;
    let level = |rest: f64| (measured > Nanos::ZERO).then(|| rest / measured.secs());
    let (value, amount) = match answer.metric.style {
        Style::Counter => {
            let rest =
                if (total - held).abs() > total.abs() * ROUNDING { total - held } else { 0.0 };
            (level(rest), (rest != 0.0 || measured > Nanos::ZERO).then_some(rest))
        }
        _ if placed == Nanos::ZERO => (Some(total), None),
        Style::Gauge => (level(total * series.measured.secs() - held), None),
        // A ratio has no remainder.
        Style::Derived(_) => (None, None),
    };
    value.or(amount).map(|_| Row::new(phase, measured, value, None, amount, "unplaced"))
}

fn missing(time: Interval) -> Row {
    Row::new(time, Nanos::ZERO, None, None, None, "missing")
}

impl Row {
    fn new(
        time: Interval,
        measured: Nanos,
        value: Option<f64>,
        range: Option<(f64, f64)>,
        amount: Option<f64>,
        state: &'static str,
    ) -> Self {
        let [start, width, measured] =
            [time.start, time.length(), measured].map(|t| Some(t.secs()));
        let (min, max) = range.unzip();
        Self { numbers: [start, width, measured, value, min, max, amount], state }
    }
}
