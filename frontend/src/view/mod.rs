//! Text and JSON for the terminal.

pub mod access;
pub mod details;
pub mod diff;
pub mod efficiency;
pub mod energy;
pub mod findings;
pub mod json;
pub mod json_export;
pub mod plot;
pub mod progress;
pub mod ranks;
pub mod report;
pub mod rows;
pub mod table;
pub mod troubles;

use std::io::{self, Write};

use anyhow::Result;
use paradyn_model::answer::Answer;
use paradyn_model::{Nanos, PhaseId, Unit};
use serde_json::Value;

use crate::cli::Format;

impl Format {
    /// Prints a command's result, as JSON or for people.
    pub fn print(self, json: Value, text: impl FnOnce() -> String) -> Result<()> {
        Ok(print(&if self.json { format!("{json}\n") } else { text() })?)
    }
}

/// Writes to stdout.
pub fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

/// Writes one message of our own to stderr.
pub fn say(message: &str) {
    say_plainly(&lines([format!("paradyn-fe: {message}")]));
}

/// Writes to stderr. If that is closed, the job's exit status still matters more.
pub fn say_plainly(text: &str) {
    io::stderr().write_all(text.as_bytes()).ok();
}

/// Joins lines. Names come from the measured program, so none of them may steer the terminal.
pub fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| printable(&line) + "\n").collect()
}

pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// `word` as it must be typed in a shell.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or(word.into()).into_owned()
}

/// A time since the start, or a length of time.
pub fn seconds(time: Nanos) -> String {
    format!("{:.2} s", time.secs())
}

/// The width of the terminal, or the usual one if there is none.
pub fn columns() -> usize {
    terminal_size::terminal_size_of(io::stdout()).map_or(80, |(width, _)| width.0.into())
}

/// What an answer is about: `cpu on the whole program, in phase solve`.
pub fn title(answer @ Answer { pair, phase, .. }: &Answer) -> String {
    let by = pair.by.map(|tree| format!(", by {tree}")).unwrap_or_default();
    let when = match phase.id {
        PhaseId::GLOBAL => String::new(),
        _ => format!(", in phase `{}`", phase.name),
    };
    let labels = labels(answer).map(|labels| format!(" {labels}")).unwrap_or_default();
    format!("{} on {}{by}{when}{labels}", pair.metric, pair.focus.describe())
}

/// What must stand beside an answer's figures, if anything: `(whole node, estimate)`.
pub fn labels(answer: &Answer) -> Option<String> {
    let labels = Vec::from_iter(answer.labels.kinds().map(|label| label.to_string()));
    (!labels.is_empty()).then(|| format!("({})", labels.join(", ")))
}

/// An answer's figures in one line.
pub fn summary(answer: &Answer) -> String {
    let Answer { metric, series, .. } = answer;
    let Some(total) = series.total else { return "No data.".to_owned() };
    let (amount, measured) = (metric.unit.amount(total), seconds(series.measured));
    if metric.is_counter() {
        let mean = metric.level(total / series.measured.secs());
        let per_second = if metric.unit == Unit::Seconds { " (1 s/s is one thread)" } else { "" };
        return format!("Total {amount} in {measured} measured, mean {mean}{per_second}.");
    }
    let peak =
        peak(answer).map(|peak| format!(", peak {}", metric.level(peak))).unwrap_or_default();
    format!("Mean {amount} over {measured} measured{peak}.")
}

/// The highest level in any bucket.
fn peak(answer: &Answer) -> Option<f64> {
    answer.series.points.iter().flatten().map(|point| point.max).reduce(f64::max)
}
