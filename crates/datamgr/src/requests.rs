//! What users ask for: enable, disable and flags.

use paradyn_model::suggest::{self, Suggestions};
use paradyn_model::user::{Enabled, Flags, Scope, UserId};
use paradyn_model::{MetricError, Nanos, Pair, PhaseError, PhaseId, TunableError};

use crate::holders::{Holder, Holders, Role};
use crate::instance::Instance;
use crate::{DataManager, Effect, Ticket, ToolError};

const MAX_INSTANCES: usize = 100_000;
/// How long an enable waits for a silent daemon: two of the longest ticks.
const ENABLE_PATIENCE: Nanos = Nanos::from_millis(2000);

/// A request that changed nothing.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum RequestError {
    #[error(transparent)]
    Metric(#[from] MetricError),
    #[error(transparent)]
    Phase(#[from] PhaseError),
    #[error(transparent)]
    Tunable(#[from] TunableError),
    #[error(transparent)]
    Tool(#[from] ToolError),
    #[error("`{pair}` is not enabled.{nearest} `paradyn-fe status` lists what is")]
    NotEnabled { pair: Pair, nearest: Suggestions },
    #[error("there is no user {}: a user lasts only as long as its Watch stream", .0.0)]
    UnknownUser(UserId),
    #[error("a run holds at most {MAX_INSTANCES} instances: disable some with `--discard`")]
    TooManyInstances,
    #[error("the run has ended")]
    Ended,
}

/// An enable that waits for the daemons' answer.
#[derive(Debug)]
pub(crate) struct PendingEnable {
    ticket: Ticket,
    request: Request,
    deadline: Nanos,
}

/// A user and a pair that both make sense.
#[derive(Debug)]
struct Request {
    holder: Holder,
    pair: Pair,
    /// The instances that the pair needs: its own, or those of a derived metric's inputs.
    collected: Vec<Pair>,
}

impl DataManager {
    /// Admits a user who gets notices.
    pub fn add_user(&mut self) -> UserId {
        self.last_id += 1;
        self.watchers.insert(UserId(self.last_id));
        UserId(self.last_id)
    }

    /// A user has gone away. Their subscriptions end, and their flags stay.
    pub fn remove_user(&mut self, user: UserId) {
        if self.watchers.remove(&user) {
            self.traced.remove(&user);
            self.end_feeds(user);
            self.change_all(|instance, _| instance.holders.forget(user));
        }
    }

    /// Subscribes `user` to `pair` and sets `flags`. An [`Effect::Enabled`] with the returned ticket
    /// follows when the daemons have answered.
    pub fn enable(
        &mut self,
        user: UserId,
        pair: &Pair,
        scope: &Scope,
        flags: Flags,
    ) -> Result<Ticket, RequestError> {
        let (request, role) = (self.request(user, pair)?, self.role(scope)?);
        let new = request.collected.iter().filter(|pair| self.instances.get(pair).is_none());
        if self.instances.len() + new.count() > MAX_INSTANCES {
            return Err(RequestError::TooManyInstances);
        }
        request.collected.iter().try_for_each(|pair| self.catalog.learn(&pair.metric))?;
        for pair in &request.collected {
            self.instances.create(pair, &*self.catalog.find(&pair.metric)?);
            let is_pushed = self.is_pushed(&pair.metric);
            self.change(pair, |instance, _| {
                instance.is_pushed = is_pushed;
                instance.holders.subscribe(request.holder.clone(), role);
                instance.holders.change_flags(request.holder.clone(), flags, Flags::NONE);
                instance.pending_enables += 1;
            });
        }
        self.last_id += 1;
        let (ticket, deadline) = (Ticket(self.last_id), self.timeline.now + ENABLE_PATIENCE);
        self.answer_or_keep(PendingEnable { ticket, request, deadline });
        Ok(ticket)
    }

    /// Clears flags, and ends one of `user`'s subscriptions to `pair`, or all of them.
    pub fn disable(
        &mut self,
        user: UserId,
        pair: &Pair,
        scope: Option<&Scope>,
        clear: Flags,
    ) -> Result<(), RequestError> {
        let role = scope.map(|scope| self.role(scope)).transpose()?;
        self.change_holders(user, pair, |holders, holder| {
            holders.change_flags(holder.clone(), Flags::NONE, clear);
            holders.unsubscribe(holder, role);
        })
    }

    /// Clears and then sets flags on an instance that exists. A user can clear their own flags, and
    /// those of users who have gone away.
    pub fn set_flags(
        &mut self,
        user: UserId,
        pair: &Pair,
        set: Flags,
        clear: Flags,
    ) -> Result<(), RequestError> {
        self.change_holders(user, pair, |holders, holder| {
            holders.change_flags(holder.clone(), set, clear);
        })
    }

    /// Answers the enables that no daemon keeps waiting.
    pub(crate) fn answer_enables(&mut self) {
        for pending in std::mem::take(&mut self.pending) {
            self.answer_or_keep(pending);
        }
    }

    fn answer_or_keep(&mut self, pending: PendingEnable) {
        let Request { pair, collected, .. } = &pending.request;
        let instances = || collected.iter().filter_map(|pair| self.instances.get(pair));
        let awaited = instances().flat_map(Instance::awaited).any(|d| self.daemons.is_connected(d));
        if awaited && self.timeline.now < pending.deadline {
            self.pending.push(pending);
            return;
        }
        let unavailable = instances().find_map(|instance| instance.unavailable.clone());
        let has_daemon = self.daemons.in_the_job().any(|(_, is_connected)| is_connected);
        let waiting = if has_daemon || instances().all(|instance| instance.is_pushed) {
            paradyn_query::absent_resource(self, &pair.focus)
        } else {
            Some("No daemon is connected; the pair waits for one.".to_owned())
        };
        let enabled = Enabled { pair: pair.clone(), unavailable, waiting };
        self.effects.push(Effect::Enabled(pending.ticket, enabled));
        for pair in collected {
            self.change(pair, |instance, _| instance.pending_enables -= 1);
        }
    }

    fn change_holders(
        &mut self,
        user: UserId,
        pair: &Pair,
        change: impl Fn(&mut Holders, &Holder),
    ) -> Result<(), RequestError> {
        let Request { holder, pair, collected } = self.request(user, pair)?;
        // A derived pair exists only for those who enabled it, whoever else holds its inputs.
        let exists = |input: &Pair| {
            self.instances.get(input).is_some_and(|i| *input == pair || i.holders.knows(&holder))
        };
        if !collected.iter().all(exists) {
            let enabled = self.instances.pairs_of(&pair.metric).into_iter().map(Pair::to_string);
            let nearest = suggest::nearest(&pair.to_string(), enabled);
            return Err(RequestError::NotEnabled { pair, nearest });
        }
        for pair in &collected {
            self.change(pair, |instance, _| change(&mut instance.holders, &holder));
        }
        Ok(())
    }

    pub(crate) fn check_user(&self, user: UserId) -> Result<(), RequestError> {
        self.check_running()?;
        if user != UserId::COMMAND_LINE && !self.watchers.contains(&user) {
            return Err(RequestError::UnknownUser(user));
        }
        Ok(())
    }

    fn request(&self, user: UserId, pair: &Pair) -> Result<Request, RequestError> {
        self.check_user(user)?;
        let (_, pair) = self.catalog.check(pair)?;
        let collected = self.catalog.collected_for(&pair);
        for input in &collected {
            self.catalog.check(input)?;
        }
        Ok(Request { holder: Holder { user, metric: pair.metric.clone() }, pair, collected })
    }

    fn role(&self, scope: &Scope) -> Result<Role, PhaseError> {
        let Scope::Phase(name) = scope else { return Ok(Role::Trace) };
        match self.timeline.phases.find(name)? {
            phase if phase.id == PhaseId::GLOBAL => Ok(Role::Global),
            phase if phase.end.is_none() => Ok(Role::Current),
            phase => Err(PhaseError::Finished(phase.name.clone())),
        }
    }
}
