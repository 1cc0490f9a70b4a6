//! What keys ask for, and what no keys may ever do.

use paradyn_model::{Path, Tree};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use ratatui::style::Color;

use super::{Rig, Run};
use crate::top::state::{Event, Link, Request};

fn sent(keys: &str) -> Vec<Request> {
    Rig::new(Run::ocean()).keys(keys).sent.clone()
}

#[test]
fn a_pair_can_be_typed_completed_or_taken_from_the_cursor() {
    let advect = "cpu@/Code/ocean/tracer::advect";
    for (keys, pair) in [
        ("eRSS⏎", "rss"),
        ("epage⇥⏎", "page_faults"),
        ("eio_wait by c⇥⏎", "io_wait by Code"),
        ("ecpu /Code/*/exp⏎", "cpu@/Code/*/exp"),
        ("ecpu@ADVECT⇥⏎", advect),
        ("ecpu@advect⏎⏎", advect),
        ("ecpu@/Co⇥oce⇥/tra⇥⏎", advect),
        ("ecpu@advect⇥,/rank↓↓⏎", "cpu@/Code/ocean/tracer::advect,/Machine/n1/rank-1"),
        ("2e⏎", advect),
        ("2erss⏎", "rss"),
        ("5b⏎e⏎", "cpu by Code@/Machine/n2/rank-3"),
    ] {
        assert_eq!(sent(keys), [Request::Enable(pair.parse().unwrap())], "{keys}");
    }
}

#[test]
fn a_completed_name_with_commas_and_slashes_means_that_resource() {
    let path = Path::literal(Tree::Code, ["app", "map<a, b>::operator/*"]);
    let mut rig = Rig::new(Run { totals: vec![(path.clone(), 1.0)], ..Run::ocean() });
    let [Request::Enable(pair)] = &rig.keys("ecpu@/Code/app/map<a, b>::operator\\/⇥⏎").sent[..]
    else {
        panic!("nothing was enabled");
    };
    assert_eq!(pair.focus.paths(), [path]);
}

#[test]
fn a_senseless_pair_is_refused_with_the_reason_and_can_be_mended() {
    let mut rig = Rig::new(Run::ocean());
    assert!(rig.keys("erss@/Code/x⏎").screen().contains("`rss` has no meaning in /Code"));
    assert!(rig.screen().contains("enable: rss@/Code/x") && rig.sent.is_empty());
}

#[test]
fn a_cost_that_rests_on_uncounted_events_is_not_given_as_a_number() {
    let screen = Rig::new(Run::ocean()).keys("eomp_tasks").screen();
    assert!(screen.contains("not being counted") && !screen.contains("Predicted"), "{screen}");
}

#[test]
fn disabling_asks_first_and_keeps_the_data_unless_told() {
    let disable = |discard| [Request::Disable { pair: "cpu".parse().unwrap(), discard }];
    assert_eq!(sent("6d⎋"), []);
    assert_eq!(sent("6d⏎"), disable(false));
    assert_eq!(sent("6d↓⏎"), disable(true));
}

#[test]
fn a_phase_needs_a_name_and_a_live_run() {
    assert_eq!(sent("p ⏎quiet q⏎"), [Request::StartPhase("quiet q".into())]);
    let mut rig = Rig::new(Run::ocean());
    rig.app.handle(Event::Link(Link::Saved));
    assert!(rig.keys("p").screen().contains("An archive cannot be changed."));
}

#[test]
fn the_cursor_stays_on_its_row_when_rows_change_places() {
    let mut rig = Rig::new(Run::ocean());
    assert!(rig.keys("2↓").screen().contains(">exp (libm.so.6)"));
    rig.run.totals.reverse();
    assert!(rig.screen().contains(">exp (libm.so.6)"));
}

#[test]
fn figures_of_one_phase_never_stand_under_the_name_of_another() {
    let mut rig = Rig::new(Run::ocean());
    rig.keys("2P↓").settle();
    let late = rig.run.snapshot(rig.app.wanted());
    rig.answers = false;
    rig.keys("⏎").app.handle(Event::Snapshot(Box::new(late)));
    assert!(rig.screen().contains("Loading…") && !rig.screen().contains("advect"));
    assert!(!rig.keys("6").screen().contains("s/s"));
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_keys_and_no_size_bring_a_panic_a_control_character_or_an_unwanted_colour(
        steps in prop::collection::vec(("[1-7edpPbmv/?+\\-G⏎⇥⎋↑↓←→@界]{1,4}", 26..90u16, 6..20u16), 1..8),
        name in "[\\x00-\\x1f\\u{80}-\\u{9f}界\\u{202e}\\u{301}a ]{1,40}",
    ) {
        let mut run = Run::ocean().with_gaps();
        run.totals.insert(0, (Path::literal(Tree::Code, [&*name, &*name]), 1.0));
        run.phases.start(&format!("x{name}"), run.status.run.elapsed).unwrap();
        run.diagnosis.iter_mut().for_each(|it| it.findings[0].cause.clone_from(&name));
        (run.status.run.name, run.status.daemons[0].host) = (name.clone(), name.clone());
        run.status.run.archive_error = Some(name);
        let mut rig = Rig::new(run);
        rig.app.has_colour = false;
        for (keys, width, height) in steps {
            rig.size = (width, height);
            for cell in rig.keys(&keys).settle().content {
                prop_assert!(!cell.symbol().contains(|c: char| c.is_control() || c == '\u{202e}'), "{cell:?}");
                prop_assert_eq!((cell.fg, cell.bg), (Color::Reset, Color::Reset));
            }
        }
    }
}
