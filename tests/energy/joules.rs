//! What Examon's counters add up to.

use serde_json::{Value, json};

use crate::broker::{Broker, PERIOD, Publisher};
use crate::support::{Sandbox, assert_has, assert_near, repository};
use crate::{JOB, source};

/// What [`Publisher::steady`] draws.
const WATTS: f64 = 150.0;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[test]
fn two_sockets_with_their_own_units_and_three_wraps_give_the_exact_joules() {
    let sandbox = Sandbox::new();
    let broker = Broker::start(&sandbox);
    let metrics = "-e power -e 'examon:cpu/+/erg_pkg;sum;s=0.5' -e 'examon:cpu/+/temp_pkg;INT32'";
    let options = broker.options();
    let mut run = sandbox.live(&format!("run --no-consult -o a {options} {metrics} -- {JOB}"));
    broker.await_subscribers(1);

    const STEPS: [[u64; 2]; 2] = [[700_000_001, 1_000_003], [650_000_007, 30_001]];
    let counts = |sweep: u64| STEPS.map(|socket| socket.map(|step| 1000 + step * sweep));
    assert!(counts(20).iter().all(|[package, _]| package >> 32 == 3));
    let mut publisher = Publisher::new(&broker);
    for sweep in 0..=20 {
        if sweep % 4 == 1 {
            publisher.raw("plugin/pmu_pub/chnl/data/cpu/0/erg_pkg", "no;sense");
            publisher.value("cpu/1/erg_pkg", counts(sweep)[1][0] as u32);
        }
        publisher.energy(counts(sweep));
    }
    let seen = |status: &Value| source(status, "examon")["counts"]["messages"] == 21 * 9 + 10;
    let counted = source(&sandbox.until("status", seen), "examon")["counts"].clone();
    assert_eq!([&counted["junk"], &counted["repeated"], &counted["restarts"]], [5, 5, 0]);
    sandbox.touch("done");
    assert!(run.wait().success());

    let [package, dram] = [0, 1]
        .map(|part| 20.0 * (STEPS[0][part] as f64 / 16384.0 + STEPS[1][part] as f64 / 65536.0));
    let energy = sandbox.json("show energy --from a");
    let (joules, seconds) = (package + dram, number(&energy["measured"]));
    // The daemon's measure of the front end's clock improves as it goes.
    assert_near(seconds, 20.0 * PERIOD, 0.09);
    assert_near(number(&energy["total"]), joules, 1e-6);
    assert_eq!((&energy["unit"], &energy["labels"]), (&json!("J"), &json!(["whole_node"])));
    assert_near(sandbox.total("power --from a"), joules / seconds, joules * 1e-4);
    assert_near(sandbox.total("'EXAMON:cpu/+/erg_pkg;S=.5;SUM' --from a"), package / 2.0, 1e-6);
    assert_near(sandbox.total("'examon:cpu/+/temp_pkg;int32' --from a"), 57.0, 1e-9);
    let report = sandbox.json("report --from a");
    let status = sandbox.json("status --from a");
    // The daemon waited in vain for one more sweep, which is no part of the run.
    assert!(number(&report["elapsed"]) < number(&status["daemons"][0]["last_heard"]));
    let reported = &report["energy"];
    assert_near(number(&reported["joules"]), joules, 1e-6);
    assert_near(number(&reported["watts"]), joules / seconds, joules * 1e-4);
    assert_near(number(&reported["energy_delay_product"]), joules * seconds, joules * 1e-3);
    assert_has(&run.stderr(), &["Energy: 1.05 MJ", "whole node", "energy-delay product"]);
}

#[test]
fn a_short_broker_restart_leaves_a_marked_gap_and_a_right_total() {
    let sandbox = Sandbox::new();
    let broker = Broker::start(&sandbox);
    let options = broker.options();
    let mut run = sandbox.live(&format!("run --no-consult -o a {options} -e energy -- {JOB}"));
    broker.await_subscribers(1);
    let mut publisher = Publisher::new(&broker);
    let first = publisher.sweep;
    (0..6).for_each(|_| publisher.steady(publisher.sweep));
    let before = publisher.sweep - 1;
    sandbox.until("status", |status| source(status, "examon")["counts"]["messages"] == 6 * 9);

    let broker = broker.restart(&sandbox, || {
        sandbox.until("status", |status| source(status, "examon")["state"] == "degraded");
        std::thread::sleep(std::time::Duration::from_millis(500));
    });
    broker.await_subscribers(1);
    let mut publisher = publisher.reconnect(&broker);
    let after = publisher.sweep;
    (0..6).for_each(|_| publisher.steady(publisher.sweep));
    sandbox.touch("done");
    assert!(run.wait().success());

    let shown = sandbox.json("show energy --from a");
    assert_near(number(&shown["total"]), (after + 5 - first) as f64 * PERIOD * WATTS, 1e-6);
    let [[from, to]]: [[f64; 2]; 1] = serde_json::from_value(shown["gaps"].clone()).unwrap();
    assert_near(to - from, (after - before) as f64 * PERIOD, 0.09);
    let middle = ((from + to) / 2.0 / number(&shown["width"])) as usize;
    assert_eq!(shown["states"][middle], "partial");
    assert_near(number(&shown["buckets"][middle]), WATTS, WATTS * 0.15);
    assert_has(&sandbox.text("show energy --from a"), &["gap bridged", "There is a gap"]);
}

