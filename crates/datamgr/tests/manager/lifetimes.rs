//! What is collected and what is kept, as users, flags and phases come and go.

use std::collections::BTreeMap;

use paradyn_datamgr::{Effect, RequestError};
use paradyn_model::PhaseError;
use paradyn_model::batch::{CollectionId, Order};
use paradyn_model::user::{Flags, Scope, UserId};
use paradyn_query::Store;
use proptest::prelude::*;

use crate::rig::script::{Event, Request, request, weather};
use crate::rig::*;
use crate::table::Expected;

const PAIRS: &[&str] = &["cpu", "gauge_sum@/Machine/a"];

/// The manager beside the table.
struct Twins {
    rig: Rig,
    expected: BTreeMap<String, Expected>,
    /// The collections that daemons have been ordered to make and not to release.
    ordered: BTreeMap<CollectionId, String>,
}

impl Twins {
    fn play(&mut self, event: &Event) {
        let accepted = self.rig.play(event);
        if let Event::Phase = event {
            // A phase begins with a tick, which can answer enables.
            let orders = self.rig.effects.iter().position(|e| *e == Effect::Order(Order::ReadNow));
            self.follow_effects(orders.expect("a phase forces a read"));
            self.expected.values_mut().for_each(Expected::start_phase);
        }
        if let Event::Request(request) = event {
            assert_eq!(accepted, self.follow_request(request));
        }
        self.follow_effects(self.rig.effects.len());
        self.compare();
    }

    /// Returns whether the request has anything to act on.
    fn follow_request(&mut self, request: &Request) -> bool {
        let (user, text, set, clear) = match *request {
            Request::Enable(user, text, ref scope, set) => {
                self.expected.get_mut(text).unwrap().enable(user, scope);
                (user, text, set, Flags::NONE)
            }
            Request::Disable(user, text, _, clear) => (user, text, Flags::NONE, clear),
            Request::SetAndClear(user, text, set, clear) => (user, text, set, clear),
            Request::GoAway(user) => {
                self.expected.values_mut().for_each(|expected| expected.go_away(user));
                return true;
            }
        };
        let expected = self.expected.get_mut(text).unwrap();
        if !expected.exists() {
            return false;
        }
        expected.set_and_clear(user, set, clear);
        if let Request::Disable(_, _, scope, _) = request {
            expected.disable(user, scope.as_ref());
        }
        true
    }

    fn follow_effects(&mut self, count: usize) {
        for effect in self.rig.effects.drain(..count) {
            match effect {
                Effect::Order(Order::Collect(collect)) => {
                    self.ordered.insert(collect.id, collect.pair.to_string());
                }
                Effect::Order(Order::Release(id)) => assert!(self.ordered.remove(&id).is_some()),
                Effect::Enabled(_, enabled) => {
                    self.expected.get_mut(&enabled.pair.to_string()).unwrap().pending -= 1;
                }
                _ => {}
            }
        }
        self.expected.values_mut().for_each(Expected::free);
    }

    fn compare(&self) {
        for (text, expected) in &self.expected {
            let collections = self.ordered.values().filter(|ordered| *ordered == text).count();
            assert_eq!(collections, usize::from(expected.is_collected()), "{expected:?}");
            let instance = self.rig.manager.instance(&pair(text));
            assert_eq!(instance.is_some(), expected.exists(), "{expected:?}");
            if let Some((status, _)) = instance {
                let phases = status.phases.iter().map(|phase| &phase.0);
                assert!(phases.eq(&expected.histograms), "{status:?} {expected:?}");
                assert_eq!(status.flags, expected.flags());
                assert_eq!(status.users as usize, expected.user_count());
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_requests_follow_the_table_and_leak_no_instance(
        events in prop::collection::vec(prop_oneof![
            8 => request(PAIRS),
            1 => Just(Event::Phase),
            3 => Just(Event::Report(0, 1)),
            1 => weather(),
        ], 0..100),
    ) {
        let expected = PAIRS.iter().map(|text| (text.to_string(), Expected::default())).collect();
        let mut twins = Twins { rig: Rig::new(4), expected, ordered: BTreeMap::new() };
        let leave = [1, 2].map(Request::GoAway).into_iter();
        let discard = PAIRS.iter().map(|text| Request::Disable(0, text, None, Flags::ALL));
        let tidy = leave.chain(discard).map(Event::Request).chain([Event::Wait(2000), Event::Tick]);
        events.into_iter().chain(tidy).for_each(|event| twins.play(&event));
        prop_assert_eq!(twins.rig.manager.status().instances, []);
        prop_assert!(twins.ordered.is_empty());
    }
}

#[test]
fn concurrent_enables_share_one_order_and_wait_for_every_daemon() {
    let mut rig = Rig::new(1000);
    rig.join("b");
    for user in rig.users {
        rig.call(|m| m.enable(user, &pair("cpu"), &Scope::global(), Flags::NONE)).unwrap();
    }
    rig.report(0, 0);
    assert!(matches!(rig.effects[..], [Effect::Order(Order::Collect(_))]));
    rig.report(1, 0);
    assert!(matches!(rig.effects[1..], [Effect::Enabled(..), _, Effect::Enabled(..)]));
}

#[test]
fn an_enable_that_names_a_finished_phase_fails() {
    let mut rig = Rig::new(1000);
    rig.start_phase("solve");
    let scope = Scope::Phase("start".into());
    let result = rig.manager.enable(UserId::COMMAND_LINE, &pair("cpu"), &scope, KEEP);
    assert!(matches!(result, Err(RequestError::Phase(PhaseError::Finished(_)))));
    assert_eq!(rig.manager.status().instances, []);
}

#[test]
fn disabling_a_derived_metric_leaves_an_input_that_was_enabled_for_its_own_sake() {
    let mut rig = Rig::new(1000);
    rig.enable("io_ops");
    rig.enable("io_bytes_per_op");
    rig.answer();
    let derived = pair("io_bytes_per_op");
    rig.manager.disable(UserId::COMMAND_LINE, &derived, None, Flags::ALL).unwrap();
    let left = rig.manager.status().instances.into_iter().map(|i| (i.pair, i.collecting));
    assert_eq!(left.collect::<Vec<_>>(), [(pair("io_ops"), true)]);
}

#[test]
fn the_last_reading_of_a_discarded_pair_does_not_reach_its_successor() {
    let mut rig = Rig::new(1000);
    rig.enable("cpu");
    rig.answer();
    rig.wait(100);
    rig.call(|m| m.disable(UserId::COMMAND_LINE, &pair("cpu"), None, Flags::ALL)).unwrap();
    rig.enable("cpu");
    rig.report(0, 500);
    rig.run(1, &[3]);
    assert_eq!(rig.series("cpu").total, Some(3.0));
}
