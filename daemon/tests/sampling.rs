//! Sampled CPU time against what real programs know of themselves.

mod common;

use common::{Bench, Heard, Running, User, printed};
use paradyn_model::Nanos;
use paradyn_model::batch::SourceState;
use rustix::process::{Pid, Signal, kill_process};

const BY_CODE: &str = "cpu by Code";
const BY_CALLS: &str = "cpu by Calls";
const INCLUSIVE: &str = "cpu_inclusive by Code";
const UNKNOWN: &str = "/Code/[unknown]";
const HEAVY: &str = "cpu@/Code/*/heavy";

fn bench() -> (Bench, String) {
    let bench = Bench::new(User::Ordinary);
    let program = bench.compile("sampled", &["-O2", "-g"]);
    (bench, program)
}

/// Samples are lost while the daemon has no CPU, and none are taken while a virtual machine has none.
/// The daemon says so, as `[unknown]`, and such a run cannot show where time went. A daemon that loses
/// samples by its own fault fails every attempt.
fn undisturbed(most_unknown: f64, attempt: impl Fn() -> (Heard, String)) -> (Heard, String) {
    let mut unknown = Vec::new();
    for (heard, output) in std::iter::repeat_with(attempt).take(8) {
        let share = heard.rows(BY_CODE, UNKNOWN) / heard.total(BY_CODE);
        if share < most_unknown {
            return (heard, output);
        }
        unknown.push(share);
    }
    panic!("the shares of time that samples missed were {unknown:?}")
}

fn measure(bench: &Bench, pairs: &[&str], words: &[&str]) -> (Heard, String) {
    undisturbed(0.04, || {
        let front_end = bench.front_end(&[&[BY_CODE], pairs].concat());
        // Short tasks lose part of a period on each CPU.
        front_end.tune("sample_rate", 997.0);
        let output = bench.run(&front_end, words);
        (front_end.finished(), output)
    })
}

#[track_caller]
fn assert_close(measured: f64, expected: f64) {
    assert!((measured / expected - 1.0).abs() < 0.15, "{measured} s instead of {expected} s");
}

/// The time of the nodes of the call tree that end with `calls`.
fn calls_ending(heard: &Heard, calls: &str) -> f64 {
    let rows = heard.of(BY_CALLS).rows.iter();
    rows.filter(|(path, _)| path.ends_with(calls)).map(|(_, seconds)| seconds).sum()
}

fn perf_descriptors(pid: u32) -> usize {
    let descriptors = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    let targets = descriptors.flat_map(|descriptor| std::fs::read_link(descriptor.path()));
    targets.filter(|target| target.as_os_str() == "anon_inode:[perf_event]").count()
}

#[test]
fn time_goes_to_binary_function_and_line() {
    let (bench, program) = bench();
    let by_machine = "cpu by Machine@/Code/sampled/light";
    let elsewhere = "cpu@/Code/*/heavy,/Machine/*/other:*";
    let pairs = [HEAVY, by_machine, elsewhere, "samples", "samples_lost"];
    let (heard, output) = measure(&bench, &pairs, &[&program, "calls"]);
    let (heavy, light) = (printed(&output, "heavy"), printed(&output, "light"));
    let source = include_str!("programs/sampled.c");
    let line = source.lines().position(|line| line.ends_with("@heavy")).unwrap() + 1;

    assert_close(heard.rows(BY_CODE, "/Code/sampled"), heavy + light);
    assert_close(heard.rows(BY_CODE, "/Code/sampled/heavy"), heavy);
    assert_close(heard.rows(BY_CODE, &format!("/Code/sampled/heavy/sampled.c:{line}")), heavy);
    assert_close(heard.total(HEAVY), heavy);
    assert_close(heard.rows(by_machine, "/Machine/*/sampled:*/thread-0"), light);
    assert_eq!(heard.total(elsewhere), 0.0);
    assert_close(heard.total("samples") / 997.0, heavy + light);
    assert!(heard.total("samples_lost") < 0.1 * heard.total("samples"));
}

#[test]
fn code_outside_the_focus_is_announced_all_the_same() {
    let (bench, program) = bench();
    let front_end = bench.front_end(&["cpu@/Code/*/haevy"]);
    bench.run(&front_end, &[&program, "calls"]);
    assert_eq!(front_end.finished().paths("/Code/*/heavy"), ["/Code/sampled/heavy"]);
}

