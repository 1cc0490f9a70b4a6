//! Which hypothesis, who is to blame, and what a fix would save.

use paradyn_consultant::Settings;
use paradyn_consultant::settings::{Limit, Rule};
use paradyn_model::diagnosis::Verdict;

use crate::script::{Doings, Run, assert_near, play, rank, thread};

const REGION: &str = "step@app.c:20";
const END: &str = "Barrier/end of step@app.c:20";

fn imbalanced(_: f64, now: &mut Doings) {
    now.two_threads().runs_loop(1.0, 0.6);
}

#[test]
fn a_balanced_loop_has_only_its_hot_function() {
    let outcome = play(2.0, |_, now| _ = now.two_threads().runs_loop(1.0, 0.02));
    assert!(outcome.problems().is_empty());
    let hot = &outcome.last().findings[0];
    assert_eq!(
        (&*hot.focus.to_string(), hot.source.as_deref()),
        ("/Code/app/advect", Some("app.c:7"))
    );
    assert_eq!((&*hot.hypothesis, hot.saving), ("CPUBound", None));
}

#[test]
fn imbalance_is_blamed_on_what_only_the_late_thread_does_even_if_that_is_not_the_hottest() {
    let outcome = play(1.0, imbalanced);
    let finding = outcome.only("LoadImbalance", &["Thread 1", "melt (app.c:7), called from step"]);
    assert_eq!(finding.source.as_deref(), Some("app.c:20"));
    // 0.4 and 1.0 become 0.7 each.
    assert_near(finding.saving, 0.3, 0.01);
    assert!(finding.evidence.iter().all(|it| outcome.kept.contains_key(&it.pair.to_string())));
}

#[test]
fn a_helper_that_all_use_is_passed_over_and_does_not_merge_two_faults() {
    let outcome = play(3.0, |_, now| {
        now.two_threads();
        for (late, caller, region) in [(1, "physics", "a@app.c:10"), (0, "chemistry", "b@app.c:20")]
        {
            let ([own, other], end) =
                ([late, 1 - late].map(thread), format!("Barrier/end of {region}"));
            now.opens(region, 0.5, 100.0).waits(&other, 0.25, &end, region, &own);
            for (thread, caller) in [(&own, "common"), (&other, "common"), (&own, caller)] {
                let calls = format!("/Calls/main (app)/{caller} (app)/burn (app)");
                let at = [
                    thread,
                    "/Code/app/burn/util.h:3",
                    &calls,
                    &format!("/Region/OpenMP/{region}"),
                ];
                now.add("cpu", 0.25, &at).add("cpu_work", 0.25, &at);
            }
        }
    });
    let causes = Vec::from_iter(outcome.problems().iter().map(|it| it.cause.clone())).join("\n");
    for words in ["time in physics (app), down in burn", "time in chemistry (app), down in burn"] {
        assert!(causes.contains(words), "{causes}");
    }
}

#[test]
fn the_holder_of_a_lock_does_what_fits_into_the_time_that_it_is_held() {
    let outcome = play(2.0, |_, now| {
        for own in [0, 1, 2, 3].map(thread) {
            now.lives(&own).works(&own, 0.24, "update", "").waits(
                &own,
                0.36,
                "Lock/step@app.c:24",
                "",
                &own,
            );
            now.add("sleep_wait", 0.4, &[&own, "/Code/app/pause/app.c:3"]);
        }
    });
    assert!(outcome.problems().iter().any(|it| it.cause.contains("the holder works in update")));
}

#[test]
fn a_joined_thread_that_ends_last_is_imbalance_and_a_wait_of_an_unknown_kind_is_no_health() {
    let outcome = play(4.0, |time, now| {
        now.lives(&thread(0)).lives(&thread(2)).works(&thread(2), 1.0, "heavy", "");
        if time < 1.0 {
            now.lives(&thread(1)).works(&thread(1), 1.0, "light", "");
        }
    });
    assert_near(outcome.only("LoadImbalance", &["Thread 2", "heavy"]).saving, 0.375, 0.03);
    let outcome = play(2.0, |_, now| {
        now.two_threads().works(&thread(0), 0.5, "step", "").works(&thread(1), 0.5, "step", "");
    });
    outcome.only("ExcessiveSyncWaitingTime", &["not measured"]);
}

