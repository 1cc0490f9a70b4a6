//! Wraps, restarts, gaps, and messages in the wrong order.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{EPOCH, Rig, START, UNITS};

const WRAP: u64 = 1 << 32;
/// Counts of 2^-14 J in one joule.
const JOULE: u64 = 1 << 14;

/// One socket whose package counter has these values at these times.
fn socket(samples: impl IntoIterator<Item = (u64, u64)>) -> Rig {
    let mut rig = Rig::new("energy");
    rig.send("cpu/0/erg_units", UNITS, 0.0);
    samples.into_iter().for_each(|(t, count)| rig.send("cpu/0/erg_pkg", count % WRAP, t as f64));
    rig
}

/// The samples at `times` of a counter that starts at `first` and draws 100 W.
fn steady(first: u64, times: impl IntoIterator<Item = u64>) -> impl Iterator<Item = (u64, u64)> {
    times.into_iter().map(move |t| (t, first + 100 * JOULE * t))
}

#[test]
fn a_wrap_counts_and_a_restart_is_missing() {
    assert_eq!(socket(steady(WRAP - 450 * JOULE, 1..=10)).end(10.0), (900.0, 9.0));
    for before in [WRAP / 100, WRAP / 2, WRAP / 10 * 9] {
        for last_before in [1, 5, 9] {
            let mut rig =
                socket(steady(before, 1..=last_before).chain(steady(0, last_before + 1..=10)));
            assert_eq!(rig.end(10.0), (800.0, 8.0));
            assert_eq!(rig.station.counts().restarts, 1);
        }
    }
}

#[test]
fn a_short_gap_is_bridged_and_one_that_can_hide_a_wrap_is_missing() {
    let mut rig = socket(steady(WRAP - 900 * JOULE, (1..=5).chain(35..=40)));
    assert_eq!(rig.end(40.0), (3900.0, 39.0));
    let bridged = rig.pieces.iter().filter(|piece| piece.is_bridged);
    assert_eq!(Vec::from_iter(bridged.map(|piece| piece.value)), [Some(3000.0)]);
    // At 1 kW the counter goes round in 262 s.
    assert_eq!(socket(steady(0, (1..=5).chain(305..=310))).end(310.0), (900.0, 9.0));
    // This one goes round in 8 s.
    let quick = |times: Vec<u64>| socket(times.into_iter().map(|t| (t, t * WRAP / 8)));
    assert_eq!(quick(vec![1, 2, 3, 4, 10, 11]).end(11.0).1, 10.0);
    assert_eq!(quick(vec![1, 2, 3, 4, 13, 14]).end(14.0).1, 4.0);
}

#[test]
fn a_value_that_the_counter_never_had_is_junk() {
    for junk in [0, 12345, WRAP / 4, WRAP / 4 * 3, WRAP - 1] {
        for (from, to) in [(2, 2), (5, 5), (5, 6)] {
            let spoil = |(t, count)| (t, if (from..=to).contains(&t) { junk } else { count });
            let mut rig = socket(steady(WRAP / 4 + 5000 * JOULE, 1..=10).map(spoil));
            assert_eq!(rig.end(10.0), (900.0, 9.0), "{junk} from {from} to {to}");
            assert_eq!(rig.station.counts().junk, to - from + 1);
        }
    }
}

#[test]
fn values_wait_for_their_unit_and_count_for_nothing_without_it() {
    for has_unit in [true, false] {
        let mut rig = Rig::new("energy");
        rig.send("cpu/0/erg_units", UNITS, 0.0);
        for (t, count) in steady(0, 1..=60) {
            rig.send("cpu/0/erg_pkg", count, t as f64);
            rig.send("cpu/1/erg_pkg", count, t as f64);
        }
        assert_eq!(rig.station.without_unit(0), Some("cpu/1/erg_pkg"));
        if has_unit {
            rig.send("cpu/1/erg_units", 0xa1003, 60.0);
        }
        assert_eq!(rig.end(60.0), if has_unit { (59.0 * 125.0, 59.0) } else { (0.0, 0.0) });
    }
}

