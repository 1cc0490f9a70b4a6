//! Runs that are small enough to work out by hand.

use paradyn_efficiency::{Efficiency, Factors, Missing, Process, of, queries};
use paradyn_model::answer::{Answer, Row, Series};
use paradyn_model::{Catalog, Nanos, Phases};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A thread below `/Machine/node`, and some metrics' seconds.
type Thread<'a> = (&'a str, &'a [(&'a str, f64)]);

fn answers(threads: &[Thread]) -> [Option<Answer>; paradyn_efficiency::QUERIES] {
    let measured = Nanos::from_millis(10_000);
    let series = |total| Series { total: Some(total), measured, ..Series::default() };
    queries("global").map(|query| {
        let row = |(name, times): &Thread| {
            let (_, seconds) = times.iter().find(|(metric, _)| *metric == query.pair.metric)?;
            let path = format!("/Machine/node/{name}").parse().unwrap();
            Some(Row { path, series: series(*seconds), details: Default::default() })
        };
        let rows = Vec::from_iter(threads.iter().filter_map(row));
        Some(Answer {
            metric: Catalog::standard().get(&query.pair.metric).unwrap().clone(),
            phase: Phases::default().current().clone(),
            series: series(rows.iter().filter_map(|row| row.series.total).sum()),
            row_count: rows.len(),
            spread: None,
            rows,
            pair: query.pair,
            live: false,
            notes: Vec::new(),
            labels: Default::default(),
            details: Default::default(),
        })
    })
}

#[track_caller]
fn check(factors: Option<Factors>, expected: [f64; 3]) {
    let Factors { parallel, load_balance, communication } = factors.unwrap();
    let found = [parallel, load_balance, communication];
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9), "{found:?}");
}

const HYBRID: [Thread; 6] = [
    ("mpirun:1/thread-0", &[("exec_time", 10.0), ("overhead_time", 9.0)]),
    ("rank-0/thread-0", &[("rank_time", 10.0), ("mpi_time", 2.0), ("overhead_time", 2.0)]),
    ("rank-0/thread-1", &[("exec_time", 10.0)]),
    ("rank-0/thread-2", &[("exec_time", 9.0), ("worker_time", 7.0), ("overhead_time", 3.0)]),
    ("rank-1/thread-0", &[("rank_time", 10.0), ("mpi_time", 6.0), ("overhead_time", 8.0)]),
    ("rank-1/thread-1", &[("exec_time", 9.0), ("worker_time", 2.0)]),
];

#[test]
fn a_hybrid_run_splits_into_mpi_and_openmp_without_launchers_and_progress_threads() {
    let efficiency = of(&answers(&HYBRID), 2).unwrap();
    assert_eq!((efficiency.processes, efficiency.threads), (2, 4));
    // The threads have 8, 4, 2 and 2 s, and the ranks 8 and 4 s.
    check(efficiency.overall, [0.4, 0.5, 0.8]);
    check(efficiency.mpi, [0.6, 0.75, 0.8]);
    check(efficiency.openmp, [2.0 / 3.0, 2.0 / 3.0, 1.0]);
}

#[test]
fn serial_time_of_an_openmp_program_counts_against_its_load_balance() {
    let threads: [Thread; 2] = [
        ("app:7/thread-0", &[("exec_time", 10.0), ("region_time", 5.0), ("overhead_time", 1.0)]),
        ("app:7/thread-1", &[("exec_time", 5.0), ("worker_time", 5.0), ("overhead_time", 2.0)]),
    ];
    let efficiency = of(&answers(&threads), 0).unwrap();
    check(efficiency.overall, [0.6, 6.0 / 9.0, 0.9]);
    assert_eq!((efficiency.openmp, efficiency.mpi), (efficiency.overall, None));
    assert_eq!(of(&answers(&threads[..1]), 0), Err(Missing::Serial));
}

#[test]
fn what_was_not_measured_gives_no_figure() {
    assert_eq!(of(&answers(&HYBRID), 3), Err(Missing::Incomplete));
    let changed = |metric: &str, change: fn(&mut Option<Answer>)| {
        let mut answers = answers(&HYBRID);
        let is_it = |it: &&mut Option<Answer>| it.as_ref().unwrap().pair.metric == metric;
        answers.iter_mut().filter(is_it).for_each(change);
        of(&answers, 2)
    };
    assert_eq!(changed("mpi_time", |answer| *answer = None), Err(Missing::NotCollected));
    let halved = changed("mpi_time", |it| it.as_mut().unwrap().series.measured.0 /= 2);
    assert_eq!(halved, Err(Missing::NotCollected));
    let blind = changed("worker_time", |it| it.as_mut().unwrap().series.total = None).unwrap();
    assert_eq!((blind.overall, blind.openmp), (None, None));
    check(blind.mpi, [0.6, 0.75, 0.8]);
}

#[test]
fn workers_that_take_turns_are_not_taken_for_a_large_team() {
    let names = Vec::from_iter((2..40).map(|number| format!("app:7/thread-{number}")));
    let mut threads: Vec<Thread> = vec![
        ("app:7/thread-0", &[("exec_time", 10.0), ("region_time", 10.0)]),
        ("app:7/thread-1", &[("exec_time", 10.0), ("worker_time", 10.0)]),
    ];
    threads.extend(names.iter().map(|name| (name.as_str(), &[("worker_time", 0.5)][..])));
    assert_eq!(of(&answers(&threads), 0), Err(Missing::Unsteady));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_factors_multiply_both_ways(
        ranks in prop::collection::vec((0.0..9.0, prop::collection::vec(0.01..1.0, 2..5)), 1..6),
    ) {
        let process = |(in_mpi, shares): &(f64, Vec<f64>)| Process {
            elapsed: 10.0,
            in_mpi: Some(*in_mpi),
            useful: shares.iter().map(|share| share * (10.0 - in_mpi)).collect(),
        };
        let it = Efficiency::of(&Vec::from_iter(ranks.iter().map(process))).unwrap();
        let [overall, mpi, openmp] = [it.overall, it.mpi, it.openmp].map(Option::unwrap);
        for factors in [overall, mpi, openmp] {
            prop_assert!((factors.parallel - factors.load_balance * factors.communication).abs() < 1e-9);
        }
        prop_assert!((overall.parallel - mpi.parallel * openmp.parallel).abs() < 1e-9);
        prop_assert!(0.0 < overall.parallel && overall.parallel <= 1.0);
    }
}
