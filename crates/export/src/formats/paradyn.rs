//! The original Paradyn's folder: `index`, `resources`, and a `hist_N` for each histogram.

use std::collections::HashMap;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use paradyn_model::{Nanos, Tree};

use crate::{Format, Job, Part, Phases, Result, Writer};

/// `--format paradyn`
pub const FORMAT: Format = Format {
    name: "paradyn",
    about: "The original Paradyn's folder, with a text file for each histogram",
    writer: Writer::Folder { write, owns },
};

/// The original names every tree in a focus, and had these.
const ROOTS: [Tree; 3] = [Tree::Code, Tree::Machine, Tree::SyncObject];

fn owns(file: &str) -> bool {
    let number = file.strip_prefix("hist_").and_then(|number| number.parse::<u64>().ok());
    number.is_some() || ["index", "resources"].contains(&file)
}

fn write(job: &Job, folder: &Path) -> Result<()> {
    let (mut index, mut written) = (String::new(), HashMap::new());
    job.each(Phases::All, |answer| {
        // A call is no focus.
        for part in
            job.parts(answer).filter(|it| it.resource.is_none_or(|it| it.tree != Tree::Calls))
        {
            let (metric, focus, phase) =
                (word(&answer.metric.name), focus(part), answer.phase.id.0);
            let (entry, next) = (format!("{metric} {focus} {phase}"), written.len());
            let number = *written.entry(entry.clone()).or_insert(next);
            if number == next {
                writeln!(index, "hist_{number} {entry}")?;
            }
            // Breakdowns can repeat a pair, whose own histogram is the finest.
            if number == next || answer.pair.by.is_none() {
                let values = values(part, job.span(&answer.phase).length());
                let text = format!("histogram {metric}\n{focus}\n{values}");
                fs::write(folder.join(format!("hist_{number}")), text)?;
            }
        }
        Ok(())
    })?;
    fs::write(folder.join("index"), index)?;
    let all = job.wait(job.client.resources(None, u32::MAX, 0))?.resources;
    let leaves =
        all.iter().filter(|it| it.children == 0).map(|it| word(&it.path.to_string()) + "\n");
    job.count("files", written.len() as u64 + 2);
    Ok(fs::write(folder.join("resources"), String::from_iter(leaves))?)
}

fn focus(part: Part) -> String {
    let focus = part.focus();
    let path = |&tree: &Tree| {
        let root = || ROOTS.contains(&tree).then(|| format!("/{tree}"));
        focus.path(tree).map(|path| path.to_string()).or_else(root)
    };
    word(&Vec::from_iter(Tree::ALL.iter().filter_map(path)).join(","))
}

/// The count and the width of the buckets, then a rate or a level a line. A row that kept only
/// its total has one bucket, as wide as the phase is long.
fn values(Part { answer, series, .. }: Part, length: Nanos) -> String {
    let seconds = if answer.metric.is_counter() { series.measured.secs() } else { 1.0 };
    let (values, width) = match series.points.as_slice() {
        [] => (vec![series.total.map(|total| total / seconds)], length),
        points => (points.iter().map(|it| it.map(|point| point.value)).collect(), series.width),
    };
    let (mut text, mut digits) =
        (format!("{} {}\n", values.len(), width.secs()), ryu::Buffer::new());
    for value in values {
        text.extend([digits.format(value.unwrap_or(f64::NAN)), "\n"]);
    }
    text
}

/// Spaces and newlines separate fields, so in a name they are written as in a URL.
fn word(name: &str) -> String {
    let mut word = String::with_capacity(name.len());
    for c in name.chars() {
        if c.is_whitespace() || c.is_control() || c == '%' {
            word.extend(c.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02X}")));
        } else {
            word.push(c);
        }
    }
    word
}
