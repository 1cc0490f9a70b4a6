//! When the broker is dialled, how, and what is said when it cannot be.

use std::fs;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::broker::{Broker, NODE, Publisher};
use crate::support::{Sandbox, assert_has, eventually, succeed};
use crate::{JOB, source};

fn examon_check(doctor: &Value) -> &Value {
    doctor["checks"].as_array().unwrap().iter().find(|check| check["name"] == "Examon").unwrap()
}

#[test]
fn it_is_subscribed_only_while_a_metric_is_enabled_and_sends_no_command() {
    let sandbox = Sandbox::new();
    let broker = Broker::start(&sandbox);
    let _run = sandbox.live(&format!("run --no-consult -e cpu {} -- {JOB}", broker.options()));
    sandbox.until("show cpu", |shown| shown["total"].is_number());
    assert!(!broker.log().contains("New connection"));

    sandbox.text("enable power");
    sandbox.text("enable examon:cpu/0/temp_pkg");
    broker.await_subscribers(1);
    sandbox.text("disable power");
    broker.await_subscriptions(&sandbox, 1);
    sandbox.text("disable examon:cpu/0/temp_pkg");
    broker.await_subscriptions(&sandbox, 0);
    let log = broker.log();
    assert_eq!(log.matches("Received DISCONNECT from paradyn").count(), 1, "{log}");
    assert!(!log.contains("Received PUBLISH from paradyn"), "{log}");
}

#[test]
fn a_default_run_lets_go_of_the_broker_when_energy_is_disabled() {
    let sandbox = Sandbox::new();
    let broker = Broker::start(&sandbox);
    let _run = sandbox.live(&format!("run {} -- {JOB}", broker.options()));
    broker.await_subscribers(1);
    assert_eq!(sandbox.json("disable energy")["collecting"], false);
    broker.await_subscriptions(&sandbox, 0);
}

#[test]
fn an_outage_is_told_at_once_and_only_once_and_status_says_when_it_is_over() {
    let sandbox = Sandbox::new();
    let broker = Broker::start(&sandbox);
    let run = sandbox.live(&format!("run --no-consult -e energy {} -- {JOB}", broker.options()));
    broker.await_subscribers(1);
    let warnings = || run.stderr().matches("the connection to the Examon broker").count();
    let _broker =
        broker.restart(&sandbox, || eventually("a warning", || (warnings() > 0).then_some(())));
    sandbox.until("status", |status| source(status, "examon")["state"] == "active");
    assert_has(&sandbox.text("status"), &["(earlier): the connection"]);
    assert_eq!(warnings(), 1);
}

#[test]
fn a_run_shorter_than_a_period_does_not_blame_the_settings() {
    let sandbox = Sandbox::new();
    let broker = Broker::start(&sandbox);
    let line = format!("run --no-consult -e energy {} -- sleep 0.2", broker.options());
    let said = eventually("a run that is short, also on a loaded machine", || {
        let began = Instant::now();
        let said = succeed(&mut sandbox.fe(&line)).stderr;
        (began.elapsed() < Duration::from_secs(2)).then_some(said)
    });
    assert_has(&String::from_utf8(said).unwrap(), &["Not measured: energy", "its period"]);
}

#[test]
fn the_period_is_asked_for_when_it_is_given() {
    let sandbox = Sandbox::new();
    let broker = Broker::start(&sandbox);
    let mut listen = sandbox.command("mosquitto_sub");
    listen.args(["-h", "127.0.0.1", "-p", &broker.port.to_string(), "-v", "-C", "1", "-t", "#"]);
    let mut listener = sandbox.start("listener", listen);
    eventually("the listener", || broker.log().contains("SUBACK").then_some(()));
    let _run = sandbox
        .live(&format!("run {} --examon-interval 500ms -e energy -- {JOB}", broker.options()));
    listener.wait();
    assert_eq!(listener.stdout(), format!("{NODE}/plugin/pmu_pub/chnl/cmd -s 0.5\n"));
}

