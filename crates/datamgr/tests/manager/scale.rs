//! What changes when a job has many daemons.

use paradyn_datamgr::Effect;
use paradyn_model::answer::PointState;
use paradyn_model::batch::Order;

use crate::rig::*;

#[test]
fn a_thousand_daemons_read_as_often_but_send_twice_a_second_and_are_waited_for() {
    let mut rig = Rig::new(1000);
    (1..1000).for_each(|number| rig.join(&format!("n{number}")));
    rig.enable("cpu");
    rig.answer();
    rig.tick();
    let last = rig.effects.iter().rev().find_map(|effect| match effect {
        Effect::Order(Order::Collect(order)) => Some((order.period, order.tick)),
        _ => None,
    });
    assert_eq!(last, Some((ms(100), ms(500))));

    rig.wait(900);
    rig.report(0, 9);
    assert_eq!(rig.series("cpu").points, []);
    rig.wait(100);
    assert_eq!(rig.series("cpu").points[0].unwrap().state, PointState::Partial);
}
