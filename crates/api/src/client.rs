//! The client service, in the model's terms.

use std::collections::{BTreeMap, VecDeque};

use paradyn_model::answer::{Answer, Listing, Query, TaskGraphs};
use paradyn_model::batch::Offer;
use paradyn_model::diagnosis::Diagnosis;
use paradyn_model::status::{Run, Status};
use paradyn_model::task_graph::{Records, Summary};
use paradyn_model::user::{Enabled, Flags, Notice, Scope, UserId};
use paradyn_model::{Focus, Metric, Pair, Path, Phase, Tunables};
use tokio_stream::{Stream, StreamExt};
use tonic::{Code, Response, Streaming};

use crate::pages::join;
use crate::pb::client_service_client::ClientServiceClient;
use crate::pb::outcome::Result as Said;
use crate::wire::try_each;
use crate::{Connection, WireError, pb};

/// A call that failed.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// The data that was asked for does not exist.
    #[error("{0}")]
    NotCollected(String),
    /// The front end turned the request down.
    #[error("{0}")]
    Refused(String),
    /// The connection broke.
    #[error("the front end has gone away. Read its archive with `--from FILE`")]
    Gone,
    /// The answer makes no sense to this build.
    #[error("cannot understand the front end: {0}")]
    Wire(#[from] WireError),
}

impl From<tonic::Status> for ClientError {
    fn from(status: tonic::Status) -> Self {
        match status.code() {
            Code::NotFound => Self::NotCollected(status.message().to_owned()),
            Code::Unavailable | Code::Unknown | Code::Cancelled => Self::Gone,
            _ => Self::Refused(status.message().to_owned()),
        }
    }
}

type Result<T> = std::result::Result<T, ClientError>;

/// A connection to a front end. Clones share it.
#[derive(Clone, Debug)]
pub struct Client {
    channel: Connection,
    user: UserId,
}

/// The notices of one user, who exists for as long as this does, or lingers.
#[derive(Debug)]
pub struct Watch {
    pages: Streaming<pb::Notice>,
    /// The pages so far of a notice that is continued.
    begun: Option<pb::Notice>,
    resume: String,
}

impl Watch {
    /// The next notice; `None` once the run has ended. Nothing is lost if this is cancelled.
    pub async fn next(&mut self) -> Result<Option<Notice>> {
        while let Some(page) = self.pages.message().await? {
            let (is_continued, notice) = (page.continued, join(self.begun.take(), page));
            if !is_continued {
                return Ok(Some(notice.try_into()?));
            }
            self.begun = Some(notice);
        }
        Ok(None)
    }

    /// What a [`pb::WatchRequest`] takes to go on as this user.
    pub fn resume(&self) -> &str {
        &self.resume
    }
}

/// The answers to several queries, in their order.
#[derive(Debug)]
pub struct Answers {
    messages: Streaming<pb::ReadManyResponse>,
    waiting: VecDeque<pb::Outcome>,
    /// The query whose answer is next.
    index: u32,
}

impl Answers {
    /// Call it once for each query. `None` if its data was not collected.
    pub async fn next(&mut self) -> Result<Option<Answer>> {
        let (mut answer, mut is_absent) = (None, false);
        while let Some(pb::Outcome { result, .. }) = self.next_page().await? {
            match result.ok_or(WireError::Missing("result"))? {
                Said::Answer(page) => answer = Some(join(answer, page)),
                Said::Failure(it) if Code::from(it.code) == Code::NotFound => is_absent = true,
                Said::Failure(it) => return Err(ClientError::Refused(it.message)),
            }
        }
        self.index += 1;
        if answer.is_none() && !is_absent {
            return Err(WireError::Missing("outcome").into());
        }
        Ok(answer.map(Answer::try_from).transpose()?)
    }

    async fn next_page(&mut self) -> Result<Option<pb::Outcome>> {
        while self.waiting.is_empty()
            && let Some(message) = self.messages.message().await?
        {
            self.waiting = message.outcomes.into();
        }
        let is_next = self.waiting.front().is_some_and(|outcome| outcome.index == self.index);
        Ok(if is_next { self.waiting.pop_front() } else { None })
    }
}

/// The message that an answer's pages make.
async fn whole<M: prost::Message>(answer: Response<Streaming<M>>) -> Result<M> {
    let (mut pages, mut whole) = (answer.into_inner(), None);
    while let Some(page) = pages.message().await? {
        whole = Some(join(whole, page));
    }
    Ok(whole.ok_or(WireError::Missing("page"))?)
}

