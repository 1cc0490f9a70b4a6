//! Other people's readers accept each output, and get our totals.

use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, assert_has, assert_near, python, repository, succeed};
use crate::{RUN, with_archive, with_program};

const GO: &str = "/usr/lib/go-1.19/bin/go";

/// Runs one of the checks in `readers.py`.
#[track_caller]
fn check(sandbox: &Sandbox, name: &str) {
    succeed(sandbox.command(python()).arg(repository("tests/export/readers.py")).arg(name));
}

/// The sum of the rows at the top of a breakdown, or the pair's own total if that is more.
fn profile_total(sandbox: &Sandbox, tree: &str) -> f64 {
    let shown = sandbox.json(&format!("show cpu --by {tree} --depth 1 --from a"));
    let rows = shown["rows"].as_array().unwrap().iter().filter_map(|row| row["total"].as_f64());
    rows.sum::<f64>().max(shown["total"].as_f64().unwrap())
}

#[test]
fn duckdb_and_pandas_get_every_total_from_csv_and_parquet() {
    let sandbox = with_archive("");
    fs::create_dir(sandbox.path("runs")).unwrap();
    sandbox.text("export --from a --format CSV -o runs/a.csv");
    sandbox.text("export --from a --format parquet -o runs/a.parquet");
    sandbox.text("run -o b -- true");
    sandbox.text("export --from b --format parquet -o runs/b.parquet");
    check(&sandbox, "tables");
}

#[test]
fn json_has_every_total_and_the_archive_reads_as_its_page_says() {
    let sandbox = with_archive("");
    sandbox.text("export --from a --format json -o a.json");
    check(&sandbox, "whole");
    fs::write(sandbox.path("shown.json"), sandbox.text("show cpu --from a --json")).unwrap();
    check(&sandbox, "archive");
}

#[test]
fn the_originals_folder_gives_each_phase_its_own_width() {
    // The whole run needs wider buckets than the shorter of its two phases.
    let sandbox = with_archive("--tunable buckets=4,bucket_width=0.01");
    sandbox.text("export --from a --format paradyn -o folder/");
    check(&sandbox, "original");
}

#[test]
fn perfettos_schema_reads_the_trace() {
    let sandbox = with_archive("");
    sandbox.text("export --from a --format perfetto -o a.pftrace");
    check(&sandbox, "trace");
}

#[test]
fn go_reads_the_profile_with_its_total_and_its_callers() {
    let sandbox = with_archive("");
    let top = |options: &str, view: &str| {
        sandbox.text(&format!("export --from a --format pprof -o a.pprof --force {options}"));
        let mut go = sandbox.command(GO);
        go.args(["tool", "pprof", "-unit=us", "-nodefraction=0", view, "a.pprof"]);
        let output = succeed(go.env("HOME", sandbox.path("")));
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        String::from_utf8(output.stdout).unwrap()
    };
    let seconds = |text: &str| text.trim().trim_end_matches("us").parse::<f64>().unwrap() / 1e6;
    for tree in ["Calls", "Code"] {
        let text = top(&format!("--by {tree}"), "-top");
        let total = text.split_once("us total").unwrap().0.rsplit(' ').next().unwrap();
        assert_near(seconds(total), profile_total(&sandbox, tree), 1e-6);
        let spin = text.lines().find(|line| line.ends_with(" spin")).unwrap();
        let own = seconds(spin.split_whitespace().next().unwrap());
        // Each breakdown began with a reading of its own.
        assert_near(own, sandbox.total("cpu '/Code/*/spin' --from a"), 0.05);
    }
    let traces = top("", "-traces").split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&traces, &["Type: cpu", "spin outer main"]);
    assert_has(&top("--by Code", "-raw"), &["spin awkward.c:15"]);
}

#[test]
fn folded_stacks_add_up_and_no_name_breaks_a_line_or_a_frame() {
    let sandbox = with_archive("");
    let text = sandbox.text("export --from a --format folded -o -");
    let stacks = Vec::from_iter(text.lines().map(|line| line.rsplit_once(' ').unwrap()));
    let micros: u64 = stacks.iter().map(|(_, count)| count.parse::<u64>().unwrap()).sum();
    assert_near(micros as f64, profile_total(&sandbox, "Calls") * 1e6, stacks.len() as f64);
    let functions = |(stack, _): &(&str, &str)| {
        let frames = stack.split(';').filter_map(|it| it.split_once(" (=app: \"x\","));
        Vec::from_iter(frames.map(|it| it.0)).join(" ")
    };
    assert!(stacks.iter().any(|it| functions(it).ends_with("main outer spin")), "{text}");
}

