//! `io_wait` against what real programs know of themselves.

mod common;

use common::{Bench, Heard, Running, User, printed};
use paradyn_model::Nanos;
use paradyn_model::batch::SourceState;

const BY_CODE: &str = "io_wait by Code";
const BY_CALLS: &str = "io_wait by Calls";
const BY_MACHINE: &str = "io_wait by Machine";

fn measure(flags: &[&str], pairs: &[&str], mode: &str) -> (Heard, String) {
    let bench = Bench::new(User::Ordinary);
    let (program, front_end) = (bench.compile("waiting", flags), bench.front_end(pairs));
    let output = bench.run(&front_end, &[&program, mode]);
    (front_end.finished(), output)
}

#[track_caller]
fn assert_within(share: f64, measured: f64, expected: f64) {
    assert!((measured / expected - 1.0).abs() < share, "{measured} s instead of {expected} s");
}

#[test]
fn one_long_wait_is_placed_at_the_line_that_called_the_library() {
    let source = include_str!("programs/waiting.c");
    let line = source.lines().position(|line| line.ends_with("@fgets")).unwrap() + 1;
    for flags in [["-g", "-O2"], ["-g", "-O0"], ["-g", "-static"]] {
        let focused = "io_wait@/Code/*/through_stdio";
        let (heard, output) = measure(&flags, &[BY_CODE, BY_CALLS, focused], "long");
        let expected = printed(&output, "stdio");
        let place = format!("/Code/waiting/through_stdio/waiting.c:{line}");
        assert_within(0.08, heard.rows(BY_CODE, &place), expected);
        assert_within(0.08, heard.total(focused), expected);
        let mut calls = heard.of(BY_CALLS).rows.iter();
        let call =
            calls.find(|(path, _)| path.ends_with("/main (waiting)/through_stdio (waiting)"));
        assert_within(0.08, *call.unwrap().1, expected);
    }
}

#[test]
fn many_short_waits_add_up() {
    let (heard, output) = measure(&["-O2"], &[BY_CODE], "short");
    assert_within(0.08, heard.rows(BY_CODE, "/Code/waiting/chatter"), printed(&output, "chatter"));
}

#[test]
fn a_thread_that_lives_between_two_readings_is_seen_without_perf_events() {
    let bench = Bench::new(User::Ordinary);
    let (program, denier) = (bench.compile("waiting", &[]), bench.compile("without_perf", &[]));
    let (front_end, daemon) = (bench.front_end(&[]), bench.path("paradynd"));
    front_end.enable_every(BY_MACHINE, Nanos::from_millis(60_000));
    let (daemon, socket) = (daemon.to_str().unwrap(), front_end.socket());
    let words = [&denier, daemon, "exec", "--connect", socket, "--", &program, "thread"];
    let output = String::from_utf8(bench.command(&words).output().unwrap().stdout).unwrap();
    let measured = front_end.finished().rows(BY_MACHINE, "/Machine/*/waiting:*/thread-1");
    assert_within(0.3, measured, printed(&output, "stdio"));
}

#[test]
fn sleeps_timers_futexes_and_children_are_not_io() {
    let (heard, _) = measure(&["-O2"], &["io_wait"], "idle");
    // Loading the program can wait for the disk.
    assert!(heard.total("io_wait") < 0.1, "{:?}", heard.of("io_wait"));
}

#[test]
fn a_wait_under_way_shows_while_it_lasts_and_counts_from_the_enable() {
    let bench = Bench::new(User::Ordinary);
    let mut program = Running::start(bench.command(&[&bench.compile("waiting", &["-O2"])]));
    program.line();
    let front_end = bench.front_end(&["io_wait"]);
    let _daemon = bench.attach(&front_end, program.pid());
    front_end.begun();
    front_end.wait_for("the wait shows", |heard| {
        heard.of("io_wait").readings.last().is_some_and(|(_, total)| *total > 0.5)
    });
    front_end.enable(BY_CODE);
    front_end.wait_for("it is placed", |heard| heard.rows(BY_CODE, "/Code/*/main") > 1.0);
    let heard = front_end.release(BY_CODE);
    let series = heard.of(BY_CODE);
    let enabled = series.readings.last().unwrap().0 - series.started.unwrap();
    assert_within(0.08, heard.rows(BY_CODE, "/Code/waiting/main"), enabled.secs());
}

#[test]
fn waits_that_cannot_be_read_are_missing_and_not_zero() {
    let bench = Bench::new(User::Ordinary);
    let mut program = Running::start(bench.command(&[&bench.compile("waiting", &[]), "secret"]));
    program.line();
    let front_end = bench.front_end(&["io_wait"]);
    let _daemon = bench.attach(&front_end, program.pid());
    front_end.begun();
    assert_eq!(front_end.fresh("io_wait").source("waits").state, SourceState::Degraded);
    program.wait();
    assert!(front_end.finished().of("io_wait").readings.iter().all(|(_, total)| total.is_nan()));
}
