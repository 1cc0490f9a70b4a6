//! Rows, and pairs that were never enabled.

use paradyn_query::{QueryError, Store, list, read};

use crate::rig::*;
use crate::{announce, rows, send};

fn measured(text: &str, whole: f64, rows: &[(&str, f64)]) -> Rig {
    let mut rig = Rig::new(1000);
    rig.enable(text);
    announce(&mut rig);
    rig.wait(100);
    send(&mut rig, text, whole, rows);
    rig
}

fn profile() -> Rig {
    let rows = [("ocean", 7.0), ("main", 1.0), ("advect", 6.0), ("[kernel]", 3.0)];
    measured("cpu by Code", 10.0, &rows)
}

fn is_not_collected(rig: &Rig, text: &str) -> bool {
    matches!(read(&rig.manager, &query(text, "global")), Err(QueryError::NotCollected { .. }))
}

#[test]
fn rows_come_largest_first_and_add_up_with_the_kernel() {
    let expected =
        [("/Code/ocean/advect", 6.0), ("/Code/[kernel]", 3.0), ("/Code/ocean/main", 1.0)];
    assert_eq!(rows(&profile(), "cpu by Code"), expected.map(|(p, v)| (p.to_owned(), Some(v))));
}

#[test]
fn a_pair_that_was_never_enabled_is_answered_from_a_breakdown() {
    let rig = profile();
    for (text, total) in [
        ("cpu", 10.0),
        ("cpu@/Code/ocean", 7.0),
        ("cpu@/Code/*/advect", 6.0),
        ("cpu@/Code/ocean/*", 7.0),
        ("cpu@/Code/ocean/idle", 0.0),
    ] {
        let series = rig.series(text);
        assert_eq!((series.total, values(&series)), (Some(total), vec![Some(total * 10.0)]));
    }
}

#[test]
fn a_pair_that_no_breakdown_holds_is_not_collected() {
    let rig = profile();
    for text in ["io_wait", "cpu@/Machine/a", "cpu by Machine", "cpu@/Code/ocean,/Machine/a"] {
        assert!(is_not_collected(&rig, text), "{text}");
    }
    let narrow = measured("cpu by Code@/Code/ocean/main", 1.0, &[("ocean", 1.0), ("main", 1.0)]);
    for text in ["cpu", "cpu@/Code/ocean", "cpu@/Code/ocean/advect"] {
        assert!(is_not_collected(&narrow, text), "{text}");
    }
}

#[test]
fn overlapping_rows_are_never_summed() {
    let rows = [("ocean", 7.0), ("main", 7.0), ("advect", 6.0)];
    let rig = measured("cpu_inclusive by Code", 7.0, &rows);
    assert_eq!(rig.series("cpu_inclusive@/Code/*/advect").total, Some(6.0));
    assert!(is_not_collected(&rig, "cpu_inclusive@/Code/ocean/*"));
}

#[test]
fn rows_of_a_metric_that_does_not_add_up_are_never_summed() {
    let rig = measured("gauge_max by Machine", 5.0, &[("a", 5.0), ("p1", 5.0), ("p2", 3.0)]);
    assert_eq!(rig.series("gauge_max@/Machine/a/p2").total, Some(3.0));
    assert!(is_not_collected(&rig, "gauge_max@/Machine/a/p*"));
}

#[test]
fn a_gauges_row_is_missing_once_its_resource_has_gone() {
    let mut rig = measured("rss by Machine", 8.0, &[("p1", 5.0), ("p2", 3.0)]);
    rig.wait(100);
    send(&mut rig, "rss by Machine", 5.0, &[("p1", 5.0)]);
    assert_eq!(values(&rig.series("rss@/Machine/a/p2")), [Some(3.0), None]);
    assert_eq!(values(&rig.series("rss@/Machine/a/p*")), [Some(8.0), Some(5.0)]);
}

#[test]
fn a_focus_that_never_appears_has_no_number_and_names_the_nearest() {
    let mut rig = measured("cpu@/Code/*/advcet", 0.0, &[]);
    assert!(rig.read("cpu@/Code/*/advcet", "global").notes[0].contains("not appeared yet"));
    rig.finish();
    let answer = rig.read("cpu@/Code/*/advcet", "global");
    assert_eq!((answer.series.total, states(&answer.series)), (None, "--".into()));
    assert_eq!(
        answer.notes,
        ["/Code/*/advcet never appeared in a sample. Did you mean `/Code/ocean/advect`?"]
    );
}

#[test]
fn a_pair_that_makes_no_sense_is_refused_with_the_reason() {
    let error = read(&profile().manager, &query("rss@/Code/ocean/main", "global")).unwrap_err();
    assert_eq!(error.to_string(), "`rss` has no meaning in /Code: it is measured by /Machine");
}

#[test]
fn a_listing_is_in_the_order_of_paths_and_says_when_it_is_cut_short() {
    let rig = profile();
    let listing =
        list(rig.manager.resources(), Some(&"/Code/ocean".parse().unwrap()), 1, 3).unwrap();
    let paths: Vec<_> = listing.resources.iter().map(|listed| listed.path.to_string()).collect();
    assert_eq!(paths, ["/Code/ocean", "/Code/ocean/advect", "/Code/ocean/idle"]);
    assert!(listing.truncated);
}
