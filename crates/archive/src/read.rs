//! Reading an archive. Opening reads the names; a recording is read when it is asked for.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use paradyn_histogram::Frontier;
use paradyn_model::diagnosis::Diagnosis;
use paradyn_model::status::{DaemonStatus, InstanceStatus, Run, Status};
use paradyn_model::{
    Catalog, Metric, Nanos, Pair, Phase, PhaseId, Phases, ResourceId, Resources, Style, Tunables,
};
use paradyn_query::{Recording, Store, StoreError, Version};
use rusqlite::types::FromSql;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Row};
use serde::de::DeserializeOwned;

use crate::columns::{Count, Json, Text};
use crate::error::Cause;
use crate::instances::Instances;
use crate::recordings::Recordings;
use crate::{APPLICATION_ID, ArchiveError, FORMAT_VERSION};

/// How long a read waits while the run that is writing the archive commits.
const WRITER_PATIENCE: Duration = Duration::from_secs(10);

/// Fewer resources than this are freed in about a millisecond.
const MANY_NAMES: u32 = 2000;

pub(crate) type Result<T, E = Cause> = std::result::Result<T, E>;

/// A saved run.
#[derive(Debug)]
pub struct Archive {
    path: PathBuf,
    recordings: Recordings,
    run: Run,
    tunables: Tunables,
    daemons: Vec<DaemonStatus>,
    catalog: Catalog,
    resources: Resources,
    phases: Phases,
    instances: Instances,
    diagnosis: Option<Arc<Diagnosis>>,
}

impl Archive {
    /// Opens the archive at `path`, which may still be being written.
    pub fn open(path: &Path) -> Result<Self, ArchiveError> {
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(ArchiveError::NotAFile(path.to_owned()));
        }
        let meant = path.with_added_extension("paradyn");
        if !path.exists() && meant.is_file() {
            return Err(ArchiveError::Misnamed { path: path.to_owned(), meant });
        }
        check_header(path)?;
        let absolute = std::path::absolute(path).map_err(unreadable(path))?;
        connect(&absolute).and_then(|connection| Self::load(path, connection)).map_err(blame(path))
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
        let (resources, instances) = (resources(&db)?, Instances::read(&db)?);
        let diagnosis = crate::diagnosis::read(&db)?.map(Arc::new);
        drop(db);
        let path = path.to_owned();
        Ok(Self {
            path,
            recordings: Recordings::new(connection),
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
}

/// Freeing 10,000 names takes a good part of a command's time, so its exit does not wait for that.
impl Drop for Archive {
    fn drop(&mut self) {
        if self.resources.count() > MANY_NAMES {
            let names = (std::mem::take(&mut self.resources), std::mem::take(&mut self.instances));
            std::thread::Builder::new().spawn(move || drop(names)).ok();
        }
    }
}

impl Store for Archive {
    fn status(&self) -> Status {
        let instances = self.instances.sorted(|_| true).into_iter().cloned().collect();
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
        let found = self.instances.sorted(|pair| pair.metric == metric);
        found.into_iter().map(|status| &status.pair).collect()
    }

    fn breakdowns_of(&self, metric: &str) -> Vec<&Pair> {
        self.instances.breakdowns_of(metric)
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
        let recording = self.recordings.get(saved.key, phase, pair.by, &self.resources);
        Ok(recording.map_err(blame(&self.path))?)
    }
}

/// Looks without SQLite, which would write to another program's database, or to a newer archive,
/// to recover it.
fn check_header(path: &Path) -> Result<(), ArchiveError> {
    let mut header = Vec::new();
    let read = File::open(path).and_then(|file| file.take(72).read_to_end(&mut header));
    read.map_err(unreadable(path))?;
    let word = |at: usize| Some(i32::from_be_bytes(*header.get(at..)?.first_chunk()?));
    let path = path.to_owned();
    // These are `user_version` and `application_id`.
    match word(60).zip(word(68)) {
        _ if !header.starts_with(b"SQLite format 3\0") => Err(ArchiveError::NotAnArchive(path)),
        None => Err(ArchiveError::Damaged { path, cause: "its header is incomplete".into() }),
        Some((..=FORMAT_VERSION, APPLICATION_ID)) => Ok(()),
        Some((version, APPLICATION_ID)) => Err(ArchiveError::TooNew { path, version }),
        Some(_) => Err(ArchiveError::NotAnArchive(path)),
    }
}

fn unreadable(path: &Path) -> impl FnOnce(std::io::Error) -> ArchiveError {
    move |cause| ArchiveError::Read { path: path.to_owned(), cause: cause.into() }
}

/// SQLite notices a missing page, but takes the missing part of one for zeros.
fn check_length(db: &Connection, path: &Path) -> Result<()> {
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, Count>(0));
    let (whole, found) = (pragma("page_count")?.0 * pragma("page_size")?.0, path.metadata()?.len());
    if found < whole { Err(format!("it has {found} of {whole} bytes").into()) } else { Ok(()) }
}

fn connect(path: &Path) -> Result<Connection> {
    // If its writer was killed in a commit, SQLite must be able to roll that commit back. It falls
    // back to read-only by itself.
    let connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    connection.busy_timeout(WRITER_PATIENCE)?;
    connection.execute_batch("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF")?;
    Ok(connection)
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

pub(crate) fn get<T: FromSql>(row: &Row, column: &str) -> Result<T> {
    Ok(row.get(column)?)
}

fn nanos(row: &Row, column: &str) -> Result<Nanos> {
    Ok(Nanos(get::<Count>(row, column)?.0))
}

pub(crate) fn json<T: DeserializeOwned>(row: &Row, column: &str) -> Result<T> {
    Ok(get::<Json<T>>(row, column)?.0)
}

fn text<T: DeserializeOwned>(row: &Row, column: &str) -> Result<T> {
    Ok(get::<Text<T>>(row, column)?.0)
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
