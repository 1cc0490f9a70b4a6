//! Reading an archive. Opening reads the names; a recording is read when it is asked for.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use paradyn_histogram::{Breakdown, BreakdownRow, Bucket, Frontier, Histogram, Tallies};
use paradyn_model::batch::{CollectionId, Mark};
use paradyn_model::diagnosis::Diagnosis;
use paradyn_model::status::{DaemonStatus, InstanceStatus, Run, Status};
use paradyn_model::task_graph::Summary;
use paradyn_model::{
    Catalog, Interval, Metric, Nanos, Pair, Phase, PhaseId, Phases, ResourceId, Resources, Style,
    Tunables,
};
use paradyn_query::{KeptGraphs, Recording, Store, StoreError, Version};
use rusqlite::types::FromSql;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Row};
use serde::de::DeserializeOwned;

use crate::changes::InstanceKey;
use crate::columns::{Buckets, Count, Json, Text, bucket};
use crate::error::Cause;
use crate::{APPLICATION_ID, ArchiveError, FORMAT_VERSION};

/// How long a read waits while the run that is writing the archive commits.
const WRITER_PATIENCE: Duration = Duration::from_secs(10);

type Result<T, E = Cause> = std::result::Result<T, E>;

/// A saved run.
#[derive(Debug)]
pub struct Archive {
    path: PathBuf,
    connection: Connection,
    run: Run,
    tunables: Tunables,
    daemons: Vec<DaemonStatus>,
    catalog: Catalog,
    resources: Resources,
    phases: Phases,
    instances: BTreeMap<Pair, Saved>,
    diagnosis: Option<Arc<Diagnosis>>,
}

#[derive(Debug)]
struct Saved {
    key: InstanceKey,
    status: InstanceStatus,
    frontier: Frontier,
}

impl Archive {
    /// Opens the archive at `path`, which may still be being written.
    pub fn open(path: &Path) -> Result<Self, ArchiveError> {
        let unreadable = |cause: Cause| ArchiveError::Read { path: path.to_owned(), cause };
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(ArchiveError::NotAFile(path.to_owned()));
        }
        let meant = path.with_added_extension("paradyn");
        if !path.exists() && meant.is_file() {
            return Err(ArchiveError::Misnamed { path: path.to_owned(), meant });
        }
        if !has_our_header(path).map_err(|cause| unreadable(cause.into()))? {
            return Err(ArchiveError::NotAnArchive(path.to_owned()));
        }
        let absolute = std::path::absolute(path).map_err(|cause| unreadable(cause.into()))?;

        let (connection, version) = connect(&absolute).map_err(blame(path))?;
        match version {
            ..=FORMAT_VERSION => Self::load(path, connection).map_err(blame(path)),
            _ => Err(ArchiveError::TooNew { path: path.to_owned(), version }),
        }
    }

    fn load(path: &Path, connection: Connection) -> Result<Self> {
        let db = connection.unchecked_transaction()?;
        let (mut run, tunables) =
            select(&db, "SELECT * FROM run", [], run)?.pop().ok_or("no run")?;
        check_length(&db, path)?;
        run.archive = path.display().to_string();
        let daemons = select(&db, "SELECT * FROM daemons", [], daemon)?;
        let catalog = select(&db, "SELECT * FROM metrics", [], metric)?.into_iter().collect();
        let phases = select(&db, "SELECT * FROM phases ORDER BY id", [], phase)?;
        let mut phases = Phases::restore(phases).ok_or("the phases are out of order")?;
        phases.finish(run.elapsed);
        let (resources, instances) = (resources(&db)?, instances(&db)?);
        let diagnosis = crate::diagnosis::read(&db)?.map(Arc::new);
        drop(db);
        let path = path.to_owned();
        Ok(Self {
            path,
            connection,
            run,
            tunables,
            daemons,
            catalog,
            resources,
            phases,
            instances,
            diagnosis,
        })
    }

    fn load_recording(&self, saved: &Saved, phase: PhaseId) -> Result<Option<Recording>> {
        let (db, key) = (self.connection.unchecked_transaction()?, (saved.key, phase.0));
        let sql = "SELECT * FROM histograms WHERE instance = ? AND phase = ?";
        let histograms = select(&db, sql, key, |row| {
            Ok((histogram(row, "buckets")?, histogram(row, "row_coverage")?))
        });
        let Some((Some(histogram), coverage)) = histograms?.pop() else { return Ok(None) };
        let tallies = Arc::new(tallies(&db, key, &self.resources)?);
        let graphs = Arc::new(task_graphs(&db, key)?);
        let (Some(tree), Some(coverage)) = (saved.status.pair.by, coverage) else {
            return Ok(Some(Recording { histogram, breakdown: None, tallies, graphs }));
        };
        let sql = "SELECT * FROM breakdown_rows WHERE instance = ? AND phase = ?";
        let mut rows = select(&db, sql, key, breakdown_row)?;
        // A run that goes on may have added resources since the archive was opened.
        rows.retain(|&(id, _)| self.resources.get(id).is_some());
        let breakdown = Some(Arc::new(Breakdown::restore(tree, coverage, rows)));
        Ok(Some(Recording { histogram, breakdown, tallies, graphs }))
    }
}

