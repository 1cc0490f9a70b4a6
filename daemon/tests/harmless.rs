//! A program under `paradynd exec` runs as it would without it, whatever happens to us.

mod common;

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use common::{Bench, FrontEnd, Running, User, eventually, has_ended, signal};
use paradyn_launch::family;

fn start() -> (Bench, FrontEnd) {
    let bench = Bench::new(User::Ordinary);
    let front_end = bench.front_end(&["cpu"]);
    (bench, front_end)
}

/// A shell that has started, and that exits with 7 after it has read a line.
fn waiting_shell(bench: &Bench, front_end: &FrontEnd) -> Running {
    let mut command = bench.exec(front_end, &["sh", "-c", "echo up; read x; echo on; exit 7"]);
    command.stderr(Stdio::piped());
    let mut job = Running::start(command);
    assert_eq!(job.line(), "up");
    job
}

/// Lets that shell end, and returns what we wrote to stderr.
fn finish(mut job: Running) -> String {
    job.nudge();
    assert_eq!((job.line().as_str(), job.wait().code()), ("on", Some(7)));
    let mut said = String::new();
    job.child.stderr.take().unwrap().read_to_string(&mut said).unwrap();
    said
}

fn daemon_of(front_end: &FrontEnd) -> u32 {
    front_end.begun().hello.unwrap().pid
}

