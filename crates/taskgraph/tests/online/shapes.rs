//! Small graphs with figures worked out by hand.

use std::sync::mpsc;

use paradyn_model::Nanos;
use paradyn_model::task_graph::{Caveat, EdgeKind, Kind};
use paradyn_taskgraph::job;
use paradyn_taskgraph::online::{Access, Token};

use crate::bench::{Names, Thread, limited, reader, records, restarted, summary, with_graph};

const HEAP: usize = 256 << 20;
const MILLI: u64 = 1_000_000;

#[test]
fn a_fan_has_the_parallelism_of_its_width_whatever_the_serial_time() {
    with_graph(HEAP, |graph| {
        let mut thread = Thread::new(graph, 0);
        for _ in 0..2 {
            thread.now += 500 * MILLI;
            let region = thread.open();
            (0..8).for_each(|_| thread.task(1, &[], MILLI));
            thread.close(region);
        }
        let job = job::combine(&[summary(graph)]);
        assert_eq!((job.tasks, job.regions, job.parallelism()), (16, 2, Some(8.0)));
        assert_eq!((job.span, job.serial), (Some(Nanos(2 * MILLI)), Nanos(500 * MILLI)));
    });
}

#[test]
fn task_times_have_exact_ends_and_close_percentiles() {
    with_graph(HEAP, |graph| {
        let mut thread = Thread::new(graph, 0);
        let region = thread.open();
        (1..=1000).for_each(|micros| thread.task(1, &[], micros * 1000));
        thread.close(region);
        let job = job::combine(&[summary(graph)]);
        assert_eq!((job.task_times.min, job.task_times.max), (Nanos(1000), Nanos(MILLI)));
        assert_eq!(job.mean_task_time(), Some(Nanos(500_500)));
        for percent in 1..=100 {
            let time = job.task_time_at(f64::from(percent) / 100.0 - 1e-9).unwrap().0 as f64;
            assert!((time / (f64::from(percent) * 1e4) - 1.0).abs() < 0.032, "{percent}%: {time}");
        }
    });
}

#[test]
fn an_open_region_shows_how_far_it_has_come() {
    with_graph(HEAP, |graph| {
        let mut thread = Thread::new(graph, 0);
        thread.open();
        (0..3).for_each(|_| thread.task(1, &[(8, Access::Write)], MILLI));
        thread.task(1, &[], MILLI);
        let ended = summary(graph);
        assert_eq!((ended.work, ended.span), (Nanos(4 * MILLI), Some(Nanos(3 * MILLI))));
        assert_eq!(ended.caveats, [Caveat::RegionOpen].into());

        let task = thread.create(1, &[(8, Access::Read)]);
        thread.tell(|t| t.switch(Token::NONE, task));
        let live = reader(graph).unwrap().summary(&mut Names, Some(thread.now + 10 * MILLI));
        assert_eq!((live.work, live.span), (Nanos(14 * MILLI), Some(Nanos(13 * MILLI))));
    });
}

#[test]
fn a_restart_waits_for_the_next_outermost_region() {
    with_graph(HEAP, |graph| {
        let mut thread = Thread::new(graph, 0);
        let old_region = thread.open();
        thread.task(1, &[], MILLI);
        let old_task = thread.create(1, &[]);
        let graph = restarted(graph);
        thread.graph = graph;
        thread.task(1, &[], MILLI);
        thread.close(old_region);
        assert!(reader(graph).is_none());

        let region = thread.open();
        thread.task(1, &[], 5);
        thread.tell(|t| t.finish(old_task, Token::NONE));
        thread.close(old_region);
        thread.close(region);
        let job = job::combine(&[summary(graph)]);
        assert_eq!((job.tasks, job.ended_tasks(), job.work), (1, 1, Some(Nanos(5))));
        assert_eq!(job.caveats, [].into());
    });
}

