//! The programs in `examples/` that are clients.

use std::path::Path;

use crate::support::{Sandbox, assert_has, succeed};
use crate::{script, spinning};

#[test]
fn each_example_follows_a_run_and_adds_a_metric_to_it() {
    let sandbox = Sandbox::new();
    let mut run = spinning(&sandbox, "");
    let rust = Path::new(env!("CARGO_BIN_EXE_paradyn-fe")).with_file_name("examples/client");
    assert!(rust.exists(), "build it first: cargo build --example client");
    for mut example in [sandbox.command(rust), script(&sandbox, "examples/client.py")] {
        let said = String::from_utf8(succeed(&mut example).stdout).unwrap();
        assert_has(&said, &["CPU seconds so far", "/Code/steps/spin_until"]);
    }
    sandbox.touch("done");
    assert!(run.wait().success());
    assert_eq!(sandbox.total("updates --from saved"), 20.0);
    assert_eq!(sandbox.total("updates --from saved --phase watched"), 10.0);
}
