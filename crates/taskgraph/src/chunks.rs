//! The chunks of a kept graph as a CSV table.

use std::collections::BTreeMap;
use std::io;

use paradyn_model::Nanos;
use paradyn_model::task_graph::{Kind, Node, Records};

/// Writes a row for each chunk, in order of process and start. Returns how many there were.
///
/// A chunk runs from iteration `lower` and stops before `upper`. Times are seconds.
pub fn write(processes: &[Records], out: impl io::Write) -> io::Result<usize> {
    let mut table = csv::Writer::from_writer(out);
    table.write_record(["process", "thread", "loop", "lower", "upper", "start", "time"])?;
    let mut rows = 0;
    for records in processes {
        for chunk in chunks(records) {
            let name = records.constructs.get(&chunk.construct).map_or("", |it| &it.name);
            let bounds = chunk.bounds.map(|(lower, upper)| (lower.to_string(), upper.to_string()));
            let (lower, upper) = bounds.unwrap_or_default();
            table.write_record([
                as_text(&records.process),
                chunk.thread.to_string(),
                as_text(name),
                lower,
                upper,
                seconds(chunk.start),
                seconds(chunk.time),
            ])?;
            rows += 1;
        }
    }
    table.flush()?;
    Ok(rows)
}

/// One node for each chunk. A chunk that created or awaited tasks was recorded in several parts.
fn chunks(records: &Records) -> Vec<Node> {
    let mut whole = BTreeMap::<u64, Node>::new();
    for part in records.nodes.iter().filter(|node| node.kind == Kind::Loop) {
        let chunk = whole.entry(part.part_of).or_insert(Node { time: Nanos::ZERO, ..*part });
        chunk.start = chunk.start.min(part.start);
        chunk.time += part.time;
    }
    let mut chunks: Vec<_> = whole.into_values().collect();
    chunks.sort_by_key(|chunk| chunk.start);
    chunks
}

fn seconds(time: Nanos) -> String {
    format!("{}.{:09}", time.0 / 1_000_000_000, time.0 % 1_000_000_000)
}

/// Keeps a spreadsheet from taking `name` for a formula.
fn as_text(name: &str) -> String {
    let is_formula = name.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula || name.starts_with(['\t', '\r']) { format!("'{name}") } else { name.to_owned() }
}
