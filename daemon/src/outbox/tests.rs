use paradyn_model::Tree;
use paradyn_model::batch::Mark;
use paradyn_model::task_graph::{Records, Summary};

use super::*;

const ID: CollectionId = CollectionId(1);

/// The reading at time `n`.
fn entry(n: u64, whole: f64, rows: Vec<(ResourceId, f64)>) -> Entry {
    let span = Interval::new(Nanos(n - 1), Nanos(n));
    Entry {
        span,
        kind: Kind::Counter,
        pace: Pace::AtOnce,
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
        outbox.push(ID, entry(n, whole, vec![(ResourceId(n as u32 / 10), n as f64)]));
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
        outbox.push(ID, Entry { value, ..entry(n, 0.0, Vec::new()) });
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
        outbox.push(ID, Entry { kind: Kind::Gauge, ..entry(n, (n % 3) as f64, Vec::new()) });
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
    outbox.push(ID, entry(1, 5000.0, rows.collect()));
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
        outbox.push(ID, Entry { value, ..entry(n, 0.0, Vec::new()) });
    }
    let batches = drain(&mut outbox, &mut Registry::default());
    let news: Vec<_> = batches.into_iter().flat_map(|batch| batch.task_graphs).collect();
    let sent: usize = news.iter().flat_map(|news| &news.records).map(|it| it.nodes.len()).sum();
    let dropped = news.last().unwrap().summaries[0].dropped_nodes as usize;
    assert_eq!((sent, dropped), (5 * MOST_NODES / 4, 5 * MOST_NODES / 4));
}

/// A host, and 64 ranks on it.
fn node(registry: &mut Registry) -> (ResourceId, Vec<ResourceId>) {
    let host = registry.intern(ResourceId::root(Tree::Machine), "n1");
    (host, (0..64).map(|rank| registry.intern(host, &format!("rank-{rank}"))).collect())
}

fn in_spells_of_20(n: u64, entry: Entry) -> Entry {
    Entry { pace: if n.is_multiple_of(20) { Pace::EndsSpell } else { Pace::Waits }, ..entry }
}

#[test]
fn a_spell_has_the_host_and_its_outliers_in_each_reading_and_the_other_ranks_once() {
    let (mut outbox, mut registry) = (Outbox::default(), Registry::default());
    let (host, ranks) = node(&mut registry);
    let speed = |rank| [(3, 5.0), (9, 0.25)].iter().find(|it| it.0 == rank).map_or(1.0, |it| it.1);
    for n in 1..=45 {
        let rows = (0..64).map(|rank| (ranks[rank], speed(rank) * n as f64));
        let mut entry =
            entry(n, 67.25 * n as f64, rows.chain([(host, 67.25 * n as f64)]).collect());
        entry.value.tallies =
            vec![Tally { row: Some(ranks[0]), mark: Mark::Peer(1), total: n as f64 }];
        outbox.push(ID, in_spells_of_20(n, entry));
    }
    let readings = outbox.pack(&mut registry).0.readings;
    assert_eq!(readings.len(), 40);
    assert!(readings.iter().all(|it| it.rows[0].resources == [ranks[3], ranks[9], host]));
    let reduced = Vec::from_iter(readings.iter().flat_map(|it| &it.reduced));
    assert_eq!(Vec::from_iter(reduced.iter().map(|it| it.interval.end.0)), [20, 40]);
    let Reduced { interval, rows } = &readings[39].reduced[0];
    assert_eq!((interval.start, &rows.values), (Nanos(20), &vec![40.0; 62]));
    assert_eq!(Vec::from_iter(rows.tallies.iter().map(|tally| tally.total)), [40.0]);

    // What has waited is not lost when the collection fails.
    outbox.refused.push(Refusal { id: ID, reason: "no more".to_owned() });
    let [with_readings, last] = &drain(&mut outbox, &mut registry)[..] else { panic!() };
    assert_eq!(with_readings.readings[4].reduced[0].rows.values, [45.0; 62]);
    assert_eq!(last.refused.len(), 1);
}

#[test]
fn the_reading_that_ends_a_phase_is_kept_apart_from_the_spell_before_it() {
    let (mut outbox, mut registry) = (Outbox::default(), Registry::default());
    let (_, ranks) = node(&mut registry);
    for (n, pace) in (1..).zip([Pace::Waits, Pace::Waits, Pace::AtOnce]) {
        let rows = ranks.iter().map(|&rank| (rank, n as f64)).collect();
        outbox.push(ID, Entry { pace, ..entry(n, 0.0, rows) });
    }
    let readings = outbox.pack(&mut registry).0.readings;
    assert_eq!(readings[1].reduced[0].rows.values, [2.0; 64]);
    assert_eq!((&readings[2].rows[0].values, readings[2].reduced.len()), (&vec![3.0; 64], 0));
}

#[test]
fn a_reduced_level_covers_only_the_life_of_its_rank_and_the_time_that_was_measured() {
    let (mut outbox, mut registry) = (Outbox::default(), Registry::default());
    let (_, ranks) = node(&mut registry);
    for n in 1..=20 {
        let alive = ranks.iter().skip(usize::from(n > 4)).filter(|_| n != 10);
        let rows = alive.map(|&rank| (rank, 100.0 + n as f64)).collect();
        let entry = entry(n, if n == 10 { f64::NAN } else { 1.0 }, rows);
        outbox.push(ID, in_spells_of_20(n, Entry { kind: Kind::Gauge, ..entry }));
    }
    let last = outbox.pack(&mut registry).0.readings.pop().unwrap();
    let told = last.reduced.iter().map(|Reduced { interval, rows }| {
        (interval.start.0, interval.end.0, rows.values.len(), (rows.values[0] * 10.0).round())
    });
    assert_eq!(Vec::from_iter(told), [(0, 4, 1, 1025.0), (0, 9, 63, 1050.0), (10, 20, 63, 1155.0)]);
}
