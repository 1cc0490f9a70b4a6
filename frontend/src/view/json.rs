//! The JSON that `--json` prints. Scripts depend on these names: add fields, never change them.
//!
//! Times are seconds, shares are 0 to 1, and what is not known is null.

use paradyn_model::answer::{Answer, Point, PointState, Row, Series};
use paradyn_model::diagnosis::{Cost, Evidence, Finding, Held, Test};
use paradyn_model::status::{DaemonStatus, InstanceStatus, Run, Status};
use paradyn_model::{Label, Metric, Nanos, Pair, Phase, Style};
use serde_json::{Value, json};

use super::details;
use super::report::{Function, Report};

/// The fields of two objects, in order.
pub fn merged(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

/// A pair's fields, then `more`.
pub fn pair_with(pair: &Pair, more: Value) -> Value {
    merged(json!({"metric": pair.metric, "focus": pair.focus.to_string(), "by": pair.by}), more)
}

pub fn metric(metric: &Metric) -> Value {
    let formula = match &metric.style {
        Style::Derived(formula) => Some(formula),
        Style::Counter | Style::Gauge => None,
    };
    json!({
        "name": metric.name, "description": metric.description, "unit": metric.unit,
        "style": metric.style.to_string(), "formula": formula, "operator": metric.operator,
        "whole_node": metric.whole_node, "developer": metric.developer,
    })
}

pub fn phase(phase: &Phase) -> Value {
    json!({
        "id": phase.id.0, "name": phase.name, "start": phase.start.secs(),
        "end": phase.end.map(Nanos::secs),
    })
}

pub fn run(run: &Run) -> Value {
    json!({
        "name": run.name, "pid": run.pid, "command": run.command, "version": run.version,
        "started_at": run.started_at, "elapsed": run.elapsed.secs(), "complete": run.complete,
        "exit_status": run.exit_status, "archive": run.archive, "archive_error": run.archive_error,
        "exclusions": run.exclusions,
    })
}

pub fn status(status: &Status, current: &Phase) -> Value {
    let daemons = Value::from_iter(status.daemons.iter().map(daemon));
    let instances = Value::from_iter(status.instances.iter().map(instance));
    merged(
        run(&status.run),
        json!({"phase": current.name, "ranks": ranks(&status.daemons), "daemons": daemons, "instances": instances}),
    )
}

/// How many ranks were measured; `None` for a job without a launcher.
fn ranks(daemons: &[DaemonStatus]) -> Option<usize> {
    DaemonStatus::ranks_of(daemons).map(|ranks| ranks.measured.len())
}

fn daemon(daemon: &DaemonStatus) -> Value {
    json!({
        "ranks": daemon.ranks.as_ref().map(|ranks| &ranks.measured),
        "host": daemon.host, "pid": daemon.pid, "state": daemon.state,
        "joined": daemon.joined.secs(), "last_heard": daemon.last_heard.secs(),
        "batches": daemon.batches, "batches_lost": daemon.batches_lost, "sources": daemon.sources,
    })
}

fn instance(instance: &InstanceStatus) -> Value {
    let enabled = instance.enabled.iter().map(|span| [span.start.secs(), span.end.secs()]);
    let fields = json!({
        "collecting": instance.collecting, "users": instance.users, "flags": instance.flags,
        "phases": Vec::from_iter(instance.phases.iter().map(|phase| phase.0)),
        "enabled": Vec::from_iter(enabled), "unavailable": instance.unavailable,
        "labels": Vec::from_iter(instance.labels.kinds()),
    });
    pair_with(&instance.pair, fields)
}

pub fn answer(answer: &Answer) -> Value {
    let Answer { pair, metric, phase, series: whole, .. } = answer;
    let about =
        json!({"phase": phase.name, "unit": metric.unit, "style": metric.style.to_string()});
    let state = |point: &Option<Point>| match point.map(|point| point.state) {
        None => "missing",
        Some(PointState::Final) => "final",
        Some(PointState::Provisional) => "provisional",
        Some(PointState::Partial) => "partial",
    };
    let gaps = answer.labels.spans(Label::Bridged);
    let mut more = json!({
        "states": Value::from_iter(whole.points.iter().map(state)),
        "coverage": column(whole, |point| point.measured.secs() / whole.width.secs()),
        "live": answer.live, "notes": answer.notes, "labels": Vec::from_iter(answer.labels.kinds()),
        "gaps": Vec::from_iter(gaps.map(|gap| [gap.start.secs(), gap.end.secs()])),
    });
    if metric.style == Style::Gauge {
        more["min"] = column(whole, |point| point.min);
        more["max"] = column(whole, |point| point.max);
    }
    if pair.by.is_some() {
        let row = |row: &Row| {
            let name = row.path.segments.last().map(|segment| segment.text());
            let share = super::rows::share(answer, row);
            let about = json!({"resource": row.path.to_string(), "name": name, "share": share});
            merged(merged(about, series(&row.series)), details::json(&row.details))
        };
        more["rows"] = answer.rows.iter().map(row).collect();
        more["row_count"] = answer.row_count.into();
    }
    merged(
        merged(pair_with(pair, about), series(whole)),
        merged(more, details::json(&answer.details)),
    )
}

fn series(series: &Series) -> Value {
    json!({
        "start": series.start.secs(), "width": series.width.secs(),
        "buckets": column(series, |point| point.value),
        "total": series.total, "measured": series.measured.secs(),
    })
}

fn column(series: &Series, field: impl Fn(&Point) -> f64) -> Value {
    series.points.iter().map(|point| point.as_ref().map(&field)).collect()
}

pub fn finding(finding: &Finding) -> Value {
    let evidence = |it: &Evidence| {
        pair_with(&it.pair, json!({"value": it.value, "measured": it.measured.secs()}))
    };
    json!({
        "hypothesis": finding.hypothesis, "focus": finding.focus.to_string(),
        "source": finding.source, "symptom": finding.symptom, "cause": finding.cause,
        "share": finding.share, "saving": finding.saving, "from": finding.from.secs(),
        "to": finding.to.secs(), "found_at": finding.found_at.secs(), "advice": finding.advice,
        "evidence": Value::from_iter(finding.evidence.iter().map(evidence)),
    })
}

fn test(Test { hypothesis, focus, parent, verdict, active, share }: &Test) -> Value {
    json!({
        "hypothesis": hypothesis, "focus": focus.to_string(), "parent": parent,
        "verdict": verdict.to_string(), "active": active, "share": share,
    })
}

fn cost(Cost { budget, observed, in_bursts, pairs }: &Cost) -> Value {
    let held = |it: &Held| {
        pair_with(&it.pair, json!({"collecting": it.collecting, "predicted": it.predicted}))
    };
    let pairs = Value::from_iter(pairs.iter().map(held));
    json!({"budget": budget, "observed": observed, "in_bursts": in_bursts, "pairs": pairs})
}

pub fn report(report: &Report) -> Value {
    let total = |answer: &Answer| {
        let Answer { pair, metric, series, .. } = answer;
        let peak = super::peak(answer).filter(|_| !metric.is_counter());
        let fields = json!({
            "unit": metric.unit, "total": series.total, "peak": peak,
            "measured": series.measured.secs(), "notes": answer.notes,
            "labels": Vec::from_iter(answer.labels.kinds()),
        });
        pair_with(pair, fields)
    };
    let function = |function: &Function| {
        let (binary, name) = function.names();
        json!({
            "function": name, "binary": binary, "resource": function.path.to_string(),
            "cpu": function.cpu, "share": function.share, "cpu_inclusive": function.inclusive,
        })
    };
    let diagnosis = report.diagnosis.as_ref();
    let findings = diagnosis.into_iter().flat_map(|it| it.of_phase(report.phase.id));
    let unavailable = |(pair, reason): &(Pair, String)| pair_with(pair, json!({"reason": reason}));
    let fields = json!({
        "elapsed": report.elapsed().secs(),
        "phase": report.phase.name,
        "live": report.live,
        "ranks": ranks(&report.daemons),
        "efficiency": super::efficiency::json(&report.efficiency),
        "energy": super::energy::json(report),
        "totals": Value::from_iter(report.totals.iter().map(total)),
        "functions": Value::from_iter(report.functions.iter().map(function)),
        "unavailable": Value::from_iter(report.unavailable.iter().map(unavailable)),
        "lost": Value::from_iter(report.lost().map(daemon)),
        "notes": Value::from_iter(report.notes.iter().map(String::as_str).chain(report.troubles())),
        "findings": Value::from_iter(findings.map(finding)),
        "search": diagnosis.map(|it| Value::from_iter(it.tests.iter().map(test))),
        "cost": diagnosis.map(|it| cost(&it.cost)),
    });
    merged(run(&report.run), fields)
}
