//! PAPI's events from end to end, through the real libpapi unless a test says otherwise.

mod components;
mod hardware;
mod regions;
#[path = "../support/mod.rs"]
mod support;
mod threads;

use serde_json::Value;
use support::{Sandbox, assert_near, eventually, repository};

const FAULTS: &str = "papi:perf::PAGE-FAULTS";

/// Builds `pages` in the sandbox.
fn with_pages(sandbox: Sandbox, compiler: &str) -> Sandbox {
    let include = format!("-I{}", repository("include").display());
    let flags = ["-std=gnu2x", "-w", "-fopenmp", "-pthread", &include, "-ldl"];
    sandbox.compile(compiler, "tests/counters/programs/pages.c", &flags);
    sandbox
}

/// The arguments that run `scene` with `pairs` alone, and save it as `a`.
fn run_line(pairs: &[&str], more: &str, scene: &str) -> String {
    let pairs = pairs.iter().map(|pair| format!("-e '{}'", pair.replace("FAULTS*", FAULTS)));
    format!(
        "run --no-consult {} {more} --force -o a -- ./pages {scene}",
        Vec::from_iter(pairs).join(" ")
    )
}

/// The path and total of each row of a breakdown.
fn rows(sandbox: &Sandbox, what: &str) -> Vec<(String, f64)> {
    let shown = sandbox.json(&format!("show {what} --depth 3 --limit 2000"));
    let row = |row: &Value| Some((row["resource"].as_str()?.to_owned(), row["total"].as_f64()?));
    shown["rows"].as_array().unwrap_or_else(|| panic!("{shown}")).iter().filter_map(row).collect()
}

/// The totals of the rows whose paths hold `part`, from the smallest.
fn totals(rows: &[(String, f64)], part: &str) -> Vec<f64> {
    let matching = rows.iter().filter(|(path, _)| path.contains(part));
    let mut totals = Vec::from_iter(matching.map(|&(_, total)| total));
    totals.sort_by(f64::total_cmp);
    totals
}

#[track_caller]
fn assert_within_1_percent(measured: &[f64], expected: &[u32]) {
    assert_eq!(measured.len(), expected.len(), "{measured:?}");
    for (&measured, &expected) in measured.iter().zip(expected) {
        assert_near(measured, expected.into(), f64::from(expected) / 100.0);
    }
}

/// Waits until the scene `steps` pauses at `step`.
fn reach(sandbox: &Sandbox, step: u32) {
    eventually("a pause", || sandbox.path(&format!("at-{step}")).exists().then_some(()));
}

/// Why `report` says that `metric` was not measured.
fn reason(sandbox: &Sandbox, metric: &str) -> String {
    let report = sandbox.json("report --from a");
    let entry = report["unavailable"].as_array().unwrap().iter().find(|it| it["metric"] == metric);
    entry.unwrap_or_else(|| panic!("{metric} in {report}"))["reason"].as_str().unwrap().to_owned()
}
