//! The running totals of one pair.

use paradyn_model::{Focus, Pair, ResourceId, Tree, cost};

use super::places::Placed;
use super::{Task, tasks};
use crate::context::Context;
use crate::registry::Registry;
use crate::rows::RowTotals;
use crate::source::{Turn, Value};

/// Which code a stack's time is charged to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charge {
    /// The code that was running.
    Running,
    /// That and all its callers, each once.
    Inclusive,
    /// The first frame outside the C library and the language's runtime.
    Calling,
    /// The same, and nothing if OpenMP, MPI or the agent is running.
    Working,
    /// The same, and only within a library's I/O call.
    DoingIo,
}

/// Seconds, or faults.
pub struct Tally {
    pub needs_states: bool,
    pub focus: Focus,
    pub by: Option<Tree>,
    pub whole: f64,
    pub rows: RowTotals,
    charge: Charge,
    /// Whether no thread in the focus can be measured, which makes the value missing.
    is_blind: bool,
}

impl Tally {
    pub fn new(pair: &Pair, charge: Charge) -> Self {
        Self {
            needs_states: cost::needs_states(pair),
            focus: pair.focus.clone(),
            by: pair.by,
            whole: 0.0,
            rows: RowTotals::default(),
            charge,
            is_blind: false,
        }
    }

    /// Whether it needs more of a stack than the innermost address.
    pub fn needs_callers(&self) -> bool {
        let involves_code = self.by == Some(Tree::Code) || self.focus.path(Tree::Code).is_some();
        match self.charge {
            Charge::Working | Charge::DoingIo => true,
            charge => self.by == Some(Tree::Calls) || (involves_code && charge != Charge::Running),
        }
    }

    /// Whether it needs to be told of regions.
    pub fn needs_regions(&self) -> bool {
        self.by == Some(Tree::Region) || self.focus.path(Tree::Region).is_some()
    }

    /// Adds time that `thread` spent in `stack` and in all of `regions`, if they are in the focus.
    pub fn add(
        &mut self,
        thread: ResourceId,
        stack: &mut Placed,
        regions: &[ResourceId],
        seconds: f64,
        registry: &mut Registry,
    ) {
        match self.charge {
            Charge::Working if stack.is_overhead => return,
            Charge::DoingIo if stack.is_overhead || !stack.does_io => return,
            _ => {}
        }
        let is_in_focus = |&id: &ResourceId| registry.is_in_focus(id, &self.focus);
        let regions = registry.lineages(regions.iter().copied().filter(is_in_focus));
        if !is_in_focus(&thread) || (self.needs_regions() && regions.is_empty()) {
            return;
        }
        let mut charged = Vec::new();
        if self.by == Some(Tree::Code) || self.focus.path(Tree::Code).is_some() {
            match self.charge {
                Charge::Running => charged.push(stack.running(registry)),
                Charge::Inclusive => charged.extend(stack.all(registry)),
                _ => charged.push(stack.calling(registry)),
            }
            charged.retain(|&place| registry.is_in_focus(place, &self.focus));
            if charged.is_empty() {
                return;
            }
        }
        self.whole += seconds;
        match self.by {
            Some(Tree::Code) => {
                registry.lineages(charged).into_iter().for_each(|row| self.rows.add(row, seconds));
            }
            Some(Tree::Region) => regions.into_iter().for_each(|row| self.rows.add(row, seconds)),
            Some(Tree::Calls) => {
                let call = stack.call(registry);
                self.rows.add_with_ancestors(registry, call, seconds);
            }
            Some(_) => self.rows.add_with_ancestors(registry, thread, seconds),
            None => {}
        }
    }

    /// Notes which threads cannot be measured. Once the focus has none left, the verdict stays.
    pub fn check_sight(&mut self, cx: &Context, is_hidden: impl Fn(Task) -> bool) {
        let in_focus =
            tasks(cx).filter(|&(_, thread)| cx.registry.is_in_focus(thread, &self.focus));
        let mut hidden = in_focus.map(|(task, _)| is_hidden(task)).peekable();
        if hidden.peek().is_some() {
            self.is_blind = hidden.all(|is_hidden| is_hidden);
        }
    }

    pub fn read(&mut self, turn: Turn) -> Value {
        Value {
            whole: if self.is_blind { f64::NAN } else { self.whole },
            rows: self.rows.take(turn),
            ..Value::default()
        }
    }
}
