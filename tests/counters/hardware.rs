//! What depends on whether the machine has hardware counters.

use std::io::Write;
use std::process::Command;

use crate::support::{Sandbox, assert_has, assert_near, finish, is_root, succeed};
use crate::{FAULTS, reason, run_line, with_pages};

/// What `perf stat` counts in user mode for `command`, if it can.
fn perf_instructions(mut perf: Command, command: &[&str]) -> Option<f64> {
    let output = finish(perf.args(["stat", "-x,", "-e", "instructions:u", "--"]).args(command));
    let said = String::from_utf8(output.stderr).unwrap();
    said.lines().filter_map(|line| line.split(',').next()?.parse::<f64>().ok()).reduce(|a, b| a + b)
}

fn has_hardware() -> bool {
    perf_instructions(Command::new("perf"), &["true"]).is_some()
}

/// Says so past the harness, which would swallow it.
fn is_skipped(what: &str) -> bool {
    let is_skipped = !has_hardware();
    if is_skipped {
        writeln!(std::io::stderr(), "SKIPPED, for lack of hardware counters: {what}").ok();
    }
    is_skipped
}

fn counts_here(sandbox: &Sandbox, metric: &str) -> bool {
    let listed = sandbox.json(&format!("metrics {metric}"));
    let is_it = |it: &serde_json::Value| it["lacking"].as_array().is_some_and(Vec::is_empty);
    listed.as_array().unwrap().iter().filter(|it| it["name"] == metric).any(is_it)
}

#[test]
fn instructions_agree_with_perf_stat() {
    if is_skipped("PAPI_TOT_INS against perf stat") {
        return;
    }
    let sandbox = with_pages(Sandbox::new(), "cc");
    let expected = perf_instructions(sandbox.command("perf"), &["./pages", "spin"]).unwrap();
    // PAPI has no presets for a processor that is newer than itself.
    for metric in ["PAPI_TOT_INS", "papi:perf::INSTRUCTIONS"] {
        if metric.starts_with("papi:") || counts_here(&sandbox, metric) {
            sandbox.text(&run_line(&[metric], "", "spin"));
            assert_near(sandbox.total(&format!("{metric} --from a")), expected, expected / 100.0);
        }
    }
}

#[test]
fn more_events_than_counters_are_scaled_and_marked() {
    if is_skipped("multiplexing") {
        return;
    }
    let sandbox = with_pages(Sandbox::new(), "cc");
    let expected = perf_instructions(sandbox.command("perf"), &["./pages", "spin"]).unwrap();
    let events =
        ["INSTRUCTIONS", "CYCLES", "BRANCHES", "BRANCH-MISSES", "CACHE-MISSES", "CACHE-REFERENCES"];
    let pairs = events.map(|it| ["Machine", "Region"].map(|by| format!("papi:perf::{it} by {by}")));
    let pairs = Vec::from_iter(pairs.as_flattened().iter().map(String::as_str));
    sandbox.text(&run_line(&pairs, "", "spin"));
    assert_near(sandbox.total("papi:perf::INSTRUCTIONS --from a"), expected, expected / 2.0);
    assert_has(&sandbox.text("show papi:perf::INSTRUCTIONS --from a"), &["multiplexed and scaled"]);
}

#[test]
fn what_cannot_be_counted_is_unavailable_with_its_reason_and_not_listed() {
    let sandbox = with_pages(Sandbox::unprivileged(), "cc");
    let mut refused = vec![("papi:perf::PAGE-FALTS", "knows no such event")];
    let paranoia = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap();
    if paranoia.trim() == "2" {
        refused.push(("papi:perf::CONTEXT-SWITCHES", "perf_event_paranoid=1"));
    }
    if !has_hardware() {
        let of_hardware = ["PAPI_TOT_INS", "papi:perf::CYCLES"];
        refused.extend(of_hardware.map(|it| (it, "this machine exposes no hardware counters")));
    }
    let mut run = sandbox.fe(&run_line(&Vec::from_iter(refused.iter().map(|it| it.0)), "", "none"));
    // PAPI then takes presets to be available, as it does in most virtual machines.
    if !has_hardware() && cfg!(target_arch = "x86_64") {
        succeed(sandbox.fe(&run_line(&["PAPI_DP_OPS"], "", "none")).env("LIBPFM_FORCE_PMU", "skx"));
        assert_has(&reason(&sandbox, "PAPI_DP_OPS"), &["no hardware counters"]);
    }
    succeed(&mut run);
    assert!(counts_here(&sandbox, FAULTS));
    for (metric, why) in refused {
        assert_has(&reason(&sandbox, metric), &[why]);
        assert!(sandbox.json(&format!("show {metric} --from a"))["total"].is_null());
        assert!(!counts_here(&sandbox, metric), "{metric}");
    }
    if is_root() {
        let sandbox = with_pages(Sandbox::new(), "cc");
        sandbox.text(&run_line(&["papi:perf::CONTEXT-SWITCHES"], "", "threads"));
        assert!(sandbox.total("papi:perf::CONTEXT-SWITCHES --from a") >= 3.0);
    }
}

#[test]
fn every_preset_that_papi_has_is_a_metric() {
    let table = String::from_utf8(succeed(&mut Command::new("papi_avail")).stdout).unwrap();
    let names = table.lines().filter_map(|line| line.split(' ').next());
    let mut theirs = Vec::from_iter(names.filter(|name| name.starts_with("PAPI_")));
    let mut ours = Vec::from_iter(paradyn_model::family::papi::PRESETS.iter().map(|it| it.0));
    theirs.sort_unstable();
    ours.sort_unstable();
    assert_eq!(ours, theirs);
}
