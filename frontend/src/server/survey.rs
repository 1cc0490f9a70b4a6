//! Asking a daemon what its sources can give.

use std::time::Duration;

use paradyn_api::pb::{self, front_end_message::Body};
use paradyn_datamgr::DaemonId;
use tokio::sync::{Mutex, watch};
use tonic::Status;

use super::hub::Hub;

/// Loading PAPI from a slow file system and listening for sensors both fit in this.
const PATIENCE: Duration = Duration::from_secs(20);

/// One survey at a time, so that clients cannot pile work on a daemon.
#[derive(Default)]
pub struct Surveys {
    turn: Mutex<()>,
    latest: watch::Sender<Option<(DaemonId, pb::Offer)>>,
}

impl Surveys {
    /// Takes in a daemon's answer.
    pub fn hear(&self, daemon: DaemonId, offer: pb::Offer) {
        self.latest.send_replace(Some((daemon, offer)));
    }
}

/// The offer of a daemon on `host`, or with "" of any.
pub async fn ask(hub: &Hub, host: &str) -> Result<pb::Offer, Status> {
    let _turn = hub.surveys.turn.lock().await;
    let place = if host.is_empty() { String::new() } else { format!(" on `{host}`") };
    let absent = || Status::failed_precondition(format!("no daemon is connected{place}"));
    let (daemon, settings) = hub.with(|manager| manager.to_survey(host)).ok_or_else(absent)?;
    hub.surveys.latest.send_replace(None);
    let mut latest = hub.surveys.latest.subscribe();
    let question = [Body::Survey(settings.into())].into();
    hub.links.get(&daemon).and_then(|link| link.try_send(question).ok()).ok_or_else(absent)?;
    let answer = latest.wait_for(|heard| heard.as_ref().is_some_and(|(from, _)| *from == daemon));
    let answer = tokio::time::timeout(PATIENCE, answer).await.ok().and_then(Result::ok);
    let offer = answer.and_then(|heard| heard.clone()).map(|(_, offer)| offer);
    offer.ok_or_else(|| Status::deadline_exceeded(format!("the daemon{place} does not answer")))
}
