//! Regions, tasks, chunks, waits and MPI calls, from the agents' accounts. `docs/openmp.md` and
//! `docs/mpi.md` say what they mean.
//!
//! All collections share one pass over the segments. It compares the totals of each account with the
//! last reading, and does the rest of its work only for those that have changed.

mod collection;
mod ledger;
mod metrics;
mod traffic;

use std::collections::{BTreeMap, BTreeSet};

use paradyn_launch::Check;
use paradyn_model::batch::{CollectionId, Mark};
use paradyn_model::{Nanos, Pair, ResourceId, cost};
use paradyn_shm::{Kind, Want};
use rustc_hash::{FxHashMap, FxHashSet};

use self::collection::{Collection, Entry};
use self::ledger::{Depth, Gain, Ledger, Overwritten, Pass};
use self::metrics::RECIPES;
use crate::agents::{Cause, Image};
use crate::clock;
use crate::context::Context;
use crate::registry::EXITED;
use crate::source::{Refused, Source, Trouble, Turn, Value};

const NAME: &str = "agent";
/// The pause between two thorough passes, as a multiple of what the last one took, and at most.
/// It is also at most a third of the time since the first, so that short runs have culprits early.
const PAUSE_A_PASS: u64 = 1000;
const LONGEST_PAUSE: Nanos = Nanos::from_millis(4000);
/// Durations have no course in time, and cost more to pass on than all the rest. The pause between
/// two readings of them is the time since the first pass, up to this.
const LONGEST_PAUSE_OF_DURATIONS: Nanos = Nanos::from_millis(2000);
/// A region or call that was being skipped at an enable may last this long, in nanoseconds, before
/// the time counts as not measured. The enable's own instant is no better known.
const NEGLIGIBLE: f64 = 5e6;

#[derive(Default)]
pub struct AgentAccounts {
    /// The source that keeps these accounts for its own ends, if one does.
    employer: Option<&'static str>,
    collections: BTreeMap<CollectionId, Collection>,
    /// By the serial number of the image.
    ledgers: FxHashMap<u64, Ledger>,
    /// The look that the last pass belongs to.
    passed: Nanos,
    /// When culprits are next due, and when durations are.
    thorough_at: Nanos,
    durations_at: Nanos,
    first_pass: Option<Nanos>,
    /// The tick of the last pass.
    passed_tick: u64,
    trouble: Option<Trouble>,
}

impl AgentAccounts {
    /// Accounts that the source called `name` drives itself.
    pub fn working_for(name: &'static str) -> Self {
        Self { employer: Some(name), ..Self::default() }
    }

    fn wanted(&self) -> Want {
        self.collections.values().fold(Want::NOTHING, |all, it| all | it.recipe.class)
    }

    /// Adds what is new in every segment to the collections, and takes a baseline of `fresh`.
    fn pass(&mut self, fresh: Want, depth: Depth, cx: &mut Context) {
        let began = clock::now();
        let Some(calibration) = cx.agents.control().map(|control| control.calibration()) else {
            return;
        };
        let (wanted, nanos_a_tick) = (self.wanted() | fresh, calibration.nanos(1));
        let mut before = std::mem::take(&mut self.ledgers);
        let mut news = Vec::new();
        for image in cx.agents.images() {
            let Some(segment) = image.segment() else { continue };
            let mut ledger = before.remove(&image.serial).unwrap_or_default();
            let depth = if image.has_ended() { Depth::Durations } else { depth };
            let pass = Pass { control: image.control(), wanted, fresh, nanos_a_tick, depth };
            match ledger.read(segment, pass, || image.now()) {
                Ok(gains) => {
                    self.ledgers.insert(image.serial, ledger);
                    news.push((image, gains));
                }
                Err(Overwritten) => cx.distrust(&image),
            }
        }
        news.iter().for_each(|(image, _)| self.mind_skips(image, nanos_a_tick, cx));
        self.passed_tick = calibration.tick_at(began.0);
        // Naming can be slow, so it comes after all the reading.
        news.into_iter().for_each(|(image, gains)| self.enter(&image, gains, nanos_a_tick, cx));
        self.passed = cx.looked();
        self.trouble = cx.agents.trouble(wanted, &cx.registry);
        let age = began - *self.first_pass.get_or_insert(began);
        if depth == Depth::Durations {
            self.durations_at = began + age.min(LONGEST_PAUSE_OF_DURATIONS);
        }
        if depth >= Depth::Culprits {
            let longest = LONGEST_PAUSE.min(Nanos(age.0 / 3));
            self.thorough_at = began + longest.min((clock::now() - began) * PAUSE_A_PASS);
        }
    }

    /// Marks the collections that are short of what `image` has skipped since the last pass.
    fn mind_skips(&mut self, image: &Image, nanos_a_tick: f64, cx: &mut Context) {
        let Some(segment) = image.segment() else { return };
        let until = segment.followed_from().min(image.now());
        if until <= self.passed_tick {
            return;
        }
        // A process without MPI goes on skipping while only messages are wanted.
        let spared = segment.header().rank().map_or(Want::MESSAGES, |_| Want::NOTHING);
        let (process, class) = (image.process(cx), self.wanted().without(spared));
        for collection in self.collections.values_mut() {
            if until.saturating_sub(collection.began) as f64 * nanos_a_tick > NEGLIGIBLE {
                collection.miss(process, class, cx);
            }
        }
    }