#[test]
fn the_graph_leads_from_the_top_to_the_function() {
    let outcome = play(1.0, imbalanced);
    let tests = &outcome.last().tests;
    let leaf = tests
        .iter()
        .find(|it| it.focus.to_string() == "/Code/app/melt" && it.verdict == Verdict::True);
    let chain = Vec::from_iter(std::iter::successors(leaf, |it| Some(&tests[it.parent? as usize])));
    let names = Vec::from_iter(chain.iter().map(|test| &*test.hypothesis));
    assert_eq!(names[2..], ["LoadImbalance", "ExcessiveSyncWaitingTime", "TopLevelHypothesis"]);
    assert!(chain.iter().all(|test| test.verdict == Verdict::True));
    assert!(tests.iter().all(|test| test.focus.is_whole() || test.verdict != Verdict::Unknown));
    let verdict = |name| tests.iter().find(|test| test.hypothesis == name).unwrap().verdict;
    assert_eq!(
        [verdict("Oversubscription"), verdict("MemoryBound")],
        [Verdict::False, Verdict::Unknown]
    );
}

#[test]
fn the_wait_at_the_barrier_after_an_unfair_lock_belongs_to_the_lock() {
    let outcome = play(2.0, |_, now| {
        let [a, b] = [0, 1].map(thread);
        now.two_threads().opens(REGION, 1.0, 10.0);
        now.works(&a, 0.5, "update", REGION).waits(&a, 0.5, END, REGION, &b);
        now.works(&b, 0.5, "update", REGION).waits(&b, 0.5, "Lock/step@app.c:24", REGION, &a);
    });
    let finding = outcome.only("LockContention", &["Thread 0", "update"]);
    assert_eq!(finding.source.as_deref(), Some("app.c:24"));
    assert_near(finding.saving, 0.5, 0.01);
}

#[test]
fn serial_work_is_halved_on_two_threads_and_a_serial_sleep_goes_altogether() {
    let working = play(2.0, |_, now| {
        _ = now.two_threads().runs_loop(0.6, 0.0).works(&thread(0), 0.4, "output", "")
    });
    assert_near(working.only("SerialSection", &["output"]).saving, 0.2, 0.01);
    let sleeping = play(2.0, |_, now| {
        now.two_threads().runs_loop(0.6, 0.0).add(
            "sleep_wait",
            0.4,
            &[&thread(0), "/Code/app/nap/app.c:3"],
        );
    });
    assert_near(sleeping.only("SerialSection", &["sleeps in nap"]).saving, 0.4, 0.01);
}

#[test]
fn work_that_only_one_thread_does_is_serial_after_a_single_and_imbalance_after_a_loop() {
    for (barrier, hypothesis) in
        [("after single step@app.c:30", "SerialSection"), ("step@app.c:30", "LoadImbalance")]
    {
        let outcome = play(2.0, |_, now| {
            let [a, b] = [0, 1].map(thread);
            now.two_threads()
                .runs_loop(0.6, 0.0)
                .opens(REGION, 0.4, 0.0)
                .works(&b, 0.4, "pack", REGION);
            now.waits(&a, 0.4, &format!("Barrier/{barrier}"), REGION, &b);
        });
        assert_near(outcome.only(hypothesis, &["pack"]).saving, 0.2, 0.01);
    }
}

#[test]
fn two_faults_are_two_findings_with_the_larger_first() {
    let outcome = play(2.0, |_, now| {
        _ = now.two_threads().runs_loop(0.5, 0.6).works(&thread(0), 0.5, "output", "")
    });
    let names = Vec::from_iter(outcome.problems().iter().map(|it| it.hypothesis.clone()));
    assert_eq!(names, ["SerialSection", "LoadImbalance"]);
}

#[test]
fn a_thread_that_is_late_for_its_io_is_no_imbalance() {
    let outcome = play(2.0, |_, now| {
        let [a, b] = [0, 1].map(thread);
        now.two_threads()
            .runs_loop(0.5, 0.0)
            .opens(REGION, 0.5, 0.0)
            .waits(&b, 0.5, END, REGION, &a);
        now.add("io_wait", 0.5, &[&a, "/Code/app/checkpoint/app.c:40"]);
    });
    assert_near(outcome.only("ExcessiveIOBlockingTime", &["checkpoint"]).saving, 0.5, 0.01);
}

#[test]
fn the_kernels_time_for_page_faults_is_not_blamed_on_small_regions_too() {
    let outcome = play(2.0, |_, now| {
        let own = thread(0);
        now.two_threads().runs_loop(0.6, 0.0).add(
            "region_calls",
            5e4,
            &[&format!("/Region/OpenMP/{REGION}")],
        );
        now.add("cpu", 0.4, &[&own]).add("cpu_system", 0.4, &[&own]).add("rss", 3e7, &[]);
        now.add("page_faults", 3e5, &["/Code/app/fill/app.c:5"]);
    });
    outcome.only("ExcessivePageFaults", &["fill"]);
}

