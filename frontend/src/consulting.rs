//! The consultant's host: a client like any other, which asks its questions and carries out its steps.

use std::collections::BTreeSet;
use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use paradyn_api::{Client, ClientError, Watch};
use paradyn_consultant::{Change, Consultant, Round, Settings};
use paradyn_model::diagnosis::Diagnosis;
use paradyn_model::user::{Flags, Notice, Scope};
use paradyn_model::{Nanos, Pair, Phase, PhaseId};
use rustix::time::{ClockId, clock_gettime};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until, timeout};

use crate::view::{findings, say};

/// Daemons read on multiples of this, and their batches are in a little later.
const TICK: Nanos = Nanos::from_millis(100);
const AFTER_TICK: Nanos = Nanos::from_millis(15);
/// The rounds get this share of one CPU, beyond a first allowance,
const CPU_SHARE: f64 = 0.004;
const ALLOWANCE: Duration = Duration::from_millis(250);
/// but come at least this often.
const LONGEST_PAUSE: Nanos = Nanos::from_millis(10_000);
/// How long the last round may take.
const LAST_PATIENCE: Duration = Duration::from_secs(3);
/// A finding is announced on a terminal once it has stood for this long.
const SETTLED: Nanos = Nanos::from_millis(3000);

/// A consultant at work in the background.
pub struct Consulting {
    end: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

struct Host {
    consultant: Consultant,
    client: Client,
    /// The instant of time zero.
    origin: Instant,
    phase: Phase,
    /// The phases that have ended since the last round, but for the briefest.
    ended: Vec<Phase>,
    /// The CPU time of the rounds so far.
    spent: Duration,
    announced: BTreeSet<String>,
}

impl Consulting {
    /// Returns once what it needs from the start is enabled.
    pub async fn start(socket: &Path, settings: Settings) -> Result<Self> {
        let (client, watch) = Client::new(paradyn_api::dial(socket).await?).watch().await?;
        let (metrics, mut phases, status) =
            tokio::try_join!(client.metrics(), client.phases(), client.status())?;
        let (consultant, changes) = Consultant::new(settings, &metrics.into_iter().collect());
        let origin = Instant::now() - Duration::from(status.run.elapsed);
        let (phase, (ended, spent, announced)) =
            (phases.remove(phases.len() - 1), Default::default());
        let mut host = Host { consultant, client, origin, phase, ended, spent, announced };
        host.carry_out(changes).await?;
        let (end, ended) = oneshot::channel();
        let task = tokio::spawn(async move {
            if let Err(error) = host.consult(watch, ended).await {
                say(&format!("the consultant has stopped: {error}"));
            }
        });
        Ok(Self { end, task })
    }

    /// Has it take a last look, when all data is in.
    pub async fn finish(mut self) {
        self.end.send(()).ok();
        if !matches!(timeout(LAST_PATIENCE, &mut self.task).await, Ok(Ok(()))) {
            self.task.abort();
            say("the consultant did not finish, so the findings leave out the end of the run");
        }
    }
}

impl Host {
    fn now(&self) -> Nanos {
        self.origin.elapsed().into()
    }

    async fn consult(mut self, mut watch: Watch, mut ended: oneshot::Receiver<()>) -> Result<()> {
        let mut due = TICK + AFTER_TICK;
        loop {
            tokio::select! {
                () = sleep_until(self.origin + due.into()) => due = self.round(false).await?,
                _ = &mut ended => return self.round(true).await.map(drop),
                notice = watch.next() => match notice? {
                    Some(Notice::Phase(phase)) => {
                        // A program that races through phases gets no round for each.
                        if phase.start - self.phase.start > TICK {
                            due = due.min((self.now() + AFTER_TICK).max(self.affordable()));
                            self.ended.push(Phase { end: Some(phase.start), ..self.phase });
                        }
                        self.phase = phase;
                    }
                    Some(_) => {}
                    None => return Ok(()),
                },
            }
        }
    }

    /// Returns when the next is due.
    async fn round(&mut self, is_last: bool) -> Result<Nanos> {
        let (now, began) = (self.now(), cpu_time(ClockId::ThreadCPUTime));
        let answers = self.client.read_all(self.consultant.questions()).await?;
        let (answers, phase) = (answers.into_iter().flatten().collect(), self.phase.clone());
        let front_end_cpu = cpu_time(ClockId::ProcessCPUTime).as_secs_f64();
        let ended = std::mem::take(&mut self.ended);
        let step =
            self.consultant.learn(Round { now, answers, ended, phase, front_end_cpu, is_last });
        if !is_last && std::io::stderr().is_terminal() {
            self.announce(&step.diagnosis, now);
        }
        let is_burst = step.pause < TICK;
        self.client.publish(step.diagnosis).await?;
        self.spent += cpu_time(ClockId::ThreadCPUTime) - began;
        self.carry_out(step.changes).await?;
        if is_burst {
            return Ok(self.now() + step.pause);
        }
        let due = (now + step.pause).max(self.affordable()).max(self.now() + AFTER_TICK * 3);
        Ok(TICK * (due - AFTER_TICK * 2).0.div_ceil(TICK.0) + AFTER_TICK)
    }

    /// The earliest time at which the rounds so far are paid for.
    fn affordable(&self) -> Nanos {
        let paid = self.spent.saturating_sub(ALLOWANCE).div_f64(CPU_SHARE);
        Nanos::from(paid).min(self.now() + LONGEST_PAUSE)
    }

    async fn carry_out(&mut self, mut changes: Vec<Change>) -> Result<()> {
        while !changes.is_empty() {
            let refused = try_join_all(changes.into_iter().map(|change| self.make(change))).await?;
            changes = refused.iter().flatten().flat_map(|it| self.consultant.refused(it)).collect();
        }
        Ok(())
    }

    /// Returns the pair if it cannot be collected.
    async fn make(&self, change: Change) -> Result<Option<Pair>> {
        let (pair, clear, is_refused) = match change {
            Change::Enable(pair) => {
                let flags = Flags::DATA.with(Flags::COLLECTION);
                let enabled = self.client.enable(pair.clone(), Scope::current(), flags).await;
                let Ok(enabled) = enabled else { return Ok(Some(pair)) };
                // The flags keep it going, and a subscription would only bring buckets.
                (pair, Flags::NONE, enabled.unavailable.is_some())
            }
            Change::Pause(pair) => (pair, Flags::COLLECTION, false),
            Change::Discard(pair) => (pair, Flags::ALL, false),
        };
        match self.client.disable(pair.clone(), None, clear).await {
            Ok(()) | Err(ClientError::NotCollected(_) | ClientError::Refused(_)) => {
                Ok(is_refused.then_some(pair))
            }
            Err(error) => Err(error.into()),
        }
    }

    fn announce(&mut self, diagnosis: &Diagnosis, now: Nanos) {
        for finding in diagnosis.of_phase(PhaseId::GLOBAL) {
            let is_settled = finding.to == now && now - finding.found_at >= SETTLED;
            let key = format!("{} {}", finding.hypothesis, finding.focus);
            if is_settled && finding.saving.is_some() && self.announced.insert(key) {
                say(&findings::headline(finding));
            }
        }
    }
}

fn cpu_time(clock: ClockId) -> Duration {
    clock_gettime(clock).try_into().unwrap_or_default()
}
