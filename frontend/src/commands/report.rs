//! `report`, and the last words of `run`, `attach` and `serve`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use paradyn_api::{Client, ClientError};
use paradyn_efficiency::{Efficiency, Missing};
use paradyn_model::answer::{Answer, Query, Row};
use paradyn_model::status::{DaemonStatus, InstanceStatus};
use paradyn_model::{Catalog, Metric, Pair, Phase, Phases, Style, Tree};

use crate::cli;
use crate::plan::Plan;
use crate::server::Saved;
use crate::source::open_archive;
use crate::view::report::{Function, NEGLIGIBLE, Report};
use crate::view::{self, json, quoted};

const HOTTEST: usize = 10;
/// They are left out for a program that makes no MPI call.
const OF_MPI: [&str; 5] = ["mpi_time", "mpi_calls", "msgs", "msg_bytes_sent", "msg_bytes_recv"];

/// Of the consultant's pairs, those on the whole program with these metrics or MPI's are of general
/// interest.
const TOLD: &[&str] = &[
    "cpu",
    "cpu_inclusive",
    "energy",
    "io_bytes",
    "io_ops",
    "page_faults",
    "region_calls",
    "region_time",
    "rss",
    "sleep_wait",
    "sync_wait",
];

pub async fn report(cli::Report { markdown, phase, source }: cli::Report) -> Result<()> {
    let report = gather(&source.open().await?, &phase, &[]).await?;
    source
        .live
        .format
        .print(json::report(&report), || if markdown { report.markdown() } else { report.render() })
}

/// Reports on stderr, from the archive: what is shown is what was saved.
pub async fn last_words(saved: &Saved, plan: &Plan) -> Result<()> {
    let path = Path::new(&saved.archive);
    let with_inputs = plan.asked()?.into_iter().chain(plan.pairs_asked_for()?);
    let asked = Vec::from_iter(with_inputs.map(|pair| pair.by(None)));
    let mut report = gather(&open_archive(path).await?, "global", &asked).await?;
    if report.diagnosis.is_some() {
        // The findings are the answer. `report` has the rest.
        report.totals.retain(|it| {
            // Only a tool's metric has no trees, and announcing it is asking for it.
            asked.contains(&it.pair) || it.pair.metric == "energy" || it.metric.reach.is_empty()
        });
        report.functions.truncate(HOTTEST / 2);
    }
    let file = quoted(&path.to_string_lossy());
    let closing = [
        saved.diverted.as_ref().map(|cause| format!("The archive had to go elsewhere: {cause}.")),
        Some(format!("Saved {file}. Explore it with: paradyn-fe web --from {file}")),
    ];
    view::say_plainly(&format!(
        "\n{}\n{}",
        report.render(),
        view::lines(closing.into_iter().flatten())
    ));
    Ok(())
}

/// A derived metric without a value is left out, unless it was `asked` for.
pub async fn gather(client: &Client, phase: &str, asked: &[Pair]) -> Result<Report> {
    let (status, phases, metrics, diagnosis) =
        tokio::try_join!(client.status(), client.phases(), client.metrics(), client.diagnosis())?;
    let phases = Phases::restore(phases).unwrap_or_default();
    let reader = Reader { client, phase: phases.find(phase)? };

    // A pair and its breakdowns all know its total.
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    let mut unavailable = Vec::new();
    for InstanceStatus { pair, unavailable: refusal, .. } in status.instances {
        let is_held = diagnosis.iter().flat_map(|it| &it.cost.pairs).any(|held| held.pair == pair);
        let is_told =
            pair.focus.is_whole() && TOLD.iter().chain(&OF_MPI).any(|&it| it == pair.metric);
        if (is_held && !is_told) || paradyn_efficiency::INTERNAL.contains(&pair.metric.as_str()) {
            continue;
        }
        let place = metrics.iter().position(|metric| metric.name == pair.metric);
        // What was refused for one process may still have the figures of the others.
        unavailable.extend(refusal.map(|reason| (pair.clone(), reason)));
        alike.entry((pair.focus.clone(), place)).or_default().push(pair);
    }
    let mut totals = Vec::new();
    let refused = BTreeSet::from_iter(unavailable.iter().map(|(pair, _)| pair.clone()));
    for pairs in alike.into_values() {
        let was_refused = pairs.iter().any(|pair| refused.contains(pair));
        let Some(answer) = reader.longest(pairs).await? else { continue };
        if answer.series.total.is_none() && !answer.notes.is_empty() {
            unavailable.extend((!was_refused).then(|| (answer.pair, answer.notes.join(" "))));
        } else if answer.pair != Pair::whole("cpu_inclusive") {
            // That one would be `cpu` again.
            totals.push(answer);
        }
    }

    let derived = reader.derived(metrics, &totals).await?.into_iter();
    totals.extend(derived.filter(|it| it.series.total.is_some() || asked.contains(&it.pair)));

    let is_of_mpi = |answer: &Answer| OF_MPI.contains(&answer.pair.metric.as_str());
    if totals.iter().filter(|it| is_of_mpi(it)).all(|it| it.series.total == Some(0.0)) {
        totals.retain(|answer| !is_of_mpi(answer) || !answer.pair.focus.is_whole());
    }

    let efficiency = reader.efficiency(&status.daemons).await?;
    let (functions, notes) = reader.hottest().await?;
    let (run, daemons, phase) = (status.run, status.daemons, reader.phase.clone());
    let live = phases.current().end.is_none();
    Ok(Report {
        run,
        diagnosis,
        daemons,
        phase,
        live,
        efficiency,
        totals,
        functions,
        notes,
        unavailable,
    })
}

