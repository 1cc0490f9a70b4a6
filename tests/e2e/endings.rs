//! However a run ends, the program is unharmed and what was measured is kept.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::Signal;

use crate::support::{Sandbox, assert_has, eventually, finish, is_running, signal};
use crate::{has_total, with_steps};

#[test]
fn stdin_stdout_and_the_exit_status_are_the_programs() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.fe("run -o a -- sh -c 'tr a-z A-Z; exit 42'");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut run = command.spawn().unwrap();
    run.stdin.take().unwrap().write_all(b"quiet\n").unwrap();
    let output = run.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(42), &b"QUIET\n"[..]));
    assert_eq!(sandbox.json("report --from a")["exit_status"], 42);
}

#[test]
fn a_signal_ends_the_run_as_it_would_the_program_and_the_archive_is_whole() {
    let sandbox = with_steps(Sandbox::new());
    let mut run = sandbox.live("run -o a -- ./steps until done");
    sandbox.until("show cpu", has_total(0.1));
    signal(run.pid(), Signal::TERM);
    assert_eq!(run.wait().signal(), Some(15));
    assert_eq!(sandbox.json("report --from a")["complete"], true);
}

#[test]
fn the_program_finishes_after_the_front_end_is_killed() {
    let sandbox = with_steps(Sandbox::new());
    let mut run = sandbox.live("run -o a -- ./steps until done say finished exit 3");
    let saved = sandbox.until("show cpu --from a", has_total(0.2))["total"].as_f64().unwrap();
    let status = sandbox.json("status");
    signal(status["pid"].clone(), Signal::KILL);
    eventually("the front end's end", || (!is_running(&status["pid"])).then_some(()));
    sandbox.touch("done");

    assert_eq!((run.wait().code(), run.stdout().as_str()), (Some(3), "finished\n"));
    assert!(!is_running(&status["daemons"][0]["pid"]));
    assert_has(&run.stderr(), &["front end died", "Incomplete"]);
    assert_eq!(sandbox.json("report --from a")["complete"], false);
    assert!(sandbox.total("cpu --from a") >= saved);
    // The dead front end's name is free again.
    sandbox.text("run --name steps -- ./steps");
}

#[test]
fn the_program_finishes_after_the_daemon_is_killed() {
    let sandbox = with_steps(Sandbox::new());
    let mut run = sandbox.live("run -o a -- ./steps until done exit 4");
    sandbox.until("show cpu", has_total(0.1));
    signal(sandbox.json("status")["daemons"][0]["pid"].clone(), Signal::KILL);
    let is_missing =
        |shown: &serde_json::Value| shown["buckets"].to_string().ends_with("null,null]");
    sandbox.until("show cpu", is_missing);
    sandbox.touch("done");

    assert_eq!(run.wait().code(), Some(4));
    let report = sandbox.json("report --from a");
    assert_eq!((&report["complete"], &report["lost"][0]["state"]), (&false.into(), &"lost".into()));
    assert_has(&run.stderr(), &["was lost at"]);
}

#[test]
fn the_job_is_measured_to_its_end_after_run_itself_is_killed() {
    let sandbox = with_steps(Sandbox::new());
    let mut run = sandbox.live("run -o a -- ./steps until done spin 0.5 say finished");
    sandbox.until("show cpu", has_total(0.1));
    let front_end = sandbox.json("status")["pid"].clone();
    signal(run.pid(), Signal::KILL);
    run.wait();
    sandbox.touch("done");

    eventually("the front end's end", || (!is_running(&front_end)).then_some(()));
    assert_eq!(run.stdout(), "finished\n");
    assert!(sandbox.total("cpu --from a") > 0.3);
}

#[test]
fn stop_closes_the_archive_and_leaves_the_program_running() {
    let sandbox = with_steps(Sandbox::new());
    let mut run = sandbox.live("run -o a -- ./steps until done say finished");
    let so_far = sandbox.until("show cpu", has_total(0.1))["total"].as_f64().unwrap();
    assert_eq!(sandbox.json("stop")["complete"], true);
    assert!(sandbox.total("cpu --from a") >= so_far);
    assert_has(&sandbox.error("status"), &["no front end"]);

    sandbox.touch("done");
    assert!(run.wait().success());
    assert_eq!(run.stdout(), "finished\n");
    assert_has(&run.stderr(), &["before the command's end"]);
}