    /// Names the gains of one image, and adds them to the collections.
    fn enter(&mut self, image: &Image, mut gains: Vec<Gain>, nanos_a_tick: f64, cx: &mut Context) {
        let mut causes = image.segment().into_iter().flat_map(|s| Cause::in_header(s.header()));
        // The few waits that could be seen would pass for all of them.
        let sees_openmp = !causes.any(Cause::hides_only_openmp);
        cx.costs.predicted += gains.iter().map(predicted_cost).sum::<f64>();
        gains.retain(|gain| {
            self.collections.values().any(|collection| collection.recipe.grows_by(gain))
                && (sees_openmp || gain.kind == Kind::User || gain.kind.class() == Want::MESSAGES)
        });

        // Threads are numbered as they are met, so in order of id.
        let culprits = gains.iter().flat_map(|gain| &gain.culprits).map(|&(tid, _)| Some(tid));
        let tids: FxHashSet<_> = gains.iter().map(|gain| gain.tid).chain(culprits).collect();
        let name = |tid: Option<u32>| (tid, thread(image, tid, cx));
        let threads: FxHashMap<_, _> = BTreeSet::from_iter(tids).into_iter().map(name).collect();

        gains.sort_unstable_by_key(|gain| gain.node.get());
        for gains in gains.chunk_by(|a, b| a.node == b.node) {
            let (kind, construct) = (gains[0].kind, image.construct(gains[0].node, cx));
            if construct.kind != Some(kind) {
                return cx.distrust(image);
            }
            if construct.is_mpis_own {
                continue;
            }
            let entries = Vec::from_iter(gains.iter().map(|g| entry(g, &threads, nanos_a_tick)));
            let takers = self.collections.values_mut().filter(|it| it.takes(kind));
            takers.for_each(|collection| collection.add(&construct, &entries, &cx.registry));
        }
    }
}

/// Seconds.
fn predicted_cost(gain: &Gain) -> f64 {
    let each = match gain.kind.class() {
        Want::REGIONS => cost::EVENT.regions,
        Want::TASKS => cost::EVENT.tasks,
        Want::CHUNKS => cost::EVENT.chunks,
        _ => cost::EVENT.waits,
    };
    gain.count as f64 * each
}

fn thread(image: &Image, tid: Option<u32>, cx: &mut Context) -> ResourceId {
    let Some(tid) = tid else {
        let process = image.process(cx);
        return cx.registry.intern(process, EXITED);
    };
    image.thread(tid, cx)
}

fn entry(gain: &Gain, threads: &FxHashMap<Option<u32>, ResourceId>, nanos_a_tick: f64) -> Entry {
    let seconds = |ticks| ticks as f64 * nanos_a_tick / 1e9;
    let durations = (gain.durations.iter())
        .map(|&(ticks, count)| (Mark::Duration(rounded(seconds(ticks))), count as f64));
    let culprits = gain.culprits.iter().map(|&(tid, amount)| {
        let amount = if gain.kind.class() == Want::WAITS { seconds(amount) } else { amount as f64 };
        (Mark::Culprit(threads[&Some(tid)]), amount)
    });
    let awaited = gain.traffic.iter().flat_map(|traffic| &traffic.awaited);
    let awaited = awaited.map(|&(rank, ticks)| (Mark::Awaited(rank), seconds(ticks)));
    Entry {
        thread: threads[&gain.tid],
        count: gain.count as f64,
        seconds: seconds(gain.ticks),
        marks: durations.chain(culprits).chain(awaited).collect(),
        traffic: gain.traffic.clone(),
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
        self.employer.unwrap_or(NAME)
    }

    fn metrics(&self) -> Vec<&'static str> {
        RECIPES.iter().map(|recipe| recipe.metric).collect()
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        let recipe = RECIPES.into_iter().find(|recipe| recipe.metric == pair.metric);
        let recipe = recipe.expect("a source is given only its own metrics");
        let fresh = recipe.class.without(self.wanted());
        if let Err(refused) = cx.agents.want(self.name(), self.wanted() | fresh) {
            self.trouble = Some(Trouble::Unavailable(refused.0.clone()));
            return Err(refused);
        }
        // Collections that are ordered together count from one pass.
        if fresh != Want::NOTHING || self.passed != cx.looked() {
            self.pass(fresh, Depth::Durations, cx);
        }
        self.collections.insert(id, Collection::new(recipe, pair, self.passed_tick, cx));
        Ok(())
    }

    fn read(&mut self, id: CollectionId, turn: Turn, cx: &mut Context) -> Result<Value, Refused> {
        let collection = self.collections.get_mut(&id).expect("only started collections are read");
        Ok(collection.read(turn, cx))
    }

    fn stop(&mut self, id: CollectionId, cx: &mut Context) {
        self.collections.remove(&id);
        cx.agents.want(self.name(), self.wanted()).ok();
        if self.collections.is_empty() {
            self.ledgers = FxHashMap::default();
        }
    }

    fn catch_up(&mut self, cx: &mut Context) {
        let depth = match cx.looked() {
            _ if cx.is_at_boundary => Depth::Durations,
            now if now < self.thorough_at => Depth::Totals,
            now if now < self.durations_at => Depth::Culprits,
            _ => Depth::Durations,
        };
        self.pass(Want::NOTHING, depth, cx);
    }

    fn trouble(&self) -> Option<Trouble> {
        self.trouble.clone()
    }

    fn probe(&self, _: &paradyn_model::Settings) -> Vec<Check> {
        vec![paradyn_launch::check_agent()]
    }
}
