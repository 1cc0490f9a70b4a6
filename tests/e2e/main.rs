//! End-to-end tests of `paradyn-fe` and `paradynd`, as a user runs them.

mod api;
mod bad_input;
mod endings;
mod lammps;
mod live;
mod serve;
#[path = "../support/mod.rs"]
mod support;
mod totals;
mod unprivileged;

use support::Sandbox;

/// Builds `./steps`, the program that does what its arguments say.
fn with_steps(sandbox: Sandbox) -> Sandbox {
    sandbox.compile("cc", "tests/e2e/programs/steps.c", &[]);
    sandbox
}

/// Whether `show` has at least this much of a counter.
fn has_total(least: f64) -> impl Fn(&serde_json::Value) -> bool {
    move |shown| shown["total"].as_f64().is_some_and(|total| total >= least)
}
