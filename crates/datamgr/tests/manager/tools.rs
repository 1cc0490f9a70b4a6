//! Tools as sources.

use paradyn_datamgr::{DataManager, Pushed};
use paradyn_model::batch::Order;
use paradyn_model::{Metric, Operator, Style, Unit};
use proptest::prelude::*;

use crate::rig::{Rig, close, ms, seeded, states, values};

fn metric(name: &str, style: Style, operator: Operator) -> Metric {
    let (name, description, unit, reach) = (name.into(), String::new(), Unit::Events, Vec::new());
    Metric { name, description, unit, style, operator, reach, whole_node: false, developer: false }
}

fn announce(rig: &mut Rig, user: usize, style: Style, operator: Operator) {
    let (user, metric) = (rig.users[user], metric("own", style, operator));
    rig.call(|manager| manager.announce(user, metric, ms(1000))).unwrap();
}

/// Returns whether it was kept.
fn push(rig: &mut Rig, user: usize, value: f64, start: Option<u64>) -> bool {
    let pushed = Pushed { metric: "own".into(), value, start: start.map(ms), end: None };
    let user = rig.users[user];
    rig.call(|manager| manager.push(user, &[pushed])).unwrap() == 0
}

#[test]
fn an_amount_is_spread_over_its_time_and_daemons_hear_nothing() {
    let mut rig = Rig::new(100);
    announce(&mut rig, 1, Style::Counter, Operator::Sum);
    rig.wait(200);
    push(&mut rig, 1, 10.0, None);
    rig.join("b");
    rig.wait(300);
    push(&mut rig, 1, 1.0, Some(400));
    rig.wait(100);
    rig.call(DataManager::finish);
    let series = rig.series("own");
    assert_eq!(values(&series), [Some(50.0), Some(50.0), None, None, Some(10.0), None]);
    assert_eq!((states(&series).as_str(), series.total), ("FF--F-", Some(11.0)));
    let is_of_it = |order: &Order| matches!(order, Order::Collect(_) | Order::Release(_));
    assert!(!rig.orders().chain(&rig.daemons[1].inbox).any(is_of_it));
}

#[test]
fn the_levels_of_two_tools_combine_and_a_late_one_revises_them() {
    let mut rig = Rig::new(100);
    (1..=2).for_each(|user| announce(&mut rig, user, Style::Gauge, Operator::Max));
    rig.wait(100);
    push(&mut rig, 1, 5.0, None);
    rig.wait(1100);
    push(&mut rig, 1, 1.0, None);
    rig.tick();
    assert_eq!(states(&rig.series("own")), "?".repeat(12));

    push(&mut rig, 2, 3.0, None);
    let gone = rig.users[2];
    rig.call(|manager| manager.remove_user(gone));
    rig.wait(100);
    push(&mut rig, 1, 2.0, None);
    let series = rig.series("own");
    assert_eq!(values(&series), [&[Some(5.0)], &[Some(3.0); 11][..], &[Some(2.0)]].concat());
    assert_eq!(states(&series), "F".repeat(13));
}

#[test]
fn a_tool_may_derive_a_metric_from_its_own_and_a_daemons() {
    let mut rig = Rig::new(100);
    announce(&mut rig, 1, Style::Counter, Operator::Sum);
    let formula = "counter_sum / own".to_owned().try_into().unwrap();
    let (user, each) = (rig.users[1], metric("each", Style::Derived(formula), Operator::Sum));
    rig.call(|manager| manager.announce(user, each, ms(0))).unwrap();
    rig.answer();
    rig.run(2, &[30]);
    push(&mut rig, 1, 4.0, None);
    assert!(close(rig.series("each").total.unwrap(), 15.0));
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn what_was_kept_adds_up_through_folds_phases_and_pauses(
        steps in prop::collection::vec((0..10u8, 0..3usize, 0..700u64, 0..1000u32), 1..60),
    ) {
        let (mut rig, mut kept) = (Rig::new(4), 0.0);
        (0..3).for_each(|user| announce(&mut rig, user, Style::Counter, Operator::Sum));
        for (kind, user, pause, amount) in steps {
            rig.wait(pause + 1);
            match kind {
                0 => rig.start_phase("next"),
                1 => rig.disable("own"),
                2 | 3 => rig.enable("own"),
                4 => rig.tick(),
                _ if push(&mut rig, user, amount.into(), None) => kept += f64::from(amount),
                _ => {}
            }
        }
        rig.finish();
        let series = rig.series("own");
        let amounts = series.points.iter().flatten().map(|it| it.value * it.measured.secs());
        prop_assert!(close(series.total.unwrap_or(0.0), kept) && close(amounts.sum(), kept));
        prop_assert!(!states(&series).contains('?'));
    }
}
