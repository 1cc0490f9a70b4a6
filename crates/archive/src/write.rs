//! Writing an archive.

use std::path::{Path, PathBuf};
use std::time::Duration;

use paradyn_histogram::Bucket;
use paradyn_model::batch::Mark;
use paradyn_model::{PhaseId, Style};
use rusqlite::{Connection, MAIN_DB, OpenFlags, Result, params};

use crate::changes::ChangedRecording;
use crate::columns::{Amounts, Buckets, Count, Json, extreme};
use crate::packed::pack;
use crate::{APPLICATION_ID, ArchiveError, Changes, FORMAT_VERSION};

/// How long a write waits for a reader. If it gives up, the next write has its changes too.
const READER_PATIENCE: Duration = Duration::from_secs(2);

/// An archive that is being written.
///
/// It uses SQLite's rollback journal. The write-ahead log needs shared memory, which network file
/// systems do not have.
#[derive(Debug)]
pub struct Writer {
    path: PathBuf,
    connection: Connection,
}

impl Writer {
    /// Turns the empty file at `path` into an archive that holds `first`.
    pub fn begin(path: &Path, first: &Changes) -> Result<Self, ArchiveError> {
        let begin = || {
            // SQLite gives names such as `:memory:` and `file:x` another meaning.
            let file = Path::new(".").join(path);
            let mut connection =
                Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
            connection.busy_timeout(READER_PATIENCE)?;
            // The program is waiting, and so far there is nothing to lose in a power cut.
            connection.pragma_update(None, "synchronous", "OFF")?;
            create(&mut connection, first)?;
            connection.pragma_update(None, "synchronous", "NORMAL")?;
            Ok(Self { path: path.to_owned(), connection })
        };
        begin().map_err(failed(path))
    }

    /// Writes all of `changes` or none.
    pub fn write(&mut self, changes: &Changes) -> Result<(), ArchiveError> {
        let mut write = || {
            let transaction = self.connection.transaction()?;
            apply(&transaction, changes)?;
            transaction.commit()
        };
        write().map_err(failed(&self.path))
    }
}

/// The bytes of an archive that holds `all`, which are the changes from an empty ledger.
pub fn to_bytes(all: &Changes) -> Result<Vec<u8>, ArchiveError> {
    let build = || {
        let mut connection = Connection::open_in_memory()?;
        create(&mut connection, all)?;
        Ok(connection.serialize(MAIN_DB)?.to_vec())
    };
    build().map_err(failed(Path::new("the archive")))
}

fn failed(path: &Path) -> impl FnOnce(rusqlite::Error) -> ArchiveError {
    move |cause| {
        let cause = match cause.sqlite_error().map(|error| error.extended_code.get()) {
            Some(rusqlite::ffi::SQLITE_READONLY_DBMOVED) => {
                "it has been removed or replaced".into()
            }
            _ => cause.into(),
        };
        ArchiveError::Write { path: path.to_owned(), cause }
    }
}

fn create(connection: &mut Connection, first: &Changes) -> Result<()> {
    // The references in the schema are for its readers. Tables are rewritten in any order.
    connection.pragma_update(None, "foreign_keys", false)?;
    let transaction = connection.transaction()?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
    transaction.execute_batch(include_str!("schema.sql"))?;
    apply(&transaction, first)?;
    transaction.commit()
}

fn apply(db: &Connection, changes: &Changes) -> Result<()> {
    write_run(db, changes)?;
    write_names(db, changes)?;
    write_instances(db, changes)?;
    changes.diagnosis.iter().try_for_each(|diagnosis| crate::diagnosis::write(db, diagnosis))?;
    for (instance, phase) in &changes.freed {
        for table in ["histograms", "breakdown_rows", "tallies", "task_graphs", "task_graph_pieces"]
        {
            db.prepare_cached(&format!("DELETE FROM {table} WHERE instance = ? AND phase = ?"))?
                .execute(params![instance, phase.0])?;
        }
    }
    for changed in &changes.recordings {
        write_histogram(db, changed)?;
        if !changed.is_shared {
            write_rows(db, changed)?;
            write_tallies(db, changed)?;
            write_task_graphs(db, changed)?;
        }
    }
    Ok(())
}

