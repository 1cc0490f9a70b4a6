//! The rounds of the search.

use std::collections::{BTreeMap, BTreeSet};

use paradyn_model::answer::{Answer, Query};
use paradyn_model::diagnosis::{Cost, Diagnosis, Finding, Held};
use paradyn_model::{Catalog, Focus, Nanos, Pair, Phase, PhaseId, Tree};

use crate::budget::{BURST, Budget};
use crate::graph::Graph;
use crate::history::{History, MOST_PATHS};
use crate::holdings::{Change, Holdings};
use crate::hypothesis::{Hypothesis, Requests};
use crate::search::{Outcome, Search};
use crate::signal::{self, ENERGY, EXISTS, OBSERVED_COST};
use crate::team::{Roster, is_in_rank};
use crate::window::Window;
use crate::{Settings, hypotheses};

/// The most rows of one breakdown that a round reads, unless they are ranks.
const ROWS: usize = 1000;
/// The bounds on the pause between two rounds. Between them it is a part of the run so far.
const SHORTEST_PAUSE: Nanos = Nanos::from_millis(100);
const LONGEST_PAUSE: Nanos = Nanos::from_millis(800);
/// The longest pause while something may be about to be found.
const EAGER_PAUSE: Nanos = Nanos::from_millis(200);
/// A shorter phase has no findings of its own.
const SHORTEST_PHASE: Nanos = Nanos::from_millis(250);
/// Past this many findings of phases that have ended, those that cost the least time go.
const MOST_PAST_FINDINGS: usize = 200;

/// The search of one run.
pub struct Consultant {
    settings: Settings,
    hypotheses: Vec<Box<dyn Hypothesis>>,
    history: History,
    holdings: Holdings,
    budget: Budget,
    graph: Graph,
    /// Whether the job has more ranks and threads than a round reads. Nothing is then known of its team.
    is_too_large: bool,
    /// The refinements that the last round wanted.
    followed: BTreeSet<Pair>,
    past: Vec<Finding>,
    /// When each problem that is still there was first found.
    found_at: BTreeMap<(PhaseId, String, Focus), Nanos>,
}

/// What the host has read.
pub struct Round {
    /// The time of the run.
    pub now: Nanos,
    /// The answers to those of [`Consultant::questions`] that have one.
    pub answers: Vec<Answer>,
    /// The phases that have ended since the last round, each with its end.
    pub ended: Vec<Phase>,
    /// The current phase.
    pub phase: Phase,
    /// The seconds of CPU time that the front end has used.
    pub front_end_cpu: f64,
    /// Whether the run has ended, and all its data is in.
    pub is_last: bool,
}

/// What the host is to do.
pub struct Step {
    /// The changes to make, in this order.
    pub changes: Vec<Change>,
    /// What to publish.
    pub diagnosis: Diagnosis,
    /// How soon the next round should come. A new phase calls for one at once.
    pub pause: Nanos,
}

impl Consultant {
    /// A consultant, and what it needs from the start. `catalog` has the metrics of users' rules.
    pub fn new(settings: Settings, catalog: &Catalog) -> (Self, Vec<Change>) {
        let (history, holdings, graph, followed, past, found_at) = Default::default();
        let (hypotheses, budget) =
            (hypotheses::all(&settings, catalog), Budget::new(settings.budget));
        let mut new = Self {
            settings,
            hypotheses,
            history,
            holdings,
            budget,
            graph,
            is_too_large: false,
            followed,
            past,
            found_at,
        };
        let changes = new.review(&Roster::default(), &Requests::default());
        (new, changes)
    }

    /// What to read for the next round.
    pub fn questions(&self) -> Vec<Query> {
        let is_followed =
            |pair: &&Pair| !signal::FOR_USERS.contains(pair) || self.followed.contains(pair);
        // Every rank counts: the late one has the smallest row of waits. A flood of brief threads
        // and processes does not.
        let threads = self.history.track(&EXISTS.into()).map(|track| &track.paths);
        let is_flood = threads.is_some_and(|all| all.len() >= ROWS && !all.iter().any(is_in_rank));
        let ask = |pair: &Pair| {
            let limit = if is_by_machine(pair) && !is_flood { MOST_PATHS } else { ROWS };
            let query = Query { limit, totals_only: true, ..Query::global(pair.clone()) };
            (!self.is_too_large || !is_by_machine(pair)).then_some(query)
        };
        let others = (!self.settings.enables_energy).then(|| ENERGY.into());
        self.holdings.fresh().filter(is_followed).chain(&others).filter_map(ask).collect()
    }

    /// Some daemon cannot collect `pair`. One that the consultant only tried is given up. The
    /// others stay, so that the report can say what is missing.
    pub fn refused(&mut self, pair: &Pair) -> Vec<Change> {
        let (nobody, mut rules) =
            (Roster::default(), self.hypotheses.iter().take(self.settings.rules.len()));
        let run = Window::new(&self.history, &nobody);
        let is_signal =
            signal::FOR_USERS.contains(pair) || signal::ALL.iter().any(|&it| *pair == it.into());
        if is_signal || rules.any(|rule| rule.needs(&run).contains(pair)) {
            return Vec::new();
        }
        self.history.forget(pair);
        self.holdings.refuse(pair)
    }

