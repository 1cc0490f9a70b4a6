//! The records from which the graph itself is rebuilt. A node numbered zero is not recorded.

use super::Tracker;
use super::task::Task;
use crate::record::{EDGE_KIND_BITS, RawNode};
use crate::shared::{ConstructId, EdgeKind, Kind, MOST_RING_NODES};
use crate::word::Word;

const FEWEST_RING_NODES: u64 = 1 << 13;
const EDGES_A_NODE: u32 = 3;
const COUNTS_A_NODE: u32 = 4;

/// The node that a task is in.
#[repr(C)]
pub(super) struct OpenNode {
    pub(super) id: Word,
    pub(super) part_of: Word,
    /// When its clock first started, or zero.
    pub(super) start: Word,
    pub(super) ticks: Word,
}

impl Tracker<'_, '_> {
    /// Gives the rings room for the whole limit, if that is small enough, so that none can be lost.
    fn prepare_log(&self) {
        let nodes = self.ring_nodes();
        self.shared.nodes.prepare(self.room, nodes);
        self.shared.edges.prepare(self.room, EDGES_A_NODE * nodes);
    }

    fn ring_nodes(&self) -> u32 {
        self.node_limit.clamp(FEWEST_RING_NODES, MOST_RING_NODES) as u32
    }

    /// Records that `event` has happened `count` times since this thread's last event, at `since`.
    /// Call it before telling of the present one.
    pub fn count_event(&mut self, since: u64, event: u64, count: u64) -> Option<()> {
        let task =
            self.current().filter(|task| task.since.get() != 0 && task.node.id.get() != 0)?;
        self.shared.counts.prepare(self.room, COUNTS_A_NODE * self.ring_nodes());
        let record = [task.node.id.get(), self.now.saturating_sub(since), event, count];
        self.shared.counts.push(self.room, record).then_some(())
    }

    /// The number of a new node.
    #[inline]
    pub(super) fn number_node(&self) -> u64 {
        if self.node_limit == 0 {
            return 0;
        }
        self.prepare_log();
        let totals = &self.shared.totals;
        let last = totals.numbered_before.get().saturating_add(self.node_limit);
        if totals.numbered.get() >= last {
            return 0;
        }
        let id = totals.numbered.add_shared(1).wrapping_add(1);
        if id <= last { id } else { 0 }
    }

    /// Gives `task` a new node, which follows `after`.
    #[inline]
    pub(super) fn open_node(&self, task: &Task, after: u64, kind: EdgeKind) {
        let id = self.number_node();
        task.node.id.set(id);
        task.node.start.set(0);
        task.node.ticks.set(0);
        self.log_edge(after, id, kind);
    }

    /// Likewise, for the first node of a task or of a piece of shared work.
    #[inline]
    pub(super) fn open_first_node(&self, task: &Task, after: u64, kind: EdgeKind) {
        self.open_node(task, after, kind);
        task.node.part_of.set(task.node.id.get());
    }

    /// Stops the clock of `task`, and records its node. Returns the node's number.
    #[inline]
    pub(super) fn close_node(&self, task: &Task) -> u64 {
        self.stop_clock(task);
        if self.node_limit != 0 {
            let node = &task.node;
            self.log_node(&RawNode {
                id: node.id.get(),
                part_of: node.part_of.get(),
                kind: Kind::Other as u8,
                construct: task.construct(),
                thread: self.worker.number,
                start: if node.start.get() == 0 { self.now } else { node.start.get() },
                ticks: node.ticks.get(),
                bounds: self.seat_of(task).and_then(|seat| seat.piece.bounds()),
            });
        }
        task.node.id.get()
    }

    /// Records a meeting point in `construct`.
    #[inline]
    pub(super) fn log_point(&self, id: u64, kind: Kind, construct: ConstructId) {
        if self.node_limit != 0 {
            let (kind, thread, start) = (kind as u8, self.worker.number, self.now);
            let (part_of, ticks, bounds) = (id, 0, None);
            self.log_node(&RawNode { id, part_of, kind, construct, thread, start, ticks, bounds });
        }
    }

    #[inline]
    pub(super) fn log_edge(&self, from: u64, to: u64, kind: EdgeKind) {
        // A node that lost an edge is as good as dropped.
        if from != 0
            && to != 0
            && !self.shared.edges.push(self.room, [from, to << EDGE_KIND_BITS | kind as u64])
        {
            self.tally.dropped_nodes.add(1);
        }
    }

    fn log_node(&self, node: &RawNode) {
        if node.id == 0 || !self.shared.nodes.push(self.room, node.pack()) {
            self.tally.dropped_nodes.add(1);
        }
    }
}
