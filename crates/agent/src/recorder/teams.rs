//! Parallel regions and their barriers.
//!
//! Moving a cache line between cores costs as much as all else here, so in a short region a worker
//! reads one line of its opener's, and no other line moves.

use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64};

use paradyn_shm::{Id, Kind, Loss, Node, Slot, State, Ticket, Want};

use super::loops::Share;
use super::regions::Opened;
use super::{Instant, Suspended, Thread};
use crate::arch::prefetch;
use crate::graph::{Token, Wait};

const MAX_MEMBERS: usize = 1024;

/// What the opener writes before the fork, and the members read.
#[derive(Clone, Copy, Default)]
struct Notice {
    ticket: Ticket,
    began: u64,
    /// When the team's previous region ended, if that is all that its dismissals say; otherwise zero.
    previous_end: u64,
    /// `None` if it is skipped.
    region: Option<Id<Node>>,
    opener: u32,
}

/// What the opener goes back to.
#[derive(Clone, Copy, Default)]
struct Outer {
    opened: Opened,
    place: Place,
    task: Token,
}

#[repr(align(128))]
struct Apart<T>(T);

/// What only the opener uses.
struct Private {
    serial: Cell<u32>,
    previous_end: Cell<u64>,
    outer: Cell<Outer>,
    /// What it did before it came to the region's end.
    joining: Cell<Option<Suspended>>,
}

/// A parallel region in progress. It lies in its opener's recorder.
#[repr(C)]
pub struct Team {
    /// For the adapter, whose runtime may take this to be the program's data.
    pub launch: crate::gomp::Launch,
    notice: Cell<Notice>,
    /// The graph's name for the region. It is written only when it changes.
    token: Apart<Cell<Token>>,
    private: Apart<Private>,
    /// A barrier's tag above the last thread to come to it: two for barriers in turn, one for the end.
    last: Apart<[AtomicU64; 3]>,
    /// By number, the workers' slots. Each is written only when it changes.
    members: [AtomicPtr<Slot>; MAX_MEMBERS],
}

const _: () = assert!(size_of::<crate::gomp::Launch>() + size_of::<Notice>() <= 64);

const JOIN: usize = 2;

impl Team {
    /// Tells the members that the region is skipped. That moves no cache line if they know already.
    #[inline(always)]
    pub fn mark_skipped(&self) {
        if !self.is_skipped() {
            self.notice.take();
        }
    }

    /// Whether it has been so marked since its last fork.
    #[inline(always)]
    pub fn is_skipped(&self) -> bool {
        self.notice.get().region.is_none()
    }
}

/// A thread's place in its innermost team.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    seat: Seat,
    barrier: Barrier,
    share: Share,
}

#[derive(Clone, Copy, Default)]
struct Seat {
    team: Option<&'static Team>,
    ticket: Ticket,
    began: u64,
    number: u32,
    size: u32,
    outer_floor: u32,
}

#[derive(Clone, Copy, Default)]
struct Barrier {
    /// How many it has come to, in this region.
    count: u32,
    /// When it came to the last.
    arrived: u64,
    /// The account of the one that it is in, and which of [`Team::last`] that uses.
    current: Option<(&'static paradyn_shm::Account, usize)>,
}

/// A [`Place`], in parts that change on their own.
pub(super) struct Member {
    seat: Cell<Seat>,
    barrier: Cell<Barrier>,
    pub share: Cell<Share>,
}

impl Member {
    #[inline(always)]
    fn save(&self) -> Place {
        Place { seat: self.seat.get(), barrier: self.barrier.get(), share: self.share.get() }
    }

    #[inline(always)]
    pub fn restore(&self, place: Place) {
        self.seat.set(place.seat);
        self.barrier.set(place.barrier);
        self.share.set(place.share);
    }

    #[inline(always)]
    pub fn is_in_team(&self) -> bool {
        self.seat.get().team.is_some()
    }

    /// Tells one barrier of one region from those around it.
    #[inline(always)]
    fn tag(&self, which: usize) -> u64 {
        let count = if which == JOIN { 0 } else { self.barrier.get().count };
        (self.seat.get().ticket.0 >> 32 << 16 ^ u64::from(count)) << 32
    }

