//! One thread's part of a segment.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::{Account, Allocate, Control, Id, Kind, Link, Node, Ring, Segment, Shared};

/// The most slots in a segment, and so the most threads that are measured at one time.
pub const MAX_THREADS: usize = 4096;
/// The most accounts in a slot.
pub const MAX_ACCOUNTS: usize = 4096;
/// The most parallel regions that one thread can have open, one within another.
pub const MAX_TEAMS: usize = 32;

/// What a thread is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct State(pub(crate) u64);

impl State {
    /// An OpenMP worker between regions. It may spin, but it waits for nobody.
    pub const IDLE: Self = Self(1 << 31);

    /// In `node`, for a region that thread `opener` opened; zero if there is no such other thread.
    #[inline]
    pub fn new(node: Option<Id<Node>>, opener: u32) -> Self {
        Self(u64::from(opener) << 32 | u64::from(Id::raw(node)))
    }

    /// The innermost region, task or wait. [`Segment::lineage`] gives the regions that it is in.
    pub fn node(self) -> Option<Id<Node>> {
        Id::new(self.0 as u32 & !(Self::IDLE.0 as u32))
    }

    /// For a worker, the id of the thread that opened the region that it was started for. The
    /// worker's stack continues in that thread, at the region's [`Node::call`].
    pub fn opener(self) -> Option<u32> {
        Some((self.0 >> 32) as u32).filter(|&tid| tid != 0)
    }
}

/// The thread that has, or last had, a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupant {
    /// Its id; zero if the slot has had none yet.
    pub tid: u32,
    /// How many threads have had the slot, this one included.
    pub turn: u32,
    /// Whether it has ended. Threads that end with their process are not marked.
    pub has_ended: bool,
}

impl Occupant {
    /// The one thread that can have used the slot since it was `before`'s.
    pub fn sole_owner_since(self, before: Option<Self>) -> Option<u32> {
        let first_turn = before.map_or(1, |it| it.turn.saturating_add(it.has_ended.into()));
        (self.turn <= first_turn.max(1) && self.tid != 0).then_some(self.tid)
    }
}

/// What a thread leaves unfollowed while nothing is wanted, if it comes very often.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Skip {
    /// An outermost parallel region, with all that its team does in it.
    Region,
    /// An MPI call.
    Call,
}

/// See [`Slot::last_join`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LastJoin {
    /// How long it lasted.
    pub ticks: u64,
    /// The middle of the bucket that it falls in.
    pub bucket: u64,
    /// The thread that it was for.
    pub culprit: Option<u32>,
}

/// Names one run of a parallel region: the opener's slot, a depth, and a serial number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ticket(pub u64);

impl Ticket {
    /// The `serial`th region that the thread in `opener` has opened at `depth`.
    #[inline]
    pub fn new(opener: Id<Slot>, depth: usize, serial: u32) -> Self {
        Self(u64::from(serial) << 32 | u64::from(opener.get()) << 8 | depth as u64)
    }

    /// Whether it is the very next region of the same opener, at the same depth.
    #[inline]
    pub fn follows(self, earlier: Self) -> bool {
        self.0 == earlier.0.wrapping_add(1 << 32)
    }

    #[inline]
    fn depth(self) -> usize {
        self.0 as usize % MAX_TEAMS
    }

    /// Whether the region has yet to end.
    pub fn is_running(self, segment: Segment<'_>) -> bool {
        let opener = Id::<Slot>::new(self.0 as u32 >> 8).and_then(|id| segment.get(id));
        opener.is_some_and(|opener| opener.teams[self.depth()].load(Acquire) == self.0)
    }
}

/// When a worker's last region ended. Its opener writes this, so it has cache lines of its own.
#[repr(C, align(128))]
struct Dismissal {
    ticket: AtomicU64,
    tick: AtomicU64,
    last: AtomicU32,
}

