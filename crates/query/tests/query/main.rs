//! Queries, answered from a data manager that simulated daemons feed.

mod breakdowns;
mod derived;
#[path = "../../../datamgr/tests/manager/rig/mod.rs"]
mod rig;

use paradyn_model::batch::{NewResource, Readings, Rows};
use paradyn_model::{ResourceId, Tree};
use rig::{Rig, ms};

/// The resources that [`announce`] makes known, each with its parent's place in this list.
const RESOURCES: [(Result<usize, Tree>, &str); 8] = [
    (Err(Tree::Code), "ocean"),
    (Ok(0), "main"),
    (Ok(0), "advect"),
    (Ok(0), "idle"),
    (Err(Tree::Code), "[kernel]"),
    (Err(Tree::Machine), "a"),
    (Ok(5), "p1"),
    (Ok(5), "p2"),
];

fn id(name: &str) -> ResourceId {
    ResourceId(200 + RESOURCES.iter().position(|(_, n)| *n == name).unwrap() as u32)
}

/// The first daemon makes [`RESOURCES`] known, and answers its orders.
fn announce(rig: &mut Rig) {
    rig.daemons[0].read(ms(rig.now), 0, false);
    let new = RESOURCES.map(|(parent, name)| {
        let parent = parent.map_or_else(ResourceId::root, |at| id(RESOURCES[at].1));
        NewResource { id: id(name), parent, name: name.into() }
    });
    rig.daemons[0].outbox[0].resources.extend(new);
    rig.deliver(0);
}

/// The first daemon sends one pair's running total or level, and those of its rows.
fn send(rig: &mut Rig, text: &str, value: f64, rows: &[(&str, f64)]) {
    let collection = rig.collection(text);
    let (resources, values) = rows.iter().map(|&(name, value)| (id(name), value)).unzip();
    let mut batch = rig.daemons[0].next_batch();
    batch.readings.push(Readings {
        reduced: Vec::new(),
        time: ms(rig.now),
        processes: 1,
        ids: vec![collection],
        values: vec![value],
        rows: vec![Rows { id: collection, resources, values, tallies: Vec::new() }],
    });
    rig.take_in(0, batch);
}

/// The path and total of each row.
fn rows(rig: &Rig, text: &str) -> Vec<(String, Option<f64>)> {
    let rows = rig.read(text, "global").rows.into_iter();
    rows.map(|row| (row.path.to_string(), row.series.total)).collect()
}
