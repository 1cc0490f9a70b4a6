//! The running totals of one pair whose event is counted for each thread.

use paradyn_model::{Focus, Label, Nanos, Pair, ResourceId, Tree, Unit};
use paradyn_papi::{Encoding, Term};
use paradyn_shm::Want;
use rustc_hash::FxHashMap;

use super::native::{Needs, Reading};
use super::regions::{Charge, Cost, Pass};
use super::scale::{Growth, Quality};
use crate::agents::{OUTSIDE, Sight};
use crate::clock;
use crate::context::Context;
use crate::registry::{Registry, UNKNOWN};
use crate::rows::RowTotals;
use crate::source::{Turn, Value};

/// A note tells of counts that no thread got, when they pass this share of a total.
const WORTH_A_NOTE: f64 = 0.01;

/// Which counters give a pair's total.
#[derive(Clone, Copy, PartialEq)]
enum Basis {
    Job,
    Threads,
    Regions,
}

pub struct Collection {
    pub pair: Pair,
    pub terms: Vec<Term>,
    pub needs: Needs,
    basis: Basis,
    began: Nanos,
    /// Weights can be negative, so these can fall for a moment. What is shown never does.
    sums: Sums,
    whole: f64,
    rows: RowTotals,
    /// The worst since the last reading.
    quality: Quality,
    /// The events that have not run since they were last starved.
    starved: Vec<Encoding>,
    sight: Option<Sight>,
    cost: Cost,
    /// Whether a thread has been in a region for which its count was not known to the end.
    is_torn: bool,
    is_anyone_inside: bool,
    note: Option<String>,
    /// The first thing that its counters have left out.
    pub caveat: Option<String>,
}

#[derive(Default)]
struct Sums {
    job: f64,
    /// Of all threads, and of those in the focus.
    all_threads: f64,
    threads: f64,
    regions: f64,
    rows: FxHashMap<ResourceId, f64>,
}

impl Collection {
    pub fn new(pair: &Pair, terms: Vec<Term>, cx: &Context) -> Self {
        let basis = match (pair.focus.path(Tree::Region), pair.focus.path(Tree::Machine)) {
            (Some(_), _) => Basis::Regions,
            (_, Some(path)) if path.depth() > 1 => Basis::Threads,
            _ => Basis::Job,
        };
        let (job, regions) = (basis != Basis::Regions, pair.involves(Tree::Region));
        let lives = job && (basis == Basis::Threads || pair.by == Some(Tree::Machine));
        Self {
            pair: pair.clone(),
            terms,
            needs: Needs { job, lives, threads: lives || regions, regions },
            basis,
            began: clock::now(),
            sums: Sums::default(),
            whole: 0.0,
            rows: RowTotals::default(),
            quality: Quality::Exact,
            starved: Vec::new(),
            sight: regions.then(|| Sight::new(Want::COUNTERS, &pair.focus, cx)),
            cost: Cost::default(),
            is_torn: !cx.job.is_held(),
            is_anyone_inside: false,
            note: None,
            caveat: None,
        }
    }

    pub fn uses(&self, encoding: Encoding) -> bool {
        self.terms.iter().any(|term| term.encoding == encoding)
    }

    /// What `growth` of one of its events adds to a sum, which `is_basis` if it gives the total.
    fn weigh(&mut self, encoding: Encoding, growth: Growth, is_basis: bool) -> f64 {
        self.quality = self.quality.max(growth.quality);
        if is_basis {
            self.starved.retain(|&event| event != encoding);
            self.starved.extend((growth.quality == Quality::Starved).then_some(encoding));
        }
        let own = self.terms.iter().filter(|term| term.encoding == encoding);
        own.map(|term| term.weight * growth.amount).sum()
    }

    pub fn add(&mut self, encoding: Encoding, reading: &Reading, registry: &Registry) {
        if !self.needs.job || !self.uses(encoding) {
            return;
        }
        for &growth in &reading.job {
            self.sums.job += self.weigh(encoding, growth, self.basis == Basis::Job);
        }
        let began = self.began;
        let mut gains = Vec::from_iter(&reading.threads);
        gains.retain(|gain| gain.before.is_none_or(|before| before > began));
        // An event is starved only if no thread has counted it.
        gains.sort_by_key(|gain| std::cmp::Reverse(gain.growth.quality));
        for gain in gains {
            let is_in_focus = registry.is_in_focus(gain.thread, &self.pair.focus);
            let is_basis = is_in_focus && self.basis == Basis::Threads;
            let amount = self.weigh(encoding, gain.growth, is_basis);
            self.sums.all_threads += amount;
            self.sums.threads += if is_in_focus { amount } else { 0.0 };
            if self.pair.by == Some(Tree::Machine) && (is_in_focus || self.pair.focus.is_whole()) {
                // The host's row is the total, which leaves out what is not in the focus.
                let below_host =
                    registry.lineage(gain.thread).filter(|&row| registry[row].depth > 1);
                self.book(below_host, amount);
            }
        }
    }

