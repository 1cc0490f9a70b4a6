//! Invented runs, whose true changes are known.

use paradyn_compare::{Change, Comparison, Kind, Run, Verdict, compare};
use paradyn_model::answer::{Answer, Row, Series};
use paradyn_model::diagnosis::Finding;
use paradyn_model::{Catalog, Nanos, Pair, PhaseId, Phases};

const RATE: f64 = 199.0;

fn run(elapsed: f64) -> Run {
    Run { elapsed, sample_rate: RATE, ..Run::default() }
}

trait Measure {
    /// Adds a pair that was measured throughout.
    fn with(self, pair: &str, total: f64, rows: &[(&str, f64)]) -> Self;
}

impl Measure for Run {
    fn with(mut self, pair: &str, total: f64, rows: &[(&str, f64)]) -> Self {
        let (pair, measured): (Pair, _) = (pair.parse().unwrap(), Nanos::from_secs(self.elapsed));
        let series = |total| Series { total: Some(total), measured, ..Series::default() };
        let row = |&(path, total): &(&str, f64)| Row {
            path: path.parse().unwrap(),
            series: series(total),
            details: Default::default(),
        };
        self.answers.push(Answer {
            metric: Catalog::standard().get(&pair.metric).unwrap().clone(),
            pair,
            phase: Phases::default().current().clone(),
            series: series(total),
            rows: rows.iter().map(row).collect(),
            row_count: rows.len(),
            spread: None,
            live: false,
            notes: Vec::new(),
            labels: Default::default(),
            details: Default::default(),
        });
        self
    }
}

fn names(change: &Change) -> String {
    let name = |path: &Option<paradyn_model::Path>| {
        path.as_ref().map_or("-".to_owned(), |path| path.segments.last().unwrap().text())
    };
    change.resources.each_ref().map(name).join(" > ")
}

fn real(comparison: &Comparison) -> Vec<String> {
    comparison.changes.iter().filter(|it| it.verdict() != Verdict::Noise).map(names).collect()
}

/// How the regions `before` and `after` are paired.
#[track_caller]
fn check_pairs(before: &[(&str, f64)], after: &[(&str, f64)], expected: &[&str]) {
    let [a, b] = [before, after].map(|regions| {
        let paths = Vec::from_iter(regions.iter().map(|it| format!("/Region/OpenMP/{}", it.0)));
        let rows = Vec::from_iter(paths.iter().zip(regions).map(|(path, it)| (&**path, it.1)));
        run(10.0).with("region_time by Region", 10.0, &rows)
    });
    let mut pairs = Vec::from_iter(compare(&a, &b).changes.iter().map(names));
    pairs.sort();
    assert_eq!(pairs, expected);
}

#[test]
fn places_are_matched_although_one_has_moved_to_the_line_of_another() {
    check_pairs(
        &[("f@a.c:10", 1.0), ("f@a.c:20", 5.0), ("g@a.c:40", 2.0)],
        &[("f@a.c:20", 1.0), ("f@a.c:30", 3.0), ("g@a.c:50", 2.0)],
        &["f@a.c:10 > f@a.c:20", "f@a.c:20 > f@a.c:30", "g@a.c:40 > g@a.c:50"],
    );
}

#[test]
fn a_new_place_is_not_taken_for_its_neighbours() {
    check_pairs(
        &[("f@a.c:10", 1.0), ("f@a.c:20", 5.0)],
        &[("f@a.c:12", 1.0), ("f@a.c:19", 0.1), ("f@a.c:31", 5.0), ("h@a.c:70", 1.0)],
        &["- > f@a.c:19", "- > h@a.c:70", "f@a.c:10 > f@a.c:12", "f@a.c:20 > f@a.c:31"],
    );
}

