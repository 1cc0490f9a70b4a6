//! Tallies, phases that the program asks for, and task graphs: live, and after saving.

use paradyn_archive::Archive;
use paradyn_model::answer::{Details, Query};
use paradyn_model::batch::{
    Batch, Mark, NewResource, PhaseRequest, Readings, Rows, Tally, TaskGraphNews,
};
use paradyn_model::task_graph::{Kind, Node, Records, Summary};
use paradyn_model::{Focus, Nanos, ResourceId, Tree};
use paradyn_query::Store;

use crate::Saver;
use crate::rig::{Rig, ms};

const LOOP: ResourceId = ResourceId(200);
const THREADS: [ResourceId; 2] = [ResourceId(201), ResourceId(202)];

fn rig_with(pair: &str) -> Rig {
    let mut rig = Rig::new(1000);
    rig.join("a");
    rig.enable(pair);
    rig.answer();
    let new = |id, tree, name: &str| NewResource {
        id,
        parent: ResourceId::root(tree),
        name: name.into(),
    };
    let resources = vec![
        new(LOOP, Tree::Region, "loop"),
        new(THREADS[0], Tree::Machine, "early"),
        new(THREADS[1], Tree::Machine, "late"),
    ];
    send(&mut rig, Batch { resources, ..Batch::default() });
    rig
}

fn send(rig: &mut Rig, batch: Batch) {
    let sequence = rig.daemons[0].next_batch().sequence;
    rig.take_in(0, Batch { sequence, ..batch });
}

/// A reading of `pair` now, with running totals of the marks of [`LOOP`].
fn reading(rig: &Rig, pair: &str, value: f64, marks: &[(Mark, f64)]) -> Vec<Readings> {
    let id = rig.collection(pair);
    let tallies =
        marks.iter().map(|&(mark, total)| Tally { row: Some(LOOP), mark, total }).collect();
    let rows = vec![Rows { id, resources: vec![LOOP], values: vec![value], tallies }];
    vec![Readings {
        time: ms(rig.now),
        processes: 1,
        ids: vec![id],
        values: vec![value],
        rows,
        ..Readings::default()
    }]
}

fn details(store: &dyn Store, phase: &str) -> Details {
    let query =
        Query { phase: phase.into(), ..Query::global("region_time@/Region/loop".parse().unwrap()) };
    paradyn_query::read(store, &query).unwrap().details
}

#[test]
fn percentiles_and_culprits_are_kept_for_each_phase_and_saved() {
    let (pair, folder) = ("region_time by Region", tempfile::tempdir().unwrap());
    let mut rig = rig_with(pair);
    let mut saver = Saver::begin(&folder.path().join("a"), &rig.manager);
    let lasting = |millis| Mark::Duration(ms(millis));
    let [early, late] = THREADS.map(Mark::Culprit);
    let first =
        [(lasting(1), 85.0), (lasting(10), 14.0), (lasting(500), 1.0), (early, 25.0), (late, 75.0)];
    for (value, marks) in [(1.0, &first[..]), (2.0, &[(lasting(10), 114.0), (early, 125.0)])] {
        rig.wait(100);
        let readings = reading(&rig, pair, value, marks);
        send(&mut rig, Batch { readings, ..Batch::default() });
        rig.start_phase("next");
        saver.write(&rig.manager);
    }

    let near = |time: Nanos, millis: f64| (time.secs() * 1e3 / millis - 1.0).abs() < 0.01;
    let start = details(&rig.manager, "start");
    let times = start.percentiles.unwrap();
    assert!(near(times.p50, 1.0) && near(times.p90, 10.0) && near(times.p99, 10.0), "{times:?}");
    assert_eq!((times.count, times.max), (100, ms(500)));
    let worst = &start.culprits[0];
    assert_eq!((worst.path.to_string().as_str(), worst.share), ("/Machine/late", 0.75));

    let global = details(&rig.manager, "global");
    assert!(near(global.percentiles.unwrap().p50, 10.0) && global.culprits[0].amount == 125.0);
    assert_eq!(details(&rig.manager, "next").percentiles.unwrap().count, 100);
    let archive = Archive::open(&folder.path().join("a")).unwrap();
    for phase in ["global", "start", "next"] {
        assert_eq!(details(&archive, phase), details(&rig.manager, phase));
    }
}

#[test]
fn a_requested_phase_starts_once_at_the_instant_asked_for() {
    let pair = "region_time by Region";
    let mut rig = rig_with(pair);
    let began = rig.now;
    rig.wait(100);
    let ask = |after, occurrence| PhaseRequest {
        name: "solve".into(),
        time: ms(began + after),
        occurrence,
    };
    // Two processes ask, and then the first asks again.
    let (phases, readings) =
        (vec![ask(20, 1), ask(25, 1), ask(70, 2)], reading(&rig, pair, 10.0, &[]));
    send(&mut rig, Batch { phases, readings, ..Batch::default() });

    let starts =
        Vec::from_iter(rig.manager.phases().all()[2..].iter().map(|p| (p.name.as_str(), p.start)));
    assert_eq!(starts, [("solve", ms(began + 20)), ("solve#2", ms(began + 70))]);
    let totals =
        ["start", "solve", "solve#2"].map(|phase| rig.read(pair, phase).series.total.unwrap());
    assert_eq!(totals.map(f64::round), [2.0, 5.0, 3.0]);
}

#[test]
fn a_task_graph_is_kept_up_to_its_limit_and_saved() {
    let (mut rig, folder) = (rig_with("task_graph"), tempfile::tempdir().unwrap());
    rig.call(|manager| manager.set_tunable("task_graph_nodes", 5.0)).unwrap();
    let mut saver = Saver::begin(&folder.path().join("a"), &rig.manager);
    let (kind, start, time) = (Kind::Task, Nanos::ZERO, ms(1));
    let node = |id| Node {
        id,
        part_of: id,
        kind,
        construct: 0,
        thread: 0,
        start,
        time,
        bounds: None,
        counts: vec![(0, 2.0)],
    };
    for tick in 0..3 {
        let summaries = vec![Summary { tasks: 3 * tick + 3, ..Summary::default() }];
        let nodes = (1..=3).map(|n| node(3 * tick + n)).collect();
        let records = vec![Records { nodes, ..Records::default() }];
        let news = TaskGraphNews { id: rig.collection("task_graph"), summaries, records };
        send(&mut rig, Batch { task_graphs: vec![news], ..Batch::default() });
        saver.write(&rig.manager);
    }

    let live = paradyn_query::task_graphs(&rig.manager, Focus::WHOLE).unwrap();
    let kept = live.pieces.iter().flat_map(|(_, piece)| &piece.nodes).map(|node| node.id);
    assert_eq!((Vec::from_iter(kept), live.dropped_nodes()), (vec![1, 2, 3, 4, 5], 4));
    assert_eq!(Vec::from_iter(live.summaries.values().map(|summary| summary.tasks)), [9]);
    let archive = Archive::open(&folder.path().join("a")).unwrap();
    assert_eq!(paradyn_query::task_graphs(&archive, Focus::WHOLE).unwrap(), live);
}
