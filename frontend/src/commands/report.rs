//! `report`, and the last words of `run`, `attach` and `serve`.

use std::path::Path;

use anyhow::Result;
use paradyn_api::{Client, ClientError};
use paradyn_model::answer::{Answer, Query};
use paradyn_model::{Pair, Phases, Tree};

use crate::cli;
use crate::server::Saved;
use crate::source::open_archive;
use crate::view::report::{Function, Report};
use crate::view::{self, json, quoted};

const HOTTEST: usize = 10;

pub async fn report(cli::Report { phase, source }: cli::Report) -> Result<()> {
    let report = gather(&source.open().await?, &phase).await?;
    source.live.format.print(json::report(&report), || report.render())
}

/// Reports on stderr, from the archive: what is shown is what was saved.
pub async fn last_words(saved: &Saved) -> Result<()> {
    let path = Path::new(&saved.archive);
    let report = gather(&open_archive(path).await?, "global").await?;
    let file = quoted(&path.to_string_lossy());
    let by_code = if report.functions.is_empty() { "status" } else { "show cpu --by Code" };
    let closing = [
        saved.diverted.as_ref().map(|cause| format!("The archive had to go elsewhere: {cause}.")),
        Some(format!("Saved {file}. Explore it with: paradyn-fe {by_code} --from {file}")),
    ];
    view::say_plainly(&format!(
        "\n{}\n{}",
        report.render(),
        view::lines(closing.into_iter().flatten())
    ));
    Ok(())
}

async fn gather(client: &Client, phase: &str) -> Result<Report> {
    let (status, phases, metrics) =
        tokio::try_join!(client.status(), client.phases(), client.metrics())?;
    let phases = Phases::restore(phases).unwrap_or_default();
    let phase = phases.find(phase)?.clone();
    let read = async |pair: Pair, limit| match client
        .read(Query { phase: phase.name.clone(), limit, ..Query::global(pair) })
        .await
    {
        Err(ClientError::NotCollected(_)) => Ok(None),
        answer => answer.map(Some),
    };

    let mut instances = status.instances;
    let place = |name: &str| metrics.iter().position(|metric| metric.name == name);
    instances
        .sort_by_key(|instance| (!instance.pair.focus.is_whole(), place(&instance.pair.metric)));
    let (mut totals, mut unavailable) = (Vec::<Answer>::new(), Vec::new());
    for instance in instances {
        // A breakdown knows the total of its pair too.
        let whole = instance.pair.clone().by(None);
        if let Some(reason) = instance.unavailable {
            unavailable.push((instance.pair, reason));
        } else if totals.last().is_none_or(|last| last.pair != whole)
            && (instance.pair.by.is_none() || whole.metric != "cpu_inclusive")
            && let Some(answer) = read(whole, 1).await?
        {
            match answer.notes.last() {
                Some(why) if answer.series.total.is_none() => {
                    unavailable.push((answer.pair, why.clone()))
                }
                _ => totals.push(answer),
            }
        }
    }

    let mut functions = Vec::new();
    if let Some(cpu) = read(Pair::whole("cpu").by(Tree::Code), HOTTEST).await? {
        let inclusive = read(Pair::whole("cpu_inclusive").by(Tree::Code), usize::MAX).await?;
        // The rows can add up to a little more than the exact total, by sampling error.
        let all = cpu
            .series
            .total
            .unwrap_or(0.0)
            .max(cpu.rows.iter().filter_map(|r| r.series.total).sum());
        for row in cpu.rows {
            let Some(cpu) = row.series.total.filter(|&cpu| cpu > 0.0) else { continue };
            let same =
                inclusive.iter().flat_map(|answer| &answer.rows).find(|r| r.path == row.path);
            let inclusive = same.and_then(|row| row.series.total);
            functions.push(Function { path: row.path, cpu, share: cpu / all, inclusive });
        }
    }
    let live = phases.current().end.is_none();
    Ok(Report {
        run: status.run,
        daemons: status.daemons,
        phase,
        live,
        totals,
        functions,
        unavailable,
    })
}
