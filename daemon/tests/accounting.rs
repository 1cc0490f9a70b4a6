//! Process accounting against what real programs know of themselves.

mod common;

use common::{Bench, Heard, Running, User, printed};
use paradyn_model::Nanos;
use paradyn_model::batch::SourceState;

/// Threads, children, grandchildren and orphans, most too short for any reading to see.
fn crowd(each: &str) -> String {
    format!(
        "{each} threads 30 [ {each} ] children 20 [ {each} children 2 [ {each} ] ] \
         child [ nap 300 {each} ] thread [ {each} nap 300 ] join"
    )
}
/// How many times [`crowd`] does each thing.
const CROWD: f64 = 1.0 + 30.0 + 20.0 * 3.0 + 2.0;

struct Work {
    bench: Bench,
    program: String,
}

impl Work {
    fn new(user: User) -> Self {
        let bench = Bench::new(user);
        Self { program: bench.compile("work", &["-O1"]), bench }
    }

    fn words<'a>(&'a self, script: &'a str) -> Vec<&'a str> {
        [self.program.as_str()].into_iter().chain(script.split_whitespace()).collect()
    }

    /// What the daemon said of `pairs`, and what the program printed.
    fn measure(&self, pairs: &[&str], script: &str) -> (Heard, String) {
        let front_end = self.bench.front_end(pairs);
        let output = self.bench.run(&front_end, &self.words(script));
        (front_end.finished(), output)
    }
}

#[track_caller]
fn assert_near(measured: f64, expected: f64, tolerance: f64) {
    assert!((measured - expected).abs() <= tolerance, "{measured} is not {expected} ± {tolerance}");
}

/// Starting a task costs a little beyond what it was told to spin.
#[track_caller]
fn assert_spun(measured: f64, planted: f64) {
    assert!((planted..planted + 0.07).contains(&measured), "{measured} for {planted} planted");
}

#[test]
fn cpu_is_within_one_percent_of_the_programs_own_clock() {
    for user in User::BOTH {
        let script = crowd("spin 10") + " orphan [ spin 150 clock ] orphan [ clock ] outlive clock";
        let (heard, output) = Work::new(user).measure(&["cpu", "cpu by Machine"], &script);
        let expected = printed(&output, "cpu");
        assert_near(heard.total("cpu"), expected, expected / 100.0);
        assert_eq!(heard.rows("cpu by Machine", "/Machine/*"), heard.total("cpu"));
        assert_near(heard.rows("cpu by Machine", "/Machine/*/*"), heard.total("cpu"), 1e-6);
        assert!(heard.rows("cpu by Machine", "/Machine/*/[exited]") > 0.0);
        assert!(heard.rows("cpu by Machine", "/Machine/*/work:*/[exited]") > 0.0);
    }
}

#[test]
fn io_is_exact_against_a_twin_that_writes_nothing() {
    for user in User::BOTH {
        let work = Work::new(user);
        let [writer, twin] = ["write 7 1001", "write 0 1001"].map(|each| {
            let script = format!("orphan [ nap 200 {each} ] {} outlive {each}", crowd(each));
            work.measure(&["io_bytes", "io_ops", "io_bytes by Machine"], &script).0
        });
        let calls = 7.0 * (CROWD + 2.0);
        assert_eq!(writer.total("io_ops") - twin.total("io_ops"), calls);
        assert_eq!(writer.total("io_bytes") - twin.total("io_bytes"), calls * 1001.0);
        assert_eq!(writer.rows("io_bytes by Machine", "/Machine/*/*"), writer.total("io_bytes"));
    }
}

#[test]
fn a_static_program_is_charged_its_own_io_and_none_of_ours() {
    for user in User::BOTH {
        let bench = Bench::new(user);
        let work = Work { program: bench.compile("work", &["-static"]), bench };
        let pairs = ["io_bytes", "io_bytes@/Machine/*/work:*"];
        let [writer, twin] = ["write 3 1000", "nap 1"].map(|script| work.measure(&pairs, script).0);
        // The kernel's own reads of the program's headers are all that is left.
        assert!(twin.total("io_bytes") < 2000.0, "{}", twin.total("io_bytes"));
        for pair in pairs {
            assert_eq!(writer.total(pair) - twin.total("io_bytes"), 3000.0);
        }
    }
}

