//! `tasks`.

use anyhow::Result;
use paradyn_model::Nanos;
use paradyn_model::answer::Percentiles;
use paradyn_model::task_graph::ConstructTotals;
use paradyn_taskgraph::job::{self, Job};
use serde_json::{Value, json};

use crate::cli::Tasks;
use crate::view::details::{self, duration};
use crate::view::lines;
use crate::view::table::Table;

pub async fn tasks(Tasks { focus, source }: Tasks) -> Result<()> {
    let graphs = source.open().await?.task_graphs(&focus.parse()?, false).await?;
    let job = job::combine(&graphs.summaries);
    source.live.format.print(as_json(&job), || as_text(&job))
}

fn percentiles(job: &Job) -> Option<Percentiles> {
    let max = job.task_times.max;
    let at = |fraction| job.task_time_at(fraction).map(|time| time.min(max));
    Some(Percentiles {
        count: job.ended_tasks(),
        p50: at(0.5)?,
        p90: at(0.9)?,
        p99: at(0.99)?,
        max,
    })
}

fn as_json(job: &Job) -> Value {
    let construct = |ConstructTotals { construct, count, work, critical }: &ConstructTotals| {
        json!({
            "construct": construct.name, "kind": construct.kind, "count": count, "work": work.secs(),
            "time": job.span.map(|_| critical.secs()), "share": job.share_of_span(*critical),
        })
    };
    let mut task_times = details::percentiles_json(percentiles(job));
    if let Some(mean) = job.mean_task_time() {
        task_times["mean"] = mean.secs().into();
        task_times["min"] = job.task_times.min.secs().into();
    }
    json!({
        "tasks": job.work.map(|_| job.tasks),
        "work": job.work.map(Nanos::secs),
        "span": job.span.map(Nanos::secs),
        "parallelism": job.parallelism(),
        "critical_path": Value::from_iter(job.constructs.iter().map(construct)),
        "regions": job.regions,
        "serial": job.span.map(|_| job.serial.secs()),
        "task_times": task_times,
        "caveats": Value::from_iter(job.caveats.iter().map(ToString::to_string)),
    })
}

fn as_text(job: &Job) -> String {
    let caveats = lines(job.caveats.iter().map(|caveat| format!("Note: {caveat}.")));
    let Some(work) = job.work else {
        return "No parallel region has been seen since `task_graph` was enabled.\n".to_owned()
            + &caveats;
    };
    let span = job.span.map_or("unknown".to_owned(), duration);
    let parallelism =
        job.parallelism().map(|most| format!(", parallelism {most:.2}")).unwrap_or_default();
    let head = [
        Some(format!("Work {}, span {span}{parallelism}.", duration(work))),
        Some(format!("Outermost regions: {}. Explicit tasks: {}.", job.regions, job.tasks)),
        percentiles(job).map(|times| format!("Of the tasks, {}", details::distribution(times))),
        (job.serial > Nanos::ZERO).then(|| {
            format!("The {} between regions is in neither work nor span.", duration(job.serial))
        }),
    ];
    let mut table =
        Table::new(&[">critical path", ">share", ">work", ">count", "kind", "construct"]);
    for ConstructTotals { construct, count, work, critical } in &job.constructs {
        let share = job.share_of_span(*critical);
        let critical = share.map(|_| duration(*critical)).unwrap_or_default();
        let share = share.map(|share| format!("{:.1}%", share * 100.0)).unwrap_or_default();
        table.row(&[&critical, &share, &duration(*work), count, &construct.kind, &construct.name]);
    }
    format!("{}\n{}{caveats}", lines(head.into_iter().flatten()), table.render())
}