/// A thread's state and accounts.
///
/// A slot passes to a new thread once many others have ended after its own. Its totals run on, so
/// growth belongs to one thread only if no other can have had the slot since the last reading.
///
/// No runtime tells a worker when its region ends, so it stays in the [`Kind::Join`] wait until its
/// next region. The opener leaves it the time, and the readers here end the wait there.
#[repr(C)]
pub struct Slot {
    state: AtomicU64,
    /// The innermost region that it is a member of.
    ticket: AtomicU64,
    /// By [`Skip`]: `u64::MAX` during one, and then the tick of its end, if anything was wanted.
    skips: [AtomicU64; 2],
    /// Its past states.
    pub ring: Ring,
    /// The fields of [`Occupant`].
    occupant: AtomicU64,
    accounts: Link<Account>,
    pub(crate) next: Link<Self>,
    /// Roots of what other modules keep for each thread, by [`crate::Area`].
    pub areas: [AtomicU32; 8],
    /// By depth, the tickets of the regions that it has open.
    teams: [AtomicU64; MAX_TEAMS],
    dismissal: Dismissal,
}

// SAFETY: `repr(C)`, all atomics, and aligned to one unit.
unsafe impl Shared for Slot {}

/// For the reader.
impl Slot {
    /// Whose it is.
    pub fn occupant(&self) -> Occupant {
        let word = self.occupant.load(Acquire);
        Occupant { tid: word as u32, turn: (word >> 33) as u32, has_ended: word >> 32 & 1 == 1 }
    }

    /// Its accounts, newest first.
    pub fn accounts<'a>(
        &self,
        segment: Segment<'a>,
    ) -> impl Iterator<Item = (Id<Account>, &'a Account)> + use<'a> {
        segment.list(self.accounts.get(), |account| &account.next).take(MAX_ACCOUNTS)
    }

    /// The running time of one of its accounts, with any interval in progress counted up to `now`.
    /// `None` if the account has been overwritten.
    pub fn ticks(
        &self,
        segment: Segment<'_>,
        account: &Account,
        control: &Control,
        now: u64,
    ) -> Option<u64> {
        let kind = *Kind::ALL.get((account.kind.load(Relaxed) as usize).wrapping_sub(1))?;
        // An untimed interval counts only while its class is wanted.
        let is_wanted = control.wanted().any(kind.class());
        let since = if is_wanted { control.since(kind.class()) } else { u64::MAX };
        let reading = account.timer.read();
        if !matches!(kind, Kind::Join | Kind::Member) || !reading.is_open() {
            return Some(reading.total(since, now));
        }
        let end = self.region_end(segment).map_or(now, |end| end.max(account.timer.start()));
        let again = account.timer.read();
        // A timer that has moved meanwhile is not one that was left open long ago.
        Some(if again == reading { reading.total(since, end) } else { again.total(since, now) })
    }

    /// A dismissed worker's wait at the end of its last region, which it adds to its durations and
    /// culprits only at its next. Ask after reading those, and add it to them.
    pub fn last_join(&self, segment: Segment<'_>, account: &Account) -> Option<LastJoin> {
        let (start, ticket) = (account.timer.start(), Ticket(self.ticket.load(Acquire)));
        let is_join = account.kind.load(Relaxed) == Kind::Join as u32;
        let is_timed = is_join && account.timer.is_open() && start != 0;
        let (end, last) =
            self.dismissed(ticket).filter(|_| is_timed && !ticket.is_running(segment))?;
        let culprit = Some(last).filter(|&tid| tid != 0 && tid != self.occupant().tid);
        let ticks = end.checked_sub(start).filter(|_| account.timer.start() == start)?;
        Some(LastJoin { ticks, bucket: crate::durations::rounded(ticks), culprit })
    }

    /// What the thread is doing, and for a worker that has been dismissed, the tick from which it
    /// has been [`State::IDLE`] instead.
    pub(crate) fn present(&self, segment: Segment<'_>) -> (State, Option<u64>) {
        let state = State(self.state.load(Acquire));
        let kind = state.node().and_then(|id| segment.get(id)?.kind());
        let is_joining = kind == Some(Kind::Join) && state.opener().is_some();
        (state, is_joining.then(|| self.region_end(segment)).flatten())
    }

    /// When its region ended, or zero if that was not timed. `None` while it runs.
    fn region_end(&self, segment: Segment<'_>) -> Option<u64> {
        let ticket = Ticket(self.ticket.load(Acquire));
        (!ticket.is_running(segment)).then(|| self.dismissed(ticket).map_or(0, |(tick, _)| tick))
    }
}