#[test]
fn faults_switches_and_system_time_agree_with_getrusage() {
    let pairs = ["cpu", "cpu_system", "page_faults", "context_switches"];
    let (heard, output) =
        Work::new(User::Ordinary).measure(&pairs, &(crowd("touch 300 nap 20") + " usage"));
    for (pair, label, planted) in
        [("page_faults", "faults", 300), ("context_switches", "switches", 20)]
    {
        let expected = printed(&output, label);
        assert!(expected >= CROWD * f64::from(planted));
        assert_near(heard.total(pair), expected, expected / 20.0);
    }
    assert_near(heard.total("cpu_system"), printed(&output, "system"), 0.05);
    let steps = |pair| {
        let totals = [0.0].into_iter().chain(heard.of(pair).readings.iter().map(|&(_, v)| v));
        totals.collect::<Vec<_>>().windows(2).map(|pair| pair[1] - pair[0]).collect::<Vec<_>>()
    };
    assert!(
        steps("cpu_system").iter().zip(steps("cpu")).all(|(system, cpu)| *system <= cpu + 1e-9)
    );
}

#[test]
fn each_thread_has_its_own_total_under_a_focus_that_waited_for_it() {
    let work = Work::new(User::Ordinary);
    let second = "cpu@/Machine/*/work:*/thread-2";
    let pairs = ["cpu by Machine", second, "io_bytes by Machine", "active_threads by Machine"];
    let front_end = work.bench.front_end(&pairs);
    let script = "thread [ spin 100 say a wait ] thread [ spin 200 write 5 100 say b wait ] join";
    let mut job = Running::start(work.bench.exec(&front_end, &work.words(script)));
    assert_eq!(job.line().len() + job.line().len(), 2);

    let heard = front_end.fresh(second);
    let thread = |pair, n| heard.rows(pair, &format!("/Machine/*/work:*/thread-{n}"));
    assert_spun(thread("cpu by Machine", 1), 0.1);
    assert_spun(thread("cpu by Machine", 2), 0.2);
    assert_eq!(heard.total(second), thread("cpu by Machine", 2));
    assert_eq!(thread("io_bytes by Machine", 2), 502.0);
    assert_eq!(heard.total("active_threads by Machine"), 3.0);
    assert_eq!(thread("active_threads by Machine", 1), 1.0);

    assert!(job.wait().success());
    let heard = front_end.finished();
    assert!(heard.matching("/Machine/*/*/thread-*").iter().all(|&id| heard.resources[id].retired));
}

#[test]
fn a_pair_enabled_in_mid_run_counts_from_then() {
    let work = Work::new(User::Ordinary);
    let front_end = work.bench.front_end(&[]);
    let script = format!(
        "{} say ready wait children 3 [ spin 100 write 1 50 ]",
        crowd("spin 3 write 9 999 nap 9")
    );
    let mut job = Running::start(work.bench.exec(&front_end, &work.words(&script)));
    assert_eq!(job.line(), "ready");
    for pair in ["cpu", "io_bytes", "context_switches"] {
        front_end.enable(pair);
    }
    assert!(job.wait().success());
    let heard = front_end.finished();
    assert_eq!(heard.total("io_bytes"), 150.0);
    assert_spun(heard.total("cpu"), 0.3);
    assert!(heard.total("context_switches") < CROWD * 9.0);
}

