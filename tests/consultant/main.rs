//! The consultant on real programs. How well it does on many is for `benches/consultant.py` to say.

#[path = "../support/mod.rs"]
mod support;

use std::fs;

use paradyn_api::Client;
use paradyn_model::user::Notice;
use serde_json::Value;
use support::{Background, Sandbox, assert_has, repository, succeed};

const SOURCE: &str = "tests/consultant/programs/faults.c";
/// On a loaded machine the lack of CPUs would rightly explain it all, and the shares are smaller.
const UNDER_ANY_LOAD: &str = "[consultant.thresholds]
Oversubscription = 1
TooManySmallIOOps = 0.02
ExcessivePageFaults = 0.02
";

fn start(options: &str, fault: &str, configuration: &str) -> (Sandbox, Background) {
    let sandbox = Sandbox::new();
    sandbox.compile("gcc", SOURCE, &["-fopenmp"]);
    fs::write(sandbox.path("paradyn.toml"), [UNDER_ANY_LOAD, configuration].concat()).unwrap();
    let run = sandbox
        .live(&format!("run -o a {options} -- env OMP_WAIT_POLICY=passive ./faults {fault}"));
    (sandbox, run)
}

fn finding<'a>(report: &'a Value, hypothesis: &str, words: &[&str]) -> Option<&'a Value> {
    let has_words =
        |it: &&Value| words.iter().all(|word| it["cause"].as_str().unwrap().contains(word));
    report["findings"]
        .as_array()?
        .iter()
        .filter(|it| it["hypothesis"] == hypothesis)
        .find(has_words)
}

/// Waits for a finding while the program runs, and returns it as it was saved.
fn found(sandbox: &Sandbox, run: &mut Background, hypothesis: &str, words: &[&str]) -> Value {
    sandbox.until("report", |report| finding(report, hypothesis, words).is_some());
    sandbox.touch("enough");
    assert!(run.wait().success());
    let report = sandbox.json("report --from a");
    finding(&report, hypothesis, words).unwrap_or_else(|| panic!("{report:#}")).clone()
}

#[test]
fn a_late_thread_is_named_live_and_in_every_form_of_the_saved_report() {
    let (sandbox, mut run) = start("", "imbalance", "");
    let cause = ["Thread 1", "sleeps in nap", "load_table"];
    let finding = found(&sandbox, &mut run, "LoadImbalance", &cause);
    let source = fs::read_to_string(repository(SOURCE)).unwrap();
    let line = 1 + source.lines().position(|line| line.contains("// the region")).unwrap();
    assert_eq!(finding["source"], format!("faults.c:{line}"));
    assert_has(&run.stderr(), &["Load imbalance, about ", "% to gain", "Thread 1 arrives last"]);
    assert_has(&sandbox.text("report --from a --markdown"), &[". Load imbalance", r"load\_table"]);

    for evidence in finding["evidence"].as_array().unwrap() {
        let [metric, focus] = ["metric", "focus"].map(|field| evidence[field].as_str().unwrap());
        let by = evidence["by"].as_str().map(|tree| format!("--by {tree}")).unwrap_or_default();
        sandbox.json(&format!("show {metric} '{focus}' {by} --from a"));
    }
    sandbox.text("export --from a --format search -o search.dot");
    let drawn = succeed(sandbox.command("dot").args(["-Tsvg", "search.dot"])).stdout;
    assert_has(&String::from_utf8(drawn).unwrap(), &["TopLevelHypothesis", "/Code/faults/nap"]);
}

#[test]
fn a_sleep_between_regions_or_in_a_single_is_a_serial_section() {
    for fault in ["serial", "single"] {
        let (sandbox, mut run) = start("", fault, "");
        assert_eq!(
            found(&sandbox, &mut run, "SerialSection", &["in nap"])["focus"],
            "/Code/faults/nap"
        );
    }
}

