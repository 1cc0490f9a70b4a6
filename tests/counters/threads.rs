//! Counts for the job, its processes and its threads.

use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, assert_has, assert_near, eventually, finish, succeed};
use crate::{FAULTS, assert_within_1_percent, reach, rows, run_line, totals, with_pages};

#[test]
fn page_faults_land_in_the_threads_and_processes_that_had_them() {
    let sandbox = with_pages(Sandbox::unprivileged(), "cc");
    sandbox.text(&run_line(&["FAULTS*"], "", "threads"));
    assert_within_1_percent(&[sandbox.total(&format!("{FAULTS} --from a"))], &[87_000]);

    sandbox.text(&run_line(
        &["FAULTS* by Machine", "FAULTS*@/Machine/*/*/thread-4"],
        "",
        "threads",
    ));
    let rows = rows(&sandbox, &format!("{FAULTS} --by Machine --from a"));
    let first_three = ["thread-1", "thread-2", "thread-3"].map(|name| totals(&rows, name)[0]);
    let mut first_three = first_three.to_vec();
    first_three.sort_by(f64::total_cmp);
    assert_within_1_percent(&first_three, &[10_000, 20_000, 30_000]);
    let [parent, child] = totals(&rows, "thread-0")[..] else { panic!("{rows:?}") };
    assert!(parent < 870.0, "{rows:?}");
    let late = sandbox.total(&format!("{FAULTS} '/Machine/*/*/thread-4' --from a"));
    assert_within_1_percent(&[late, child], &[15_000, 12_000]);
    assert!(totals(&rows, "[unknown]").is_empty(), "{rows:?}");
}

#[test]
fn hundreds_of_threads_count_however_briefly_they_live() {
    let sandbox = with_pages(Sandbox::new(), "cc");
    sandbox.text(&run_line(&["FAULTS* by Machine"], "", "swarm"));
    let threads = totals(&rows(&sandbox, &format!("{FAULTS} --by Machine --from a")), "/thread-");
    assert_eq!(threads.len(), 601);
    // Each also has a few faults on its stack.
    let about =
        |pages: f64| threads.iter().filter(|&&n| (pages..pages + 30.0).contains(&n)).count();
    assert_eq!((about(100.0), about(200.0)), (300, 300), "{threads:?}");
    assert_eq!(sandbox.total(&format!("{FAULTS} --from a")), threads.iter().sum::<f64>());
}

fn perf_descriptors(status: &Value) -> usize {
    let all = fs::read_dir(format!("/proc/{}/fd", status["daemons"][0]["pid"])).unwrap();
    let targets = all.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
    targets.filter(|target| target.to_string_lossy().contains("perf_event")).count()
}

#[test]
fn events_come_and_go_on_their_own_while_the_program_runs() {
    const MINOR: &str = "papi:perf::MINOR-FAULTS";
    let sandbox = with_pages(Sandbox::new(), "cc");
    let mut run = sandbox.live(&run_line(&[], "--tunable counter_interval=1000", "steps"));
    reach(&sandbox, 1);
    sandbox.text(&format!("enable {FAULTS}"));
    sandbox.touch("go-1");
    reach(&sandbox, 2);
    // This one changes the counters of the first, which must lose nothing by it.
    sandbox.text(&format!("enable {FAULTS} --by Machine"));
    sandbox.text(&format!("enable {MINOR}"));
    sandbox.touch("go-2");
    reach(&sandbox, 3);
    let status = sandbox.json("status");
    let source =
        status["daemons"][0]["sources"].as_array().unwrap().iter().find(|s| s["name"] == "PAPI");
    let readings = source.unwrap()["counts"]["daemon_readings"].as_u64().unwrap();
    assert!(readings <= 6, "the interval allows none but those of the enables: {readings}");
    for pair in [format!("{FAULTS} --by Machine"), FAULTS.into(), MINOR.into()] {
        sandbox.text(&format!("disable {pair}"));
    }
    eventually("the last counter's end", || (perf_descriptors(&status) == 0).then_some(()));
    sandbox.touch("go-3");
    assert!(run.wait().success());
    assert_eq!(run.stdout(), "0\n0\n", "the program itself holds no counter");
    let measured = [FAULTS, MINOR].map(|metric| sandbox.total(&format!("{metric} --from a")));
    assert_within_1_percent(&measured, &[27_000, 17_000]);
    let rows = rows(&sandbox, &format!("{FAULTS} --by Machine --from a"));
    assert_within_1_percent(&totals(&rows, "/thread-"), &[5000, 6000, 6000]);
}

#[test]
fn an_attached_process_is_counted_but_not_by_region() {
    let sandbox = with_pages(Sandbox::new(), "cc");
    let mut pages = sandbox.command(sandbox.path("pages"));
    pages.arg("steps");
    let mut program = sandbox.start("pages", pages);
    reach(&sandbox, 1);
    let mut attach = sandbox.live(&format!("attach {} --no-consult -o a", program.pid()));
    sandbox.text(&format!("enable {FAULTS}"));
    let refused = finish(&mut sandbox.fe(&format!("enable {FAULTS} --by Region")));
    assert_has(&String::from_utf8_lossy(&refused.stderr), &["the agent is not in"]);
    (1..=3).for_each(|step| sandbox.touch(&format!("go-{step}")));
    assert!(program.wait().success() && attach.wait().success());
    assert_near(sandbox.total(&format!("{FAULTS} --from a")), 31_000.0, 310.0);
}

/// As under `srun`, whose ranks are started by Slurm's own daemon.
#[test]
fn ranks_that_descend_from_no_process_of_the_job_are_counted() {
    let sandbox = with_pages(Sandbox::new(), "cc");
    for by in ["", "by Machine"] {
        ["at-1", "go-1"].into_iter().for_each(|name| drop(fs::remove_file(sandbox.path(name))));
        let line = run_line(&[&format!("FAULTS* {by}")], "", "launcher");
        let mut run = sandbox.start("run", sandbox.fe(&line));
        reach(&sandbox, 1);
        let settings = fs::read_to_string(sandbox.path("environment")).unwrap();
        for rank in ["0", "1"] {
            let mut task = sandbox.command(sandbox.path("pages"));
            task.envs(settings.lines().filter_map(|setting| setting.split_once('=')));
            succeed(task.arg("threads").env("PMI_RANK", rank).env("PMI_SIZE", "2"));
        }
        sandbox.touch("go-1");
        assert!(run.wait().success());
        assert_within_1_percent(&[sandbox.total(&format!("{FAULTS} --from a"))], &[2 * 87_000]);
    }
    let rank = sandbox.total(&format!("{FAULTS} '/Machine/*/rank-1' --from a"));
    assert_within_1_percent(&[rank], &[75_000]);
}