#[test]
fn attach_counts_from_then_with_descendants_old_and_new() {
    for user in User::BOTH {
        let work = Work::new(user);
        let script = "write 9 999 child [ write 9 999 say ready wait spin 100 write 1 20 ] join \
                      children 4 [ spin 50 write 1 100 ] say done wait";
        let mut program = Running::start(work.bench.command(&work.words(script)));
        assert_eq!(program.line(), "ready");
        let front_end = work.bench.front_end(&["cpu", "io_bytes", "active_processes"]);
        let mut daemon = work.bench.attach(&front_end, program.pid());
        // The line is counted a moment after it can be read.
        let before = front_end.fresh("io_bytes");
        assert_eq!(before.total("active_processes"), 2.0);
        assert!(before.total("io_bytes") <= 6.0);
        program.nudge();
        assert_eq!(program.line(), "done");
        front_end.fresh("cpu");

        assert!(program.wait().success() && daemon.wait().success());
        let heard = front_end.finished();
        assert_eq!(heard.total("io_bytes") - before.total("io_bytes"), 1.0 + 20.0 + 400.0 + 5.0);
        // Without a supervisor, reaped children are known only to 20 ms.
        assert_spun(heard.total("cpu"), 0.3 - 0.02);
    }
}

#[test]
fn children_that_the_kernel_reaps_keep_what_was_seen_of_them() {
    let work = Work::new(User::Ordinary);
    let front_end = work.bench.front_end(&["cpu"]);
    let script = "nowait child [ spin 200 say ready wait ] join spin 100";
    let mut job = Running::start(work.bench.exec(&front_end, &work.words(script)));
    assert_eq!(job.line(), "ready");
    front_end.fresh("cpu");
    assert!(job.wait().success());
    assert_spun(front_end.finished().total("cpu"), 0.3);
}

#[test]
fn a_process_lives_on_after_its_first_thread() {
    let work = Work::new(User::Ordinary);
    let front_end = work.bench.front_end(&["cpu", "rss", "active_threads", "io_bytes"]);
    let script = "thread [ touch 5000 say ready wait spin 100 ] quit";
    let mut job = Running::start(work.bench.exec(&front_end, &work.words(script)));
    assert_eq!(job.line(), "ready");
    front_end.wait_for("one thread is left", |heard| {
        heard.matching("/Machine/*/*/thread-0").iter().any(|&id| heard.resources[id].retired)
    });
    let heard = front_end.fresh("rss");
    assert_eq!(heard.total("active_threads"), 1.0);
    assert_near(heard.total("rss"), 5000.0 * rustix::param::page_size() as f64 + 2e6, 2e6);
    assert!(job.wait().success());
    assert!(front_end.finished().total("cpu") >= 0.1);
}

#[test]
fn exec_time_is_the_lifetime_of_threads_and_never_less_than_cpu() {
    let work = Work::new(User::Ordinary);
    let (heard, _) = work.measure(&["exec_time", "runqueue_wait"], "nap 400");
    let series = heard.of("exec_time");
    let elapsed = (series.readings.last().unwrap().0 - series.started.unwrap()).secs();
    assert!((0.4..elapsed + 0.5).contains(&heard.total("exec_time")), "{series:?}");
    assert!(heard.total("runqueue_wait") < heard.total("exec_time") - 0.3);

    let script = "thread [ threads 50 [ spin 5 ] ] thread [ threads 50 [ spin 5 ] ] join";
    let (heard, _) = work.measure(&["exec_time", "cpu"], script);
    assert!(heard.total("exec_time") >= heard.total("cpu"));
}

#[test]
fn exec_time_of_short_tasks_is_no_more_than_their_lives() {
    let work = Work::new(User::Ordinary);
    for script in ["threads 200 [ spin 3 ]", "children 200 [ spin 3 ]"] {
        let front_end = work.bench.front_end(&[]);
        front_end.enable_every("exec_time", Nanos::from_millis(10));
        let output = work.bench.run(&front_end, &work.words(&format!("{script} clock")));
        let heard = front_end.finished();
        let series = heard.of("exec_time");
        let elapsed = (series.readings.last().unwrap().0 - series.started.unwrap()).secs();
        // There are never more than two tasks, and one of them is there all along.
        let bounds = printed(&output, "cpu")..2.0 * elapsed + 0.02;
        assert!(bounds.contains(&heard.total("exec_time")), "{bounds:?} {series:?}");
    }
}

