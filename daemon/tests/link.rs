//! The daemon keeps to its contract with the front end.

mod common;

use std::process::Command;

use common::{Bench, Running, User, eventually, signal};
use paradyn_launch::Check;
use paradyn_model::Nanos;
use paradyn_model::batch::{Order, SourceState};

const HOUR: Nanos = Nanos::from_millis(3_600_000);

fn idle_program(bench: &Bench) -> Running {
    let mut program = Running::start(bench.command(&["sh", "-c", "echo up; read x; exit 0"]));
    assert_eq!(program.line(), "up");
    program
}

/// How many of the files of process `pid` the `daemon` has open.
fn files_held(daemon: u32, pid: u32) -> usize {
    let open = std::fs::read_dir(format!("/proc/{daemon}/fd")).unwrap().flatten();
    let open = open.filter_map(|entry| std::fs::read_link(entry.path()).ok());
    open.filter(|path| path.starts_with(format!("/proc/{pid}")) && path.ends_with("io")).count()
}

#[test]
fn with_nothing_enabled_it_announces_the_job_and_keeps_beating_and_probing() {
    let bench = Bench::new(User::Ordinary);
    let (front_end, program) = (bench.front_end(&[]), idle_program(&bench));
    let daemon = bench.attach(&front_end, program.pid());
    let heard = front_end.wait_for("time passes", |heard| heard.batches > 2 && heard.probes > 1);
    let hello = heard.hello.as_ref().unwrap();
    assert_eq!(hello.pid, daemon.pid());
    assert!(
        ["cpu", "rss", "daemon_rss"]
            .iter()
            .all(|name| hello.metrics.iter().any(|m| m.name == *name))
    );
    assert_eq!(
        heard.paths("/Machine/*/*/*"),
        [format!("/Machine/{}/sh:{}/thread-0", hello.host, program.pid())]
    );
    assert_eq!(heard.source("process").state, SourceState::Idle);
}

#[test]
fn a_source_holds_files_only_from_an_enable_to_the_last_release() {
    let bench = Bench::new(User::Ordinary);
    let (front_end, program) = (bench.front_end(&["cpu"]), idle_program(&bench));
    let daemon = bench.attach(&front_end, program.pid());
    front_end.fresh("cpu");
    assert_eq!(files_held(daemon.pid(), program.pid()), 0);
    assert_eq!(front_end.enable("io_ops").source("process").state, SourceState::Active);
    front_end.fresh("io_ops");
    assert_eq!(files_held(daemon.pid(), program.pid()), 1);
    front_end.release("io_ops");
    assert_eq!(front_end.release("cpu").source("process").state, SourceState::Idle);
    assert_eq!(files_held(daemon.pid(), program.pid()), 0);
}

#[test]
fn each_collection_is_read_at_its_own_period_and_all_at_a_phase_start() {
    let bench = Bench::new(User::Ordinary);
    let (front_end, program) = (bench.front_end(&["cpu"]), idle_program(&bench));
    front_end.enable_every("rss", HOUR);
    let _daemon = bench.attach(&front_end, program.pid());
    let heard = front_end.wait_for("ticks pass", |heard| heard.of("cpu").readings.len() >= 5);
    assert_eq!(heard.of("rss").readings, []);
    // However late a reading is, the next waits for the next multiple of the period.
    let ticks = heard.of("cpu").readings.iter().map(|(time, _)| time.0 / 100_000_000);
    assert!(ticks.is_sorted_by(|a, b| a < b));

    let before = front_end.now();
    front_end.order(Order::ReadNow);
    let heard = front_end.wait_for("rss is read", |heard| heard.of("rss").readings.len() == 1);
    let (time, level) = heard.of("rss").readings[0];
    assert!(
        level > 0.0
            && before.secs() - 1.0 < time.secs()
            && time.secs() < front_end.now().secs() + 1.0
    );
}

#[test]
fn a_pair_that_makes_no_sense_is_refused_and_the_rest_go_on() {
    let bench = Bench::new(User::Ordinary);
    let front_end =
        bench.front_end(&["rss@/Code/*/main", "cpux", "daemon_cpu", "daemon_rss by Machine"]);
    bench.run(&front_end, &["true"]);
    let heard = front_end.finished();
    assert!(heard.of("rss@/Code/*/main").refusal.as_ref().unwrap().contains("no meaning"));
    assert!(heard.of("cpux").refusal.as_ref().unwrap().contains("`cpu`"));
    assert!(heard.total("daemon_cpu") > 0.0);
    assert!(heard.rows("daemon_rss by Machine", "/Machine/*") > 1e6);
}

#[test]
fn an_order_to_leave_and_a_signal_each_give_a_last_reading() {
    for way in [None, Some(libc::SIGTERM), Some(libc::SIGINT)] {
        let bench = Bench::new(User::Ordinary);
        let (front_end, mut program) = (bench.front_end(&[]), idle_program(&bench));
        front_end.enable_every("active_threads", HOUR);
        let mut daemon = bench.attach(&front_end, program.pid());
        front_end.begun();
        way.map_or_else(|| front_end.order(Order::Leave), |way| signal(daemon.pid() as i32, way));
        assert_eq!(front_end.finished().total("active_threads"), 1.0);
        assert!(daemon.wait().success() && program.wait().success());
    }
}

#[test]
fn a_hangup_ends_a_daemon_started_by_hand_unless_it_was_ignored() {
    for (action, stays) in [("--default-signal=HUP", false), ("--ignore-signal=HUP", true)] {
        let bench = Bench::new(User::Ordinary);
        let (front_end, mut program) = (bench.front_end(&["cpu"]), idle_program(&bench));
        let pid = program.pid().to_string();
        let words = ["env", action, "./paradynd", "--connect", "./test.sock", "--pid", &pid];
        let mut daemon = Running::start(bench.command(&words));
        front_end.begun();
        signal(daemon.pid() as i32, libc::SIGHUP);
        if stays {
            assert!(!front_end.fresh("cpu").has_left && program.wait().success());
        }
        assert!(front_end.finished().has_left && daemon.wait().success());
    }
}

