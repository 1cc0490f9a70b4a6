//! `export`, and the list of its formats.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use futures_util::future::OptionFuture;
use paradyn_export::{Filter, Format, Job, Writer, formats};
use serde_json::json;

use super::output::{Draft, failed, fill_file};
use crate::cli::Export;
use crate::server::Signals;
use crate::view::{self, progress};

const FORMATS: &[Format] = &[
    formats::csv::FORMAT,
    formats::parquet::FORMAT,
    view::json_export::FORMAT,
    formats::paradyn::FORMAT,
    formats::pprof::FORMAT,
    formats::folded::FORMAT,
    formats::perfetto::FORMAT,
    crate::web::export::FORMAT,
    formats::search::FORMAT,
    formats::task_graph::DOT,
    formats::task_graph::CHUNKS,
    formats::task_graph::TASKS,
];

/// How long an interrupted format gets to stop writing, before its draft is removed.
const LAST_STEP: Duration = Duration::from_secs(2);

/// Takes the name of a format, in any case.
pub fn format_parser() -> impl TypedValueParser<Value = Format> {
    let names = FORMATS.iter().map(|format| PossibleValue::new(format.name).help(format.about));
    PossibleValuesParser::new(names).try_map(|name| {
        FORMATS
            .iter()
            .copied()
            .find(|it| it.name.eq_ignore_ascii_case(&name))
            .ok_or("no such format")
    })
}

pub async fn export(options: Export) -> Result<()> {
    let Export { format, output, force, metric, focus, by, phase, source } = options;
    let filter = Filter { metrics: metric, focus: focus.unwrap_or_default(), by, phases: phase };
    let job = Arc::new(Job::new(source.open().await?, filter).await?);
    let draft = match format.writer {
        Writer::File(_) if output == Path::new("-") => None,
        Writer::File(_) => Some(Draft::of_file(&job.status.run, &output, force)?),
        Writer::Folder { .. } if output == Path::new("-") => {
            bail!("the format `{}` is a folder, which cannot go to stdout", format.name)
        }
        Writer::Folder { owns, .. } => Some(Draft::of_folder(&output, force, owns)?),
    };

    let mut signals = draft.as_ref().map(|_| Signals::catch()).transpose()?;
    let (its_job, path) = (job.clone(), draft.as_ref().map(Draft::path));
    let mut writing = tokio::task::spawn_blocking(move || write(format, &its_job, path));
    let written = tokio::select! {
        written = &mut writing => written?,
        never = progress::show("exported", || job.progress()) => match never {},
        Some(()) = OptionFuture::from(signals.as_mut().map(Signals::any)) => {
            job.cancel();
            tokio::time::timeout(LAST_STEP, writing).await.ok();
            bail!("interrupted. Nothing was written to {}", output.display());
        }
    };
    match written {
        Err(error) if error.is::<io::Error>() && draft.is_some() => {
            return Err(error).context(failed(&output));
        }
        written => written?,
    }
    let (notes, counts) = job.outcome();
    notes.iter().for_each(|note| view::say(note));
    let Some(draft) = draft else { return Ok(()) };
    draft.keep()?;
    let mut wrote = json!({"file": output.to_string_lossy(), "notes": notes});
    counts.into_iter().for_each(|(name, count)| wrote[name] = count.into());
    source.live.format.print(wrote, || view::lines([format!("Wrote {}.", output.display())]))
}

/// Writes to `path`, or without one to stdout.
fn write(format: Format, job: &Job, path: Option<PathBuf>) -> Result<()> {
    match (format.writer, path) {
        (Writer::File(write), Some(path)) => fill_file(&path, |out| write(job, out)),
        (Writer::File(write), None) => {
            let mut out = BufWriter::with_capacity(1 << 16, io::stdout());
            write(job, &mut out)?;
            Ok(out.flush()?)
        }
        (Writer::Folder { write, .. }, path) => {
            let path = path.context("a folder needs a path")?;
            fs::create_dir(&path)?;
            write(job, &path)
        }
    }
}
