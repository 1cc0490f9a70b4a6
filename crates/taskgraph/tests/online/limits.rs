//! Memory follows the live tasks, and what does not fit is said not to.

use std::sync::atomic::Ordering::Relaxed;

use paradyn_model::Nanos;
use paradyn_model::task_graph::{Caveat, Kind, Summary};
use paradyn_taskgraph::online::{Access, REMEMBERED};
use paradyn_taskgraph::reader::Taken;
use paradyn_taskgraph::shared::THREADS;

use crate::bench::{Names, ROOM_WORDS, Thread, limited, reader, records, summary, with_graph};
use crate::runtime::Runtime;

const HEAP: usize = 1 << 30;
const MANY: u64 = 2 * REMEMBERED;

/// Runs `body` in one region. Returns the summary and the most bytes in use.
fn measure(heap: usize, body: impl FnOnce(&mut Thread)) -> (Summary, usize) {
    with_graph(heap, |graph| {
        let mut thread = Thread::new(limited(graph, 0), 0);
        let region = thread.open();
        body(&mut thread);
        thread.close(region);
        (summary(graph), graph.heap.peak_bytes())
    })
}

#[test]
fn random_programs_give_back_all_that_they_take() {
    with_graph(HEAP, |graph| {
        let mut runtime = Runtime::new(limited(graph, 0), 7);
        let mut peak_after = |regions| {
            for _ in 0..regions {
                runtime.run_region(|_| ());
                runtime.forget_the_past();
            }
            graph.heap.peak_bytes()
        };
        let (early, late) = (peak_after(500), peak_after(1500));
        assert!(late < early + early / 2, "{early} bytes grew to {late}");
    });
}

#[test]
fn addresses_that_can_hold_nothing_up_take_no_memory() {
    let (summary, bytes) = measure(HEAP, |thread| {
        for address in 0..MANY {
            thread.now += 10;
            thread.task(1, &[(8 * address, Access::Write)], 100);
        }
    });
    assert_eq!((summary.span, summary.caveats), (Some(Nanos(10 * MANY + 100)), [].into()));
    assert!(bytes < 100_000, "{bytes} bytes");
}

#[test]
fn a_chain_through_ever_new_addresses_is_exact_in_bounded_memory() {
    let (summary, bytes) = measure(HEAP, |thread| {
        for link in 0..MANY {
            thread.task(1, &[(8 * link, Access::Read), (8 * link + 8, Access::Write)], 100);
        }
    });
    assert_eq!((summary.span, summary.caveats), (Some(Nanos(100 * MANY)), [].into()));
    assert!(bytes < 30_000_000, "{bytes} bytes");
}

#[test]
fn a_fan_over_two_growing_arrays_is_exact_in_bounded_memory() {
    let (summary, bytes) = measure(HEAP, |thread| {
        for at in (0..MANY).map(|at| 8 * at) {
            thread.task(1, &[(at, Access::Read), ((1 << 32) + at, Access::Write)], 100);
        }
    });
    assert_eq!((summary.span, summary.caveats), (Some(Nanos(100)), [].into()));
    assert!(bytes < 35_000_000, "{bytes} bytes");
}

#[test]
fn an_old_address_is_either_remembered_or_said_to_be_forgotten() {
    let reuse_after = |others| {
        let (summary, _) = measure(HEAP, |thread| {
            (0..others).for_each(|address| thread.task(1, &[(8 * address, Access::Write)], 100));
            thread.task(1, &[(0, Access::Read)], 100);
        });
        (summary.span.unwrap().0, summary.caveats)
    };
    assert_eq!(reuse_after(REMEMBERED), (200, [].into()));
    assert_eq!(reuse_after(MANY), (100, [Caveat::DependencesForgotten].into()));
}

