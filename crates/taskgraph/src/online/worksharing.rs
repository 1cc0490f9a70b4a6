//! The pieces of shared work that an implicit task takes on: chunks, sections and single blocks.

use super::Tracker;
use super::join::Join;
use super::pool::Link;
use super::task::Task;
use crate::path::Path;
use crate::shared::{ConstructId, EdgeKind, Kind};
use crate::word::Word;

/// A worksharing construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Its pieces are chunks.
    Loop,
    /// Its pieces are sections.
    Sections,
    /// It has one piece.
    Single,
}

/// How a piece stands to the others that its thread runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// It was this thread's to run, after the one before.
    InTurn,
    /// Any thread could have taken it, so it is parallel to the others.
    Free,
}

/// A seat's state in a worksharing construct.
#[repr(C)]
pub(super) struct Piece {
    /// The construct that it entered last.
    construct: Word,
    /// Whether it is in a piece, and if so the implicit task's first node.
    is_open: Word,
    outer_part: Word,
    has_bounds: Word,
    bounds: [Word; 2],
    /// For free pieces: the node and the path that they start from, and the join that they end in.
    origin_node: Word,
    pub(super) origin: Link<Path>,
    end: Link<Join>,
}

impl Piece {
    pub(super) fn clear(&self) {
        [&self.construct, &self.is_open, &self.has_bounds].into_iter().for_each(|word| word.set(0));
        self.origin.clear();
        self.end.clear();
    }

    pub(super) fn bounds(&self) -> Option<(i64, i64)> {
        let [first, end] = self.bounds.each_ref().map(|bound| bound.get() as i64);
        (self.has_bounds.get() != 0).then_some((first, end))
    }
}

impl Tracker<'_, '_> {
    /// The thread enters a worksharing construct at `site`, and so leaves any that it was in.
    pub fn begin_work(&mut self, site: u32, sharing: Sharing) -> Option<()> {
        self.end_work();
        let kind = match sharing {
            Sharing::Loop => Kind::Loop,
            Sharing::Sections => Kind::Section,
            Sharing::Single => Kind::Single,
        };
        self.implicit()?.0.piece.construct.set(self.shared.construct(site, kind).bits());
        Some(())
    }

    /// The thread begins a piece of that construct, and so ends the one before. `bounds` are a
    /// chunk's first iteration and the one that it stops before.
    pub fn begin_piece(&mut self, order: Order, bounds: Option<(i64, i64)>) -> Option<()> {
        let (seat, task) = self.implicit()?;
        let piece = &seat.piece;
        let node = self.close_node(&task);
        if piece.is_open.get() == 0 {
            piece.is_open.set(1);
            piece.outer_part.set(task.node.part_of.get());
        }
        if let Some(origin) = self.follow(&piece.origin) {
            self.end_free_piece(&task, piece)?;
            task.path.copy(&origin);
            self.open_first_node(&task, piece.origin_node.get(), EdgeKind::Spawn);
        } else if order == Order::Free {
            let origin = self.allocate::<Path>()?;
            origin.copy(&task.path);
            piece.origin.set(origin);
            piece.origin_node.set(node);
            piece.end.set(self.new_join()?);
            self.open_first_node(&task, node, EdgeKind::Spawn);
        } else {
            self.open_first_node(&task, node, EdgeKind::Next);
        }
        let (first, end) = bounds.unwrap_or_default();
        piece.has_bounds.set(bounds.is_some().into());
        piece.bounds[0].set(first as u64);
        piece.bounds[1].set(end as u64);
        task.set_construct(ConstructId::from_bits(piece.construct.get()));
        self.count(task.construct());
        self.start_clock(&task);
        Some(())
    }

    /// The thread leaves the worksharing construct that it is in, if any.
    pub fn end_work(&mut self) -> Option<()> {
        let (seat, task) = self.implicit().filter(|(seat, _)| seat.piece.is_open.get() != 0)?;
        let piece = &seat.piece;
        let node = self.close_node(&task);
        if let Some(origin) = self.detach(&piece.origin) {
            self.free(origin);
            self.end_free_piece(&task, piece)?;
            let end = self.follow(&piece.end)?;
            self.log_point(end.node.get(), Kind::LoopEnd, task.construct());
            self.open_node(&task, 0, EdgeKind::Next);
            self.come_after(&task, &end, EdgeKind::Next);
            self.release(&piece.end);
        } else {
            self.open_node(&task, node, EdgeKind::Next);
        }
        piece.is_open.set(0);
        piece.has_bounds.set(0);
        task.node.part_of.set(piece.outer_part.get());
        task.set_construct(self.follow(&seat.team)?.construct());
        self.start_clock(&task);
        Some(())
    }

    fn end_free_piece(&mut self, task: &Task, piece: &Piece) -> Option<()> {
        let end = self.follow(&piece.end)?;
        self.offer(task, &end, EdgeKind::Wait)
    }
}
