//! What subscribers and daemons are told.

use paradyn_datamgr::Effect;
use paradyn_model::answer::Series;
use paradyn_model::batch::Order;
use paradyn_model::user::{Flags, Notice, Scope, UserId};
use paradyn_model::{Interval, PhaseId};
use proptest::prelude::*;

use crate::rig::script::{Event, Request, weather};
use crate::rig::*;

const PAIRS: [&str; 5] = [
    "counter_sum",
    "gauge_min",
    "counter_max by Machine",
    "io_bytes_per_op",
    "counter_sum@/Machine/c",
];

fn notices(rig: &Rig, user: UserId) -> impl Iterator<Item = &Notice> {
    rig.effects.iter().filter_map(move |effect| match effect {
        Effect::Notify(to, notice) if *to == user => Some(notice),
        _ => None,
    })
}

/// The histogram that a subscriber builds from their notices.
fn mirror(rig: &Rig, user: UserId, text: &str, id: PhaseId) -> Series {
    let (mut mirror, wanted) = (Series::default(), pair(text));
    for notice in notices(rig, user) {
        match notice {
            Notice::Fold { phase, width } if *phase == id => {
                mirror = Series { width: *width, ..Series::default() };
            }
            Notice::Buckets { pair, phase, first, series } if *phase == id && *pair == wanted => {
                assert!(*first <= mirror.points.len(), "buckets were skipped");
                assert!(mirror.points.is_empty() || mirror.width == series.width, "untold fold");
                mirror.points.truncate(*first);
                mirror.points.extend(&series.points);
                let start = series.start - series.width * *first as u64;
                mirror = Series { start, points: mirror.points, ..series.clone() };
            }
            _ => {}
        }
    }
    mirror
}

fn subscribe(rig: &mut Rig, user: usize, text: &'static str, scope: Scope) {
    let user = rig.users[user];
    rig.call(|manager| manager.enable(user, &pair(text), &scope, Flags::NONE)).unwrap();
}

fn periods(rig: &Rig) -> Vec<u64> {
    let period = |order: &Order| match order {
        Order::Collect(collect) => Some(collect.period.0 / 1_000_000),
        _ => None,
    };
    rig.orders().filter_map(period).collect()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_subscriber_who_applies_the_notices_has_what_a_read_gives(
        half in 1..12u32,
        events in prop::collection::vec(weather(), 0..120),
    ) {
        let mut rig = Rig::new(2 * half);
        rig.enable("io_ops");
        rig.answer();
        rig.run(2, &[5]);
        for text in PAIRS {
            subscribe(&mut rig, 1, text, Scope::global());
            subscribe(&mut rig, 2, text, Scope::current());
        }
        let both = |rig: &Rig, text| {
            [(1, "global"), (2, "current")].map(|(user, phase)| {
                let answer = rig.read(text, phase);
                (mirror(rig, rig.users[user], text, answer.phase.id), answer.series)
            })
        };
        for event in &events {
            rig.play(event);
            for text in PAIRS {
                if let Event::Phase = event {
                    rig.play(&Event::Request(Request::Enable(2, text, Scope::current(), KEEP)));
                } else if let Event::Tick = event {
                    for (mirrored, read) in both(&rig, text) {
                        prop_assert!(states(&mirrored).starts_with(&states(&read)), "{}", text);
                        prop_assert!(values(&mirrored).starts_with(&values(&read)), "{}", text);
                    }
                }
            }
        }
        rig.finish();
        for (mirrored, read) in PAIRS.into_iter().flat_map(|text| both(&rig, text)) {
            prop_assert_eq!(values(&mirrored), values(&read));
            prop_assert_eq!(states(&mirrored), states(&read));
            prop_assert_eq!((mirrored.start, mirrored.total), (read.start, read.total));
        }
    }
}

#[test]
fn a_trace_user_gets_every_reading_once_and_outlives_phases() {
    let mut rig = Rig::new(2);
    rig.join("b");
    subscribe(&mut rig, 1, "io_ops", Scope::Trace);
    subscribe(&mut rig, 1, "io_bytes_per_op", Scope::Trace);
    rig.answer();
    rig.run(1, &[1, 2]);
    rig.start_phase("solve");
    rig.run(1, &[3, 4]);

    let traces = notices(&rig, rig.users[1]).filter_map(|notice| match notice {
        Notice::Trace(records) => Some(records),
        _ => None,
    });
    let records = traces.flatten().filter(|record| record.pair == pair("io_ops"));
    let got: Vec<_> = records.map(|r| (r.host.as_str(), r.interval, r.value)).collect();
    let (first, second) = (Interval::new(ms(0), ms(100)), Interval::new(ms(100), ms(200)));
    assert_eq!(got, [("a", first, 1.0), ("b", first, 2.0), ("a", second, 3.0), ("b", second, 4.0)]);
}

#[test]
fn sampling_slows_with_the_narrowest_width_to_a_second_and_quickens_with_a_phase() {
    let mut rig = Rig::new(2);
    rig.enable("cpu");
    rig.run(100, &[1]);
    assert_eq!(periods(&rig), [100, 200, 400, 800, 1000]);
    rig.start_phase("solve");
    assert_eq!(periods(&rig)[5..], [100]);
}

#[test]
fn a_phase_does_not_quicken_an_instance_that_has_only_global_users() {
    let mut rig = Rig::new(2);
    subscribe(&mut rig, 1, "cpu", Scope::global());
    rig.run(3, &[1]);
    rig.start_phase("solve");
    assert_eq!(periods(&rig), [100, 200]);
}

#[test]
fn nothing_is_sent_again_once_the_run_has_ended() {
    let mut rig = Rig::new(1000);
    subscribe(&mut rig, 1, "cpu", Scope::global());
    rig.answer();
    rig.run(2, &[1]);
    rig.finish();
    rig.effects.clear();
    rig.tick();
    assert_eq!(rig.effects, []);
}