#[test]
fn metrics_lists_the_sensors_that_are_heard_with_or_without_a_run() {
    let sandbox = Sandbox::new();
    let broker = Broker::start(&sandbox);
    let options = broker.options();
    Publisher::new(&broker).during(|| {
        assert_eq!(examon_check(&sandbox.json(&format!("doctor {options}")))["ok"], true);
        let alone = sandbox.json(&format!("metrics examon: {options}"));
        let _run = sandbox.live(&format!("run --no-consult {options} -- {JOB}"));
        assert_eq!(sandbox.json("metrics examon:"), alone);
        let listed = alone.as_array().unwrap().iter();
        let listed =
            Vec::from_iter(listed.map(|m| format!("{} {} {}", m["name"], m["style"], m["unit"])));
        assert_eq!(listed.len(), 8);
        assert_eq!(listed[1], r#""examon:cpu/0/erg_pkg" "counter" "J""#);
        assert_eq!(listed[7], r#""examon:cpu/1/temp_pkg" "gauge" "°C""#);
    });
}

#[test]
fn tls_and_a_password_work_and_the_password_shows_nowhere() {
    const PASSWORD: &str = "correct horse 7";
    let sandbox = Sandbox::new();
    Broker::make_certificates(&sandbox);
    succeed(sandbox.command("mosquitto_passwd").args(["-c", "-b", "users", "ada", PASSWORD]));
    let lines = "cafile ca.pem\ncertfile server.pem\nkeyfile server.key\nrequire_certificate true\n\
                 password_file users";
    let broker = Broker::with(&sandbox, lines);
    fs::write(sandbox.path("secret"), format!("{PASSWORD}\r\n")).unwrap();
    let settings = format!(
        "[examon]\nbroker = '127.0.0.1'\nport = {}\nhost = 'n1'\nusername = 'ada'\n\
         password_file = 'secret'\nca_file = 'ca.pem'\ncert_file = 'client.pem'\nkey_file = 'client.key'",
        broker.other_port
    );
    fs::write(sandbox.path("paradyn.toml"), settings).unwrap();

    let failure =
        |more: &str| examon_check(&sandbox.json(&format!("doctor {more}")))["detail"].to_string();
    assert_has(&failure("--examon-username bob"), &["refuses this user name and password"]);
    assert_has(&failure("--examon-ca-file client.pem"), &["certificate"]);
    assert_has(&sandbox.error("doctor --examon-key-file secret"), &["no unencrypted private key"]);

    let mut command = sandbox.fe(&format!("run -o a -e examon:cpu/1/temp_pkg -- {JOB}"));
    command.env("PARADYN_LOG", "debug");
    let mut run = sandbox.start("run", command);
    let seen = Publisher::new(&broker).during(|| {
        sandbox.until("show examon:cpu/1/temp_pkg", |shown| shown["total"].as_f64() > Some(64.9));
        let status = sandbox.json("status");
        let command_line =
            |pid: &Value| fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap();
        let lines = [&status["pid"], &status["daemons"][0]["pid"]].map(command_line);
        sandbox.touch("done");
        assert!(run.wait().success());
        lines.concat() + &status.to_string()
    });
    let archive = String::from_utf8_lossy(&fs::read(sandbox.path("a")).unwrap()).into_owned();
    assert!([seen, archive, run.stderr()].iter().all(|text| !text.contains("horse")));
}

#[test]
fn what_cannot_be_heard_is_named_with_its_reason_and_the_program_runs() {
    let sandbox = Sandbox::new();
    let run = |options: &str| {
        let mut command = sandbox.fe(&format!("run --force -o a {options} -- sleep 0.3"));
        let said = succeed(command.env("PARADYN_POWERCAP", "nowhere")).stderr;
        let report = sandbox.json("report --from a");
        assert!(report["energy"].is_null() && sandbox.total("exec_time --from a") > 0.0);
        String::from_utf8(said).unwrap()
    };
    let said = run("-e power -e examon:cpu/0/temp_pkg");
    assert_has(&said, &["Not measured: energy", "no energy counters", "no broker is set"]);
    assert!(sandbox.json("show energy --from a")["total"].is_null());
    let check = examon_check(&sandbox.json("doctor")).to_string();
    assert_has(&check, &["\"ok\":false", "--examon-broker HOST:PORT", "mosquitto"]);

    let broker = Broker::with(&sandbox, "allow_anonymous false");
    let line = format!("run -o b {} -e energy -e examon:cpu/0/temp_pk -- {JOB}", broker.options());
    let mut misspelt = sandbox.live(&line);
    broker.await_subscribers(1);
    Publisher::new(&broker).during(|| {
        sandbox.until("show energy", |shown| shown["total"].is_number());
        sandbox.touch("done");
        assert!(misspelt.wait().success());
    });
    assert_has(&misspelt.stderr(), &["no number for cpu/0/temp_pk", "`cpu/0/temp_pkg`"]);

    fs::remove_file(sandbox.path("done")).unwrap();
    let line =
        format!("run -o c --examon-broker 127.0.0.1:{} -e energy -- {JOB}", broker.other_port);
    let mut refused = sandbox.live(&line);
    sandbox.until("status", |status| source(status, "examon")["state"] == "degraded");
    sandbox.touch("done");
    assert!(refused.wait().success());
    assert_has(&refused.stderr(), &["Not measured: energy", "refuses this user name"]);
    assert!(sandbox.json("show energy --from c")["total"].is_null());
}
