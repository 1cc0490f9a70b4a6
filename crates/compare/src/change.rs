//! Comparing the figures of two runs.

use paradyn_model::diagnosis::Finding;
use paradyn_model::{Pair, Path, Tree, Unit};
use serde::Serialize;

use crate::Run;
use crate::figures::Figures;
use crate::matching::{Item, Name, pair_up};
use crate::noise::Figure;
use crate::run::{SPLITS, TOTALS};

/// A function or a wait must have changed this many times as much as a region to go before it.
/// Otherwise it is most likely that region's change again, in thread time.
const CLEARLY_MORE: f64 = 2.0;

/// What a change is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[allow(missing_docs, reason = "the names say it")]
pub enum Kind {
    Total,
    Region,
    Function,
    Wait,
    Efficiency,
    Energy,
}

/// How the second run's figure stands to the first's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    /// It is larger.
    More,
    /// It is smaller.
    Less,
    /// Two runs of one program could differ as much.
    Noise,
}

/// One figure in both runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// What it is of.
    pub kind: Kind,
    /// The metric, `elapsed`, or an efficiency.
    pub metric: &'static str,
    /// Its unit.
    pub unit: Unit,
    /// For a row, its resource in each run that has it.
    pub resources: [Option<Path>; 2],
    /// Its values.
    pub values: [f64; 2],
    /// The least and the most that it can have risen by on a quiet machine.
    pub range: (f64, f64),
    /// Whether either value was scaled up from part of the time.
    pub is_estimate: bool,
    /// For a region, a function or a wait, the change in seconds for each thread or process.
    pub impact: Option<f64>,
}

impl Change {
    fn new(kind: Kind, metric: &'static str, unit: Unit, [a, b]: [Figure; 2]) -> Self {
        let (values, is_estimate) = ([a.value, b.value], a.is_estimate || b.is_estimate);
        let (range, resources) = (a.range_to(b), [None, None]);
        Self { kind, metric, unit, resources, values, range, is_estimate, impact: None }
    }

    /// The second value less the first.
    pub fn rise(&self) -> f64 {
        self.values[1] - self.values[0]
    }

    /// That as a share of the first, unless it is zero.
    pub fn share(&self) -> Option<f64> {
        (self.values[0] > 0.0).then(|| self.rise() / self.values[0])
    }

    /// Whether it is more than noise.
    pub fn verdict(&self) -> Verdict {
        match self.range {
            (least, _) if least > 0.0 => Verdict::More,
            (_, most) if most < 0.0 => Verdict::Less,
            _ => Verdict::Noise,
        }
    }

    /// The rise without what other processes are likely to have added.
    fn likely_rise(&self) -> f64 {
        let is_noise = self.verdict() == Verdict::Noise;
        if is_noise { self.rise() } else { self.range.0.midpoint(self.range.1) }
    }

    fn size(&self) -> f64 {
        self.impact.unwrap_or(self.likely_rise()).abs()
    }
}

/// A finding in each run that has it.
pub type FindingChange = [Option<Finding>; 2];

/// What changed from one run to another.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    /// The elapsed time.
    pub elapsed: Change,
    /// Regions, functions and waits, the largest change first and the noise last.
    pub changes: Vec<Change>,
    /// Totals, efficiencies and energy.
    pub overall: Vec<Change>,
    /// The findings, the largest change first. `None` unless both runs had a consultant.
    pub findings: Option<Vec<FindingChange>>,
    /// What only one run has measured.
    pub not_compared: Vec<String>,
    /// The most that other processes cost each run, as a share of its elapsed time.
    pub delayed: [f64; 2],
    /// By what share the second run is slower, once the delays that others caused are taken out.
    pub slowdown: f64,
}

impl Comparison {
    /// Whether the second run is slower by more than `share`, and by more than noise.
    pub fn is_slower_by(&self, share: f64) -> bool {
        self.elapsed.verdict() == Verdict::More && self.slowdown > share
    }
}

