//! The search history graph, for Graphviz.

use std::io::{self, Write};

use paradyn_model::diagnosis::{Test, Verdict};
use paradyn_taskgraph::dot::quoted;

/// A box says its verdict in words as well as in colour. One that is no longer tested is dashed.
pub fn write(tests: &[Test], out: &mut dyn Write) -> io::Result<()> {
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
    writeln!(out, "}}")
}
