//! Percentiles, culprits and peers.

use paradyn_model::answer::{Culprit, Details, Percentiles};
use paradyn_model::{Metric, Nanos, Unit};
use serde_json::{Value, json};

/// How many culprits a sentence names.
const NAMED: usize = 3;

pub fn duration(time: Nanos) -> String {
    Unit::Seconds.amount(time.secs())
}

fn size(bytes: u64) -> String {
    Unit::Bytes.amount(bytes as f64)
}

/// What the culprits or peers of `metric` did.
pub fn charge(metric: &Metric) -> &'static str {
    match metric.name.as_str() {
        "region_time" => "arrived last",
        "msg_bytes_sent" => "sent to",
        "msg_bytes_recv" => "received from",
        _ => "waited for",
    }
}

/// The culprits, or for a metric of bytes the peers.
pub fn others(details: &Details) -> &[Culprit] {
    if details.peers.is_empty() { &details.culprits } else { &details.peers }
}

/// The durations, or for a metric of messages the sizes, for people to read.
pub fn spread(details: &Details) -> Option<Percentiles<String>> {
    details.percentiles.map(|times| times.map(duration)).or(details.sizes.map(|it| it.map(size)))
}

/// `2000 ended: median 1.02 ms, ...`
pub fn distribution(times: Percentiles) -> String {
    let Percentiles { count, p50, p90, p99, max } = times.map(duration);
    format!("{count} ended: median {p50}, 90% under {p90}, 99% under {p99}, longest {max}.")
}

/// The details of a pair as a whole, a sentence a line.
pub fn sentences(metric: &Metric, details: &Details) -> Vec<String> {
    let named = |culprit: &Culprit| format!("{} ({:.0}%)", culprit.path, culprit.share * 100.0);
    let culprits = Vec::from_iter(others(details).iter().take(NAMED).map(named)).join(", ");
    let blame = (!culprits.is_empty()).then(|| {
        let (first, rest) = charge(metric).split_at(1);
        format!("{}{rest}: {culprits}.", first.to_uppercase())
    });
    let sizes = details.sizes.map(|sizes| {
        let Percentiles { count, p50, p90, p99, max } = sizes.map(size);
        format!("{count} messages: median {p50}, 90% up to {p90}, 99% up to {p99}, largest {max}.")
    });
    details.percentiles.map(distribution).into_iter().chain(sizes).chain(blame).collect()
}

/// The worst culprit for a table's cell. A thread's process is named only if `with_process`.
pub fn worst(details: &Details, with_process: bool) -> String {
    let Some(Culprit { path, share, .. }) = others(details).first() else { return String::new() };
    let names = path.segments.iter().skip(if with_process { 1 } else { path.depth().max(1) - 1 });
    format!("{} {:.0}%", Vec::from_iter(names.map(|name| name.text())).join("/"), share * 100.0)
}

fn spread_json<T: Into<Value>>(spread: Percentiles<T>) -> Value {
    let Percentiles { count, p50, p90, p99, max } = spread.map(Into::<Value>::into);
    json!({"count": count, "p50": p50, "p90": p90, "p99": p99, "max": max})
}

pub fn percentiles_json(percentiles: Option<Percentiles>) -> Value {
    percentiles.map(|times| spread_json(times.map(Nanos::secs))).into()
}

pub fn json(details: &Details) -> Value {
    let culprit = |Culprit { path, amount, share }: &Culprit| json!({"resource": path.to_string(), "amount": amount, "share": share});
    let [culprits, peers] =
        [&details.culprits, &details.peers].map(|all| Value::from_iter(all.iter().map(culprit)));
    json!({
        "percentiles": percentiles_json(details.percentiles), "culprits": culprits,
        "sizes": details.sizes.map(spread_json), "peers": peers,
    })
}
