//! The search history graph, for Graphviz.

use anyhow::{Context, ensure};
use paradyn_model::diagnosis::{Test, Verdict};
use paradyn_taskgraph::dot::quoted;

use crate::{Format, Job, Out, Result, Writer};

/// `--format search`
pub const FORMAT: Format = Format {
    name: "search",
    about: "The consultant's search history graph, for Graphviz",
    writer: Writer::File(write),
};

/// A box says its verdict in words as well as in colour. One that is no longer tested is dashed.
pub(super) fn write(job: &Job, out: &mut Out) -> Result<()> {
    job.filter.refuse_all_but_focus("the search")?;
    ensure!(job.filter.focus.is_whole(), "--focus does not apply to the search");
    let diagnosis = job.wait(job.client.diagnosis())?;
    let tests = diagnosis.context("there was no search: run without --no-consult")?.tests;
    job.count("nodes", tests.len() as u64);
    writeln!(out, "digraph search {{\n  rankdir=LR;\n  node [shape=box, fontname=Helvetica];")?;
    for (id, Test { hypothesis, focus, parent, verdict, active, share }) in tests.iter().enumerate()
    {
        let what = if focus.is_whole() { hypothesis.clone() } else { focus.to_string() };
        let share = share.map(|share| format!(", {:.0}%", share * 100.0)).unwrap_or_default();
        let colour = match verdict {
            Verdict::True => "#f4a582",
            Verdict::False => "#e6e6e6",
            Verdict::Unknown => "#d1e5f0",
        };
        let label = quoted(&[what, format!("{verdict}{share}")]);
        let style = if *active { "filled" } else { "filled,dashed" };
        writeln!(out, "  t{id} [label={label}, fillcolor=\"{colour}\", style=\"{style}\"];")?;
        if let Some(parent) = parent {
            writeln!(out, "  t{parent} -> t{id};")?;
        }
    }
    Ok(writeln!(out, "}}")?)
}