fn stdout(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_program_inherits_what_it_would_have() {
    let bench = Bench::new(User::Ordinary);
    let [state, odd_start] = ["state", "odd_start"].map(|name| bench.compile(name, &[]));
    let limited = ["sh", "-c", r#"ulimit -Sn 100; exec "$@""#, "sh"];
    for prefix in [&limited[..], &[&odd_start]] {
        let front_end = bench.front_end(&["cpu"]);
        let ours = ["./paradynd", "exec", "--connect", front_end.socket(), "--"];
        let program = [&state, "--flag", "two words", ""];
        let alone = stdout(bench.command(&[prefix, &program].concat()));
        assert_eq!(stdout(bench.command(&[prefix, &ours, &program].concat())), alone);
        assert!(front_end.finished().total("cpu") > 0.0);
    }
}

#[test]
fn its_exit_status_and_its_fatal_signal_are_ours() {
    for (script, code, signal) in [
        ("exit 3", Some(3), None),
        ("kill -KILL $$", None, Some(libc::SIGKILL)),
        ("kill -PIPE $$", None, Some(libc::SIGPIPE)),
        ("ulimit -c 0; kill -SEGV $$", None, Some(libc::SIGSEGV)),
    ] {
        let (bench, front_end) = start();
        let status = bench.exec(&front_end, &["sh", "-c", script]).status().unwrap();
        assert_eq!((status.code(), status.signal(), status.core_dumped()), (code, signal, false));
        assert!(front_end.finished().total("cpu") > 0.0);
    }
}

#[test]
fn a_signal_reaches_it_once_whether_sent_to_us_or_to_the_group() {
    for own_group in [&[][..], &["in a group of its own"]] {
        let (bench, front_end) = start();
        let program = bench.compile("signals", &[]);
        let mut job = Running::start(bench.exec(&front_end, &[&[&*program], own_group].concat()));
        job.line();
        // Real-time signals queue, so a second copy of one would show ahead of the next.
        let (pid, first) = (job.pid() as i32, libc::SIGRTMIN());
        for (target, sent) in [
            (-pid, first),
            (pid, first + 1),
            (pid, first),
            (-pid, libc::SIGINT),
            (pid, libc::SIGUSR1),
            (pid, libc::SIGHUP),
            (pid, libc::SIGTERM),
        ] {
            signal(target, sent);
            assert_eq!(job.line(), sent.to_string());
        }
        assert!(job.wait().success());
        assert!(front_end.finished().total("cpu") > 0.0);
    }
}

#[test]
fn ctrl_c_ctrl_z_and_fg_work_at_a_terminal() {
    let (bench, front_end) = start();
    let [terminal, program] = ["terminal", "signals"].map(|name| bench.compile(name, &[]));
    let words = [&terminal, "./paradynd", "exec", "--connect", front_end.socket(), "--", &program];
    let expected = "foreground 1\ngot 2\nstopped 1\ngot 2\ngot 15\nstatus 0\n";
    assert_eq!(stdout(bench.command(&[&terminal, &program])), expected);
    assert_eq!(stdout(bench.command(&words)), expected);
}

#[test]
fn a_shell_that_suspends_itself_gives_the_terminal_up_and_gets_it_back() {
    let (bench, front_end) = start();
    let terminal = bench.compile("terminal", &["-DSUSPENDS"]);
    let shell = ["/bin/bash", "--norc", "-ic", "suspend; read line && echo $line"];
    let ours = [&terminal, "./paradynd", "exec", "--connect", front_end.socket(), "--"];
    let expected = "stopped 1\ngot 42\nstatus 0\n";
    assert_eq!(stdout(bench.command(&[&[&*terminal], &shell[..]].concat())), expected);
    assert_eq!(stdout(bench.command(&[&ours[..], &shell].concat())), expected);
}

#[test]
fn we_stop_when_it_stops_and_go_on_whoever_is_continued() {
    let (bench, front_end) = start();
    let script = "while echo $$; read x; do kill -STOP $$; done";
    let mut job = Running::start(bench.exec(&front_end, &["sh", "-c", script]));
    let (us, program) = (job.pid() as i32, job.line().parse().unwrap());
    let is_stopped =
        || std::fs::read_to_string(format!("/proc/{us}/stat")).unwrap().contains(") T ");
    for continued in [-us, program, us, program] {
        job.nudge();
        eventually("the supervisor stops", is_stopped);
        signal(continued, libc::SIGCONT);
        assert_eq!(job.line(), program.to_string());
        eventually("the supervisor goes on", || !is_stopped());
    }
    signal(program, libc::SIGSTOP);
    eventually("the supervisor stops", is_stopped);
    signal(program, libc::SIGKILL);
    assert_eq!(job.wait().signal(), Some(libc::SIGKILL));
    assert!(front_end.finished().total("cpu") > 0.0);
}

#[test]
fn the_other_ends_of_its_pipes_see_it_close_them() {
    let (bench, front_end) = start();
    let script = r#"exec ./paradynd exec --connect ./test.sock -- sh -c "$1" 5>&1"#;
    let closes = "echo up; exec >&- 5>&-; read x; exec <&- sleep 600";
    let mut job = Running::start(bench.command(&["sh", "-c", script, "sh", closes]));
    assert_eq!([job.line(), job.line()], ["up", ""]);
    let stdin = job.child.stdin.as_mut().unwrap();
    eventually("its stdin breaks", || stdin.write_all(b"\n").is_err());
    signal(job.pid() as i32, libc::SIGTERM);
    assert_eq!(job.wait().signal(), Some(libc::SIGTERM));
    assert!(front_end.finished().total("cpu") > 0.0);
}

#[test]
fn processes_that_outlive_it_are_named_and_left_running() {
    let (bench, front_end) = start();
    bench.compile("work", &[]);
    let script = "trap 'exit 0' USR1; exec 3<&0
                  for i in 1 2; do ./work say up wait say on <&3 2>&- & done; wait";
    let mut command = bench.exec(&front_end, &["sh", "-c", script]);
    command.stderr(Stdio::piped());
    let mut job = Running::start(command);
    assert_eq!([job.line(), job.line()], ["up", "up"]);
    signal(job.pid() as i32, libc::SIGUSR1);
    let mut said = String::new();
    job.child.stderr.take().unwrap().read_to_string(&mut said).unwrap();
    assert!(said.starts_with("paradynd: 2 of `work` are still running"), "{said}");
    assert_eq!(said.lines().count(), 1);
    assert!(job.wait().success());
    assert_eq!([job.line(), job.line()], ["on", "on"]);
}

#[test]
fn a_helper_that_follows_it_out_is_not_mentioned() {
    let (bench, front_end) = start();
    assert_eq!(bench.run(&front_end, &["bash", "-c", "exec 3> >(read x); echo ran"]), "ran\n");
}

#[test]
fn it_survives_the_death_of_the_daemon() {
    let (bench, front_end) = start();
    let job = waiting_shell(&bench, &front_end);
    signal(daemon_of(&front_end) as i32, libc::SIGKILL);
    assert!(finish(job).contains("measuring has stopped"));
}

#[test]
fn a_stopped_daemon_is_waited_for_only_so_long() {
    let (bench, front_end) = start();
    let job = waiting_shell(&bench, &front_end);
    let daemon = daemon_of(&front_end);
    signal(daemon as i32, libc::SIGSTOP);
    assert!(finish(job).contains("does not answer"));
    assert!(has_ended(daemon));
}

#[test]
fn it_survives_the_death_of_the_front_end_and_the_daemon_leaves_at_once() {
    let (bench, front_end) = start();
    let job = waiting_shell(&bench, &front_end);
    let daemon = daemon_of(&front_end);
    drop(front_end);
    eventually("the daemon leaves", || has_ended(daemon));
    assert!(finish(job).contains("the front end has gone"));
}

#[test]
fn a_stopped_front_end_holds_up_neither_its_start_nor_its_end_for_good() {
    let (bench, front_end) = start();
    let said = front_end.frozen(|| finish(waiting_shell(&bench, &front_end)));
    assert!(said.contains("starts without it"), "{said}");

    let (bench, front_end) = start();
    let job = waiting_shell(&bench, &front_end);
    let daemon = daemon_of(&front_end);
    assert_ne!(front_end.frozen(|| finish(job)), "");
    assert!(has_ended(daemon));
}

#[test]
fn it_survives_the_death_of_the_supervisor_and_is_measured_to_its_end() {
    let (bench, front_end) = start();
    let mut job = waiting_shell(&bench, &front_end);
    daemon_of(&front_end);
    let ours_and_its = family::children_of(job.pid());
    job.child.kill().unwrap();
    eventually("the supervisor dies", || has_ended(job.pid()));
    front_end.fresh("cpu");
    job.nudge();
    assert_eq!(job.line(), "on");
    assert!(front_end.finished().total("cpu") > 0.0);
    eventually("no process is left", || ours_and_its.iter().all(|&pid| has_ended(pid)));
}

#[test]
fn it_runs_when_there_is_no_front_end_at_the_socket() {
    let bench = Bench::new(User::Ordinary);
    let words = ["exec", "--connect", "./nothing.sock", "--", "echo", "ran"];
    let output = bench.paradynd(&words).output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(0), &b"ran\n"[..]));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot reach the front end"));
}

