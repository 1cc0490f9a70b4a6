//! One pass of all hypotheses over the whole run or one phase.

use std::collections::{BTreeMap, BTreeSet};

use paradyn_model::diagnosis::{Evidence, Finding, Verdict};
use paradyn_model::{Focus, Interval, Nanos, Pair, Path, PhaseId};

use crate::Settings;
use crate::episode::{self, Observation};
use crate::graph::Graph;
use crate::hypothesis::{Case, Explanation, Hypothesis, Requests};
use crate::window::Window;
use crate::words::percent;

/// The root of the graph.
const TOP: &str = "TopLevelHypothesis";
/// How many suspects of the whole time, and of its end, each hypothesis has.
const SUSPECTS: usize = 4;
/// How many epochs make up that end.
const RECENT: usize = 3;
/// A suspect that is false with a smaller share is left out of the graph.
const NOTABLE: f64 = 0.01;
/// A problem that has cost fewer seconds is not worth a finding.
const LEAST_LOSS: f64 = 0.05;
/// One that goes on, and has for this many seconds, is reported however long the run has been.
const ONGOING: f64 = 1.0;

/// What a pass is made with.
pub struct Search<'a> {
    pub hypotheses: &'a [Box<dyn Hypothesis>],
    pub settings: &'a Settings,
    pub can_follow_agent: bool,
    pub phase: PhaseId,
    pub window: Window<'a>,
    /// Whether the window will grow no more.
    pub is_over: bool,
}

/// What a pass has come to.
#[derive(Default)]
pub struct Outcome {
    /// Largest saving first, and not yet dated.
    pub findings: Vec<Finding>,
    pub requests: Requests,
    /// Whether something may be about to be found.
    pub is_on_the_scent: bool,
}

/// The state of a pass.
struct Pass<'a, 'p> {
    search: &'p Search<'a>,
    epochs: Vec<Window<'a>>,
    graph: &'p mut Graph,
    /// One for each finding.
    explained: Vec<(&'a str, Explanation)>,
    outcome: Outcome,
}

impl Search<'_> {
    pub fn run(&self, graph: &mut Graph) -> Outcome {
        graph.rest();
        let top = graph.enter(None, TOP, None, Verdict::False, None);
        let names =
            self.hypotheses.iter().map(|hypothesis| (hypothesis.name(), hypothesis.parent()));
        let (parents, children): (Vec<_>, Vec<_>) = names.partition(|(_, parent)| parent.is_none());
        let mut tests = BTreeMap::new();
        for (name, parent) in parents.into_iter().chain(children) {
            let parent = parent.map_or(top, |parent| tests.get(parent).copied().flatten());
            tests.insert(name, graph.enter(parent, name, None, Verdict::False, None));
        }
        let (epochs, (explained, outcome)) = (self.window.epochs().collect(), Default::default());
        let mut pass = Pass { search: self, epochs, graph, explained, outcome };
        for hypothesis in self.hypotheses {
            pass.test(&**hypothesis, tests[hypothesis.name()]);
        }
        let mut outcome = pass.outcome;
        // Stable, so that those without a saving keep the order of the hypotheses.
        outcome
            .findings
            .sort_by(|a, b| b.saving.unwrap_or(-1.0).total_cmp(&a.saving.unwrap_or(-1.0)));
        outcome
    }
}

