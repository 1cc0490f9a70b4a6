//! Nothing that was counted is lost, or counted twice.

use paradyn_model::answer::Query;
use paradyn_model::batch::Order;
use paradyn_model::status::DaemonState;
use paradyn_model::user::{Flags, Scope};
use paradyn_query::Store;
use proptest::prelude::*;

use crate::rig::script::{Event, Request, weather};
use crate::rig::*;

const PAIRS: [&str; 2] = ["counter_sum", "counter_sum by Machine"];

/// The weather, and a user who stops and resumes collection but keeps the data.
fn events() -> impl Strategy<Value = Vec<Event>> {
    let switch =
        (prop::sample::select(&PAIRS[..]), any::<bool>()).prop_map(|(pair, on)| match on {
            true => Request::Enable(0, pair, Scope::current(), KEEP),
            false => Request::Disable(0, pair, None, Flags::COLLECTION),
        });
    prop::collection::vec(
        prop_oneof![12 => weather(), 1 => switch.prop_map(Event::Request)],
        0..150,
    )
}

fn played(buckets: u32, events: &[Event]) -> Rig {
    let mut rig = Rig::new(buckets);
    PAIRS.iter().for_each(|pair| rig.enable(pair));
    rig.answer();
    for event in events {
        rig.play(event);
    }
    rig.finish();
    rig
}

/// What the daemons themselves counted.
fn counted(rig: &Rig, text: &str) -> f64 {
    let collections = rig.daemons.iter().flat_map(|daemon| daemon.collections.values());
    collections.filter(|c| c.pair == pair(text)).flat_map(|c| c.counted).sum()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn totals_are_exact_whatever_happens(half in 1..6u32, events in events()) {
        let rig = played(2 * half, &events);
        for text in PAIRS {
            let series = rig.series(text);
            prop_assert_eq!(series.total, Some(counted(&rig, text)));
            let spread = series.points.iter().flatten().map(|p| p.value * p.measured.secs()).sum();
            prop_assert!(close(spread, counted(&rig, text)));
        }
        for depth in [1, 2] {
            let query = Query { depth: Some(depth), ..query(PAIRS[1], "global") };
            let rows = paradyn_query::read(&rig.manager, &query).unwrap().rows;
            let sum: f64 = rows.iter().filter_map(|row| row.series.total).sum();
            prop_assert_eq!(sum, counted(&rig, PAIRS[1]));
        }
    }

    #[test]
    fn phase_totals_add_up_to_the_global_total(
        half in 1..6u32,
        events in prop::collection::vec(weather(), 0..150),
    ) {
        let rig = played(2 * half, &events);
        let phases = || rig.manager.phases().all()[1..].iter().map(|p| rig.read(PAIRS[1], &p.name));
        let whole = phases().filter_map(|answer| answer.series.total).sum();
        prop_assert!(close(whole, counted(&rig, PAIRS[1])));
        let rows = phases().flat_map(|answer| answer.rows).filter_map(|row| row.series.total).sum();
        prop_assert!(close(rows, counted(&rig, PAIRS[1])));
    }
}

#[test]
fn a_daemon_that_was_taken_for_replaced_carries_on_its_totals() {
    let mut rig = Rig::new(1000);
    rig.enable("counter_sum");
    rig.answer();
    rig.run(3, &[10]);
    rig.lose(0);
    rig.wait(100);
    rig.join("a");
    rig.report(1, 0);
    rig.bring_back(0);
    rig.run(1, &[20, 0]);
    assert_eq!(rig.series("counter_sum").total, Some(50.0));
    assert_eq!(states(&rig.series("counter_sum")), "FFFFF");
}

#[test]
fn a_daemon_that_dials_again_after_its_last_batch_has_still_left() {
    let mut rig = Rig::new(1000);
    rig.enable("counter_sum");
    rig.answer();
    rig.wait(100);
    rig.daemons[0].read(ms(100), 5, true);
    rig.deliver(0);

    let (hello, last) = (rig.daemons[0].hello.clone(), rig.daemons[0].delivered[1].clone());
    let (id, orders) = rig.call(|manager| manager.join(hello)).unwrap();
    rig.take_in(0, last);
    rig.call(|manager| manager.lose(id));
    rig.finish();
    assert_eq!(orders, [Order::Leave]);
    assert_eq!(rig.manager.status().daemons[0].state, DaemonState::Left);
    assert!(rig.manager.status().run.complete);
    assert_eq!(rig.series("counter_sum").total, Some(5.0));
}

#[test]
fn a_reading_from_a_clock_that_ran_ahead_or_stepped_back_still_counts() {
    let mut rig = Rig::new(1000);
    rig.enable("counter_sum");
    rig.answer();
    rig.wait(250);
    let mut read_at = |time| {
        rig.daemons[0].read(ms(time), 10, false);
        rig.deliver(0);
        rig.series("counter_sum")
    };
    read_at(200);
    assert_eq!(values(&read_at(150)), [Some(50.0), Some(150.0)]);
    let series = read_at(9000);
    assert_eq!((series.total, series.measured), (Some(30.0), ms(250)));
}