impl Store for Archive {
    fn status(&self) -> Status {
        let instances = self.instances.values().map(|saved| saved.status.clone()).collect();
        Status { run: self.run.clone(), daemons: self.daemons.clone(), instances }
    }

    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn resources(&self) -> &Resources {
        &self.resources
    }

    fn phases(&self) -> &Phases {
        &self.phases
    }

    fn tunables(&self) -> &Tunables {
        &self.tunables
    }

    fn exclusions(&self) -> &[String] {
        &self.run.exclusions
    }

    fn diagnosis(&self) -> Option<&Arc<Diagnosis>> {
        self.diagnosis.as_ref()
    }

    fn pairs_of(&self, metric: &str) -> Vec<&Pair> {
        Pair::of_metric(&self.instances, metric)
    }

    fn instance(&self, pair: &Pair) -> Option<(InstanceStatus, Frontier)> {
        self.instances.get(pair).map(|saved| (saved.status.clone(), saved.frontier.clone()))
    }

    fn version(&self, pair: &Pair, phase: PhaseId) -> Option<Version> {
        self.instances
            .get(pair)?
            .status
            .phases
            .binary_search(&phase)
            .ok()
            .map(|_| Version::default())
    }

    fn recording(&self, pair: &Pair, phase: PhaseId) -> Result<Option<Recording>, StoreError> {
        let Some(saved) = self.instances.get(pair) else { return Ok(None) };
        Ok(self.load_recording(saved, phase).map_err(blame(&self.path))?)
    }
}

/// Looks without SQLite, which would write to another program's database to recover it.
fn has_our_header(path: &Path) -> io::Result<bool> {
    // The application id is the last four of these bytes.
    let mut header = Vec::new();
    File::open(path)?.take(72).read_to_end(&mut header)?;
    Ok(header.starts_with(b"SQLite format 3\0")
        && header.get(68..) == Some(&APPLICATION_ID.to_be_bytes()))
}

/// SQLite notices a missing page, but takes the missing part of one for zeros.
fn check_length(db: &Connection, path: &Path) -> Result<()> {
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, Count>(0));
    let (whole, found) = (pragma("page_count")?.0 * pragma("page_size")?.0, path.metadata()?.len());
    if found < whole { Err(format!("it has {found} of {whole} bytes").into()) } else { Ok(()) }
}

/// Opens the database, and returns its format version too.
fn connect(path: &Path) -> Result<(Connection, i32)> {
    // If its writer was killed in a commit, SQLite must be able to roll that commit back. It falls
    // back to read-only by itself.
    let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    connection.busy_timeout(WRITER_PATIENCE)?;
    connection.execute_batch("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF")?;
    let version = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok((connection, version))
}

fn blame(path: &Path) -> impl FnOnce(Cause) -> ArchiveError {
    move |cause| {
        let path = path.to_owned();
        match cause.downcast_ref::<rusqlite::Error>().and_then(|e| e.sqlite_error_code()) {
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt | ErrorCode::Unknown)
            | None => ArchiveError::Damaged { path, cause },
            Some(_) => ArchiveError::Read { path, cause },
        }
    }
}

