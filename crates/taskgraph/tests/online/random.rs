//! Random programs on random schedules, against the oracle.

use std::collections::BTreeMap;

use paradyn_model::task_graph::{ConstructTotals, Kind, Summary};
use paradyn_taskgraph::kept::Kept;
use paradyn_taskgraph::online::{Access, Graph, Order, Sharing, Start, Token};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::bench::{Thread, limited, records, restarted, summary, with_graph};
use crate::oracle::Construct;
use crate::runtime::Runtime;

const HEAP: usize = 64 << 20;

fn by_construct(summary: &Summary, of: fn(&ConstructTotals) -> u64) -> BTreeMap<Construct, u64> {
    let key =
        |totals: &ConstructTotals| (totals.construct.kind, totals.construct.name.parse().unwrap());
    summary.constructs.iter().filter(|it| of(it) != 0).map(|it| (key(it), of(it))).collect()
}

fn run(graph: Graph, seed: u64) -> Runtime {
    let mut runtime = Runtime::new(graph, seed);
    (0..3).for_each(|_| runtime.run_region(|_| ()));
    runtime
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn work_span_and_shares_are_those_of_the_whole_graph(seed: u64) {
        with_graph(HEAP, |graph| {
            let runtime = run(limited(graph, 0), seed);
            let (summary, oracle) = (summary(graph), &runtime.oracle);
            assert_eq!(by_construct(&summary, |it| it.work.0), oracle.work_by_construct());
            assert_eq!(by_construct(&summary, |it| it.critical.0), oracle.critical_by_construct());
            assert_eq!(by_construct(&summary, |it| it.count), runtime.counts);
            assert_eq!(summary.span.unwrap().0, oracle.critical_by_construct().values().sum());
            let tasks = runtime.counts.iter().filter(|((kind, _), _)| *kind == Kind::Task);
            assert_eq!(summary.tasks, tasks.map(|(_, count)| count).sum());
            assert_eq!(summary.caveats, [].into());
        });
    }

    #[test]
    fn the_kept_graph_has_the_same_work_and_span(seed: u64) {
        with_graph(HEAP, |graph| {
            let oracle = run(graph, seed).oracle;
            let records = records(graph);
            let work: u64 = records.nodes.iter().map(|node| node.time.0).sum();
            assert_eq!(work, oracle.work_by_construct().values().sum());
            let (span, path) = Kept::new(&records).critical_path();
            assert_eq!(span.0, oracle.critical_by_construct().values().sum());
            assert_eq!(summary(graph).dropped_nodes, 0);

            let mut dot = Vec::new();
            paradyn_taskgraph::dot::write(&[records], 0, &mut dot).unwrap();
            let dot = String::from_utf8(dot).unwrap();
            let (lines, shapes): (Vec<_>, Vec<_>) =
                dot.lines().filter(|line| line.contains("\"critical\"")).partition(|line| line.contains("->"));
            assert!(shapes.len() <= path.len());
            assert_eq!(lines.len() + 1, shapes.len(), "the marked path has a gap:\n{dot}");
        });
    }
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn the_span_so_far_is_never_more_than_the_true_one(seed: u64) {
        with_graph(HEAP, |graph| {
            let mut runtime = Runtime::new(graph, seed);
            let mut steps = 0;
            runtime.run_region(|oracle| {
                steps += 1;
                if steps % 16 == 0 {
                    let summary = summary(graph);
                    assert!(summary.span.unwrap().0 <= oracle.critical_by_construct().values().sum());
                    assert!(summary.work.0 <= oracle.work_by_construct().values().sum());
                }
            });
        });
    }

    #[test]
    fn events_in_any_order_do_no_harm_and_leave_no_trace_after_a_restart(seed: u64) {
        with_graph(HEAP, |graph| {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut threads = [0, 1, 2].map(|number| Thread::new(graph, number));
            let mut tokens = vec![Token::NONE];
            for _ in 0..5000 {
                let thread = &mut threads[random.usize(..3)];
                thread.now = random.u64(1..);
                let token = nonsense(thread, &tokens[tokens.len().saturating_sub(8)..], &mut random);
                tokens.extend(token);
            }
            summary(graph);
            paradyn_taskgraph::dot::write(&[records(graph)], 0, std::io::sink()).unwrap();

            let graph = restarted(graph);
            graph.arm();
            let oracle = run(graph, seed).oracle;
            assert_eq!(by_construct(&summary(graph), |it| it.critical.0), oracle.critical_by_construct());
        });
    }
}

fn nonsense(thread: &mut Thread, tokens: &[Token], random: &mut fastrand::Rng) -> Option<Token> {
    let [one, other] = [(); 2].map(|()| *random.choice(tokens).unwrap());
    let start = random.choice([Start::Deferred, Start::Undeferred]).unwrap();
    let access = random.choice([Access::Read, Access::Write, Access::Everything]).unwrap();
    let (choice, number) = (random.u32(..26), random.u32(..3));
    thread.tell(|t| {
        match choice {
            0 => return t.begin_outermost_region(number),
            1 => return t.begin_nested_region(number),
            2 | 3 => return t.create_task(number, start),
            4 => return t.create_taskloop(number, 2, start),
            5 => return t.taskloop_task(one, 1),
            6 => return t.await_dependences(),
            7 => t.dependences_met(one),
            8 => t.end_region(one),
            9 | 10 => t.begin_implicit_task(one, number),
            11 => t.end_implicit_task(),
            12 => t.begin_barrier(),
            13 => t.end_barrier(),
            14 => t.switch(one, other),
            15 => t.finish(one, other),
            16 => t.pause(),
            17 => t.resume(),
            18 => t.end_taskwait(),
            19 => t.begin_taskgroup(),
            20 => t.end_taskgroup(),
            21 => t.begin_work(number, Sharing::Loop),
            22 => t.begin_piece(Order::Free, None),
            23 => t.end_work(),
            _ => t.depend(one, number.into(), access),
        };
        None
    })
}
