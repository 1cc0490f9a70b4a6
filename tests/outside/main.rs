//! Other tools as clients: gRPC from the proto files alone, the Python package, and Prometheus.

mod examples;
mod generated;
mod package;
mod prometheus;
mod pushing;
#[path = "../support/mod.rs"]
mod support;
mod watching;

use std::process::Command;

use paradyn_api::{Client, pb};
use support::{Background, Sandbox, python, repository};

/// A front end called `hub` that no daemon has joined, with `options`.
fn hub(sandbox: &Sandbox, options: &str) -> Background {
    let mut command = sandbox.fe(&format!("serve --name hub --no-consult -o saved {options}"));
    command.env("HOME", sandbox.path(""));
    let serve = sandbox.start("hub", command);
    sandbox.until("status", |_| true);
    serve
}

/// A run of a program that spins until there is a file `done`.
fn spinning(sandbox: &Sandbox, options: &str) -> Background {
    sandbox.compile("cc", "tests/e2e/programs/steps.c", &[]);
    sandbox.live(&format!("run --name hub -o saved {options} -- ./steps until done clock cpu"))
}

async fn connect(sandbox: &Sandbox) -> Client {
    Client::new(paradyn_api::dial(&sandbox.path("sockets/hub.sock")).await.unwrap())
}

/// A Python file of the repository, set up to run.
fn script(sandbox: &Sandbox, path: &str) -> Command {
    let mut command = sandbox.command(python());
    command.arg(repository(path)).env("PARADYN_FE", sandbox.binary("paradyn-fe"));
    command.env("HOME", sandbox.path("")).env("no_grpc_proxy", "127.0.0.1");
    command
}

fn metric(name: &str, style: pb::Style) -> pb::Metric {
    pb::Metric { name: name.into(), style: style.into(), ..Default::default() }
}

fn value(metric: &str, value: f64) -> pb::Value {
    pb::Value { metric: metric.into(), value, ..Default::default() }
}