fn write_run(db: &Connection, Changes { run, tunables, daemons, .. }: &Changes) -> Result<()> {
    db.execute_batch("DELETE FROM run; DELETE FROM daemons")?;
    db.prepare_cached("INSERT INTO run VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.execute(
        params![
            run.name,
            Json(&run.command),
            run.pid,
            run.version,
            run.started_at,
            Count(run.elapsed.0),
            run.complete,
            run.exit_status,
            Json(tunables.values()),
            Json(&run.exclusions),
        ],
    )?;
    let mut insert = db.prepare_cached("INSERT INTO daemons VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for daemon in daemons {
        insert.execute(params![
            daemon.host,
            daemon.pid,
            daemon.state.to_string(),
            Count(daemon.joined.0),
            Count(daemon.last_heard.0),
            Count(daemon.batches),
            Count(daemon.batches_lost),
            Json(&daemon.sources),
            Json(&daemon.ranks),
        ])?;
    }
    Ok(())
}

fn write_names(db: &Connection, changes: &Changes) -> Result<()> {
    let mut insert = db.prepare_cached("INSERT INTO metrics VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for metric in &changes.metrics {
        let formula = match &metric.style {
            Style::Derived(formula) => Some(formula.to_string()),
            Style::Counter | Style::Gauge => None,
        };
        insert.execute(params![
            metric.name,
            metric.description,
            metric.unit.to_string(),
            metric.style.to_string(),
            formula,
            metric.operator.to_string(),
            Json(&metric.reach),
            metric.whole_node,
            metric.developer,
        ])?;
    }
    let mut insert = db.prepare_cached("REPLACE INTO resources VALUES (?, ?, ?, ?)")?;
    for resource in &changes.resources {
        let parent = resource.parent.map(|parent| parent.0);
        insert.execute(params![resource.id.0, parent, resource.name, resource.retired])?;
    }
    let mut insert = db.prepare_cached("REPLACE INTO phases VALUES (?, ?, ?, ?)")?;
    for phase in &changes.phases {
        let end = phase.end.map(|end| Count(end.0));
        insert.execute(params![phase.id.0, phase.name, Count(phase.start.0), end])?;
    }
    Ok(())
}

fn write_instances(db: &Connection, changes: &Changes) -> Result<()> {
    db.execute_batch("DELETE FROM instances")?;
    let mut insert =
        db.prepare_cached("INSERT INTO instances VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for (key, instance, frontier) in &changes.instances {
        insert.execute(params![
            key,
            instance.pair.metric,
            instance.pair.focus.to_string(),
            instance.pair.by.map(|tree| tree.to_string()),
            instance.flags.persistent_data,
            instance.flags.phase_persistent_data,
            instance.flags.persistent_collection,
            Json(&instance.enabled),
            instance.unavailable,
            Json(&instance.labels),
            instance.note,
            Count(frontier.reported.0),
            Json(&frontier.partial),
        ])?;
    }
    Ok(())
}

fn write_histogram(db: &Connection, changed: &ChangedRecording) -> Result<()> {
    let ChangedRecording { instance, phase, recording, is_shared, .. } = changed;
    let Bucket { sum, measured, min, max } = recording.histogram.total();
    let own = (!is_shared).then_some(recording);
    let whole = own.map(|own| &own.histogram);
    let coverage = own.and_then(|own| own.breakdown.as_ref()).map(|rows| rows.coverage());
    let times = coverage.map(|coverage| {
        let mut bytes = Vec::new();
        pack(&Vec::from_iter(coverage.buckets().iter().map(|it| it.measured.0 as f64)), &mut bytes);
        bytes
    });
    let sql = "REPLACE INTO histograms VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
    db.prepare_cached(sql)?.execute(params![
        instance,
        phase.0,
        sum,
        Count(measured.0),
        extreme(min),
        extreme(max),
        if *is_shared { PhaseId::GLOBAL.0 } else { phase.0 },
        whole.map(|it| Count(it.grid().start().0)),
        whole.map(|it| Count(it.grid().width().0)),
        whole.map(|it| Count(it.grid().capacity() as u64)),
        whole.map(|it| Buckets::pack(it.buckets())),
        coverage.map(|it| Count(it.grid().width().0)),
        coverage.map(|it| Count(it.grid().capacity() as u64)),
        times,
    ])?;
    Ok(())
}

