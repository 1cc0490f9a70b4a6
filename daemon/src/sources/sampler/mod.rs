//! Stack sampling through perf events. `docs/sampling.md` explains the method and its limits.

mod collection;
mod faults;
mod openers;
mod processes;
mod remainder;
mod scenes;
mod session;
mod states;

use std::collections::BTreeMap;
use std::time::Duration;

use paradyn_launch::Check;
use paradyn_model::batch::CollectionId;
use paradyn_model::{Pair, cost, tunable};
use paradyn_shm::Want;

use self::collection::{Collection, Counts};
pub use self::faults::Faults;
use self::openers::Openers;
use self::scenes::Setting;
use self::session::Session;
use crate::binaries;
use crate::context::Context;
use crate::source::{Refused, Source, Trouble, Turn, Value, Wakeups};
use crate::sources::perf::{self, PerfError, Rings, Settings, Trigger};
use crate::sources::stacks::{Places, Tally};

const NAME: &str = "sampler";
const CPU: &str = "cpu";
const CPU_INCLUSIVE: &str = "cpu_inclusive";
const CPU_WORK: &str = "cpu_work";
const CPU_IO: &str = "cpu_io";
const SAMPLES: &str = "samples";
const SAMPLES_LOST: &str = "samples_lost";

/// The sampler counts as degraded when more than one stack in this many is truncated.
const TRUNCATED_ONE_IN: u64 = 20;
/// Fewer truncated stacks than this say nothing: a program's first ones are the loader's.
const TRUNCATED_AT_LEAST: u64 = 20;

#[derive(Default)]
pub struct Sampler {
    collections: BTreeMap<CollectionId, Collection>,
    /// Open while a collection needs samples.
    session: Option<Session>,
    places: Places,
    openers: Openers,
    counts: Counts,
    /// The counts when the session opened, and how many of its stacks were truncated.
    opened_at: Counts,
    truncated: u64,
    /// Why the last session could not be opened.
    refusal: Option<Refused>,
}

impl Sampler {
    /// Opens, replaces or closes the session, as the collections and the tunables call for.
    fn adjust(&mut self, cx: &mut Context) -> Result<(), Refused> {
        let mut tallies = self.collections.values().filter_map(Collection::tally).peekable();
        let wanted =
            tallies.peek().is_some().then(|| settings(tallies.any(Tally::needs_callers), cx));
        if wanted == self.session.as_ref().map(|session| session.settings) {
            self.want_states(cx);
            return Ok(());
        }
        self.gather(cx);
        // The old rings go first, since the new ones may need their locked memory. What has been
        // parsed of the binaries stays.
        let _binaries = binaries::shared();
        self.session = None;
        (self.opened_at, self.truncated) = (self.counts, 0);
        self.want_states(cx);
        let Some(wanted) = wanted else {
            (self.places, self.openers) = Default::default();
            return Ok(());
        };
        let opened = Session::open(wanted, cx).map_err(|error| Refused(error.to_string()));
        if opened.is_err() {
            cx.agents.is_sampling = false;
            cx.agents.want(NAME, Want::NOTHING).ok();
        }
        self.refusal = opened.as_ref().err().cloned();
        self.session = Some(opened?);
        Ok(())
    }

    /// Has threads log their states for the collections that need them.
    fn want_states(&mut self, cx: &mut Context) {
        let mut tallies = self.collections.values().filter_map(Collection::tally).peekable();
        cx.agents.is_sampling = tallies.peek().is_some();
        let are_wanted = tallies.any(|tally| tally.needs_states);
        // Without agents, samples are placed in code all the same.
        cx.agents.want(NAME, if are_wanted { Want::STATES } else { Want::NOTHING }).ok();
    }

    /// Names what has been sampled, and adds it to the collections.
    fn gather(&mut self, cx: &mut Context) {
        let Some(session) = &mut self.session else { return };
        let mut harvest = session.harvest(&mut cx.agents);
        session.mend(cx, harvest.lost > 0);
        self.counts.samples += harvest.samples;
        self.counts.lost += harvest.lost;
        self.truncated += harvest.truncated;
        cx.costs.predicted += harvest.samples as f64 * cost::SAMPLE;
        let Settings { trigger, stack_bytes } = session.settings;
        let plain = harvest.weights.take().into_iter().flat_map(|(task, stacks)| {
            stacks.into_iter().map(move |(stack, seconds)| (task, stack, Setting::Outside, seconds))
        });
        let staged = scenes::stage(harvest.sightings, stack_bytes as usize, &mut self.openers, cx);
        let staged = staged.into_iter().map(|(t, s, setting)| (t, s, setting, trigger.weight()));
        let needs_regions =
            self.collections.values().filter_map(Collection::tally).any(Tally::needs_regions);
        for (task, stack, setting, seconds) in plain.chain(staged) {
            let name = harvest.names.get(&task.pid).map(|name| &**name);
            let thread = cx.thread_resource(task.pid, task.tid, name);
            let regions = if needs_regions { setting.regions(thread, cx) } else { Vec::new() };
            let mut placed = self.places.place(&stack, setting.activity(), &mut cx.registry);
            cx.costs.in_agent += if placed.is_in_agent { seconds } else { 0.0 };
            for collection in self.collections.values_mut() {
                let Collection::Sampled { tally, remainder, .. } = collection else { continue };
                tally.add(thread, &mut placed, &regions, seconds, &mut cx.registry);
                if let Some(remainder) = remainder {
                    remainder.note(tally, thread, seconds, cx);
                }
            }
        }
    }
}

