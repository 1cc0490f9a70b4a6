//! What passes between the screen and the feed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use paradyn_efficiency::{Efficiency, Missing};
use paradyn_model::answer::{Answer, Listing, Row};
use paradyn_model::diagnosis::{Diagnosis, Finding};
use paradyn_model::status::{InstanceStatus, Status};
use paradyn_model::user::Enabled;
use paradyn_model::{Catalog, Pair, Path, Phase, Phases, Style, Tree};
use ratatui::crossterm::event::KeyEvent;

use super::{FindingKey, Page};
use crate::commands::forecast::Forecast;
use crate::view::findings::Findings;
use crate::view::rows::as_tree;

/// Something that has happened.
pub enum Event {
    Key(KeyEvent),
    Resized,
    Suspended,
    Continued,
    /// By this signal.
    Killed(i32),
    Link(Link),
    /// An answer has been awaited for so many seconds.
    Overdue(u64),
    Snapshot(Box<Snapshot>),
    Listed(Option<Path>, Listing),
    Forecast(Forecast),
    Enabled(Enabled),
    Done(String),
    Failed(String),
}

/// What an event leads to, beyond a new picture.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Ask(Request),
    Repaint,
    Suspend,
    /// With the signal to die of, if any.
    Quit(Option<i32>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    Enable(Pair),
    Disable {
        pair: Pair,
        discard: bool,
    },
    StartPhase(String),
    Forecast,
    /// The resources below a path, or below the roots.
    List(Option<Path>),
}

/// Where the data comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Link {
    Live,
    /// The archive of `--from`.
    Saved,
    /// The archive of a front end that has gone meanwhile.
    Outlived,
    /// Nowhere: the front end has gone, and this is why its archive cannot be read.
    Lost(String),
}

/// What the screen needs now.
#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    pub page: Page,
    pub phase: String,
    pub filter: String,
    /// Those in sight in the list of plots.
    pub pairs: Vec<Pair>,
}

pub struct Snapshot {
    pub wanted: Wanted,
    pub basics: Basics,
    pub content: Content,
}

/// What every page knows.
pub struct Basics {
    pub status: Status,
    pub phases: Phases,
    /// The one that is shown.
    pub phase: Phase,
    pub catalog: Catalog,
    pub diagnosis: Option<Diagnosis>,
}

/// What one page knows.
pub enum Content {
    Overview {
        tables: Vec<Rows>,
        efficiency: Result<Efficiency, Missing>,
    },
    Table(Box<Rows>),
    Plot(Box<Answer>),
    /// `None` for a pair that was not collected in the phase.
    Plots(BTreeMap<Pair, Option<Answer>>),
    /// It needs no more.
    Basics,
    NotCollected,
    Refused(String),
}

/// A breakdown, with what stands beside it.
pub struct Rows {
    pub answer: Answer,
    pub columns: Vec<Column>,
}

/// Seconds of another metric, for the same rows and time.
pub struct Column {
    pub heading: &'static str,
    pub totals: HashMap<Path, f64>,
}

impl Rows {
    /// Largest first, but calls below their callers.
    pub fn in_order(&self) -> Vec<&Row> {
        let Answer { pair, rows, .. } = &self.answer;
        if pair.by == Some(Tree::Calls) { as_tree(rows) } else { rows.iter().collect() }
    }
}

impl Basics {
    pub fn has_ended(&self) -> bool {
        self.phases.current().end.is_some()
    }

    pub fn has_ranks(&self) -> bool {
        self.status.daemons.iter().flat_map(|it| &it.ranks).any(|it| !it.measured.is_empty())
    }

    pub fn findings(&self) -> Option<Findings<'_>> {
        let (phase, end) = (&self.phase, self.phase.end.unwrap_or(self.status.run.elapsed));
        Some(Findings {
            diagnosis: self.diagnosis.as_ref()?,
            phase,
            end,
            live: phase.end.is_none(),
        })
    }

    /// The consultant refines a finding as it goes, so one of the same kind stands in.
    pub fn finding(&self, key: &FindingKey) -> Option<&Finding> {
        let all = self.diagnosis.iter().flat_map(|it| it.of_phase(self.phase.id));
        all.filter(|it| it.hypothesis == key.hypothesis).min_by_key(|it| it.focus != key.focus)
    }

    /// The instances of `pair`, or of all its inputs.
    pub fn instances(&self, pair: &Pair) -> Option<Vec<&InstanceStatus>> {
        let find = |input: Pair| self.status.instances.iter().find(|it| it.pair == input);
        self.catalog.collected_for(pair).into_iter().map(find).collect()
    }

    pub fn is_collecting(&self, pair: &Pair) -> bool {
        self.instances(pair).is_some_and(|all| all.iter().all(|it| it.collecting))
    }

    /// What can be plotted: the pairs that are held, and what can be derived from them. Those on a
    /// focus that a person chose come first, and the consultant's refinements last.
    pub fn pairs(&self) -> Vec<Pair> {
        let held = BTreeSet::from_iter(self.status.instances.iter().map(|it| &it.pair));
        let places =
            BTreeSet::from_iter(held.iter().filter(|it| it.by.is_none()).map(|it| &it.focus));
        let formulas = self.catalog.iter().filter(|it| matches!(it.style, Style::Derived(_)));
        let derived = formulas
            .flat_map(|metric| places.iter().map(|&focus| Pair::new(&metric.name, focus.clone())))
            .filter(|pair| self.catalog.collected_for(pair).iter().all(|it| held.contains(it)));
        let measured =
            held.iter().filter(|it| !paradyn_efficiency::INTERNAL.contains(&&*it.metric));
        let mut pairs = Vec::from_iter(measured.map(|&pair| pair.clone()).chain(derived));
        let consultants = self.diagnosis.iter().flat_map(|it| &it.cost.pairs);
        let consultants = BTreeSet::from_iter(consultants.map(|it| &it.pair));
        pairs.sort_by_cached_key(|pair| {
            let group = match (pair.focus.is_whole(), consultants.contains(pair)) {
                (false, false) => 0,
                (true, _) => 1,
                (false, true) => 2,
            };
            (group, pair.by.is_some(), self.catalog.iter().position(|it| it.name == pair.metric))
        });
        pairs
    }
}
