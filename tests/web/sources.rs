//! Which files can be quoted.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::Page;
use crate::support::{Sandbox, assert_has, succeed};

const SECRET: &str = "the secret";
/// Its debug information names `key.txt` and `link.h` too.
const PROGRAM: &str = "\u{feff}int main(void) { // one\r\n  return 0; // two\r\n}\r\n\
                       #line 1 \"key.txt\"\nvoid a(void) {}\n#line 1 \"link.h\"\nvoid b(void) {}\n";

fn measured() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("my app.c"), PROGRAM).unwrap();
    for name in ["key.txt", "other.c"] {
        fs::write(sandbox.path(name), SECRET).unwrap();
    }
    symlink("key.txt", sandbox.path("link.h")).unwrap();
    succeed(sandbox.command("gcc").args(["-g", "-o", "app", "my app.c"]));
    sandbox.text("run --no-consult -o a -- ./app other.c key.txt");
    sandbox
}

fn quote(page: &Page, place: &str) -> (u16, String) {
    page.call("source", &json!({"place": place}).to_string())
}

#[test]
fn only_source_files_that_the_binary_names_are_quoted() {
    let sandbox = measured();
    let (page, _web) = Page::serve(&sandbox, "--from a");
    let excerpt: Value = serde_json::from_str(&quote(&page, "my app.c:2").1).unwrap();
    assert_eq!([&excerpt["first"], &excerpt["changed"]], [&json!(1), &json!(false)]);
    assert_eq!(
        excerpt["lines"].as_array().unwrap()[..2],
        ["int main(void) { // one", "  return 0; // two"]
    );

    let absolute = format!("{}:1", sandbox.path("other.c").display());
    let ends = ["my app.c:0", "my app.c:99", "my app.c:18446744073709551615"];
    for place in
        ["other.c:1", "./other.c:1", &absolute, "key.txt:1", "link.h:1"].iter().chain(&ends)
    {
        let (status, answer) = quote(&page, place);
        assert!(status == 400 && !answer.contains(SECRET), "{place}: {answer}");
    }

    fs::write(sandbox.path("my app.c"), "edited").unwrap();
    assert_has(&quote(&page, "my app.c:1").1, &[r#""changed":true"#]);
}

#[test]
fn a_binary_that_came_with_the_archive_is_not_believed() {
    let (theirs, ours) = (measured(), Sandbox::new());
    // Unpacking keeps the time of modification.
    succeed(ours.command("cp").arg("-p").args(["a", "app"].map(|it| theirs.path(it))).arg("."));
    // The sender can also say that the run goes on for ever.
    for forgery in ["started_at = started_at - 60", "elapsed = 1e18"] {
        succeed(ours.command("sqlite3").args(["a", &format!("UPDATE run SET {forgery}")]));
        let (page, _web) = Page::serve(&ours, "--from a");
        assert_has(&quote(&page, "my app.c:1").1, &["No binary of this run"]);
    }
}

#[test]
fn a_file_that_was_edited_and_rebuilt_during_the_run_is_said_to_have_changed() {
    let sandbox = measured();
    let rebuild = "sleep 0.1; sed -i 1d my*.c; touch app; sleep 0.1";
    sandbox.text(&format!("run --no-consult -o b -- sh -c '{rebuild}' ./app"));
    let (page, _web) = Page::serve(&sandbox, "--from b");
    assert_has(&quote(&page, "my app.c:1").1, &["// two", r#""changed":true"#]);
}