#[test]
fn asking_the_runtime_for_the_time_is_the_programs_own_work() {
    let (sandbox, mut run) = start("", "clock", "CPUBound = 0.02\n");
    found(&sandbox, &mut run, "CPUBound", &["watch_clock"]);
    let [work, all] = ["cpu_work /Code/faults/watch_clock", "cpu"]
        .map(|it| sandbox.total(&format!("{it} --from a")));
    assert!(work > 0.5 * all, "{work} of {all}");
}

#[test]
fn small_writes_into_the_page_cache_are_placed_in_the_program_and_not_in_libc() {
    let (sandbox, mut run) = start("", "small-io", "");
    let finding = found(&sandbox, &mut run, "TooManySmallIOOps", &["log_bytes"]);
    assert_eq!(finding["focus"], "/Code/faults/log_bytes");
}

#[test]
fn page_faults_in_memset_are_placed_in_its_caller() {
    let (sandbox, mut run) = start("", "faults", "");
    let finding = found(&sandbox, &mut run, "ExcessivePageFaults", &["fill_scratch"]);
    assert_eq!(finding["focus"], "/Code/faults/fill_scratch");
}

#[test]
fn what_the_user_enabled_stays_exact_while_the_consultant_sheds_its_own() {
    let (sandbox, mut run) = start("-e region_calls", "flood", "[consultant]\nbudget = 0.001\n");
    sandbox.until("report", |report| report["cost"]["in_bursts"] == true);
    sandbox.until("status", |status| {
        let mut instances = status["instances"].as_array().unwrap().iter();
        instances.any(|it| it["metric"] == "sync_ops" && it["collecting"] == false)
    });
    sandbox.touch("enough");
    assert!(run.wait().success());
    let calls = sandbox.total("region_calls --from a");
    assert!(calls > 0.0 && calls % 200_000.0 == 0.0, "{calls}");
    assert_has(&run.stderr(), &["in bursts"]);
}

#[tokio::test]
async fn a_users_own_hypothesis_reaches_a_watching_client() {
    let own = "[consultant.hypotheses.Napping]\npair = 'sleep_wait by Code'\nabove = 0.1\nadvice = 'Wake up.'\n";
    let (sandbox, _run) = start("--name napper", "serial", own);
    let listen = async {
        let connection = paradyn_api::dial(&sandbox.path("sockets/napper.sock")).await.unwrap();
        let (_, mut notices) = Client::new(connection).watch().await.unwrap();
        loop {
            if let Notice::Diagnosis(diagnosis) = notices.next().await.unwrap().unwrap()
                && let Some(own) = diagnosis.findings.iter().find(|it| it.hypothesis == "Napping")
            {
                return (own.focus.to_string(), own.advice.clone());
            }
        }
    };
    let heard = tokio::time::timeout(std::time::Duration::from_secs(90), listen).await;
    assert_eq!(heard.unwrap(), ("/Code/faults/nap".to_owned(), "Wake up.".to_owned()));
}

#[test]
fn a_run_without_the_consultant_has_no_findings_and_no_search() {
    let sandbox = Sandbox::new();
    sandbox.text("run -o a --no-consult -e cpu -- true");
    let report = sandbox.json("report --from a");
    assert!(report["findings"] == serde_json::json!([]) && report["search"].is_null(), "{report}");
    assert_has(&sandbox.error("export --from a --format search -o -"), &["--no-consult"]);
}

#[test]
fn a_mistake_in_the_consultants_settings_is_an_error_with_its_line() {
    let sandbox = Sandbox::new();
    for (text, words) in [
        ("[consultant]\nbudget = 2", "0.05 for 5%"),
        ("[consultant.thresholds]\nLoadImbalanse = 0.1", "LoadImbalance"),
        ("[consultant.hypotheses.Big]\npair = 'rsss'\nabove = 1", "no metric `rsss`"),
        ("\n[consultant.hypotheses.Big]\npair = 'rss'", "`above` or `below`"),
        ("\n[consultant.hypotheses.cpu_bound]\npair = 'rss'\nabove = 1", "built in"),
    ] {
        fs::write(sandbox.path("paradyn.toml"), text).unwrap();
        assert_has(&sandbox.error("run -- touch ran"), &["paradyn.toml, line 2", words]);
    }
    assert!(!sandbox.path("ran").exists());
}