#[test]
fn too_many_live_tasks_leave_the_span_unknown() {
    let (summary, _) = measure(1 << 20, |thread| {
        let tasks: Vec<_> = (0..10_000).map(|_| thread.create(1, &[])).collect();
        tasks.into_iter().for_each(|task| thread.run(task, 100));
    });
    assert_eq!((summary.span, summary.caveats), (None, [Caveat::OutOfMemory].into()));
}

#[test]
fn too_many_threads_leave_the_span_unknown() {
    let (summary, _) = measure(HEAP, |thread| {
        Thread::new(thread.graph, THREADS).tell(|t| t.pause());
    });
    assert_eq!((summary.span, summary.caveats), (None, [Caveat::OutOfMemory].into()));
}

#[test]
fn a_path_through_very_many_constructs_keeps_its_length_and_its_largest_shares() {
    let (summary, _) = measure(HEAP, |thread| {
        thread.task(1, &[(0, Access::Write)], 5000);
        (2..3002).for_each(|site| thread.task(site, &[(0, Access::Write)], 10));
    });
    assert_eq!((summary.tasks, summary.work), (3001, Nanos(35_000)));
    assert_eq!(summary.span, Some(Nanos(35_000)));
    let first = summary.constructs.iter().find(|totals| totals.construct.name == "1").unwrap();
    assert_eq!(first.critical, Nanos(5000));
    let other = summary.constructs.iter().find(|totals| totals.construct.kind == Kind::Other);
    assert!(other.unwrap().critical > Nanos(29_000));
}

#[test]
fn nodes_past_the_limit_are_counted_and_change_no_figure() {
    let run = |node_limit| {
        with_graph(HEAP, |graph| {
            let mut thread = Thread::new(limited(graph, node_limit), 0);
            let region = thread.open();
            (0..100).for_each(|_| thread.task(1, &[], 100));
            thread.close(region);
            (records(graph).nodes.len() as u64, summary(graph))
        })
    };
    let ((all, whole), (kept, cut), (none, unkept)) = (run(1000), run(50), run(0));
    assert!((40..=50).contains(&kept), "{kept} nodes");
    assert_eq!((kept + cut.dropped_nodes, none), (all, 0));
    assert_eq!(Summary { dropped_nodes: 0, ..cut }, whole);
    assert_eq!(unkept, whole);
}

#[test]
fn records_that_are_overwritten_before_they_are_read_are_counted() {
    let run = |tasks_a_read: u64| {
        with_graph(HEAP, |graph| {
            let mut thread = Thread::new(limited(graph, u64::MAX), 0);
            let (mut taken, mut count) = (Taken::default(), 0);
            thread.open();
            for task in 1..=100_000 {
                thread.task(1, &[], 100);
                if task % tasks_a_read == 0 {
                    let records = reader(graph).unwrap().take_records(&mut taken, &mut Names);
                    count += (records.nodes.len() + records.edges.len()) as u64;
                }
            }
            (count, taken.missed())
        })
    };
    let ((all, none_missed), (some, missed)) = (run(1000), run(100_000));
    assert!(none_missed == 0 && missed > 0);
    assert_eq!(some + missed, all);
}

#[test]
fn scribbled_memory_harms_neither_the_program_nor_the_reader() {
    let mut random = fastrand::Rng::with_seed(3);
    for scribble in
        [|word| word, |word| word % 5000, |word| word | u64::MAX << 3] as [fn(u64) -> u64; 3]
    {
        with_graph(HEAP, |graph| {
            let mut thread = Thread::new(graph, 0);
            let region = thread.open();
            thread.task(1, &[], 100);
            // All but the generation and the flags, which would only switch everything off.
            let words = graph.room.piece(1, ROOM_WORDS / 8).unwrap();
            words[2..].iter().for_each(|word| word.store(scribble(random.u64(..)), Relaxed));
            thread.task(2, &[(8, Access::Write)], 100);
            thread.close(region);
            assert!(
                reader(graph).unwrap().summary(&mut Names, Some(u64::MAX)).constructs.len() <= 2048
            );
            assert!(records(graph).nodes.len() <= ROOM_WORDS / 8);
        });
    }
}
