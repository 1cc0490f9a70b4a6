//! The figures of a whole run.

use std::fs;

use crate::support::{Sandbox, assert_has, assert_near, succeed};
use crate::with_steps;

#[test]
fn cpu_is_within_one_percent_of_the_programs_own_clock() {
    let sandbox = with_steps(Sandbox::new());
    sandbox.text("run -o a -- ./steps spin 0.7 fork 100 clock seconds");
    let own: f64 = fs::read_to_string(sandbox.path("seconds")).unwrap().parse().unwrap();
    let shown = sandbox.json("show cpu --from a");
    assert_near(shown["total"].as_f64().unwrap(), own, own * 0.01);

    let column =
        |name: &str| shown[name].as_array().unwrap().iter().map(|v| v.as_f64().unwrap_or(0.0));
    let rates_by_time: f64 = column("buckets").zip(column("coverage")).map(|(a, b)| a * b).sum();
    assert_near(rates_by_time * shown["width"].as_f64().unwrap(), own, own * 0.01);
}

#[test]
fn io_is_exact_against_a_twin_that_writes_nothing() {
    let sandbox = with_steps(Sandbox::new());
    sandbox.text("run -o writes -- ./steps write 12345678");
    sandbox.text("run -o twin -- ./steps write 0");
    let extra = |metric: &str| {
        let total = |run: &str| sandbox.total(&format!("{metric} --from {run}"));
        total("writes") - total("twin")
    };
    assert_eq!(extra("io_bytes"), 12_345_678.0);
    assert_eq!(extra("io_ops"), (12_345_678.0_f64 / 4096.0).ceil());

    let ratio = sandbox.total("io_bytes --from writes") / sandbox.total("io_ops --from writes");
    assert_near(sandbox.total("io_bytes_per_op --from writes"), ratio, 1e-6);
}

#[test]
fn folding_keeps_the_total() {
    let sandbox = with_steps(Sandbox::new());
    sandbox
        .text("run -o a --tunable buckets=4,bucket_width=0.02 -- ./steps spin 0.6 clock seconds");
    let own: f64 = fs::read_to_string(sandbox.path("seconds")).unwrap().parse().unwrap();
    let shown = sandbox.json("show cpu --from a");
    assert!(shown["buckets"].as_array().unwrap().len() <= 4, "{shown}");
    assert!(shown["width"].as_f64().unwrap() >= 0.16, "{shown}");
    assert_near(shown["total"].as_f64().unwrap(), own, own * 0.01);
}

#[test]
fn a_default_run_reports_its_hottest_function_and_answers_from_its_breakdowns() {
    let sandbox = with_steps(Sandbox::new());
    let output = succeed(&mut sandbox.fe("run -- ./steps spin 1 say done"));
    assert_eq!(output.stdout, b"done\n");
    let said = String::from_utf8(output.stderr).unwrap();
    assert_has(&said, &["spin_for (steps)", "Saved steps-1.paradyn"]);

    let report = sandbox.json("report --from steps-1.paradyn");
    assert_eq!(
        (&report["complete"], &report["unavailable"]),
        (&true.into(), &serde_json::json!([]))
    );
    assert_eq!(report["functions"][0]["function"], "spin_for");
    assert_near(sandbox.total("cpu /Code/*/spin_for --from steps-1.paradyn"), 1.0, 0.25);
    assert_near(sandbox.total("cpu_inclusive /Code/steps/main --from steps-1.paradyn"), 1.0, 0.25);
    let tree = sandbox.text("show cpu --by Calls --from steps-1.paradyn");
    assert!(tree.find("main (steps)").unwrap() < tree.find("spin_for (steps)").unwrap(), "{tree}");

    sandbox.text("run -- ./steps");
    assert!(sandbox.path("steps-2.paradyn").exists());
}

#[test]
fn without_the_defaults_only_what_was_asked_for_is_collected() {
    let sandbox = with_steps(Sandbox::new());
    sandbox
        .text("run -o a --no-consult -e PAGE_FAULTS -e 'cpu@/Code/*/spin_fro' -- ./steps spin 0.3");
    assert_eq!(sandbox.json("status --from a")["instances"].as_array().unwrap().len(), 2);
    assert!(sandbox.total("page_faults --from a") > 10.0);
    assert_has(&sandbox.error("show rss --from a"), &["not collected", "-e 'rss'"]);

    // A misspelt function is missing data, not a function that took no time.
    let shown = sandbox.json("show cpu /Code/*/spin_fro --from a");
    assert!(shown["total"].is_null(), "{shown}");
    assert_has(&sandbox.text("report --from a"), &["never appeared", "/Code/steps/spin_for"]);
}

#[test]
fn sqlite_itself_reads_the_same_total() {
    let sandbox = with_steps(Sandbox::new());
    sandbox.text("run -o a -- ./steps write 1000000");
    let sql = "SELECT sum FROM histograms JOIN instances ON instance = id
               WHERE metric = 'io_bytes' AND phase = -1";
    let sum =
        String::from_utf8(succeed(sandbox.command("sqlite3").args(["a", sql])).stdout).unwrap();
    assert_eq!(sum.trim().parse::<f64>().unwrap(), sandbox.total("io_bytes --from a"));
}

#[test]
fn the_archive_holds_no_copy_of_the_environment() {
    let sandbox = with_steps(Sandbox::new());
    succeed(sandbox.fe("run -o a -- ./steps").env("PASSWORD", "swordfish"));
    let archive = fs::read(sandbox.path("a")).unwrap();
    let holds = |text: &[u8]| archive.windows(text.len()).any(|window| window == text);
    assert!(holds(b"./steps") && !holds(b"swordfish"));
}

#[test]
fn time_that_no_sample_saw_is_explained() {
    let sandbox = with_steps(Sandbox::new());
    sandbox.text("run -o a --tunable sample_rate=20 -- ./steps fork 100");
    assert_has(&sandbox.text("report --from a"), &["/Code/[unknown]", "sample_rate"]);
}

#[test]
fn a_process_that_lives_for_part_of_the_run_is_missing_the_rest_of_it_and_no_more() {
    let sandbox = with_steps(Sandbox::new());
    sandbox
        .text("run -o a -e rss@/Machine/*/steps -- sh -c 'sleep 0.3; ./steps spin 0.5; sleep 0.3'");
    let shown = sandbox.json("show rss /Machine/*/steps --from a");
    assert!(
        shown["total"].as_f64().unwrap() > 1e5 && shown["notes"] == serde_json::json!([]),
        "{shown}"
    );
    assert!(!shown["states"].to_string().contains("partial"), "{shown}");
}
