//! When: episodes, phases, retesting, and evidence.

use paradyn_model::PhaseId;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::script::{Outcome, Run, assert_near, play};

/// A loop that loses 30% while `is_faulty`.
fn faulty(run: &Run, seconds: f64, is_faulty: impl Fn(f64) -> bool) -> Outcome {
    run.play(seconds, |time, now| {
        _ = now.two_threads().runs_loop(1.0, if is_faulty(time) { 0.6 } else { 0.0 })
    })
}

#[test]
fn a_fault_that_starts_late_in_a_long_run_is_dated_and_found_within_three_seconds() {
    let outcome = faulty(&Run::default(), 100.0, |time| time >= 60.0);
    let finding = outcome.only("LoadImbalance", &["melt"]);
    assert_near(finding.from.secs(), 60.0, 0.8);
    assert_eq!(finding.to.secs(), 100.0);
    assert_near(finding.saving, 0.3 * 0.4, 0.005);
    assert!((60.0..63.0).contains(&finding.found_at.secs()), "{:?}", finding.found_at);
}

#[test]
fn a_fault_that_has_ended_keeps_its_dates_and_is_dropped_once_it_no_longer_matters() {
    let during = |time| (2.0..6.0).contains(&time);
    let outcome = faulty(&Run::default(), 10.0, during);
    let finding = outcome.only("LoadImbalance", &["melt"]);
    assert_near(finding.from.secs(), 2.0, 0.4);
    assert_near(finding.to.secs(), 6.0, 0.8);
    assert_near(finding.saving, 0.12, 0.01);
    assert!(faulty(&Run::default(), 60.0, during).problems().is_empty());
}

#[test]
fn a_fault_that_comes_and_goes_is_one_finding() {
    let outcome = faulty(&Run::default(), 24.0, |time| time % 6.0 >= 3.0);
    assert_near(outcome.only("LoadImbalance", &[]).saving, 0.15, 0.015);
}

#[test]
fn a_phase_has_findings_that_are_too_small_for_the_whole_run() {
    let run = Run { phases: vec![10.0, 12.0, 12.0], ..Run::default() };
    let outcome = faulty(&run, 30.0, |time| (10.0..12.0).contains(&time));
    assert!(outcome.problems().is_empty());
    let of =
        |phase| outcome.last().of_phase(PhaseId(phase)).find(|it| it.hypothesis == "LoadImbalance");
    assert!(of(0).is_none() && of(3).is_none());
    assert_near(of(1).unwrap().saving, 0.3, 0.01);
}

#[test]
fn a_clear_fault_is_decided_sooner_than_a_marginal_one() {
    let found_at = |extra| {
        let outcome = play(20.0, |_, now| _ = now.two_threads().runs_loop(1.0, extra));
        outcome.only("LoadImbalance", &[]).found_at.secs()
    };
    assert!(found_at(0.9) < 0.3 && found_at(0.2) > 2.0, "{} {}", found_at(0.9), found_at(0.2));
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn noise_around_a_small_wait_is_never_a_finding(extras in prop::collection::vec(0.0..0.14, 60)) {
        let outcome = play(6.0, |time, now| _ = now.two_threads().runs_loop(1.0, extras[(time * 10.0) as usize]));
        let mut findings = outcome.diagnoses.iter().flat_map(|(_, diagnosis)| &diagnosis.findings);
        prop_assert!(findings.all(|finding| finding.hypothesis == "CPUBound"));
    }

    #[test]
    fn the_saving_is_the_time_lost_wherever_the_fault_lies(start in 0.0..4.0, length in 3.0..6.0) {
        let outcome = faulty(&Run::default(), 10.0, |time| (start..start + length).contains(&time));
        let finding = outcome.only("LoadImbalance", &["Thread 1"]);
        assert_near(finding.saving, 0.3 * length / 10.0, 0.025);
        prop_assert!(finding.from < finding.found_at && finding.from < finding.to);
    }
}
