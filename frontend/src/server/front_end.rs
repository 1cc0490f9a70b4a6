//! The life of a front end: start, serve, and end in order.

use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use futures_util::future::OptionFuture;
use paradyn_api::contact::Contact;
use paradyn_api::pb;
use paradyn_datamgr::DataManager;
use paradyn_model::status::Run;
use paradyn_model::user::{Flags, Scope, UserId};
use paradyn_query::Store;
use serde::{Deserialize, Serialize};
use tokio::time::{MissedTickBehavior, timeout};
use tonic_health::ServingStatus;

use super::archiver::Archiver;
use super::attendance;
use super::client_service::Served;
use super::hub::Hub;
use super::listening::{Claim, Listening};
use super::new_archive::NewArchive;
use super::prometheus::Prometheus;
use super::signals::Signals;
use super::warnings::Warnings;
use crate::consulting::Consulting;
use crate::plan::Plan;
use crate::view::say;

const TICK: Duration = Duration::from_millis(100);
/// Daemons read on the tick. By this much later their batches are in.
const TICK_OFFSET: Duration = Duration::from_millis(20);
/// How long daemons get for their last batches.
const LEAVE_PATIENCE: Duration = Duration::from_secs(4);

/// A front end that is listening and has an archive.
pub struct FrontEnd {
    hub: Arc<Hub>,
    listening: Listening,
    prometheus: Option<Prometheus>,
    archive: NewArchive,
    archiver: Archiver,
    consulting: Option<Consulting>,
    signals: Signals,
    warnings: Warnings,
}

/// Why a front end ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// The command has ended, with this status.
    Exited(i32),
    /// The measuring is over for another reason.
    Stopped,
    /// The job could not be started or attached to, so there is nothing to keep.
    NeverBegan,
}

/// Where a run's data is.
#[derive(Debug, Serialize, Deserialize)]
pub struct Saved {
    pub archive: std::ffi::OsString,
    /// Why it is not where it was meant to be.
    pub diverted: Option<String>,
}

impl FrontEnd {
    /// Takes a name, makes the archive, enables the plan's pairs and starts to serve.
    pub async fn start(plan: &Plan) -> Result<Self> {
        let signals = Signals::catch()?;
        let claim = Claim::take(&plan.name)?;
        let mut archive = NewArchive::create(plan)?;
        let hub = Arc::new(Hub::new(manager(plan, &claim.name, archive.path())?));
        let open = |listen| Prometheus::open(&hub, listen, &claim.name);
        let prometheus = plan.prometheus.as_ref().map(open).transpose()?;
        let (served, port) = (Served::running(hub.clone()), prometheus.as_ref().map(|it| &it.port));
        let listening =
            Listening::start(claim, served, plan.listen.as_ref(), port.cloned()).await?;
        let consulting =
            plan.consultant.clone().map(|it| Consulting::start(listening.socket(), it));
        let consulting = OptionFuture::from(consulting).await.transpose()?;
        let archiver = Archiver::start(hub.clone(), &std::path::absolute(archive.path())?)?;
        archive.keep(true);
        let warnings = Warnings::about(plan.pairs_asked_for()?);
        port.into_iter().for_each(|port| say(&crate::view::access::prometheus(port)));
        Ok(Self { hub, listening, prometheus, archive, archiver, consulting, signals, warnings })
    }

    pub fn name(&self) -> &str {
        &self.listening.name
    }

    pub fn socket(&self) -> &Path {
        self.listening.socket()
    }

    /// How other nodes reach it, if they can.
    pub fn contact(&self) -> Option<&Contact> {
        self.listening.contact()
    }

    /// How other tools do.
    pub fn access(&self) -> &pb::Access {
        &self.listening.access
    }

    /// Completes when the `size` tasks of a launch have all ended.
    pub fn tasks_ended(&self, size: u32) -> impl Future<Output = ()> + use<> {
        let hub = self.hub.clone();
        async move { attendance::tasks_ended(&hub, size).await }
    }

