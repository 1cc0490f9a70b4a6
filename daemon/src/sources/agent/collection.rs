//! The running totals of one pair.

use std::borrow::Cow;

use paradyn_model::batch::{Mark, Tally};
use paradyn_model::{Focus, Pair, ResourceId, Tree};
use paradyn_shm::{Kind, Want};
use rustc_hash::FxHashMap;

use super::metrics::{Figure, Nesting, Recipe};
use super::traffic::{Messages, Traffic};
use crate::agents::{Construct, Sight};
use crate::context::Context;
use crate::registry::Registry;
use crate::rows::RowTotals;
use crate::source::{Turn, Value};

const INLINED_LOOPS: &str = "GCC inlines static loops, so their pieces are inferred: several loops \
    in one function can count as one, and code that only asks for its thread's number as a loop";
const SKIPPED: &str = "Time is missing while a thread stayed in a rapid region or MPI call that it \
    had entered before the enable. With `-e` from the start, none is";

/// The growth of one thread's account, named and in the metrics' units.
pub struct Entry {
    pub thread: ResourceId,
    pub count: f64,
    pub seconds: f64,
    pub marks: Vec<(Mark, f64)>,
    pub traffic: Option<Box<Traffic>>,
}

impl Entry {
    /// Its amount of `figure`, and the marks that go with that.
    fn amount(&self, figure: Figure) -> (f64, Cow<'_, [(Mark, f64)]>) {
        let of = |messages: &Messages| (messages.bytes as f64, messages.sizes_and_peers().into());
        match (figure, &self.traffic) {
            (Figure::Count, _) => (self.count, Cow::default()),
            (Figure::Time, _) => (self.seconds, Cow::from(&self.marks)),
            (Figure::BareTime, _) => (self.seconds, Cow::default()),
            (_, None) => Default::default(),
            (Figure::Messages, Some(it)) => (it.sent.count as f64, it.sent.sizes().collect()),
            (Figure::BytesSent, Some(it)) => of(&it.sent),
            (Figure::BytesReceived, Some(it)) => of(&it.received),
        }
    }
}

pub struct Collection {
    pub recipe: Recipe,
    focus: Focus,
    by: Option<Tree>,
    sight: Sight,
    whole: f64,
    rows: RowTotals,
    tallies: RowTotals<(Option<ResourceId>, Mark)>,
    /// Whether it has counted an inferred loop.
    has_inferred: bool,
    /// Whether it has said that, and that time was skipped.
    has_said: [bool; 2],
    /// The tick from which it counts.
    pub began: u64,
    /// Whether a part of the time since the last reading went unrecorded. Nothing counts then.
    is_short: bool,
}

impl Collection {
    pub fn new(recipe: Recipe, pair: &Pair, began: u64, cx: &Context) -> Self {
        let sight = Sight::new(recipe.class, &pair.focus, cx);
        let (whole, rows, tallies, has_inferred, has_said, is_short) = Default::default();
        let (focus, by) = (pair.focus.clone(), pair.by);
        Self {
            recipe,
            focus,
            by,
            sight,
            whole,
            rows,
            tallies,
            has_inferred,
            has_said,
            began,
            is_short,
        }
    }

    /// `process` has been skipping a region or a call, which may have `class` in it.
    pub fn miss(&mut self, process: ResourceId, class: Want, cx: &Context) {
        self.is_short |= self.recipe.class.any(class) && self.sight.takes_in(process, cx);
    }

    pub fn takes(&self, kind: Kind) -> bool {
        !self.is_short && self.recipe.takes(kind)
    }

    /// Adds the entries of one construct that it takes, as far as they lie in the focus.
    pub fn add(&mut self, construct: &Construct, entries: &[Entry], registry: &Registry) {
        let (is_in_whole, rows) = self.charged(construct, registry);
        let (mut sum, mut all_marks) = (0.0, FxHashMap::<Mark, f64>::default());
        for entry in entries {
            let (amount, marks) = entry.amount(self.recipe.figure);
            if (amount == 0.0 && marks.is_empty())
                || !registry.is_in_focus(entry.thread, &self.focus)
            {
                continue;
            }
            sum += amount;
            marks.iter().for_each(|&(mark, more)| *all_marks.entry(mark).or_default() += more);
            if is_in_whole && self.by == Some(Tree::Machine) {
                registry.lineage(entry.thread).for_each(|row| self.book(Some(row), amount, &marks));
            }
        }
        if sum > 0.0 || !all_marks.is_empty() {
            self.has_inferred |= is_in_whole && construct.kind == Some(Kind::InlinedLoop);
            let marks = Vec::from_iter(all_marks);
            let rows = rows.into_iter().map(Some).chain(is_in_whole.then_some(None));
            rows.for_each(|row| self.book(row, sum, &marks));
        }
    }

    /// `None` is the whole.
    fn book(&mut self, row: Option<ResourceId>, amount: f64, marks: &[(Mark, f64)]) {
        match row {
            Some(row) => self.rows.add(row, amount),
            None => self.whole += amount,
        }
        marks.iter().for_each(|&(mark, more)| self.tallies.add((row, mark), more));
    }

    /// Whether a construct counts for the whole, and for which rows of Region or SyncObject.
    fn charged(&self, construct: &Construct, registry: &Registry) -> (bool, Vec<ResourceId>) {
        let is_in_focus = |id: &ResourceId| registry.is_in_focus(*id, &self.focus);
        if registry[construct.place].tree == Tree::SyncObject && !is_in_focus(&construct.place) {
            return (false, Vec::new());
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
            Some(Tree::SyncObject) if is_in_whole => registry.lineages([construct.place]),
            _ => Vec::new(),
        };
        (is_in_whole, rows)
    }

    pub fn read(&mut self, turn: Turn, cx: &Context) -> Value {
        let tally = |((row, mark), total)| Tally { row, mark, total };
        let to_say = [self.has_inferred, self.has_said[1] || self.is_short];
        let is_news = std::mem::replace(&mut self.has_said, to_say) != to_say;
        let notes = [INLINED_LOOPS, SKIPPED].into_iter().zip(to_say).filter(|&(_, holds)| holds);
        let value = Value {
            note: is_news.then(|| Vec::from_iter(notes.map(|(note, _)| note)).join(". ")),
            whole: if std::mem::take(&mut self.is_short) { f64::NAN } else { self.whole },
            rows: self.rows.take(turn),
            tallies: self.tallies.take(turn).into_iter().map(tally).collect(),
            ..Value::default()
        };
        self.sight.judge(value, turn, cx)
    }
}
