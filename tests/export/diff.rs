//! `diff`, on real runs.

use serde_json::Value;

use crate::support::{Sandbox, assert_has, finish, succeed};

/// Runs the program, built with `flags`, into the archive `name`. The binary has that name too.
fn measure(sandbox: &Sandbox, name: &str, flags: &[&str]) {
    sandbox.compile("gcc", "tests/export/programs/twin.c", &[&["-fopenmp"], flags].concat());
    std::fs::rename(sandbox.path("twin"), sandbox.path(&format!("{name}.bin"))).unwrap();
    let mut run = sandbox.fe(&format!("run -o {name} -e region_time -e sync_wait -- ./{name}.bin"));
    succeed(run.env("OMP_WAIT_POLICY", "passive"));
}

fn status(sandbox: &Sandbox, line: &str) -> Option<i32> {
    finish(&mut sandbox.fe(line)).status.code()
}

#[test]
fn the_repaired_region_comes_first_and_only_the_way_back_fails() {
    let sandbox = Sandbox::new();
    measure(&sandbox, "planted", &[]);
    measure(&sandbox, "repaired", &["-DREPAIRED"]);
    let diff = sandbox.json("diff planted repaired --fail-over 10");
    let changes = diff["changes"].as_array().unwrap();
    let line = |change: &Value, side: &str| {
        change[side].as_str().and_then(|it| it.rsplit_once(':')?.1.parse::<u32>().ok())
    };
    let lines = |change| (line(change, "resource_before"), line(change, "resource_after"));
    let first = &changes[0];
    assert_eq!((&first["kind"], &first["verdict"]), (&"region".into(), &"less".into()), "{diff}");
    assert_eq!(lines(first), (Some(16), Some(108)), "{diff}");
    assert!(changes.iter().any(|it| it["kind"] == "region" && lines(it) == (Some(14), Some(106))));
    assert!(changes.iter().any(|it| it["kind"] == "wait" && it["verdict"] == "less"), "{diff}");
    assert_eq!((&diff["failed"], &diff["elapsed"]["verdict"]), (&false.into(), &"less".into()));
    let text = sandbox.text("diff planted repaired");
    assert_has(&text, &["less time", "main@twin.c:16, now main@twin.c:108", "noise"]);

    let back = finish(&mut sandbox.fe("diff repaired planted --fail-over 10% --json"));
    assert_has(&String::from_utf8_lossy(&back.stderr), &["slower than repaired", "limit is 10%"]);
    assert_eq!(serde_json::from_slice::<Value>(&back.stdout).unwrap()["failed"], true);
    assert_eq!(back.status.code(), Some(1));
    assert_eq!(status(&sandbox, "diff repaired planted"), Some(0));
    assert_eq!(status(&sandbox, "diff repaired planted --fail-over 5000"), Some(0));

    let same = sandbox.json("diff planted planted --fail-over 0");
    assert!(
        same["changes"].as_array().unwrap().iter().all(|it| it["verdict"] == "noise"),
        "{same}"
    );
}

#[test]
fn runs_that_cannot_be_judged_are_trouble_and_no_pass() {
    let sandbox = Sandbox::new();
    sandbox.text("run -o good -- true");
    finish(&mut sandbox.fe("run -o crashed --no-consult -e cpu -- false"));
    assert_has(&sandbox.text("diff good crashed"), &["with 1", "only one of them", "findings"]);
    for line in [
        "good crashed --fail-over 10",
        "good absent",
        "good good --phase solve",
        "good good --fail-over -1",
        "good good --fail-over nan",
    ] {
        assert_eq!(status(&sandbox, &format!("diff {line}")), Some(2), "{line}");
    }
}