#[test]
fn callers_count_once_despite_recursion() {
    let (bench, program) = bench();
    let below = "cpu_inclusive@/Code/*/recurse";
    let pairs = [INCLUSIVE, BY_CALLS, below, "cpu_inclusive", "cpu"];
    let (heard, output) = measure(&bench, &pairs, &[&program, "calls"]);
    let (heavy, light) = (printed(&output, "heavy"), printed(&output, "light"));

    assert_close(heard.total(below) / heard.rows(INCLUSIVE, "/Code/*/heavy"), 1.0);
    assert_close(heard.rows(INCLUSIVE, "/Code/sampled/recurse"), heavy);
    assert_close(heard.rows(INCLUSIVE, "/Code/sampled/main"), heavy + light);
    assert_eq!(heard.total("cpu_inclusive"), heard.total("cpu"));
    let recursion = "/recurse (sampled)".repeat(4);
    assert_close(
        calls_ending(&heard, &format!("/main (sampled){recursion}/heavy (sampled)")),
        heavy,
    );
    assert_close(calls_ending(&heard, "/main (sampled)/light (sampled)"), light);
    assert_close(heard.rows(BY_CALLS, "/Calls/_start (sampled)"), heavy + light);
}

#[test]
fn kernel_time_stays_apart_and_the_rows_add_up_to_the_exact_total() {
    let (bench, program) = bench();
    let kernel = "cpu by Machine@/Code/[kernel]";
    let pairs = [BY_CALLS, kernel, "cpu", "cpu_system"];
    let (heard, output) = measure(&bench, &pairs, &[&program, "kernel"]);
    let unseen = heard.rows(BY_CODE, "/Code/[kernel]") + heard.rows(BY_CODE, UNKNOWN);

    assert_eq!(heard.total(BY_CODE), heard.total("cpu"));
    assert_close(heard.rows(BY_CODE, "/Code/*"), heard.total("cpu"));
    assert_close(heard.rows(BY_CALLS, "/Calls/*"), heard.total("cpu"));
    assert_close(heard.rows(BY_CODE, "/Code/sampled"), printed(&output, "heavy"));
    assert_close(unseen, printed(&output, "kernel"));
    // The kernel's own split of user and system time is coarse.
    assert!(heard.total(kernel) > unseen / 2.0 && heard.total(kernel) <= heard.total("cpu_system"));
    assert!(heard.rows(kernel, "/Machine/*/sampled:*/thread-0") > unseen / 2.0);
}

#[test]
fn stacks_that_are_too_deep_or_too_large_are_marked() {
    let (bench, program) = bench();
    let (heard, output) = measure(&bench, &[BY_CALLS, INCLUSIVE], &[&program, "deep"]);
    let (heavy, light) = (printed(&output, "heavy"), printed(&output, "light"));
    assert_close(heard.rows(BY_CALLS, "/Calls/[truncated]/recurse (sampled)"), heavy);
    assert_close(heard.rows(BY_CALLS, "/Calls/[truncated]/roomy (sampled)/light (sampled)"), light);
    assert_close(heard.rows(INCLUSIVE, "/Code/[truncated]"), light);
}

#[test]
fn short_threads_forks_and_execs_are_sampled() {
    let (bench, program) = bench();
    let helper = bench.path("helper");
    std::fs::rename(program, &helper).unwrap();
    let program = bench.compile("sampled", &["-O1", "-no-pie"]);
    let by_machine = "cpu by Machine@/Code/helper";
    let words = [&program, "family", helper.to_str().unwrap()];
    let (heard, output) = measure(&bench, &[by_machine], &words);
    assert_close(heard.rows(BY_CODE, "/Code/sampled/light"), printed(&output, "light"));
    assert_close(heard.rows(BY_CODE, "/Code/helper/heavy"), printed(&output, "heavy"));
    assert_close(heard.rows(by_machine, "/Machine/*/helper:*"), printed(&output, "heavy"));
}

#[test]
fn libraries_loaded_at_one_address_in_turn_are_told_apart() {
    let bench = Bench::new(User::Ordinary);
    for name in ["first.so", "second.so"] {
        let library = bench.compile("sampled", &["-O2", "-shared", "-fPIC"]);
        std::fs::rename(library, bench.path(name)).unwrap();
    }
    let program = bench.compile("sampled", &["-O2"]);
    let words = [&program, "plugins", "./first.so", "./second.so"];
    let (heard, output) = measure(&bench, &[], &words);
    assert_close(heard.rows(BY_CODE, "/Code/first.so/heavy"), printed(&output, "heavy"));
    assert_close(heard.rows(BY_CODE, "/Code/second.so/light"), printed(&output, "light"));
}

