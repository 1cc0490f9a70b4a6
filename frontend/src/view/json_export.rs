//! `export --format json`: one object, whose parts are as `--json` prints them.

use paradyn_export::{Format, Job, Out, Phases, Result, Writer};
use serde_json::{Value, json};

use super::json::{self, merged};
use crate::commands::report::Reader;

pub const FORMAT: Format = Format {
    name: "json",
    about: "The run, its findings, and each histogram as `show --json` prints it",
    writer: Writer::File(write),
};

fn write(job: &Job, out: &mut Out) -> Result<()> {
    let mut head = Some(head(job)?.to_string());
    // Histograms are written as they come, one a line, into the last field.
    job.each(Phases::All, |answer| {
        match head.take() {
            Some(head) => writeln!(out, "{}", head.trim_end_matches("]}"))?,
            None => writeln!(out, ",")?,
        }
        Ok(out.write_all(&serde_json::to_vec(&json::answer(answer))?)?)
    })?;
    Ok(writeln!(out, "\n]}}")?)
}

fn head(job: &Job) -> Result<Value> {
    let diagnosis = job.wait(job.client.diagnosis())?;
    let daemons = &job.status.daemons;
    let mut phases = Vec::new();
    for phase in job.chosen_phases(Phases::All) {
        let efficiency = job.wait(Reader { client: &job.client, phase }.efficiency(daemons))?;
        let findings = diagnosis.as_ref().map(|it| it.of_phase(phase.id).map(json::finding));
        let more = json!({
            "efficiency": super::efficiency::json(&efficiency),
            "findings": findings.map(Value::from_iter),
        });
        phases.push(merged(json::phase(phase), more));
    }
    Ok(json!({
        "run": json::run(&job.status.run), "phases": phases,
        "metrics": Value::from_iter(job.catalog.iter().map(json::metric)), "histograms": [],
    }))
}
