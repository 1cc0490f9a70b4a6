//! A kept graph in Graphviz's DOT language, with its critical path in red.

mod picture;

use std::io::{self, Write};

use paradyn_model::Nanos;
use paradyn_model::task_graph::{EdgeKind, Kind, Records};
use picture::{Line, Picture, Shape};

const CRITICAL: &str = r##"class="critical", color="#d62728", penwidth=2.5"##;
/// The most characters of a name in a label, and in a tooltip.
const LABEL_CHARS: usize = 44;
const TOOLTIP_CHARS: usize = 1000;

/// Writes one cluster for each process. `dropped_nodes` is how many the records lack.
pub fn write(processes: &[Records], dropped_nodes: u64, mut out: impl Write) -> io::Result<()> {
    let mut title =
        vec!["Red: the critical path. Dashed: a dependence. Dotted: a wait.".to_owned()];
    if dropped_nodes != 0 {
        title.push(format!(
            "Incomplete: {dropped_nodes} nodes were not kept. Figures and path are those of the rest."
        ));
    }
    writeln!(out, "digraph tasks {{")?;
    writeln!(out, "  graph [fontname=Helvetica, fontsize=11, ranksep=0.3, nodesep=0.2];")?;
    writeln!(out, "  node [fontname=Helvetica, fontsize=10, color=gray40, height=0.25];")?;
    writeln!(out, "  edge [color=gray40, arrowsize=0.6];")?;
    for (number, records) in processes.iter().enumerate() {
        write_process(number, records, &mut out)?;
    }
    writeln!(out, "  label={};\n}}", quoted(&title))
}

fn write_process(number: usize, records: &Records, out: &mut impl Write) -> io::Result<()> {
    let picture = Picture::new(records);
    let figures = format!("work {}, span {}", time(picture.work), time(picture.span));
    let title = quoted(&[shortened(&records.process, 2 * LABEL_CHARS), figures]);
    writeln!(out, "  subgraph cluster_{number} {{")?;
    writeln!(out, "    label={title}; labelloc=t; color=gray80;")?;
    let name = |at: usize| format!("p{number}n{}", picture.shapes[&at].node.id);
    for (&at, shape) in &picture.shapes {
        let mut attributes = look_of_shape(shape, records, picture.is_slight(shape.time));
        attributes.extend(shape.is_critical.then(|| CRITICAL.to_owned()));
        writeln!(out, "    {} [{}];", name(at), attributes.join(", "))?;
    }
    for (&(from, to), &line) in &picture.lines {
        writeln!(out, "    {} -> {} [{}];", name(from), name(to), look_of_line(line))?;
    }
    writeln!(out, "  }}")
}

fn look_of_shape(shape: &Shape, records: &Records, is_slight: bool) -> Vec<String> {
    let node = shape.node;
    let name = records.constructs.get(&node.construct).map_or("", |construct| &construct.name);
    let short_name = shortened(name.strip_prefix("/Region/OpenMP/").unwrap_or(name), LABEL_CHARS);
    let what = match (node.kind, node.bounds) {
        (Kind::Loop, Some((lower, upper))) => format!("chunk [{lower}, {upper})"),
        (Kind::Loop, None) => "chunk".to_owned(),
        (Kind::Parallel, _) => "implicit task".to_owned(),
        (Kind::Task | Kind::Single, _) if node.part_of != node.id => {
            format!("{}, continued", node.kind)
        }
        (kind, _) => kind.to_string(),
    };
    let cost = format!("{}, thread {}", time(shape.time), node.thread);
    let tooltip = quoted(&[what.clone(), shortened(name, TOOLTIP_CHARS), cost.clone()]);
    let filled = |colour: &str, label: &[String]| {
        format!(
            r#"shape=box, style="rounded,filled", fillcolor="{colour}", label={}"#,
            quoted(label)
        )
    };
    let plain = |label: &[String]| format!("shape=box, margin=0.05, label={}", quoted(label));
    let look = match node.kind {
        Kind::Dependence | Kind::LoopEnd => "shape=point, width=0.08".to_owned(),
        Kind::Parallel if is_slight => "shape=point, width=0.08".to_owned(),
        Kind::Fork => plain(&["parallel".to_owned(), short_name]),
        Kind::Join => plain(&["end of parallel".to_owned()]),
        Kind::Barrier | Kind::Taskwait | Kind::Taskgroup => plain(&[what]),
        Kind::Task => filled("#dbe9f6", &[what, short_name, cost]),
        Kind::Loop | Kind::Section => filled("#dff0d8", &[what, short_name, cost]),
        Kind::Parallel | Kind::Single | Kind::Other => filled("#f3eedd", &[what, short_name, cost]),
    };
    vec![look, format!("tooltip={tooltip}")]
}

fn look_of_line(line: Line) -> String {
    let style = match line.kind {
        EdgeKind::Next | EdgeKind::Spawn => "solid",
        EdgeKind::Wait => "dotted",
        EdgeKind::Dependence => "dashed",
    };
    if line.is_critical { format!("style={style}, {CRITICAL}") } else { format!("style={style}") }
}

/// Lines of text as a DOT string, in which Graphviz finds no escape and no entity.
pub fn quoted(lines: &[String]) -> String {
    let escaped = |line: &String| {
        let printable = line.replace(char::is_control, "\u{fffd}");
        printable.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
    };
    format!("\"{}\"", lines.iter().map(escaped).collect::<Vec<_>>().join(r"\n"))
}

/// At most `limit` characters of `name`: its start, and its end with the file and line.
fn shortened(name: &str, limit: usize) -> String {
    let chars: Vec<char> = name.chars().collect();
    if chars.len() <= limit {
        return name.to_owned();
    }
    let (start, end) = (&chars[..limit / 2 - 1], &chars[chars.len() - limit / 2..]);
    start.iter().chain(&['…']).chain(end).collect()
}

fn time(time: Nanos) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let Some((size, unit)) = units.into_iter().find(|&(size, _)| time.0 as f64 >= size) else {
        return format!("{} ns", time.0);
    };
    let amount = time.0 as f64 / size;
    format!("{amount:.*} {unit}", 2_usize.saturating_sub(amount.log10() as usize))
}