    /// Takes in a round's answers, and tests every hypothesis again.
    pub fn learn(
        &mut self,
        Round { now, answers, ended, phase, front_end_cpu, is_last }: Round,
    ) -> Step {
        let is_cut_short = |answer: &Answer| {
            answer.row_count > MOST_PATHS && answer.rows.iter().any(|row| is_in_rank(&row.path))
        };
        self.is_too_large |= answers.iter().any(is_cut_short);
        self.history.record(now, answers);
        if self.is_too_large {
            self.history.forget(&EXISTS.into());
        }
        self.history.thin(ended.first().unwrap_or(&phase).start);
        let roster = Roster::of(&self.history);
        let run = Window::new(&self.history, &roster);
        let observed = run
            .team()
            .zip(run.rate(OBSERVED_COST))
            .map(|(team, rate)| (rate + front_end_cpu / run.seconds().max(1e-3)) / team.width);
        let epoch = run.between(run.to - 1, run.to);
        self.budget.settle(&epoch, observed.unwrap_or(0.0), self.holdings.wanted());

        let (hypotheses, settings) = (&self.hypotheses[..], &self.settings);
        let can_follow_agent = !self.budget.is_tight;
        let search = |phase, window, is_over, graph: &mut Graph| {
            Search { hypotheses, settings, can_follow_agent, phase, window, is_over }.run(graph)
        };
        let mut outcome = search(PhaseId::GLOBAL, run.clone(), is_last, &mut self.graph);
        let of_phase = |phase: &Phase, is_over| {
            let window = run.between(
                self.history.moment_from(phase.start),
                phase.end.map_or(run.to, |end| self.history.moment_from(end)),
            );
            match window.interval().length().min(phase.end.unwrap_or(now) - phase.start)
                < SHORTEST_PHASE
            {
                true => Outcome::default(),
                false => search(phase.id, window, is_over, &mut Graph::default()),
            }
        };
        // A phase is searched up to the round that its successor calls for.
        let ended = Vec::from_iter(ended.iter().flat_map(|ended| of_phase(ended, true).findings));
        let current = match phase.start {
            Nanos::ZERO => {
                let own = |found: &Finding| Finding { phase: phase.id, ..found.clone() };
                Outcome {
                    findings: outcome.findings.iter().map(own).collect(),
                    ..Outcome::default()
                }
            }
            _ => of_phase(&phase, is_last),
        };

        outcome.requests.wanted.extend(current.requests.wanted);
        outcome.requests.cited.extend(current.requests.cited);
        let mut findings = [outcome.findings, current.findings, ended].concat();
        self.date(&mut findings, now);
        self.shelve(&mut findings, phase.id);
        let past = self.past.iter().flat_map(|finding| &finding.evidence);
        outcome.requests.cited.extend(past.map(|evidence| evidence.pair.clone()));
        let changes = match is_last {
            true => self.holdings.tidy(&outcome.requests.cited),
            false => self.review(&roster, &outcome.requests),
        };

        let pause = match outcome.is_on_the_scent || current.is_on_the_scent {
            _ if self.budget.is_tight && self.budget.is_on => BURST,
            // Between bursts there is little to learn.
            _ if self.budget.is_tight => now.clamp(EAGER_PAUSE * 2, LONGEST_PAUSE),
            true => Nanos(now.0 / 4).clamp(SHORTEST_PAUSE, EAGER_PAUSE),
            false => Nanos(now.0 / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
        };
        let diagnosis =
            Diagnosis { findings, tests: self.graph.tests(), cost: self.cost(observed) };
        Step { changes, diagnosis, pause }
    }

    fn review(&mut self, roster: &Roster, requests: &Requests) -> Vec<Change> {
        let run = Window::new(&self.history, roster);
        let signals =
            signal::ALL.iter().map(|&signal| signal.into()).chain(signal::FOR_USERS.clone());
        let needs = self.hypotheses.iter().flat_map(|hypothesis| hypothesis.needs(&run));
        let needs = needs.filter(|pair| self.settings.enables_energy || *pair != ENERGY.into());
        let always: BTreeSet<Pair> = signals.chain(needs).collect();
        let changes = self
            .holdings
            .review(&always, &requests.wanted, &requests.cited, |pair| self.budget.sheds(pair));
        self.followed = requests.wanted.clone();
        for change in &changes {
            if let Change::Discard(pair) = change {
                self.history.forget(pair);
            }
        }
        changes
    }

    fn date(&mut self, findings: &mut [Finding], now: Nanos) {
        let known = std::mem::take(&mut self.found_at);
        for finding in findings {
            let key = (finding.phase, finding.hypothesis.clone(), finding.focus.clone());
            finding.found_at = known.get(&key).copied().unwrap_or(now);
            self.found_at.insert(key, finding.found_at);
        }
    }

    /// Keeps the findings of a phase that has just ended, and adds those of earlier ones.
    fn shelve(&mut self, findings: &mut Vec<Finding>, current: PhaseId) {
        let has_ended =
            |finding: &mut Finding| ![PhaseId::GLOBAL, current].contains(&finding.phase);
        self.past.extend(findings.extract_if(.., has_ended));
        let loss = |finding: &Finding| finding.share * (finding.to - finding.from).secs();
        while self.past.len() > MOST_PAST_FINDINGS {
            let least = (0..self.past.len())
                .min_by(|&a, &b| loss(&self.past[a]).total_cmp(&loss(&self.past[b])));
            self.past.remove(least.unwrap_or_default());
        }
        findings.extend_from_slice(&self.past);
    }

    fn cost(&self, observed: Option<f64>) -> Cost {
        let held = |(pair, collecting): (&Pair, bool)| Held {
            pair: pair.clone(),
            collecting,
            predicted: self.budget.predict(pair),
        };
        Cost {
            budget: self.settings.budget,
            observed,
            in_bursts: self.budget.is_tight,
            pairs: self.holdings.all().map(held).collect(),
        }
    }
}

fn is_by_machine(pair: &Pair) -> bool {
    pair.by == Some(Tree::Machine)
}
