//! Commands from a second terminal.

use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, assert_has, assert_near, eventually};
use crate::{has_total, with_steps};

const HOT: &str = "cpu /Code/*/spin_until";

fn holds_perf_events(pid: &Value) -> bool {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    descriptors
        .flat_map(|fd| fs::read_link(fd.path()))
        .any(|to| to.ends_with("anon_inode:[perf_event]"))
}

#[test]
fn a_pair_is_enabled_followed_and_disabled_and_reads_the_same_from_the_archive() {
    let sandbox = with_steps(Sandbox::new());
    let mut run = sandbox.live("run -o a --no-consult -- ./steps until done");
    let daemon = sandbox.json("status")["daemons"][0]["pid"].clone();
    assert!(!holds_perf_events(&daemon));

    sandbox.text(&format!("enable {HOT}"));
    assert!(holds_perf_events(&daemon));
    sandbox.until(&format!("show {HOT}"), has_total(0.3));
    assert_eq!(sandbox.json("phase start solve")["name"], "solve");
    let mut follower = sandbox.start("follow", sandbox.fe(&format!("show {HOT} --follow --json")));
    sandbox.until(&format!("show {HOT} --phase solve"), has_total(0.3));
    eventually("a frame", || follower.stdout().ends_with('\n').then_some(()));
    assert_has(&sandbox.text(&format!("show {HOT}")), &["s/s ┤", "└", "↑solve", "Total"]);

    assert_has(&sandbox.text(&format!("disable {HOT}")), &["kept"]);
    assert!(follower.wait().success());
    let frames = follower.stdout();
    assert_has(frames.lines().next().unwrap(), &[r#""live":true"#]);
    assert_has(frames.lines().last().unwrap(), &[r#""live":false"#]);
    eventually("the release", || (!holds_perf_events(&daemon)).then_some(()));

    // Buckets after the disable are missing, so once one shows, the last reading is in.
    let is_over = |shown: &Value| shown["states"].as_array().unwrap().last().unwrap() == "missing";
    sandbox.until(&format!("show {HOT}"), is_over);
    let phases = ["global", "start", "solve"];
    let live = phases.map(|phase| sandbox.json(&format!("show {HOT} --phase {phase}")));
    sandbox.touch("done");
    assert!(run.wait().success());

    for (phase, live) in phases.iter().zip(&live) {
        let saved = sandbox.json(&format!("show {HOT} --phase {phase} --from a"));
        assert_eq!(saved["total"], live["total"]);
        let buckets = |shown: &Value| shown["buckets"].as_array().unwrap().clone();
        assert!(buckets(&saved).starts_with(&buckets(live)), "{saved}\n{live}");
    }
    let [global, start, solve] = live.map(|shown| shown["total"].as_f64().unwrap());
    assert_near(start + solve, global, 1e-9);
}

#[test]
fn enabling_again_resumes_after_a_gap_and_discard_frees_the_data() {
    let sandbox = with_steps(Sandbox::new());
    let mut run = sandbox.live("run -o a --no-consult -e cpu -e rss -- ./steps until done");
    sandbox.until("show cpu", has_total(0.1));
    sandbox.text("disable cpu");
    let gap = sandbox.until("show cpu", |shown| {
        shown["states"].to_string().ends_with(r#""missing","missing"]"#)
    });
    sandbox.text("enable cpu");
    sandbox.text("enable cpu");
    let resumed = sandbox.until("show cpu", has_total(gap["total"].as_f64().unwrap() + 0.2));
    assert_has(&resumed["states"].to_string(), &[r#""missing","final""#]);

    sandbox.until("status --from a", |saved| saved["elapsed"].as_f64().unwrap() > 0.5);
    assert_has(&sandbox.text("disable rss --discard"), &["freed"]);
    assert_has(&sandbox.error("disable rss"), &["not enabled"]);
    sandbox.touch("done");
    run.wait();
    assert_has(&sandbox.error("show rss --from a"), &["not collected"]);
    let status = sandbox.json("status --from a");
    assert_eq!(status["instances"][0]["enabled"].as_array().unwrap().len(), 2, "{status}");
}

#[test]
fn a_pair_without_persistence_ends_with_its_phase() {
    let sandbox = with_steps(Sandbox::new());
    let _run = sandbox.live("run --no-consult -- ./steps until done");
    sandbox.text("enable cpu --no-persistent-collection");
    sandbox.text("enable rss --no-persistent-collection --no-persistent-data");
    sandbox.until("show cpu", has_total(0.05));
    sandbox.text("phase start next");

    let instances = sandbox.json("status")["instances"].clone();
    assert_eq!(instances.as_array().unwrap().len(), 1, "{instances}");
    assert_eq!(instances[0]["collecting"], false);
    assert!(sandbox.total("cpu --phase start") >= 0.05);
    assert_has(&sandbox.error("show cpu --phase next"), &["not collected in the phase `next`"]);
    assert_has(&sandbox.error("enable cpu --phase start"), &["has ended"]);
    assert_has(&sandbox.error("show cpu --phase nxt"), &["Did you mean `next`"]);
}

#[test]
fn names_are_listed_and_tunables_change() {
    let sandbox = with_steps(Sandbox::new());
    let _run = sandbox.live("run -- ./steps until done");
    let has_function = |list: &Value| list.to_string().contains("/Code/steps/spin_until/steps.c:");
    sandbox.until("resources /code", has_function);
    assert_has(&sandbox.text("resources /Machine"), &["/steps:", "/thread-0"]);
    assert!(!sandbox.text("metrics").contains("daemon_cpu"));
    assert_has(&sandbox.text("metrics --developer"), &["daemon_cpu", "cpu_inclusive"]);

    assert_eq!(sandbox.json("tunable bucket_width 0.5")["value"], 0.5);
    sandbox.text("phase start coarse");
    assert_eq!(sandbox.json("show cpu --phase current")["width"], 0.5);
    assert_has(&sandbox.text("phase list"), &["global", "start", "coarse"]);
}

#[test]
fn save_copies_the_run_so_far_and_replaces_only_with_force() {
    let sandbox = with_steps(Sandbox::new());
    let _run = sandbox.live("run -o own -- ./steps until done");
    let so_far = sandbox.until("show cpu", has_total(0.2))["total"].as_f64().unwrap();
    fs::write(sandbox.path("my copy"), "precious").unwrap();
    assert_has(&sandbox.error("save 'my copy'"), &["already exists", "--force"]);
    assert_eq!(fs::read(sandbox.path("my copy")).unwrap(), b"precious");
    assert_has(&sandbox.error("save ./own --force"), &["own archive"]);

    sandbox.text("save 'my copy' --force");
    assert!(sandbox.total("cpu --from 'my copy'") >= so_far);
    assert_eq!(sandbox.json("report --from 'my copy'")["complete"], false);
    sandbox.text("save again --from 'my copy'");
    let by_code = |file: &str| sandbox.json(&format!("show cpu --by Code --from {file}"));
    assert_eq!(by_code("again"), by_code("'my copy'"));
}

#[test]
fn two_runs_are_told_apart_by_name() {
    let sandbox = with_steps(Sandbox::new());
    let _first = sandbox.live("run -- ./steps until done");
    let _second = sandbox.start("second", sandbox.fe("run -- ./steps until done"));
    assert_eq!(sandbox.until("status --connect steps.2", |_| true)["name"], "steps.2");
    assert_has(&sandbox.error("status"), &["several", "steps, steps.2"]);
    assert_has(&sandbox.error("run --name steps -- ./steps"), &["already running"]);
    assert!(!sandbox.path("steps-3.paradyn").exists());
}

#[test]
fn a_pair_that_was_enabled_for_a_while_points_to_the_breakdown_that_has_more() {
    let sandbox = with_steps(Sandbox::new());
    let mut run = sandbox.live("run -o a -- ./steps until done clock seconds");
    sandbox.text("disable cpu");
    sandbox.until("show cpu --by Code", |shown| shown["measured"].as_f64().unwrap() > 2.0);
    sandbox.text(&format!("enable {HOT}"));
    assert_has(&sandbox.text(&format!("show {HOT}")), &["The breakdown `cpu by Code` has"]);
    assert_has(&sandbox.error("disable io_bytes_per_op"), &["not enabled"]);
    sandbox.touch("done");
    run.wait();

    let own: f64 = fs::read_to_string(sandbox.path("seconds")).unwrap().parse().unwrap();
    let cpu = &sandbox.json("report --from a")["totals"][0];
    assert_eq!(cpu["metric"], "cpu");
    assert_near(cpu["total"].as_f64().unwrap(), own, own * 0.01);
}
