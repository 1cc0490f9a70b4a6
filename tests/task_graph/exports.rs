//! The kept graph, as a picture and as a table of chunks.

use std::collections::BTreeSet;

use crate::support::{Sandbox, assert_has, assert_near, succeed};
use crate::{COMPILERS, measure, number, with_program};

const KEEP: &str = "--tunable task_graph_nodes=10000";

/// The exported picture, once Graphviz has drawn it without complaint.
fn picture(sandbox: &Sandbox) -> String {
    sandbox.text("export --from out --format dot -o graph.dot --force");
    let drawn = succeed(sandbox.command("dot").args(["-Tsvg", "graph.dot"]));
    assert_eq!(String::from_utf8_lossy(&drawn.stderr), "");
    std::fs::read_to_string(sandbox.path("graph.dot")).unwrap()
}

#[test]
fn a_wavefront_is_drawn_with_its_dependences_and_one_way_through_it() {
    for compiler in COMPILERS {
        let sandbox = with_program(compiler, "shapes");
        measure(&sandbox, 2, KEEP, "./shapes wavefront");
        let dot = picture(&sandbox);
        let count = |parts: &[&str]| {
            dot.lines().filter(|line| parts.iter().all(|p| line.contains(p))).count()
        };
        // A 4 by 4 grid has 24 edges, and 7 nodes from corner to corner.
        let (task, critical) = (r#"label="task\nwavefront@shapes.c:"#, r#"class="critical""#);
        assert_eq!((count(&[task]), count(&[task, critical])), (16, 7), "{dot}");
        assert_eq!((count(&["dashed"]), count(&["dashed", critical])), (24, 6), "{dot}");
        assert_eq!(count(&["Incomplete"]), 0);
    }
}

#[test]
fn the_table_has_every_chunk_with_its_bounds_and_time() {
    for compiler in COMPILERS {
        let sandbox = with_program(compiler, "shapes");
        let (known, measured) = measure(&sandbox, 2, KEEP, "./shapes dynamic");
        let table = sandbox.text("export --from out --format chunks -o -");
        let rows: Vec<Vec<_>> = table.lines().skip(1).map(|row| row.split(',').collect()).collect();
        let bounds: BTreeSet<_> =
            rows.iter().map(|row| format!("{}..{}", row[3], row[4])).collect();
        assert_eq!(
            bounds,
            (0..6).map(|at| format!("{}..{}", 2 * at, 2 * at + 2)).collect(),
            "{table}"
        );
        for row in &rows {
            assert!(
                ["0", "1"].contains(&row[1]) && row[2].contains("dynamic@shapes.c:"),
                "{table}"
            );
        }
        let time: f64 = rows.iter().map(|row| row[6].parse::<f64>().unwrap()).sum();
        let (least, most) = (number(&known["work"]), number(&measured["work"]));
        assert_near(time, least.midpoint(most), (most - least).abs() / 2.0 + 1e-3);
        let elapsed = number(&sandbox.json("report --from out")["elapsed"]);
        assert!(rows.iter().all(|row| row[5].parse::<f64>().unwrap() < elapsed), "{table}");
    }
}

#[test]
fn a_graph_past_its_limit_says_so_and_keeps_its_figures() {
    let sandbox = with_program("gcc", "many");
    let (_, measured) = measure(&sandbox, 2, "--tunable task_graph_nodes=100", "./many tree 5000");
    assert_eq!(measured["tasks"], 5000);
    let wrote = sandbox.json("export --from out --format dot -o graph.dot");
    assert!(
        number(&wrote["nodes"]) <= 100.0 && number(&wrote["dropped_nodes"]) > 5000.0,
        "{wrote}"
    );
    assert_has(&picture(&sandbox), &["Incomplete"]);

    measure(&sandbox, 2, "", "./many tree 5");
    assert_has(&sandbox.error("export --from out --format dot -o -"), &["task_graph_nodes"]);
}
