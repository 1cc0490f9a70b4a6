//! What a hypothesis is, and what it has to work with.

use std::collections::BTreeSet;

use paradyn_model::{Pair, Path};

use crate::Settings;
use crate::code::Code;
use crate::window::{Rates, Window};

/// A refinement that has this many seconds of an episode is no longer collected.
const ENOUGH: f64 = 3.0;
/// With fewer seconds than this it is not used.
const TOO_LITTLE: f64 = 0.08;

/// One reason for which a program can be slow.
pub trait Hypothesis: Send + Sync {
    fn name(&self) -> &str;

    /// The hypothesis that it refines.
    fn parent(&self) -> Option<&'static str> {
        None
    }

    /// The share above which it is true, unless the user has set another.
    fn threshold(&self) -> f64;

    /// The pairs that it needs beside the signals, given the run so far.
    fn needs(&self, _run: &Window) -> Vec<Pair> {
        Vec::new()
    }

    /// The resources for which it is worth a test, likeliest first. `None` if that is not known.
    fn suspects(&self, window: &Window) -> Option<Vec<Path>>;

    /// The share of the time that it costs at `suspect`. `None` if that was not measured.
    fn share(&self, window: &Window, suspect: &Path) -> Option<f64>;

    /// Finds the cause, once the share has been shown to be large. `None` if the cause turns out
    /// not to be this hypothesis's.
    fn explain(&self, case: &mut Case) -> Option<Explanation>;
}

/// A suspect whose share is large.
pub struct Case<'a, 'c> {
    pub suspect: &'c Path,
    /// From the first spell of the symptom to the last.
    pub window: Window<'a>,
    pub share: f64,
    /// What has been found already for the same time: each hypothesis's name with its explanation.
    pub earlier: Vec<(&'a str, &'c Explanation)>,
    pub settings: &'a Settings,
    /// Whether the budget allows pairs that need the agent all the time.
    pub can_follow_agent: bool,
    pub requests: Requests,
}

/// What the explanation of a case has asked for.
#[derive(Default)]
pub struct Requests {
    /// Pairs to collect while the symptom lasts.
    pub wanted: BTreeSet<Pair>,
    /// Pairs that it has used.
    pub cited: BTreeSet<Pair>,
}

/// A cause, in words for the user.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// Where it is, if that is more specific than the suspect.
    pub focus: Option<Path>,
    /// `file:line`
    pub source: Option<String>,
    /// What is seen.
    pub symptom: String,
    /// Why.
    pub cause: String,
    pub advice: String,
    /// The share to report, if the one that was tested means nothing to users.
    pub share: Option<f64>,
    /// The share of the window that a fix would save.
    pub saving: Option<f64>,
    /// The function to blame. Like findings with the same one and the same culprit are one problem.
    pub function: Option<Path>,
    /// The thread or rank to blame.
    pub culprit: Option<Path>,
    /// The resources whose symptoms follow from it, and so need no finding of their own.
    pub covers: Vec<Path>,
}

impl Explanation {
    /// One whose place is `code`, if that is known.
    pub fn at(code: Option<Code>) -> Self {
        let focus = code.as_ref().map(|code| code.function.clone());
        let source = code.as_ref().and_then(|code| code.line.clone());
        Self { focus, source, ..Self::of_waits(code.as_ref(), Vec::new()) }
    }

    /// One that blames `code` for `waits`.
    pub fn of_waits(code: Option<&Code>, waits: Vec<(&Path, f64)>) -> Self {
        let function = code.map(|code| code.function.clone());
        let covers = waits.into_iter().map(|(object, _)| object.clone()).chain(function.clone());
        Self { covers: covers.collect(), function, ..Self::default() }
    }
}

impl<'a> Case<'a, '_> {
    /// Uses a pair that is collected in any case, as evidence.
    pub fn cite(&mut self, pair: impl Into<Pair>) -> Option<Rates<'a>> {
        let pair = pair.into();
        let rates = self.window.of(pair.clone())?;
        self.requests.cited.insert(pair);
        Some(rates)
    }

    /// Asks for a pair, and uses what it has so far.
    pub fn refine(&mut self, pair: Pair) -> Option<Rates<'a>> {
        let rates = self.window.of(pair.clone());
        let seconds = rates.map_or(0.0, Rates::seconds);
        if seconds < ENOUGH || rates.is_some_and(|it| pair.by.is_some() && it.all_rows().is_empty())
        {
            self.requests.wanted.insert(pair.clone());
        }
        (seconds >= TOO_LITTLE).then(|| self.cite(pair))?
    }

    pub fn has_found(&self, hypothesis: &str) -> bool {
        self.earlier.iter().any(|(name, _)| *name == hypothesis)
    }

    /// Whether an earlier finding accounts for the symptoms at `path`.
    pub fn is_covered(&self, path: &Path) -> bool {
        self.earlier.iter().flat_map(|(_, found)| &found.covers).any(|cover| cover.contains(path))
    }
}
