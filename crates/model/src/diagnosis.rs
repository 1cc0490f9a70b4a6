//! What a consultant has found, how it got there, and what measuring costs.

use crate::{Focus, Nanos, Pair, PhaseId};

/// All that a consultant has to say. Each replaces the one before.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnosis {
    /// Of the whole run and of each phase. Within one, the largest saving comes first.
    pub findings: Vec<Finding>,
    /// The search history graph of the whole run, parents first.
    pub tests: Vec<Test>,
    /// What measuring costs.
    pub cost: Cost,
}

/// One problem, at its most specific.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    /// The hypothesis that is true.
    pub hypothesis: String,
    /// The phase that was searched, to which `saving` refers.
    pub phase: PhaseId,
    /// Where it shows.
    pub focus: Focus,
    /// `file:line`, if the binary tells.
    pub source: Option<String>,
    /// What is seen, in a sentence.
    pub symptom: String,
    /// Why: the function, and the thread or rank.
    pub cause: String,
    /// What to try.
    pub advice: String,
    /// The share of the time that it takes between `from` and `to`.
    pub share: f64,
    /// The share of the phase's elapsed time that a fix would save, if that can be told.
    pub saving: Option<f64>,
    /// When it began.
    pub from: Nanos,
    /// When it was last seen.
    pub to: Nanos,
    /// When it was found at this focus.
    pub found_at: Nanos,
    /// The pairs that it rests on, which are kept.
    pub evidence: Vec<Evidence>,
}

/// A pair during a finding.
#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    /// The pair.
    pub pair: Pair,
    /// Its rate or level as a whole.
    pub value: f64,
    /// For how much of the finding's time it was measured.
    pub measured: Nanos,
}

/// One hypothesis at one focus: a node of the search history graph.
#[derive(Clone, Debug, PartialEq)]
pub struct Test {
    /// The hypothesis.
    pub hypothesis: String,
    /// The focus.
    pub focus: Focus,
    /// The position of the test that it refines.
    pub parent: Option<u32>,
    /// How it stands.
    pub verdict: Verdict,
    /// Whether it was made in the latest round.
    pub active: bool,
    /// The share that was measured.
    pub share: Option<f64>,
}

/// How a test stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// The evidence is for it.
    True,
    /// The evidence is against it, or another finding explains it.
    False,
    /// There is too little evidence, or none can be had.
    Unknown,
}

/// What measuring costs, in shares of the program's thread time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cost {
    /// What the consultant allows itself.
    pub budget: f64,
    /// What the daemons, the agent and the front end have used.
    pub observed: Option<f64>,
    /// Whether the agent's pairs are too dear to be collected all the time.
    pub in_bursts: bool,
    /// The consultant's pairs.
    pub pairs: Vec<Held>,
}

/// A pair that the consultant has enabled.
#[derive(Clone, Debug, PartialEq)]
pub struct Held {
    /// The pair.
    pub pair: Pair,
    /// Whether the consultant still has it collected.
    pub collecting: bool,
    /// What it would cost by itself, at the program's present rates of events.
    pub predicted: f64,
}

impl Diagnosis {
    /// The findings of one phase.
    pub fn of_phase(&self, phase: PhaseId) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.phase == phase)
    }
}
