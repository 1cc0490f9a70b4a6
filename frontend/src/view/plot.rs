//! A histogram as a plot in the terminal.

use std::ops::Range;

use paradyn_model::answer::{Answer, Point, PointState, Series};
use paradyn_model::{Interval, Nanos, Phase, PhaseId, Style, Unit};

use super::{details, lines, printable, seconds, summary, title};

/// From no eighth of a cell to all eight.
pub const BLOCKS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const HEIGHT: usize = 10;
/// Marks on the time axis, and above a bar, with their meanings.
const MISSING: (char, &str) = ('·', "not measured");
const GAP: (char, &str) = ('╌', "partly measured");
const PARTIAL: (char, &str) = ('?', "incomplete");
const OPEN: (char, &str) = ('~', "still open");
const PEAK: (char, &str) = ('░', "peak");
const MARKED: &str = "━";
/// A column that lacks this much time, or half a bucket, is marked. Folding hides no such gap.
const LEAST_GAP: Nanos = Nanos::from_millis(50);

/// The room for a plot, without the lines below its bars.
pub struct Canvas {
    pub width: usize,
    pub height: usize,
    /// A time to underline.
    pub marked: Option<Interval>,
}

/// The plot of `answer`, for a terminal `width` columns wide.
pub fn render(answer: &Answer, phases: &[Phase], width: usize) -> String {
    let mut text = vec![title(answer)];
    if answer.series.points.iter().any(Option::is_some) {
        text.extend(plot(answer, phases, &Canvas { width, height: HEIGHT, marked: None }));
    }
    text.push(summary(answer));
    text.extend(details::sentences(&answer.metric, &answer.details));
    lines(text.into_iter().chain(answer.notes.iter().cloned()))
}

/// The bars, then the axis, its times, any marked time, any phases, and the legend. `answer` must
/// have a bucket.
pub fn plot(answer: &Answer, phases: &[Phase], canvas: &Canvas) -> Vec<String> {
    let &Canvas { width, height, marked } = canvas;
    let Answer { metric, series, .. } = answer;
    let known = || series.points.iter().flatten();
    let bottom = -round_up(-known().map(|p| p.value).fold(0.0, f64::min), &metric.unit);
    let top = round_up(known().map(|p| p.max).fold(0.0, f64::max), &metric.unit);
    let top = if top == bottom { 1.0 } else { top };
    let label = |row: usize| match row {
        _ if [0, height, 2 * height].contains(&(2 * row)) => {
            metric.level(bottom + (top - bottom) * row as f64 / height as f64 + 0.0)
        }
        _ => String::new(),
    };
    let margin = (0..=height).map(|row| label(row).chars().count()).max().unwrap_or(0);

    let room = width.saturating_sub(margin + 4).clamp(10, 160);
    let count = series.points.len();
    let columns = resample(&series.points, if count < room { room / count * count } else { room });
    let eighths =
        |value: f64| ((value - bottom) / (top - bottom) * (height * 8) as f64).round() as usize;
    let cell = |row: usize, column: &Option<Point>| {
        let Some(point) = column else { return ' ' };
        let floor = (row - 1) * 8;
        // Anything above zero shows.
        let bar = eighths(point.value).max(usize::from(point.value > bottom));
        match bar.saturating_sub(floor).min(8) {
            0 if metric.style == Style::Gauge && eighths(point.max) > floor + 3 => PEAK.0,
            filled => BLOCKS[filled],
        }
    };
    let mut text: Vec<_> = (1..=height)
        .rev()
        .map(|row| {
            let edge = if label(row).is_empty() { '│' } else { '┤' };
            let cells: String = columns.iter().map(|column| cell(row, column)).collect();
            format!("{:>margin$} {edge}{}", label(row), cells.trim_end())
        })
        .collect();

    let axis = TimeAxis::new(series, columns.len());
    text.push(format!("{:>margin$} └{}", label(0), axis.line(series, &columns)));
    let legend = [MISSING, GAP, PARTIAL, OPEN, PEAK]
        .into_iter()
        .filter(|(mark, _)| text.iter().any(|line| line.contains(*mark)))
        .map(|(mark, meaning)| format!("{mark} {meaning}"));
    let legend =
        Vec::from_iter([format!("buckets of {}", seconds(series.width))].into_iter().chain(legend));
    let below = |line: String| format!("{:margin$}  {line}", "");
    text.push(below(axis.labels(axis.ticks().map(|(time, label)| (time, format!("{label} s"))))));
    text.extend(marked.map(|time| below(axis.underline(time))));
    if answer.phase.id == PhaseId::GLOBAL && phases.len() > 2 {
        let starts =
            phases[1..].iter().map(|phase| (phase.start.secs(), format!("↑{}", phase.name)));
        let starts = starts.filter(|(time, _)| (0.0..=axis.span).contains(&(time - axis.start)));
        text.push(below(axis.labels(starts)));
    }
    text.push(below(legend.join("   ")));
    text
}