impl Client {
    /// A client that acts as the command line's user.
    pub fn new(channel: Connection) -> Self {
        Self { channel, user: UserId::COMMAND_LINE }
    }

    fn stub(&self) -> ClientServiceClient<Connection> {
        ClientServiceClient::new(self.channel.clone()).max_decoding_message_size(usize::MAX)
    }

    /// Becomes a user of its own. Returns a client that acts as that user, and its notices.
    pub async fn watch(&self) -> Result<(Self, Watch)> {
        self.watch_with(pb::WatchRequest::default()).await
    }

    /// The same with subscriptions from the start, or to linger or resume.
    pub async fn watch_with(&self, request: pb::WatchRequest) -> Result<(Self, Watch)> {
        let mut pages = self.stub().watch(request).await?.into_inner();
        match pages.message().await?.and_then(|notice| notice.body) {
            Some(pb::notice::Body::Welcome(pb::User { user, resume })) => Ok((
                Self { user: UserId(user), ..self.clone() },
                Watch { pages, begun: None, resume },
            )),
            _ => Err(WireError::Missing("user").into()),
        }
    }

    /// Where the front end can be reached.
    pub async fn access(&self) -> Result<pb::Access> {
        Ok(self.stub().get_access(pb::GetAccessRequest {}).await?.into_inner())
    }

    /// The run, its daemons and its instances.
    pub async fn status(&self) -> Result<Status> {
        Ok(whole(self.stub().get_status(pb::GetStatusRequest {}).await?).await?.try_into()?)
    }

    /// Every metric, developer metrics included.
    pub async fn metrics(&self) -> Result<Vec<Metric>> {
        let list = self.stub().list_metrics(pb::ListMetricsRequest {}).await?;
        Ok(try_each(whole(list).await?.metrics)?)
    }

    /// What the daemon on `host`, or with "" any one, can give beyond the standard metrics.
    pub async fn survey(&self, host: &str) -> Result<Offer> {
        let request = pb::SurveyRequest { host: host.to_owned() };
        Ok(whole(self.stub().survey(request).await?).await?.try_into()?)
    }

    /// The resources that match `path`, or the roots, and what lies up to `levels` below them.
    /// A `limit` of 0 is none.
    pub async fn resources(&self, path: Option<&Path>, levels: u32, limit: u32) -> Result<Listing> {
        let path = path.map(Path::to_string).unwrap_or_default();
        let request = pb::ListResourcesRequest { path, levels, limit };
        Ok(whole(self.stub().list_resources(request).await?).await?.try_into()?)
    }

    /// The global phase, then the named ones in order.
    pub async fn phases(&self) -> Result<Vec<Phase>> {
        let list = self.stub().list_phases(pb::ListPhasesRequest {}).await?;
        Ok(list.into_inner().phases.into_iter().map(Phase::from).collect())
    }

    /// The value of every tunable.
    pub async fn tunables(&self) -> Result<Tunables> {
        Ok(self.stub().get_tunables(pb::GetTunablesRequest {}).await?.into_inner().into())
    }

    /// One pair's data in one phase.
    pub async fn read(&self, query: Query) -> Result<Answer> {
        Ok(whole(self.stub().read(pb::Query::from(query)).await?).await?.try_into()?)
    }

    /// The answer to each of `queries`, in one call; `None` for one whose data was not collected.
    pub async fn read_all(&self, queries: Vec<Query>) -> Result<Vec<Option<Answer>>> {
        let (count, mut answers) = (queries.len(), self.read_each(queries).await?);
        let mut all = Vec::with_capacity(count);
        for _ in 0..count {
            all.push(answers.next().await?);
        }
        Ok(all)
    }

    /// The same one at a time, for answers that are too large to hold together.
    pub async fn read_each(&self, queries: Vec<Query>) -> Result<Answers> {
        let request =
            pb::ReadManyRequest { queries: queries.into_iter().map(Into::into).collect() };
        let messages = self.stub().read_many(request).await?.into_inner();
        Ok(Answers { messages, waiting: VecDeque::new(), index: 0 })
    }