#[test]
fn a_child_that_we_had_before_is_neither_measured_nor_reaped() {
    let (bench, front_end) = start();
    bench.compile("work", &[]);
    let script =
        "./work nap 200 spin 300 & echo $!; exec ./paradynd exec --connect ./test.sock cat";
    let mut job = Running::start(bench.command(&["sh", "-c", script]));
    let earlier = job.line().parse().unwrap();
    eventually("the earlier child ends", || has_ended(earlier));
    front_end.fresh("cpu");
    assert_eq!(family::parent_of(earlier), Some(job.pid()));
    assert!(job.wait().success());
    let heard = front_end.finished();
    assert!(heard.total("cpu") < 0.1);
    assert_eq!(heard.paths("/Machine/*/*:*"), heard.paths("/Machine/*/cat:*"));
}

#[test]
fn a_program_that_cannot_run_gets_a_shells_status_and_a_hint() {
    let (bench, front_end) = start();
    std::fs::write(bench.path("notes"), "").unwrap();
    for (program, code, hint) in [
        ("paradynd", 127, "`./paradynd`"),
        ("sleeep", 127, "`sleep`"),
        ("./notes", 126, "chmod +x ./notes"),
    ] {
        let output =
            bench.exec(&front_end, &[program]).env("PATH", "/usr/bin:/bin").output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), said.lines().count()), (Some(code), 1));
        assert!(said.contains(hint), "{said}");
    }
}

#[test]
fn a_program_whose_loader_is_missing_fails_like_one_that_is_missing() {
    let (bench, front_end) = start();
    let program = bench.compile("state", &["-Wl,--dynamic-linker=/no/such/loader"]);
    let output = bench.exec(&front_end, &[&program]).output().unwrap();
    assert_eq!(output.status.code(), Some(127));
    assert!(String::from_utf8_lossy(&output.stderr).contains("loader"), "{output:?}");
}