#[test]
fn a_follower_gets_its_last_frame_from_the_archive() {
    let sandbox = with_steps(Sandbox::new());
    let mut run = sandbox.live("run -o a -- ./steps until done");
    let mut follower = sandbox.start("follow", sandbox.fe("show cpu --follow --json"));
    eventually("a frame", || follower.stdout().ends_with('\n').then_some(()));
    sandbox.touch("done");
    assert!(run.wait().success() && follower.wait().success(), "{}", follower.stderr());
    let last: serde_json::Value =
        serde_json::from_str(follower.stdout().lines().last().unwrap()).unwrap();
    assert_eq!(last["total"], sandbox.json("show cpu --from a")["total"]);
}

#[test]
fn a_run_whose_archive_was_deleted_is_saved_elsewhere() {
    let sandbox = with_steps(Sandbox::new());
    fs::create_dir(sandbox.path("tmp")).unwrap();
    let mut command = sandbox.fe("run -o a -- sh -c 'rm a; ./steps spin 0.2'");
    command.env("TMPDIR", sandbox.path("tmp"));
    let mut run = sandbox.start("run", command);
    assert!(run.wait().success());

    let rescued = fs::read_dir(sandbox.path("tmp")).unwrap().next().unwrap().unwrap().path();
    assert_has(&run.stderr(), &["had to go elsewhere", rescued.to_str().unwrap()]);
    assert!(sandbox.total(&format!("cpu --from {}", rescued.display())) >= 0.2);
}

#[test]
fn a_job_that_works_on_after_a_batch_systems_signal_is_measured_to_its_end() {
    let sandbox = with_steps(Sandbox::new());
    let mut run = sandbox.live("run -o a -- ./steps until done spin 0.5");
    sandbox.until("show cpu", has_total(0.1));
    let status = sandbox.json("status");
    signal(status["pid"].clone(), Signal::TERM);
    signal(status["daemons"][0]["pid"].clone(), Signal::TERM);
    sandbox.touch("done");
    assert!(run.wait().success());
    assert_eq!(sandbox.json("report --from a")["exit_status"], 0);
    assert!(sandbox.total("cpu --from a") >= 0.6);
}

#[test]
fn a_closed_terminal_ends_serve_in_order() {
    let sandbox = Sandbox::new();
    // The test itself may run under nohup.
    let mut command = sandbox.command("env");
    command
        .arg("--default-signal=HUP")
        .arg(sandbox.binary("paradyn-fe"))
        .args(["serve", "-o", "a"]);
    let mut serve = sandbox.start("serve", command);
    sandbox.until("phase start last", |_| true);
    signal(serve.pid(), Signal::HUP);
    assert!(serve.wait().success());
    let saved = sandbox.json("status --from a");
    assert_eq!((&saved["complete"], &saved["phase"]), (&true.into(), &"last".into()));
}

#[test]
fn force_keeps_the_old_file_if_the_program_cannot_start_and_never_takes_a_live_runs() {
    let sandbox = Sandbox::new();
    sandbox.compile("cc", "tests/e2e/programs/steps.c", &["-Wl,--dynamic-linker=/no/such/loader"]);
    fs::write(sandbox.path("old"), "precious").unwrap();
    assert_has(&sandbox.error("run --force -o old -- ./steps"), &["cannot run"]);
    assert_eq!(fs::read(sandbox.path("old")).unwrap(), b"precious");
    sandbox.error("run -o new -- ./steps");
    assert!(!sandbox.path("new").exists());

    let sandbox = with_steps(sandbox);
    let _run = sandbox.live("run -o a -- ./steps until done");
    assert_has(&sandbox.error("run --force -o a -- true"), &["being written by the run `steps`"]);
}

#[test]
fn a_file_size_limit_is_an_error_that_names_the_archive() {
    let sandbox = Sandbox::new();
    let mut shell = sandbox.command("sh");
    shell
        .args(["-c", "ulimit -f 8; exec \"$0\" run -o a -- true"])
        .arg(sandbox.binary("paradyn-fe"));
    assert_has(&String::from_utf8(finish(&mut shell).stderr).unwrap(), &["cannot write"]);
    assert!(!sandbox.path("a").exists() && !sandbox.path("a-journal").exists());
}

#[test]
fn the_tests_own_wait_for_a_command_has_a_limit() {
    let sandbox = Sandbox::new();
    for script in ["sleep 60; :", "sleep 5 &"] {
        let limit = std::time::Duration::from_millis(50);
        let output =
            crate::support::finish_within(limit, sandbox.command("sh").args(["-c", script]));
        assert!(output.is_none(), "{script}");
    }
}
