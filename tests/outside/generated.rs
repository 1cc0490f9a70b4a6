//! Clients that have the proto files, or not even those. Each check is a function of the script.

use std::fs;

use crate::support::{Sandbox, assert_has, python, repository, succeed};
use crate::{hub, script};

fn check(sandbox: &Sandbox, name: &str, run: &str) {
    let files = fs::read_dir(repository("proto/paradyn/v1")).unwrap();
    let mut protoc = sandbox.command(python());
    protoc.args(["-m", "grpc_tools.protoc", "--python_out=.", "--grpc_python_out=.", "-I"]);
    succeed(protoc.arg(repository("proto")).args(files.map(|file| file.unwrap().path())));
    // So that it hides our own package.
    sandbox.touch("paradyn/__init__.py");
    let connection = sandbox.json(&format!("status --connect {run}"))["connection"].to_string();
    let mut script = script(sandbox, "tests/outside/scripts/generated.py");
    succeed(script.env("PYTHONPATH", sandbox.path("")).args([name, &connection]));
}

#[test]
fn what_status_prints_opens_the_socket_and_the_port_to_reflection_and_health() {
    let sandbox = Sandbox::new();
    let mut serve = hub(&sandbox, "--listen 127.0.0.1");
    check(&sandbox, "reflection_and_health", "hub");

    let (text, json) = (sandbox.text("status"), sandbox.json("status"));
    let file = json["connection"]["tls"]["token_file"].as_str().unwrap();
    let token = fs::read_to_string(file).unwrap();
    assert_has(&text, &["unix://", "sockets/hub.sock", "127.0.0.1:", file]);
    assert!(token.len() == 64 && !text.contains(&token) && !json.to_string().contains(&token));
    sandbox.text("stop");
    assert!(serve.wait().success());
    assert_eq!(fs::read_dir(sandbox.path(".paradyn/runs")).unwrap().count(), 0);
}

#[test]
fn each_mistake_has_its_status_code() {
    let sandbox = Sandbox::new();
    let _serve = hub(&sandbox, "");
    check(&sandbox, "status_codes", "hub");
}

#[test]
fn records_are_numbered_and_streams_tell_of_the_end_of_the_run() {
    let sandbox = Sandbox::new();
    let _serve = hub(&sandbox, "");
    check(&sandbox, "ending", "hub");
}

#[test]
fn no_answer_reaches_a_clients_default_limit() {
    let sandbox = Sandbox::new();
    let _serve = hub(&sandbox, "");
    check(&sandbox, "large_answers", "hub");
    // Our own client joins the same pages.
    let rows = sandbox.json("show cpu --by Code")["rows"].clone();
    assert_eq!(rows.as_array().unwrap().len(), 600);
}

#[test]
fn an_archive_is_served_like_a_run_and_left_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.compile("cc", "tests/e2e/programs/steps.c", &[]);
    sandbox.text("run --no-consult -e io_bytes -o a.paradyn -- ./steps spin 0.1 write 8192000");
    let before = fs::read(sandbox.path("a.paradyn")).unwrap();
    assert_has(&sandbox.error("serve --from steps"), &["steps", "archive"]);

    let mut command = sandbox.fe("serve --from a.paradyn --listen 127.0.0.1");
    command.env("HOME", sandbox.path(""));
    let mut serve = sandbox.start("serve", command);
    assert_eq!(
        sandbox.until("show io_bytes", |_| true),
        sandbox.json("show io_bytes --from a.paradyn")
    );
    check(&sandbox, "archive", "a");
    sandbox.text("stop");
    assert!(serve.wait().success() && !sandbox.path("sockets/a.sock").exists());
    assert!(fs::read(sandbox.path("a.paradyn")).unwrap() == before);
}
