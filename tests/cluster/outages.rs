//! Daemons that are started by hand: their clocks, and what happens when they are cut off or killed.

use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::hosts::{Hosts, LOGIN};
use crate::support::{assert_has, assert_near, eventually, repository};
use crate::task::{self, MIB, Said, daemons_of};

const NODES: [&str; 3] = ["n1", "n2", "n3"];

fn is(host: &str, state: &str) -> impl Fn(&Value) -> bool {
    move |status| daemons_of(status, host).first().is_some_and(|daemon| daemon["state"] == state)
}

fn count(shown: &Value, state: &str) -> usize {
    shown["states"].as_array().unwrap().iter().filter(|it| *it == state).count()
}

#[test]
fn one_instant_lands_in_one_bucket_whatever_a_hosts_clock_says() {
    let Some(hosts) = Hosts::new(3) else { return };
    task::build(&hosts, "task", "cc", &[]);
    let pairs = NODES.map(|node| format!("-e io_bytes@/Machine/{node}")).join(" ");
    let line =
        format!("paradyn-fe serve --listen --no-consult --tunable bucket_width=1 {pairs} -o a");
    let mut serve = hosts.start(LOGIN, "serve", &line);
    let origin = hosts.until(LOGIN, "status", |_| true)["started_at"].as_f64().unwrap();
    let bucket = (SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64() - origin) as usize + 4;
    let line = format!(
        "paradynd exec -- ./task at {} write 500 at {}",
        origin + bucket as f64 + 0.3,
        origin + bucket as f64 + 1.5
    );
    let tasks = NODES.map(|node| hosts.start(node, node, &line));
    assert!(tasks.map(|mut task| task.wait().success()) == [true; 3]);
    hosts.shell("n3", "paradyn-fe stop");
    assert!(serve.wait().success());
    for node in NODES {
        let shown = hosts.json(&format!("show io_bytes /Machine/{node} --from a"));
        assert!(shown["buckets"][bucket].as_f64() > Some(250.0 * MIB), "{bucket}: {shown}");
    }
}

#[test]
fn a_host_that_is_cut_off_catches_up_and_a_killed_daemon_is_named() {
    let Some(hosts) = Hosts::new(3) else { return };
    task::build(&hosts, "task", "cc", &[]);
    let mut serve = hosts.start(
        LOGIN,
        "serve",
        "paradyn-fe serve --listen --no-consult -e io_bytes -e io_ops -o a",
    );
    hosts.until(LOGIN, "status", |_| true);
    let tasks =
        NODES.map(|node| hosts.start(node, node, "paradynd exec -- ./task trickle rest await end"));
    NODES.into_iter().for_each(|node| drop(hosts.until(LOGIN, "status", is(node, "connected"))));
    hosts.until(LOGIN, "show io_bytes", |shown| count(shown, "final") > 5);

    hosts.plug("n2", false);
    std::thread::sleep(Duration::from_secs(10));
    hosts.until(LOGIN, "status", is("n2", "lost"));
    assert_has(&hosts.shell(LOGIN, "paradyn-fe status"), &["lost at"]);
    let during = hosts.until(LOGIN, "show io_bytes", |shown| count(shown, "partial") >= 95);
    let partial_before = count(&during, "partial");
    hosts.shell(LOGIN, "paradyn-fe disable io_ops; paradyn-fe enable active_processes");
    hosts.plug("n2", true);
    hosts.until(LOGIN, "show io_bytes", |shown| count(shown, "partial") + 95 <= partial_before);
    hosts.until(LOGIN, "show active_processes", |shown| {
        shown["max"].as_array().unwrap().contains(&3.0.into())
    });

    hosts.touch("rest");
    let settled = |shown: &Value| {
        shown["buckets"].as_array().unwrap().iter().rev().take(10).all(|it| it.as_f64() < Some(MIB))
    };
    hosts.until(LOGIN, "show io_bytes", |shown| {
        settled(shown) && shown["states"].as_array().unwrap().last() != Some(&"partial".into())
    });
    let status = hosts.until(LOGIN, "status", is("n2", "connected"));
    assert_eq!(daemons_of(&status, "n2")[0]["batches_lost"], 0);
    hosts.shell("n3", &format!("kill -9 {}", daemons_of(&status, "n3")[0]["pid"]));
    hosts.until(LOGIN, "status", is("n3", "lost"));
    hosts.touch("end");
    let output = tasks.map(|mut task| {
        assert!(task.wait().success());
        task.stdout()
    });
    hosts.shell(LOGIN, "paradyn-fe stop");
    assert!(serve.wait().success());
    assert_near(hosts.total("io_bytes --from a") / MIB, Said::of(&output.concat()).mebibytes, 0.1);
    let report = hosts.json("report --from a");
    assert_eq!((&report["complete"], &report["lost"][0]["host"]), (&false.into(), &"n3".into()));
    assert_has(&serve.stderr(), &["the daemon on n3 was lost at"]);
    assert!(
        report["lost"][1].is_null() && daemons_of(&hosts.json("status --from a"), "n2").len() == 1
    );
}

#[test]
fn the_systemd_units_daemon_serves_one_front_end_after_another() {
    let Some(hosts) = Hosts::new(1) else { return };
    let unit = std::fs::read_to_string(repository("packaging/paradynd@.service")).unwrap();
    let line = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    let mut daemon =
        hosts.start("n1", "daemon", &line.replace("%I", "site").replace("%h/.cargo/bin/", ""));
    eventually("a word from the daemon", || daemon.stderr().contains("waiting").then_some(()));
    for signal in ["KILL", "TERM"] {
        let mut serve =
            hosts.start(LOGIN, "serve", "paradyn-fe serve --listen --name site -e daemon_rss");
        let status = hosts.until(LOGIN, "status", is("n1", "connected"));
        hosts.until(LOGIN, "show daemon_rss", |shown| shown["total"].as_f64() > Some(0.0));
        hosts.shell(LOGIN, &format!("kill -{signal} {}", status["pid"]));
        serve.wait();
    }
    assert!(daemon.wait().success());
}
