//! Every view and every state, as it looks.

use insta::assert_snapshot;
use paradyn_model::status::DaemonState;
use paradyn_model::{Nanos, Path, Tree};

use super::{Rig, Run};
use crate::top::state::{Event, Link};

fn after(keys: &str) -> String {
    Rig::new(Run::ocean()).keys(keys).screen()
}

#[test]
fn pages() {
    assert_snapshot!("overview", after(""));
    assert_snapshot!("finding", after("⏎"));
    assert_snapshot!("evidence", after("⏎⏎"));
    assert_snapshot!("lines", after("2⏎"));
    assert_snapshot!("waits", after("4"));
    assert_snapshot!("ranks", after("5↓"));
    assert_snapshot!("not_collected", after("5b⏎"));
    assert_snapshot!("help", after("?"));
}

#[test]
fn dialogs() {
    assert_snapshot!("enable_metric", after("2ewait"));
    assert_snapshot!("enable_focus", after("2ecpu@/code/AD↓"));
    assert_snapshot!("phases", after("2P↓"));
}

#[test]
fn gaps_and_partial_buckets_keep_their_times_through_a_fold() {
    let mut rig = Rig::new(Run::ocean().with_gaps());
    rig.size = (130, 24);
    assert_snapshot!("plots", rig.keys("6").screen());
    rig.run.fold();
    assert_snapshot!("plots_folded", rig.screen());
}

#[test]
fn a_fold_does_not_move_a_zoomed_plot() {
    let mut rig = Rig::new(Run::ocean().with_gaps());
    // A quarter of 12 s, moved back twice by half of that: from 6 s to 9 s.
    let times = |screen: String| {
        screen.lines().skip_while(|it| !it.contains('└')).nth(1).map(str::to_owned)
    };
    let before = times(rig.keys("6⏎++←←").screen()).unwrap();
    assert_eq!(
        before.replace(" s", "").split_whitespace().collect::<Vec<_>>(),
        ["6.0", "6.5", "7.0", "7.5", "8.0", "8.5"]
    );
    rig.run.fold();
    assert_eq!(times(rig.screen()), Some(before));
}

#[test]
fn troubled_daemons_come_first_and_every_page_tells_of_them() {
    let mut rig = Rig::new(Run::ocean());
    let lost = &mut rig.run.status.daemons[1];
    (lost.state, lost.last_heard) = (DaemonState::Lost, Nanos::from_secs(8.0));
    assert_snapshot!("health", rig.keys("7").screen());
    rig.run.status.daemons[1].state = DaemonState::Connected;
    assert!(rig.keys("2").screen().contains("the daemon on n2 has been silent since 8.00 s"));
}

#[test]
fn states() {
    let mut rig = Rig::new(Run::ocean());
    (rig.size, rig.answers) = ((80, 12), false);
    assert_snapshot!("loading", rig.screen());

    rig.answers = true;
    rig.screen();
    rig.answers = false;
    rig.app.handle(Event::Overdue(5));
    assert_snapshot!("no_answer", rig.screen());
    rig.app.handle(Event::Link(Link::Lost("there is no /runs/ocean-1.paradyn".into())));
    assert_snapshot!("disconnected", rig.keys("2").screen());

    rig.answers = true;
    rig.app.handle(Event::Link(Link::Outlived));
    rig.run.phases.finish(Nanos::from_secs(12.0));
    (rig.run.status.run.complete, rig.run.status.run.exit_status) = (true, Some(3));
    assert_snapshot!("ended", rig.keys("1e").screen());

    let mut rig = Rig::new(Run { diagnosis: None, ..Run::ocean() });
    (rig.size, rig.run.status.instances) = ((80, 9), Vec::new());
    assert_snapshot!("empty", rig.screen());
}

#[test]
fn small_terminals() {
    let mut rig = Rig::new(Run::ocean());
    rig.size = (40, 12);
    assert_snapshot!("small", rig.keys("↓↓↓").screen());
    rig.size = (20, 4);
    assert_snapshot!("too_small", rig.screen());
}

#[test]
fn odd_names_are_shown_as_text_and_keep_the_columns() {
    let names = [
        "\x1b]0;owned\x07\x1b[2J",
        "two\nlines\u{9b}31m",
        "移流方程式を解く関数の非常に長い名前その一その二",
        "cafe\u{301}",
    ];
    let totals = names.map(|name| (Path::literal(Tree::Code, ["app", name]), 9.0)).into();
    let mut rig = Rig::new(Run { totals, ..Run::ocean() });
    rig.size = (80, 12);
    assert_snapshot!("odd_names", rig.keys("2").screen());
}
