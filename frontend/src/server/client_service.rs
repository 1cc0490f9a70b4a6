//! The service that commands and other tools use.

use std::sync::{Arc, Mutex, PoisonError};

use futures_util::stream::{self, BoxStream, StreamExt};
use paradyn_api::pb::client_service_server::ClientService;
use paradyn_api::{WireError, pb, required};
use paradyn_archive::{Archive, Ledger};
use paradyn_datamgr::{DataManager, RequestError};
use paradyn_model::user::{Flags, Scope, UserId};
use paradyn_model::{Pair, Path, PhaseError};
use paradyn_query::{QueryError, Store};
use tokio::sync::oneshot;
use tonic::{Request, Response, Status};

use super::hub::Hub;
use super::subscriber::Subscriber;

/// Well under the 4 MiB that gRPC clients accept by default.
const PIECE_BYTES: usize = 1 << 20;

type Reply<T> = Result<Response<T>, Status>;

/// The run that a service answers for.
pub enum Served {
    Live(Arc<Hub>),
    Saved(Box<Mutex<Archive>>),
}

impl Served {
    fn look<R>(&self, at: impl FnOnce(&dyn Store) -> R) -> R {
        match self {
            Self::Live(hub) => hub.with(|manager| at(manager)),
            Self::Saved(archive) => at(&*archive.lock().unwrap_or_else(PoisonError::into_inner)),
        }
    }

    fn live(&self) -> Result<&Arc<Hub>, Status> {
        match self {
            Self::Live(hub) => Ok(hub),
            Self::Saved(_) => Err(Status::failed_precondition("an archive cannot be changed")),
        }
    }

    fn change<R>(
        &self,
        change: impl FnOnce(&mut DataManager) -> Result<R, RequestError>,
    ) -> Result<R, Status> {
        self.live()?.with(change).map_err(refusal)
    }
}

#[tonic::async_trait]
impl ClientService for Served {
    type ReadTaskGraphStream = BoxStream<'static, Result<pb::TaskGraphPiece, Status>>;
    type SaveStream = BoxStream<'static, Result<pb::SaveResponse, Status>>;
    type WatchStream = BoxStream<'static, Result<pb::Notice, Status>>;

    async fn get_status(&self, _: Request<pb::GetStatusRequest>) -> Reply<pb::Status> {
        reply(self.look(|run| run.status()))
    }

    async fn list_metrics(
        &self,
        _: Request<pb::ListMetricsRequest>,
    ) -> Reply<pb::ListMetricsResponse> {
        let metrics = self.look(|run| run.catalog().iter().cloned().map(Into::into).collect());
        reply(pb::ListMetricsResponse { metrics })
    }

    async fn survey(&self, request: Request<pb::SurveyRequest>) -> Reply<pb::Offer> {
        reply(super::survey::ask(self.live()?, &request.get_ref().host).await?)
    }

    async fn list_resources(
        &self,
        request: Request<pb::ListResourcesRequest>,
    ) -> Reply<pb::Listing> {
        let pb::ListResourcesRequest { path, levels, limit } = request.into_inner();
        let path = (!path.is_empty()).then(|| path.parse::<Path>()).transpose();
        let path = path.map_err(WireError::from)?;
        let (levels, limit) =
            (levels as usize, if limit == 0 { usize::MAX } else { limit as usize });
        let listing =
            self.look(|run| paradyn_query::list(run.resources(), path.as_ref(), levels, limit));
        reply(listing.map_err(no_answer)?)
    }

    async fn list_phases(
        &self,
        _: Request<pb::ListPhasesRequest>,
    ) -> Reply<pb::ListPhasesResponse> {
        let phases = self.look(|run| run.phases().all().iter().cloned().map(Into::into).collect());
        reply(pb::ListPhasesResponse { phases })
    }

    async fn get_tunables(&self, _: Request<pb::GetTunablesRequest>) -> Reply<pb::Tunables> {
        reply(self.look(|run| run.tunables().clone()))
    }

    async fn read(&self, request: Request<pb::Query>) -> Reply<pb::Answer> {
        let query = request.into_inner().try_into()?;
        reply(self.look(|run| paradyn_query::read(run, &query)).map_err(no_answer)?)
    }

    async fn read_task_graph(
        &self,
        request: Request<pb::ReadTaskGraphRequest>,
    ) -> Reply<Self::ReadTaskGraphStream> {
        let pb::ReadTaskGraphRequest { focus, with_records } = request.into_inner();
        let focus = focus.parse().map_err(WireError::from)?;
        let graphs = self.look(|run| paradyn_query::task_graphs(run, focus)).map_err(no_answer)?;
        let first = pb::TaskGraphPiece {
            summaries: graphs.summaries.values().cloned().map(Into::into).collect(),
            dropped_nodes: graphs.dropped_nodes(),
            ..Default::default()
        };
        let kept = if with_records { graphs.pieces.clone() } else { Vec::new() };
        let rest = kept.into_iter().map(|(collection, records)| pb::TaskGraphPiece {
            records: Some(Arc::unwrap_or_clone(records).into()),
            collection: collection.0,
            ..Default::default()
        });
        reply(stream::iter([first].into_iter().chain(rest).map(Ok)).boxed())
    }

    async fn get_diagnosis(&self, _: Request<pb::GetDiagnosisRequest>) -> Reply<pb::Diagnosis> {
        let none = || Status::not_found("there is no diagnosis: the run has no consultant");
        reply(Arc::unwrap_or_clone(self.look(|run| run.diagnosis().cloned()).ok_or_else(none)?))
    }

