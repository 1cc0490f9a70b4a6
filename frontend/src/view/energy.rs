//! The report's joules, mean watts and energy-delay product.

use paradyn_model::answer::Answer;
use paradyn_model::{Pair, Unit};
use serde_json::{Value, json};

use super::report::{NEGLIGIBLE, Report};
use super::{labels, lines, seconds};

/// The answer for the whole program's energy, and its joules, if any were measured.
fn measured(report: &Report) -> Option<(&Answer, f64)> {
    let answer = report.totals.iter().find(|answer| answer.pair == Pair::whole("energy"))?;
    Some((answer, answer.series.total?))
}

/// All three figures are for the time in which energy was measured.
pub fn render(report: &Report) -> String {
    let Some((answer, joules)) = measured(report) else { return String::new() };
    let time = answer.series.measured;
    let amount = |unit: &str, value| Unit::Other(unit.to_owned()).amount(value);
    let (watts, product) = (amount("W", joules / time.secs()), amount("J s", joules * time.secs()));
    let (joules, labels) = (amount("J", joules), labels(answer).unwrap_or_default());
    let is_short = report.elapsed() - time > NEGLIGIBLE;
    let part = if is_short { format!(" in the {} measured", seconds(time)) } else { String::new() };
    lines([format!(
        "Energy: {joules}{part}, mean {watts}, energy-delay product {product} {labels}."
    )]) + &lines(answer.notes.iter().cloned())
}

pub fn json(report: &Report) -> Value {
    measured(report).map_or(Value::Null, |(answer, joules)| {
        let seconds = answer.series.measured.secs();
        json!({
            "joules": joules, "watts": joules / seconds, "energy_delay_product": joules * seconds,
            "measured": seconds, "labels": Vec::from_iter(answer.labels.kinds()),
        })
    })
}
