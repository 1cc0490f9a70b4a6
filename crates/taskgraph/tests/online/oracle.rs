//! The whole graph, kept the obvious way, straight from what OpenMP says must wait for what.

use std::collections::BTreeMap;

use paradyn_model::task_graph::Kind;
use paradyn_taskgraph::online::Access;

pub type NodeId = usize;
pub type Construct = (Kind, u32);
pub type Dependences = Vec<(u64, Access)>;

struct Node {
    work: Option<(Construct, u64)>,
    after: Vec<NodeId>,
}

/// Nodes, each listed later than those that it comes after.
#[derive(Default)]
pub struct Oracle(Vec<Node>);

impl Oracle {
    pub fn work(&mut self, after: NodeId, construct: Construct, ticks: u64) -> NodeId {
        self.0.push(Node { work: Some((construct, ticks)), after: vec![after] });
        self.0.len() - 1
    }

    pub fn meet(&mut self, after: impl IntoIterator<Item = NodeId>) -> NodeId {
        self.0.push(Node { work: None, after: after.into_iter().collect() });
        self.0.len() - 1
    }

    pub fn work_by_construct(&self) -> BTreeMap<Construct, u64> {
        self.by_construct(0..self.0.len())
    }

    pub fn critical_by_construct(&self) -> BTreeMap<Construct, u64> {
        let mut lengths: Vec<u64> = Vec::new();
        for node in &self.0 {
            let before = node.after.iter().map(|&at| lengths[at]).max().unwrap_or(0);
            lengths.push(before + node.work.map_or(0, |(_, ticks)| ticks));
        }
        let last = (0..self.0.len()).max_by_key(|&at| lengths[at]);
        let back = |&at: &NodeId| self.0[at].after.iter().copied().max_by_key(|&at| lengths[at]);
        self.by_construct(std::iter::successors(last, back))
    }

    fn by_construct(&self, nodes: impl Iterator<Item = NodeId>) -> BTreeMap<Construct, u64> {
        let mut sums = BTreeMap::new();
        for (construct, ticks) in nodes.filter_map(|at| self.0[at].work) {
            *sums.entry(construct).or_default() += ticks;
        }
        sums
    }
}

/// Whether the later of two siblings must wait for the earlier.
pub fn conflict(one: &Dependences, other: &Dependences) -> bool {
    let clash = |&(address, access): &(u64, Access), &(other_address, other): &(u64, Access)| {
        [access, other].contains(&Access::Everything)
            || (address == other_address && (access != other || access == Access::Write))
    };
    one.iter().any(|a| other.iter().any(|b| clash(a, b)))
}
