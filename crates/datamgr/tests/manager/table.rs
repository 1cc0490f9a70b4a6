//! The design's table of users, flags and phases, as plainly as it can be written.

use std::collections::BTreeSet;

use paradyn_model::user::{Flags, Scope};

const GLOBAL: i32 = -1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Flag {
    Data,
    PhaseData,
    Collection,
}

fn listed(flags: Flags) -> Vec<Flag> {
    let all = [
        (flags.persistent_data, Flag::Data),
        (flags.phase_persistent_data, Flag::PhaseData),
        (flags.persistent_collection, Flag::Collection),
    ];
    all.into_iter().filter_map(|(set, flag)| set.then_some(flag)).collect()
}

/// One pair. As it is by default, it has no instance.
#[derive(Debug, Default)]
pub struct Expected {
    users: Vec<(usize, Scope)>,
    /// Each with its owner, or with `None` once that user has gone away.
    flags: Vec<(Option<usize>, Flag)>,
    pub pending: usize,
    /// The phases that have a histogram.
    pub histograms: BTreeSet<i32>,
    phase: i32,
}

impl Expected {
    pub fn exists(&self) -> bool {
        !self.users.is_empty() || !self.flags.is_empty() || self.pending > 0
    }

    pub fn is_collected(&self) -> bool {
        !self.users.is_empty() || self.has(Flag::Collection)
    }

    pub fn user_count(&self) -> usize {
        self.users.iter().map(|(user, _)| user).collect::<BTreeSet<_>>().len()
    }

    pub fn flags(&self) -> Flags {
        Flags {
            persistent_data: self.has(Flag::Data),
            phase_persistent_data: self.has(Flag::PhaseData),
            persistent_collection: self.has(Flag::Collection),
        }
    }

    pub fn enable(&mut self, user: usize, scope: &Scope) {
        self.users.push((user, scope.clone()));
        self.pending += 1;
        if *scope != Scope::Trace {
            self.histograms.insert(GLOBAL);
        }
        if *scope == Scope::current() {
            self.histograms.insert(self.phase);
        }
    }

    pub fn disable(&mut self, user: usize, scope: Option<&Scope>) {
        self.users.retain(|(u, s)| !(*u == user && scope.is_none_or(|scope| scope == s)));
    }

    pub fn set_and_clear(&mut self, user: usize, set: Flags, clear: Flags) {
        let may_clear = |owner: Option<usize>| owner.is_none() || owner == Some(user);
        self.flags.retain(|(owner, flag)| !(may_clear(*owner) && listed(clear).contains(flag)));
        self.flags.extend(listed(set).into_iter().map(|flag| (Some(user), flag)));
    }

    pub fn go_away(&mut self, user: usize) {
        self.disable(user, None);
        self.flags.iter_mut().for_each(|(owner, _)| *owner = owner.filter(|&owner| owner != user));
    }

    pub fn start_phase(&mut self) {
        self.users.retain(|(_, scope)| *scope != Scope::current());
        self.flags.retain(|(_, flag)| *flag != Flag::PhaseData);
        if !self.has(Flag::Data) {
            self.histograms.remove(&self.phase);
        }
        self.phase += 1;
        if self.has(Flag::Collection) {
            self.histograms.extend([GLOBAL, self.phase]);
        }
    }

    /// Frees every histogram that has no user, unless something forbids it.
    pub fn free(&mut self) {
        if self.has(Flag::Data) || self.has(Flag::Collection) || self.pending > 0 {
            return;
        }
        let used_as = |scope: Scope| self.users.iter().any(|(_, s)| *s == scope);
        let current = used_as(Scope::current()) || self.has(Flag::PhaseData);
        let global = used_as(Scope::global()) || current;
        self.histograms.retain(|&id| (id == GLOBAL && global) || (id == self.phase && current));
    }

    fn has(&self, flag: Flag) -> bool {
        self.flags.iter().any(|(_, set)| *set == flag)
    }
}
