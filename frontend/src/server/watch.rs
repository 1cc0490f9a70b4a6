//! The Watch stream: a user's coming, going and coming back.

use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt};
use paradyn_api::pb::{self, notice::Body};
use paradyn_api::required;
use paradyn_datamgr::{DataManager, RequestError};
use paradyn_model::answer::{Answer, Query};
use paradyn_model::user::{Flags, Notice, Scope, UserId};
use paradyn_model::{Pair, PhaseId};
use paradyn_query::{QueryError, Store};
use tonic::Status;

use super::codes::{internal, no_answer, refusal};
use super::hub::Hub;
use super::subscriber::{Next, Queued, Reader, Subscriber};

const MOST_USERS: usize = 4096;
const LONGEST_LINGER: Duration = Duration::from_secs(3600);

pub type Notices = BoxStream<'static, Result<pb::Notice, Status>>;

/// Admits a user, or takes one back.
pub fn live(hub: &Arc<Hub>, request: pb::WatchRequest) -> Result<Notices, Status> {
    let linger = Duration::from_nanos(request.linger);
    if linger > LONGEST_LINGER {
        return Err(Status::invalid_argument("`linger` is at most an hour, in nanoseconds"));
    }
    let wanted = subscriptions(request.subscriptions)?;
    let (user, subscriber, reader) = hub.with(|manager| match request.resume.as_str() {
        "" => admit(hub, manager),
        key => take_back(hub, manager, key),
    })?;
    // A new user whose request is refused has no key to come back with.
    let at_first = if request.resume.is_empty() { Duration::ZERO } else { linger };
    let mut presence = Presence { hub: hub.clone(), user, subscriber, reader, linger: at_first };
    for (pair, scope) in &wanted {
        hub.with(|manager| manager.enable(user, pair, scope, Flags::NONE)).map_err(refusal)?;
    }
    presence.linger = linger;

    let first = welcome(user, presence.subscriber.key.clone());
    let rest = stream::unfold(Some(presence), async |presence| {
        let presence = presence?;
        Some(match presence.next().await? {
            Ok(notice) => (notice.pages().into_iter().map(Ok).collect(), Some(presence)),
            Err(replaced) => (vec![Err(replaced)], None),
        })
    });
    Ok(stream::iter([Ok(first)]).chain(rest.flat_map(stream::iter)).boxed())
}

/// What a subscriber has in the end, of a run that is over.
pub fn saved(run: &dyn Store, request: pb::WatchRequest) -> Result<Notices, Status> {
    let mut histograms = Vec::new();
    for (pair, scope) in subscriptions(request.subscriptions)? {
        let Scope::Phase(phase) = scope else {
            return Err(Status::failed_precondition("an archive holds no trace records"));
        };
        histograms.push(all_buckets(run, pair, phase).map_err(no_answer)?);
    }
    if histograms.is_empty() {
        return Err(Status::failed_precondition("an archive has no users: name `subscriptions`"));
    }
    let notices = news(run).chain(histograms).flat_map(|notice| pb::Notice::from(notice).pages());
    let all =
        Vec::from_iter([welcome(UserId::COMMAND_LINE, String::new())].into_iter().chain(notices));
    Ok(stream::iter(all).map(Ok).boxed())
}

fn subscriptions(all: Vec<pb::Subscription>) -> Result<Vec<(Pair, Scope)>, Status> {
    let one = |pb::Subscription { pair, scope }| {
        Ok((required(pair, "pair")?, scope.map_or_else(Scope::global, Scope::from)))
    };
    all.into_iter().map(one).collect()
}

fn welcome(user: UserId, resume: String) -> pb::Notice {
    pb::Notice { body: Some(Body::Welcome(pb::User { user: user.0, resume })), continued: false }
}

type Admitted = Result<(UserId, Arc<Subscriber>, Reader), Status>;

fn admit(hub: &Hub, manager: &mut DataManager) -> Admitted {
    if manager.phases().current().end.is_some() {
        return Err(refusal(RequestError::Ended));
    }
    if hub.subscribers.len() >= MOST_USERS {
        return Err(Status::resource_exhausted(format!("a run has at most {MOST_USERS} users")));
    }
    let subscriber = Arc::new(Subscriber::new(crate::http::new_token().map_err(internal)?.0));
    let (user, reader) = (manager.add_user(), subscriber.new_reader());
    hub.subscribers.insert(user, subscriber.clone());
    Ok((user, subscriber, reader))
}

fn take_back(hub: &Hub, manager: &DataManager, key: &str) -> Admitted {
    let found = hub.subscribers.iter().find(|it| it.value().key == key);
    let (user, subscriber) = found.map(|it| (*it.key(), it.value().clone())).ok_or_else(|| {
        Status::not_found("that user's `linger` is over, or it was another run's: watch afresh")
    })?;
    let reader = subscriber.new_reader();
    subscriber.start_over(present(manager, user));
    Ok((user, subscriber, reader))
}

/// All that `user` would know by now, had they missed nothing.
fn present(manager: &DataManager, user: UserId) -> Vec<Notice> {
    let buckets = |(pair, phase): (Pair, PhaseId)| {
        all_buckets(manager, pair, manager.phases().get(phase)?.name.clone()).ok()
    };
    news(manager).chain(manager.subscriptions_of(user).into_iter().filter_map(buckets)).collect()
}

/// What every user is told.
fn news(run: &dyn Store) -> impl Iterator<Item = Notice> + use<> {
    let diagnosis = run.diagnosis().cloned().map(Notice::Diagnosis);
    [Notice::Phase(run.phases().current().clone())].into_iter().chain(diagnosis)
}

fn all_buckets(run: &dyn Store, pair: Pair, phase: String) -> Result<Notice, QueryError> {
    let query = Query { phase, limit: 0, ..Query::global(pair) };
    let Answer { pair, phase, series, .. } = paradyn_query::read(run, &query)?;
    Ok(Notice::Buckets { pair, phase: phase.id, first: 0, series })
}

/// Dropped when a user's stream closes, for whatever reason.
struct Presence {
    hub: Arc<Hub>,
    user: UserId,
    subscriber: Arc<Subscriber>,
    reader: Reader,
    linger: Duration,
}

impl Presence {
    async fn next(&self) -> Option<Result<pb::Notice, Status>> {
        loop {
            match self.subscriber.next(self.reader).await {
                Next::Notice(queued) => return Some(Ok(on_the_wire(*queued))),
                // Under the manager's lock, so that no notice falls between the two.
                Next::Gap => self.hub.with(|it| self.subscriber.start_over(present(it, self.user))),
                Next::Replaced => {
                    return Some(Err(Status::aborted("another stream has resumed this user")));
                }
                Next::End => return None,
            }
        }
    }
}

fn on_the_wire(Queued { notice, traced, .. }: Queued) -> pb::Notice {
    let mut notice = pb::Notice::from(notice);
    if let Some(Body::Trace(trace)) = &mut notice.body {
        trace.first = traced;
    }
    notice
}

impl Drop for Presence {
    fn drop(&mut self) {
        let Self { user, reader, linger, .. } = *self;
        let hub = self.hub.clone();
        let leave = move || {
            hub.with(|manager| {
                if hub.subscribers.remove_if(&user, |_, it| it.is_read_by(reader)).is_some() {
                    manager.remove_user(user);
                }
            });
        };
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) if !linger.is_zero() => drop(runtime.spawn(async move {
                tokio::time::sleep(linger).await;
                leave();
            })),
            _ => leave(),
        }
    }
}