#[test]
fn regions_and_phases_get_their_part_and_the_last_sweep_is_waited_for() {
    let sandbox = Sandbox::new();
    let include = format!("-I{}", repository("include").display());
    sandbox.compile("cc", "tests/energy/programs/regions.c", &[&include]);
    let broker = Broker::start(&sandbox);
    let metrics = "-e energy -e energy@/Region/User/short -e region_time";
    let line = format!("run --no-consult -o a {} {metrics} -- ./regions", broker.options());
    let mut run = sandbox.live(&line);
    broker.await_subscribers(1);
    Publisher::new(&broker).during(|| {
        sandbox.until("show energy", |shown| shown["total"].is_number());
        sandbox.text("phase start work");
        sandbox.touch("go");
        assert!(run.wait().success());
    });

    let rows = sandbox.json("show energy --by Region --from a");
    assert_eq!(rows["labels"], json!(["whole_node", "estimate"]));
    assert_near(number(&rows["total"]), sandbox.total("energy --from a"), 1e-6);
    for (row, name) in ["long", "short"].into_iter().enumerate() {
        let seconds = sandbox.total(&format!("region_time /Region/User/{name} --from a"));
        assert_eq!(rows["rows"][row]["name"], name);
        assert_near(number(&rows["rows"][row]["total"]), WATTS * seconds, WATTS * seconds * 0.15);
    }
    let short = sandbox.total("energy /Region/User/short --from a");
    assert_near(short, number(&rows["rows"][1]["total"]), 1e-6);

    let [start, work] =
        ["start", "work"].map(|p| sandbox.json(&format!("show energy --phase {p} --from a")));
    assert_near(number(&start["total"]) + number(&work["total"]), number(&rows["total"]), 1e-6);
    let regions = sandbox.json("show region_time --phase work --from a");
    assert_near(number(&work["measured"]), number(&regions["measured"]), 0.005);
    assert_near(number(&work["total"]), WATTS * number(&work["measured"]), WATTS * 0.09);
}

#[test]
fn a_host_counts_once_while_its_daemons_come_and_go() {
    let sandbox = Sandbox::new();
    let broker = Broker::start(&sandbox);
    let line = format!(
        "serve --no-consult -o a {} -e energy -e 'examon:cpu/+/temp_pkg;SUM'",
        broker.options()
    );
    let mut serve = sandbox.start("serve", sandbox.fe(&line));
    sandbox.until("status", |_| true);
    let join = |name: &str| {
        let mut command = sandbox.command(sandbox.binary("paradynd"));
        command.args(
            shlex::split(&format!("exec -- {}", JOB.replace("done ]", &format!("{name} ]"))))
                .unwrap(),
        );
        sandbox.start(name, command)
    };
    let measured = |least: f64| {
        number(
            &sandbox.until("show energy", |it| it["measured"].as_f64() > Some(least))["measured"],
        )
    };
    Publisher::new(&broker).during(|| {
        let mut first = join("first");
        let alone = measured(0.2);
        let mut second = join("second");
        broker.await_subscribers(2);
        let together = measured(alone + 2.0);
        sandbox.touch("first");
        assert!(first.wait().success());
        measured(together + 0.5);
        sandbox.touch("second");
        assert!(second.wait().success());
        sandbox.text("stop");
        serve.wait();
    });
    let shown = sandbox.json("show energy --by Machine --from a");
    let joules = WATTS * number(&shown["measured"]);
    assert_near(number(&shown["total"]), joules, joules * 0.03);
    assert_near(number(&shown["rows"][0]["total"]), joules, joules * 0.03);
    assert_near(sandbox.total("'examon:cpu/+/temp_pkg;SUM' --from a"), 115.0, 1e-6);
}