pub(crate) fn select<T>(
    db: &Connection,
    sql: &str,
    params: impl Params,
    convert: impl FnMut(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    db.prepare_cached(sql)?.query_and_then(params, convert)?.collect()
}

fn get<T: FromSql>(row: &Row, column: &str) -> Result<T> {
    Ok(row.get(column)?)
}

fn nanos(row: &Row, column: &str) -> Result<Nanos> {
    Ok(Nanos(get::<Count>(row, column)?.0))
}

fn json<T: DeserializeOwned>(row: &Row, column: &str) -> Result<T> {
    Ok(get::<Json<T>>(row, column)?.0)
}

fn text<T: DeserializeOwned>(row: &Row, column: &str) -> Result<T> {
    Ok(get::<Text<T>>(row, column)?.0)
}

fn histogram(row: &Row, column: &str) -> Result<Option<Histogram>> {
    let total = total(row)?;
    Ok(get::<Option<Json<Buckets>>>(row, column)?.map(|buckets| buckets.0.restore(total)))
}

fn total(row: &Row) -> Result<Bucket> {
    Ok(bucket(get(row, "sum")?, nanos(row, "measured")?, get(row, "min")?, get(row, "max")?))
}

fn run(row: &Row) -> Result<(Run, Tunables)> {
    let run = Run {
        name: get(row, "name")?,
        command: json(row, "command")?,
        pid: get(row, "pid")?,
        version: get(row, "version")?,
        started_at: get(row, "started_at")?,
        elapsed: nanos(row, "elapsed")?,
        complete: get(row, "complete")?,
        exit_status: get(row, "exit_status")?,
        exclusions: json(row, "exclusions")?,
        ..Run::default()
    };
    Ok((run, Tunables::restore(json::<BTreeMap<_, _>>(row, "tunables")?)))
}

fn daemon(row: &Row) -> Result<DaemonStatus> {
    Ok(DaemonStatus {
        host: get(row, "host")?,
        pid: get(row, "pid")?,
        state: text(row, "state")?,
        joined: nanos(row, "joined")?,
        last_heard: nanos(row, "last_heard")?,
        batches: get::<Count>(row, "batches")?.0,
        batches_lost: get::<Count>(row, "batches_lost")?.0,
        sources: json(row, "sources")?,
        ranks: json(row, "ranks")?,
    })
}

fn metric(row: &Row) -> Result<Metric> {
    Ok(Metric {
        name: get(row, "name")?,
        description: get(row, "description")?,
        unit: text(row, "unit")?,
        style: match get::<Option<String>>(row, "formula")? {
            Some(formula) => Style::Derived(formula.try_into()?),
            None => text(row, "style")?,
        },
        operator: text(row, "operator")?,
        reach: json(row, "reach")?,
        whole_node: get(row, "whole_node")?,
        developer: get(row, "developer")?,
    })
}

fn phase(row: &Row) -> Result<Phase> {
    Ok(Phase {
        id: PhaseId(get(row, "id")?),
        name: get(row, "name")?,
        start: nanos(row, "start")?,
        end: get::<Option<Count>>(row, "end")?.map(|end| Nanos(end.0)),
    })
}

fn resources(db: &Connection) -> Result<Resources> {
    let mut resources = Resources::default();
    let sql = "SELECT id, parent, name, retired FROM resources WHERE parent NOT NULL ORDER BY id";
    select(db, sql, [], |row| {
        let (id, parent) = (ResourceId(row.get(0)?), ResourceId(row.get(1)?));
        if resources.get(parent).is_none()
            || resources.intern(parent, row.get_ref(2)?.as_str()?) != id
        {
            return Err("the resources are out of order".into());
        }
        resources.set_retired(id, row.get(3)?);
        Ok(())
    })?;
    Ok(resources)
}

fn instances(db: &Connection) -> Result<BTreeMap<Pair, Saved>> {
    let sql = "SELECT *, (SELECT json_group_array(phase ORDER BY phase) FROM histograms
                          WHERE instance = instances.id) AS phases FROM instances";
    let saved = select(db, sql, [], |row| {
        let by = get::<Option<String>>(row, "split_by")?.map(|tree| tree.parse()).transpose()?;
        let pair = Pair::new(&get::<String>(row, "metric")?, get::<String>(row, "focus")?.parse()?);
        let status = InstanceStatus {
            pair: pair.by(by),
            collecting: false,
            users: 0,
            flags: json(row, "flags")?,
            phases: json::<Vec<_>>(row, "phases")?.into_iter().map(PhaseId).collect(),
            enabled: json(row, "enabled")?,
            unavailable: get(row, "unavailable")?,
            labels: json(row, "labels")?,
            note: get(row, "note")?,
        };
        let frontier =
            Frontier { reported: nanos(row, "reported")?, partial: json(row, "partial")? };
        Ok((status.pair.clone(), Saved { key: get(row, "id")?, status, frontier }))
    })?;
    Ok(saved.into_iter().collect())
}

fn breakdown_row(row: &Row) -> Result<(ResourceId, BreakdownRow)> {
    let (total, series) = (total(row)?, histogram(row, "buckets")?);
    let unplaced = Interval::new(nanos(row, "unplaced_start")?, nanos(row, "unplaced_end")?);
    Ok((ResourceId(get(row, "resource")?), BreakdownRow::restore(total, series, unplaced)))
}

fn tallies(db: &Connection, key: (InstanceKey, i32), resources: &Resources) -> Result<Tallies> {
    let mut tallies = Tallies::default();
    select(db, "SELECT * FROM tallies WHERE instance = ? AND phase = ?", key, |row| {
        let of = u32::try_from(get::<i64>(row, "resource")?).ok().map(ResourceId);
        for (time, count) in json::<Vec<_>>(row, "durations")? {
            tallies.add(of, Mark::Duration(time), count);
        }
        for (bytes, count) in json::<Vec<_>>(row, "sizes")? {
            tallies.add(of, Mark::Size(bytes), count);
        }
        for (column, mark) in [("awaited", Mark::Awaited as fn(_) -> _), ("peers", Mark::Peer)] {
            for (rank, amount) in json::<Vec<_>>(row, column)? {
                tallies.add(of, mark(rank), amount);
            }
        }
        for (thread, amount) in json::<Vec<_>>(row, "culprits")? {
            if resources.get(ResourceId(thread)).is_some() {
                tallies.add(of, Mark::Culprit(ResourceId(thread)), amount);
            }
        }
        Ok(())
    })?;
    Ok(tallies)
}

fn task_graphs(db: &Connection, key: (InstanceKey, i32)) -> Result<KeptGraphs> {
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
