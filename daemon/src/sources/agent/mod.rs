//! Regions, tasks, chunks and waits, from the agents' accounts. `docs/openmp.md` says what they mean.
//!
//! All collections share one pass over the segments. It compares two words of each account with the
//! last reading, and does the rest of its work only for those that have changed.

mod collection;
mod ledger;
mod metrics;

use std::collections::BTreeMap;

use paradyn_launch::Check;
use paradyn_model::batch::{CollectionId, Mark};
use paradyn_model::{Nanos, Pair};
use paradyn_shm::{Kind, Want};
use rustc_hash::FxHashMap;

use self::collection::{Collection, Entry};
use self::ledger::{Gain, Ledger, Overwritten, Pass};
use self::metrics::{Figure, RECIPES};
use crate::agents::{Cause, Image};
use crate::context::Context;
use crate::registry::EXITED;
use crate::source::{Refused, Source, Trouble, Turn, Value};

const NAME: &str = "agent";

#[derive(Default)]
pub struct AgentAccounts {
    collections: BTreeMap<CollectionId, Collection>,
    /// By the serial number of the image.
    ledgers: FxHashMap<u64, Ledger>,
    /// The look that the last pass belongs to.
    passed: Nanos,
    trouble: Option<Trouble>,
}

impl AgentAccounts {
    fn wanted(&self) -> Want {
        self.collections.values().fold(Want::NOTHING, |all, one| all | one.recipe.class)
    }

    /// Adds what is new in every segment to the collections, and takes a baseline of `fresh`.
    fn pass(&mut self, fresh: Want, cx: &mut Context) {
        let Some(calibration) = cx.agents.control().map(|control| control.calibration()) else {
            return;
        };
        let (wanted, nanos_a_tick) = (self.wanted() | fresh, calibration.nanos(1));
        let mut before = std::mem::take(&mut self.ledgers);
        let mut news = Vec::new();
        for image in cx.agents.images() {
            let Some(segment) = image.segment() else { continue };
            let mut ledger = before.remove(&image.serial).unwrap_or_default();
            let pass = Pass { control: image.control(), wanted, fresh, nanos_a_tick };
            match ledger.read(segment, pass, || image.now()) {
                Ok(gains) => {
                    self.ledgers.insert(image.serial, ledger);
                    news.push((image, gains));
                }
                Err(Overwritten) => cx.distrust(&image),
            }
        }
        // Naming can be slow, so it comes after all the reading.
        for (image, mut gains) in news {
            // Threads are numbered as they are met.
            gains.sort_by_key(|gain| gain.tid);
            let mut causes = image.segment().into_iter().flat_map(|s| Cause::in_header(s.header()));
            // The few waits that could be seen would pass for all of them.
            if causes.any(Cause::hides_only_openmp) {
                gains.retain(|gain| gain.kind == Kind::User);
            }
            gains.iter().for_each(|gain| self.enter(&image, gain, nanos_a_tick, cx));
        }
        self.passed = cx.looked();
        self.trouble = cx.agents.trouble(wanted, &cx.registry);
    }

    fn enter(&mut self, image: &Image, gain: &Gain, nanos_a_tick: f64, cx: &mut Context) {
        let has_time = gain.ticks > 0 || !gain.durations.is_empty() || !gain.culprits.is_empty();
        let takes = |collection: &&mut Collection| {
            let is_counted = collection.recipe.figure == Figure::Count;
            collection.recipe.class == gain.kind.class()
                && if is_counted { gain.count > 0 } else { has_time }
        };
        let mut takers = self.collections.values_mut().filter(takes).peekable();
        if takers.peek().is_none() {
            return;
        }
        let thread = match gain.tid {
            Some(tid) => image.thread(tid, cx),
            None => {
                let process = image.process(cx);
                cx.registry.intern(process, EXITED)
            }
        };
        let construct = image.construct(gain.node, cx);
        if construct.kind != Some(gain.kind) {
            return cx.distrust(image);
        }
        let seconds = |ticks| ticks as f64 * nanos_a_tick / 1e9;
        let durations = (gain.durations.iter())
            .map(|&(ticks, count)| (Mark::Duration(rounded(seconds(ticks))), count as f64));
        let culprits = gain.culprits.iter().map(|&(tid, amount)| {
            let amount = if construct.is_wait() { seconds(amount) } else { amount as f64 };
            (Mark::Culprit(image.thread(tid, cx)), amount)
        });
        let marks: Vec<_> = durations.chain(culprits).collect();
        let (count, seconds) = (gain.count as f64, seconds(gain.ticks));
        let entry = Entry { thread, construct: &construct, count, seconds, marks: &marks };
        takers.for_each(|collection| collection.add(&entry, &cx.registry));
    }
}

/// To 8 bits, so that a bucket of durations keeps its mark while the calibration settles.
fn rounded(seconds: f64) -> Nanos {
    let nanos = (seconds * 1e9) as u64;
    let shift = nanos.checked_ilog2().unwrap_or(0).saturating_sub(7);
    Nanos((nanos >> shift << shift) + (1 << shift >> 1))
}

impl Source for AgentAccounts {
    fn name(&self) -> &'static str {
        NAME
    }

    fn metrics(&self) -> Vec<&'static str> {
        RECIPES.iter().map(|recipe| recipe.metric).collect()
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        let recipe = RECIPES.into_iter().find(|recipe| recipe.metric == pair.metric);
        let recipe = recipe.expect("a source is given only its own metrics");
        let fresh = recipe.class.without(self.wanted());
        if let Err(refused) = cx.agents.want(NAME, self.wanted() | fresh) {
            self.trouble = Some(Trouble::Unavailable(refused.0.clone()));
            return Err(refused);
        }
        // Collections that are ordered together count from one pass.
        if fresh != Want::NOTHING || self.passed != cx.looked() {
            self.pass(fresh, cx);
        }
        self.collections.insert(id, Collection::new(recipe, pair, cx));
        Ok(())
    }

    fn read(&mut self, id: CollectionId, turn: Turn, cx: &mut Context) -> Result<Value, Refused> {
        let collection = self.collections.get_mut(&id).expect("only started collections are read");
        Ok(collection.read(turn, cx))
    }

    fn stop(&mut self, id: CollectionId, cx: &mut Context) {
        self.collections.remove(&id);
        cx.agents.want(NAME, self.wanted()).ok();
        if self.collections.is_empty() {
            self.ledgers = FxHashMap::default();
        }
    }

    fn catch_up(&mut self, cx: &mut Context) {
        self.pass(Want::NOTHING, cx);
    }

    fn trouble(&self) -> Option<Trouble> {
        self.trouble.clone()
    }

    fn probe(&self) -> Vec<Check> {
        vec![paradyn_launch::check_agent()]
    }
}
