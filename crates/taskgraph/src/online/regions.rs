//! Parallel regions, their implicit tasks and their barriers.
//!
//! Every path goes through each barrier of an outermost team. There the critical path so far is
//! certain, and is settled: its shares go to the totals, and paths start again without them.

use core::sync::atomic::Ordering::{AcqRel, Relaxed};

use super::join::Join;
use super::pool::{Link, Ref};
use super::task::Task;
use super::worksharing::Piece;
use super::{Identity, Token, Tracker};
use crate::path::Path;
use crate::shared::{ConstructId, EdgeKind, Flag, Kind};
use crate::word::Word;

/// While some threads still leave a barrier, others arrive at the next, and the one after that is
/// given its node. The joins need no clearing between uses, because paths only grow.
const BARRIERS: usize = 3;

#[repr(C)]
pub(super) struct Team {
    /// Retired when the region ends. A runtime may tell its workers so much later.
    identity: Identity,
    /// The opener and the seats.
    holders: Word,
    construct: Word,
    fork_node: Word,
    /// How many barriers its first thread has passed.
    passed: Word,
    /// What the opener was doing: its task (none for an outermost region), seat and number.
    opener: Word,
    opener_seat: Word,
    opener_number: Word,
    barriers: [Link<Join>; BARRIERS],
    /// The path to the fork.
    origin: Path,
}

impl Team {
    fn is_outermost(&self) -> bool {
        self.opener.get() == 0
    }

    fn has_ended(&self) -> bool {
        self.identity.is_retired()
    }

    fn barrier(&self, passed: u64) -> &Link<Join> {
        &self.barriers[passed as usize % BARRIERS]
    }

    pub(super) fn construct(&self) -> ConstructId {
        ConstructId::from_bits(self.construct.get())
    }
}

/// A thread's place in a team.
#[repr(C)]
pub(super) struct Seat {
    pub(super) team: Link<Team>,
    task: Link<Task>,
    /// How many barriers it has passed, and whether it is in one.
    passed: Word,
    arrived: Word,
    pub(super) piece: Piece,
}

