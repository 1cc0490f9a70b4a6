//! The daemon's main loop: obey, look, read, send, sleep.

use std::time::Duration;

use paradyn_model::Nanos;
use paradyn_model::batch::{Collect, CollectionId, Order, PhaseRequest, SourceStatus};
use paradyn_model::rank::Ranks;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::clock::{self, Offset};
use crate::collections::{Collections, next_multiple};
use crate::context::{Context, LOOK_PERIOD};
use crate::link::{Event, Link, Outlet};
use crate::outbox::Outbox;
use crate::source::{Source, Turn};

/// How soon to try again when the link had no room for news that should go at once.
const RETRY: Nanos = Nanos::from_millis(20);
/// How long a daemon that leaves waits for values that are on their way. Sensors report every 2 s.
const CATCH_UP_WITHIN: Nanos = Nanos::from_millis(2400);
/// How long the front end has to take the last batch.
const DELIVER_WITHIN: Nanos = Nanos::from_millis(3200);
/// How long a daemon may take to leave, even if a source hangs. The end of a job can take a second
/// to notice, and no daemon may outlive its job by five.
const LEAVE_WITHIN: Duration = Duration::from_millis(3700);

/// Runs the sources for one front end after another.
pub struct Engine {
    cx: Context,
    collections: Collections,
    link: Link,
    session: Option<Session>,
    is_leaving: bool,
}

/// The stay with one front end.
struct Session {
    outlet: Outlet,
    offset: Offset,
    outbox: Outbox,
    /// When the next batch is due, on the front end's clock.
    send_at: Nanos,
    /// Whether there is news that should not wait for that.
    is_urgent: bool,
    reported: Vec<SourceStatus>,
    reported_ranks: Option<Ranks>,
    /// When the welcome came, on our clock.
    began: Nanos,
}

/// What ended a sleep, besides the time.
#[derive(Default)]
struct Woken {
    link: bool,
    job: bool,
    agents: bool,
    /// For each active source.
    sources: Vec<bool>,
}

impl Engine {
    /// An engine that has yet to hear from `link`.
    pub fn new(cx: Context, sources: Vec<Box<dyn Source>>, link: Link) -> Self {
        Self { cx, collections: Collections::new(sources), link, session: None, is_leaving: false }
    }

    /// Measures until the job ends or the daemon is told to leave.
    pub fn run(mut self) -> anyhow::Result<()> {
        // The program can shorten any file that is mapped here.
        let outcome = paradyn_symbols::guarded(|| self.measure().and_then(|()| self.leave()));
        outcome.inspect_err(|error| self.cx.job.report_failure(&error.to_string()))
    }

    fn measure(&mut self) -> anyhow::Result<()> {
        self.look();
        while !self.is_leaving && !self.cx.job.is_over() {
            let woken = self.sleep();
            if woken.agents {
                self.cx.agents.discover();
            }
            for (source, _) in self.collections.active().zip(woken.sources).filter(|(_, w)| *w) {
                source.wake(&mut self.cx);
            }
            if woken.job && self.cx.job.listen() {
                self.look();
                self.cx.job.answer_callers();
            }
            if woken.link {
                self.obey()?;
            }
            if !self.cx.job.is_over() {
                self.keep_time();
            }
        }
        Ok(())
    }

    fn sleep(&mut self) -> Woken {
        let until = match &self.session {
            None => self.cx.looked() + LOOK_PERIOD,
            Some(session) => {
                let retry = if session.is_urgent { clock::now() + RETRY } else { Nanos::MAX };
                session.offset.to_ours(session.send_at.min(self.collections.next_due())).min(retry)
            }
        };
        let wakeups: Vec<_> = self.collections.active().map(|source| source.wakeups()).collect();
        let until = wakeups.iter().filter_map(|wakeups| wakeups.deadline).fold(until, Nanos::min);
        let job: Vec<_> = self.cx.job.descriptors().collect();
        let of_sources = wakeups.iter().flat_map(|wakeups| &wakeups.descriptors);
        let link = self.link.descriptor();
        let agents = self.cx.agents.descriptor();
        let all = [&link].into_iter().chain(&job).chain(&agents).chain(of_sources);
        let mut polled: Vec<_> = all.map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
        poll_until(&mut polled, until);

        let now = clock::now();
        let mut ready = polled.iter().map(|polled| !polled.revents().is_empty());
        let mut any_of = |count| ready.by_ref().take(count).filter(|&ready| ready).count() > 0;
        let (link, job, agents) = (any_of(1), any_of(job.len()), any_of(agents.iter().len()));
        let sources = wakeups.iter().map(|wakeups| {
            any_of(wakeups.descriptors.len())
                || (agents && wakeups.on_agents)
                || wakeups.deadline.is_some_and(|at| at <= now)
        });
        Woken { link, job, agents, sources: sources.collect() }
    }

