//! The connection to the front end. It has a thread of its own, so that neither a slow front end
//! holds up the measuring, nor slow measuring the clock probes.
//!
//! A connection that breaks is dialled again. The engine notices only that its [`Outlet`] is full.

mod backlog;
mod dialler;

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::Arc;
use std::task::Poll;

use paradyn_api::pb;
use paradyn_model::batch::{Batch, Hello, Order};
use rustix::event::{EventfdFlags, eventfd};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use self::dialler::Dialler;
use crate::clock::{Offset, RoundTrip};

const INCOMING: usize = 256;

/// What to do when the front end has ended, or is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Persistence {
    /// Leave.
    Once,
    /// Leave once it has ended, but keep dialling one that cannot be reached yet.
    UntilItEnds,
    /// Wait for the next, and begin again as a new incarnation.
    Redial,
}

/// Whom to dial, and how.
pub struct Directions {
    /// What `--connect` takes; without it, the user's only front end.
    pub front_end: Option<String>,
    /// What to do without it.
    pub persistence: Persistence,
    /// The introduction, but for the incarnation.
    pub hello: Hello,
    /// A front end on this host that has a daemon for any of these processes, their ancestors or
    /// their descendants is not joined.
    pub pids: Vec<u32>,
    /// Is told why the daemon has to wait for a front end, once for each reason in a row.
    pub explain: Box<dyn Fn(&str) + Send>,
}

/// What the link tells the engine.
pub(crate) enum Event {
    Welcome {
        outlet: Outlet,
        offset: Offset,
        orders: Vec<Order>,
    },
    /// The same front end is back. These orders are all that it wants now.
    Resumed(Vec<Order>),
    Order(Order),
    RoundTrip(RoundTrip),
    /// The front end has ended, has taken the last batch, or was not there.
    Lost {
        error: anyhow::Error,
        /// Whether the link has given up.
        is_final: bool,
    },
    /// A signal that asks the daemon to leave.
    Terminate,
}

/// The way to one front end.
pub(crate) struct Outlet(mpsc::Sender<pb::Batch>);

impl Outlet {
    /// Makes and sends a batch, if there is room for one at once. Returns whether there was.
    pub fn try_send(&self, make: impl FnOnce() -> Batch) -> bool {
        self.0.try_reserve().map(|room| room.send(make().into())).is_ok()
    }
}

/// The engine's end of the link.
pub struct Link {
    events: mpsc::Receiver<Event>,
    bell: Arc<OwnedFd>,
}

impl Link {
    /// Starts to dial. Any of the signals `leave_on` asks the daemon to leave.
    pub fn open(directions: Directions, leave_on: &[libc::c_int]) -> std::io::Result<Self> {
        let (sender, events) = mpsc::channel(INCOMING);
        let bell = Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?);
        let dialler = Dialler { directions, events: sender, bell: bell.clone() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let mut signals = {
            let _inside = runtime.enter();
            let catch = |&number| signal(SignalKind::from_raw(number));
            leave_on.iter().map(catch).collect::<Result<Vec<_>, _>>()?
        };
        std::thread::Builder::new().name("link".to_owned()).spawn(move || {
            let on_signal = async {
                std::future::poll_fn(|cx| {
                    let has_come = signals.iter_mut().any(|signal| signal.poll_recv(cx).is_ready());
                    if has_come { Poll::Ready(()) } else { Poll::Pending }
                })
                .await;
                dialler.tell(Event::Terminate).await;
            };
            runtime.block_on(async { tokio::join!(dialler.run(), on_signal) });
        })?;
        Ok(Self { events, bell })
    }

    /// The events that have come.
    pub(crate) fn take_events(&mut self) -> Vec<Event> {
        rustix::io::read(&self.bell, &mut [0; 8]).ok();
        std::iter::from_fn(|| self.events.try_recv().ok()).take(INCOMING).collect()
    }

    /// Readable while events wait.
    pub(crate) fn descriptor(&self) -> BorrowedFd<'_> {
        self.bell.as_fd()
    }
}
