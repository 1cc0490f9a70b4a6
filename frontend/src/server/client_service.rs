//! The service that commands and other tools use.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use futures_util::stream::{self, BoxStream, StreamExt};
use paradyn_api::pb::client_service_server::ClientService;
use paradyn_api::{PAGE_BYTES, Paged, WireError, pb, required};
use paradyn_archive::{Archive, Ledger};
use paradyn_datamgr::{DataManager, Pushed, RequestError};
use paradyn_model::user::{Flags, Scope, UserId};
use paradyn_model::{Nanos, Pair, Path, Unit};
use paradyn_query::Store;
use tokio::sync::{Notify, oneshot};
use tonic::{Request, Response, Status};

use super::codes::{internal, no_answer, refusal};
use super::hub::Hub;
use super::{read_many, watch};

/// How long readers wait for a tool's next value, unless it says otherwise.
const USUAL_LATENESS: Nanos = Nanos::from_millis(10_000);

type Reply<T> = Result<Response<T>, Status>;
type Pages<T> = BoxStream<'static, Result<T, Status>>;

/// The run that a service answers for.
pub struct Served {
    data: Data,
    /// Set once it listens.
    pub access: OnceLock<pb::Access>,
}

#[derive(Clone)]
enum Data {
    Live(Arc<Hub>),
    Saved { archive: Arc<Mutex<Archive>>, stop: Option<Arc<Notify>> },
}

impl Data {
    fn look<R>(&self, at: impl FnOnce(&dyn Store) -> R) -> R {
        match self {
            Self::Live(hub) => hub.with(|manager| at(manager)),
            Self::Saved { archive, .. } => {
                at(&*archive.lock().unwrap_or_else(PoisonError::into_inner))
            }
        }
    }

    fn read(&self, query: pb::Query) -> Result<pb::Answer, Status> {
        let query = query.try_into()?;
        Ok(self.look(|run| paradyn_query::read(run, &query)).map_err(no_answer)?.into())
    }
}

impl Served {
    pub fn running(hub: Arc<Hub>) -> Self {
        Self { data: Data::Live(hub), access: OnceLock::new() }
    }

    /// `stop` is woken by a client's Stop.
    pub fn saved(archive: Archive, stop: Option<Arc<Notify>>) -> Self {
        let data = Data::Saved { archive: Arc::new(Mutex::new(archive)), stop };
        Self { data, access: OnceLock::new() }
    }

    fn look<R>(&self, at: impl FnOnce(&dyn Store) -> R) -> R {
        self.data.look(at)
    }