#[test]
fn files_binaries_and_addresses_may_change_but_a_bare_address_says_nothing() {
    check_pairs(
        &[("f@old.c:10", 1.0), ("g@v1+0x1a0 (inside)", 2.0), ("v1+0x500", 3.0)],
        &[("f@new.c:90", 9.0), ("g@v2+0x2b0 (inside)", 2.0), ("v1+0x520", 3.0)],
        &[
            "- > v1+0x520",
            "f@old.c:10 > f@new.c:90",
            "g@v1+0x1a0 (inside) > g@v2+0x2b0 (inside)",
            "v1+0x500 > -",
        ],
    );
}

#[test]
fn a_region_goes_before_its_own_change_in_thread_time() {
    let side = |elapsed: f64, binary: &str, line: u32, waited: f64| {
        let (region, solve) =
            (format!("/Region/OpenMP/f@a.c:{line}"), format!("/Code/{binary}/solve"));
        let barrier = format!("/SyncObject/Barrier/end of f@a.c:{line}");
        run(elapsed)
            .with("cpu", 2.0 * elapsed, &[])
            .with("region_time by Region", elapsed, &[(&region, elapsed)])
            .with("cpu by Code", 2.0 * elapsed, &[(&solve, 12.0)])
            .with("sync_wait by SyncObject", waited, &[(&barrier, waited)])
    };
    let comparison = compare(&side(10.0, "old", 5, 8.4), &side(6.0, "new", 7, 0.1));
    assert_eq!(real(&comparison), ["f@a.c:5 > f@a.c:7", "end of f@a.c:5 > end of f@a.c:7"]);
    let solve = comparison.changes.iter().find(|it| it.kind == Kind::Function).unwrap();
    assert_eq!((names(solve).as_str(), solve.values), ("solve > solve", [12.0; 2]));
    assert_eq!(
        (comparison.elapsed.verdict(), comparison.elapsed.share()),
        (Verdict::Less, Some(-0.4))
    );
}

/// A run whose 200 functions were sampled at random. The tenth has `extra` times its weight.
fn sampled(random: &mut fastrand::Rng, extra: f64) -> Run {
    let weight = |n: usize| (if n == 9 { extra } else { 1.0 }) * 1.7 / (n + 1) as f64;
    let mut count = |seconds: f64| {
        let tries = (seconds * RATE * 20.0) as usize;
        (0..tries).filter(|_| random.u8(..20) == 0).count() as f64 / RATE
    };
    let rows = Vec::from_iter((0..200).map(|n| (format!("/Code/app/f{n}"), count(weight(n)))));
    let rows = Vec::from_iter(rows.iter().filter(|it| it.1 > 0.0).map(|it| (&*it.0, it.1)));
    run(10.0).with("cpu by Code", 10.0, &rows)
}

#[test]
fn sampling_error_is_noise_and_a_function_that_trebles_is_not() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut changes =
        |extra| real(&compare(&sampled(&mut random, 1.0), &sampled(&mut random, extra)));
    // That is 4,000 comparisons.
    let false_alarms = (0..20).flat_map(|_| changes(1.0)).count();
    assert!(false_alarms <= 1, "{false_alarms}");
    assert!((0..10).filter(|_| changes(3.0) == ["f9 > f9"]).count() >= 9);
}

