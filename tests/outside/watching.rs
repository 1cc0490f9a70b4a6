//! Subscribers who fall behind, and who come back.

use std::time::Duration;

use paradyn_api::{ClientError, Watch, pb};
use paradyn_model::Pair;
use paradyn_model::user::{Notice, Scope};
use tokio::time::timeout;

use crate::support::{PATIENCE, Sandbox};
use crate::{connect, hub, metric, value};

fn request(scopes: &[Scope]) -> pb::WatchRequest {
    let pair = Some(Pair::whole("steps").into());
    let one = |it: &Scope| pb::Subscription { pair: pair.clone(), scope: Some(it.clone().into()) };
    pb::WatchRequest { subscriptions: scopes.iter().map(one).collect(), ..Default::default() }
}

async fn next(watch: &mut Watch) -> Notice {
    timeout(PATIENCE, watch.next()).await.unwrap().unwrap().unwrap()
}

async fn until_total(watch: &mut Watch, total: f64) {
    let has_it = |it| matches!(it, Notice::Buckets { series, .. } if series.total == Some(total));
    while !has_it(next(watch).await) {}
}

#[tokio::test]
async fn one_who_does_not_read_holds_nobody_up_and_is_then_brought_up_to_date() {
    const ROUNDS: usize = 12;
    const VALUES: usize = 20_000;
    let sandbox = Sandbox::new();
    let _serve = hub(&sandbox, "");
    let tool = connect(&sandbox).await;
    tool.announce(metric("steps", pb::Style::Counter)).await.unwrap();
    let both = request(&[Scope::global(), Scope::Trace]);
    let (_, mut slow) = connect(&sandbox).await.watch_with(both).await.unwrap();
    let (_, mut quick) = tool.watch_with(request(&[Scope::global()])).await.unwrap();
    for round in 1..=ROUNDS {
        tool.push(vec![value("steps", 1.0); VALUES]).await.unwrap();
        until_total(&mut quick, (round * VALUES) as f64).await;
    }
    tool.start_phase("missed").await.unwrap();

    let mut got = 0;
    let lost = loop {
        match next(&mut slow).await {
            Notice::Trace(records) => got += records.len(),
            Notice::Dropped { records, .. } => break records as usize,
            _ => {}
        }
    };
    assert!(lost > 0 && got + lost == ROUNDS * VALUES, "{got} came and {lost} were lost");
    assert!(matches!(next(&mut slow).await, Notice::Phase(phase) if phase.name == "missed"));
    let Notice::Buckets { first: 0, series, .. } = next(&mut slow).await else { panic!() };
    assert_eq!(series.total, Some((ROUNDS * VALUES) as f64));
}

#[tokio::test]
async fn a_user_who_lingers_misses_nothing_and_then_goes() {
    let sandbox = Sandbox::new();
    let _serve = hub(&sandbox, "");
    let tool = connect(&sandbox).await;
    tool.announce(metric("steps", pb::Style::Counter)).await.unwrap();
    let asked = pb::WatchRequest {
        linger: PATIENCE.as_nanos() as u64,
        ..request(&[Scope::global(), Scope::Trace])
    };
    let (_, first) = connect(&sandbox).await.watch_with(asked).await.unwrap();
    let resume = pb::WatchRequest { resume: first.resume().into(), ..Default::default() };
    drop(first);
    tool.push(vec![value("steps", 7.0)]).await.unwrap();
    tool.start_phase("away").await.unwrap();

    let (_, mut second) = tool.watch_with(resume.clone()).await.unwrap();
    assert!(matches!(next(&mut second).await, Notice::Dropped { records: 0, .. }));
    assert!(matches!(next(&mut second).await, Notice::Phase(phase) if phase.name == "away"));
    let Notice::Buckets { first: 0, series, .. } = next(&mut second).await else { panic!() };
    assert_eq!(series.total, Some(7.0));

    // A stream whose break has not been noticed gives way.
    let (_, mut third) = tool.watch_with(resume.clone()).await.unwrap();
    let replaced = loop {
        if let Err(error) = timeout(PATIENCE, second.next()).await.unwrap() {
            break error;
        }
    };
    assert!(replaced.to_string().contains("another stream"), "{replaced}");
    drop(second);
    tool.push(vec![value("steps", 1.0)]).await.unwrap();
    until_total(&mut third, 8.0).await;

    // It did not ask to linger.
    drop(third);
    let gone = async {
        while tool.status().await.unwrap().instances[0].users > 0 {
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    };
    timeout(PATIENCE, gone).await.unwrap();
    assert!(matches!(tool.watch_with(resume).await, Err(ClientError::NotCollected(_))));
}
