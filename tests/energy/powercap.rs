//! Energy from a folder that is laid out as `/sys/class/powercap` is.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Sandbox, assert_has, assert_near, succeed};
use crate::{JOB, source};

const MOST: u64 = 262_143_328_850;
/// Each zone's folder and name, and its microjoules at each step. Only the first three count.
const ZONES: [(&str, &str, u64); 6] = [
    ("intel-rapl:0", "package-0", 40_000_000),
    ("intel-rapl:0:1", "dram", 3_000_000),
    ("intel-rapl:1", "package-1", 20_000_000),
    ("intel-rapl:0:0", "core", 30_000_000),
    ("intel-rapl:2", "psys", 90_000_000),
    ("intel-rapl-mmio:0", "package-0", 40_000_000),
];

fn lay_out(sandbox: &Sandbox, step: u64) {
    for (folder, name, rise) in ZONES {
        let folder = sandbox.path("powercap").join(folder);
        fs::create_dir_all(&folder).unwrap();
        let count = (MOST - 50_000_000 + step * rise) % (MOST + 1);
        for (file, text) in [
            ("name", name),
            ("max_energy_range_uj", &MOST.to_string()),
            ("energy_uj", &count.to_string()),
        ] {
            fs::write(folder.join("new"), format!("{text}\n")).unwrap();
            fs::rename(folder.join("new"), folder.join(file)).unwrap();
        }
    }
}

#[test]
fn packages_and_memory_add_up_through_a_wrap() {
    let sandbox = Sandbox::new();
    lay_out(&sandbox, 0);
    let mut command = sandbox.fe(&format!("run -o a -e energy -- {JOB}"));
    command.env("PARADYN_POWERCAP", sandbox.path("powercap"));
    let mut run = sandbox.start("run", command);
    sandbox.until("status", |status| source(status, "powercap")["state"] == "active");
    for step in 1..=4 {
        lay_out(&sandbox, step);
        let so_far = 63.0 * step as f64;
        sandbox.until("show energy", |shown| shown["total"].as_f64() > Some(so_far - 0.1));
    }
    sandbox.touch("done");
    assert!(run.wait().success());
    assert_near(sandbox.total("energy --from a"), 4.0 * 63.0, 1e-6);
    assert_has(&run.stderr(), &["Energy: 252 J", "whole node"]);
}

#[test]
fn a_counter_that_cannot_be_read_gives_no_energy_at_all() {
    let sandbox = Sandbox::unprivileged();
    lay_out(&sandbox, 0);
    let locked = sandbox.path("powercap/intel-rapl:1/energy_uj");
    fs::set_permissions(locked, Permissions::from_mode(0o000)).unwrap();
    let output = |line| succeed(sandbox.fe(line).env("PARADYN_POWERCAP", sandbox.path("powercap")));
    for said in [output("run -o a -e energy -- true").stderr, output("doctor").stdout] {
        assert_has(
            &String::from_utf8(said).unwrap(),
            &["energy_uj cannot be read", "--examon-broker"],
        );
    }
    assert!(sandbox.json("show energy --from a")["total"].is_null());
}

#[test]
fn counters_that_never_move_give_no_energy() {
    let sandbox = Sandbox::new();
    lay_out(&sandbox, 0);
    let mut run = sandbox.fe("run --no-consult -o a -e power -- sleep 0.5");
    let said = succeed(run.env("PARADYN_POWERCAP", sandbox.path("powercap"))).stderr;
    assert_has(&String::from_utf8(said).unwrap(), &["Not measured: energy", "never moved"]);
    assert!(sandbox.json("show energy --from a")["total"].is_null());
    assert!(sandbox.json("report --from a")["energy"].is_null());
}
