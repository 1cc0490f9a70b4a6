//! As a user who is not root, and beside other users.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Sandbox, assert_has, assert_near, finish, is_root, succeed};
use crate::{has_total, with_steps};

#[test]
fn run_measures_everything() {
    let sandbox = with_steps(Sandbox::unprivileged());
    sandbox.text("run -o a -- ./steps spin 0.5 write 5000000");
    let report = sandbox.json("report --from a");
    assert_eq!(report["unavailable"], serde_json::json!([]));
    assert_eq!(report["functions"][0]["function"], "spin_for");
    assert_near(sandbox.total("io_bytes --from a"), 5e6, 5e4);
    assert_eq!(sandbox.json("doctor")["ok"], true);
}

#[test]
fn attach_measures_ones_own_process_and_leaves_it_running() {
    let sandbox = with_steps(Sandbox::unprivileged());
    let mut command = sandbox.command(sandbox.path("steps"));
    command.args(["until", "done", "exit", "5"]);
    let mut program = sandbox.start("program", command);

    sandbox.text(&format!("attach {} --for 0.5 -o short", program.pid()));
    let report = sandbox.json("report --from short");
    assert!(report["complete"] == true && report["elapsed"].as_f64().unwrap() >= 0.5, "{report}");

    let mut attach = sandbox.live(&format!("attach {} -o a", program.pid()));
    sandbox.until("show cpu /Code/steps/spin_until", has_total(0.2));
    sandbox.touch("done");
    assert_eq!((program.wait().code(), attach.wait().code()), (Some(5), Some(0)));
    assert_has(&attach.stderr(), &["spin_until (steps)", "Saved a."]);
}

#[test]
fn where_perf_events_are_denied_the_rest_works_and_the_report_says_why() {
    let sandbox = with_steps(Sandbox::unprivileged());
    sandbox.compile("cc", "daemon/tests/programs/without_perf.c", &[]);
    let denied = |line: &str| {
        let mut command = sandbox.command(sandbox.path("without_perf"));
        succeed(command.arg(sandbox.binary("paradyn-fe")).args(line.split(' ')))
    };
    let said = String::from_utf8(denied("run -o a -- ./steps spin 0.3").stderr).unwrap();
    assert_has(&said, &["Not measured", "cpu by Code", "perf"]);
    assert!(sandbox.total("cpu --from a") >= 0.3);
    assert!(sandbox.json("show cpu /Code/*/spin_for --from a")["total"].is_null());
    assert_has(
        sandbox.json("report --from a")["unavailable"][0]["reason"].as_str().unwrap(),
        &["perf"],
    );
    assert_has(&String::from_utf8(denied("doctor").stdout).unwrap(), &["NO", "Fix:"]);
}

#[test]
fn an_unwritable_folder_is_an_error_before_the_program_starts() {
    let sandbox = Sandbox::unprivileged();
    let output = finish(sandbox.fe("run -- echo ran").current_dir("/"));
    assert!(output.stdout.is_empty() && !output.status.success());
    assert_has(&String::from_utf8(output.stderr).unwrap(), &["Permission denied", "-o FILE"]);
}

#[test]
fn only_its_own_user_reaches_a_front_end() {
    let (ours, theirs) = (with_steps(Sandbox::new()), Sandbox::unprivileged());
    let _run = ours.live("run --name mine -- ./steps until done");
    let (folder, socket) = (ours.path("sockets"), ours.path("sockets/mine.sock"));
    assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o777, 0o700);

    // Even with the way thrown open, the two ends check each other.
    for path in [&ours.path(""), &folder, &socket] {
        fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
    }
    let reached = finish(&mut theirs.fe(&format!("status --connect {}", socket.display())));
    let same_user = !is_root();
    assert_eq!(reached.status.success(), same_user, "{reached:?}");
    assert_has(&ours.error("status"), &["only you can enter"]);
}