fn settings(needs_callers: bool, cx: &Context) -> Settings {
    Settings {
        trigger: Trigger::Time(Duration::from_secs_f64(
            1.0 / cx.tunables.get(tunable::SAMPLE_RATE),
        )),
        stack_bytes: if needs_callers { cx.tunables.get(tunable::STACK_BYTES) as u32 } else { 0 },
    }
}

impl Source for Sampler {
    fn name(&self) -> &'static str {
        NAME
    }

    fn metrics(&self) -> Vec<&'static str> {
        vec![CPU, CPU_INCLUSIVE, CPU_WORK, CPU_IO, SAMPLES, SAMPLES_LOST]
    }

    fn takes(&self, pair: &Pair) -> bool {
        pair.metric != CPU || cost::needs_samples(pair)
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        self.gather(cx);
        let collection = Collection::open(pair, self.counts, cx)?;
        let needs_samples = collection.tally().is_some();
        self.collections.insert(id, collection);
        if needs_samples { self.adjust(cx).inspect_err(|_| self.stop(id, cx)) } else { Ok(()) }
    }

    fn read(&mut self, id: CollectionId, turn: Turn, cx: &mut Context) -> Result<Value, Refused> {
        if turn == Turn::Last {
            self.gather(cx);
        }
        let collection = self.collections.get_mut(&id).expect("only started collections are read");
        if let Collection::Sampled { tally, .. } = collection {
            match (&self.session, &self.refusal) {
                (Some(session), _) => tally.check_sight(cx, |task| session.is_unsampled(task)),
                (None, Some(refusal)) => return Err(refusal.clone()),
                (None, None) => unreachable!("a session that is needed is open or refused"),
            }
        }
        Ok(collection.read(turn, self.counts, cx))
    }

    fn stop(&mut self, id: CollectionId, cx: &mut Context) {
        if let Some(collection) = self.collections.remove(&id) {
            collection.close(cx);
        }
        // A failure reaches the remaining collections at their next reading.
        self.adjust(cx).ok();
    }

    fn catch_up(&mut self, cx: &mut Context) {
        self.gather(cx);
    }

    fn wakeups(&self) -> Wakeups<'_> {
        Wakeups {
            descriptors: self.session.iter().flat_map(Session::alarms).collect(),
            deadline: self.session.as_ref().and_then(Session::deadline),
            // The first segment brings a deadline.
            on_agents: self.session.as_ref().is_some_and(|session| !session.has_states()),
        }
    }

    fn wake(&mut self, cx: &mut Context) {
        self.session.iter_mut().for_each(|session| session.drain(&mut cx.agents));
    }

    fn tune(&mut self, cx: &mut Context) {
        self.adjust(cx).ok();
    }

    fn trouble(&self) -> Option<Trouble> {
        let Some(session) = &self.session else {
            return self.refusal.clone().map(|Refused(reason)| Trouble::Unavailable(reason));
        };
        let samples = self.counts.samples - self.opened_at.samples;
        let detail = if let Some(failure) = session.failure() {
            failure.to_string()
        } else if self.counts.lost > self.opened_at.lost {
            "samples were lost, and their time shows as /Code/[unknown]. Lower the tunable \
             sample_rate or stack_bytes, or raise `ulimit -l`"
                .to_owned()
        } else if self.truncated >= TRUNCATED_AT_LEAST.max(samples / TRUNCATED_ONE_IN) {
            let fix = if session.is_cramped() { "`ulimit -l`" } else { "the tunable stack_bytes" };
            format!("many stacks are truncated, so outer callers get too little time. Raise {fix}")
        } else {
            return None;
        };
        Some(Trouble::Degraded(detail))
    }

    fn probe(&self, _: &paradyn_model::Settings) -> Vec<Check> {
        const CHECK: &str = "stack sampling";
        let settings = Settings {
            trigger: Trigger::Time(Duration::from_secs_f64(1.0 / tunable::SAMPLE_RATE.default)),
            stack_bytes: tunable::STACK_BYTES.default as u32,
        };
        let attempt = || -> Result<_, PerfError> {
            let rings = Rings::open(&perf::online_cpus()?, settings)?;
            rings.sample(std::process::id())?;
            Ok(rings.bytes_each() >> 10)
        };
        vec![match attempt() {
            Ok(size) => {
                Check::passed(CHECK, format!("perf events work, with {size} KiB for each CPU"))
            }
            Err(error) => Check::failed(CHECK, error.cause(), error.fix()),
        }]
    }
}
