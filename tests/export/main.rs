//! Exports, the archive's format and `diff`, as other tools and people use them.

mod diff;
mod files;
mod readers;
#[path = "../support/mod.rs"]
mod support;

use support::{Sandbox, repository, succeed};

/// The name of the program's binary.
const BINARY: &str = "=app; \"x\",\ny (1)";
/// The options and the command of its run.
const RUN: &str = "-o a --no-consult -e cpu -e 'cpu by Code' -e 'cpu by Calls' -e io_bytes \
                   -e io_ops -e 'rss by Machine' -e region_calls -- './=app; \"x\",\ny (1)'";

fn with_program() -> Sandbox {
    let (sandbox, include) = (Sandbox::new(), format!("-I{}", repository("include").display()));
    sandbox.compile("cc", "tests/export/programs/awkward.c", &[&include]);
    std::fs::rename(sandbox.path("awkward"), sandbox.path(BINARY)).unwrap();
    sandbox
}

/// Has the archive `a`.
fn with_archive(options: &str) -> Sandbox {
    let sandbox = with_program();
    sandbox.text(&format!("run {options} {RUN}"));
    // A daemon takes the newline out of a region's name, and the exports must not rely on that.
    let sql = "UPDATE resources SET name = 'two\nlines' WHERE name LIKE 'two%lines'";
    // A real finding would take seconds, and a quiet machine.
    let finding = "INSERT INTO cost VALUES (0.02, NULL, 0, '[]'); INSERT INTO findings VALUES
        (0, -1, 'Planted', '', NULL, 'Slow.', '=a, \"b\"', 'Hurry.', 0.5, 0.25, 1e8, 3e8, 2e8, '[]')";
    succeed(sandbox.command("sqlite3").args(["a", sql, finding]));
    sandbox
}
