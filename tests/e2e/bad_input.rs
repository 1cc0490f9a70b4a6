//! Mistakes get one clear message, before any job time is spent.

use std::fs;

use crate::support::{Sandbox, assert_has, finish};

/// `line` must fail with one line that has `parts`, and leave no trace.
#[track_caller]
fn check(line: &str, parts: &[&str]) {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("old"), "precious").unwrap();
    let message = sandbox.error(line);
    assert_has(&message, parts);
    assert_eq!(message.lines().count(), 1, "{message}");
    assert_eq!(fs::read(sandbox.path("old")).unwrap(), b"precious");
    let names = fs::read_dir(sandbox.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(Vec::from_iter(names.filter(|name| name != "sockets")), ["old"]);
}

#[test]
fn a_bad_pair_is_refused_before_the_program_starts_or_a_file_is_replaced() {
    let check = |pair, parts| check(&format!("run -o old --force -e '{pair}' -- touch ran"), parts);
    check("cpuu", &["no metric `cpuu`", "Did you mean `cpu`"]);
    check("cpu@/Cod/a", &["no resource tree `Cod`", "Did you mean `Code`"]);
    check("cpu@main", &["/Code/*/main"]);
    check("cpu@/Code//main", &["empty segment"]);
    check("cpu@/Code/a,/Code/b", &["one path from /Code"]);
    check("rss@/Code/*/main", &["`rss` has no meaning in /Code"]);
    check("rss@/Machine/*/*/thread-0", &["no meaning for one thread"]);
}

#[test]
fn a_bad_tunable_or_name_is_refused() {
    check("run --tunable bucket=10 -- touch ran", &["Did you mean `buckets`"]);
    check("run --tunable buckets=0 -- touch ran", &["from 2 to"]);
    check("run --tunable buckets -- touch ran", &["NAME=NUMBER"]);
    check("run --name a/b -- touch ran", &["cannot name a run"]);
}

#[test]
fn a_missing_program_gets_a_shells_status() {
    check("run -o old --force -- no-such-program-anywhere", &["not a command"]);
    check("run -- ./old", &["not executable"]);
    check("attach 4194305", &["no process 4194305"]);
    let status = |line| finish(&mut Sandbox::new().fe(line)).status.code();
    assert_eq!((status("run -- ./missing"), status("run -- /etc/passwd")), (Some(127), Some(126)));
}

#[test]
fn an_output_that_exists_or_cannot_be_written_is_refused() {
    check("run -o old -- touch ran", &["old already exists", "--force"]);
    check("run -o nowhere/a -- touch ran", &["folder does not exist"]);
    check("run -o . --force -- touch ran", &["not a regular file"]);
    check("serve -o old", &["old already exists"]);
}

#[test]
fn a_file_that_is_no_archive_is_refused() {
    check("report --from old", &["old is not an archive"]);
    check("show cpu --from missing", &["cannot read missing", "No such file"]);
}

#[test]
fn without_a_run_commands_say_how_to_get_one() {
    check("show cpu", &["no front end", "paradyn-fe run", "--from"]);
    assert_has(&Sandbox::new().text("metrics"), &["io_bytes"]);
}
