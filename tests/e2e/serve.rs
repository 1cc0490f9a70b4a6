//! A front end that daemons join and leave.

use std::fs;

use crate::support::{Sandbox, assert_has, assert_near, succeed};
use crate::with_steps;

#[test]
fn what_each_daemon_sent_still_counts_after_it_has_left() {
    let sandbox = with_steps(Sandbox::new());
    let mut serve = sandbox.start("serve", sandbox.fe("serve --name hub --no-consult -o a"));
    sandbox.until("enable cpu --by Machine", |_| true);
    assert!(sandbox.json("show cpu")["total"].is_null());

    let mut own = 0.0;
    for seconds in ["0.3", "0.5"] {
        let mut daemon = sandbox.command(sandbox.binary("paradynd"));
        succeed(daemon.args([
            "exec",
            "--connect",
            "hub",
            "--",
            "./steps",
            "spin",
            seconds,
            "clock",
            "c",
        ]));
        own += fs::read_to_string(sandbox.path("c")).unwrap().parse::<f64>().unwrap();
    }
    let status = sandbox.json("status");
    assert_eq!([&status["daemons"][0]["state"], &status["daemons"][1]["state"]], ["left", "left"]);
    assert_has(&sandbox.text("resources /Machine"), &["(retired)"]);

    sandbox.text("stop");
    assert!(serve.wait().success());
    assert_near(sandbox.total("cpu --from a"), own, own * 0.01);
    let rows = sandbox.json("show cpu --by Machine --from a")["rows"].clone();
    assert_near(rows[0]["total"].as_f64().unwrap(), 0.5, 0.02);
    assert_near(rows[1]["total"].as_f64().unwrap(), 0.3, 0.02);
}
