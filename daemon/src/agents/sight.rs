//! Keeps what could not be observed from passing for nothing.

use paradyn_model::{Focus, Path, ResourceId, Tree};
use paradyn_shm::Want;

use super::gap::Gap;
use crate::context::Context;
use crate::source::{Turn, Value};

/// What one collection has been unable to see.
#[derive(Debug)]
pub struct Sight {
    want: Want,
    machine: Option<Path>,
    needs_openmp: bool,
    /// Why the first process in the focus that could not be observed was not.
    reason: Option<String>,
    /// How many of the gaps that have closed were looked at, or came before the collection.
    past: usize,
}

impl Sight {
    /// For a collection that begins now, and needs `want` of the processes in `focus`.
    pub fn new(want: Want, focus: &Focus, cx: &Context) -> Self {
        let group = focus.path(Tree::Region).and_then(|path| path.segments[0].as_literal());
        let needs_openmp = want != Want::REGIONS || group != Some("User");
        let machine = focus.path(Tree::Machine).cloned();
        Self { want, machine, needs_openmp, reason: None, past: cx.agents.gaps.closed().len() }
    }

    /// Whether a process in the focus could not be observed, as of the last reading.
    pub fn is_blind(&self) -> bool {
        self.reason.is_some()
    }

    /// While a process in the focus is unobserved, a zero proves nothing and becomes missing. Any
    /// other figure stands for the other processes, and the last reading says what it leaves out.
    pub fn judge(&mut self, value: Value, turn: Turn, cx: &Context) -> Value {
        if self.reason.is_none() {
            let gaps = &cx.agents.gaps;
            let mut new = gaps.closed()[self.past..].iter().chain(gaps.open());
            self.reason = new.find(|gap| self.minds(gap, cx)).map(|gap| gap.describe(&cx.registry));
            self.past = gaps.closed().len();
        }
        let whole = if self.is_blind() && value.whole == 0.0 { f64::NAN } else { value.whole };
        Value { whole, caveat: self.reason.clone().filter(|_| turn == Turn::Last), ..value }
    }

    /// Whether the focus has any part of `process`, as one on a thread does.
    pub fn takes_in(&self, process: ResourceId, cx: &Context) -> bool {
        self.machine.as_ref().is_none_or(|path| {
            let mut path = path.clone();
            path.segments.truncate(cx.registry[process].depth);
            cx.registry.is_within(process, &path)
        })
    }

    fn minds(&self, gap: &Gap, cx: &Context) -> bool {
        let is_spared = gap.cause.hides_only_openmp() && !self.needs_openmp;
        self.takes_in(gap.process, cx) && gap.cause.affects(self.want) && !is_spared
    }
}