    /// What `task_graph` on `focus` has collected, with or without the kept nodes and edges.
    pub async fn task_graphs(&self, focus: &Focus, with_records: bool) -> Result<TaskGraphs> {
        let request = pb::ReadTaskGraphRequest { focus: focus.to_string(), with_records };
        let mut pieces = self.stub().read_task_graph(request).await?.into_inner();
        let (mut graphs, mut kept) = (TaskGraphs::default(), BTreeMap::new());
        while let Some(piece) = pieces.message().await? {
            graphs.summaries.extend(try_each::<_, Summary>(piece.summaries)?);
            graphs.dropped_nodes += piece.dropped_nodes;
            if let Some(records) = piece.records.map(Records::try_from).transpose()? {
                let process = records.process.clone();
                let graph = kept.entry((piece.collection, process.clone()));
                graph.or_insert(Records { process, ..Records::default() }).append(records);
            }
        }
        Ok(TaskGraphs { records: kept.into_values().collect(), ..graphs })
    }

    /// The latest diagnosis, if a consultant has published one.
    pub async fn diagnosis(&self) -> Result<Option<Diagnosis>> {
        match self.stub().get_diagnosis(pb::GetDiagnosisRequest {}).await {
            Err(status) if status.code() == Code::NotFound => Ok(None),
            diagnosis => Ok(Some(whole(diagnosis?).await?.try_into()?)),
        }
    }

    /// Replaces the run's diagnosis.
    pub async fn publish(&self, diagnosis: Diagnosis) -> Result<()> {
        let request = pb::PublishRequest { user: self.user.0, diagnosis: Some(diagnosis.into()) };
        self.stub().publish(request).await?;
        Ok(())
    }

    /// The bytes of an archive of the run so far.
    pub async fn save(&self) -> Result<impl Stream<Item = Result<Vec<u8>>> + use<>> {
        let pieces = self.stub().save(pb::SaveRequest {}).await?.into_inner();
        Ok(pieces.map(|piece| Ok(piece?.data)))
    }

    /// Subscribes to `pair` and sets `flags`.
    pub async fn enable(&self, pair: Pair, scope: Scope, flags: Flags) -> Result<Enabled> {
        let request = pb::EnableRequest {
            user: self.user.0,
            pair: Some(pair.into()),
            scope: Some(scope.into()),
            flags: Some(flags.into()),
        };
        Ok(self.stub().enable(request).await?.into_inner().try_into()?)
    }

    /// Clears the flags in `clear`, then ends one subscription to `pair`, or all of them.
    pub async fn disable(&self, pair: Pair, scope: Option<Scope>, clear: Flags) -> Result<()> {
        let request = pb::DisableRequest {
            user: self.user.0,
            pair: Some(pair.into()),
            scope: scope.map(Into::into),
            clear: Some(clear.into()),
        };
        self.stub().disable(request).await?;
        Ok(())
    }

    /// Sets and clears flags on an instance that exists.
    pub async fn set_flags(&self, pair: Pair, set: Flags, clear: Flags) -> Result<()> {
        let request = pb::SetFlagsRequest {
            user: self.user.0,
            pair: Some(pair.into()),
            set: Some(set.into()),
            clear: Some(clear.into()),
        };
        self.stub().set_flags(request).await?;
        Ok(())
    }

    /// Ends the current phase and starts one called `name`.
    pub async fn start_phase(&self, name: &str) -> Result<Phase> {
        let request = pb::StartPhaseRequest { name: name.to_owned() };
        Ok(self.stub().start_phase(request).await?.into_inner().into())
    }

    /// Changes one tunable, and returns them all.
    pub async fn set_tunable(&self, name: &str, value: f64) -> Result<Tunables> {
        let request = pb::SetTunableRequest { name: name.to_owned(), value };
        Ok(self.stub().set_tunable(request).await?.into_inner().into())
    }

    /// Becomes a source of `metric`, which needs a name and a style.
    pub async fn announce(&self, metric: pb::Metric) -> Result<Metric> {
        let request = pb::AnnounceRequest { user: self.user.0, metric: Some(metric), lateness: 0 };
        Ok(crate::required(self.stub().announce(request).await?.into_inner().metric, "metric")?)
    }

    /// Sends values of announced metrics. Returns how many were of metrics that are disabled.
    pub async fn push(&self, values: Vec<pb::Value>) -> Result<u32> {
        let request = pb::PushRequest { user: self.user.0, values };
        Ok(self.stub().push(request).await?.into_inner().ignored)
    }

    /// Ends the measuring, and returns once the archive is closed. The program goes on.
    pub async fn stop(&self) -> Result<Run> {
        Ok(self.stub().stop(pb::StopRequest {}).await?.into_inner().into())
    }
}
