//! The chunks or the tasks of a kept graph as a CSV table.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use paradyn_model::Nanos;
use paradyn_model::task_graph::{Kind, Node, Records};

/// Writes a row for each chunk of a [`Kind::Loop`] or for each [`Kind::Task`], in order of process
/// and start. Returns how many there were.
///
/// A chunk runs from iteration `lower` and stops before `upper`. Times are seconds. Each metric that
/// was counted has a column, which is empty where it was not counted throughout.
pub fn write(processes: &[Records], kind: Kind, out: impl io::Write) -> io::Result<usize> {
    let metrics: BTreeSet<_> = processes.iter().flat_map(|it| it.metrics.values()).collect();
    let what: &[_] = if kind == Kind::Loop { &["loop", "lower", "upper"] } else { &["task"] };
    let mut table = csv::Writer::from_writer(out);
    let head = [&["process", "thread"], what, &["start", "time"]].concat();
    table.write_record(head.into_iter().chain(metrics.iter().map(|name| name.as_str())))?;
    let mut rows = 0;
    for records in processes {
        for parts in wholes(records, kind) {
            let first = parts[0];
            let name = records.constructs.get(&first.construct).map_or("", |it| &it.name);
            let mut row = vec![as_text(&records.process), first.thread.to_string(), as_text(name)];
            if kind == Kind::Loop {
                let bounds =
                    first.bounds.map(|(lower, upper)| [lower, upper].map(|n| n.to_string()));
                row.extend(bounds.unwrap_or_default());
            }
            let time = parts.iter().fold(Nanos::ZERO, |sum, part| sum + part.time);
            row.extend([seconds(first.start), seconds(time)]);
            let counts = metrics.iter().map(|name| count(&parts, name, records));
            row.extend(counts.map(|count| count.map_or(String::new(), |count| count.to_string())));
            table.write_record(row)?;
            rows += 1;
        }
    }
    table.flush()?;
    Ok(rows)
}

/// The parts of each chunk or task, earliest first. It has several if it created or awaited tasks.
fn wholes(records: &Records, kind: Kind) -> Vec<Vec<&Node>> {
    let mut wholes = BTreeMap::<u64, Vec<&Node>>::new();
    for part in records.nodes.iter().filter(|node| node.kind == kind) {
        wholes.entry(part.part_of).or_default().push(part);
    }
    let mut wholes: Vec<_> = wholes.into_values().collect();
    wholes.iter_mut().for_each(|parts| parts.sort_by_key(|part| part.start));
    wholes.sort_by_key(|parts| parts[0].start);
    wholes
}

fn count(parts: &[&Node], metric: &str, records: &Records) -> Option<f64> {
    let (number, _) = records.metrics.iter().find(|(_, name)| *name == metric)?;
    let of =
        |part: &&Node| part.counts.iter().find(|count| count.0 == *number).map(|count| count.1);
    let counts = parts.iter().filter(|part| part.time > Nanos::ZERO).map(of);
    counts.reduce(|sum, count| Some(sum? + count?))?
}

fn seconds(time: Nanos) -> String {
    format!("{}.{:09}", time.0 / 1_000_000_000, time.0 % 1_000_000_000)
}

/// Keeps a spreadsheet from taking `name` for a formula.
pub fn as_text(name: &str) -> String {
    let is_formula = name.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula || name.starts_with(['\t', '\r']) { format!("'{name}") } else { name.to_owned() }
}
