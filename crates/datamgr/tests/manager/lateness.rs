//! Daemons that are silent, slow or unable.

use paradyn_datamgr::{DataManager, Effect};
use paradyn_model::batch::{Batch, Hello, Refusal};
use paradyn_query::Store;

use crate::rig::*;

fn two_daemons(text: &str) -> Rig {
    let mut rig = Rig::new(1000);
    rig.join("b");
    rig.enable(text);
    rig.answer();
    rig
}

fn answers(rig: &Rig) -> usize {
    rig.effects.iter().filter(|effect| matches!(effect, Effect::Enabled(..))).count()
}

#[test]
fn a_silent_daemon_holds_buckets_up_for_two_ticks_and_then_they_are_partial_and_revised() {
    for (text, alone, both) in
        [("counter_sum", 80.0, 90.0), ("gauge_min", 8.0, 2.0), ("gauge_sum", 8.0, 10.0)]
    {
        let mut rig = two_daemons(text);
        rig.run(1, &[8]);
        assert_eq!(states(&rig.series(text)), "");
        rig.run(1, &[8]);
        assert_eq!(states(&rig.series(text)), "??");
        assert_eq!(values(&rig.series(text)), [Some(alone); 2]);
        assert!(rig.read(text, "global").notes[0].contains("late or lost"));
        rig.report(1, 2);
        assert_eq!(states(&rig.series(text)), "FF");
        assert_eq!(values(&rig.series(text)), [Some(both); 2]);
    }
}

#[test]
fn late_data_goes_into_the_phase_that_has_ended() {
    let mut rig = two_daemons("gauge_max");
    rig.run(2, &[1]);
    rig.daemons[1].read(ms(200), 9, false);
    rig.start_phase("solve");
    rig.run(5, &[1]);
    assert_eq!(rig.read("gauge_max", "start").series.total, Some(1.0));
    rig.report(1, 2);
    assert_eq!(rig.read("gauge_max", "start").series.total, Some(9.0));
    assert_eq!(rig.read("gauge_max", "solve").series.total, Some(2.0));
}

#[test]
fn a_source_is_waited_for_as_long_as_it_declared() {
    let mut rig = Rig::new(1000);
    rig.join("b");
    rig.enable("gauge_sum");
    rig.report(0, 0);
    rig.daemons[1].read(ms(0), 0, false);
    rig.daemons[1].outbox[0].started[0].lateness = ms(1000);
    rig.deliver(1);
    rig.run(11, &[1]);
    assert_eq!(states(&rig.series("gauge_sum")), "");
    rig.run(1, &[1]);
    assert_eq!(states(&rig.series("gauge_sum")), "?".repeat(12));
}

#[test]
fn time_before_a_slow_daemon_began_stays_partial() {
    let mut rig = Rig::new(1000);
    rig.join("b");
    rig.enable("counter_sum");
    rig.report(0, 0);
    rig.run(5, &[1]);
    rig.report(1, 0);
    rig.run(1, &[1, 1]);
    assert_eq!(states(&rig.series("counter_sum")), "?????F");
}

#[test]
fn time_that_only_a_straggler_measured_after_a_disable_is_partial() {
    let mut rig = two_daemons("counter_sum");
    rig.run(1, &[1, 1]);
    rig.wait(100);
    rig.disable("counter_sum");
    rig.report(0, 1);
    rig.wait(500);
    rig.report(1, 6);
    assert_eq!(states(&rig.series("counter_sum")), "FF?????");
    assert_eq!(rig.series("counter_sum").total, Some(9.0));
}

#[test]
fn a_lone_daemon_that_is_slow_to_begin_leaves_time_missing_and_not_partial() {
    let mut rig = Rig::new(1000);
    rig.enable("counter_sum");
    rig.wait(500);
    rig.answer();
    rig.run(1, &[1]);
    assert_eq!(states(&rig.series("counter_sum")), "-----F");
    assert_eq!(rig.read("counter_sum", "global").notes, [""; 0]);
}

#[test]
fn a_lost_daemon_leaves_its_time_partial_and_the_run_incomplete() {
    let mut rig = two_daemons("gauge_sum");
    rig.run(2, &[1, 1]);
    rig.lose(1);
    rig.run(3, &[1]);
    rig.call(DataManager::finish);
    assert_eq!(states(&rig.series("gauge_sum")), "FF???");
    assert_eq!(values(&rig.series("gauge_sum")), [2.0, 2.0, 1.0, 1.0, 1.0].map(Some));
    assert!(!rig.manager.status().run.complete);
}

#[test]
fn a_refusal_is_passed_on_and_gives_no_number() {
    let mut rig = Rig::new(1000);
    rig.enable("cpu");
    let refused = vec![Refusal { id: rig.collection("cpu"), reason: "perf is denied".into() }];
    rig.take_in(0, Batch { sequence: 1, refused, ..Batch::default() });
    rig.wait(300);
    let Some(Effect::Enabled(_, enabled)) = rig.effects.last() else { panic!("no answer") };
    assert_eq!(enabled.unavailable.as_deref(), Some("perf is denied"));
    let answer = rig.read("cpu", "global");
    assert_eq!((answer.series.total, states(&answer.series)), (None, "---".into()));
    assert_eq!(answer.notes, ["cpu is unavailable: perf is denied"]);
}

#[test]
fn an_enable_is_answered_even_if_a_daemon_never_does() {
    let mut rig = Rig::new(1000);
    rig.enable("cpu");
    rig.run(19, &[]);
    assert_eq!(answers(&rig), 0);
    rig.run(1, &[]);
    assert_eq!(answers(&rig), 1);
}

#[test]
fn an_order_that_a_daemon_missed_does_not_delay_later_enables() {
    let mut rig = Rig::new(1000);
    rig.enable("cpu");
    rig.lose(0);
    rig.disable("cpu");
    rig.bring_back(0);
    rig.enable("cpu");
    rig.answer();
    assert_eq!(answers(&rig), 2);
}

#[test]
fn the_end_of_the_run_answers_a_pending_enable_and_collects_nothing_more() {
    let mut rig = Rig::new(1000);
    rig.enable("cpu");
    rig.call(DataManager::finish);
    assert_eq!((answers(&rig), rig.orders().count()), (1, 1));
    assert!(!rig.manager.status().instances[0].collecting);
}

#[test]
fn a_daemon_that_begins_again_before_its_loss_is_noticed_replaces_its_old_self() {
    let mut rig = Rig::new(1000);
    rig.enable("counter_sum");
    rig.answer();
    rig.run(1, &[1]);
    rig.wait(100);
    let hello = Hello { incarnation: 99, ..rig.daemons[0].hello.clone() };
    let (id, orders) = rig.call(|manager| manager.join(hello.clone())).unwrap();
    rig.lose(0);
    rig.daemons[0] = Daemon::new(id, hello, orders);
    rig.answer();
    rig.run(3, &[1]);
    assert_eq!(states(&rig.series("counter_sum")), "F-FFF");
}
