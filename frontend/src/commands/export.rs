//! `export`.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Result, bail};
use paradyn_api::Client;
use paradyn_model::answer::TaskGraphs;
use paradyn_model::task_graph::Kind;
use paradyn_model::tunable::TASK_GRAPH_NODES;
use paradyn_taskgraph::{dot, table};
use serde_json::json;

use super::output;
use crate::cli::{Export, ExportFormat, Tasks};
use crate::view::{self, search_graph};

pub async fn export(Export { format, output, force, graph }: Export) -> Result<()> {
    let Tasks { focus, source } = graph;
    let client = source.open().await?;
    let (graphs, tests) = match (format, client.diagnosis().await?) {
        (ExportFormat::Search, None) => bail!("there was no search: run without --no-consult"),
        (ExportFormat::Search, Some(diagnosis)) => (TaskGraphs::default(), diagnosis.tests),
        // A run without a task graph has only one graph to draw.
        (ExportFormat::Dot, Some(diagnosis)) if !has_task_graph(&client).await? => {
            view::say("`task_graph` was not collected, so this is the consultant's search");
            (TaskGraphs::default(), diagnosis.tests)
        }
        _ => (kept_graphs(&client, &focus, format).await?, Vec::new()),
    };
    let fill = |out: &mut dyn Write| match format {
        ExportFormat::Chunks => table::write(&graphs.records, Kind::Loop, out).map(drop),
        ExportFormat::Tasks => table::write(&graphs.records, Kind::Task, out).map(drop),
        _ if graphs.records.is_empty() => search_graph::write(&tests, out),
        _ => dot::write(&graphs.records, graphs.dropped_nodes, out),
    };
    if output == Path::new("-") {
        let mut out = BufWriter::new(io::stdout().lock());
        return Ok(fill(&mut out).and_then(|()| out.flush())?);
    }
    output::write(&client, &output, force, fill).await?;
    let nodes = tests.len() + graphs.records.iter().map(|it| it.nodes.len()).sum::<usize>();
    let wrote = json!({
        "file": output.to_string_lossy(), "nodes": nodes,
        "dropped_nodes": graphs.dropped_nodes,
    });
    source.live.format.print(wrote, || view::lines([format!("Wrote {}.", output.display())]))
}

async fn has_task_graph(client: &Client) -> Result<bool> {
    Ok(client.status().await?.instances.iter().any(|it| it.pair.metric == "task_graph"))
}

async fn kept_graphs(client: &Client, focus: &str, format: ExportFormat) -> Result<TaskGraphs> {
    let graphs = client.task_graphs(&focus.parse()?, true).await?;
    let nodes = || graphs.records.iter().flat_map(|records| &records.nodes);
    if nodes().next().is_none() {
        let name = TASK_GRAPH_NODES.name;
        if client.tunables().await?.get(TASK_GRAPH_NODES) == 0.0 {
            bail!(
                "the graph itself was not kept. Run with `-e task_graph --tunable {name}=100000`"
            );
        }
        bail!("the graph has no nodes: no parallel region has run since `task_graph` was enabled");
    }
    if matches!(format, ExportFormat::Chunks) && !nodes().any(|node| node.kind == Kind::Loop) {
        view::say("the graph has no loop chunks, so the table is empty");
    }
    if matches!(format, ExportFormat::Tasks) && !nodes().any(|node| node.kind == Kind::Task) {
        view::say("the graph has no explicit tasks, so the table is empty");
    }
    if graphs.dropped_nodes > 0 {
        let (dropped, name) = (graphs.dropped_nodes, TASK_GRAPH_NODES.name);
        view::say(&format!("{dropped} nodes were not kept; the tunable {name} sets the limit"));
    }
    Ok(graphs)
}