/// Reads one phase.
pub struct Reader<'a> {
    pub client: &'a Client,
    pub phase: &'a Phase,
}

impl Reader<'_> {
    async fn read(&self, pair: Pair, limit: usize) -> Result<Option<Answer>> {
        self.ask(Query { phase: self.phase.name.clone(), limit, ..Query::global(pair) }).await
    }

    pub async fn efficiency(
        &self,
        daemons: &[DaemonStatus],
    ) -> Result<Result<Efficiency, Missing>> {
        let asked = paradyn_efficiency::queries(&self.phase.name);
        let mut answers = self.client.read_all(asked.into()).await?.into_iter();
        let launched = DaemonStatus::ranks_of(daemons).map_or(0, |ranks| ranks.launched);
        Ok(paradyn_efficiency::of(&std::array::from_fn(|_| answers.next().flatten()), launched))
    }

    /// `None` for a pair that was not collected.
    pub async fn ask(&self, query: Query) -> Result<Option<Answer>> {
        match self.client.read(query).await {
            Err(ClientError::NotCollected(_)) => Ok(None),
            answer => Ok(Some(answer?)),
        }
    }

    /// The derived metrics that can be worked out from `totals`, on the same foci.
    async fn derived(&self, metrics: Vec<Metric>, totals: &[Answer]) -> Result<Vec<Answer>> {
        let (catalog, mut answers) = (Catalog::from_iter(metrics), Vec::new());
        let known = BTreeSet::from_iter(totals.iter().map(|answer| &answer.pair));
        for focus in BTreeSet::from_iter(totals.iter().map(|answer| &answer.pair.focus)) {
            for metric in catalog.iter().filter(|metric| matches!(metric.style, Style::Derived(_)))
            {
                let pair = Pair::new(&metric.name, focus.clone());
                if catalog.collected_for(&pair).iter().all(|input| known.contains(input)) {
                    answers.extend(self.read(pair, 1).await?);
                }
            }
        }
        Ok(answers)
    }

    /// The first of `pairs`, unless another was measured for clearly longer.
    async fn longest(&self, pairs: Vec<Pair>) -> Result<Option<Answer>> {
        let mut best: Option<Answer> = None;
        for pair in pairs {
            let Some(answer) = self.read(pair, 1).await? else { continue };
            if best.as_ref().is_none_or(|b| answer.series.measured > b.series.measured + NEGLIGIBLE)
            {
                best = Some(Answer { pair: answer.pair.by(None), ..answer });
            }
            if best
                .as_ref()
                .is_some_and(|b| b.series.measured + NEGLIGIBLE > self.phase.interval().length())
            {
                break;
            }
        }
        Ok(best)
    }

    /// The hottest functions, and what a reader should know about their figures.
    async fn hottest(&self) -> Result<(Vec<Function>, Vec<String>)> {
        let by_code = |metric| Pair::whole(metric).by(Tree::Code);
        let cpu = self.read(by_code("cpu"), HOTTEST).await?;
        let Some(Answer { series, rows, mut notes, .. }) = cpu.filter(|cpu| !cpu.rows.is_empty())
        else {
            return Ok(Default::default());
        };
        let (ours, inclusive) =
            (series.measured, self.read(by_code("cpu_inclusive"), usize::MAX).await?);
        let inclusive =
            inclusive.filter(|other| other.series.measured.0.abs_diff(ours.0) < NEGLIGIBLE.0);
        if self.phase.end.is_some_and(|end| end - self.phase.start > ours + NEGLIGIBLE) {
            notes.push(format!("Functions were measured for {}.", view::seconds(ours)));
        }
        // The rows can add up to a little more than the exact total, by sampling error.
        let all =
            series.total.unwrap_or(0.0).max(rows.iter().filter_map(|row| row.series.total).sum());
        let function = |Row { path, series, .. }| {
            let cpu = series.total.filter(|&cpu| cpu > 0.0)?;
            let same =
                inclusive.iter().flat_map(|answer| &answer.rows).find(|row| row.path == path);
            Some(Function {
                path,
                cpu,
                share: cpu / all,
                inclusive: same.and_then(|row| row.series.total),
            })
        };
        Ok((rows.into_iter().filter_map(function).collect(), notes))
    }
}
