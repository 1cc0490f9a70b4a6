//! An archive answers as the live run did when it was last written.

use std::fs;

use paradyn_archive::Archive;
use paradyn_model::Nanos;
use paradyn_model::answer::{Answer, PointState, Series};
use paradyn_model::status::Status;
use paradyn_model::user::{Flags, UserId};
use paradyn_query::{Store, read};
use proptest::prelude::*;

use crate::rig::script::{Event, request, weather};
use crate::rig::*;
use crate::{Saver, bytes_of};

const ENABLED: &[&str] =
    &["counter_sum by Machine", "gauge_sum by Machine", "gauge_max", "io_bytes_per_op"];
const NEVER_ENABLED: &[&str] = &["counter_sum@/Machine/a", "gauge_sum@/Machine/*/*", "io_ops"];

/// Every series that the store gives, or `None` for a query that has no answer.
fn answers(store: &dyn Store) -> Vec<(String, Option<Vec<Series>>)> {
    let (mut all, now) = (Vec::new(), store.status().run.elapsed);
    for phase in store.phases().all() {
        for text in ENABLED.iter().chain(NEVER_ENABLED) {
            let series = read(store, &query(text, &phase.name)).ok().map(|answer| {
                let Answer { series, rows, .. } = answer;
                let rows = rows.into_iter().map(|row| row.series);
                let mut all: Vec<_> = rows.chain([series]).collect();
                all.iter_mut().for_each(|s| close_last_bucket(s, now));
                all
            });
            all.push((format!("{text} in {}", phase.name), series));
        }
    }
    all
}

/// An archive's time ends at its last write. A bucket with all its data up to then is final there,
/// although it was still open in the live run.
fn close_last_bucket(series: &mut Series, now: Nanos) {
    let end = series.start + series.width * series.points.len() as u64;
    if let Some(Some(last)) = series.points.last_mut()
        && end > now
        && last.state == PointState::Provisional
    {
        last.state = PointState::Final;
    }
}

fn assert_same(archive: &Archive, live: &dyn Store) {
    assert_eq!(archive.phases().all().len(), live.phases().all().len());
    for (saved, live) in answers(archive).into_iter().zip(answers(live)) {
        assert_eq!(saved, live);
    }
    let (saved, live) = (archive.status(), live.status());
    assert_eq!((saved.run.elapsed, saved.run.complete), (live.run.elapsed, live.run.complete));
    assert_eq!(saved.daemons, live.daemons);
    let kept = |status: Status| -> Vec<_> {
        status.instances.into_iter().map(|i| (i.pair, i.phases, i.flags, i.enabled)).collect()
    };
    assert_eq!(kept(saved), kept(live));
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_reopened_archive_answers_as_the_live_run_did(
        half in 1..8u32,
        events in prop::collection::vec((
            prop_oneof![
                30 => weather(),
                10 => request(ENABLED),
                1 => (1..20_000u64).prop_map(Event::Wait),
            ],
            prop::bool::weighted(0.1),
        ), 0..100),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let (path, copy) = (folder.path().join("run"), folder.path().join("copy"));
        let mut rig = Rig::new(2 * half);
        ENABLED.iter().for_each(|text| rig.enable(text));
        let mut saver = Saver::begin(&path, &rig.manager);
        for (event, write) in &events {
            rig.play(event);
            if *write {
                saver.write(&rig.manager);
                assert_same(&Archive::open(&path).unwrap(), &rig.manager);
            }
        }
        fs::write(&copy, bytes_of(&rig.manager)).unwrap();
        assert_same(&Archive::open(&copy).unwrap(), &rig.manager);

        rig.finish();
        saver.write(&rig.manager);
        let archive = Archive::open(&path).unwrap();
        assert_same(&archive, &rig.manager);
        fs::write(&copy, bytes_of(&archive)).unwrap();
        assert_same(&Archive::open(&copy).unwrap(), &rig.manager);
    }
}

#[test]
fn a_run_that_was_cut_off_is_incomplete_and_its_open_bucket_provisional() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    let mut rig = Rig::new(1000);
    let mut saver = Saver::begin(&path, &rig.manager);
    rig.enable("gauge_sum");
    rig.answer();
    rig.wait(150);
    rig.report(0, 4);
    rig.wait(20);
    saver.write(&rig.manager);
    rig.run(5, &[9]);

    let archive = Archive::open(&path).unwrap();
    let series = read(&archive, &query("gauge_sum", "global")).unwrap().series;
    assert_eq!((values(&series), states(&series)), (vec![Some(4.0); 2], "FP".into()));
    assert!(!archive.status().run.complete);
}

#[test]
fn a_pair_that_is_discarded_and_enabled_between_writes_keeps_none_of_its_old_rows() {
    let folder = tempfile::tempdir().unwrap();
    let (path, text) = (folder.path().join("run"), "counter_sum by Machine");
    let mut rig = Rig::new(1000);
    rig.join("b");
    rig.enable(text);
    rig.answer();
    rig.run(3, &[1, 1]);
    let mut saver = Saver::begin(&path, &rig.manager);
    rig.call(|m| m.disable(UserId::COMMAND_LINE, &pair(text), None, Flags::ALL)).unwrap();
    rig.enable(text);
    rig.answer();
    rig.run(2, &[5]);
    saver.write(&rig.manager);

    let saved = read(&Archive::open(&path).unwrap(), &query(text, "global")).unwrap();
    assert_eq!(saved.series.total, Some(10.0));
    assert_eq!(saved.rows.iter().filter_map(|row| row.series.total).sum::<f64>(), 10.0);
}

#[test]
fn the_first_phase_is_stored_once_until_it_differs_from_the_whole_run() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run");
    let stored_phases = || -> u32 {
        let db = rusqlite::Connection::open(&path).unwrap();
        db.query_one("SELECT count(DISTINCT phase) FROM breakdown_rows", [], |row| row.get(0))
            .unwrap()
    };
    for (has_phases, expected) in [(false, 1), (true, 3)] {
        let mut rig = Rig::new(1000);
        ENABLED.iter().for_each(|text| rig.enable(text));
        rig.answer();
        fs::remove_file(&path).ok();
        let mut saver = Saver::begin(&path, &rig.manager);
        rig.run(5, &[3]);
        saver.write(&rig.manager);
        assert_eq!(stored_phases(), 1);
        if has_phases {
            rig.start_phase("solve");
        }
        rig.run(5, &[4]);
        rig.finish();
        saver.write(&rig.manager);
        assert_eq!(stored_phases(), expected);
        assert_same(&Archive::open(&path).unwrap(), &rig.manager);
    }
}

#[test]
fn an_open_archive_sees_what_is_written_later() {
    let folder = tempfile::tempdir().unwrap();
    let (path, text) = (folder.path().join("run"), "counter_sum by Machine");
    let mut rig = Rig::new(1000);
    rig.enable(text);
    rig.answer();
    rig.run(2, &[3]);
    let mut saver = Saver::begin(&path, &rig.manager);
    let archive = Archive::open(&path).unwrap();
    let total = || read(&archive, &query(text, "global")).unwrap().series.total;
    assert_eq!(total(), Some(6.0));
    rig.run(1, &[4]);
    saver.write(&rig.manager);
    assert_eq!(total(), Some(10.0));
}