#[test]
fn a_live_run_exports_what_it_has_so_far_and_filters_narrow_it() {
    let sandbox = with_program();
    let mut run = sandbox.live(&format!("run {RUN} end"));
    sandbox.until("show io_bytes", |shown| shown["total"].as_f64() >= Some(1e6));
    let exported = |options: &str| -> Vec<Value> {
        let text = sandbox.text(&format!("export --format json -o - {options}"));
        serde_json::from_str::<Value>(&text).unwrap()["histograms"].as_array().unwrap().clone()
    };
    let [bytes] = &exported("--metric IO_BYTES --phase global")[..] else { panic!() };
    assert_near(bytes["total"].as_f64().unwrap(), 1.01e6, 1e4);
    assert_eq!(bytes["live"], true);
    sandbox.touch("end");
    run.wait();

    let named = |options: &str| {
        let name =
            |it: &Value| format!("{} {} {}", it["metric"], it["by"], it["phase"]).replace('"', "");
        Vec::from_iter(exported(&format!("--from a {options}")).iter().map(name))
    };
    assert_eq!(
        named("--metric io_bytes_per_op,io_ops --phase START --phase global"),
        [
            "io_bytes_per_op null global",
            "io_bytes_per_op null start",
            "io_ops null global",
            "io_ops null start"
        ]
    );
    assert_eq!(named("--by code --phase 0"), ["cpu Code start"]);
    let rows =
        sandbox.text("export --from a --format csv -o - --focus /Region/*/a,b --phase global");
    assert!(rows.lines().skip(1).all(|row| row.contains(r#""/Region/User/a,b""#)), "{rows}");
    let amounts = rows.lines().filter_map(|row| row.rsplit(',').nth(1)?.parse::<f64>().ok());
    assert_near(amounts.sum(), 5.0, 1e-9);

    for (options, words) in [
        ("csv --metric cpus", "`cpu`"),
        ("csv --metric ipc", "`PAPI_TOT_CYC` was not collected"),
        ("csv --phase strat", "`start`"),
        ("csv --focus /Code/none", "passes the filters"),
        ("pprof --metric rss", "not a counter"),
        ("folded --metric region_calls --by Region", "overlap"),
        ("folded --metric io_ops", "-e 'io_ops by Machine'"),
        ("dot --phase start", "do not apply"),
        ("paradyn", "stdout"),
    ] {
        assert_has(&sandbox.error(&format!("export --from a -o - --format {options}")), &[words]);
    }
}

#[test]
fn time_for_which_a_pair_was_disabled_is_missing_in_every_format() {
    let sandbox = with_program();
    let mut run = sandbox.live(&format!("run {RUN} end"));
    let wait = |seconds: f64| {
        let until = sandbox.json("status")["elapsed"].as_f64().unwrap() + seconds;
        sandbox.until("status", |status| status["elapsed"].as_f64() > Some(until));
    };
    sandbox.until("show io_bytes", |shown| shown["total"].as_f64() > Some(0.0));
    sandbox.text("disable io_bytes");
    // Its last reading must be in before the gap can begin.
    sandbox.until("show io_bytes", |shown| {
        let states = shown["states"].as_array().unwrap();
        states.ends_with(&["missing"; 3].map(Value::from))
    });
    sandbox.text("enable io_bytes");
    wait(0.3);
    sandbox.touch("end");
    run.wait();

    let export = "export --from a --metric io_bytes --phase global --format";
    assert_has(&sandbox.text(&format!("{export} csv -o -")), &["final\n", ",0.0,,,,,missing\n"]);
    assert_has(&sandbox.text(&format!("{export} json -o -")), &[",null,null,"]);
    sandbox.text(&format!("{export} paradyn -o folder"));
    assert_has(&fs::read_to_string(sandbox.path("folder/hist_0")).unwrap(), &["\nNaN\nNaN\n"]);
    let trace = succeed(&mut sandbox.fe(&format!("{export} perfetto -o -"))).stdout;
    assert_has(&String::from_utf8_lossy(&trace), &["io_bytes: gaps", "not measured"]);
}
