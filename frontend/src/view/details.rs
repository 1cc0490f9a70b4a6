//! Percentiles and culprits.

use paradyn_model::answer::{Culprit, Details, Percentiles};
use paradyn_model::{Metric, Nanos, Unit};
use serde_json::{Value, json};

/// How many culprits a sentence names.
const NAMED: usize = 3;

pub fn duration(time: Nanos) -> String {
    Unit::Seconds.amount(time.secs())
}

/// What the culprits of `metric` did.
pub fn charge(metric: &Metric) -> &'static str {
    if metric.name == "region_time" { "arrived last" } else { "waited for" }
}

/// `2000 ended: median 1.02 ms, ...`
pub fn distribution(Percentiles { count, p50, p90, p99, max }: Percentiles) -> String {
    let [p50, p90, p99, max] = [p50, p90, p99, max].map(duration);
    format!("{count} ended: median {p50}, 90% under {p90}, 99% under {p99}, longest {max}.")
}

/// The details of a pair as a whole, a sentence a line.
pub fn sentences(metric: &Metric, details: &Details) -> Vec<String> {
    let named = |culprit: &Culprit| format!("{} ({:.0}%)", culprit.path, culprit.share * 100.0);
    let culprits = Vec::from_iter(details.culprits.iter().take(NAMED).map(named)).join(", ");
    let blame = (!culprits.is_empty()).then(|| {
        let (first, rest) = charge(metric).split_at(1);
        format!("{}{rest}: {culprits}.", first.to_uppercase())
    });
    details.percentiles.map(distribution).into_iter().chain(blame).collect()
}

/// The worst culprit for a table's cell. Its process is named only if `with_process`.
pub fn worst(details: &Details, with_process: bool) -> String {
    let Some(Culprit { path, share, .. }) = details.culprits.first() else { return String::new() };
    let names =
        path.segments.iter().skip(path.depth().saturating_sub(1 + usize::from(with_process)));
    format!("{} {:.0}%", Vec::from_iter(names.map(|name| name.text())).join("/"), share * 100.0)
}

pub fn percentiles_json(percentiles: Option<Percentiles>) -> Value {
    let fields = |Percentiles { count, p50, p90, p99, max }| {
        let [p50, p90, p99, max] = [p50, p90, p99, max].map(Nanos::secs);
        json!({"count": count, "p50": p50, "p90": p90, "p99": p99, "max": max})
    };
    percentiles.map(fields).into()
}

pub fn json(details: &Details) -> Value {
    let culprit = |Culprit { path, amount, share }: &Culprit| json!({"resource": path.to_string(), "amount": amount, "share": share});
    let culprits = Value::from_iter(details.culprits.iter().map(culprit));
    json!({"percentiles": percentiles_json(details.percentiles), "culprits": culprits})
}
