//! The kept task graph: as a picture, and its chunks or tasks as tables.

use anyhow::bail;
use paradyn_model::answer::TaskGraphs;
use paradyn_model::task_graph::Kind;
use paradyn_model::tunable::TASK_GRAPH_NODES;
use paradyn_taskgraph::{dot, table};

use super::search;
use crate::{Format, Job, Out, Result, Writer};

/// `--format dot`
pub const DOT: Format = Format {
    name: "dot",
    about: "The task graph for Graphviz, with its critical path marked",
    writer: Writer::File(picture),
};

/// `--format chunks`
pub const CHUNKS: Format = Format {
    name: "chunks",
    about: "The thread, loop, bounds, time and counters of each loop chunk, as CSV",
    writer: Writer::File(|job, out| rows(job, out, Kind::Loop, "loop chunks")),
};

/// `--format tasks`
pub const TASKS: Format = Format {
    name: "tasks",
    about: "The thread, construct, time and counters of each explicit task, as CSV",
    writer: Writer::File(|job, out| rows(job, out, Kind::Task, "explicit tasks")),
};

fn picture(job: &Job, out: &mut Out) -> Result<()> {
    // A run without a task graph has only one graph to draw.
    let has_graph = job.status.instances.iter().any(|it| it.pair.metric == "task_graph");
    if !has_graph && job.wait(job.client.diagnosis())?.is_some() {
        job.note("`task_graph` was not collected, so this is the consultant's search");
        return search::write(job, out);
    }
    let graphs = kept(job)?;
    Ok(dot::write(&graphs.records, graphs.dropped_nodes, out)?)
}

fn rows(job: &Job, out: &mut Out, kind: Kind, what: &str) -> Result<()> {
    if table::write(&kept(job)?.records, kind, out)? == 0 {
        job.note(format!("the graph has no {what}, so the table is empty"));
    }
    Ok(())
}

fn kept(job: &Job) -> Result<TaskGraphs> {
    job.filter.refuse_all_but_focus("the task graph")?;
    let graphs = job.wait(job.client.task_graphs(&job.filter.focus, true))?;
    let nodes: usize = graphs.records.iter().map(|records| records.nodes.len()).sum();
    let (dropped, name) = (graphs.dropped_nodes, TASK_GRAPH_NODES.name);
    if nodes == 0 && job.wait(job.client.tunables())?.get(TASK_GRAPH_NODES) == 0.0 {
        bail!("the graph itself was not kept. Run with `-e task_graph --tunable {name}=100000`");
    } else if nodes == 0 {
        bail!("the graph has no nodes: no parallel region has run since `task_graph` was enabled");
    } else if dropped > 0 {
        job.note(format!("{dropped} nodes were not kept; the tunable {name} sets the limit"));
    }
    job.count("nodes", nodes as u64);
    job.count("dropped_nodes", dropped);
    Ok(graphs)
}