    pub fn archive(&self) -> &Path {
        self.archive.path()
    }

    /// Completes when no daemon is connected.
    pub fn daemons_gone(&self) -> impl Future<Output = ()> + use<> {
        let hub = self.hub.clone();
        async move { hub.daemons_gone().await }
    }

    /// Serves until `end` has come, or a client says stop, or `grace` after a signal. Then takes the
    /// daemons' last readings and closes the archive.
    pub async fn serve_until(
        mut self,
        end: impl Future<Output = Ending>,
        grace: Duration,
    ) -> Result<Saved> {
        let mut ticks = tokio::time::interval_at((self.hub.origin() + TICK_OFFSET).into(), TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let ending = {
            let mut end = pin!(end);
            let mut signalled = pin!(async {
                self.signals.any().await;
                self.archiver.hurry();
                tokio::time::sleep(grace).await;
            });
            loop {
                tokio::select! {
                    ending = &mut end => break ending,
                    () = self.hub.stop.notified() => break Ending::Stopped,
                    () = &mut signalled => break Ending::Stopped,
                    _ = ticks.tick() => tick(&self.hub, &mut self.warnings),
                }
            }
        };
        self.close(ending).await
    }

    async fn close(self, ending: Ending) -> Result<Saved> {
        let Self { hub, listening, prometheus, mut archive, archiver, consulting, .. } = self;
        listening.set_health(ServingStatus::NotServing).await;
        let exit_status = match ending {
            Ending::Exited(status) => Some(status),
            Ending::Stopped | Ending::NeverBegan => None,
        };
        hub.with(DataManager::dismiss_daemons);
        let gone = async {
            hub.daemons_gone().await;
            // One that the network has cut off may be on its way back.
            if listening.contact().is_some() {
                attendance::all_left(&hub).await;
            }
        };
        timeout(LEAVE_PATIENCE, gone).await.ok();
        OptionFuture::from(consulting.map(Consulting::finish)).await;
        hub.with(|manager| {
            manager.run_mut().exit_status = exit_status;
            manager.finish();
        });
        let written = archiver.close();
        archive.keep(ending != Ending::NeverBegan);
        drop(prometheus);
        let last_answers = listening.close();

        let mut run = hub.with(|manager| manager.status().run);
        run.archive_error = written.as_ref().err().map(ToString::to_string).or(run.archive_error);
        hub.links.clear();
        hub.subscribers.iter().for_each(|subscriber| subscriber.close());
        hub.enables.clear();
        hub.closed.send_replace(Some(run.clone()));
        last_answers.await;
        written?;
        let archive =
            if run.archive_error.is_some() { run.archive.into() } else { archive.path().into() };
        Ok(Saved { archive, diverted: run.archive_error })
    }
}

fn tick(hub: &Hub, warnings: &mut Warnings) {
    let new = hub.with(|manager| {
        manager.tick();
        warnings.take_new(manager)
    });
    new.iter().for_each(|warning| say(warning));
}

fn manager(plan: &Plan, name: &str, archive: &Path) -> Result<DataManager> {
    let run = Run {
        name: name.to_owned(),
        command: plan.command.clone(),
        pid: std::process::id(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        started_at: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64(),
        archive: std::path::absolute(archive)?.display().to_string(),
        exclusions: plan.exclusions.clone(),
        ..Run::default()
    };
    let mut manager =
        DataManager::new(run, plan.tunables()?).configured(plan.catalog(), plan.settings.clone());
    for pair in &plan.pairs()? {
        let flags = Flags::DATA.with(Flags::COLLECTION);
        manager.enable(UserId::COMMAND_LINE, pair, &Scope::current(), flags)?;
    }
    // There is nobody to hear of these yet. Daemons get their orders as they join.
    manager.take_effects();
    Ok(manager)
}
