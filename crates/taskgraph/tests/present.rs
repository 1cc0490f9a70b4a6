//! Jobs, pictures and tables, from summaries and records that are written out here.

use std::io::Write;
use std::process::{Command, Stdio};

use paradyn_model::Nanos;
use paradyn_model::task_graph::{
    Caveat, Construct, ConstructTotals, Edge, EdgeKind, Kind, Node, Records, Summary,
};
use paradyn_taskgraph::{dot, job, table};

fn summary(process: &str, construct: &str, work: u64, span: u64) -> Summary {
    let construct = Construct { kind: Kind::Task, name: construct.to_owned() };
    let (work, critical) = (Nanos(work), Nanos(span));
    Summary {
        process: process.to_owned(),
        regions: 1,
        tasks: 2,
        work,
        span: Some(critical),
        constructs: vec![ConstructTotals { construct, count: 2, work, critical }],
        ..Summary::default()
    }
}

/// Nodes 1, 2, ... with these kinds and times, all of a construct called `name`.
fn records(name: &str, nodes: &[(Kind, u64)], edges: &[(u64, u64, EdgeKind)]) -> Records {
    let node = |(&(kind, time), id): (&(Kind, u64), u64)| Node {
        id,
        part_of: id,
        kind,
        construct: 7,
        thread: 1,
        start: Nanos(id * 1_000_000_000),
        time: Nanos(time),
        bounds: (kind == Kind::Loop).then_some((-4, 4)),
        counts: Vec::new(),
    };
    Records {
        metrics: Default::default(),
        process: name.to_owned(),
        constructs: [(7, Construct { kind: Kind::Task, name: name.to_owned() })].into(),
        nodes: nodes.iter().zip(1..).map(node).collect(),
        edges: edges.iter().map(|&(from, to, kind)| Edge { from, to, kind }).collect(),
    }
}

fn dot_of(records: Records, dropped: u64) -> String {
    let mut text = Vec::new();
    dot::write(&[records], dropped, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn rendered(dot: &str) -> String {
    let mut graphviz = (Command::new("dot").arg("-Tsvg"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("Graphviz is installed");
    graphviz.stdin.take().unwrap().write_all(dot.as_bytes()).unwrap();
    let output = graphviz.wait_with_output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn processes_run_side_by_side_and_spells_of_one_process_in_series() {
    let (outdated, later) =
        (summary("a", "x", 5, 2), Summary { generation: 1, ..summary("a", "z", 10, 3) });
    let job = job::combine(&[summary("a", "x", 10, 4), summary("b", "y", 50, 6), outdated, later]);
    assert_eq!((job.processes, job.tasks, job.parallelism()), (2, 6, Some(10.0)));
    assert_eq!(job.critical_process.as_deref(), Some("a"));
    let shares: Vec<_> =
        job.constructs.iter().map(|it| (&*it.construct.name, it.critical.0)).collect();
    assert_eq!(shares, [("x", 4), ("z", 3), ("y", 0)]);
}

#[test]
fn what_was_not_measured_is_missing_and_not_zero() {
    let unseen = Summary { caveats: [Caveat::NotMeasured].into(), ..Summary::default() };
    let job = job::combine(&[unseen]);
    assert_eq!(
        (job.work, job.span, job.parallelism(), job.task_time_at(0.5)),
        (None, None, None, None)
    );
    assert_eq!(job.caveats, [Caveat::NotMeasured].into());

    let full = Summary { span: None, ..summary("a", "x", 10, 0) };
    let job = job::combine(&[full, summary("b", "y", 50, 6)]);
    assert_eq!((job.work, job.span, job.parallelism()), (Some(Nanos(60)), None, None));
}

#[test]
fn a_picture_marks_the_longer_side_of_a_diamond_and_draws_dependences_directly() {
    use EdgeKind::Dependence as After;
    use Kind::{Dependence, Task};
    let nodes = [(Task, 10), (Dependence, 0), (Task, 20), (Task, 30), (Dependence, 0), (Task, 10)];
    let edges =
        [(1, 2), (2, 3), (2, 4), (3, 5), (4, 5), (5, 6), (6, 99)].map(|(a, b)| (a, b, After));
    let dot = dot_of(records("f", &nodes, &edges), 0);
    let statements = |is_critical| {
        let lines = dot.lines().filter(|line| line.trim().starts_with("p0n"));
        let wanted = lines.filter(|line| line.contains("class=\"critical\"") == is_critical);
        wanted
            .map(|line| line.split(" [").next().unwrap().trim().replace("p0n", ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(statements(true), ["1", "4", "6", "1 -> 4", "4 -> 6"]);
    assert_eq!(statements(false), ["3", "1 -> 3", "3 -> 6"]);
    assert!(rendered(&dot).contains("work 70 ns, span 50 ns"));
}

#[test]
fn a_picture_of_part_of_a_graph_says_so() {
    let picture = |dropped| rendered(&dot_of(records("f", &[(Kind::Task, 1)], &[]), dropped));
    assert!(picture(12).contains("Incomplete: 12 "));
    assert!(!picture(0).contains("Incomplete"));
}

#[test]
fn any_name_is_drawn_as_the_text_that_it_is() {
    let svg = rendered(&dot_of(records("\"];a<b>&lt;\\N\n\\", &[(Kind::Task, 1)], &[]), 0));
    assert!(svg.contains(">&quot;];a&lt;b&gt;&amp;lt;\\N\u{fffd}\\</text>"), "{svg}");
    assert_eq!(svg.matches("class=\"node").count(), 1);

    let long = format!("start{}@file.cpp:12", "é".repeat(50_000));
    assert!(
        rendered(&dot_of(records(&long, &[(Kind::Task, 1)], &[]), 0)).contains("é@file.cpp:12<")
    );
}

#[test]
fn a_chunk_is_one_row_however_many_parts_it_has_and_names_stay_text() {
    let nodes = [(Kind::Loop, 5), (Kind::Task, 100), (Kind::Loop, 6), (Kind::Loop, 2_000_000_007)];
    let mut records = records("=f(\"a\",b)", &nodes, &[]);
    records.nodes[2].part_of = 1;
    records.nodes[3].bounds = None;
    let mut table = Vec::new();
    assert_eq!(table::write(&[records], Kind::Loop, &mut table).unwrap(), 2);
    let expected = "process,thread,loop,lower,upper,start,time\n\
        NAME,1,NAME,-4,4,1.000000000,0.000000011\n\
        NAME,1,NAME,,,4.000000000,2.000000007\n";
    assert_eq!(String::from_utf8(table).unwrap(), expected.replace("NAME", r#""'=f(""a"",b)""#));
}

#[test]
fn a_task_has_a_count_only_if_all_its_parts_have() {
    let mut records = records("t", &[(Kind::Task, 1); 4], &[]);
    records.metrics = [(3, "PAPI_TOT_INS".into())].into();
    (records.nodes[1].part_of, records.nodes[3].part_of) = (1, 3);
    for (at, count) in [(0, 40.0), (1, 2.0), (2, 9.0)] {
        records.nodes[at].counts = vec![(3, count)];
    }
    let mut table = Vec::new();
    table::write(&[records], Kind::Task, &mut table).unwrap();
    let table = String::from_utf8(table).unwrap();
    let last_cells: Vec<_> = table.lines().map(|row| row.rsplit(',').next().unwrap()).collect();
    assert_eq!(last_cells, ["PAPI_TOT_INS", "42", ""]);
}
