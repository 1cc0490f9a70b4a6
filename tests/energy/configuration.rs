//! `paradyn.toml`.

use std::fs;

use serde_json::Value;

use crate::broker::Broker;
use crate::support::{Sandbox, assert_has, assert_near, repository, succeed};

fn with_file(text: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("paradyn.toml"), text).unwrap();
    sandbox
}

#[test]
fn derived_metrics_enable_their_inputs_and_stay_in_the_archive() {
    let sandbox = with_file(
        "\u{feff}no_consult = true\r\noutput = 'a'\r\nenable = ['Doubled', 'never']\r\n[metrics]\r\n\
         doubled = '2 * max_Block'\r\n\
         max_block = { formula = 'io_bytes / IO_OPS', unit = 'bytes', description = 'Size' }\r\n\
         never = '1 / (io_bytes / (io_ops - io_ops))'\r\n\
         ipc = 'io_ops / io_ops'\r\n",
    );
    let said = succeed(&mut sandbox.fe("run -- dd if=/dev/zero of=/dev/null bs=4096 count=100000"));
    fs::remove_file(sandbox.path("paradyn.toml")).unwrap();
    assert_near(sandbox.total("doubled --from a"), 8192.0, 8.0);
    assert_eq!(sandbox.json("show max_block --from a")["unit"], "bytes");
    assert_eq!(sandbox.total("ipc --from a"), 1.0);
    let never = sandbox.json("show never --from a");
    assert!(
        never["total"].is_null() && never["buckets"].as_array().unwrap().iter().all(Value::is_null)
    );
    assert_has(&sandbox.error("show cpu --from a"), &["not collected"]);
    assert_has(&String::from_utf8(said.stderr).unwrap(), &["doubled", "max_block"]);
}

#[test]
fn a_default_run_ends_with_the_derived_metrics_that_were_asked_for() {
    let sandbox = with_file("[metrics]\nseven = '7 * cpu / cpu'\nnever = 'cpu / (cpu - cpu)'");
    let said = succeed(&mut sandbox.fe("run -e seven -e never -- sleep 0.3")).stderr;
    let said = String::from_utf8(said).unwrap();
    let words = Vec::from_iter(said.split_whitespace()).join(" ");
    assert_has(&words, &["seven 7", "never no data"]);
}

#[test]
fn a_password_in_the_brokers_address_is_not_repeated() {
    let error = Sandbox::new().error("run --examon-broker mqtt://me:hunter2@127.0.0.1 -- true");
    assert!(error.contains("settings of their own") && !error.contains("hunter2"), "{error}");
}

#[test]
fn a_mistake_is_named_with_its_line_before_the_program_starts() {
    for (text, line, said) in [
        ("[metrics]\nx = 'cpu'\na = 'b + 1'\nb = 'c'\nc = '2 * A'", 3, "a -> b -> c -> a"),
        ("[metrics]\n\nipc = 'ipc'", 3, "cycle: ipc -> ipc"),
        ("[metrics]\na = 'cpu'\nb = 'io_byts / a'", 3, "Did you mean `io_bytes`"),
        ("[metrics]\nmy_own = 'cpu'\nb = 'my_onw'", 3, "Did you mean `my_own`"),
        ("[metrics]\na = 'PAPI_TOT_INZ'", 2, "`PAPI_TOT_INS`"),
        ("[metrics]\na = 'cpu +'", 2, "not a formula"),
        ("[metrics]\na = '7'", 2, "measured metrics"),
        ("[metrics]\na = 7", 2, "a formula in quotes"),
        ("[metrics]\nCPU = 'rss'", 2, "measured metric"),
        ("[metrics]\n'a b' = 'rss'", 2, "no name"),
        ("[metrics]\na = 'rss'\nA = 'cpu'", 3, "twice"),
        ("[metrics]\na = { formula = 'rss', units = 'B' }", 2, "unknown key `units`"),
        ("\nipc = 'cpu'", 2, "under [metrics]"),
        ("[examon]\nbroker = 'b'\nchanel = 'c'", 3, "unknown key `chanel`"),
        ("[examon]\nhost = 'n1'\nchannel = 'org/#'", 3, "wildcard"),
        ("[examon]\n\ninterval = -1", 3, "0.001 to 30 seconds"),
        ("[examon]\npassword = hunter2", 2, "quote"),
        ("[tunables]\npassword = 'hunter2'", 2, "expected a number"),
        ("examon = 'mqtt://me:hunter2@127.0.0.1'", 1, "the table [examon]"),
        ("[tunables]\nsample_rat = 5", 2, "`sample_rate`"),
        ("[tunables]\nbuckets = 3", 2, "multiple of 2"),
        ("enable = [\n'cpu',\n'rss@/Code/*/f']", 3, "no meaning"),
        ("enable = ['examon:a;fast']", 1, "no option `fast`"),
        ("exclude = [\n'/Kode/x']", 2, "Kode"),
    ] {
        let sandbox = with_file(text);
        let error = sandbox.error("run -- touch ran");
        assert_has(&error, &[&format!("paradyn.toml, line {line}: "), said]);
        assert!(!sandbox.path("ran").exists() && !error.contains("hunter2"));
    }
    assert_has(&Sandbox::new().error("run --config absent -- true"), &["cannot read absent"]);
}

#[test]
fn flags_come_before_variables_and_those_before_the_file() {
    let sandbox = Sandbox::new();
    let broker = Broker::start(&sandbox);
    let text = format!(
        "name = 'file'\n[tunables]\nsample_rate = 11\nbuckets = 12\n\
         [examon]\nbroker = '127.0.0.1:{}'\nchannel = 'file'\nhost = 'file'",
        broker.port
    );
    fs::write(sandbox.path("other.toml"), text).unwrap();
    let mut command = sandbox
        .fe(&format!("run --examon-host flag --tunable buckets=14 -e energy -- {}", crate::JOB));
    command.env("PARADYN_CONFIG", "other.toml");
    command.env("PARADYN_EXAMON_CHANNEL", "variable").env("PARADYN_EXAMON_HOST", "variable");
    let _run = sandbox.start("run", command);
    broker.await_subscribers(1);
    assert_has(&broker.log(), &["variable/node/flag/#"]);
    assert_eq!(sandbox.json("status")["name"], "file");
    assert_eq!(sandbox.json("tunable sample_rate")["value"], 11.0);
    assert_eq!(sandbox.json("tunable buckets")["value"], 14.0);
}

#[test]
fn an_excluded_resource_has_no_row_unless_it_is_asked_for_and_still_counts() {
    let sandbox = with_file("exclude = ['/Region/User/lo*']");
    let include = format!("-I{}", repository("include").display());
    sandbox.compile("cc", "tests/energy/programs/regions.c", &[&include]);
    sandbox.touch("go");
    sandbox.text("run -o a -- ./regions");
    let shown = sandbox.json("show region_calls --by Region --from a");
    assert_eq!((&shown["total"], &shown["row_count"]), (&2.0.into(), &1.into()));
    assert_eq!(shown["rows"][0]["name"], "short");
    assert_has(&shown["notes"].to_string(), &["Excluded: /Region/User/lo*"]);
    let asked = sandbox.json("show region_calls /Region/User/long --by Region --from a");
    assert_eq!(asked["rows"][0]["total"], 1.0);
}

#[test]
fn the_example_is_valid() {
    let example = repository("examples/paradyn.toml");
    let listed = Sandbox::new().text(&format!("metrics --config {}", example.display()));
    assert_has(&listed, &["faults_per_cpu_second"]);
}
