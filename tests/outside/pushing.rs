//! What becomes of a tool's own values.

use paradyn_api::pb;

use crate::support::{Sandbox, assert_has};
use crate::{connect, hub, metric, spinning, value};

#[tokio::test]
async fn a_tools_metric_is_among_the_last_words_of_a_run() {
    let sandbox = Sandbox::new();
    let mut run = spinning(&sandbox, "");
    let tool = connect(&sandbox).await;
    tool.announce(metric("cells", pb::Style::Counter)).await.unwrap();
    tool.push(vec![value("cells", 321.0)]).await.unwrap();
    sandbox.touch("done");
    assert!(run.wait().success());
    assert_has(&run.stderr(), &["cells", "321 events"]);
    assert!(!run.stderr().contains("exec_time"));
}

#[tokio::test]
async fn levels_that_would_have_no_time_are_refused_and_amounts_add_up() {
    let sandbox = Sandbox::new();
    let _serve = hub(&sandbox, "");
    let tool = connect(&sandbox).await;
    tool.announce(metric("depth", pb::Style::Gauge)).await.unwrap();
    tool.announce(metric("cells", pb::Style::Counter)).await.unwrap();
    let refused = tool.push(vec![value("depth", 1.0), value("depth", 9.0)]).await.unwrap_err();
    assert_has(&refused.to_string(), &["value 1", "`end`"]);
    tool.push(vec![value("cells", 1.0), value("depth", 2.0), value("cells", 4.0)]).await.unwrap();
    assert_eq!((sandbox.total("depth").round(), sandbox.total("cells").round()), (2.0, 5.0));
    assert_has(&sandbox.error("export --format pprof --metric cells -o -"), &["no breakdowns"]);
}
