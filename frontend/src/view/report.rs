//! The summary of a run.

use std::collections::BTreeSet;

use paradyn_efficiency::{Efficiency, Missing};
use paradyn_model::answer::Answer;
use paradyn_model::batch::SourceState;
use paradyn_model::diagnosis::Diagnosis;
use paradyn_model::rank::Ranks;
use paradyn_model::status::{DaemonState, DaemonStatus, Run};
use paradyn_model::{Nanos, Pair, Path, Phase, PhaseId, Unit};

use super::findings::{self, Findings};
use super::ranks;
use super::table::Table;
use super::{lines, peak, seconds};

/// A pair that missed more of the run than this says how much it saw.
pub const NEGLIGIBLE: Nanos = Nanos::from_millis(250);

/// How many lost daemons are named.
const MOST_LOST: usize = 8;

/// What a report says about one phase, or the whole run.
pub struct Report {
    pub run: Run,
    pub daemons: Vec<DaemonStatus>,
    pub phase: Phase,
    /// Whether the run goes on.
    pub live: bool,
    pub efficiency: Result<Efficiency, Missing>,
    /// `None` for a run without a consultant.
    pub diagnosis: Option<Diagnosis>,
    /// Every pair that was collected.
    pub totals: Vec<Answer>,
    /// The hottest first.
    pub functions: Vec<Function>,
    /// What a reader should know about the functions' figures.
    pub notes: Vec<String>,
    /// What was asked for and could not be had, and why.
    pub unavailable: Vec<(Pair, String)>,
}

/// A function and its CPU time in seconds.
pub struct Function {
    pub path: Path,
    pub cpu: f64,
    /// Of all CPU time.
    pub share: f64,
    pub inclusive: Option<f64>,
}

impl Function {
    /// Its binary, which `[kernel]` and the like do not have, and its name.
    pub fn names(&self) -> (Option<String>, String) {
        let mut names = self.path.segments.iter().rev().map(|segment| segment.text());
        let name = names.next().unwrap_or_default();
        (names.next(), name)
    }
}

impl Report {
    pub fn elapsed(&self) -> Nanos {
        self.phase.end.unwrap_or(self.run.elapsed) - self.phase.start
    }

    pub fn lost(&self) -> impl Iterator<Item = &DaemonStatus> {
        self.daemons.iter().filter(|daemon| daemon.state == DaemonState::Lost)
    }

    /// What degraded any source, each said once.
    pub fn troubles(&self) -> BTreeSet<&str> {
        let sources = self.daemons.iter().flat_map(|daemon| &daemon.sources);
        let worked = sources.filter(|source| source.state != SourceState::Unavailable);
        worked
            .map(|source| source.detail.as_str())
            .filter(|detail| {
                !detail.is_empty() && self.unavailable.iter().all(|(_, reason)| reason != detail)
            })
            .collect()
    }

    pub fn render(&self) -> String {
        let findings = self.findings().map(|findings| findings.text()).unwrap_or_default();
        paragraphs([self.heading() + &super::energy::render(self), findings, self.figures()])
    }

    pub fn markdown(&self) -> String {
        let heading = self.heading() + &super::energy::render(self);
        let heading = paragraphs(heading.lines().map(|line| findings::escape(line) + "\n"));
        let findings = self.findings().map(|findings| findings.markdown()).unwrap_or_default();
        // Indented, it is a block of code whatever the names in it.
        let figures =
            lines(self.figures().lines().map(|line| format!("    {line}").trim_end().to_owned()));
        paragraphs([format!("# {heading}"), findings, format!("## Figures\n\n{figures}")])
    }

