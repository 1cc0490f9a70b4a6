//! Task graphs of real programs, on GCC's and LLVM's OpenMP runtimes.

mod exports;
mod live;
mod shapes;
#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use support::{Sandbox, succeed};

const COMPILERS: [&str; 2] = ["gcc", "clang-19"];

/// A sandbox with one of this folder's programs in it.
fn with_program(compiler: &str, name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile(compiler, &format!("tests/task_graph/programs/{name}.c"), &["-fopenmp"]);
    sandbox
}

/// Runs `command` into the archive `out`. Returns the JSON that it printed, and that of `tasks`.
fn measure(sandbox: &Sandbox, threads: u32, options: &str, command: &str) -> (Value, Value) {
    let mut run = sandbox
        .fe(&format!("run --no-consult -e task_graph -o out --force {options} -- {command}"));
    run.env("OMP_NUM_THREADS", threads.to_string()).env("OMP_WAIT_POLICY", "passive");
    (serde_json::from_slice(&succeed(&mut run).stdout).unwrap(), sandbox.json("tasks --from out"))
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}
