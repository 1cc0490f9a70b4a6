//! `paradyn-fe top`, in a real terminal.

mod endings;
mod steering;
#[path = "../support/mod.rs"]
mod support;
mod tmux;

use support::{Background, Sandbox};

/// A live run of a program that spins until the file `done` exists.
fn spinning(options: &str) -> (Sandbox, Background) {
    let sandbox = Sandbox::new();
    sandbox.compile("cc", "tests/e2e/programs/steps.c", &[]);
    let run = sandbox.live(&format!("run -o a {options} -- ./steps until done"));
    (sandbox, run)
}

/// A live run that has nothing to do.
fn idle() -> (Sandbox, Background) {
    let sandbox = Sandbox::new();
    let run = sandbox.live("run -o a --no-consult -e rss -- sleep 600");
    (sandbox, run)
}
