//! Which rows keep a series, and what that series may say.

use paradyn_histogram::{Breakdown, Entry, Grid, Kind};
use paradyn_model::answer::Series;
use paradyn_model::{ResourceId, Resources, Tree};
use proptest::prelude::*;

use crate::*;

/// A breakdown that takes readings a tick at a time.
struct Table {
    resources: Resources,
    breakdown: Breakdown,
    now: u64,
}

impl Table {
    fn new(tree: Tree, since: u64) -> Self {
        let breakdown = Breakdown::new(tree, Grid::new(ms(0), ms(100), 1000), ms(since));
        Self { resources: Resources::default(), breakdown, now: since }
    }

    fn children(&mut self, parent: ResourceId, count: usize) -> Vec<ResourceId> {
        (0..count).map(|n| self.resources.intern(parent, &n.to_string())).collect()
    }

    /// One reading of a counter, `length` after the one before.
    fn read(&mut self, length: u64, rows: impl IntoIterator<Item = (ResourceId, f64)>) {
        let interval = span(self.now, self.now + length);
        self.now += length;
        self.breakdown.fold_to_reach(interval.end);
        self.breakdown.cover(Entry::coverage(interval));
        for (id, amount) in rows {
            self.breakdown.add(id, Kind::Counter, interval, amount);
        }
    }

    fn elect(&mut self) {
        if self.breakdown.is_contested() {
            self.breakdown.elect(&self.resources);
        }
    }

    fn series(&self, id: ResourceId, kind: Kind) -> Series {
        self.breakdown.series(&[id], kind, &reported(self.now), None)
    }

    fn has_series(&self, id: ResourceId) -> bool {
        !self.series(id, Kind::Counter).points.is_empty()
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn every_total_is_kept_and_no_bucket_of_a_row_is_wrong(
        since in 0..250u64,
        readings in prop::collection::vec((
            prop_oneof![4 => 1..150u64, 1 => 1..4000u64],
            (0..400usize, 0..400usize, 1..1000u32),
            any::<bool>(),
        ), 1..16),
    ) {
        let mut table = Table::new(Tree::Code, since);
        let ids = table.children(ResourceId::root(Tree::Code), 400);
        let mut truth = vec![Vec::new(); ids.len()];
        for (length, (first, count, scale), elect) in readings {
            let amounts = (first..first + count).map(|n| (n % 400, f64::from(scale + n as u32)));
            let interval = span(table.now, table.now + length);
            amounts.clone().for_each(|(n, amount)| truth[n].push((interval, amount)));
            table.read(length, amounts.map(|(n, amount)| (ids[n], amount)));
            if elect {
                table.elect();
            }
        }
        prop_assert!(table.breakdown.rows().filter(|(_, row)| row.series.is_some()).count() <= 256);
        for (&id, truth) in ids.iter().zip(&truth) {
            let series = table.series(id, Kind::Counter);
            prop_assert_eq!(series.total, Some(truth.iter().map(|(_, amount)| amount).sum()));
            prop_assert!(series.points.len() <= 100);
            for (index, point) in (0..).zip(&series.points) {
                let Some(point) = point else { continue };
                let bucket = Interval::new(series.width * index, series.width * (index + 1));
                let share = |&(time, amount): &(Interval, f64)| {
                    Some(amount * time.overlap(bucket)?.length().secs() / time.length().secs())
                };
                let expected = truth.iter().filter_map(share).sum();
                prop_assert!(close(point.value * point.measured.secs(), expected), "{index}");
            }
        }
    }
}

#[test]
fn the_series_go_to_the_largest_rows_even_if_they_come_last() {
    let mut table = Table::new(Tree::Code, 0);
    let ids = table.children(ResourceId::root(Tree::Code), 600);
    table.read(100, ids[..344].iter().map(|&id| (id, 1.0)));
    table.elect();
    table.read(100, ids[344..].iter().map(|&id| (id, 50.0)));
    table.elect();
    assert!(ids.iter().enumerate().all(|(n, &id)| table.has_series(id) == (n >= 344)));
    let points = table.series(ids[599], Kind::Counter).points;
    assert_eq!(points.iter().map(|point| point.unwrap().value).collect::<Vec<_>>(), [0.0, 500.0]);
}

#[test]
fn a_process_far_below_or_above_its_peers_keeps_a_series_beside_larger_hosts() {
    let mut table = Table::new(Tree::Machine, 0);
    let hosts = table.children(ResourceId::root(Tree::Machine), 300);
    let processes: Vec<_> = hosts.iter().flat_map(|&host| table.children(host, 8)).collect();
    let (idle, busy) = (processes[2000], processes[2001]);
    let amount = |id| [(idle, 1.0), (busy, 40.0)].iter().find(|o| o.0 == id).map_or(10.0, |o| o.1);
    let hosts = hosts.iter().map(|&id| (id, 80.0));
    table.read(100, hosts.chain(processes.iter().map(|&id| (id, amount(id)))));
    table.elect();
    assert_eq!([idle, busy, processes[2002]].map(|id| table.has_series(id)), [true, true, false]);
}

#[test]
fn daemons_that_share_a_gauges_row_add_up_in_whichever_order_they_report() {
    let readings = [(span(0, 300), 2.0), (span(200, 400), 4.0)];
    for order in [[0, 1], [1, 0]] {
        let mut table = Table::new(Tree::Machine, 0);
        let host = table.children(ResourceId::root(Tree::Machine), 1)[0];
        table.read(400, []);
        for (interval, level) in order.map(|n| readings[n]) {
            table.breakdown.add(host, Kind::Gauge, interval, level);
        }
        let series = table.series(host, Kind::Gauge);
        let levels: Vec<_> = series.points.iter().map(|p| p.map(|p| p.value.round())).collect();
        assert_eq!(levels, [2.0, 2.0, 6.0, 4.0].map(Some));
        assert!(close(series.total.unwrap(), 3.5));
    }
}
