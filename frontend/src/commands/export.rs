//! `export`.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Result, bail};
use paradyn_model::task_graph::Kind;
use paradyn_model::tunable::TASK_GRAPH_NODES;
use paradyn_taskgraph::{dot, table};
use serde_json::json;

use super::output;
use crate::cli::{Export, ExportFormat, Tasks};
use crate::view;

pub async fn export(Export { format, output, force, graph }: Export) -> Result<()> {
    let Tasks { focus, source } = graph;
    let client = source.open().await?;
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

    let fill = |out: &mut dyn Write| match format {
        ExportFormat::Dot => dot::write(&graphs.records, graphs.dropped_nodes, out),
        ExportFormat::Chunks => table::write(&graphs.records, Kind::Loop, out).map(drop),
        ExportFormat::Tasks => table::write(&graphs.records, Kind::Task, out).map(drop),
    };
    if output == Path::new("-") {
        let mut out = BufWriter::new(io::stdout().lock());
        return Ok(fill(&mut out).and_then(|()| out.flush())?);
    }
    output::write(&client, &output, force, fill).await?;
    let wrote = json!({
        "file": output.to_string_lossy(), "nodes": nodes().count(),
        "dropped_nodes": graphs.dropped_nodes,
    });
    source.live.format.print(wrote, || view::lines([format!("Wrote {}.", output.display())]))
}
