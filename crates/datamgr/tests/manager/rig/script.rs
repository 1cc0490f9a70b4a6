//! Random things that daemons, users and the clock do.

use paradyn_model::user::{Flags, Scope};
use proptest::prelude::*;
use proptest::sample::select;

use super::{Rig, ms, pair};

/// Daemons are picked by their number, modulo how many there are.
#[derive(Clone, Debug)]
pub enum Event {
    Wait(u64),
    Tick,
    Phase,
    Join(&'static str),
    /// A reading that arrives at once, with those before it.
    Report(usize, u32),
    /// A reading that is held up.
    Read(usize, u32),
    Leave(usize, u32),
    LoseBatch(usize),
    RepeatBatch(usize),
    Lose(usize),
    Return(usize),
    Request(Request),
}

/// Users are picked by their place in [`Rig::users`].
#[derive(Clone, Debug)]
pub enum Request {
    Enable(usize, &'static str, Scope, Flags),
    Disable(usize, &'static str, Option<Scope>, Flags),
    SetAndClear(usize, &'static str, Flags, Flags),
    /// The user goes away, and a new one takes their place.
    GoAway(usize),
}

/// What happens whatever users do.
pub fn weather() -> impl Strategy<Value = Event> {
    let (daemon, value) = (|| 0..6usize, || 0..1000u32);
    prop_oneof![
        8 => (1..250u64).prop_map(Event::Wait),
        4 => Just(Event::Tick),
        2 => Just(Event::Phase),
        1 => select(&["a", "b", "c"][..]).prop_map(Event::Join),
        12 => (daemon(), value()).prop_map(|(d, v)| Event::Report(d, v)),
        5 => (daemon(), value()).prop_map(|(d, v)| Event::Read(d, v)),
        1 => (1..6usize, value()).prop_map(|(d, v)| Event::Leave(d, v)),
        2 => daemon().prop_map(Event::LoseBatch),
        1 => daemon().prop_map(Event::RepeatBatch),
        1 => daemon().prop_map(Event::Lose),
        2 => daemon().prop_map(Event::Return),
    ]
}

pub fn request(pairs: &'static [&'static str]) -> impl Strategy<Value = Event> {
    let target = || (0..3usize, select(pairs));
    let scope = || select(vec![Scope::global(), Scope::current(), Scope::Trace]);
    let flags = |odds| {
        prop::array::uniform3(prop::bool::weighted(odds)).prop_map(|[data, phase, collection]| {
            Flags {
                persistent_data: data,
                phase_persistent_data: phase,
                persistent_collection: collection,
            }
        })
    };
    prop_oneof![
        5 => (target(), scope(), flags(0.25))
            .prop_map(|((u, p), s, f)| Request::Enable(u, p, s, f)),
        4 => (target(), prop::option::of(scope()), flags(0.6))
            .prop_map(|((u, p), s, f)| Request::Disable(u, p, s, f)),
        3 => (target(), flags(0.2), flags(0.6))
            .prop_map(|((u, p), set, clear)| Request::SetAndClear(u, p, set, clear)),
        1 => (1..3usize).prop_map(Request::GoAway),
    ]
    .prop_map(Event::Request)
}

impl Rig {
    /// Lets `event` happen, a millisecond on. Returns false for a request that was refused.
    pub fn play(&mut self, event: &Event) -> bool {
        self.wait(1);
        let (count, now) = (self.daemons.len(), ms(self.now));
        match *event {
            Event::Wait(millis) => self.wait(millis),
            Event::Tick => self.tick(),
            Event::Phase => self.start_phase("step"),
            Event::Join(host) => self.join(host),
            Event::Report(daemon, value) => self.report(daemon % count, value),
            Event::Read(daemon, value) => self.daemons[daemon % count].read(now, value, false),
            // The first daemon stays, so that there is always something to measure.
            Event::Leave(daemon, value) => {
                self.daemons[daemon % count].read(now, value, daemon % count > 0);
            }
            Event::LoseBatch(daemon) => self.daemons[daemon % count].lose_a_batch(),
            Event::RepeatBatch(daemon) => {
                let again = self.daemons[daemon % count].delivered.iter().rev().take(2).cloned();
                again.collect::<Vec<_>>().into_iter().for_each(|b| self.take_in(daemon % count, b));
            }
            Event::Lose(daemon) => self.lose(daemon % count),
            Event::Return(daemon) => self.bring_back(daemon % count),
            Event::Request(ref request) => return self.request(request),
        }
        true
    }

    fn request(&mut self, request: &Request) -> bool {
        let users = self.users;
        match *request {
            Request::Enable(user, text, ref scope, flags) => {
                self.call(|m| m.enable(users[user], &pair(text), scope, flags)).is_ok()
            }
            Request::Disable(user, text, ref scope, clear) => {
                self.call(|m| m.disable(users[user], &pair(text), scope.as_ref(), clear)).is_ok()
            }
            Request::SetAndClear(user, text, set, clear) => {
                self.call(|m| m.set_flags(users[user], &pair(text), set, clear)).is_ok()
            }
            Request::GoAway(user) => {
                self.call(|manager| manager.remove_user(users[user]));
                self.users[user] = self.manager.add_user();
                true
            }
        }
    }
}
