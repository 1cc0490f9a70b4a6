//! MPI calls, and the messages that they move.

use core::cell::Cell;

use paradyn_shm::{Account, Allocate, Id, Kind, Node, Rank, Want};

use super::activity::UNTIMED;
use super::{Entry, Instant, Suspended, Thread};

/// Which way a message goes.
#[derive(Clone, Copy)]
pub enum Direction {
    Sent,
    Received,
}

/// See [`Thread::mpi_start`].
pub struct Start(Instant);

/// The MPI call that a thread is in. It lies here and not on the stack, which an error handler may
/// leave by a jump.
#[repr(C)]
pub(super) struct InMpi {
    is_open: Cell<bool>,
    outer: Cell<Suspended>,
}

impl InMpi {
    pub fn clear(&self) {
        self.is_open.take();
    }

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.is_open.get()
    }
}

impl Thread {
    /// The instant from which an MPI call is to count. No other event may come before its beginning.
    #[inline(always)]
    pub fn mpi_start(&self) -> Start {
        if self.in_mpi.is_open() | self.is_in_skipped_call() {
            self.end_abandoned_call();
        }
        Start(self.instant_to_begin(Want::MESSAGES))
    }

    /// Begins an MPI call.
    #[inline(always)]
    pub fn begin_mpi(&self, entry: Entry, Start(at): Start) {
        if at.wanted.any(Want::MESSAGES) {
            entry.account.count_one();
        }
        self.in_mpi.outer.set(self.begin_activity(entry, Want::MESSAGES, at));
        self.in_mpi.is_open.set(true);
    }

    /// Ends it. Returns its ticks, or those since they came to be wanted, if they are.
    #[inline(always)]
    pub fn end_mpi(&self) -> Option<u64> {
        let outer = self.in_mpi.is_open.take().then(|| self.in_mpi.outer.get())?;
        let at = self.instant_to_end(Want::MESSAGES, &outer);
        let ended = Some(self.end_activity(&outer, at)).filter(|ended| ended.is_wanted)?;
        self.note_length(ended.account, ended.length);
        match ended.length {
            UNTIMED => Some(at.now.saturating_sub(self.control.since(Want::MESSAGES))),
            length => Some(length),
        }
    }

    #[cold]
    #[inline(never)]
    fn end_abandoned_call(&self) {
        if self.is_in_skipped_call() {
            self.end_skipped_call();
        }
        self.end_mpi();
    }

    /// Whether a call of this length is worth a culprit.
    #[inline(always)]
    pub fn is_long(&self, length: Option<u64>) -> bool {
        length.is_some_and(|ticks| ticks > self.control.blame_ticks())
    }

    /// The entry for the call, in any thread, that made a request at `node`.
    #[inline(always)]
    pub fn entry_of_request(&self, node: Id<Node>) -> Entry {
        self.entry_at(node, Kind::MpiLocal)
    }

    /// Counts a message to or from the world's rank `peer`, if that is known.
    #[inline(always)]
    pub fn count_message(&self, entry: Entry, direction: Direction, bytes: u64, peer: Option<u32>) {
        let room = &self.process.room;
        if self.control.wanted().any(Want::MESSAGES)
            && let Some(traffic) = entry.account.traffic_or_new(room)
        {
            match direction {
                Direction::Sent => traffic.sent.add(room, bytes, peer),
                Direction::Received => traffic.received.add(room, bytes, peer),
            }
        }
    }

    /// Notes that a call has waited `ticks` for the world's rank `peer`.
    #[inline(never)]
    pub fn blame_rank(&self, entry: Entry, peer: u32, ticks: u64) {
        let room = &self.process.room;
        entry
            .account
            .traffic_or_new(room)
            .inspect(|traffic| traffic.awaited.add(room, peer, ticks));
    }

    /// `MPI_Init` has returned.
    pub fn begin_rank(&self, rank: Rank) {
        self.process.room.segment().header().set_rank(rank);
        self.process.wake_daemon();
        let (timer, at) = (&self.rank_account().timer, self.instant(Want::MESSAGES));
        if !timer.is_open() {
            timer.open(at.time_for(Want::MESSAGES));
        }
    }

    /// `MPI_Finalize` is about to be called, which is for the thread that initialised MPI to do.
    pub fn end_rank(&self) {
        if self.rank_account().timer.is_open() {
            self.stop(self.rank_account(), Want::MESSAGES, self.instant(Want::MESSAGES));
        }
    }

    fn rank_account(&self) -> &Account {
        self.sole_account(Kind::Rank)
    }
}