    pub fn live(&self) -> Result<&Arc<Hub>, Status> {
        match &self.data {
            Data::Live(hub) => Ok(hub),
            Data::Saved { .. } => Err(Status::failed_precondition("an archive cannot be changed")),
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
    type GetStatusStream = Pages<pb::Status>;
    type ListMetricsStream = Pages<pb::ListMetricsResponse>;
    type SurveyStream = Pages<pb::Offer>;
    type ListResourcesStream = Pages<pb::Listing>;
    type ReadStream = Pages<pb::Answer>;
    type ReadManyStream = Pages<pb::ReadManyResponse>;
    type ReadTaskGraphStream = Pages<pb::TaskGraphPiece>;
    type GetDiagnosisStream = Pages<pb::Diagnosis>;
    type SaveStream = Pages<pb::SaveResponse>;
    type WatchStream = Pages<pb::Notice>;

    async fn get_status(&self, _: Request<pb::GetStatusRequest>) -> Reply<Pages<pb::Status>> {
        paged(self.look(|run| run.status()))
    }

    async fn get_access(&self, _: Request<pb::GetAccessRequest>) -> Reply<pb::Access> {
        reply(self.access.get().cloned().unwrap_or_default())
    }

    async fn list_metrics(
        &self,
        _: Request<pb::ListMetricsRequest>,
    ) -> Reply<Pages<pb::ListMetricsResponse>> {
        let metrics = self.look(|run| run.catalog().iter().cloned().map(Into::into).collect());
        paged(pb::ListMetricsResponse { metrics })
    }

    async fn survey(&self, request: Request<pb::SurveyRequest>) -> Reply<Pages<pb::Offer>> {
        paged(super::survey::ask(self.live()?, &request.get_ref().host).await?)
    }

    async fn list_resources(
        &self,
        request: Request<pb::ListResourcesRequest>,
    ) -> Reply<Pages<pb::Listing>> {
        let pb::ListResourcesRequest { path, levels, limit } = request.into_inner();
        let path = (!path.is_empty()).then(|| path.parse::<Path>()).transpose();
        let path = path.map_err(WireError::from)?;
        let (levels, limit) =
            (levels as usize, if limit == 0 { usize::MAX } else { limit as usize });
        let listing =
            self.look(|run| paradyn_query::list(run.resources(), path.as_ref(), levels, limit));
        paged(listing.map_err(no_answer)?)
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

    async fn read(&self, request: Request<pb::Query>) -> Reply<Pages<pb::Answer>> {
        paged(self.data.read(request.into_inner())?)
    }

    async fn read_many(
        &self,
        request: Request<pb::ReadManyRequest>,
    ) -> Reply<Self::ReadManyStream> {
        let (data, queries) = (self.data.clone(), request.into_inner().queries);
        let messages = read_many::messages(queries, move |query| data.read(query));
        reply(stream::iter(messages).map(Ok).boxed())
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
        let rest = kept.into_iter().flat_map(|(collection, records)| {
            let pages = pb::TaskGraphRecords::from(Arc::unwrap_or_clone(records)).pages();
            pages.into_iter().map(move |page| pb::TaskGraphPiece {
                records: Some(page),
                collection: collection.0,
                ..Default::default()
            })
        });
        reply(stream::iter(first.pages().into_iter().chain(rest).map(Ok)).boxed())
    }

    async fn get_diagnosis(
        &self,
        _: Request<pb::GetDiagnosisRequest>,
    ) -> Reply<Pages<pb::Diagnosis>> {
        let none = || Status::not_found("there is no diagnosis: the run has no consultant");
        paged(Arc::unwrap_or_clone(self.look(|run| run.diagnosis().cloned()).ok_or_else(none)?))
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
        let pieces = (0..bytes.len()).step_by(PAGE_BYTES).map(move |start| {
            let data = bytes[start..bytes.len().min(start + PAGE_BYTES)].to_vec();
            Ok(pb::SaveResponse { data })
        });
        reply(stream::iter(pieces).boxed())
    }

    async fn watch(&self, request: Request<pb::WatchRequest>) -> Reply<Self::WatchStream> {
        reply(match self.live() {
            Ok(hub) => watch::live(hub, request.into_inner())?,
            Err(_) => self.look(|run| watch::saved(run, request.into_inner()))?,
        })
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

    async fn announce(&self, request: Request<pb::AnnounceRequest>) -> Reply<pb::AnnounceResponse> {
        let pb::AnnounceRequest { user, mut metric, lateness } = request.into_inner();
        if let Some(metric) = &mut metric {
            if metric.operator == pb::Operator::Unspecified as i32 {
                metric.set_operator(pb::Operator::Sum);
            }
            if metric.unit.is_empty() && metric.style() == pb::Style::Counter {
                metric.unit = Unit::Events.into();
            }
        }
        let lateness = if lateness == 0 { USUAL_LATENESS } else { Nanos(lateness) };
        let metric = required(metric, "metric")?;
        let metric = self.change(|manager| manager.announce(UserId(user), metric, lateness))?;
        reply(pb::AnnounceResponse { metric: Some(metric.into()), now: self.live()?.now().0 })
    }

    async fn push(&self, request: Request<pb::PushRequest>) -> Reply<pb::PushResponse> {
        let pb::PushRequest { user, values } = request.into_inner();
        let pushed = |pb::Value { metric, value, start, end }| Pushed {
            metric,
            value,
            start: start.map(Nanos),
            end: end.map(Nanos),
        };
        let values = Vec::from_iter(values.into_iter().map(pushed));
        let ignored = self.change(|manager| manager.push(UserId(user), &values))?;
        reply(pb::PushResponse { ignored: ignored as u32 })
    }

    async fn stop(&self, _: Request<pb::StopRequest>) -> Reply<pb::Run> {
        if let Data::Saved { stop: Some(stop), .. } = &self.data {
            stop.notify_one();
            return reply(self.look(|run| run.status().run));
        }
        let hub = self.live()?;
        let mut closed = hub.closed.subscribe();
        hub.stop.notify_one();
        let run = closed.wait_for(Option::is_some).await.map_err(internal)?.clone();
        reply(run.unwrap_or_default())
    }
}

fn paged<T: Paged + 'static>(message: impl Into<T>) -> Reply<Pages<T>> {
    reply(stream::iter(message.into().pages()).map(Ok).boxed())
}

fn reply<T>(message: impl Into<T>) -> Reply<T> {
    Ok(Response::new(message.into()))
}

fn flags(flags: Option<pb::Flags>) -> Flags {
    flags.unwrap_or_default().into()
}