#[test]
fn helpers_that_wait_for_ever_are_no_problem() {
    let outcome = play(2.0, |_, now| {
        let [logger, pool, timer] = [2, 3, 4].map(thread);
        now.two_threads().runs_loop(1.0, 0.0).lives(&logger).lives(&pool).lives(&timer);
        now.add("io_wait", 1.0, &[&logger, "/Code/app/log/app.c:50"]);
        now.add(
            "sync_wait",
            1.0,
            &[&pool, "/SyncObject/Condition/idle@app.c:60", "/Region/[outside]"],
        );
        now.add("sleep_wait", 1.0, &[&timer, "/Code/app/tick/app.c:70"]);
    });
    assert!(outcome.problems().is_empty(), "{:#?}", outcome.problems());
}

#[test]
fn the_waits_that_a_little_interference_causes_are_no_imbalance() {
    let outcome = play(3.0, |time, now| {
        let [late, other] = if time % 0.2 < 0.1 { [0, 1] } else { [1, 0] }.map(thread);
        now.two_threads().runs_loop(0.7, 0.0).opens(REGION, 0.3, 0.0).add("node_busy", 2.0, &[]);
        now.add("runqueue_wait", 0.3, &[&late]).waits(&other, 0.3, END, REGION, &late);
    });
    assert!(outcome.problems().is_empty(), "{:#?}", outcome.problems());
}

#[test]
fn threads_bound_to_one_core_are_told_from_a_node_that_others_use() {
    for (busy, words) in [(1.0, "bound to 1 of 4 CPUs"), (4.0, "Other processes use 3")] {
        let outcome = play(2.0, |_, now| {
            now.two_threads().runs_loop(0.5, 0.0).add("node_busy", busy, &[]).add(
                "node_idle",
                4.0 - busy,
                &[],
            );
            now.opens(REGION, 0.5, 0.0).add(
                "sync_wait",
                0.4,
                &[&thread(0), &format!("/SyncObject/{END}")],
            );
            now.add("runqueue_wait", 0.5, &[&thread(0)]).add("runqueue_wait", 0.5, &[&thread(1)]);
        });
        assert_near(outcome.only("Oversubscription", &[words]).saving, 0.5, 0.02);
    }
}

#[test]
fn too_many_threads_that_leave_part_of_a_cpu_idle_are_not_called_bound() {
    let outcome = play(2.0, |_, now| {
        now.add("node_busy", 1.35, &[]).add("node_idle", 0.65, &[]);
        for own in (0..6).map(thread) {
            now.lives(&own).works(&own, 0.22, "step", "").add("runqueue_wait", 0.3, &[&own]);
        }
    });
    assert!(
        outcome.problems()[0].cause.contains("6 threads share 2 CPUs"),
        "{:#?}",
        outcome.problems()
    );
}

/// Four ranks on two hosts, of which those in `late` work twice as long.
fn ranks(now: &mut Doings, late: &[u32], call: &str) {
    for number in 0..4 {
        let own = rank(["a", "b"][number as usize / 2], number);
        let extra = if late.contains(&number) { 0.5 } else { 0.0 };
        now.lives(&own).works(&own, 0.5, "force", "").works(&own, extra, "neighbours", "");
        now.waits(
            &own,
            0.5 - extra,
            &format!("Message/{call}/step@app.c:9/world"),
            "",
            "/Machine/*/rank-3",
        );
    }
}

#[test]
fn one_late_rank_is_imbalance_or_a_late_sender_and_a_host_of_them_is_a_slow_node() {
    let outcome = play(2.0, |_, now| ranks(now, &[3], "MPI_Allreduce"));
    assert_near(outcome.only("LoadImbalance", &["Rank 3", "neighbours"]).saving, 0.375, 0.01);
    play(2.0, |_, now| ranks(now, &[3], "MPI_Recv")).only("LateSender", &["Rank 3", "neighbours"]);
    let outcome = play(2.0, |_, now| ranks(now, &[2, 3], "MPI_Allreduce"));
    assert_near(outcome.only("SlowNode", &["node b"]).saving, 0.5, 0.01);
}

