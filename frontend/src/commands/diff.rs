//! `diff`. Like the Unix command, it ends with 1 for a difference that matters and 2 for trouble.

use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use futures_util::future::try_join_all;
use paradyn_compare::{Run, compare, queries};
use paradyn_model::tunable::SAMPLE_RATE;
use paradyn_model::{Phases, status};

use super::report::Reader;
use crate::cli;
use crate::source::open_archive;
use crate::view::{self, diff::Diff};

const TROUBLE: i32 = 2;

pub async fn diff(options: cli::Diff) -> Result<()> {
    match too_slow(options).await {
        Ok(None) => Ok(()),
        Ok(Some(complaint)) => bail!(complaint),
        Err(error) => {
            view::say(&format!("{error:#}"));
            std::process::exit(TROUBLE)
        }
    }
}

/// Prints the comparison. Returns a sentence if it is over the limit.
async fn too_slow(options: cli::Diff) -> Result<Option<String>> {
    let cli::Diff { before, after, fail_over, phase, limit, format } = options;
    let ((first, a), (second, b)) = (read(&before, &phase).await?, read(&after, &phase).await?);
    let diff = Diff { comparison: compare(&a, &b), runs: [first, second], phase, fail_over };
    if let (Some(doubt), Some(_)) = (diff.doubts().first(), fail_over) {
        bail!("--fail-over cannot judge these runs: {doubt}");
    }
    // A reader that has seen enough must not change the exit status.
    let is_closed = |error: &io::Error| error.kind() == ErrorKind::BrokenPipe;
    match format.print(diff.json(limit), || diff.render(limit)) {
        Err(error) if !error.downcast_ref().is_some_and(is_closed) => Err(error),
        _ => Ok(diff.complaint()),
    }
}

async fn read(path: &Path, phase: &str) -> Result<(status::Run, Run)> {
    let client = open_archive(path).await?;
    let (status, phases, diagnosis, tunables) =
        tokio::try_join!(client.status(), client.phases(), client.diagnosis(), client.tunables())?;
    let phases = Phases::restore(phases).unwrap_or_default();
    let phase = phases.find(phase).with_context(|| format!("in {}", path.display()))?;
    let elapsed = (phase.end.unwrap_or(status.run.elapsed) - phase.start).secs();
    ensure!(elapsed > 0.0, "in {}, the phase `{}` has no length", path.display(), phase.name);
    let reader = Reader { client: &client, phase };
    let answers = try_join_all(queries(&phase.name).into_iter().map(|it| reader.ask(it))).await?;
    let run = Run {
        elapsed,
        answers: answers.into_iter().flatten().collect(),
        efficiency: reader.efficiency(&status.daemons).await?.ok(),
        findings: diagnosis.map(|it| it.of_phase(phase.id).cloned().collect()),
        sample_rate: tunables.get(SAMPLE_RATE),
    };
    Ok((status.run, run))
}
