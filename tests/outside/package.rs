//! The Python package, as `make lint` has installed it. Each check is a function of the script.

use crate::support::{Sandbox, succeed};
use crate::{hub, script, spinning};

fn check(sandbox: &Sandbox, name: &str) {
    succeed(script(sandbox, "tests/outside/scripts/package.py").arg(name));
}

#[test]
fn a_run_is_steered_and_followed_and_its_archive_has_the_programs_own_total() {
    let sandbox = Sandbox::new();
    let _run = spinning(&sandbox, "--tunable buckets=4");
    check(&sandbox, "whole_run");
}

#[test]
fn sources_reach_a_run_over_tls_and_their_values_are_saved() {
    let sandbox = Sandbox::new();
    let _serve = hub(&sandbox, "--listen 127.0.0.1");
    check(&sandbox, "sources");
}