    pub fn findings(&self) -> Option<Findings<'_>> {
        let (phase, end) = (&self.phase, self.phase.start + self.elapsed());
        let live = self.live && phase.end.is_none();
        Some(Findings { diagnosis: self.diagnosis.as_ref()?, phase, end, live })
    }

    fn figures(&self) -> String {
        let efficiency = super::efficiency::render(&self.efficiency);
        paragraphs([efficiency, self.totals(), self.functions(), self.gaps()])
    }

    /// A line on the run, and then one for each thing that makes it incomplete.
    pub fn heading(&self) -> String {
        let Run { name, complete, exit_status, elapsed, .. } = &self.run;
        let phase = match self.phase.id {
            PhaseId::GLOBAL => String::new(),
            _ => format!(", phase `{}`", self.phase.name),
        };
        let (ranks, place) = (DaemonStatus::ranks_of(&self.daemons), place(&self.daemons));
        let ending = match exit_status {
            _ if self.live => ", still running".to_owned(),
            Some(status) if *status != 0 => format!(", exit status {status}"),
            _ => String::new(),
        };
        let cost = self.diagnosis.as_ref().and_then(|diagnosis| diagnosis.cost.observed);
        // Starting up would be most of it.
        let cost = cost.filter(|_| *elapsed >= Nanos::from_millis(1000));
        let cost =
            cost.map(|it| format!(" Measuring cost {:.1}%.", it * 100.0)).unwrap_or_default();
        let mut heading = vec![format!(
            "{name}{phase}: {} elapsed{place}{ending}.{cost}",
            seconds(self.elapsed())
        )];
        let lost = |daemon: &DaemonStatus| {
            let (host, since) = (&daemon.host, seconds(daemon.last_heard));
            let its = daemon.ranks.as_ref().map(Ranks::stretches).filter(|its| !its.is_empty());
            let its = its.map(|its| format!(", with {}", ranks::named(&its))).unwrap_or_default();
            format!(
                "Incomplete: the daemon on {host} was lost at {since}{its}, so totals are too low."
            )
        };
        heading.extend(self.lost().map(lost).take(MOST_LOST));
        let others = self.lost().skip(MOST_LOST).count();
        heading
            .extend((others > 0).then(|| format!("So were {others} more: `status` has them all.")));
        heading.extend(ranks.filter(|_| !self.live).as_ref().and_then(ranks::shortfall));
        if !complete && !self.live && heading.len() == 1 {
            let until = seconds(*elapsed);
            heading
                .push(format!("Incomplete: this was saved at {until}, before the run had ended."));
        }
        if *complete && exit_status.is_none() && !self.run.command.is_empty() {
            let until = seconds(*elapsed);
            heading.push(format!(
                "The measuring ended at {until}, before the command's end was seen."
            ));
        }
        lines(heading)
    }

    fn totals(&self) -> String {
        if self.totals.is_empty() {
            return if self.unavailable.is_empty() && self.diagnosis.is_none() {
                "Nothing was collected.\n"
            } else {
                ""
            }
            .into();
        }
        let mut table = Table::new(&["metric", ">total", ">mean", ">peak", ""]);
        for answer in &self.totals {
            let Answer { pair, metric, series, .. } = answer;
            let (total, mean, peak) = match series.total {
                None => ("no data".to_owned(), None, None),
                Some(total) if metric.is_counter() => {
                    (metric.unit.amount(total), Some(total / series.measured.secs()), None)
                }
                Some(mean) => (String::new(), Some(mean), peak(answer)),
            };
            let level = |value: Option<f64>| value.map(|v| metric.level(v)).unwrap_or_default();
            let missed = series.total.is_some() && self.elapsed() - series.measured > NEGLIGIBLE;
            let remarks = [
                (!pair.focus.is_whole()).then(|| pair.focus.to_string()),
                super::labels(answer),
                missed.then(|| format!("(measured for {})", seconds(series.measured))),
            ];
            let remarks = Vec::from_iter(remarks.into_iter().flatten()).join(" ");
            table.row(&[&pair.metric, &total, &level(mean), &level(peak), &remarks]);
        }
        let has_times = self.totals.iter().any(|answer| answer.metric.unit == Unit::Seconds);
        table.render()
            + if has_times { "Times add up over threads: 1 s/s is one thread.\n" } else { "" }
    }

    fn functions(&self) -> String {
        if self.functions.is_empty() {
            return String::new();
        }
        let mut table = Table::new(&[">share", ">cpu", ">inclusive", "hottest functions"]);
        let time = |seconds| Unit::Seconds.amount(seconds);
        for function in &self.functions {
            let name = match function.names() {
                (Some(binary), name) => format!("{name} ({binary})"),
                (None, name) => name,
            };
            let share = format!("{:.1}%", function.share * 100.0);
            let inclusive = function.inclusive.map(time).unwrap_or_default();
            table.row(&[&share, &time(function.cpu), &inclusive, &name]);
        }
        table.render() + &lines(self.notes.iter().cloned())
    }

    pub fn bursts(&self) -> Option<String> {
        self.diagnosis.as_ref().filter(|diagnosis| diagnosis.cost.in_bursts).map(|_| {
            "To keep the cost down, regions, tasks, waits and call paths were measured in bursts, \
             and so was MPI if its calls long cost too much. `-e` collects a pair throughout."
                .to_owned()
        })
    }

    /// What was not measured, with one line for each reason.
    fn gaps(&self) -> String {
        let reasons = BTreeSet::from_iter(self.unavailable.iter().map(|(_, reason)| reason));
        lines(reasons.into_iter().map(|reason| {
            let alike =
                Vec::from_iter(self.unavailable.iter().filter(|(_, other)| other == reason));
            // A pair stands for its breakdowns.
            let stands_alone = |pair: &Pair| {
                pair.by.is_none() || alike.iter().all(|(other, _)| *other != pair.clone().by(None))
            };
            let alike = alike.iter().filter(|(pair, _)| stands_alone(pair));
            let pairs = Vec::from_iter(alike.map(|(pair, _)| pair.to_string())).join(", ");
            format!("Not measured: {pairs}: {reason}")
        })) + &lines(self.bursts())
            + &lines(self.troubles().into_iter().map(|trouble| format!("Note: {trouble}")))
    }
}

/// `, 8 ranks on 2 nodes` or ` on 1 node`, to follow a time.
pub fn place(daemons: &[DaemonStatus]) -> String {
    let ranks = DaemonStatus::ranks_of(daemons);
    let count = ranks.as_ref().map_or(0, |ranks| ranks.measured.len());
    // A host that has only the launcher is no node of the job.
    let has_ranks = |daemon: &&DaemonStatus| {
        count == 0 || daemon.ranks.as_ref().is_some_and(|ranks| !ranks.measured.is_empty())
    };
    let hosts = BTreeSet::from_iter(daemons.iter().filter(has_ranks).map(|it| &it.host));
    let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
    let of_ranks = if count == 0 { String::new() } else { format!(", {}", counted(count, "rank")) };
    format!("{of_ranks} on {}", counted(hosts.len(), "node"))
}

/// With a blank line between each two that are not empty.
fn paragraphs(all: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(all.into_iter().filter(|paragraph| !paragraph.is_empty())).join("\n")
}