    async fn publish(&self, request: Request<pb::PublishRequest>) -> Reply<pb::PublishResponse> {
        let pb::PublishRequest { user, diagnosis } = request.into_inner();
        let diagnosis = required(diagnosis, "diagnosis")?;
        self.change(|manager| manager.diagnose(UserId(user), diagnosis))?;
        reply(pb::PublishResponse {})
    }

    async fn save(&self, _: Request<pb::SaveRequest>) -> Reply<Self::SaveStream> {
        let (all, _) = self.look(|run| Ledger::default().changes(run)).map_err(internal)?;
        let written = tokio::task::spawn_blocking(move || paradyn_archive::to_bytes(&all)).await;
        let bytes = written.map_err(internal)?.map_err(internal)?;
        let pieces = (0..bytes.len()).step_by(PIECE_BYTES).map(move |start| {
            let data = bytes[start..bytes.len().min(start + PIECE_BYTES)].to_vec();
            Ok(pb::SaveResponse { data })
        });
        reply(stream::iter(pieces).boxed())
    }

    async fn watch(&self, _: Request<pb::WatchRequest>) -> Reply<Self::WatchStream> {
        let hub = self.live()?.clone();
        let (subscriber, notices) = Subscriber::new();
        let user = hub.with(DataManager::add_user);
        hub.subscribers.insert(user, subscriber);
        let presence = Presence { hub, user };
        let first = pb::Notice { body: Some(pb::notice::Body::User(user.0)) };
        let all = stream::iter([first]).chain(notices.map(Into::into)).map(move |notice| {
            let _lasts_as_long_as_the_stream = &presence;
            Ok(notice)
        });
        reply(all.boxed())
    }

    async fn enable(&self, request: Request<pb::EnableRequest>) -> Reply<pb::EnableResponse> {
        let pb::EnableRequest { user, pair, scope, flags: set } = request.into_inner();
        let (pair, scope): (Pair, Scope) =
            (required(pair, "pair")?, scope.unwrap_or_default().into());
        let (hub, (answer, answered)) = (self.live()?, oneshot::channel());
        self.change(|manager| {
            hub.enables.insert(manager.enable(UserId(user), &pair, &scope, flags(set))?, answer);
            Ok(())
        })?;
        reply(answered.await.map_err(|_| refusal(RequestError::Ended))?)
    }

    async fn disable(&self, request: Request<pb::DisableRequest>) -> Reply<pb::DisableResponse> {
        let pb::DisableRequest { user, pair, scope, clear } = request.into_inner();
        let (pair, scope) = (required(pair, "pair")?, scope.map(Scope::from));
        self.change(|manager| manager.disable(UserId(user), &pair, scope.as_ref(), flags(clear)))?;
        reply(pb::DisableResponse {})
    }

    async fn set_flags(
        &self,
        request: Request<pb::SetFlagsRequest>,
    ) -> Reply<pb::SetFlagsResponse> {
        let pb::SetFlagsRequest { user, pair, set, clear } = request.into_inner();
        let pair = required(pair, "pair")?;
        self.change(|manager| manager.set_flags(UserId(user), &pair, flags(set), flags(clear)))?;
        reply(pb::SetFlagsResponse {})
    }

    async fn start_phase(&self, request: Request<pb::StartPhaseRequest>) -> Reply<pb::Phase> {
        reply(self.change(|manager| manager.start_phase(&request.get_ref().name))?)
    }

    async fn set_tunable(&self, request: Request<pb::SetTunableRequest>) -> Reply<pb::Tunables> {
        let pb::SetTunableRequest { name, value } = request.into_inner();
        self.change(|manager| manager.set_tunable(&name, value))?;
        reply(self.look(|run| run.tunables().clone()))
    }

    async fn stop(&self, _: Request<pb::StopRequest>) -> Reply<pb::Run> {
        let hub = self.live()?;
        let mut closed = hub.closed.subscribe();
        hub.stop.notify_one();
        let run = closed.wait_for(Option::is_some).await.map_err(internal)?.clone();
        reply(run.unwrap_or_default())
    }
}

/// Dropped when a user's stream closes, for whatever reason.
struct Presence {
    hub: Arc<Hub>,
    user: UserId,
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.hub.subscribers.remove(&self.user);
        self.hub.with(|manager| manager.remove_user(self.user));
    }
}

fn reply<T>(message: impl Into<T>) -> Reply<T> {
    Ok(Response::new(message.into()))
}

fn flags(flags: Option<pb::Flags>) -> Flags {
    flags.unwrap_or_default().into()
}

fn internal(error: impl std::fmt::Display) -> Status {
    Status::internal(error.to_string())
}

pub fn refusal(error: RequestError) -> Status {
    use RequestError::{Ended, NotEnabled, Phase, TooManyInstances, UnknownUser};
    let message = error.to_string();
    match error {
        NotEnabled { .. } => Status::not_found(message),
        Ended | UnknownUser(_) | Phase(PhaseError::Finished(_)) => {
            Status::failed_precondition(message)
        }
        TooManyInstances | Phase(PhaseError::TooMany) => Status::resource_exhausted(message),
        _ => Status::invalid_argument(message),
    }
}

fn no_answer(error: QueryError) -> Status {
    let message = error.to_string();
    match error {
        QueryError::Metric(_) | QueryError::Phase(_) => Status::invalid_argument(message),
        QueryError::NotCollected { .. } | QueryError::NoResource { .. } => {
            Status::not_found(message)
        }
        QueryError::Store(_) => Status::data_loss(message),
    }
}