    pub fn add_regions(&mut self, pass: &Pass, registry: &Registry) {
        if !self.needs.regions {
            return;
        }
        self.cost += pass.cost;
        self.is_torn |= pass.is_torn;
        self.is_anyone_inside = pass.is_anyone_inside;
        self.caveat = self.caveat.take().or_else(|| pass.failure.clone());
        for Charge { encoding, thread, regions, growth } in &pass.charges {
            let is_in_focus = |id: &ResourceId| registry.is_in_focus(*id, &self.pair.focus);
            let rows = registry.lineages(regions.iter().copied().filter(is_in_focus));
            if rows.is_empty() || !is_in_focus(thread) || !self.uses(*encoding) {
                continue;
            }
            let amount = self.weigh(*encoding, *growth, self.basis == Basis::Regions);
            self.sums.regions += amount;
            match self.pair.by {
                Some(Tree::Region) => self.book(rows, amount),
                Some(_) => self.book(registry.lineage(*thread), amount),
                None => {}
            }
        }
    }

    fn book(&mut self, rows: impl IntoIterator<Item = ResourceId>, amount: f64) {
        rows.into_iter().for_each(|row| *self.sums.rows.entry(row).or_default() += amount);
    }

    pub fn read(&mut self, turn: Turn, cx: &mut Context) -> Value {
        let Sums { job, all_threads, threads, regions, .. } = self.sums;
        let is_here = self.basis != Basis::Job || is_host_in(&self.pair.focus, cx);
        // Without one of its terms, a sum can be too large, and could not be taken back.
        let is_known = self.starved.is_empty();
        self.whole = self.whole.max(match self.basis {
            _ if !is_known => 0.0,
            Basis::Job if is_here => job - (all_threads - threads),
            Basis::Job => 0.0,
            Basis::Threads => threads,
            Basis::Regions => regions,
        });
        if self.basis != Basis::Regions && is_here {
            self.complete_rows(turn, cx);
        }
        for (&row, &sum) in self.sums.rows.iter().filter(|_| is_known) {
            self.rows.raise(row, sum.round());
        }
        let is_scaled = std::mem::take(&mut self.quality) != Quality::Exact;
        let note = self.note(turn);
        let mut value = Value {
            whole: if is_known { self.whole.round() } else { f64::NAN },
            rows: self.rows.take(turn),
            label: is_scaled.then_some(Label::Scaled),
            note: note.clone().filter(|_| note != self.note),
            ..Value::default()
        };
        self.note = note;
        if let Some(sight) = &mut self.sight {
            let whole = value.whole;
            value = sight.judge(value, turn, cx);
            value.whole = if self.basis == Basis::Regions { value.whole } else { whole };
        }
        if turn == Turn::Last {
            let never_ran = (self.whole == 0.0 && !is_known).then(|| {
                "no hardware counter was ever free for it. Enable fewer events, or stop what else \
                 holds counters (such as `sysctl kernel.nmi_watchdog=0`)"
                    .to_owned()
            });
            value.caveat = never_ran.or(value.caveat).or(self.caveat.take());
        }
        value
    }

    /// Gives the host its row and, once nothing more can turn up, a row to what no other has.
    fn complete_rows(&mut self, turn: Turn, cx: &mut Context) {
        let (parent, name, explained) = match self.pair.by {
            None => return,
            Some(Tree::Machine) => {
                self.sums.rows.insert(cx.host(), self.whole);
                (cx.host(), UNKNOWN, self.sums.threads)
            }
            // Threads begin and end in no region, and count there before and after their events.
            Some(tree) => {
                let name = if self.is_torn || self.is_anyone_inside { UNKNOWN } else { OUTSIDE };
                (ResourceId::root(tree), name, self.sums.regions)
            }
        };
        if turn == Turn::Last && self.whole - explained >= 1.0 {
            self.book([cx.registry.intern(parent, name)], self.whole - explained);
        }
    }

    fn note(&self, turn: Turn) -> Option<String> {
        let unplaced = self.sums.job - self.sums.all_threads;
        let is_short = turn == Turn::Last
            && self.basis == Basis::Threads
            && unplaced > (WORTH_A_NOTE * self.whole).max(1.0);
        let shortfall = is_short.then(|| {
            let amount = Unit::Events.amount(unplaced.round());
            format!("{amount} of the job fell before their threads were found, and are in none.")
        });
        let sentences = Vec::from_iter(self.cost.describe().into_iter().chain(shortfall));
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

pub fn is_host_in(focus: &Focus, cx: &Context) -> bool {
    cx.registry.is_in_focus(cx.host(), focus)
}

#[cfg(test)]
mod tests;