#[test]
fn outermost_regions_that_overlap_are_said_to() {
    with_graph(HEAP, |graph| {
        let mut threads = [0, 1].map(|number| Thread::new(graph, number));
        let regions = threads.each_mut().map(Thread::open);
        for (thread, region) in threads.iter_mut().zip(regions) {
            thread.now += MILLI;
            thread.close(region);
        }
        let summary = summary(graph);
        assert_eq!(summary.span, Some(Nanos(2 * MILLI)));
        assert_eq!(summary.caveats, [Caveat::RegionsOverlapped].into());
    });
}

#[test]
fn a_thread_carries_on_when_another_ends_the_untied_task_that_it_ran() {
    with_graph(HEAP, |graph| {
        let [mut first, mut second] = [0, 1].map(|number| Thread::new(graph, number));
        let region = first.open();
        second.tell(|t| t.begin_implicit_task(region, 1));
        let task = first.create(1, &[]);
        first.tell(|t| t.pause());
        second.tell(|t| t.pause());
        second.tell(|t| t.switch(Token::NONE, task));
        (first.now, second.now) = (101, 101);
        first.tell(|t| t.finish(task, Token::NONE));
        second.tell(|t| t.resume());
        second.now += 7;
        second.tell(|t| t.end_implicit_task());
        first.close(region);
        assert_eq!(summary(graph).work, Nanos(107));
    });
}

#[test]
fn a_dependence_on_a_task_that_ended_long_ago_is_still_an_edge() {
    with_graph(HEAP, |graph| {
        let mut thread = Thread::new(graph, 0);
        let region = thread.open();
        thread.task(1, &[(0, Access::Write)], 10);
        thread.now += MILLI;
        (1..1000).for_each(|address| thread.task(2, &[(address, Access::Write)], 10));
        thread.task(3, &[(0, Access::Read)], 10);
        thread.close(region);

        let records = records(graph);
        let task_at = |site: &str| {
            let tasks = records.nodes.iter().filter(|node| node.kind == Kind::Task);
            tasks
                .into_iter()
                .find(|node| records.constructs[&node.construct].name == site)
                .unwrap()
                .id
        };
        let dependent = |from| {
            let mut edges = records.edges.iter().filter(|edge| edge.kind == EdgeKind::Dependence);
            edges.find(|edge| edge.from == from).unwrap().to
        };
        assert_eq!(dependent(dependent(task_at("1"))), task_at("3"));
    });
}

#[test]
fn threads_that_race_to_end_tasks_lose_neither_the_longest_nor_memory() {
    const ROUNDS: u64 = 400;
    const WIDTH: u64 = 200;
    with_graph(HEAP, |graph| {
        let graph = limited(graph, 0);
        let mut creator = Thread::new(graph, 0);
        let region = creator.open();
        std::thread::scope(|scope| {
            let (done, all_done) = mpsc::channel();
            let queues = [1, 2, 3, 4].map(|number| {
                let (queue, batches) = mpsc::channel::<Vec<(Token, u64)>>();
                let done = done.clone();
                scope.spawn(move || {
                    let mut thread = Thread::new(graph, number);
                    for batch in batches {
                        batch.into_iter().for_each(|(task, ticks)| thread.run(task, ticks));
                        done.send(()).unwrap();
                    }
                });
                queue
            });
            for _ in 0..ROUNDS {
                let tasks: Vec<_> =
                    (1..=WIDTH).map(|ticks| (creator.create(1, &[]), ticks)).collect();
                for (first, queue) in queues.iter().enumerate() {
                    queue.send(tasks.iter().copied().skip(first).step_by(4).collect()).unwrap();
                }
                creator.tell(|t| t.pause());
                all_done.iter().take(4).for_each(drop);
                creator.tell(|t| t.end_taskwait());
            }
        });
        creator.close(region);
        let summary = summary(graph);
        assert_eq!(summary.span, Some(Nanos(ROUNDS * WIDTH)));
        assert_eq!(summary.work, Nanos(ROUNDS * WIDTH * (WIDTH + 1) / 2));
        assert!(graph.heap.peak_bytes() < 500_000, "{} bytes", graph.heap.peak_bytes());
    });
}
