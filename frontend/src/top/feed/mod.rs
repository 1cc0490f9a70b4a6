//! The client: it keeps the open page fresh, and carries out what the user asks for.

mod read;

use std::sync::mpsc::SyncSender;
use std::time::Duration;

use anyhow::Result;
use paradyn_api::{Client, ClientError};
use paradyn_model::Phases;
use paradyn_model::status::Run;
use paradyn_model::user::Flags;
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::{Instant, interval_at, sleep};

use super::state::{Event, Link, Request, Wanted};
use crate::cli::Top;
use crate::commands::control::{began, disable_pair, enable_pair};
use crate::commands::forecast::Forecast;
use crate::source::open_archive_of;

const QUEUED_REQUESTS: usize = 16;
/// A pause is this many times as long as a refresh took, so a large job is asked less often,
const REST: u32 = 100;
/// but no longer than this, unless the user wants it so.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A front end that takes longer is said not to answer.
const SLOW: Duration = Duration::from_secs(2);
/// Completion looks this far below a path, at this many resources.
const LISTED: (u32, u32) = (2, 50_000);

/// The screen's end of it.
pub struct Feed {
    wanted: watch::Sender<Wanted>,
    requests: mpsc::Sender<Request>,
}

impl Feed {
    /// Fails if there is no such run or phase, while errors can still be printed.
    pub fn start(options: Top, wanted: Wanted, events: SyncSender<Event>) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (client, run) = runtime.block_on(async {
            let client = options.source().open().await?;
            let (status, phases) = tokio::try_join!(client.status(), client.phases())?;
            Phases::restore(phases).unwrap_or_default().find(&options.phase)?;
            anyhow::Ok((client, status.run))
        })?;
        let (wanted, wishes) = watch::channel(wanted);
        let (requests, queue) = mpsc::channel(QUEUED_REQUESTS);
        let link = if options.from.is_some() { Link::Saved } else { Link::Live };
        let worker =
            Worker { client, run, events, interval: options.interval, changed: Notify::new() };
        std::thread::Builder::new().spawn(move || {
            runtime.block_on(async {
                tokio::join!(worker.refresh(link, wishes), worker.serve(queue))
            });
            runtime.shutdown_background();
        })?;
        Ok(Self { wanted, requests })
    }

    pub fn want(&self, wanted: Wanted) {
        if *self.wanted.borrow() != wanted {
            self.wanted.send_replace(wanted);
        }
    }

    pub fn ask(&self, request: Request) -> Result<(), &'static str> {
        let full = "That was not sent: too many requests wait for the front end.";
        self.requests.try_send(request).or(Err(full))
    }
}

struct Worker {
    client: Client,
    run: Run,
    events: SyncSender<Event>,
    interval: Duration,
    /// A request has changed the run.
    changed: Notify,
}

impl Worker {
    fn tell(&self, event: Event) {
        self.events.send(event).ok();
    }

    /// It only reads. A subscription would keep a pair alive against a `disable`.
    async fn refresh(&self, mut link: Link, mut wishes: watch::Receiver<Wanted>) {
        let (mut client, mut took_before) = (self.client.clone(), Duration::ZERO);
        self.tell(Event::Link(link.clone()));
        loop {
            let (wanted, start) = (wishes.borrow_and_update().clone(), Instant::now());
            match self.patiently(read::snapshot(&client, wanted)).await {
                Ok(snapshot) => self.tell(Event::Snapshot(Box::new(snapshot))),
                Err(error) if link == Link::Live && is_gone(&error) => {
                    match open_archive_of(&self.run).await {
                        Ok(archive) => {
                            (client, link) = (archive, Link::Outlived);
                            self.tell(Event::Link(link.clone()));
                            continue;
                        }
                        Err(error) => {
                            return self.tell(Event::Link(Link::Lost(format!("{error:#}"))));
                        }
                    }
                }
                Err(error) => self.tell(Event::Failed(format!("{error:#}"))),
            }
            // One slow answer is a hiccup, and says nothing about the cost.
            let took = start.elapsed();
            let rest = took.min(std::mem::replace(&mut took_before, took)) * REST;
            tokio::select! {
                () = sleep(rest.min(LONGEST_PAUSE).max(self.interval)), if link == Link::Live => {}
                () = self.changed.notified() => {}
                outcome = wishes.changed() => if outcome.is_err() { return },
            }
        }
    }

    /// Says every second how long an overdue `answer` has taken.
    async fn patiently<T>(&self, answer: impl Future<Output = T>) -> T {
        let (start, mut answer) = (Instant::now(), Box::pin(answer));
        let mut seconds = interval_at(start + SLOW, Duration::from_secs(1));
        loop {
            tokio::select! {
                answer = &mut answer => return answer,
                _ = seconds.tick() => self.tell(Event::Overdue(start.elapsed().as_secs())),
            }
        }
    }

    /// One at a time, so that they take effect in the order of the keys.
    async fn serve(&self, mut queue: mpsc::Receiver<Request>) {
        while let Some(request) = queue.recv().await {
            let is_change = !matches!(request, Request::List(_) | Request::Forecast);
            let outcome = self.carry_out(request).await;
            self.tell(outcome.unwrap_or_else(|error| Event::Failed(format!("{error:#}"))));
            if is_change {
                self.changed.notify_one();
            }
        }
    }

    async fn carry_out(&self, request: Request) -> Result<Event> {
        let client = &self.client;
        Ok(match request {
            Request::Enable(pair) => {
                let flags = Flags::DATA.with(Flags::COLLECTION);
                Event::Enabled(enable_pair(client, &pair, "current", flags).await?)
            }
            Request::Disable { pair, discard } => {
                Event::Done(disable_pair(client, &pair, None, discard).await?.sentence)
            }
            Request::StartPhase(name) => Event::Done(began(&client.start_phase(&name).await?)),
            Request::Forecast => Event::Forecast(Forecast::read(client).await?),
            Request::List(path) => {
                // A path that is still being typed may well match nothing.
                let listing = client.resources(path.as_ref(), LISTED.0, LISTED.1).await;
                Event::Listed(path, listing.unwrap_or_default())
            }
        })
    }
}

fn is_gone(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ClientError::Gone))
}
