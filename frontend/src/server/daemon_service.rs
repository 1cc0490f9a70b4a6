//! The service that daemons dial.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream, StreamExt};
use paradyn_api::pb::daemon_service_server::DaemonService;
use paradyn_api::pb::{self, daemon_message, front_end_message::Body};
use paradyn_api::{PROTOCOL, WireError};
use paradyn_datamgr::DaemonId;
use paradyn_model::batch::Batch;
use tokio::sync::mpsc::{self, WeakSender};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::hub::Hub;

/// How many events' orders can wait for a daemon before it is cut off.
const QUEUE: usize = 4096;

pub struct Daemons(pub Arc<Hub>);

#[tonic::async_trait]
impl DaemonService for Daemons {
    type LinkStream = BoxStream<'static, Result<pb::FrontEndMessage, Status>>;

    async fn link(
        &self,
        request: Request<Streaming<pb::DaemonMessage>>,
    ) -> Result<Response<Self::LinkStream>, Status> {
        let (hub, mut incoming) = (self.0.clone(), request.into_inner());
        let Some(daemon_message::Body::Hello(hello)) =
            incoming.message().await?.and_then(|m| m.body)
        else {
            return Err(WireError::Missing("hello").into());
        };
        if hello.protocol != PROTOCOL {
            return Err(Status::failed_precondition(format!(
                "this paradynd speaks protocol {} and the front end ({}) speaks {PROTOCOL}: use the \
                 two from one release",
                hello.protocol,
                env!("CARGO_PKG_VERSION"),
            )));
        }
        let hello = hello.try_into()?;
        let (link, outgoing) = mpsc::channel(QUEUE);
        let replies = link.downgrade();
        let (daemon, orders) = hub.with(|manager| {
            let (daemon, orders) =
                manager.join(hello).map_err(|ended| Status::unavailable(ended.to_string()))?;
            hub.links.insert(daemon, link);
            Ok::<_, Status>((daemon, orders))
        })?;
        let orders = orders.into_iter().map(Into::into).collect();
        let welcome = Body::Welcome(pb::Welcome { time: hub.now().0, orders });
        tokio::spawn(async move {
            if let Err(error) = listen(&hub, daemon, incoming, &replies).await {
                tracing::warn!(?daemon, "lost a daemon: {}", error.message());
            }
            hang_up(&hub, daemon, &replies);
        });

        let rest = ReceiverStream::new(outgoing).flat_map(|bodies| stream::iter(bodies.to_vec()));
        let bodies = stream::iter([welcome]).chain(rest);
        Ok(Response::new(bodies.map(|body| Ok(pb::FrontEndMessage { body: Some(body) })).boxed()))
    }
}

/// Takes in what a daemon says, up to its last batch or until its link is taken from it.
async fn listen(
    hub: &Hub,
    daemon: DaemonId,
    mut incoming: Streaming<pb::DaemonMessage>,
    replies: &WeakSender<Arc<[Body]>>,
) -> Result<(), Status> {
    while let Some(message) = incoming.message().await? {
        match message.body {
            Some(daemon_message::Body::Batch(batch)) => {
                let batch = Batch::try_from(batch)?;
                let is_last = batch.last;
                hub.with(|manager| manager.take_in(daemon, batch));
                if is_last {
                    break;
                }
            }
            Some(daemon_message::Body::ClockProbe(pb::ClockProbe { sent })) => {
                let Some(link) = replies.upgrade() else { break };
                let reply = Body::ClockReply(pb::ClockReply { sent, time: hub.now().0 });
                link.try_send([reply].into()).ok();
            }
            Some(daemon_message::Body::Offer(offer)) => hub.surveys.hear(daemon, offer),
            _ => return Err(WireError::Missing("batch").into()),
        }
    }
    Ok(())
}

/// Closes the stream to a daemon, unless the daemon has already come back on another.
fn hang_up(hub: &Hub, daemon: DaemonId, replies: &WeakSender<Arc<[Body]>>) {
    hub.with(|manager| {
        let is_ours = |link: &_| replies.upgrade().is_some_and(|ours| ours.same_channel(link));
        hub.links.remove_if(&daemon, |_, link| is_ours(link));
        if !hub.links.contains_key(&daemon) {
            manager.lose(daemon);
        }
    });
    hub.link_closed.notify_waiters();
}