impl Segment<'_> {
    /// The tick before which the process's accounts and states may be short, because something was
    /// being skipped when they came to be wanted. It is `u64::MAX` while that lasts.
    pub fn followed_from(self) -> u64 {
        let skips = self.slots().flat_map(|(_, slot)| &slot.skips);
        skips.map(|end| end.load(Acquire)).max().unwrap_or(0)
    }
}

/// For the agent.
impl Slot {
    /// Says that the thread begins to skip something.
    #[inline]
    pub fn begin_skip(&self, skip: Skip) {
        self.skips[skip as usize].store(u64::MAX, Release);
    }

    /// Says that it ended at `tick`, which may be zero if nothing is wanted.
    #[inline]
    pub fn end_skip(&self, skip: Skip, tick: u64) {
        self.skips[skip as usize].store(tick, Release);
    }

    /// Gives the slot to thread `tid`.
    pub fn occupy(&self, tid: u32) {
        let turn = u64::from(self.occupant().turn) + 1;
        self.occupant.store(turn << 33 | u64::from(tid), Release);
    }

    /// Marks its thread as ended.
    pub fn vacate(&self) {
        self.occupant.fetch_or(1 << 32, Release);
    }

    /// Adds an account for `node`.
    pub fn open_account<'a>(
        &self,
        room: &'a impl Allocate,
        node: Id<Node>,
        kind: Kind,
    ) -> Option<&'a Account> {
        let (id, account) = room.record::<Account>()?;
        account.node.set(Some(node));
        account.kind.store(kind as u32, Relaxed);
        self.accounts.push(id, &account.next);
        Some(account)
    }

    /// The state last set.
    #[inline]
    pub fn state(&self) -> State {
        State(self.state.load(Relaxed))
    }

    /// Changes the state. Log the old one first, if states are wanted.
    #[inline]
    pub fn set_state(&self, state: State) {
        self.state.store(state.0, Release);
    }

    /// Says which region's end a [`Kind::Join`] wait is for.
    #[inline]
    pub fn set_ticket(&self, ticket: Ticket) {
        self.ticket.store(ticket.0, Release);
    }

    /// Says that a region of this thread's has begun.
    #[inline]
    pub fn begin_team(&self, ticket: Ticket) {
        self.teams[ticket.depth()].store(ticket.0, Release);
    }

    /// Says that it has ended. Dismiss its workers first, if times are wanted.
    #[inline]
    pub fn end_team(&self, ticket: Ticket) {
        self.teams[ticket.depth()].store(0, Release);
    }

    /// Tells this slot's thread that the region of `ticket` ended at `tick`, and which thread
    /// arrived `last`; zero if that is unknown.
    #[inline]
    pub fn dismiss(&self, ticket: Ticket, tick: u64, last: u32) {
        self.dismissal.last.store(last, Relaxed);
        self.dismissal.tick.store(tick, Relaxed);
        self.dismissal.ticket.store(ticket.0, Release);
    }

    /// What [`Slot::dismiss`] said of the region of `ticket`, if anything.
    #[inline]
    pub fn dismissed(&self, ticket: Ticket) -> Option<(u64, u32)> {
        let is_told = self.dismissal.ticket.load(Acquire) == ticket.0;
        is_told.then(|| (self.dismissal.tick.load(Relaxed), self.dismissal.last.load(Relaxed)))
    }
}
