use paradyn_model::batch::Mark;
use paradyn_model::task_graph::{Records, Summary};
use paradyn_model::{Nanos, Tree};

use super::*;

const ID: CollectionId = CollectionId(1);

/// The reading at time `n`.
fn entry(n: u64, whole: f64, rows: Vec<(ResourceId, f64)>) -> Entry {
    let span = Interval::new(Nanos(n - 1), Nanos(n));
    Entry {
        span,
        processes: 1,
        is_breakdown: true,
        value: Value { whole, rows, ..Value::default() },
    }
}

fn drain(outbox: &mut Outbox, registry: &mut Registry) -> Vec<Batch> {
    let mut batches = Vec::new();
    loop {
        let (batch, has_more) = outbox.pack(registry);
        batches.push(batch);
        if !has_more {
            return batches;
        }
    }
}

fn readings(outbox: &mut Outbox) -> Vec<Readings> {
    drain(outbox, &mut Registry::default()).into_iter().flat_map(|batch| batch.readings).collect()
}

#[test]
fn a_long_wait_keeps_few_readings_but_the_total_and_every_row() {
    let mut outbox = Outbox::default();
    for n in 1..=5000 {
        let whole = if n > 4000 { f64::NAN } else { n as f64 };
        outbox.push(
            ID,
            Kind::Counter,
            entry(n, whole, vec![(ResourceId(n as u32 / 10), n as f64)]),
        );
    }
    let readings = readings(&mut outbox);
    assert!(readings.len() <= MOST_READINGS);
    assert!(readings.is_sorted_by(|a, b| a.time < b.time));
    assert_eq!(readings.iter().map(|r| r.values[0]).fold(0.0, f64::max), 4000.0);
    let rows = readings.iter().flat_map(|r| r.rows[0].resources.iter().zip(&r.rows[0].values));
    let rows: BTreeMap<_, _> = rows.collect();
    assert!((1..500).all(|row| *rows[&ResourceId(row)] == f64::from(row * 10 + 9)));
}

#[test]
fn a_long_wait_keeps_each_tally_and_summary_at_its_newest_and_all_records() {
    let mut outbox = Outbox::default();
    for n in 1..=1000 {
        let tally = Tally { row: None, mark: Mark::Duration(Nanos(n / 10)), total: n as f64 };
        let value = Value {
            tallies: vec![tally],
            summaries: vec![Summary { tasks: n, ..Summary::default() }],
            records: vec![Records::default()],
            ..Value::default()
        };
        outbox.push(ID, Kind::Counter, Entry { value, ..entry(n, 0.0, Vec::new()) });
    }
    let (batch, _) = outbox.pack(&mut Registry::default());
    let mut totals = BTreeMap::new();
    let tallies = batch.readings.iter().flat_map(|readings| &readings.rows[0].tallies);
    totals.extend(tallies.map(|tally| (tally.mark, tally.total)));
    assert!((1..100).all(|n| totals[&Mark::Duration(Nanos(n))] == (n * 10 + 9) as f64));
    assert!(batch.task_graphs.len() <= MOST_READINGS);
    assert_eq!(batch.task_graphs.last().unwrap().summaries[0].tasks, 1000);
    assert_eq!(batch.task_graphs.iter().map(|news| news.records.len()).sum::<usize>(), 1000);
}

#[test]
fn a_long_wait_keeps_the_mean_of_a_gauge() {
    let mut outbox = Outbox::default();
    for n in 1..=3000 {
        outbox.push(ID, Kind::Gauge, entry(n, (n % 3) as f64, Vec::new()));
    }
    let (mut area, mut before) = (0.0, 0);
    for reading in readings(&mut outbox) {
        area += reading.values[0] * (reading.time.0 - before) as f64;
        before = reading.time.0;
    }
    assert!((area - 3000.0).abs() < 1e-6, "{area}");
}

#[test]
fn much_news_is_split_with_resources_first_and_the_end_last() {
    let (mut outbox, mut registry) = (Outbox::default(), Registry::default());
    let name = |n| format!("{n:01000}");
    let rows = (0..5000).map(|n| (registry.intern(ResourceId::root(Tree::Code), &name(n)), 1.0));
    outbox.push(ID, Kind::Counter, entry(1, 5000.0, rows.collect()));
    outbox.refused.push(Refusal { id: ID, reason: "no more".to_owned() });
    outbox.is_closing = true;

    let batches = drain(&mut outbox, &mut registry);
    let [early @ .., with_readings, last] = batches.as_slice() else { panic!("too few batches") };
    assert!(batches.iter().all(|batch| batch.resources.len() < 2000));
    assert_eq!(batches.iter().map(|batch| batch.resources.len()).sum::<usize>(), 5000);
    assert!(early.iter().all(|batch| batch.readings.is_empty() && !batch.last));
    assert_eq!((with_readings.readings.len(), with_readings.refused.len()), (1, 0));
    assert_eq!((last.refused.len(), last.last), (1, true));
}

#[test]
fn a_long_wait_drops_the_nodes_of_a_trace_and_counts_them() {
    use paradyn_model::task_graph::{self, Node};
    let (start, time, kind) = (Nanos::ZERO, Nanos::ZERO, task_graph::Kind::Task);
    let node = Node {
        id: 1,
        part_of: 1,
        kind,
        construct: 0,
        thread: 0,
        start,
        time,
        bounds: None,
        counts: Vec::new(),
    };
    let mut outbox = Outbox::default();
    for n in 1..=10 {
        let records =
            vec![Records { nodes: vec![node.clone(); MOST_NODES / 4], ..Records::default() }];
        let value = Value { summaries: vec![Summary::default()], records, ..Value::default() };
        outbox.push(ID, Kind::Counter, Entry { value, ..entry(n, 0.0, Vec::new()) });
    }
    let batches = drain(&mut outbox, &mut Registry::default());
    let news: Vec<_> = batches.into_iter().flat_map(|batch| batch.task_graphs).collect();
    let sent: usize = news.iter().flat_map(|news| &news.records).map(|it| it.nodes.len()).sum();
    let dropped = news.last().unwrap().summaries[0].dropped_nodes as usize;
    assert_eq!((sent, dropped), (5 * MOST_NODES / 4, 5 * MOST_NODES / 4));
}