#[test]
fn an_enable_among_many_threads_samples_each_once() {
    let (bench, program) = bench();
    let (heard, output) = undisturbed(0.12, || {
        let mut program = Running::start(bench.command(&[&program, "crowd"]));
        program.line();
        let front_end = bench.front_end(&[]);
        front_end.tune("sample_rate", 997.0);
        let _daemon = bench.attach(&front_end, program.pid());
        front_end.begun();
        front_end.enable(BY_CODE);
        program.nudge();
        let output = (0..32).map(|_| program.line()).collect::<Vec<_>>().join("\n");
        (front_end.release(BY_CODE), output)
    });
    // Threads that beget each other within microseconds can outrun a daemon that is short of CPU.
    let unseen = heard.rows(BY_CODE, UNKNOWN) + heard.rows(BY_CODE, "/Code/[kernel]");
    for name in ["heavy", "light"] {
        let (seen, spent) =
            (heard.rows(BY_CODE, &format!("/Code/*/{name}")), printed(&output, name));
        assert_close(spent.clamp(seen, seen + unseen), spent);
    }
}

#[test]
fn events_are_open_only_while_needed_and_follow_the_tunables() {
    let (bench, program) = bench();
    let mut program = Running::start(bench.command(&[&program]));
    program.line();
    let front_end = bench.front_end(&["cpu", "cpu_inclusive", "samples"]);
    let daemon = bench.attach(&front_end, program.pid());
    front_end.begun();
    assert_eq!(perf_descriptors(daemon.pid()), 0);

    front_end.enable(HEAVY);
    assert_ne!(perf_descriptors(daemon.pid()), 0);
    let (mut seconds, mut samples) = (0.0, 0.0);
    for rate in [199.0, 1500.0] {
        front_end.tune("sample_rate", rate);
        front_end.fresh(HEAVY);
        program.nudge();
        let spent = printed(&program.line(), "heavy");
        let heard = front_end.fresh(HEAVY);
        assert_close(heard.total(HEAVY) - seconds, spent);
        assert_close((heard.total("samples") - samples) / rate, spent);
        (seconds, samples) = (heard.total(HEAVY), heard.total("samples"));
    }
    front_end.release(HEAVY);
    assert_eq!(perf_descriptors(daemon.pid()), 0);
}

#[test]
fn rings_are_drained_between_distant_readings() {
    let (bench, program) = bench();
    let (heard, output) = undisturbed(0.04, || {
        let front_end = bench.front_end(&[]);
        for pair in [BY_CODE, INCLUSIVE] {
            front_end.enable_every(pair, Nanos::from_millis(60_000));
        }
        let output = bench.run(&front_end, &[&program, "calls"]);
        (front_end.finished(), output)
    });
    let expected = printed(&output, "heavy") + printed(&output, "light");
    assert_close(heard.rows(INCLUSIVE, "/Code/*/main"), expected);
}

#[test]
fn samples_lost_while_the_daemon_is_stopped_show_as_unknown() {
    let (bench, program) = bench();
    let mut program = Running::start(bench.command(&[&program]));
    program.line();
    let front_end = bench.front_end(&[BY_CALLS, "samples_lost"]);
    front_end.tune("sample_rate", 5000.0);
    front_end.tune("stack_bytes", 60_000.0);
    let daemon = bench.attach(&front_end, program.pid());
    front_end.begun();
    front_end.fresh(BY_CALLS);
    let signal = |signal| kill_process(Pid::from_child(&daemon.child), signal).unwrap();
    signal(Signal::STOP);
    program.nudge();
    program.line();
    signal(Signal::CONT);

    // The kernel tells of a loss with the next sample on the same CPU.
    while front_end.fresh(BY_CALLS).total("samples_lost") == 0.0 {
        program.nudge();
        program.line();
    }
    let heard = front_end.fresh(BY_CALLS);
    assert!(heard.rows(BY_CALLS, "/Calls/[unknown]") > 0.15);
    assert_close(heard.rows(BY_CALLS, "/Calls/*"), heard.total(BY_CALLS));
    assert_eq!(heard.source("sampler").state, SourceState::Degraded);
}

#[test]
fn where_perf_events_are_denied_the_pair_is_refused_with_the_fix() {
    let (bench, program) = bench();
    let (denier, daemon) = (bench.compile("without_perf", &[]), bench.path("paradynd"));
    let front_end = bench.front_end(&[BY_CODE, "cpu"]);
    let (daemon, socket) = (daemon.to_str().unwrap(), front_end.socket());
    let words = [&denier, daemon, "exec", "--connect", socket, "--", &program, "once"];
    assert!(bench.command(&words).output().unwrap().status.success());
    let heard = front_end.finished();
    let reason = heard.of(BY_CODE).refusal.as_deref().unwrap();
    assert!(reason.contains("denied") && reason.contains("perf_event_open"), "{reason}");
    assert_eq!(heard.source("sampler").state, SourceState::Unavailable);
    assert!(heard.total("cpu") >= 0.05);
}
