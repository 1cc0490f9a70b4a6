//! The endpoint, as Debian's Prometheus and its `promtool` see it.

use std::fs::{self, File};
use std::process::Output;

use paradyn_api::pb::{self, client_service_client::ClientServiceClient};
use paradyn_model::Pair;
use paradyn_model::user::{Flags, Scope};
use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has, eventually, finish, succeed};
use crate::{connect, hub, metric, value};

fn endpoint(sandbox: &Sandbox) -> [String; 3] {
    let port = &sandbox.json("status")["connection"]["prometheus"];
    [&port["addresses"][0], &port["certificate_file"], &port["token_file"]]
        .map(|it| it.as_str().unwrap().to_owned())
}

fn get(sandbox: &Sandbox, scheme: &str, token: &str) -> Output {
    let [address, certificate, _] = endpoint(sandbox);
    fs::write(sandbox.path("header"), format!("Authorization: Bearer {token}")).unwrap();
    let mut curl = sandbox.command("curl");
    curl.args(["-q", "-fsS", "--noproxy", "*", "--cacert", &certificate, "-H", "@header"]);
    finish(curl.arg(format!("{scheme}://{address}/metrics")))
}

/// Its values are never overdue.
async fn announce_patient_gauge(sandbox: &Sandbox, name: &str) {
    let (metric, lateness) = (Some(metric(name, pb::Style::Gauge)), u64::MAX);
    let socket = paradyn_api::dial(&sandbox.path("sockets/hub.sock")).await.unwrap();
    let request = pb::AnnounceRequest { user: 0, metric, lateness };
    ClientServiceClient::new(socket).announce(request).await.unwrap();
}

#[tokio::test]
async fn prometheus_scrapes_a_live_run_and_gets_our_totals_and_names() {
    const NAME: &str = "=a\"b,c\\d";
    let sandbox = Sandbox::new();
    sandbox.compile("cc", "tests/e2e/programs/steps.c", &[]);
    fs::rename(sandbox.path("steps"), sandbox.path(NAME)).unwrap();
    let _serve = hub(&sandbox, "--prometheus -e cpu -e 'cpu by Machine' -e rss -e cpu@/Code/none");
    let mut daemon = sandbox.command(sandbox.binary("paradynd"));
    succeed(daemon.args(["exec", "--", &format!("./{NAME}"), "spin", "0.3"]));
    let tool = connect(&sandbox).await;
    announce_patient_gauge(&sandbox, "depth").await;

    let [address, certificate, token] = endpoint(&sandbox);
    let job = json!({
        "job_name": "paradyn", "scheme": "https", "scrape_interval": "1s",
        "tls_config": {"ca_file": certificate}, "authorization": {"credentials_file": token},
        "static_configs": [{"targets": [address]}],
    });
    fs::write(sandbox.path("prometheus.yml"), json!({"scrape_configs": [job]}).to_string())
        .unwrap();
    let mut command = sandbox.command("prometheus");
    command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=data"]);
    command.arg("--web.listen-address=127.0.0.1:0");
    let prometheus = sandbox.start("prometheus", command);
    let url = eventually("the port of Prometheus", || {
        let log = prometheus.stderr();
        let (_, rest) = log.split_once("msg=\"Listening on\" address=")?;
        Some(format!("http://{}", rest.split_once('\n')?.0))
    });
    let ask = |query: &str| {
        let mut promtool = sandbox.command("promtool");
        promtool.args(["query", "instant", "-o", "json", &url, query]);
        serde_json::from_slice::<Vec<Value>>(&finish(&mut promtool).stdout).unwrap_or_default()
    };
    let number = |sample: &Value| sample["value"][1].as_str().unwrap().parse::<f64>().unwrap();

    // One for `cpu`, and none for the focus that never appeared.
    let cpu = eventually("a scrape", || {
        Some(ask("paradyn_cpu_seconds_total")).filter(|it| !it.is_empty())
    });
    assert_eq!(Vec::from_iter(cpu.iter().map(number)), [sandbox.total("cpu")]);
    let rows = ask("paradyn_cpu_by_machine_seconds_total");
    let own = &sandbox.json("show cpu --by Machine")["rows"][0];
    let row = rows.iter().find(|row| row["metric"]["resource"] == own["resource"]).unwrap();
    assert_has(own["resource"].as_str().unwrap(), &["=a\"b"]);
    assert_eq!(own["total"], number(row));
    // Nothing has been pushed, and the process has gone.
    assert!(ask("paradyn_depth").is_empty());
    eventually("the end of a level", || ask("paradyn_rss_bytes").is_empty().then_some(()));
    // A level is shown for as long as its source is on time, which this one always is.
    tool.push(vec![value("depth", -2.5)]).await.unwrap();
    let depth = eventually("a level", || ask("paradyn_depth").pop());
    assert_eq!(number(&depth), -2.5);
}

