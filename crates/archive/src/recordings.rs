//! Reading one instance's data in one phase.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use paradyn_histogram::{Breakdown, BreakdownRow, Bucket, Grid, Histogram, Tallies};
use paradyn_model::batch::{CollectionId, Mark};
use paradyn_model::task_graph::Summary;
use paradyn_model::{Interval, Nanos, PhaseId, ResourceId, Resources, Tree};
use paradyn_query::{KeptGraphs, Recording};
use rusqlite::{Connection, Row};

use crate::changes::InstanceKey;
use crate::columns::{Amounts, Buckets, Count, bucket};
use crate::packed::unpack;
use crate::read::{Result, get, json, select};

/// So many breakdowns stay in memory. An answer for one function consults several whole ones.
const KEPT: usize = 8;

/// An instance and a phase.
type Key = (InstanceKey, i32);

#[derive(Debug)]
pub(crate) struct Recordings {
    connection: Connection,
    /// The breakdowns that were read last, each with SQLite's `data_version` of that time.
    recent: RefCell<VecDeque<((Key, i64), Recording)>>,
}

impl Recordings {
    pub fn new(connection: Connection) -> Self {
        Self { connection, recent: RefCell::default() }
    }

    pub fn get(
        &self,
        instance: InstanceKey,
        phase: PhaseId,
        by: Option<Tree>,
        resources: &Resources,
    ) -> Result<Option<Recording>> {
        let (db, key) = (self.connection.unchecked_transaction()?, (instance, phase.0));
        if by.is_none() {
            return load(&db, key, by, resources);
        }
        let version = db.prepare_cached("PRAGMA data_version")?.query_one([], |row| row.get(0))?;
        let mut recent = self.recent.borrow_mut();
        let known = recent.iter().position(|(it, _)| *it == (key, version));
        let recording = match known.and_then(|at| recent.remove(at)) {
            Some((_, recording)) => Some(recording),
            None => load(&db, key, by, resources)?,
        };
        recent.truncate(KEPT - 1);
        recording.iter().for_each(|it| recent.push_front(((key, version), it.clone())));
        Ok(recording)
    }
}

fn load(
    db: &Connection,
    key: Key,
    by: Option<Tree>,
    resources: &Resources,
) -> Result<Option<Recording>> {
    let sql = "SELECT sum, measured, min, max, start, width, capacity, buckets,
                   row_width, row_capacity, row_coverage, phase
               FROM histograms WHERE instance = ?1
               AND phase = (SELECT stored_in FROM histograms WHERE instance = ?1 AND phase = ?2)";
    let found = select(db, sql, key, |row| {
        let (total, start) = (total(row)?, time(row, 4)?);
        let grid = |at| {
            Result::<_>::Ok(Grid::new(start, time(row, at)?, row.get::<_, u32>(at + 1)? as usize))
        };
        let coverage = |_| {
            let times = unpack(&mut row.get_ref(10)?.as_blob()?)?;
            let buckets = times.into_iter().map(|time| bucket(0.0, Nanos(time as u64), None, None));
            Result::<_>::Ok(Buckets(buckets.collect()).restore(grid(8)?, total)?)
        };
        let histogram = row.get::<_, Buckets>(7)?.restore(grid(5)?, total)?;
        Ok((histogram, by.map(coverage).transpose()?, (key.0, row.get(11)?)))
    });
    let Some((histogram, coverage, stored)) = found?.pop() else { return Ok(None) };
    let breakdown = by.zip(coverage).map(|(tree, all)| breakdown(db, stored, tree, all, resources));
    Ok(Some(Recording {
        histogram,
        breakdown: breakdown.transpose()?.map(Arc::new),
        tallies: Arc::new(tallies(db, stored, resources)?),
        graphs: Arc::new(task_graphs(db, key)?),
    }))
}

fn time(row: &Row, at: usize) -> Result<Nanos> {
    Ok(Nanos(row.get::<_, Count>(at)?.0))
}

/// From the first four columns.
fn total(row: &Row) -> Result<Bucket> {
    Ok(bucket(row.get(0)?, time(row, 1)?, row.get(2)?, row.get(3)?))
}

fn breakdown(
    db: &Connection,
    key: Key,
    tree: Tree,
    coverage: Histogram,
    resources: &Resources,
) -> Result<Breakdown> {
    let sql =
        "SELECT sum, measured, min, max, resource, unplaced_start, unplaced_end, width, buckets
               FROM breakdown_rows WHERE instance = ? AND phase = ?";
    let (start, capacity) = (coverage.grid().start(), coverage.grid().capacity());
    let mut rows = select(db, sql, key, |row| {
        let (total, unplaced) = (total(row)?, Interval::new(time(row, 5)?, time(row, 6)?));
        let series = match row.get::<_, Option<Buckets>>(8)? {
            Some(buckets) => {
                Some(buckets.restore(Grid::new(start, time(row, 7)?, capacity), total)?)
            }
            None => None,
        };
        Ok((ResourceId(row.get(4)?), BreakdownRow::restore(total, series, unplaced)))
    })?;
    // A run that goes on may have added resources since the archive was opened.
    rows.retain(|&(id, _)| resources.get(id).is_some());
    Ok(Breakdown::restore(tree, coverage, rows))
}

fn tallies(db: &Connection, key: Key, resources: &Resources) -> Result<Tallies> {
    let kinds: [fn(u64) -> Mark; 5] = [
        |time| Mark::Duration(Nanos(time)),
        |thread| Mark::Culprit(ResourceId(thread as u32)),
        |rank| Mark::Awaited(rank as u32),
        Mark::Size,
        |rank| Mark::Peer(rank as u32),
    ];
    let sql = "SELECT durations, culprits, awaited, sizes, peers, resource
               FROM tallies WHERE instance = ? AND phase = ?";
    let mut tallies = Tallies::default();
    select(db, sql, key, |row| {
        let of = u32::try_from(row.get::<_, i64>(kinds.len())?).ok().map(ResourceId);
        for (at, kind) in kinds.iter().enumerate() {
            let Amounts(keys, amounts) = row.get(at)?;
            for (mark, amount) in keys.into_iter().map(|key| kind(key as u64)).zip(amounts) {
                if !matches!(mark, Mark::Culprit(thread) if resources.get(thread).is_none()) {
                    tallies.add(of, mark, amount);
                }
            }
        }
        Ok(())
    })?;
    Ok(tallies)
}

fn task_graphs(db: &Connection, key: Key) -> Result<KeptGraphs> {
    let mut graphs = KeptGraphs::default();
    select(db, "SELECT * FROM task_graphs WHERE instance = ? AND phase = ?", key, |row| {
        for (id, summary) in json::<Vec<(u32, Summary)>>(row, "summaries")? {
            graphs.summaries.insert((CollectionId(id), summary.process.clone()), summary);
        }
        graphs.refused_nodes = get::<Count>(row, "refused_nodes")?.0;
        Ok(())
    })?;
    let sql = "SELECT * FROM task_graph_pieces WHERE instance = ? AND phase = ? ORDER BY position";
    let piece = |row: &Row| Ok((CollectionId(get(row, "collection")?), json(row, "records")?));
    graphs.pieces = select(db, sql, key, piece)?;
    Ok(graphs)
}
