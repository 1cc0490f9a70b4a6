//! The comparison of two runs.

use paradyn_compare::{Change, Comparison, FindingChange, Kind, Verdict};
use paradyn_model::status::Run;
use paradyn_model::{Path, Segment, Tree};
use serde_json::{Value, json};

use super::table::Table;
use super::{findings, json, lines};

/// People are shown every real change up to the first number, and noise up to the second.
const USUAL_LIMIT: usize = 20;
const USUAL_NOISE: usize = 3;
/// A delay by other processes of more than this share of a run is pointed out.
const NOTABLE_DELAY: f64 = 0.05;

pub struct Diff {
    pub comparison: Comparison,
    pub runs: [Run; 2],
    pub phase: String,
    /// In percent.
    pub fail_over: Option<f64>,
}

impl Diff {
    /// Why the two elapsed times may not be those of the same work.
    pub fn doubts(&self) -> Vec<String> {
        let [a, b] = &self.runs;
        let cut_short = self.runs.iter().filter(|run| !run.complete);
        let mut doubts =
            Vec::from_iter(cut_short.map(|run| format!("{} is incomplete", run.archive)));
        let (first, second) = (&a.archive, &b.archive);
        let stopped = |file| format!("{file} was not measured to the end of its program");
        doubts.extend(match (a.exit_status, b.exit_status) {
            (Some(x), Some(y)) if x != y => {
                Some(format!("{first} ended with status {x}, and {second} with {y}"))
            }
            (None, Some(_)) if a.complete => Some(stopped(first)),
            (Some(_), None) if b.complete => Some(stopped(second)),
            _ => None,
        });
        doubts
    }

    /// A sentence if the second run is slower than `--fail-over` allows.
    pub fn complaint(&self) -> Option<String> {
        let limit = self.fail_over.filter(|limit| self.comparison.is_slower_by(limit / 100.0))?;
        let ([a, b], percent) = (&self.runs, self.comparison.slowdown * 100.0);
        Some(format!(
            "{} is {percent:.1}% slower than {}; the limit is {limit}%",
            b.archive, a.archive
        ))
    }

    fn notes(&self) -> Vec<String> {
        let Comparison { delayed, not_compared, slowdown, .. } = &self.comparison;
        let mut notes =
            Vec::from_iter(self.doubts().iter().map(|doubt| format!("Beware: {doubt}.")));
        let passed = self.fail_over.filter(|_| self.complaint().is_none());
        if let Some(limit) = passed.filter(|limit| slowdown * 100.0 > *limit) {
            let (file, percent) = (&self.runs[1].archive, slowdown * 100.0);
            notes.push(format!(
                "Beware: {file} seems {percent:.1}% slower. It passes the limit of {limit}% only \
                 because noise can be as large."
            ));
        }
        for (run, share) in self.runs.iter().zip(delayed).filter(|it| *it.1 > NOTABLE_DELAY) {
            let (file, percent) = (&run.archive, share * 100.0);
            notes.push(format!("Up to {percent:.0}% of {file} was lost to other processes."));
        }
        if !not_compared.is_empty() {
            notes.push(format!("Measured in only one of them: {}.", not_compared.join(", ")));
        }
        notes
    }

    /// A `limit` of 0 is none.
    pub fn render(&self, limit: Option<usize>) -> String {
        let Comparison { elapsed, changes, overall, findings, slowdown, .. } = &self.comparison;
        let verdict = match elapsed.verdict() {
            Verdict::More => format!("{:.0}% slower", slowdown * 100.0),
            Verdict::Less => format!("{:.0}% less time", -slowdown * 100.0),
            Verdict::Noise => "the difference is within the noise".to_owned(),
        };
        let is_corrected = elapsed.verdict() != Verdict::Noise
            && elapsed.share().is_some_and(|seen| (seen - slowdown).abs() > 0.01);
        let verdict =
            verdict + if is_corrected { " with delays from outside taken out" } else { "" };
        let [a, b] = [0, 1].map(|at| {
            format!("{} in {}", elapsed.unit.amount(elapsed.values[at]), self.runs[at].archive)
        });
        let mut text = lines([format!("{a}, {b}: {verdict}.")].into_iter().chain(self.notes()));

        let real = changes.iter().filter(|it| it.verdict() != Verdict::Noise).count();
        let shown = shown(changes, limit.unwrap_or(USUAL_LIMIT.min(real + USUAL_NOISE)));
        text += &table(shown);
        if shown.len() < changes.len() {
            let (more, noise) =
                (changes.len() - shown.len(), changes.len() - shown.len().max(real));
            text += &format!("{more} more, {noise} of them noise; --limit 0 shows all.\n");
        }
        text += &table(&[std::slice::from_ref(elapsed), overall].concat());
        if changes.iter().chain(overall).any(|change| change.is_estimate) {
            text += "~ marks figures that were measured for part of the time, and scaled up.\n";
        }
        let findings = lines(findings.iter().flatten().map(finding));
        text + if findings.is_empty() { "" } else { "\n" } + &findings
    }

