//! The combiner, where the data manager's simulated daemons do not reach.

use paradyn_histogram::{Combiner, Grid, Histogram, Kind};
use paradyn_model::Operator;

use crate::*;

fn started(kind: Kind, operator: Operator, daemons: u8) -> (Combiner<u8>, Histogram) {
    let mut combiner = Combiner::new(kind, operator);
    for daemon in 0..daemons {
        combiner.expect(daemon, ms(0));
        combiner.start(daemon, ms(0), ms(0));
    }
    (combiner, Histogram::new(Grid::new(ms(0), ms(100), 10_000), ms(0)))
}

#[test]
fn a_reading_that_is_not_a_number_leaves_its_time_missing() {
    let (mut combiner, mut histogram) = started(Kind::Counter, Operator::Sum, 1);
    for (time, total) in [(100, 1.0), (200, f64::NAN), (300, 3.0)] {
        combiner.report(0, ms(time), total, 1, |entry| histogram.add(entry));
    }
    let series = histogram.series(Kind::Counter, &combiner.frontier(ms(300), ms(200)), None);
    let rates: Vec<_> = series.points.iter().map(|point| point.map(|p| p.value)).collect();
    assert_eq!(rates, [Some(10.0), None, Some(20.0)]);
}

#[test]
fn a_running_total_that_falls_is_not_counted_again_as_it_recovers() {
    let (mut combiner, mut histogram) = started(Kind::Counter, Operator::Sum, 1);
    for (time, total) in [(100, 10.0), (200, 4.0), (300, 12.0)] {
        combiner.report(0, ms(time), total, 1, |entry| histogram.add(entry));
    }
    assert_eq!(histogram.total().sum, 12.0);
}

#[test]
fn a_long_silence_takes_bounded_memory_and_keeps_the_mean_and_the_spike() {
    let (mut combiner, mut histogram) = started(Kind::Gauge, Operator::Sum, 2);
    for tick in 1..=10_000 {
        let level = if tick == 77 { 10_001.0 } else { 1.0 };
        combiner.report(0, ms(tick * 100), level, 1, |entry| histogram.add(entry));
        combiner.settle(ms(tick * 100), |entry| histogram.add(entry));
    }
    assert!(combiner.unsettled(Nanos::MAX).count() <= 5000);
    combiner.report(1, ms(1_000_000), 5.0, 1, |entry| histogram.add(entry));
    combiner.settle(ms(1_000_000), |entry| histogram.add(entry));
    let total = histogram.total();
    assert_eq!((total.min, total.max, total.measured), (6.0, 10_006.0, ms(1_000_000)));
    assert!(close(total.level().unwrap(), 7.0));
}

#[test]
fn a_level_that_comes_after_its_time_has_settled_marks_that_time_partial() {
    let (mut combiner, mut histogram) = started(Kind::Gauge, Operator::Max, 1);
    combiner.report(0, ms(300), 1.0, 1, |_| {});
    combiner.settle(ms(300), |entry| histogram.add(entry));
    combiner.expect(1, ms(300));
    combiner.start(1, ms(200), ms(0));
    combiner.report(1, ms(400), 9.0, 1, |_| {});
    let partial: Vec<_> = combiner.frontier(ms(400), ms(200)).partial.iter().collect();
    assert_eq!(partial, [span(200, 300)]);
}

#[test]
fn the_sum_of_ten_thousand_steady_levels_is_steady_in_whatever_order_they_come() {
    const DAEMONS: u64 = 10_000;
    let mut combiner = Combiner::new(Kind::Gauge, Operator::Sum);
    (0..DAEMONS).for_each(|daemon| combiner.expect(daemon, Nanos::ZERO));
    let mut histogram =
        Histogram::new(Grid::new(Nanos::ZERO, Nanos::from_millis(100), 100), Nanos::ZERO);
    for second in 1..=3 {
        for turn in 0..DAEMONS {
            let daemon = turn * 7919 * (2 * second - 1).min(3) % DAEMONS;
            let time = Nanos::from_millis(1000 * second) + Nanos(turn * 20_000);
            combiner.report(daemon, time, 1.0, 1, |entry| histogram.add(entry));
            if turn % 500 == 0 {
                combiner.settle(time, |entry| histogram.add(entry));
            }
        }
    }
    let total = histogram.total();
    assert!(total.measured >= Nanos::from_millis(2000));
    assert_eq!((total.min, total.max), (10_000.0, 10_000.0));
}
