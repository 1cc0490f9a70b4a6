//! A kept graph, put together from its records.

use std::collections::{BTreeMap, HashMap};

use paradyn_model::Nanos;
use paradyn_model::task_graph::{EdgeKind, Node, Records};

/// The nodes of one process, and the edges of which both ends were recorded.
pub struct Kept<'a> {
    /// The nodes, by rising id.
    pub nodes: Vec<&'a Node>,
    /// Each edge's kind, by the places of its ends in `nodes`.
    pub edges: BTreeMap<(usize, usize), EdgeKind>,
}

impl<'a> Kept<'a> {
    /// The graph in `records`.
    pub fn new(records: &'a Records) -> Self {
        let mut nodes: Vec<_> = records.nodes.iter().collect();
        nodes.sort_by_key(|node| node.id);
        nodes.dedup_by_key(|node| node.id);
        let places: HashMap<_, _> = nodes.iter().zip(0..).map(|(node, at)| (node.id, at)).collect();
        let edges = (records.edges.iter())
            .filter_map(|edge| {
                Some(((*places.get(&edge.from)?, *places.get(&edge.to)?), edge.kind))
            })
            .collect();
        Self { nodes, edges }
    }

    /// The places of the nodes that come straight after `from`.
    pub fn successors(&self, from: usize) -> impl Iterator<Item = usize> {
        self.edges.range((from, 0)..(from + 1, 0)).map(|(&(_, to), _)| to)
    }

    /// The length of the longest path, and the places of its nodes from first to last.
    pub fn critical_path(&self) -> (Nanos, Vec<usize>) {
        let mut unmet = vec![0_usize; self.nodes.len()];
        self.edges.keys().for_each(|&(_, to)| unmet[to] += 1);
        let mut ready: Vec<_> = (0..self.nodes.len()).filter(|&at| unmet[at] == 0).collect();
        // For each node: the longest path up to its start, and that path's last node.
        let mut before = vec![(Nanos::ZERO, None); self.nodes.len()];
        let mut longest = (Nanos::ZERO, None);
        while let Some(at) = ready.pop() {
            let through = (before[at].0 + self.nodes[at].time, Some(at));
            if through.0 >= longest.0 {
                longest = through;
            }
            for next in self.successors(at) {
                before[next] = before[next].max(through);
                unmet[next] -= 1;
                if unmet[next] == 0 {
                    ready.push(next);
                }
            }
        }
        let mut path: Vec<_> = std::iter::successors(longest.1, |&at| before[at].1).collect();
        path.reverse();
        (longest.0, path)
    }
}