#[tokio::test]
async fn it_takes_tls_and_its_own_token_and_keeps_to_its_limits() {
    let sandbox = Sandbox::new();
    let mut serve = hub(&sandbox, "--prometheus 0 --listen 127.0.0.1");
    let [address, _, file] = endpoint(&sandbox);
    assert!(address.starts_with("127.0.0.1:"));
    let token = fs::read_to_string(&file).unwrap().trim().to_owned();
    let grpc = sandbox.json("status")["connection"]["tls"]["token_file"].clone();
    for other in ["", &fs::read_to_string(grpc.as_str().unwrap()).unwrap()] {
        assert_has(&String::from_utf8_lossy(&get(&sandbox, "https", other).stderr), &["401"]);
    }
    assert!(!get(&sandbox, "http", &token).status.success());

    let tool = connect(&sandbox).await;
    let names = Vec::from_iter((0..1000).map(|index| format!("m{index}")));
    for name in &names {
        tool.announce(metric(name, pb::Style::Counter)).await.unwrap();
    }
    tool.push(names.iter().map(|name| value(name, 3.0)).collect()).await.unwrap();
    tool.enable(Pair::whole("rss"), Scope::global(), Flags::COLLECTION).await.unwrap();
    let text = String::from_utf8(get(&sandbox, "https", &token).stdout).unwrap();
    let sample = "paradyn_m999_total{run=\"hub\",metric=\"m999\",focus=\"\"} 3\n";
    assert_has(&text, &[sample, "paradyn_left_out{run=\"hub\"} 1\n"]);
    fs::write(sandbox.path("scrape"), text).unwrap();
    let mut promtool = sandbox.command("promtool");
    succeed(promtool.args(["check", "metrics"]).stdin(File::open(sandbox.path("scrape")).unwrap()));

    sandbox.text("stop");
    assert!(serve.wait().success() && !serve.stderr().contains(&token));
    assert!(!fs::exists(file).unwrap());
}

#[tokio::test]
async fn a_tools_level_outlasts_the_start_of_a_phase_and_keeps_out_of_our_families() {
    let sandbox = Sandbox::new();
    let _serve = hub(&sandbox, "--prometheus");
    announce_patient_gauge(&sandbox, "phase").await;
    let tool = connect(&sandbox).await;
    tool.push(vec![value("phase", 4.0)]).await.unwrap();
    tool.start_phase("next").await.unwrap();
    let token = fs::read_to_string(&endpoint(&sandbox)[2]).unwrap();
    let text = String::from_utf8(get(&sandbox, "https", token.trim()).stdout).unwrap();
    let samples = |family: &str| {
        let lines = text.lines().filter(|line| line.starts_with(&format!("paradyn_{family}{{")));
        Vec::from_iter(lines.map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap()))
    };
    assert_eq!((samples("phase"), samples("metric_phase")), (vec![1.0], vec![4.0]), "{text}");
}
