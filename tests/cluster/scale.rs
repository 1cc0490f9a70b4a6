//! Thousands of ranks, from daemons that are played by the test.

use std::time::{Duration, Instant};

use paradyn_api::pb::daemon_message::Body as Up;
use paradyn_api::pb::daemon_service_client::DaemonServiceClient;
use paradyn_api::pb::{self, front_end_message::Body as Down};
use paradyn_model::batch::{Batch, Collect, Hello, NewResource, Order, Readings, Rows, Started};
use paradyn_model::rank::{self, Ranks};
use paradyn_model::{Nanos, ResourceId, Tree};
use tokio_stream::wrappers::UnboundedReceiverStream;

use crate::support::{Sandbox, assert_has, assert_near};

const NODES: u32 = 64;
const RANKS_A_NODE: u32 = 64;
const READINGS: u32 = 20;
const HOST: ResourceId = ResourceId(100);

/// What a rank counts in each reading.
fn work(rank: u32) -> f64 {
    match rank {
        1234 => 0.1,
        4000 => 3.0,
        _ => 1.0,
    }
}

/// Plays one daemon to its end. Returns the longest spell that it was told to reduce over.
async fn play(sandbox: &Sandbox, node: u32) -> Nanos {
    let connection = paradyn_api::dial(&sandbox.path("sockets/serve.sock")).await.unwrap();
    let (outgoing, stream) = tokio::sync::mpsc::unbounded_channel();
    let send = |body| outgoing.send(pb::DaemonMessage { body: Some(body) }).unwrap();
    let host = format!("n{node}");
    send(Up::Hello(
        Hello { host: host.clone(), incarnation: node.into(), ..Hello::default() }.into(),
    ));
    let mut client = DaemonServiceClient::new(connection);
    let mut incoming =
        client.link(UnboundedReceiverStream::new(stream)).await.unwrap().into_inner();
    let Some(Down::Welcome(welcome)) = incoming.message().await.unwrap().unwrap().body else {
        panic!()
    };
    let collect = |order: pb::Order| match order.try_into().unwrap() {
        Order::Collect(collect @ Collect { .. }) if collect.pair.by.is_some() => Some(collect),
        _ => None,
    };
    let Collect { id, mut spell, .. } = welcome.orders.into_iter().find_map(collect).unwrap();
    let (start, began) = (Nanos(welcome.time), Instant::now());

    let ranks = node * RANKS_A_NODE..(node + 1) * RANKS_A_NODE;
    let row = |rank| ResourceId(1000 + rank);
    let root = ResourceId::root(Tree::Machine);
    let named =
        ranks.clone().map(|it| NewResource { id: row(it), parent: HOST, name: rank::name(it) });
    let mut batch = Batch {
        resources: [NewResource { id: HOST, parent: root, name: host }]
            .into_iter()
            .chain(named)
            .collect(),
        started: vec![Started { id, time: start, lateness: Nanos::ZERO }],
        ranks: Some(Ranks { measured: ranks.clone().collect(), launched: NODES * RANKS_A_NODE }),
        ..Batch::default()
    };
    for count in 1..=READINGS {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let mut values = Vec::from_iter(ranks.clone().map(|rank| work(rank) * f64::from(count)));
        let whole = values.iter().sum();
        values.push(whole);
        let rows = Rows {
            id,
            resources: ranks.clone().map(row).chain([HOST]).collect(),
            values,
            tallies: vec![],
        };
        let time = start + began.elapsed().into();
        batch.readings = vec![Readings {
            time,
            processes: RANKS_A_NODE,
            ids: vec![id],
            values: vec![whole],
            rows: vec![rows],
            reduced: Vec::new(),
        }];
        (batch.sequence, batch.last) = (count.into(), count == READINGS);
        send(Up::Batch(std::mem::take(&mut batch).into()));
    }
    while let Some(message) = incoming.message().await.unwrap() {
        if let Some(Down::Order(order)) = message.body {
            spell = collect(order).map_or(spell, |collect| collect.spell.max(spell));
        }
    }
    spell
}

fn resident_bytes(pid: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.split_whitespace().next().unwrap().parse::<f64>().unwrap() * 1024.0
}

#[tokio::test]
async fn a_breakdown_over_4096_ranks_is_a_summary_with_outliers_and_few_series() {
    let sandbox = Sandbox::new();
    let serve = sandbox.start("serve", sandbox.fe("serve --no-consult -e 'cpu by Machine'"));
    sandbox.until("status", |_| true);
    let before = resident_bytes(serve.pid());
    let spells = futures_util::future::join_all((0..NODES).map(|node| play(&sandbox, node)));
    let spells = tokio::time::timeout(crate::support::PATIENCE, spells).await.unwrap();
    assert!(spells.into_iter().all(|spell| spell == Nanos::from_millis(2000)));
    let growth = resident_bytes(serve.pid()) - before;
    println!("the front end grew by {:.1} MB", growth / 1e6);
    // Less than one number for each rank and bucket.
    assert!(growth < 4096.0 * 1000.0 * 8.0);

    let shown = sandbox.json("show cpu --by Machine --depth 2");
    let (rows, summary) = (shown["rows"].as_array().unwrap(), &shown["summary"]);
    assert_eq!((rows.len(), &summary["count"]), (4096, &4096.into()));
    assert_near(summary["median"].as_f64().unwrap(), 20.0, 1e-6);
    let outliers =
        Vec::from_iter(summary["outliers"].as_array().unwrap().iter().map(|it| &it["resource"]));
    assert_eq!(outliers, ["/Machine/n19/rank-1234", "/Machine/n62/rank-4000"]);
    let with_series =
        Vec::from_iter(rows.iter().filter(|row| row["buckets"] != serde_json::json!([])));
    assert!(with_series.len() <= 256);
    assert!(outliers.iter().all(|&path| with_series.iter().any(|row| row["resource"] == *path)));
    assert_has(
        &sandbox.text("show cpu --by Machine --depth 2"),
        &["4096 ranks", "rank-1234", "4076 more"],
    );
    assert_eq!(sandbox.json("report")["ranks"], 4096);
}
