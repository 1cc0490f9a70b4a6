//! The running totals of one pair.

use paradyn_model::batch::{Mark, Tally};
use paradyn_model::{Focus, Pair, ResourceId, Tree};

use super::metrics::{Figure, Nesting, Recipe};
use crate::agents::{Construct, Sight};
use crate::context::Context;
use crate::registry::Registry;
use crate::rows::RowTotals;
use crate::source::{Turn, Value};

/// The growth of one account, named and in the metrics' units.
pub struct Entry<'a> {
    pub thread: ResourceId,
    pub construct: &'a Construct,
    pub count: f64,
    pub seconds: f64,
    pub marks: &'a [(Mark, f64)],
}

pub struct Collection {
    pub recipe: Recipe,
    focus: Focus,
    by: Option<Tree>,
    sight: Sight,
    whole: f64,
    rows: RowTotals,
    tallies: RowTotals<(Option<ResourceId>, Mark)>,
}

impl Collection {
    pub fn new(recipe: Recipe, pair: &Pair, cx: &Context) -> Self {
        let sight = Sight::new(recipe.class, &pair.focus, cx);
        let (whole, rows, tallies) = Default::default();
        Self { recipe, focus: pair.focus.clone(), by: pair.by, sight, whole, rows, tallies }
    }

    /// Adds an entry of its class, as far as that lies in the focus.
    pub fn add(&mut self, entry: &Entry, registry: &Registry) {
        let (amount, marks) = match self.recipe.figure {
            Figure::Count => (entry.count, &[][..]),
            Figure::Time => (entry.seconds, entry.marks),
        };
        if amount == 0.0 && marks.is_empty() {
            return;
        }
        for row in self.charged(entry, registry) {
            match row {
                Some(row) => self.rows.add(row, amount),
                None => self.whole += amount,
            }
            marks.iter().for_each(|&(mark, more)| self.tallies.add((row, mark), more));
        }
    }

    /// The rows that an entry counts for, each once. `None` is the whole.
    fn charged(&self, entry: &Entry, registry: &Registry) -> Vec<Option<ResourceId>> {
        let Entry { thread, construct, .. } = *entry;
        let is_in_focus = |id: &ResourceId| registry.is_in_focus(*id, &self.focus);
        if !is_in_focus(&thread) || (construct.is_wait() && !is_in_focus(&construct.place)) {
            return Vec::new();
        }
        let (own, around) = construct.regions.split_at(1);
        let (counted, covered) = match self.recipe.nesting {
            Nesting::Own => (own, &[][..]),
            Nesting::Outermost => (own, around),
            Nesting::Inclusive => (&construct.regions[..], &[][..]),
        };
        let [counted, covered] = [counted, covered]
            .map(|regions| registry.lineages(regions.iter().copied().filter(is_in_focus)));
        let is_in_whole = !counted.is_empty() && covered.is_empty();
        let rows = match self.by {
            Some(Tree::Region) => {
                counted.into_iter().filter(|row| !covered.contains(row)).collect()
            }
            Some(Tree::Machine) if is_in_whole => registry.lineages([thread]),
            Some(Tree::SyncObject) if is_in_whole => registry.lineages([construct.place]),
            _ => Vec::new(),
        };
        rows.into_iter().map(Some).chain(is_in_whole.then_some(None)).collect()
    }

    pub fn read(&mut self, turn: Turn, cx: &Context) -> Value {
        let tally = |((row, mark), total)| Tally { row, mark, total };
        let value = Value {
            whole: self.whole,
            rows: self.rows.take(turn),
            tallies: self.tallies.take(turn).into_iter().map(tally).collect(),
            ..Value::default()
        };
        self.sight.judge(value, turn, cx)
    }
}