    fn obey(&mut self) -> anyhow::Result<()> {
        let mut orders = Vec::new();
        for event in self.link.take_events() {
            match event {
                Event::Welcome { outlet, offset, orders: first } => {
                    tracing::info!("joined a front end");
                    self.cx.registry.announce_afresh();
                    self.cx.settings = Default::default();
                    let (outbox, send_at, reported) = Default::default();
                    self.session = Some(Session {
                        outlet,
                        offset,
                        outbox,
                        send_at,
                        is_urgent: true,
                        reported,
                        reported_ranks: None,
                        began: clock::now(),
                    });
                    orders = first;
                }
                Event::Resumed(wanted) => {
                    self.carry_out(std::mem::replace(&mut orders, wanted));
                    let mut unwanted = self.collections.all();
                    let is_for =
                        |order: &Order, id| matches!(order, Order::Collect(it) if it.id == id);
                    unwanted.retain(|&id| !orders.iter().any(|order| is_for(order, id)));
                    orders.extend(unwanted.into_iter().map(Order::Release));
                }
                Event::Order(order) => orders.push(order),
                Event::RoundTrip(trip) => {
                    self.session.iter_mut().for_each(|session| session.offset.measure(trip));
                }
                Event::Lost { error, is_final } => {
                    self.session = None;
                    self.is_leaving |= orders.contains(&Order::Leave);
                    orders.clear();
                    for id in self.collections.all() {
                        self.collections.stop(id, &mut self.cx);
                    }
                    if is_final && !self.is_leaving {
                        return Err(error);
                    }
                }
                Event::Terminate => self.is_leaving = true,
            }
        }
        self.carry_out(orders);
        Ok(())
    }

    /// Orders that came together share their looks at the job.
    fn carry_out(&mut self, orders: Vec<Order>) {
        let alike = |a: &Order, b: &Order| std::mem::discriminant(a) == std::mem::discriminant(b);
        for run in orders.chunk_by(alike) {
            tracing::debug!(orders = ?run);
            let (mut collects, mut releases) = (Vec::new(), Vec::new());
            for order in run {
                match order {
                    Order::Collect(collect) => collects.push(collect),
                    Order::Release(id) => releases.push(*id),
                    Order::ReadNow => self.read_at_boundary(self.collections.all(), Turn::Routine),
                    Order::Tune(tunables) => {
                        self.cx.tunables = tunables.clone();
                        self.collections.active().for_each(|source| source.tune(&mut self.cx));
                    }
                    Order::Configure(settings) => self.cx.settings.clone_from(settings),
                    Order::Leave => self.is_leaving = true,
                }
            }
            self.start(collects);
            self.read_at_boundary(releases, Turn::Last);
        }
        if let Some(session) = &mut self.session {
            session.is_urgent |= !orders.is_empty();
            self.cx.job.release();
        }
    }

    fn start(&mut self, mut orders: Vec<&Collect>) {
        orders.retain(|order| !self.collections.amend(order, &mut self.cx));
        let Some(session) = self.session.as_mut().filter(|_| !orders.is_empty()) else { return };
        self.cx.look_steadily();
        let mut begun = Vec::new();
        for order in orders {
            if !self.collections.amend(order, &mut self.cx) {
                self.collections.start(order, &mut self.cx, &mut session.outbox);
                begun.push((order.id, self.cx.looked()));
            }
        }
        // The sources may have asked for the agents, and a brief command can end before any look.
        self.cx.look_at_agents();
        // The time that the sources took to start is no part of the program's life.
        if self.cx.job.is_held() {
            self.cx.look();
            begun.iter_mut().for_each(|(_, time)| *time = self.cx.looked());
        }
        // Nothing has happened here meanwhile, and the other nodes' figures are not short of any.
        if self.cx.job.keeps_ranks_waiting() {
            begun.iter_mut().for_each(|(_, time)| *time = session.began);
        }
        for (id, time) in begun {
            self.collections.date(id, session.offset.to_front_end(time), &mut session.outbox);
        }
    }

    fn look(&mut self) {
        self.cx.look();
        self.catch_up();
    }

    fn catch_up(&mut self) {
        let ended = self.cx.look_at_agents();
        self.collections.active().for_each(|source| source.catch_up(&mut self.cx));
        self.cx.agents.bury(&ended);
    }

