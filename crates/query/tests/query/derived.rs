//! Derived metrics are a ratio of sums.

use crate::rig::*;
use crate::{announce, rows, send};

/// A tick in which the running totals reach `bytes` and `ops`.
fn tick(rig: &mut Rig, bytes: Option<f64>, ops: Option<f64>) {
    rig.wait(100);
    for (text, total) in [("io_bytes", bytes), ("io_ops", ops)] {
        total.into_iter().for_each(|total| send(rig, text, total, &[]));
    }
}

fn enabled(texts: &[&str]) -> Rig {
    let mut rig = Rig::new(1000);
    texts.iter().for_each(|text| rig.enable(text));
    announce(&mut rig);
    rig
}

#[test]
fn the_total_is_a_ratio_of_sums_and_a_division_by_zero_is_missing() {
    let mut rig = enabled(&["io_bytes_per_op"]);
    for (bytes, ops) in [(1000.0, 1.0), (1000.0, 1.0), (1090.0, 10.0)] {
        tick(&mut rig, Some(bytes), Some(ops));
    }
    let series = rig.series("io_bytes_per_op");
    assert_eq!(values(&series), [Some(1000.0), None, Some(10.0)]);
    assert!(close(series.total.unwrap(), 109.0));
}

#[test]
fn a_total_that_divides_by_zero_is_missing() {
    let mut rig = enabled(&["io_bytes_per_op"]);
    tick(&mut rig, Some(5.0), Some(0.0));
    assert_eq!(rig.series("io_bytes_per_op").total, None);
}

#[test]
fn inputs_that_were_enabled_at_different_times_are_compared_over_the_time_they_share() {
    let mut rig = enabled(&["io_bytes"]);
    tick(&mut rig, Some(9000.0), None);
    rig.enable("io_ops");
    rig.answer();
    tick(&mut rig, Some(9100.0), Some(4.0));
    assert!(close(rig.series("io_bytes_per_op").total.unwrap(), 25.0));

    // Now both have been measured for equally long, but not for the same time.
    rig.disable("io_bytes");
    rig.answer();
    tick(&mut rig, None, Some(500.0));
    assert!(close(rig.series("io_bytes_per_op").total.unwrap(), 25.0));
}

#[test]
fn inputs_that_began_microseconds_apart_give_the_exact_ratio() {
    let mut rig = Rig::new(1000);
    rig.enable("io_bytes_per_op");
    rig.wait(1);
    rig.daemons[0].read(ms(1), 0, false);
    rig.daemons[0].outbox[0].started[0].time.0 -= 20_000;
    rig.deliver(0);
    tick(&mut rig, Some(40_960.0), Some(10.0));
    assert!(close(rig.series("io_bytes_per_op").total.unwrap(), 4096.0));
}

#[test]
fn each_row_of_a_derived_breakdown_is_its_own_ratio() {
    let mut rig = enabled(&["io_bytes_per_op by Machine"]);
    rig.wait(1000);
    send(&mut rig, "io_bytes by Machine", 900.0, &[("a", 900.0), ("p1", 800.0), ("p2", 100.0)]);
    send(&mut rig, "io_ops by Machine", 9.0, &[("a", 9.0), ("p1", 8.0), ("p2", 0.5)]);
    let expected = [("/Machine/a/p2".into(), Some(200.0)), ("/Machine/a/p1".into(), Some(100.0))];
    assert_eq!(rows(&rig, "io_bytes_per_op by Machine"), expected);
}