    pub fn json(&self, limit: Option<usize>) -> Value {
        let Comparison { elapsed, changes, overall, findings, delayed, .. } = &self.comparison;
        let run =
            |at: usize| json::merged(json::run(&self.runs[at]), json!({"delayed": delayed[at]}));
        let finding = |change: &FindingChange| {
            let [before, after] = change.each_ref().map(|it| it.as_ref().map(json::finding));
            json!({"state": state(change), "before": before, "after": after})
        };
        json!({
            "before": run(0), "after": run(1), "phase": self.phase,
            "slowdown": self.comparison.slowdown,
            "failed": self.fail_over.map(|_| self.complaint().is_some()),
            "elapsed": change(elapsed),
            "changes": Value::from_iter(shown(changes, limit.unwrap_or(0)).iter().map(change)),
            "overall": Value::from_iter(overall.iter().map(change)),
            "findings": findings.as_ref().map(|all| Value::from_iter(all.iter().map(finding))),
            "not_compared": self.comparison.not_compared, "notes": self.notes(),
        })
    }
}

fn shown(changes: &[Change], limit: usize) -> &[Change] {
    if limit == 0 { changes } else { &changes[..limit.min(changes.len())] }
}

fn table(changes: &[Change]) -> String {
    let mut table = Table::new(&["", ">before", ">after", ">change", ">", "verdict", ""]);
    for change in changes {
        let amount = |value: f64| match change.kind {
            Kind::Efficiency => format!("{value:.2}"),
            _ => change.unit.amount(value),
        };
        let mark = if change.is_estimate { "~" } else { "" };
        let [before, after] = change.values.map(|value| format!("{mark}{}", amount(value)));
        let rise = format!(
            "{}{}",
            if change.rise() < 0.0 { "-" } else { "+" },
            amount(change.rise().abs())
        );
        let share = change.share().map_or("new".to_owned(), |it| format!("{:+.0}%", it * 100.0));
        table.row(&[
            &change.kind,
            &before,
            &after,
            &rise,
            &share,
            &change.verdict(),
            &name(change),
        ]);
    }
    if changes.is_empty() { String::new() } else { format!("\n{}", table.render()) }
}

/// What a change is of, as it was called before and, if that differs, after.
fn name(change: &Change) -> String {
    let short = |path: &Path| {
        let names = Vec::from_iter(path.segments.iter().map(Segment::text));
        match (path.tree, names.as_slice()) {
            (Tree::Code, [binary, function]) => format!("{function} ({binary})"),
            (Tree::Region, [_, region]) => region.clone(),
            _ => names.join(" "),
        }
    };
    let mut names = Vec::from_iter(change.resources.iter().flatten().map(short));
    names.dedup();
    match (names.join(", now "), change.metric) {
        (name, metric) if name.is_empty() => metric.to_owned(),
        (name, metric @ ("io_wait" | "sleep_wait")) => format!("{metric} in {name}"),
        (name, _) => name,
    }
}

fn change(change: &Change) -> Value {
    let [before, after] = &change.resources;
    json!({
        "kind": change.kind, "name": name(change), "metric": change.metric, "unit": change.unit,
        "resource_before": before, "resource_after": after,
        "before": change.values[0], "after": change.values[1], "change": change.rise(),
        "share": change.share(), "least": change.range.0, "most": change.range.1,
        "verdict": change.verdict(), "impact": change.impact, "estimate": change.is_estimate,
    })
}

fn state(change: &FindingChange) -> &'static str {
    match change {
        [Some(_), None] => "gone",
        [None, _] => "new",
        [Some(_), Some(_)] => "stays",
    }
}

fn finding(change @ [before, after]: &FindingChange) -> String {
    let Some(latest) = after.as_ref().or(before.as_ref()) else { return String::new() };
    let place = latest.source.as_ref().map(|source| format!(", at {source}")).unwrap_or_default();
    let saving = after.as_ref().and(before.as_ref()).and_then(|before| before.saving);
    let was = saving.map(|it| format!(" (it was {:.0}%)", it * 100.0)).unwrap_or_default();
    format!("finding {}: {}{was}{place}", state(change), findings::title(latest))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ten seconds against `elapsed`, under `--fail-over 10`.
    fn diff(elapsed: f64, exit_status: Option<i32>) -> Diff {
        let [a, b] =
            [10.0, elapsed].map(|elapsed| paradyn_compare::Run { elapsed, ..Default::default() });
        let runs = [("a", Some(0)), ("b", exit_status)].map(|(name, exit_status)| Run {
            archive: name.into(),
            complete: true,
            exit_status,
            ..Run::default()
        });
        let comparison = paradyn_compare::compare(&a, &b);
        Diff { comparison, runs, phase: "global".into(), fail_over: Some(10.0) }
    }

    #[test]
    fn a_slowdown_that_only_noise_excuses_is_pointed_out() {
        let [within, excused, beyond] = [10.5, 11.2, 20.0].map(|elapsed| diff(elapsed, Some(0)));
        assert!(excused.complaint().is_none() && excused.render(None).contains("b seems 12.0%"));
        assert!(within.notes().is_empty() && beyond.notes().is_empty());
        assert!(beyond.complaint().is_some());
    }

    #[test]
    fn a_run_whose_measuring_was_stopped_is_not_taken_for_a_quick_one() {
        assert_eq!(diff(2.0, None).doubts(), ["b was not measured to the end of its program"]);
    }
}
