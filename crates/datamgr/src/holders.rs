//! Who holds an instance: subscriptions and flags.

use std::collections::{BTreeMap, BTreeSet};

use paradyn_model::user::{Flags, UserId};

/// A user, with the metric that they asked for. Holding `io_ops` for its own sake and as an input
/// of `io_bytes_per_op` are two holds, and ending one leaves the other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Holder {
    pub user: UserId,
    pub metric: String,
}

/// The three ways to subscribe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Global,
    Current,
    Trace,
}

/// The users and flags of one instance.
#[derive(Debug, Default)]
pub(crate) struct Holders {
    /// For each subscription, whether it has yet to be sent its first buckets.
    subscriptions: BTreeMap<(Role, Holder), bool>,
    flags: BTreeMap<Holder, Flags>,
    /// The flags of users who have gone away. Anyone may clear them.
    orphaned: Flags,
}

impl Holders {
    pub fn subscribe(&mut self, holder: Holder, role: Role) {
        self.subscriptions.entry((role, holder)).or_insert(true);
    }

    /// Ends one of `holder`'s subscriptions, or all of them.
    pub fn unsubscribe(&mut self, holder: &Holder, role: Option<Role>) {
        self.subscriptions.retain(|(r, h), _| h != holder || role.is_some_and(|role| role != *r));
    }

    pub fn change_flags(&mut self, holder: Holder, set: Flags, clear: Flags) {
        self.orphaned = self.orphaned.without(clear);
        let own = self.flags.remove(&holder).unwrap_or_default().without(clear).with(set);
        if own != Flags::NONE {
            self.flags.insert(holder, own);
        }
    }

    /// `user` has gone away. Their subscriptions end, and their flags outlive them.
    pub fn forget(&mut self, user: UserId) {
        self.subscriptions.retain(|(_, holder), _| holder.user != user);
        for (_, flags) in self.flags.extract_if(.., |holder, _| holder.user == user) {
            self.orphaned = self.orphaned.with(flags);
        }
    }

    /// A phase has ended, and with it everything that was held for that phase.
    pub fn end_phase(&mut self) {
        self.subscriptions.retain(|(role, _), _| *role != Role::Current);
        for flags in self.flags.values_mut().chain([&mut self.orphaned]) {
            *flags = flags.without(Flags::PHASE_DATA);
        }
        self.flags.retain(|_, flags| *flags != Flags::NONE);
    }

    /// The flags that anyone has set.
    pub fn flags(&self) -> Flags {
        self.flags.values().fold(self.orphaned, |all, &flags| all.with(flags))
    }

    /// Whether there is anything that `holder` could end or clear.
    pub fn knows(&self, holder: &Holder) -> bool {
        self.flags.contains_key(holder)
            || self.orphaned != Flags::NONE
            || self.subscriptions.keys().any(|(_, other)| other == holder)
    }

    pub fn any(&self, role: Role) -> bool {
        self.users_in(role).next().is_some()
    }

    /// The users in `role`, each once.
    pub fn users_in(&self, role: Role) -> impl Iterator<Item = UserId> {
        let mut previous = None;
        let holders = self.subscriptions.keys().filter(move |(r, _)| *r == role);
        holders.map(|(_, holder)| holder.user).filter(move |&u| previous.replace(u) != Some(u))
    }

    /// The role of each of `user`'s subscriptions, and the metric that it asks for.
    pub fn of(&self, user: UserId) -> impl Iterator<Item = (Role, &str)> {
        let own = self.subscriptions.keys().filter(move |(_, holder)| holder.user == user);
        own.map(|(role, holder)| (*role, holder.metric.as_str()))
    }

    /// The metrics that it is held for, some more than once.
    pub fn metrics(&self) -> impl Iterator<Item = &str> {
        let subscribed = self.subscriptions.keys().map(|(_, holder)| holder);
        subscribed.chain(self.flags.keys()).map(|holder| holder.metric.as_str())
    }

    /// The user of each subscription.
    pub fn users(&self) -> impl Iterator<Item = UserId> {
        self.subscriptions.keys().map(|(_, holder)| holder.user)
    }

    /// How many users subscribe in any way.
    pub fn user_count(&self) -> usize {
        self.users().collect::<BTreeSet<_>>().len()
    }

    /// Treats the subscriptions in `role` as new.
    pub fn start_over(&mut self, role: Role) {
        self.subscriptions.iter_mut().for_each(|((r, _), is_new)| *is_new |= *r == role);
    }

    /// Every subscription, with whether this is the first time that it is asked for.
    pub fn visit(&mut self) -> impl Iterator<Item = (Role, &Holder, bool)> {
        let all = self.subscriptions.iter_mut();
        all.map(|((role, holder), is_new)| (*role, holder, std::mem::take(is_new)))
    }
}