#[test]
fn a_supervised_daemon_stays_with_its_job_through_a_batch_systems_signals() {
    let bench = Bench::new(User::Ordinary);
    let (front_end, program) = (bench.front_end(&["cpu"]), bench.compile("work", &[]));
    let mut job = Running::start(bench.exec(&front_end, &[&program, "wait", "spin", "200"]));
    let daemon = front_end.begun().hello.unwrap().pid;
    for sent in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP, libc::SIGUSR1, libc::SIGXCPU] {
        signal(daemon as i32, sent);
    }
    front_end.fresh("cpu");
    assert!(job.wait().success());
    assert!(front_end.finished().total("cpu") >= 0.2);
}

#[test]
fn a_daemon_started_by_hand_waits_for_a_front_end_and_joins_the_next_afresh() {
    let bench = Bench::new(User::Ordinary);
    let mut program = idle_program(&bench);
    let pid = program.pid().to_string();
    let mut daemon = Running::start(bench.paradynd(&["--connect", "./test.sock", "--pid", &pid]));
    let first = bench.front_end(&["cpu"]).fresh("cpu");
    let front_end = bench.front_end(&["active_processes"]);
    let second = front_end.fresh("active_processes");
    assert_ne!(
        first.hello.as_ref().unwrap().incarnation,
        second.hello.as_ref().unwrap().incarnation
    );
    assert_eq!(first.paths("/Machine/*/*/*"), second.paths("/Machine/*/*/*"));
    assert!(program.wait().success() && daemon.wait().success());
    assert_eq!(front_end.finished().total("active_processes"), 1.0);
}

#[test]
fn a_stopped_front_end_loses_nothing_of_a_total() {
    let bench = Bench::new(User::Ordinary);
    let (front_end, program) = (bench.front_end(&["cpu"]), bench.compile("work", &[]));
    let words = [&program, "wait", "spin", "500", "say", "spun", "wait"];
    let mut job = Running::start(bench.exec(&front_end, &words));
    front_end.begun();
    front_end.frozen(|| {
        job.nudge();
        assert_eq!(job.line(), "spun");
    });
    assert!(job.wait().success());
    assert!((0.5..0.6).contains(&front_end.finished().total("cpu")));
}

#[test]
fn a_second_daemon_refuses_what_another_measures_for_the_same_front_end() {
    let bench = Bench::new(User::Ordinary);
    let script = "echo $$; sh -c 'echo $$; sh -c \"echo \\$\\$; read x\"; true'; true";
    let mut program = Running::start(bench.command(&["sh", "-c", script]));
    let family = [(); 3].map(|()| program.line());
    let front_end = bench.front_end(&["active_processes"]);
    let mut first = bench.attach(&front_end, family[1].parse().unwrap());
    front_end.begun();
    for pid in &family {
        let output = bench.paradynd(&["--connect", "./test.sock", "--pid", pid]).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(said.contains(&format!("already measures process {}", family[1])), "{said}");
    }
    assert_eq!(front_end.fresh("active_processes").total("active_processes"), 2.0);

    // Its socket is in the same folder.
    let another = bench.front_end(&["active_processes"]);
    let mut second = bench.attach(&another, program.pid());
    assert_eq!(another.fresh("active_processes").total("active_processes"), 3.0);
    assert!(program.wait().success() && first.wait().success() && second.wait().success());
}

#[test]
fn a_bad_pid_is_refused_with_the_reason() {
    let bench = Bench::new(User::Ordinary);
    let refusal = |pid: &str| {
        let output = bench.paradynd(&["--connect", "./test.sock", "--pid", pid]).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(refusal("99999999").contains("there is no process 99999999"));
    if rustix::process::geteuid().is_root() {
        assert!(refusal(&std::process::id().to_string()).contains("belongs to user 0"));
    }
}

/// The library looks for the daemon in PATH, so this test runs itself again with that set.
#[test]
fn the_launcher_finds_the_daemon_in_path_to_probe_and_to_attach() {
    let built = std::path::Path::new(env!("CARGO_BIN_EXE_paradynd"));
    if paradyn_launch::find_daemon().ok().as_deref() != Some(built) {
        assert!(std::env::var_os("IS_RERUN").is_none(), "the daemon was not found");
        let path =
            format!("{}:{}", built.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.arg("the_launcher_finds").env("PATH", path).env("IS_RERUN", "1");
        let output = again.output().unwrap();
        return assert!(output.status.success(), "{output:?}");
    }
    let checks = paradyn_launch::probe(&Default::default()).unwrap();
    assert!(checks.iter().any(|check| check.name == "process accounting" && check.ok));
    assert!(checks.iter().all(|Check { ok, fix, .. }| *ok || fix.is_some()));

    let bench = Bench::new(User::Invoking);
    let front_end = bench.front_end(&["active_processes"]);
    let mut programs = [idle_program(&bench), idle_program(&bench)];
    let pids = [programs[0].pid(), programs[1].pid(), programs[0].pid()];
    let mut daemon = paradyn_launch::attach(&pids, front_end.socket().as_ref()).unwrap();
    for (program, count) in programs.iter_mut().zip([2.0, 1.0]) {
        assert_eq!(front_end.fresh("active_processes").total("active_processes"), count);
        assert!(program.wait().success());
    }
    eventually("the daemon leaves", || daemon.try_wait().unwrap().is_some());
    assert!(daemon.wait().unwrap().success());
}