#[test]
fn the_limit_is_for_the_program_and_not_for_its_neighbours() {
    // Elapsed, CPU and waiting for a CPU, and the node's CPU time.
    let side = |(elapsed, cpu, waited, node)| {
        run(elapsed).with("cpu", cpu, &[]).with("runqueue_wait", waited, &[]).with(
            "node_busy",
            node,
            &[],
        )
    };
    let fails = |a, b| compare(&side(a), &side(b)).is_slower_by(0.1);
    let (one, two) = ((10.0, 10.0, 0.0, 10.0), (10.0, 20.0, 0.0, 20.0));
    assert!(fails(one, (11.5, 11.5, 0.0, 11.5)));
    assert!(!fails(one, (10.9, 10.9, 0.0, 10.9)) && !fails(one, (5.0, 5.0, 0.0, 5.0)));
    assert!(!fails(one, (20.0, 10.0, 10.0, 40.0)), "it had half a CPU");
    assert!(fails((20.0, 10.0, 10.0, 40.0), (16.0, 16.0, 0.0, 16.0)), "the first had half a CPU");
    assert!(!fails(two, (20.0, 28.0, 12.0, 40.0)), "each thread spun while the other waited");
    assert!(
        !fails((30.0, 14.0, 46.0, 60.0), two),
        "a thread that would have spun was kept waiting"
    );
    assert!(fails(two, (20.0, 20.0, 20.0, 20.0)), "both threads are bound to one CPU");
    assert!(!fails((0.01, 0.01, 0.0, 0.01), (0.03, 0.01, 0.0, 0.01)), "starting takes as long");
}

#[test]
fn what_one_run_did_not_measure_is_not_zero_there() {
    let a = run(10.0).with("energy", 500.0, &[]).with("cpu by Code", 9.0, &[("/Code/app/f", 9.0)]);
    let comparison = compare(&Run { findings: Some(Vec::new()), ..a }, &run(10.0));
    assert_eq!((comparison.changes, comparison.overall), (Vec::new(), Vec::new()));
    assert_eq!(comparison.not_compared, ["energy", "cpu by Code", "findings"]);
}

#[test]
fn a_pair_that_was_measured_for_part_of_the_time_is_scaled_and_says_so() {
    let side = |measured: f64| {
        let rows = [("/SyncObject/Lock/f@a.c:3", 0.4 * measured)];
        Run { elapsed: 10.0, ..run(measured).with("sync_wait by SyncObject", rows[0].1, &rows) }
    };
    let change = &compare(&side(10.0), &side(2.5)).changes[0];
    assert_eq!(
        (change.values, change.is_estimate, change.verdict()),
        ([4.0; 2], true, Verdict::Noise)
    );
}

#[test]
fn energy_is_compared_as_a_whole_and_by_region() {
    let side = |joules| {
        let rows = [("/Region/User/solve", joules - 100.0), ("/Region/[outside]", 100.0)];
        run(10.0).with("energy", joules, &[]).with("energy by Region", joules, &rows)
    };
    let overall = compare(&side(500.0), &side(300.0)).overall;
    let seen = Vec::from_iter(overall.iter().map(|it| format!("{} {}", names(it), it.verdict())));
    assert_eq!(seen, ["- > - less", "solve > solve less", "[outside] > [outside] noise"]);
}

#[test]
fn a_finding_stays_the_same_when_its_line_and_its_process_change() {
    let finding = |&(hypothesis, focus, saving): &(&str, &str, f64)| Finding {
        hypothesis: hypothesis.to_owned(),
        phase: PhaseId::GLOBAL,
        focus: focus.parse().unwrap(),
        source: None,
        symptom: String::new(),
        cause: String::new(),
        advice: String::new(),
        share: saving,
        saving: Some(saving),
        from: Nanos::ZERO,
        to: Nanos::ZERO,
        found_at: Nanos::ZERO,
        evidence: Vec::new(),
    };
    let side = |all: &[_]| Run { findings: Some(all.iter().map(finding).collect()), ..run(1.0) };
    let a = [("Lock", "/Machine/n/app:1,/SyncObject/Lock/f@a.c:3", 0.2), ("Serial", "", 0.3)];
    let b = [("Lock", "/Machine/n/app:2,/SyncObject/Lock/f@a.c:9", 0.25), ("Small", "", 0.1)];
    let findings = compare(&side(&a), &side(&b)).findings.unwrap();
    let savings = Vec::from_iter(findings.into_iter().map(|both| both.map(|it| it?.saving)));
    assert_eq!(savings, [[Some(0.3), None], [None, Some(0.1)], [Some(0.2), Some(0.25)]]);
}