#[test]
fn a_fault_is_dated_and_priced_right_although_the_rows_of_ranks_come_seconds_late() {
    let outcome = Run { reduces: true, ..Run::default() }.play(5.0, |time, now| match time < 0.5 {
        true => (0..4).map(|n| rank(["a", "b"][n as usize / 2], n)).for_each(|own| {
            now.lives(&own).works(&own, 1.0, "force", "");
        }),
        false => ranks(now, &[3], "MPI_Allreduce"),
    });
    let finding = outcome.only("LoadImbalance", &["Rank 3", "neighbours"]);
    assert_near(finding.from.secs(), 0.5, 0.15);
    assert_near(finding.saving, 0.375 * 0.9, 0.03);
}

#[test]
fn the_late_one_of_2048_ranks_is_found_although_it_has_the_smallest_row_of_waits() {
    let outcome = Run { stride: Some(50), ..Run::default() }.play(2.0, |_, now| {
        for number in 0..2048 {
            let own = rank(&format!("n{}", number / 64), number);
            let extra = if number == 1234 { 0.4 } else { 0.0 };
            now.lives(&own).works(&own, 0.6, "force", "").works(&own, extra, "neighbours", "");
            now.waits(&own, 0.4 - extra, "Message/MPI_Allreduce/step@app.c:9/world", "", "");
        }
    });
    assert_near(outcome.only("LoadImbalance", &["Rank 1234", "neighbours"]).saving, 0.4, 0.01);
}

#[test]
fn memory_that_is_set_up_once_is_fine_but_not_if_it_keeps_growing_or_is_faulted_in_again() {
    let with = |rss: fn(f64) -> f64, faults: fn(f64) -> f64| {
        play(4.0, |time, now| {
            let (own, system) = (thread(0), faults(time) * 1e-6);
            now.lives(&own).works(&own, 1.0 - system, "step", "").add("rss", rss(time), &[]);
            now.add("cpu", system, &[&own]).add("cpu_system", system, &[&own]);
            now.add("page_faults", faults(time), &["/Code/app/fill/app.c:5"]);
        })
    };
    assert!(
        with(|time| time.min(0.5) * 2e9, |time| if time < 0.5 { 5e5 } else { 0.0 })
            .problems()
            .is_empty()
    );
    with(|time| time * 4e7, |_| 1e4).only("MemoryGrowth", &["fill"]);
    assert_near(with(|_| 1e8, |_| 3e5).only("ExcessivePageFaults", &["fill"]).saving, 0.3, 0.01);
}

#[test]
fn counters_and_an_energy_sensor_allow_two_more_hypotheses() {
    let run =
        Run { extra: &["energy", "PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_L3_TCM"], ..Run::default() };
    let script = |time, now: &mut Doings| {
        imbalanced(time, now);
        now.add("energy", 100.0, &[]).add("PAPI_TOT_CYC", 4e9, &[]);
        now.add("PAPI_TOT_INS", 1e9, &[]).add("PAPI_L3_TCM", 3e7, &[]);
    };
    let names =
        Vec::from_iter(run.play(15.0, script).problems().iter().map(|it| it.hypothesis.clone()));
    assert_eq!(names, ["LoadImbalance", "EnergySpentWaiting", "MemoryBound"]);
    let without = play(15.0, script);
    without.only("LoadImbalance", &[]);
    assert!(!without.kept.keys().any(|pair| pair.starts_with("PAPI") || pair == "energy"));
}

#[test]
fn without_samples_the_late_thread_is_still_named() {
    Run { lacks: &["samples"], ..Run::default() }
        .play(2.0, imbalanced)
        .only("LoadImbalance", &["Thread 1"]);
}

#[test]
fn users_set_thresholds_exclude_resources_and_add_hypotheses() {
    let with = |settings| Run { settings, ..Run::default() }.play(2.0, imbalanced);
    let thresholds = [("LoadImbalance", 0.4), ("ExcessiveSyncWaitingTime", 0.4)];
    let thresholds = thresholds.map(|(name, share)| (name.to_owned(), share)).into();
    assert!(with(Settings { thresholds, ..Settings::default() }).problems().is_empty());

    let exclude = vec!["/SyncObject/Barrier/*app.c:20".parse().unwrap()];
    let rule = |name: &str, pair: &str, limit| Rule {
        name: name.into(),
        pair: pair.parse().unwrap(),
        limit,
        advice: "Look.".into(),
    };
    let rules = vec![
        rule("Melting", "cpu_work by Code@/Code/*/melt", Limit::Above(0.5)),
        rule("Idle", "cpu_utilization", Limit::Below(0.5)),
    ];
    let outcome = with(Settings { exclude, rules, ..Settings::default() });
    assert_eq!(outcome.only("Melting", &["0.6", "/Code/app/melt"]).advice, "Look.");
}