/// What changed from `a` to `b`.
pub fn compare(a: &Run, b: &Run) -> Comparison {
    let runs = [a, b].map(Figures::of);
    let times = runs.each_ref().map(Figures::elapsed);
    let [before, after] = times.map(|time| time.value - time.excess.0.midpoint(time.excess.1));
    let (mut changes, mut overall, mut not_compared) = (Vec::new(), Vec::new(), Vec::new());
    let unit = |metric, by| a.answer(metric, by).map_or(Unit::Seconds, |it| it.metric.unit.clone());

    for (kind, metric) in TOTALS {
        let figures = both(runs.each_ref().map(|run| run.total(metric)), metric, &mut not_compared);
        overall
            .extend(figures.map(|figures| Change::new(kind, metric, unit(metric, None), figures)));
    }
    for (kind, metric, tree, _) in SPLITS {
        let rows = runs.each_ref().map(|run| run.rows(kind, metric, tree));
        let pair = Pair::whole(metric).by(tree).to_string();
        let Some(rows) = both(rows, &pair, &mut not_compared) else { continue };
        let width = if kind == Kind::Region { Run::processes } else { Run::threads };
        let [in_a, in_b] = [a, b].map(width);
        let mut found = Vec::from_iter(matched(&rows).map(|(resources, figures)| {
            let change = Change::new(kind, metric, unit(metric, Some(tree)), figures);
            let impact = (kind != Kind::Energy).then(|| change.likely_rise() / in_a.max(in_b));
            Change { resources, impact, ..change }
        }));
        rank(&mut found);
        match kind {
            Kind::Energy => overall.extend(found),
            // Without regions, all is outside them.
            Kind::Region if found.len() == 1 => {}
            _ => changes.extend(found),
        }
    }
    let factors = both(runs.each_ref().map(Figures::efficiencies), "efficiency", &mut not_compared);
    for ([a, b], at) in factors.into_iter().flat_map(|it| (0..3).map(move |at| (it, at))) {
        let name = ["parallel", "load_balance", "communication"][at];
        overall.push(Change::new(
            Kind::Efficiency,
            name,
            Unit::Other(String::new()),
            [a[at], b[at]],
        ));
    }
    let findings = both([a, b].map(|run| run.findings.as_deref()), "findings", &mut not_compared);
    changes.retain(|change| change.values != [0.0; 2]);
    overall.retain(|change| change.values != [0.0; 2]);
    rank(&mut changes);
    Comparison {
        elapsed: Change::new(Kind::Total, "elapsed", Unit::Seconds, times),
        changes,
        overall,
        findings: findings.map(matched_findings),
        not_compared,
        delayed: runs.each_ref().map(Figures::delayed),
        slowdown: after / before.max(f64::MIN_POSITIVE) - 1.0,
    }
}

/// What one run lacks is not zero there, so it is only named.
fn both<T>([a, b]: [Option<T>; 2], what: &str, lacking: &mut Vec<String>) -> Option<[T; 2]> {
    lacking.extend((a.is_some() != b.is_some()).then(|| what.to_owned()));
    Some([a?, b?])
}

type Rows = (Vec<(Path, Figure)>, Figure);

fn matched(rows: &[Rows; 2]) -> impl Iterator<Item = ([Option<Path>; 2], [Figure; 2])> {
    let item = |(path, figure): &(Path, Figure)| (Name::of(path), figure.value);
    let [a, b] = rows.each_ref().map(|(rows, _)| Vec::from_iter(rows.iter().map(item)));
    pair_up(&a, &b).into_iter().map(|places| {
        let row = |side: usize| places[side].map(|at| &rows[side].0[at]);
        let figure = |side| row(side).map_or(rows[side].1, |row| row.1);
        ([0, 1].map(|side| row(side).map(|row| row.0.clone())), [0, 1].map(figure))
    })
}

fn rank(changes: &mut [Change]) {
    let is_noise = |change: &Change| change.verdict() == Verdict::Noise;
    let size = |it: &Change| it.size() * if it.kind == Kind::Region { CLEARLY_MORE } else { 1.0 };
    changes.sort_by(|a, b| is_noise(a).cmp(&is_noise(b)).then(size(b).total_cmp(&size(a))));
}

/// A finding is the same if its hypothesis and its place in the program are, on whatever machine.
fn matched_findings(findings: [&[Finding]; 2]) -> Vec<FindingChange> {
    let item = |finding: &Finding| -> Item {
        let paths = finding.focus.paths().iter().filter(|path| path.tree != Tree::Machine);
        let names = Vec::from_iter(paths.map(Name::of));
        let mut name = names.last().cloned().unwrap_or_default();
        name.stem = names.iter().fold(finding.hypothesis.clone(), |all, it| all + "," + &it.stem);
        (name, finding.share)
    };
    let [a, b] = findings.map(|findings| Vec::from_iter(findings.iter().map(item)));
    let of =
        |places: [Option<usize>; 2]| [0, 1].map(|side| Some(findings[side][places[side]?].clone()));
    let mut changes = Vec::from_iter(pair_up(&a, &b).into_iter().map(of));
    let size = |change: &FindingChange| {
        let saving = |it: &Option<Finding>| it.as_ref().and_then(|it| it.saving).unwrap_or(0.0);
        (saving(&change[1]) - saving(&change[0])).abs()
    };
    changes.sort_by(|a, b| size(b).total_cmp(&size(a)));
    changes
}
