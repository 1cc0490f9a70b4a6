//! The report, with what the page shows as each finding's evidence.

use anyhow::Result;
use paradyn_api::Client;
use paradyn_model::diagnosis::Finding;
use paradyn_model::{Pair, Tree};
use serde_json::{Value, json};

use super::source;
use crate::commands::report::gather;
use crate::view::findings::{Findings, name};
use crate::view::json::{self, merged};
use crate::view::troubles::troubles;

/// `report --json`, with the words of the text report.
pub async fn report(client: &Client, phase: &str) -> Result<Value> {
    let (report, status) =
        tokio::try_join!(gather(client, phase, &[]), async { Ok(client.status().await?) })?;
    let is_held = |pair: &Pair| status.instances.iter().any(|it| it.pair == *pair);
    let described = |findings: &Findings, finding: &Finding| {
        let course = course(finding);
        let by_machine = |metric: &str| Pair::whole(metric).by(Tree::Machine);
        let split = Some(by_machine(&course.metric)).filter(is_held).unwrap_or(by_machine("cpu"));
        let more = json!({
            "name": name(finding), "period": findings.period(finding), "places": places(finding),
            "course": course.to_string(), "split": split.to_string(),
        });
        merged(json::finding(finding), more)
    };
    let (findings, heading) = (report.findings(), report.heading());
    let each = findings.iter().flat_map(|all| all.all().map(|it| described(all, it)));
    // The page tells of those above every view, and the heading would repeat them.
    let is_untroubled = troubles(&status, report.live).is_empty();
    let warnings = heading.lines().skip(1).filter(|_| is_untroubled);
    let warnings = warnings.map(String::from).chain(report.bursts());
    let more = json!({
        "findings": Value::from_iter(each),
        "verdict": findings.as_ref().and_then(Findings::verdict),
        "warnings": Vec::from_iter(warnings),
    });
    Ok(merged(json::report(&report), more))
}

/// The pair that shows a finding over time: its focus's row in a breakdown that it rests on.
fn course(finding: &Finding) -> Pair {
    let pairs = || finding.evidence.iter().map(|it| &it.pair);
    let row = |pair: &Pair| {
        let path = finding.focus.path(pair.by?)?;
        Some(Pair::new(&pair.metric, pair.focus.with(path.clone())))
    };
    let whole = || pairs().min_by_key(|it| (it.by == Some(Tree::Calls), it.by.is_some()));
    // Time lost says more than a count of events.
    (pairs().filter_map(row).min_by_key(|it| !it.metric.ends_with("_wait")))
        .or_else(|| Some(whole()?.clone().by(None)))
        .unwrap_or_else(|| Pair::whole("cpu"))
}

/// Each `file:line` that a finding names, once.
fn places(finding: &Finding) -> Vec<&str> {
    let words = [&finding.symptom, &finding.cause].into_iter().flat_map(|it| it.split_whitespace());
    let named = words.map(|word| word.trim_matches(['(', ')', ',', '.', ';', ':']));
    // A name with a space in it is known only as the finding's own source.
    let is_part = |word: &str| finding.source.iter().any(|it| it.ends_with(&format!(" {word}")));
    let mut places = Vec::from_iter(finding.source.as_deref());
    for word in named.filter(|word| source::parse(word).is_ok() && !is_part(word)) {
        if !places.contains(&word) {
            places.push(word);
        }
    }
    places
}
