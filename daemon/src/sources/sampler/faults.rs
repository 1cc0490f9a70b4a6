//! Page faults, placed in the code that touches the page by sampling them.

use std::collections::BTreeMap;

use paradyn_model::batch::CollectionId;
use paradyn_model::{Label, Pair, Tree};

use super::session::Session;
use crate::accounts::{Counter, MeterId, Split};
use crate::context::Context;
use crate::source::{Refused, Source, Turn, Value, Wakeups};
use crate::sources::perf::{Settings, Trigger};
use crate::sources::stacks::{Activity, Charge, Places, Tally};

/// One fault in this many is sampled: every 2 MB or so. A prime keeps out of step with loops.
const ONE_IN: u64 = 509;
/// Enough to get from the C library to its caller.
const STACK_BYTES: u32 = 4096;

#[derive(Default)]
pub struct Faults {
    /// With the exact count, unless the focus has a path in `/Code`.
    collections: BTreeMap<CollectionId, (Tally, Option<MeterId>)>,
    /// While there are collections.
    session: Option<(Session, Places)>,
}

impl Faults {
    fn gather(&mut self, cx: &mut Context) {
        let Some((session, places)) = &mut self.session else { return };
        let mut harvest = session.harvest(&mut cx.agents);
        session.mend(cx, harvest.lost > 0);
        for (task, stacks) in harvest.weights.take() {
            let name = harvest.names.get(&task.pid).map(|name| &**name);
            let thread = cx.thread_resource(task.pid, task.tid, name);
            for (stack, faults) in stacks {
                let mut placed = places.place(&stack, Activity::Working, &mut cx.registry);
                for (tally, _) in self.collections.values_mut() {
                    tally.add(thread, &mut placed, &[], faults, &mut cx.registry);
                }
            }
        }
    }
}

impl Source for Faults {
    fn name(&self) -> &'static str {
        "faults"
    }

    fn metrics(&self) -> Vec<&'static str> {
        vec!["page_faults"]
    }

    fn takes(&self, pair: &Pair) -> bool {
        pair.involves(Tree::Code) || pair.involves(Tree::Calls)
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        self.gather(cx);
        if self.session.is_none() {
            let settings = Settings { trigger: Trigger::Faults(ONE_IN), stack_bytes: STACK_BYTES };
            let session =
                Session::open(settings, cx).map_err(|error| Refused(error.to_string()))?;
            self.session = Some((session, Places::default()));
        }
        let is_whole = pair.focus.path(Tree::Code).is_none();
        let exact = is_whole.then(|| cx.open_meter(Counter::PageFaults, &pair.focus, Split::Whole));
        let exact = exact.transpose().inspect_err(|_| self.stop(id, cx))?;
        self.collections.insert(id, (Tally::new(pair, Charge::Calling), exact));
        Ok(())
    }

    fn read(&mut self, id: CollectionId, turn: Turn, cx: &mut Context) -> Result<Value, Refused> {
        let (tally, exact) =
            self.collections.get_mut(&id).expect("only started collections are read");
        let value = Value { label: Some(Label::Estimate), ..tally.read(turn) };
        Ok(Value {
            whole: exact.as_ref().map_or(value.whole, |meter| cx.accounts.total(meter)),
            ..value
        })
    }

    fn stop(&mut self, id: CollectionId, cx: &mut Context) {
        if let Some((_, Some(meter))) = self.collections.remove(&id) {
            cx.accounts.close(meter);
        }
        self.session.take_if(|_| self.collections.is_empty());
    }

    fn catch_up(&mut self, cx: &mut Context) {
        self.gather(cx);
    }

    fn wakeups(&self) -> Wakeups<'_> {
        let descriptors = self.session.iter().flat_map(|(session, _)| session.alarms()).collect();
        Wakeups { descriptors, ..Wakeups::default() }
    }

    fn wake(&mut self, cx: &mut Context) {
        self.session.iter_mut().for_each(|(session, _)| session.drain(&mut cx.agents));
    }
}
