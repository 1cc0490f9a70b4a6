//! What buckets hold, and how wide they are.

use paradyn_model::Metric;
use paradyn_model::answer::{Answer, PointState};
use paradyn_query::Store;
use proptest::prelude::*;

use crate::reference::{Instants, millis};
use crate::rig::script::weather;
use crate::rig::*;

fn check(answer: &Answer, instants: &Instants, metric: &Metric, buckets: u32, now: u64) {
    let (series, start) = (&answer.series, millis(answer.phase.start));
    let end = answer.phase.end.map_or(now as usize, millis);
    let width = (0..).map(|folds| 100 << folds).find(|w| start + w * buckets as usize >= end);
    let width = width.unwrap();
    assert_eq!((millis(series.start), millis(series.width)), (start, width));

    for (index, point) in series.points.iter().enumerate() {
        let from = start + index * width;
        let expected = instants.summary(from..end.min(from + width));
        let context = format!("{} in {}, {index}: {point:?}", metric.name, answer.phase.name);
        match (point, expected) {
            (Some(point), _) if point.state != PointState::Final => {}
            (Some(point), Some(expected)) => {
                assert!(close(point.value, expected.mean), "{context}, not {expected:?}");
                assert_eq!(point.measured, ms(expected.millis), "{context}");
                let extremes = close(point.min, expected.min) && close(point.max, expected.max);
                assert!(extremes || metric.is_counter(), "{context}, not {expected:?}");
            }
            (Some(_), None) => panic!("{context} was never measured"),
            (None, Some(_)) => {
                assert!(answer.live || !answer.notes.is_empty(), "{context} is lost")
            }
            (None, None) => {}
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn final_buckets_match_combining_instant_by_instant(
        half in 1..12u32,
        events in prop::collection::vec(weather(), 0..120),
    ) {
        let mut rig = Rig::new(2 * half);
        rig.join("b");
        metrics().iter().for_each(|metric| rig.enable(&metric.name));
        rig.answer();
        for event in &events {
            rig.play(event);
        }
        rig.finish();
        for metric in metrics() {
            let instants = Instants::of(&rig, &metric);
            for phase in rig.manager.phases().all() {
                check(&rig.read(&metric.name, &phase.name), &instants, &metric, 2 * half, rig.now);
            }
        }
    }

    /// Nothing here is lost or slow to start, so no bucket has an excuse.
    #[test]
    fn unaligned_and_late_daemons_end_with_every_bucket_final_and_right(
        half in 1..12u32,
        steps in prop::collection::vec((1..150u64, 0..3usize, 0..1000u32, 0..10u8), 1..60),
    ) {
        let mut rig = Rig::new(2 * half);
        rig.join("b");
        rig.join("c");
        metrics().iter().for_each(|metric| rig.enable(&metric.name));
        rig.answer();
        for (wait, daemon, value, dice) in steps {
            rig.wait(wait);
            rig.daemons[daemon].read(ms(rig.now), value, false);
            match dice {
                0 => rig.start_phase("step"),
                1..6 => rig.deliver(daemon),
                _ => rig.tick(),
            }
        }
        rig.finish();
        for metric in metrics() {
            let instants = Instants::of(&rig, &metric);
            for phase in rig.manager.phases().all() {
                let answer = rig.read(&metric.name, &phase.name);
                check(&answer, &instants, &metric, 2 * half, rig.now);
                prop_assert!(states(&answer.series).chars().all(|state| state == 'F'));
                let lifetime = millis(phase.start)..millis(phase.end.unwrap());
                let all = instants.summary(lifetime).unwrap();
                let time = if metric.is_counter() { all.millis as f64 / 1000.0 } else { 1.0 };
                prop_assert!(close(answer.series.total.unwrap(), all.mean * time));
            }
        }
    }
}

#[test]
fn time_that_was_not_measured_is_missing_and_half_a_bucket_has_the_full_rate() {
    let mut rig = Rig::new(1000);
    rig.wait(150);
    rig.enable("counter_sum");
    rig.answer();
    rig.wait(100);
    rig.disable("counter_sum");
    rig.report(0, 10);
    rig.wait(150);
    rig.enable("counter_sum");
    rig.answer();
    rig.run(1, &[0]);
    let series = rig.series("counter_sum");
    assert_eq!(values(&series), [None, Some(100.0), Some(100.0), None, Some(0.0)]);
    assert_eq!((series.total, series.measured), (Some(10.0), ms(200)));
    let enabled = rig.manager.status().instances[0].enabled.clone();
    let enabled: Vec<_> = enabled.iter().map(|span| (span.start, span.end)).collect();
    assert_eq!(enabled, [(ms(150), ms(250)), (ms(400), ms(500))]);
}

#[test]
fn a_spike_survives_folding() {
    let mut rig = Rig::new(4);
    rig.enable("gauge_sum");
    rig.answer();
    rig.run(1, &[900]);
    rig.run(31, &[100]);
    let first = rig.series("gauge_sum").points[0].unwrap();
    assert_eq!((first.min, first.max, first.measured), (100.0, 900.0, ms(800)));
    assert!(close(first.value, 200.0));
}

#[test]
fn inactive_histograms_fold_with_their_phase_and_archived_ones_never() {
    let mut rig = Rig::new(4);
    rig.enable("counter_sum");
    rig.answer();
    rig.run(6, &[1]);
    rig.start_phase("solve");
    rig.run(1, &[1]);
    assert_eq!(rig.read("counter_sum", "solve").series.width, ms(100));
    rig.disable("counter_sum");
    rig.run(30, &[0]);
    rig.enable("gauge_sum");
    let width = |text, phase| rig.read(text, phase).series.width;
    assert_eq!(width("counter_sum", "start"), ms(200));
    assert_eq!([width("counter_sum", "solve"), width("gauge_sum", "solve")], [ms(800); 2]);
    assert_eq!([width("counter_sum", "global"), width("gauge_sum", "global")], [ms(1600); 2]);
}
