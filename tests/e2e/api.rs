//! Users other than the command line, through the gRPC API.

use paradyn_api::Client;
use paradyn_model::Pair;
use paradyn_model::user::{Flags, Notice, Scope};

use crate::support::Sandbox;
use crate::with_steps;

async fn connect(sandbox: &Sandbox) -> Client {
    Client::new(paradyn_api::dial(&sandbox.path("sockets/steps.sock")).await.unwrap())
}

#[tokio::test]
async fn a_subscriber_gets_buckets_folds_and_trace_records() {
    let sandbox = with_steps(Sandbox::new());
    let _run = sandbox.live("run --no-consult --tunable buckets=4 -- ./steps until done");
    let (user, mut notices) = connect(&sandbox).await.watch().await.unwrap();
    user.start_phase("watched").await.unwrap();
    user.enable(Pair::whole("cpu"), Scope::current(), Flags::NONE).await.unwrap();
    user.enable(Pair::whole("rss"), Scope::Trace, Flags::NONE).await.unwrap();

    let (mut folded_to, mut has_folded_buckets, mut has_record) = (None, false, false);
    while !(has_folded_buckets && has_record) {
        match notices.next().await.unwrap().unwrap() {
            Notice::Fold { width, .. } => folded_to = Some(width),
            Notice::Buckets { pair, series, .. } => {
                assert_eq!(pair, Pair::whole("cpu"));
                has_folded_buckets |= Some(series.width) == folded_to && series.total > Some(0.0);
            }
            Notice::Trace(records) => has_record |= records.iter().any(|rss| rss.value > 1e5),
            _ => {}
        }
    }
}

#[test]
fn a_client_that_goes_away_is_unsubscribed_and_its_flags_stay() {
    let sandbox = with_steps(Sandbox::new());
    let _run = sandbox.live("run --no-consult -- ./steps until done");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let _notices = runtime.block_on(async {
        let (user, notices) = connect(&sandbox).await.watch().await.unwrap();
        user.enable(Pair::whole("cpu"), Scope::global(), Flags::NONE).await.unwrap();
        user.enable(Pair::whole("rss"), Scope::global(), Flags::DATA).await.unwrap();
        notices
    });
    // While the client is there, only it can clear its flag.
    sandbox.text("disable rss --discard");
    assert_eq!(sandbox.json("status")["instances"].as_array().unwrap().len(), 2);

    drop(runtime);
    let status =
        sandbox.until("status", |status| status["instances"].as_array().unwrap().len() == 1);
    let kept = &status["instances"][0];
    assert_eq!((&kept["metric"], &kept["collecting"]), (&"rss".into(), &false.into()));
    sandbox.text("disable rss --discard");
    assert_eq!(sandbox.json("status")["instances"], serde_json::json!([]));
}