impl<'m> Tracker<'_, 'm> {
    /// The thread opens a region at `site`, outside any other.
    pub fn begin_outermost_region(&mut self, site: u32) -> Option<Token> {
        let (totals, last) = (&self.shared.totals, &self.heap.last_region);
        totals.regions.add_shared(1);
        if totals.open.add_shared(1) != 0 {
            self.shared.raise(Flag::RegionsOverlapped);
        } else if last.end.get() != 0 {
            totals.serial.add_shared(self.now.saturating_sub(last.end.get()));
        }
        let team = self.fork(site, Token::NONE, last.node.get())?;
        team.origin.settle_at(totals.settled.get());
        Some(team.identity.token())
    }

    /// The current task opens a region at `site`.
    pub fn begin_nested_region(&mut self, site: u32) -> Option<Token> {
        let opener = self.current()?;
        let node = self.close_node(&opener);
        self.begin_wait(&opener);
        let team = self.fork(site, opener.identity.token(), node)?;
        team.origin.copy(&opener.path);
        Some(team.identity.token())
    }

    /// The thread that opened `region` has seen all its tasks end.
    pub fn end_region(&mut self, region: Token) -> Option<()> {
        let team = self.team(region)?;
        self.end_implicit_task();
        let join = self.follow(team.barrier(team.passed.get()))?;
        self.log_point(join.node.get(), Kind::Join, team.construct());
        self.worker.current = Token(team.opener.get());
        self.worker.seat = team.opener_seat.get() as u32;
        self.worker.number = team.opener_number.get() as u32;
        if team.is_outermost() {
            if let Some(path) = self.longest(&join) {
                team.origin.merge(&path);
            }
            self.settle(&team.origin);
            self.heap.last_region.end.set(self.now);
            self.heap.last_region.node.set(join.node.get());
            self.shared.totals.open.0.fetch_sub(1, Relaxed);
        } else if let Some(opener) = self.current() {
            self.open_node(&opener, 0, EdgeKind::Next);
            self.come_after(&opener, &join, EdgeKind::Next);
            self.end_wait(&opener);
        }
        team.identity.retire();
        self.leave(team);
        Some(())
    }

    /// The thread begins to work in `region`, as the `number`th of its team.
    pub fn begin_implicit_task(&mut self, region: Token, number: u32) -> Option<()> {
        let team = self.team(region)?;
        self.end_implicit_task();
        let task = self.new_task(team.construct(), &team.origin)?;
        let seat = self.allocate::<Seat>()?;
        team.holders.add_shared(1);
        seat.team.set(team);
        seat.task.set(task);
        seat.passed.set(0);
        seat.arrived.set(0);
        seat.piece.clear();
        task.barrier.copy(team.barrier(0));
        (self.worker.seat, self.worker.number) = (seat.id, number);
        self.worker.current = task.identity.token();
        self.count(team.construct());
        self.open_first_node(&task, team.fork_node.get(), EdgeKind::Spawn);
        self.start_clock(&task);
        Some(())
    }

    /// The thread's implicit task is over. It may still run explicit tasks of the region.
    pub fn end_implicit_task(&mut self) -> Option<()> {
        let (seat, task) = self.implicit()?;
        let team = self.follow(&seat.team)?;
        if seat.arrived.get() == 0 && !team.has_ended() {
            self.arrive(&seat, &task)?;
        }
        self.free_task(task);
        self.free(seat);
        self.leave(team);
        self.worker.seat = 0;
        (self.worker.current, self.worker.beneath) = (Token::NONE, Token::NONE);
        Some(())
    }

    /// The thread arrives at a barrier of its team.
    pub fn begin_barrier(&mut self) -> Option<()> {
        let (seat, task) = self.implicit().filter(|(seat, _)| seat.arrived.get() == 0)?;
        if self.worker.number == 0 && self.node_limit != 0 {
            let next = self.follow(self.follow(&seat.team)?.barrier(seat.passed.get() + 1))?;
            next.node.set(self.number_node());
        }
        self.arrive(&seat, &task)
    }

    /// The thread leaves the barrier.
    pub fn end_barrier(&mut self) -> Option<()> {
        let (seat, task) = self.implicit().filter(|(seat, _)| seat.arrived.get() != 0)?;
        let team = self.follow(&seat.team).filter(|team| !team.has_ended())?;
        let join = self.follow(&task.barrier)?;
        seat.arrived.set(0);
        seat.passed.add(1);
        task.barrier.copy(team.barrier(seat.passed.get()));
        self.forget_children(&task);
        self.open_node(&task, 0, EdgeKind::Next);
        self.come_after(&task, &join, EdgeKind::Next);
        if self.worker.number == 0 {
            team.passed.set(seat.passed.get());
            self.log_point(join.node.get(), Kind::Barrier, team.construct());
            if team.is_outermost() {
                self.settle(&task.path);
                team.origin.settle_at(task.path.length());
            }
        }
        if team.is_outermost() {
            task.path.settle_at(task.path.length());
        }
        self.end_wait(&task);
        Some(())
    }

    /// The thread's seat and implicit task.
    #[inline]
    pub(super) fn implicit(&self) -> Option<(Ref<'m, Seat>, Ref<'m, Task>)> {
        let seat = self.at::<Seat>(self.worker.seat)?;
        Some((seat, self.follow(&seat.task)?))
    }

    /// The thread's seat, if `task` is its implicit task.
    pub(super) fn seat_of(&self, task: &Task) -> Option<Ref<'m, Seat>> {
        let (seat, implicit) = self.implicit()?;
        core::ptr::eq(implicit.get(), task).then_some(seat)
    }

    fn team(&self, token: Token) -> Option<Ref<'m, Team>> {
        self.at::<Team>(token.id()).filter(|team| team.identity.is(token, self.worker.epoch))
    }

    fn fork(&mut self, site: u32, opener: Token, after: u64) -> Option<Ref<'m, Team>> {
        let team = self.allocate::<Team>()?;
        team.identity.renew(team.id, self.worker.epoch);
        team.holders.set(1);
        team.construct.set(self.shared.construct(site, Kind::Parallel).bits());
        team.fork_node.set(self.number_node());
        team.passed.set(0);
        team.opener.set(opener.0);
        team.opener_seat.set(core::mem::take(&mut self.worker.seat).into());
        team.opener_number.set(self.worker.number.into());
        team.barrier(0).set(self.new_join()?);
        for later in &team.barriers[1..] {
            later.set(self.new_join_numbered(0)?);
        }
        (self.worker.current, self.worker.beneath) = (Token::NONE, Token::NONE);
        self.log_point(team.fork_node.get(), Kind::Fork, team.construct());
        self.log_edge(after, team.fork_node.get(), EdgeKind::Next);
        Some(team)
    }

    fn arrive(&mut self, seat: &Seat, task: &Task) -> Option<()> {
        self.end_work();
        self.close_node(task);
        self.begin_wait(task);
        seat.arrived.set(1);
        let join = self.follow(&task.barrier)?;
        self.offer(task, &join, EdgeKind::Wait)
    }

    fn settle(&self, path: &Path) {
        for (construct, ticks) in path.shares() {
            self.shared.critical[construct.index()].add_shared(ticks);
            self.shared.totals.settled.add_shared(ticks);
        }
    }

    fn leave(&mut self, team: Ref<'m, Team>) {
        if team.holders.0.fetch_sub(1, AcqRel) == 1 {
            team.barriers.iter().for_each(|barrier| self.release(barrier));
            self.free(team);
        }
    }
}
