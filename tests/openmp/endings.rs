//! Processes that end between two readings, or badly, and a daemon that does.

use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;

use crate::program::{Program, RUNTIMES, assert_count};
use crate::support::{assert_has, eventually, finish, is_running, signal};

#[test]
fn processes_that_live_between_two_readings_are_counted_under_their_own_names() {
    for compiler in RUNTIMES {
        let mut app = Program::build(compiler, "brief.c");
        app.run("--no-consult -e region_calls -- sh -c 'for n in 1 2 3 4 5 6; do ./app; done; :'");
        assert_count(app.saved(&format!("region_calls {}", app.region("brief"))), 150.0);
        assert_count(app.saved("region_calls /Machine/*/app:*/thread-0"), 150.0);
    }
}

#[test]
fn a_killed_process_leaves_its_counts() {
    for compiler in RUNTIMES {
        let app = Program::build(compiler, "brief.c");
        let status = finish(&mut app.launcher("-- ./app kill")).status;
        assert_eq!(status.signal(), Some(Signal::KILL.as_raw()));
        assert_count(app.saved("region_calls"), 25.0);
    }
}

#[test]
fn a_region_that_never_ends_counts_until_its_process_does() {
    for compiler in RUNTIMES {
        let mut app = Program::build(compiler, "brief.c");
        app.run("--no-consult -e region_time -- sh -c './app inside; sleep 2'");
        let measured = app.saved(&format!("region_time {}", app.region("last")));
        let lasted = app.own("last");
        assert!((lasted * 0.9..lasted + 1.0).contains(&measured), "{measured} s of {lasted} s");
    }
}

#[test]
fn the_program_outlives_a_killed_daemon_and_what_was_read_is_kept() {
    for compiler in RUNTIMES {
        let app = Program::build(compiler, "held.c");
        let mut run = app.start("run", app.launcher("-- ./app"));
        app.until("show sync_wait", |shown| shown["total"].as_f64() > Some(0.2));
        let daemon = app.json("status")["daemons"][0]["pid"].clone();
        signal(daemon.clone(), Signal::KILL);
        eventually("the daemon's end", || (!is_running(&daemon)).then_some(()));
        app.touch("release");
        app.touch("end");
        assert_eq!(run.wait().code(), Some(7));
        assert_has(&run.stdout(), &["done 402."]);
        assert!(app.saved("sync_wait") > 0.2);
    }
}