#[test]
fn a_process_is_named_for_its_program_and_renamed_by_an_exec() {
    let work = Work::new(User::Ordinary);
    let long = work.bench.path("a_name_longer_than_any_comm");
    std::fs::hard_link(&work.program, &long).unwrap();
    let front_end = work.bench.front_end(&["cpu by Machine"]);
    let script = format!("spin 100 say a wait exec {} say b wait spin 50", long.display());
    let mut job = Running::start(work.bench.exec(&front_end, &work.words(&script)));
    for line in ["a", "b"] {
        assert_eq!(job.line(), line);
        front_end.fresh("cpu by Machine");
        job.nudge();
    }
    assert!(job.wait().success());
    let heard = front_end.finished();
    let names = heard.matching("/Machine/*/*:*").into_iter().map(|id| &heard.resources[id].name);
    let names: Vec<_> = names.map(|name| name.split(':').next().unwrap()).collect();
    assert_eq!(names, ["a_name_longer_than_any_comm", "work"]);
    assert_spun(heard.rows("cpu by Machine", "/Machine/*/work:*"), 0.1);
    assert_spun(heard.rows("cpu by Machine", "/Machine/*/a_name*/thread-0"), 0.05);
}

#[test]
fn a_thread_that_execs_is_not_counted_again_as_the_first_thread() {
    let work = Work::new(User::Ordinary);
    let front_end = work.bench.front_end(&["cpu by Machine"]);
    let script = format!("thread [ spin 200 say a wait exec {} say b wait ] join", work.program);
    let mut job = Running::start(work.bench.exec(&front_end, &work.words(&script)));
    for line in ["a", "b"] {
        assert_eq!(job.line(), line);
        front_end.fresh("cpu by Machine");
        job.nudge();
    }
    assert!(job.wait().success());
    assert_spun(front_end.finished().rows("cpu by Machine", "/Machine/*/*/*"), 0.2);
}

#[test]
fn io_that_may_not_be_read_is_missing_and_explained_and_in_the_final_total() {
    let work = Work::new(User::Ordinary);
    let front_end = work.bench.front_end(&["io_bytes", "cpu"]);
    let script = "hide write 10 100000 say ready wait";
    let mut job = Running::start(work.bench.exec(&front_end, &work.words(script)));
    assert_eq!(job.line(), "ready");
    let heard = front_end.fresh("io_bytes");
    assert!(heard.total("io_bytes").is_nan() && heard.total("cpu") > 0.0);
    assert_eq!(heard.source("process").state, SourceState::Degraded);
    assert!(heard.source("process").detail.contains("undumpable"));
    let refusal = front_end.enable("io_ops").of("io_ops").refusal.clone();
    assert!(refusal.unwrap().contains("/work:"), "there is nothing to count from");
    assert!(job.wait().success());
    assert_near(front_end.finished().total("io_bytes"), 1e6, 1e4);
}

#[test]
fn many_threads_are_all_measured_with_few_descriptors() {
    let work = Work::new(User::Ordinary);
    let front_end = work.bench.front_end(&["io_bytes by Machine", "active_threads"]);
    let script = "thread [ write 1 10 say . wait ] ".repeat(200) + "join";
    let limited = r#"ulimit -n 40 && exec ./paradynd exec --connect ./test.sock -- "$@""#;
    let words = [vec!["sh", "-c", limited, "sh"], work.words(&script)].concat();
    let mut job = Running::start(work.bench.command(&words));
    assert!((0..200).all(|_| job.line() == "."));
    let heard = front_end.fresh("active_threads");
    assert_eq!(heard.total("active_threads"), 201.0);
    let row = |n| heard.rows("io_bytes by Machine", &format!("/Machine/*/*/thread-{n}"));
    assert!((1..=200).all(|n| row(n) == 12.0));
    assert!(job.wait().success());
}
