//! Findings, for people: as text and as Markdown.

use paradyn_model::diagnosis::{Diagnosis, Finding, Verdict};
use paradyn_model::{Nanos, Phase, PhaseId};

use super::{lines, printable, seconds};

/// A finding that reaches this near to an end of the phase, or within a twentieth, reaches that end.
const NEARLY: Nanos = Nanos::from_millis(150);
/// A shorter phase is too short for a clean bill of health.
const TOO_SHORT: Nanos = Nanos::from_millis(300);
const WIDTH: usize = 100;

#[rustfmt::skip]
const TITLES: &[(&str, &str)] = &[
    ("CPUBound", "Hot function"),
    ("EnergySpentWaiting", "Energy spent waiting"),
    ("ExcessiveIOBlockingTime", "Blocked in I/O"),
    ("ExcessivePageFaults", "Too many page faults"),
    ("ExcessiveSyncWaitingTime", "Waiting"),
    ("LateSender", "Late sender"),
    ("LoadImbalance", "Load imbalance"),
    ("LockContention", "Lock contention"),
    ("LowTaskParallelism", "Too few tasks at a time"),
    ("MemoryBound", "Waiting for memory"),
    ("MemoryGrowth", "Memory keeps growing"),
    ("SerialSection", "Serial section"),
    ("SlowNode", "Slow node"),
    ("TooManySmallIOOps", "Too many small reads and writes"),
    ("TooSmallRegions", "Parallel regions too small"),
    ("TooSmallTasks", "Tasks too small"),
];

/// The findings of one phase.
pub struct Findings<'a> {
    pub diagnosis: &'a Diagnosis,
    pub phase: &'a Phase,
    /// When the phase ends, or has got to.
    pub end: Nanos,
    pub live: bool,
}

/// What is wrong, in a few words.
pub fn name(finding: &Finding) -> &str {
    let title = TITLES.iter().find(|(name, _)| *name == finding.hypothesis);
    title.map_or(&finding.hypothesis, |(_, title)| title)
}

/// The same, and what there is to gain.
pub fn title(finding: &Finding) -> String {
    let title = name(finding);
    match finding.saving {
        Some(..0.005) => format!("{title}, with little to gain"),
        Some(saving) => format!("{title}, about {:.0}% to gain", saving * 100.0),
        None => title.to_owned(),
    }
}

/// One line, for the moment at which it is found.
pub fn headline(finding: &Finding) -> String {
    format!("{} so far. {} {}", title(finding), finding.symptom, finding.cause)
}

impl Findings<'_> {
    pub fn text(&self) -> String {
        let indented = textwrap::Options::new(WIDTH).initial_indent("   ").subsequent_indent("   ");
        let indented =
            indented.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        let item = |(number, finding): (usize, &Finding)| {
            let head = format!("{number}. {} ({})", title(finding), self.period(finding));
            let body =
                [&finding.symptom, &finding.cause, &finding.advice].map(|text| printable(text));
            let body = body.iter().filter(|text| !text.is_empty());
            let body = body.flat_map(|text| textwrap::wrap(text, &indented)).map(String::from);
            lines([head].into_iter().chain(body))
        };
        let items = (1..).zip(self.all()).map(item);
        Vec::from_iter(self.verdict().map(|verdict| lines([verdict])).into_iter().chain(items))
            .join("\n")
    }

    pub fn markdown(&self) -> String {
        let item = |(number, finding): (usize, &Finding)| {
            let evidence = Vec::from_iter(
                finding.evidence.iter().map(|e| escape(&format!("{} ({:.3})", e.pair, e.value))),
            );
            let facts = [
                ("Cause", escape(&finding.cause)),
                ("Advice", escape(&finding.advice)),
                ("When", self.period(finding)),
                ("Focus", escape(&finding.focus.to_string())),
                ("Evidence", evidence.join("; ")),
            ];
            let facts = facts.iter().filter(|(_, text)| !text.is_empty());
            let facts = lines(facts.map(|(name, text)| format!("- **{name}:** {text}")));
            format!(
                "## {number}. {}\n\n{}\n\n{facts}",
                escape(&title(finding)),
                escape(&finding.symptom)
            )
        };
        let items = (1..).zip(self.all()).map(item);
        Vec::from_iter(self.verdict().map(|verdict| lines([verdict])).into_iter().chain(items))
            .join("\n")
    }

    pub fn all(&self) -> impl Iterator<Item = &Finding> {
        self.diagnosis.of_phase(self.phase.id)
    }

    /// What to say if nothing is wrong.
    pub fn verdict(&self) -> Option<String> {
        if self.all().any(|finding| finding.hypothesis != "CPUBound") {
            return None;
        }
        let could_not = |hypothesis: &str| {
            let mut tests = self.diagnosis.tests.iter();
            tests.any(|t| {
                t.hypothesis == hypothesis && t.focus.is_whole() && t.verdict == Verdict::Unknown
            })
        };
        let so_far = if self.live { " so far" } else { "" };
        Some(if self.end - self.phase.start < TOO_SHORT {
            format!("Too short for a diagnosis{so_far}.")
        } else if self.diagnosis.tests.is_empty()
            || (could_not("Oversubscription") && could_not("CPUBound"))
        {
            format!("Too little was measured for a diagnosis{so_far}.")
        } else if self.live && self.phase.id != PhaseId::GLOBAL {
            // The latest round may be older than the phase.
            "No bottleneck has been found in this phase so far.".to_owned()
        } else if could_not("LoadImbalance")
            && could_not("LockContention")
            && could_not("LateSender")
        {
            "No bottleneck was found, but waits between threads could not be measured.".to_owned()
        } else {
            format!("No bottleneck{so_far}: little time is lost to waiting, I/O or overhead.")
        })
    }

    pub fn period(&self, finding: &Finding) -> String {
        let nearly = NEARLY.max(Nanos((self.end - self.phase.start).0 / 20));
        // A live finding is as old as the consultant's last round.
        let lag = if self.live { Nanos::from_millis(1000) } else { Nanos::ZERO };
        let last = if self.live { "now" } else { "the end" };
        match (finding.from - self.phase.start < nearly, self.end - finding.to < nearly + lag) {
            (true, true) => "throughout".to_owned(),
            (true, false) => format!("from the start to {}", seconds(finding.to)),
            (false, true) => format!("from {} to {last}", seconds(finding.from)),
            (false, false) => format!("from {} to {}", seconds(finding.from), seconds(finding.to)),
        }
    }
}

/// Text that Markdown shows as it is.
pub fn escape(text: &str) -> String {
    let escaped = |c: char| "\\`*_[]<>&|~$!#".contains(c).then_some('\\').into_iter().chain([c]);
    printable(text).chars().flat_map(escaped).collect()
}