    fn read(&mut self, ids: Vec<CollectionId>, turn: Turn) {
        if ids.is_empty() {
            return;
        }
        // The look that found the job over was at its last instant.
        if !self.cx.job.is_over() {
            self.cx.look();
        }
        self.catch_up();
        let Some(Session { offset, outbox, .. }) = &mut self.session else { return };
        for id in ids {
            self.collections.read(id, offset, turn, &mut self.cx, outbox);
        }
    }

    fn read_at_boundary(&mut self, ids: Vec<CollectionId>, turn: Turn) {
        self.cx.is_at_boundary = true;
        self.read(ids, turn);
        self.cx.is_at_boundary = false;
    }

    /// Does what is due.
    fn keep_time(&mut self) {
        let Some(session) = &self.session else {
            self.cx.agents.take_phases();
            if clock::now() >= self.cx.looked() + LOOK_PERIOD {
                self.look();
            }
            return;
        };
        let now = session.offset.to_front_end(clock::now());
        let looked = session.offset.to_front_end(self.cx.looked());
        let (is_tick, is_urgent) = (now >= session.send_at, session.is_urgent);
        // A reading at the start of a phase keeps apart what came before and what comes after.
        let is_new_phase = self.cx.agents.has_phases();
        let due = self.collections.due_by(now);
        if is_new_phase {
            self.read_at_boundary(self.collections.all(), Turn::Routine);
        } else if !due.is_empty() {
            self.read(due, Turn::Routine);
        } else if is_tick && now >= next_multiple(looked, LOOK_PERIOD) {
            self.look();
        }
        if is_tick || is_urgent || is_new_phase {
            self.send(now);
        }
    }

    /// Sends what is waiting, as far as the link has room. Returns whether all has gone.
    fn send(&mut self, now: Nanos) -> bool {
        let Some(session) = &mut self.session else { return true };
        session.send_at = next_multiple(now, self.collections.tick());
        for request in self.cx.agents.take_phases() {
            let time = session.offset.to_front_end(request.time);
            session.outbox.request_phase(PhaseRequest { time, ..request });
        }
        let statuses = self.collections.statuses();
        if statuses != session.reported {
            session.outbox.sources.clone_from(&statuses);
            session.reported = statuses;
        }
        if self.cx.ranks() != session.reported_ranks.as_ref() {
            session.reported_ranks = self.cx.ranks().cloned();
            session.outbox.ranks.clone_from(&session.reported_ranks);
        }
        let mut has_more = true;
        while has_more {
            let pack = || {
                let batch;
                (batch, has_more) = session.outbox.pack(&mut self.cx.registry);
                batch
            };
            if !session.outlet.try_send(pack) {
                return false;
            }
            session.is_urgent = has_more;
        }
        true
    }

    /// Ends each collection at one instant, as soon as its values up to then have come.
    fn take_last_readings(&mut self) {
        let deadline = clock::now() + CATCH_UP_WITHIN;
        self.cx.is_at_boundary = true;
        if !self.cx.job.is_over() {
            self.cx.look();
        }
        self.catch_up();
        while let Some(Session { offset, outbox, .. }) = &mut self.session {
            let (all, is_late) = (self.collections.all(), clock::now() >= deadline);
            for id in if is_late { all } else { self.collections.caught_up(&mut self.cx) } {
                self.collections.read(id, offset, Turn::Last, &mut self.cx, outbox);
            }
            if self.collections.all().is_empty() {
                break;
            }
            if !outbox.ended.is_empty() {
                self.send(Nanos::ZERO);
            }
            std::thread::sleep(RETRY.into());
        }
    }

    /// Takes the last readings, and waits for the front end to close the stream.
    fn leave(&mut self) -> anyhow::Result<()> {
        let deadline = clock::now() + DELIVER_WITHIN;
        let cut_short = || {
            std::thread::sleep(LEAVE_WITHIN);
            std::process::exit(1);
        };
        std::thread::Builder::new().spawn(cut_short).ok();
        self.take_last_readings();
        let Some(session) = &mut self.session else { return Ok(()) };
        session.outbox.is_closing = true;
        let mut is_sent = false;
        loop {
            is_sent = is_sent || self.send(Nanos::ZERO);
            let link = self.link.descriptor();
            poll_until(&mut [PollFd::new(&link, PollFlags::IN)], clock::now() + RETRY);
            if self.link.take_events().iter().any(|event| matches!(event, Event::Lost { .. })) {
                return Ok(());
            }
            anyhow::ensure!(
                clock::now() < deadline,
                "the front end did not take the last readings"
            );
        }
    }
}

fn poll_until(polled: &mut [PollFd], deadline: Nanos) {
    let timeout = Timespec::try_from(Duration::from(deadline - clock::now())).ok();
    // An interruption only ends the sleep early.
    poll(polled, timeout.as_ref()).ok();
}
