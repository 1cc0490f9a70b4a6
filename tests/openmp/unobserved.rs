//! A process that cannot be observed never shows as one that does not wait.

use std::process::Command;

use crate::program::{CLANG, Program, assert_count, source};
use crate::support::{assert_has, eventually, finish, succeed};

/// The archive must have no figure for waits or regions, and both it and the run must say why.
#[track_caller]
fn assert_explained(app: &Program, said: &str, reason: &[&str]) {
    assert_has(&said.split_whitespace().collect::<Vec<_>>().join(" "), reason);
    for metric in ["sync_wait", "region_time"] {
        let shown = app.shown(metric);
        assert!(shown["total"].is_null(), "{shown}");
        assert_has(&shown["notes"].to_string(), reason);
    }
    assert!(app.saved("cpu") > 0.0);
}

#[test]
fn a_static_program_is_named_with_the_fix() {
    let mut app = Program::build_with("gcc", "brief.c", &["-fopenmp", "-static"]);
    for command in ["./app", "sh -c './app inside; :'"] {
        let said = app.run(&format!("-- {command}"));
        assert_explained(&app, &said, &["linked statically", "Link it dynamically"]);
    }
}

#[test]
fn a_program_with_libgomp_linked_in_is_named_with_the_fix() {
    let flags =
        ["-fopenmp", "-Wl,--as-needed,-u,GOMP_parallel,-u,omp_get_thread_num", "-l:libgomp.a"];
    let mut app = Program::build_with("gcc", "brief.c", &flags);
    let said = app.run("-- ./app inside");
    assert_explained(&app, &said, &["libgomp linked in statically"]);
}

#[test]
fn the_processes_beside_a_static_one_keep_their_figures() {
    let mut app = Program::build_with("gcc", "brief.c", &["-fopenmp", "-static"]);
    app.compile("gcc", "tests/openmp/programs/brief.c", &["-fopenmp"]);
    app.run("-- sh -c './brief; ./app inside; :'");
    assert_count(app.saved("region_calls"), 25.0);
    assert_has(&app.shown("region_calls")["notes"].to_string(), &["app:", "linked statically"]);
}

#[test]
fn a_program_that_lost_its_environment_is_named_with_the_fix() {
    let mut app = Program::build("gcc", "brief.c");
    let said = app.run("-- env -i ./app inside");
    assert_explained(&app, &said, &["without the agent", "LD_PRELOAD"]);
}

#[test]
fn another_ompt_tool_keeps_the_runtime() {
    let mut app = Program::build(CLANG, "brief.c");
    succeed(
        app.command(CLANG).args(["-shared", "-fPIC", "-o", "tool.so"]).arg(source("other_tool.c")),
    );
    for variable in ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"] {
        let said = app.finish(app.launcher("-- ./app").env(variable, app.path("tool.so")));
        assert_has(&said, &["the other tool runs"]);
        assert_explained(&app, &said, &["another OMPT tool", "Run it without"]);
    }
}

#[test]
fn a_runtime_whose_tools_are_disabled_is_named_with_the_fix() {
    let mut app = Program::build(CLANG, "brief.c");
    let said = app.finish(app.launcher("-- ./app").env("OMP_TOOL", "disabled"));
    assert_explained(&app, &said, &["Unset OMP_TOOL"]);
}

#[test]
fn attaching_to_a_process_without_the_agent_refuses_its_metrics() {
    let app = Program::build("gcc", "held.c");
    let mut alone = app.command(app.path("app"));
    alone.env("OMP_WAIT_POLICY", "passive");
    let mut alone = app.start("alone", alone);
    eventually("the wait", || app.path("waiting").exists().then_some(()));
    let mut attach = app.live(&format!("attach {} -o a --no-consult", alone.pid()));
    for pair in ["sync_wait", "region_calls", "cpu /Region/OpenMP"] {
        assert_has(&app.error(&format!("enable {pair}")), &["started without", "paradyn-fe run"]);
    }
    app.touch("release");
    app.touch("end");
    assert_eq!(alone.wait().code(), Some(7));
    assert!(attach.wait().success());
}

#[test]
fn a_program_that_overwrites_or_shortens_its_segment_loses_only_what_comes_after() {
    for damage in ["scribble", "truncate"] {
        let app = Program::build("gcc", "careless.c");
        let mut run = app.start("run", app.launcher(&format!("-- ./app {damage}")));
        app.until("show region_calls", |shown| shown["total"].as_f64() > Some(24.5));
        app.touch("go");
        app.until("status", |status| status["daemons"][0].to_string().contains("overwrote"));
        app.touch("end");
        assert!(run.wait().success(), "{}", run.stderr());
        assert_count(app.saved("region_calls"), 25.0);
        assert_has(&app.shown("region_calls")["notes"].to_string(), &["overwrote"]);
    }
}

/// A `noexec` mount takes the same path, but making one needs privilege.
#[test]
fn without_a_folder_for_the_agent_the_program_runs_and_doctor_gives_the_fix() {
    let mut app = Program::build("gcc", "brief.c");
    let unusable = [("PARADYN_CACHE_DIR", app.path("app/below"))];
    let said = app.finish(app.launcher("-- ./app").envs(unusable.clone()));
    assert_eq!(app.own("done"), 50.0);
    assert_explained(&app, &said, &["cannot be unpacked", "Set PARADYN_CACHE_DIR"]);

    let doctor = |command: &mut Command| String::from_utf8(finish(command).stdout).unwrap();
    assert_has(&doctor(app.fe("doctor").envs(unusable)), &["Set PARADYN_CACHE_DIR"]);
    assert_has(&doctor(&mut app.fe("doctor")), &["libparadyn-agent.so"]);
}

#[test]
fn regions_after_a_hard_pause_are_counted_or_said_to_be_missing() {
    for (compiler, again, calls, is_said) in
        [("gcc", "again", 2.0, false), (CLANG, "", 1.0, false), (CLANG, "again", 1.0, true)]
    {
        let mut app = Program::build(compiler, "paused.c");
        app.run(&format!("--no-consult -e region_calls -- ./app {again}"));
        assert_count(app.saved("region_calls"), calls);
        let notes = app.shown("region_calls")["notes"].to_string();
        assert_eq!(notes.contains("omp_pause_hard"), is_said, "{notes}");
    }
}
