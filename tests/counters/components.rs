//! Derived presets and node-wide components, through a stand-in for libpapi; and having none.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::{Sandbox, assert_has, succeed};
use crate::{FAULTS, assert_within_1_percent, reach, reason, rows, run_line, totals, with_pages};

fn with_stand_in(major: u32) -> Sandbox {
    let sandbox = with_pages(Sandbox::new(), "cc");
    let version = format!("-DMAJOR={major}");
    let flags =
        ["-std=gnu2x", "-w", "-shared", "-fPIC", &version, "-Wl,--no-as-needed", "-l:libpfm.so.4"];
    sandbox.compile("cc", "tests/counters/programs/libpapi.c", &flags);
    sandbox
}

/// `paradyn-fe` with whatever the sandbox has under the name `libpapi`.
fn fe(sandbox: &Sandbox, line: &str) -> Command {
    let mut command = sandbox.fe(line);
    command.env("PARADYN_LIBPAPI", sandbox.path("libpapi"));
    command
}

fn check(sandbox: &Sandbox, name: &str) -> Value {
    let doctor: Value =
        serde_json::from_slice(&succeed(&mut fe(sandbox, "doctor --json")).stdout).unwrap();
    doctor["checks"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone()
}

#[test]
fn a_derived_preset_is_worked_out_for_each_thread_and_region_under_papi_6() {
    let sandbox = with_stand_in(6);
    assert_has(check(&sandbox, "PAPI")["detail"].as_str().unwrap(), &["PAPI 6.0"]);
    let pairs = ["PAPI_DP_OPS by Region", "papi_tot_ins by Machine", "PAPI_SP_OPS"];
    succeed(&mut fe(&sandbox, &run_line(&pairs, "", "regions")));
    let regions = rows(&sandbox, "PAPI_DP_OPS --by Region --from a");
    assert_within_1_percent(&totals(&regions, "/User/"), &[3 * 8000, 3 * 38_000]);
    let threads = totals(&rows(&sandbox, "PAPI_TOT_INS --by Machine --from a"), "/thread-");
    assert_within_1_percent(&[threads.iter().sum()], &[2 * 102_000]);
    assert_has(&reason(&sandbox, "PAPI_SP_OPS"), &["no sum of counts"]);
}

#[test]
fn node_wide_events_come_and_go_on_their_own() {
    const SENT: &str = "papi:net:::sent";
    const RECEIVED: &str = "papi:net:::received";
    let sandbox = with_stand_in(7);
    let set = |sensor: &str, value: u64| {
        fs::write(sandbox.path("new"), value.to_string()).unwrap();
        fs::rename(sandbox.path("new"), sandbox.path(sensor)).unwrap();
    };
    [("sent", 1000), ("received", 500), ("degrees", 61)].into_iter().for_each(|(s, n)| set(s, n));
    let refused =
        ["papi:appio:::READ_BYTES", "papi:rapl:::PACKAGE_ENERGY:PACKAGE0", "papi:nvml:::x"];
    let pairs = [&[SENT, "papi:coretemp:::degrees"][..], &refused].concat();
    let mut run = sandbox.start("run", fe(&sandbox, &run_line(&pairs, "", "steps")));
    reach(&sandbox, 1);
    set("sent", 1300);
    sandbox.text(&format!("enable {RECEIVED}"));
    set("sent", 1700);
    set("received", 540);
    sandbox.text(&format!("disable {SENT}"));
    sandbox.until(&format!("show {SENT}"), |shown| shown["total"].as_f64() > Some(699.0));
    set("received", 590);
    let listed = sandbox.text("metrics papi:");
    assert_has(&listed, &[RECEIVED, "Made up"]);
    (1..=3).for_each(|step| sandbox.touch(&format!("go-{step}")));
    assert!(run.wait().success());
    let totals =
        [SENT, RECEIVED, pairs[1]].map(|it| sandbox.total(&format!("{it} --from a")).round());
    assert_eq!(totals, [700.0, 90.0, 61.0]);
    assert_has(&sandbox.text(&format!("show {SENT} --from a")), &["whole node"]);
    for (metric, why) in
        refused.into_iter().zip(["the process that calls it", "cpu0", "built without"])
    {
        assert_has(&reason(&sandbox, metric), &[why]);
    }
    assert_has(&sandbox.error(&run_line(&["papi:net:::sent by Region"], "", "")), &["no meaning"]);
}

#[test]
fn another_version_of_papi_is_refused() {
    let found = check(&with_stand_in(5), "PAPI");
    assert_has(found["detail"].as_str().unwrap(), &["neither PAPI 6 nor PAPI 7"]);
}

#[test]
fn without_libpapi_all_else_works_and_doctor_says_how_to_get_it() {
    let sandbox = with_pages(Sandbox::new(), "cc");
    let found = check(&sandbox, "PAPI");
    assert_eq!(found["ok"], false);
    assert_has(found["fix"].as_str().unwrap(), &["libpapi-dev", "PARADYN_LIBPAPI"]);
    let ran = succeed(&mut fe(&sandbox, &run_line(&["FAULTS*", "page_faults"], "", "threads")));
    assert_has(&String::from_utf8_lossy(&ran.stderr), &[FAULTS, "libpapi cannot be loaded"]);
    assert!(sandbox.json(&format!("show {FAULTS} --from a"))["total"].is_null());
    assert_within_1_percent(&[sandbox.total("page_faults --from a")], &[87_000]);
    let listed = succeed(&mut fe(&sandbox, "metrics"));
    assert_has(&String::from_utf8_lossy(&listed.stdout), &["page_faults"]);
    assert_has(&String::from_utf8_lossy(&listed.stderr), &["libpapi-dev"]);
    let needed = succeed(Command::new("ldd").arg(sandbox.binary("paradynd"))).stdout;
    assert!(!String::from_utf8_lossy(&needed).contains("libpapi"));
}
