//! What is collected, and for how long.

use paradyn_model::{Pair, cost};

use crate::script::{Doings, assert_near, play, rank, thread};

/// Regions of 0.25 µs with next to nothing in them.
fn empty_regions(now: &mut Doings) {
    let region = "step@app.c:20";
    now.two_threads().opens(region, 0.9, 4e6);
    for own in [0, 1].map(thread) {
        let at = [&own, "/SyncObject/Barrier/end of step@app.c:20", "/Region/OpenMP/step@app.c:20"];
        now.works(&own, 0.05, "step", region).add("cpu", 0.95, &at);
        now.add("sync_ops", 4e6, &at).add("sync_wait", 0.4, &at);
    }
}

#[test]
fn a_flood_of_events_is_measured_in_bursts_within_the_budget_and_still_diagnosed() {
    let outcome = play(30.0, |_, now| empty_regions(now));
    assert_near(outcome.only("TooSmallRegions", &["4.0 million"]).saving, 0.95, 0.02);
    let held = &outcome.last().cost;
    let rates = cost::Events { regions: 2e6, waits: 4e6, tasks: 0.0, chunks: 4e6 };
    let when_on = cost::of_agent(held.pairs.iter().map(|held| &held.pair), &rates);
    assert!(held.in_bursts && when_on > 0.1);
    let longest = held.pairs.iter().filter(|it| cost::needs_agent(&it.pair));
    let longest = longest.map(|it| outcome.kept[&it.pair.to_string()]).fold(0.0, f64::max);
    assert!(when_on * longest / 30.0 < 0.022, "{longest} s at {when_on}");
    assert_near(outcome.kept["cpu by Machine"], 30.0, 1e-6);
}

#[test]
fn a_flood_is_shed_at_the_first_round() {
    let outcome = play(1.0, |_, now| empty_regions(now));
    assert_near(outcome.only("TooSmallRegions", &["4.0 million"]).saving, 0.95, 0.02);
    assert!(outcome.kept["region_time by Region"] < 0.11, "{:?}", outcome.kept);
}

/// Two ranks, each of which polls 20 million times a second if they do.
fn ranks(now: &mut Doings, are_polling: bool) {
    for own in [0, 1].map(|number| rank("node", number)) {
        let at = [&own, "/SyncObject/Message/MPI_Test/step@app.c:30"];
        let calls = if are_polling { 2e7 } else { 100.0 };
        now.lives(&own).works(&own, 0.5, "step", "").add("rank_time", 1.0, &at);
        now.add("cpu", 0.5, &at).add("sync_wait", 0.5, &at).add("mpi_time", 0.5, &at);
        now.add("sync_ops", calls, &at).add("mpi_calls", calls, &at);
    }
}

#[test]
fn mpis_totals_stay_whole_through_a_spell_of_polling_but_not_through_a_run_of_it() {
    let spell = play(30.0, |time, now| ranks(now, (2.0..5.0).contains(&time)));
    assert_near(spell.kept["msg_bytes_sent by Machine"], 30.0, 1e-6);

    let run = play(30.0, |_, now| ranks(now, true));
    for pair in ["mpi_time", "mpi_calls", "msgs by SyncObject", "rank_time by Machine"] {
        assert!((5.0..7.0).contains(&run.kept[pair]), "{pair}: {}", run.kept[pair]);
    }
}

#[test]
fn when_the_flood_ends_all_is_measured_again() {
    let outcome = play(30.0, |time, now| match time < 5.0 {
        true => empty_regions(now),
        false => _ = now.two_threads().runs_loop(1.0, 0.6),
    });
    assert!(!outcome.last().cost.in_bursts);
    assert_eq!(outcome.problems()[0].hypothesis, "LoadImbalance");
    assert!(outcome.kept["sync_wait by SyncObject"] > 24.0);
}

#[test]
fn a_refinement_stops_when_it_has_enough_and_is_kept_as_evidence() {
    let outcome = play(20.0, |_, now| _ = now.two_threads().runs_loop(1.0, 0.6));
    let is_of_thread = |pair: &str| pair.contains("thread-1");
    assert!(!outcome.enabled.iter().map(Pair::to_string).any(|pair| is_of_thread(&pair)));
    let kept = Vec::from_iter(outcome.kept.iter().filter(|(pair, _)| is_of_thread(pair)));
    assert!(!kept.is_empty() && kept.iter().all(|&(_, &seconds)| seconds < 4.0), "{kept:?}");
}

#[test]
fn a_refinement_that_led_to_nothing_is_discarded() {
    let outcome = play(60.0, |time, now| {
        now.two_threads().runs_loop(1.0, if time < 2.0 { 0.6 } else { 0.0 });
    });
    let mut held = outcome.diagnoses.iter().flat_map(|(_, diagnosis)| &diagnosis.cost.pairs);
    assert!(held.any(|held| held.pair.to_string().contains("thread-1")));
    assert!(!outcome.kept.keys().any(|pair| pair.contains("thread-1")));
}
