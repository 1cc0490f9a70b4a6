//! The messages of `task_graph.proto`.

use paradyn_model::Nanos;
use paradyn_model::task_graph::{
    Caveat, Construct, ConstructTotals, Edge, Node, Records, Summary, TaskTimes,
};
use strum::VariantArray;

use super::{WireError, each, required, try_each};
use crate::pb;

fn kind<K: std::str::FromStr>(name: &str) -> Result<K, WireError> {
    name.parse().or(Err(WireError::Missing("kind")))
}

impl From<Summary> for pb::TaskGraphSummary {
    fn from(summary: Summary) -> Self {
        let TaskTimes { total, min, max, counts } = summary.task_times;
        let (durations, counts) = counts.into_iter().map(|(time, count)| (time.0, count)).unzip();
        let times = pb::TaskTimes { total: total.0, min: min.0, max: max.0, durations, counts };
        Self {
            process: summary.process,
            regions: summary.regions,
            tasks: summary.tasks,
            work: summary.work.0,
            span: summary.span.map(|span| span.0),
            serial: summary.serial.0,
            task_times: Some(times),
            constructs: each(summary.constructs),
            caveats: summary.caveats.iter().map(|caveat| <&str>::from(caveat).to_owned()).collect(),
            dropped_nodes: summary.dropped_nodes,
            generation: summary.generation,
        }
    }
}

impl TryFrom<pb::TaskGraphSummary> for Summary {
    type Error = WireError;
    fn try_from(summary: pb::TaskGraphSummary) -> Result<Self, WireError> {
        let pb::TaskTimes { total, min, max, durations, counts } =
            summary.task_times.unwrap_or_default();
        let counts = durations.into_iter().map(Nanos).zip(counts).collect();
        let caveat = |name: &String| {
            let known = Caveat::VARIANTS.iter().find(|&caveat| <&str>::from(caveat) == name);
            known.copied().ok_or(WireError::Missing("caveat"))
        };
        Ok(Self {
            process: summary.process,
            regions: summary.regions,
            tasks: summary.tasks,
            work: Nanos(summary.work),
            span: summary.span.map(Nanos),
            serial: Nanos(summary.serial),
            task_times: TaskTimes { total: Nanos(total), min: Nanos(min), max: Nanos(max), counts },
            constructs: try_each(summary.constructs)?,
            caveats: summary.caveats.iter().map(caveat).collect::<Result<_, _>>()?,
            dropped_nodes: summary.dropped_nodes,
            generation: summary.generation,
        })
    }
}

impl From<Construct> for pb::Construct {
    fn from(Construct { kind, name }: Construct) -> Self {
        Self { kind: kind.to_string(), name }
    }
}

impl TryFrom<pb::Construct> for Construct {
    type Error = WireError;
    fn try_from(construct: pb::Construct) -> Result<Self, WireError> {
        Ok(Self { kind: kind(&construct.kind)?, name: construct.name })
    }
}

impl From<ConstructTotals> for pb::ConstructTotals {
    fn from(ConstructTotals { construct, count, work, critical }: ConstructTotals) -> Self {
        Self { construct: Some(construct.into()), count, work: work.0, critical: critical.0 }
    }
}

impl TryFrom<pb::ConstructTotals> for ConstructTotals {
    type Error = WireError;
    fn try_from(totals: pb::ConstructTotals) -> Result<Self, WireError> {
        let pb::ConstructTotals { construct, count, work, critical } = totals;
        let construct = required(construct, "construct")?;
        Ok(Self { construct, count, work: Nanos(work), critical: Nanos(critical) })
    }
}

impl From<Records> for pb::TaskGraphRecords {
    fn from(Records { process, constructs, metrics, nodes, edges }: Records) -> Self {
        let constructs = constructs.into_iter().map(|(key, what)| (key, what.into())).collect();
        let metrics = metrics.into_iter().collect();
        Self { process, constructs, metrics, nodes: each(nodes), edges: each(edges) }
    }
}

impl TryFrom<pb::TaskGraphRecords> for Records {
    type Error = WireError;
    fn try_from(records: pb::TaskGraphRecords) -> Result<Self, WireError> {
        let pb::TaskGraphRecords { process, constructs, metrics, nodes, edges } = records;
        let constructs = constructs.into_iter().map(|(key, what)| Ok((key, what.try_into()?)));
        let constructs = constructs.collect::<Result<_, WireError>>()?;
        let metrics = metrics.into_iter().collect();
        Ok(Self { process, constructs, metrics, nodes: try_each(nodes)?, edges: try_each(edges)? })
    }
}

impl From<Node> for pb::Node {
    fn from(node: Node) -> Self {
        let Node { id, part_of, kind, construct, thread, start, time, bounds, counts } = node;
        let (start, time, counts) = (start.0, time.0, counts.into_iter().collect());
        let (kind, (first, bound)) = (kind.to_string(), bounds.unzip());
        Self { id, part_of, kind, construct, thread, start, time, first, bound, counts }
    }
}

impl TryFrom<pb::Node> for Node {
    type Error = WireError;
    fn try_from(node: pb::Node) -> Result<Self, WireError> {
        let mut counts = Vec::from_iter(node.counts);
        counts.sort_by_key(|&(metric, _)| metric);
        Ok(Self {
            id: node.id,
            part_of: node.part_of,
            kind: kind(&node.kind)?,
            construct: node.construct,
            thread: node.thread,
            start: Nanos(node.start),
            time: Nanos(node.time),
            bounds: node.first.zip(node.bound),
            counts,
        })
    }
}

impl From<Edge> for pb::Edge {
    fn from(Edge { from, to, kind }: Edge) -> Self {
        Self { from, to, kind: kind.to_string() }
    }
}

impl TryFrom<pb::Edge> for Edge {
    type Error = WireError;
    fn try_from(edge: pb::Edge) -> Result<Self, WireError> {
        Ok(Self { from: edge.from, to: edge.to, kind: kind(&edge.kind)? })
    }
}