impl<'a> Pass<'a, '_> {
    fn test(&mut self, hypothesis: &'a dyn Hypothesis, test: Option<usize>) {
        let Search { window, settings, .. } = self.search;
        if settings.thresholds.get(hypothesis.name()) >= Some(&1.0) {
            return;
        }
        let recent = window.between(window.to.saturating_sub(RECENT).max(window.from), window.to);
        let Some(mut suspects) = hypothesis.suspects(window) else {
            return self.graph.raise(test, Verdict::Unknown);
        };
        suspects.retain(|suspect| !settings.excludes(suspect));
        suspects.truncate(SUSPECTS);
        for suspect in hypothesis.suspects(&recent).into_iter().flatten().take(SUSPECTS) {
            if !suspects.contains(&suspect) && !settings.excludes(&suspect) {
                suspects.push(suspect);
            }
        }
        for suspect in &suspects {
            let (verdict, share, function) = self.judge(hypothesis, suspect);
            let is_known = self.graph.has(hypothesis.name(), suspect);
            if is_known || verdict != Verdict::False || share.is_some_and(|share| share >= NOTABLE)
            {
                let (name, graph) = (hypothesis.name(), &mut *self.graph);
                let refined = match suspect.depth() {
                    0 => test.inspect(|&test| graph.measure(test, share)),
                    _ => graph.enter(test, name, Some(suspect), verdict, share),
                };
                if let Some(function) = function.filter(|function| function != suspect) {
                    graph.enter(refined, name, Some(&function), verdict, None);
                }
            }
            if verdict != Verdict::False {
                self.graph.raise(test, verdict);
            }
        }
    }

    /// The verdict on one suspect, its share, and the function to blame.
    fn judge(
        &mut self,
        hypothesis: &'a dyn Hypothesis,
        suspect: &Path,
    ) -> (Verdict, Option<f64>, Option<Path>) {
        let &Search { ref window, settings, can_follow_agent, is_over, .. } = self.search;
        let observe = |epoch: &Window| Observation {
            seconds: epoch.seconds(),
            share: hypothesis.share(epoch, suspect),
        };
        let observed = Vec::from_iter(self.epochs.iter().map(observe));
        let threshold = settings.thresholds.get(hypothesis.name()).copied();
        let threshold = threshold.unwrap_or(hypothesis.threshold());
        let episode = episode::find(&observed, threshold, is_over);
        let share = episode::mean(&observed[episode.epochs.clone()]);
        let is_rising = observed.last().and_then(|last| last.share).is_some_and(|s| s > threshold);
        let (Verdict::True, Some(share)) = (episode.verdict, share) else {
            self.outcome.is_on_the_scent |= is_rising;
            return (episode.verdict, share, None);
        };

        let [from, to] = [episode.epochs.start, episode.epochs.end].map(|e| window.from + e);
        let (within, goes_on) = (window.between(from, to), !is_over && to == window.to);
        let (seconds, loss) = (within.seconds(), share * within.seconds());
        let least = settings.least_share.min(threshold) * window.seconds();
        let matters = loss >= LEAST_LOSS.max(least) || (goes_on && seconds >= ONGOING);
        if !matters && !goes_on {
            return (Verdict::False, Some(loss / window.seconds()), None);
        }
        let during = |finding: &Finding| Interval::new(finding.from, finding.to);
        let earlier = (self.explained.iter().zip(&self.outcome.findings))
            .filter(|(_, finding)| {
                within
                    .interval()
                    .overlap(during(finding))
                    .is_some_and(|it| it.length().secs() >= seconds / 2.0)
            })
            .map(|((name, explanation), _)| (*name, explanation));
        let (earlier, requests) = (earlier.collect(), Requests::default());
        let mut case =
            Case { suspect, window: within, share, earlier, settings, can_follow_agent, requests };
        let explanation = (!case.is_covered(suspect)).then(|| hypothesis.explain(&mut case));
        let Case { window: within, requests, .. } = case;
        if goes_on || is_rising {
            let is_new = |pair: &Pair| within.of(pair.clone()).is_none();
            self.outcome.is_on_the_scent |= !matters || requests.wanted.iter().any(is_new);
            self.outcome.requests.wanted.extend(requests.wanted);
        }
        match explanation.flatten() {
            None => (Verdict::False, None, None),
            Some(_) if !matters => (Verdict::Unknown, Some(share), None),
            Some(explanation) => {
                let finding = self.finding(hypothesis, suspect, &within, share, &explanation);
                let function = explanation.function.clone();
                self.accept(hypothesis.name(), finding, explanation, &within, requests.cited);
                (Verdict::True, Some(share), function)
            }
        }
    }

    fn finding(
        &self,
        hypothesis: &dyn Hypothesis,
        suspect: &Path,
        within: &Window,
        share: f64,
        explanation: &Explanation,
    ) -> Finding {
        let Explanation { focus, source, symptom, cause, advice, .. } = explanation.clone();
        let part = within.seconds() / self.search.window.seconds();
        Finding {
            hypothesis: hypothesis.name().to_owned(),
            phase: self.search.phase,
            focus: Focus::WHOLE.with(focus.unwrap_or_else(|| suspect.clone())),
            source,
            symptom,
            cause,
            advice,
            share: explanation.share.unwrap_or(share),
            saving: explanation.saving.map(|saving| saving.clamp(0.0, 1.0) * part),
            from: within.interval().start,
            to: within.interval().end,
            found_at: Nanos::ZERO,
            evidence: Vec::new(),
        }
    }

    /// Adds a finding, or merges it into one of the same hypothesis that blames the same function.
    fn accept(
        &mut self,
        name: &'a str,
        mut finding: Finding,
        explanation: Explanation,
        within: &Window,
        cited: BTreeSet<Pair>,
    ) {
        let is_same = |(other, earlier): &(&str, Explanation)| {
            *other == name
                && earlier.function.is_some()
                && (&earlier.function, &earlier.culprit)
                    == (&explanation.function, &explanation.culprit)
        };
        if let Some(index) = self.explained.iter().position(is_same) {
            let first = &mut self.outcome.findings[index];
            first.saving = first.saving.zip(finding.saving).map(|(a, b)| (a + b).min(1.0));
            let place = finding.source.unwrap_or(finding.focus.to_string());
            first.symptom += &format!(" So it is at {place}, with {}.", percent(finding.share));
            (first.from, first.to) = (first.from.min(finding.from), first.to.max(finding.to));
            return self.explained[index].1.covers.extend(explanation.covers);
        }
        let evidence = |pair: &Pair| {
            let rates = within.of(pair.clone())?;
            Some(Evidence {
                pair: pair.clone(),
                value: rates.whole(),
                measured: Nanos::from_secs(rates.seconds()),
            })
        };
        finding.evidence = cited.iter().filter_map(evidence).collect();
        self.outcome.requests.cited.extend(cited);
        self.outcome.findings.push(finding);
        self.explained.push((name, explanation));
    }
}