fn write_rows(db: &Connection, changed: &ChangedRecording) -> Result<()> {
    let ChangedRecording { instance, phase, recording, written, .. } = changed;
    let rows = recording.breakdown.iter().flat_map(|breakdown| breakdown.rows());
    let mut rows: Vec<_> = rows.filter(|(_, row)| row.revision > written.rows).collect();
    // In the order of the key, which fills pages.
    rows.sort_unstable_by_key(|&(id, _)| id);
    let mut insert =
        db.prepare_cached("REPLACE INTO breakdown_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    for (resource, row) in rows {
        insert.execute(params![
            instance,
            phase.0,
            resource.0,
            row.total.sum,
            Count(row.total.measured.0),
            extreme(row.total.min),
            extreme(row.total.max),
            Count(row.unplaced.start.0),
            Count(row.unplaced.end.0),
            row.series.as_ref().map(|series| Count(series.grid().width().0)),
            row.series.as_ref().map(|series| Buckets::pack(series.buckets())),
        ])?;
    }
    Ok(())
}

fn write_tallies(db: &Connection, changed: &ChangedRecording) -> Result<()> {
    let ChangedRecording { instance, phase, recording, written, .. } = changed;
    let rows = recording.tallies.rows().filter(|(_, marks)| marks.revision > written.tallies);
    let mut rows = Vec::from_iter(rows);
    rows.sort_unstable_by_key(|&(row, _)| row);
    let mut insert = db.prepare_cached("REPLACE INTO tallies VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    for (row, marks) in rows {
        let [mut durations, mut culprits, mut awaited, mut sizes, mut peers]: [Amounts; 5] =
            Default::default();
        for (&mark, &amount) in &marks.amounts {
            let (Amounts(keys, amounts), key) = match mark {
                Mark::Duration(time) => (&mut durations, time.0),
                Mark::Culprit(thread) => (&mut culprits, thread.0.into()),
                Mark::Awaited(rank) => (&mut awaited, rank.into()),
                Mark::Size(bytes) => (&mut sizes, bytes),
                Mark::Peer(rank) => (&mut peers, rank.into()),
            };
            keys.push(key as f64);
            amounts.push(amount);
        }
        let resource = row.map_or(-1, |row| i64::from(row.0));
        let values =
            params![instance, phase.0, resource, durations, culprits, awaited, sizes, peers];
        insert.execute(values)?;
    }
    Ok(())
}

fn write_task_graphs(db: &Connection, changed: &ChangedRecording) -> Result<()> {
    let ChangedRecording { instance, phase, recording, written, .. } = changed;
    let graphs = &recording.graphs;
    if !graphs.summaries.is_empty() {
        let summaries = Vec::from_iter(graphs.summaries.iter().map(|((id, _), of)| (id.0, of)));
        db.prepare_cached("REPLACE INTO task_graphs VALUES (?, ?, ?, ?)")?.execute(params![
            instance,
            phase.0,
            Json(summaries),
            Count(graphs.refused_nodes)
        ])?;
    }
    let mut insert = db.prepare_cached("REPLACE INTO task_graph_pieces VALUES (?, ?, ?, ?, ?)")?;
    for (position, (collection, records)) in (0..).zip(&graphs.pieces).skip(written.graph_pieces) {
        insert.execute(params![instance, phase.0, position, collection.0, Json(records)])?;
    }
    Ok(())
}