#[test]
fn a_sum_is_missing_while_a_socket_is_and_the_ends_are_cut_to_the_run() {
    let mut rig = Rig::new("energy");
    for (t, count) in steady(0, (1..=20).map(|sweep| 2 * sweep)) {
        // It joins in the middle of a sweep, and later one socket falls silent.
        for cpu in (0..2).filter(|&cpu| cpu == 1 || (4..=10).contains(&t) || t >= 36) {
            rig.send(&format!("cpu/{cpu}/erg_units"), UNITS, t as f64);
            rig.send(&format!("cpu/{cpu}/erg_pkg"), count, t as f64);
        }
        if t == 30 {
            assert!(rig.station.meter(0).unwrap().silent().eq(["cpu/0/erg_pkg"]));
        }
    }
    rig.wait_until(41.0);
    assert!(rig.station.meter(0).unwrap().is_behind(paradyn_model::Nanos::from_secs(START + 41.0)));
    (0..2).for_each(|cpu| {
        let payload = format!("{};{}", 4200 * JOULE, EPOCH + START + 42.0);
        rig.raw(&format!("plugin/pmu_pub/chnl/data/cpu/{cpu}/erg_pkg"), payload.as_bytes());
    });
    // From 4 s to 10 s, and from 36 s to 41 s.
    assert_eq!(rig.end(41.0), (2200.0, 11.0));
}

#[test]
fn dram_has_its_own_unit_on_some_servers() {
    let cpuinfo = |model| {
        format!("vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: {model}\nmodel name\t: X\n")
    };
    assert!(paradyn_examon::has_fixed_dram_unit(&cpuinfo(85)));
    assert!(!paradyn_examon::has_fixed_dram_unit(&cpuinfo(143)));
    assert!(!paradyn_examon::has_fixed_dram_unit(&cpuinfo(85).replace("GenuineIntel", "Other")));
}

#[test]
fn wide_counters_keep_their_digits_and_others_count_only_their_rises() {
    let total = |metric: &str, values: &[u64]| {
        let mut rig = Rig::new(metric);
        let path = metric.split(';').next().unwrap();
        (1..).zip(values).for_each(|(t, value)| rig.send(path, value, t.into()));
        rig.end(values.len() as f64).0
    };
    assert_eq!(total("core/0/instr", &[(1 << 48) - 7, (1 << 48) - 2, 3, 8]), 15.0);
    assert_eq!(total("core/0/tsc", &[u64::MAX - 4, u64::MAX - 1, 2]), 7.0);
    assert_eq!(total("net/bytes;COUNTER", &[900, 900, 5000, 5010, 3, 13, 23, 33]), 4140.0);
    assert_eq!(total("net/bytes;COUNTER", &[10, 20, 99_999, 40, 50]), 40.0);
    assert_eq!(total("net/bytes;COUNTER;UINT32", &[WRAP - 25, WRAP - 15, WRAP - 5, 5, 15]), 40.0);
}

proptest! {
    #![proptest_config(Config {
        cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
    })]

    /// The second socket draws more than any real one, so that it wraps several times.
    #[test]
    fn repeats_swaps_and_junk_change_no_total(
        first in 0..WRAP,
        sweeps in prop::collection::vec((0..400 * JOULE, WRAP / 6..WRAP / 4, 0..6), 8..40),
    ) {
        let (mut counts, mut messages) = ([first; 2], Vec::new());
        for (t, &(slow, fast, _)) in (1..).zip(&sweeps) {
            counts = [counts[0] + slow, counts[1] + fast];
            messages.push((f64::from(t), counts));
        }
        let (from, to, end) = (messages[0].1, counts, sweeps.len() as f64);
        for at in (1..sweeps.len()).step_by(2).filter(|&at| sweeps[at].2 == 0) {
            messages.swap(at - 1, at);
        }
        let mut rig = Rig::new("energy");
        for ((t, counts), (_, _, mischief)) in messages.into_iter().zip(sweeps) {
            for (cpu, units) in [(0, UNITS), (1, 0xa1003)] {
                let path = format!("cpu/{cpu}/erg_pkg");
                match mischief {
                    1 => rig.send(&path, counts[cpu] % WRAP, t),
                    2 => rig.send(&path, "nan", t),
                    3 => rig.send(&path, -5, t - 0.5),
                    _ => {}
                }
                rig.send(&path, counts[cpu] % WRAP, t);
                rig.send(&format!("cpu/{cpu}/erg_units"), units, t);
            }
        }
        let joules = (to[0] - from[0]) as f64 / 16384.0 + (to[1] - from[1]) as f64 / 65536.0;
        let (total, seconds) = rig.end(end);
        prop_assert!((total - joules).abs() < 1e-6, "{total} is not {joules}");
        prop_assert_eq!(seconds, end - 1.0);
    }
}