/// Maps seconds to columns.
struct TimeAxis {
    start: f64,
    span: f64,
    columns: usize,
}

impl TimeAxis {
    fn new(series: &Series, columns: usize) -> Self {
        let span = series.width.secs() * series.points.len() as f64;
        Self { start: series.start.secs(), span, columns }
    }

    fn column(&self, time: f64) -> usize {
        ((time - self.start) / self.span * self.columns as f64 + 1e-6) as usize
    }

    /// Round times, about a dozen columns apart, with their text.
    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let step = next_of(self.span * 10.0 / self.columns as f64, &[1.0, 2.0, 5.0]);
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let times = ((self.start / step).ceil() as u64..).map(move |n| n as f64 * step);
        let shown = times.take_while(|&time| self.column(time) < self.columns);
        shown.map(move |time| (time, format!("{time:.decimals$}")))
    }

    fn underline(&self, time: Interval) -> String {
        let first = self.column(time.start.secs()).min(self.columns);
        let after = self.column(time.end.secs()).saturating_add(1).min(self.columns);
        let is_before = time.end.secs() < self.start;
        " ".repeat(first) + &MARKED.repeat(if is_before { 0 } else { after.saturating_sub(first) })
    }

    fn line(&self, series: &Series, columns: &[Option<Point>]) -> String {
        let has_gap = |at: usize| {
            let mut buckets = buckets_of(at, columns.len(), series.points.len());
            // The last bucket reaches past the end of the run.
            buckets.end = buckets.end.min(series.points.len() - 1);
            let missed = series.points[buckets]
                .iter()
                .map(|point| series.width - point.map_or(Nanos::ZERO, |it| it.measured));
            missed.fold(Nanos::ZERO, |sum, time| sum + time)
                >= LEAST_GAP.min(Nanos(series.width.0 / 2))
        };
        let ticks = Vec::from_iter(self.ticks().map(|(time, _)| self.column(time)));
        let mark = |(at, column): (usize, &Option<Point>)| match column.map(|point| point.state) {
            None => MISSING.0,
            Some(PointState::Partial) => PARTIAL.0,
            Some(PointState::Provisional) => OPEN.0,
            Some(PointState::Final) if has_gap(at) => GAP.0,
            Some(PointState::Final) if ticks.contains(&at) => '┬',
            Some(PointState::Final) => '─',
        };
        columns.iter().enumerate().map(mark).collect()
    }

    /// Each text at its time, unless the one before is in the way.
    fn labels(&self, labels: impl Iterator<Item = (f64, String)>) -> String {
        let mut line = String::new();
        for (time, label) in labels {
            let (at, used) =
                (self.column(time).min(self.columns), textwrap::core::display_width(&line));
            if at > used || used == 0 {
                line.extend([" ".repeat(at - used), printable(&label)]);
            }
        }
        line
    }
}

/// `points` as `count` columns: merged if they are more, repeated if they are fewer.
pub fn resample(points: &[Option<Point>], count: usize) -> Vec<Option<Point>> {
    let column = |at: usize| {
        points[buckets_of(at, count, points.len())].iter().flatten().copied().reduce(Point::merge)
    };
    (0..count).map(column).collect()
}

/// Which of `buckets` the column `at` shows.
fn buckets_of(at: usize, columns: usize, buckets: usize) -> Range<usize> {
    let first = at * buckets / columns;
    first..((at + 1) * buckets / columns).max(first + 1)
}

/// A round end for an axis that must hold `value`. A sliver over the top is not worth a new scale.
fn round_up(value: f64, unit: &Unit) -> f64 {
    if value <= 0.0 {
        return 0.0;
    }
    let prefix =
        if *unit == Unit::Bytes { 1024f64.powf(value.log(1024.0).floor().max(0.0)) } else { 1.0 };
    next_of(value / prefix * 0.99, &[1.0, 1.2, 1.6, 2.0, 3.0, 4.0, 6.0, 8.0]) * prefix
}

/// The least number from `value` on that is one of `steps` times a power of ten.
fn next_of(value: f64, steps: &[f64]) -> f64 {
    let power = 10f64.powf(value.log10().floor());
    steps.iter().map(|step| step * power).find(|&round| round >= value).unwrap_or(10.0 * power)
}