    /// Who came last to the barrier that uses `which`, or zero.
    #[inline(always)]
    fn last(&self, which: usize) -> u32 {
        let word = self.seat.get().team.map_or(0, |team| team.last.0[which].load(Relaxed));
        u32::try_from(word ^ self.tag(which)).unwrap_or(0)
    }
}

impl Thread {
    /// Opens a parallel region. `None` if it is nested too deeply, and so only counted.
    #[inline(always)]
    pub fn fork(&'static self, call: usize, body: usize) -> Option<&'static Team> {
        let (entry, depth) = (self.entry(Kind::Parallel, call, body), self.open_teams.get());
        let at = self.instant(Want::REGIONS);
        let Some(team) = self.teams.get(depth) else {
            self.process.lose(Loss::Intervals);
            at.wanted.any(Want::REGIONS).then(|| entry.account.count_one());
            return None;
        };
        self.open_teams.set(depth + 1);
        let private = &team.private.0;
        private.serial.update(|serial| serial.wrapping_add(1));
        let ticket = Ticket::new(self.slot_id, depth, private.serial.get());
        self.slot.begin_team(ticket);
        let token = self.graph(|graph| graph.region_begin(entry.node));
        let (place, task) = (self.member.save(), self.task.take());
        private.outer.set(Outer { opened: self.open_region(entry, at), place, task });
        let (region, opener) = (Some(entry.node), self.tid.get());
        if team.token.0.get() != token {
            team.token.0.set(token);
        }
        let previous_end = private.previous_end.take();
        team.notice.set(Notice { ticket, began: at.now, previous_end, region, opener });
        Some(team)
    }

    /// The innermost region that the thread has open.
    #[inline(always)]
    pub fn own_team(&'static self) -> Option<&'static Team> {
        self.teams.get(self.open_teams.get().wrapping_sub(1))
    }

    /// The team of the thread's outermost regions.
    #[inline(always)]
    pub fn outermost_team(&'static self) -> &'static Team {
        &self.teams[0]
    }

    /// The thread begins to work in `team`, as the `number`th of `size`. The opener is number zero.
    #[inline(always)]
    pub fn enter(&self, team: &'static Team, number: u32, size: u32) {
        let Notice { ticket, began, previous_end, region, opener } = team.notice.get();
        if number != 0 {
            super::stop_skipping_as_worker();
            let at = self.instant(Want::TEAMS);
            let was_in_previous = ticket.follows(self.member.seat.get().ticket);
            self.stop_lingering(at, if was_in_previous { previous_end } else { 0 });
            let timer = &self.sole_account(Kind::Member).timer;
            if !timer.is_open() {
                timer.open(at.time_for(Want::TEAMS));
            }
            self.region.set(region);
            self.opener.set(opener);
            self.set_state(State::new(region, opener), at);
            let slot = core::ptr::from_ref(self.slot).cast_mut();
            match team.members.get(number as usize) {
                Some(member) if member.load(Relaxed) != slot => member.store(slot, Relaxed),
                Some(_) => {}
                None => self.process.lose(Loss::Intervals),
            }
        }
        self.slot.set_ticket(ticket);
        let outer_floor = self.user_regions.enter_task();
        let seat = Seat { team: Some(team), ticket, began, number, size, outer_floor };
        let barrier = Barrier { count: 0, arrived: began, current: None };
        self.member.restore(Place { seat, barrier, share: Share::default() });
        self.graph(|graph| graph.implicit_begin(team.token.0.get(), number));
    }

    /// A worker has been woken, most likely for the same team as before.
    #[inline(always)]
    pub fn expect_team(&self) {
        self.member.seat.get().team.inspect(|team| prefetch::<false>(&team.notice));
    }

    /// Whether it is a worker that has heard of nothing since it came to the end of a region.
    pub fn is_lingering(&self) -> bool {
        self.is_lingering.get()
    }

    /// A worker begins to work in a region that is not recorded.
    #[cold]
    pub fn enter_unknown_team(&self) {
        super::stop_skipping_as_worker();
        self.leave_team_for(State::default());
    }

    pub(super) fn leave_team_for(&self, state: State) {
        let at = self.instant(Want::NOTHING);
        self.stop_lingering(at, 0);
        self.region.take();
        self.opener.take();
        self.member.restore(Place::default());
        self.set_state(state, at);
    }

    /// The thread has done its part of the region, and waits for the others.
    #[inline(always)]
    pub fn arrive_at_end(&self) {
        let Seat { team: Some(team), began, number, size, outer_floor, .. } =
            self.member.seat.get()
        else {
            return;
        };
        self.graph(|graph| graph.implicit_end());
        self.settle_inlined_loop();
        self.leave_task_regions(outer_floor);
        if size > 1 {
            let (outer, at) = self.start_waiting(Kind::Join, 0, Want::REGIONS);
            self.arrive(JOIN, at.now, began);
            match number {
                0 => team.private.0.joining.set(Some(outer)),
                _ => self.is_lingering.set(true),
            }
        }
    }

    /// Closes the innermost region that the thread has open, all of whose members have arrived.
    #[inline(always)]
    pub fn join(&'static self) {
        let Some(team) = self.own_team() else { return };
        // The members have done with it, and the next fork need then not wait for it.
        prefetch::<true>(&team.notice);
        let (private, seat) = (&team.private.0, self.member.seat.get());
        let (outer, joining) = (private.outer.get(), private.joining.take());
        let at = match &joining {
            Some(joining) => self.instant_to_end(Want::REGIONS | Want::WAITS, joining),
            None => self.instant(Want::REGIONS),
        };
        if let Some(joining) = &joining {
            let is_long = at.now.saturating_sub(seat.began) > self.control.blame_ticks();
            let last = if is_long { self.member.last(JOIN) } else { 0 };
            if at.now != 0 {
                self.dismiss(team, &seat, at.now, last);
                private.previous_end.set(if last == 0 { at.now } else { 0 });
            }
            self.stop_waiting(joining, at, || last);
            if let (Some(region), true) =
                (outer.opened.account, last != 0 && at.wanted.any(Want::REGIONS))
            {
                region.culprits.add(&self.process.room, last, 1);
            }
        }
        self.close_region(&outer.opened, at);
        self.slot.end_team(seat.ticket);
        self.slot.set_ticket(outer.place.seat.ticket);
        self.member.restore(outer.place);
        self.task.set(outer.task);
        self.open_teams.update(|open| open - 1);
        self.graph(|graph| graph.region_end(team.token.0.get()));
    }

    #[inline(always)]
    fn dismiss(&self, team: &Team, seat: &Seat, now: u64, last: u32) {
        for member in team.members.iter().take(seat.size as usize).skip(1) {
            // SAFETY: it is null or a slot, and slots are never freed.
            if let Some(slot) = unsafe { member.load(Relaxed).as_ref() } {
                slot.dismiss(seat.ticket, now, last);
            }
        }
    }

    /// Ends a worker's wait at the end of its last region, at the time when that region ended.
    /// Unless `known_end` is zero, it spares the worker a look at its dismissal.
    #[inline(always)]
    pub(super) fn stop_lingering(&self, at: Instant, known_end: u64) {
        if self.is_lingering.take() {
            let ticket = self.member.seat.get().ticket;
            let is_timed = at.wanted.any(Want::WAITS | Want::STATES);
            let dismissal = || match known_end {
                0 => self.slot.dismissed(ticket),
                end => Some((end, 0)),
            };
            let (at, last) = match is_timed.then(dismissal).flatten() {
                Some((now, last)) => (Instant { now, ..at }, last),
                // Only a thread that is ending can be ahead of its opener, and it has read the clock.
                None if is_timed && self.is_ahead_of_opener(ticket) && at.now != 0 => (at, 0),
                None => {
                    (Instant { wanted: at.wanted.without(Want::WAITS | Want::STATES), now: 0 }, 0)
                }
            };
            self.stop_waiting(&Suspended::IDLE, at, || last);
            let member = self.sole_account(Kind::Member);
            member.timer.is_open().then(|| self.stop(member, Want::TEAMS, at));
        }
    }

    #[cold]
    fn is_ahead_of_opener(&self, ticket: Ticket) -> bool {
        ticket.is_running(paradyn_shm::Allocate::segment(&self.process.room))
    }

    /// The thread comes to a barrier of its team.
    #[inline(always)]
    pub fn begin_barrier(&self, call: usize) -> Suspended {
        self.graph(|graph| graph.wait_begin(Wait::Barrier));
        let (outer, at) = self.start_waiting(self.kind_of_barrier(), call, Want::NOTHING);
        let Barrier { count, arrived, .. } = self.member.barrier.get();
        let (count, now) = (count.wrapping_add(1), at.time_for(Want::WAITS));
        self.member.barrier.set(Barrier { count, arrived: now, current: None });
        self.arrive(count as usize % 2, now, arrived);
        self.settle_inlined_loop();
        outer
    }

    /// The thread leaves the barrier.
    #[inline(always)]
    pub fn end_barrier(&self, outer: &Suspended) {
        let last = || self.member.last(self.member.barrier.get().count as usize % 2);
        self.end_wait_for(Kind::Barrier, outer, last);
    }

    /// The thread has been through a barrier without knowing that it would, and has timed it as a
    /// plain wait. This keeps it in step with its team.
    pub fn pass_barrier(&self) {
        self.member
            .barrier
            .update(|barrier| Barrier { count: barrier.count.wrapping_add(1), ..barrier });
        self.graph(|graph| {
            graph.wait_begin(Wait::Barrier);
            graph.wait_end(Wait::Barrier);
        });
    }

    /// How many threads its team has; zero outside any.
    #[inline(always)]
    pub fn team_size(&self) -> u32 {
        self.member.seat.get().size
    }

    /// An address that stands for the thread's team.
    pub fn team_address(&self) -> usize {
        self.member.seat.get().team.map_or(0, |team| core::ptr::from_ref(team).addr())
    }

    #[inline(always)]
    fn arrive(&self, which: usize, now: u64, busy_from: u64) {
        let current = self.activity.get().account.map(|account| (account, which));
        self.member.barrier.update(|barrier| Barrier { current, ..barrier });
        // After a short stretch of work, nobody can have waited long for this thread.
        if now.saturating_sub(busy_from) > self.control.blame_ticks() {
            self.claim_to_be_last(which);
        }
    }

    /// A thread that has run a task of `length` within a barrier arrives at it anew.
    #[inline(always)]
    pub(super) fn arrive_again(&self, now: u64, length: u64) {
        if let (Some((barrier, which)), true) = (self.member.barrier.get().current, now != 0) {
            let is_in_it = self.activity.get().account.is_some_and(|a| core::ptr::eq(a, barrier));
            if is_in_it && length > self.control.blame_ticks() {
                self.claim_to_be_last(which);
            }
        }
    }

    #[inline(always)]
    fn claim_to_be_last(&self, which: usize) {
        if let Some(team) = self.member.seat.get().team {
            team.last.0[which].store(self.member.tag(which) | u64::from(self.tid.get()), Relaxed);
        }
    }
}
