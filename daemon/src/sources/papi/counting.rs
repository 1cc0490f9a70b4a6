//! All the collections whose events are counted for each thread, and the counters that they share.

use std::collections::BTreeMap;
use std::os::fd::BorrowedFd;

use paradyn_model::batch::CollectionId;
use paradyn_model::{Nanos, Pair};
use paradyn_papi::{Encoding, Term};
use paradyn_shm::MAX_COUNTERS;

use super::collection::Collection;
use super::native::{Native, Needs};
use super::regions::{Cost, Placed, Regions};
use crate::clock;
use crate::context::Context;
use crate::source::{Refused, Turn, Value, Wakeups};
use crate::sources::perf::{self, Bell, CountError, Counter};

/// The pause after a search for new threads, as a multiple of what it took, and at most.
const PAUSE_A_SEARCH: u64 = 20;
const LONGEST_PAUSE: Nanos = Nanos::from_millis(1000);

#[derive(Default)]
pub struct Counting {
    collections: BTreeMap<CollectionId, Collection>,
    natives: BTreeMap<Encoding, Native>,
    /// Those that the agents count too.
    placed: Vec<Placed>,
    regions: Regions,
    /// For each process by its serial number, while threads have counters of their own.
    bells: BTreeMap<u64, Option<Bell>>,
    /// Set after a search for new threads, while the bells are not listened to.
    deaf_until: Option<Nanos>,
    /// The look that the last reading of the counters belongs to.
    gathered: Nanos,
    pub cost: Cost,
    /// How often the counters have been read, and how long that took.
    pub own_cost: Cost,
}

impl Counting {
    pub fn has(&self, id: CollectionId) -> bool {
        self.collections.contains_key(&id)
    }

    pub fn start(
        &mut self,
        id: CollectionId,
        pair: &Pair,
        terms: Vec<Term>,
        cx: &mut Context,
    ) -> Result<(), Refused> {
        let new = terms.iter().filter(|term| !self.natives.contains_key(&term.encoding));
        new.map(|term| term.encoding).try_for_each(Counter::try_out).map_err(refusal)?;
        // What has been counted so far belongs to the other collections alone.
        self.follow(cx);
        self.gather(cx);
        let wanted = Collection::new(pair, terms.clone(), cx);
        if let Err(refused) = self.adjust(Some(&wanted), cx) {
            self.adjust(None, cx).ok();
            return Err(refused);
        }
        self.gather(cx);
        self.collections.insert(id, Collection::new(pair, terms, cx));
        Ok(())
    }

    pub fn stop(&mut self, id: CollectionId, cx: &mut Context) {
        if self.collections.remove(&id).is_some() {
            // A failure leaves more counters open than are needed.
            self.adjust(None, cx).ok();
        }
    }

    /// Opens and closes counters, as the collections and one `more` call for.
    fn adjust(&mut self, more: Option<&Collection>, cx: &mut Context) -> Result<(), Refused> {
        let all = Vec::from_iter(self.collections.values().chain(more));
        let mut wanted = BTreeMap::<Encoding, Needs>::new();
        for (needs, term) in all.iter().flat_map(|c| c.terms.iter().map(|term| (c.needs, term))) {
            let sum = wanted.entry(term.encoding).or_default();
            *sum = sum.and(needs);
        }
        self.placed.retain(|placed| wanted.get(&placed.encoding).is_some_and(|it| it.regions));
        for (&encoding, _) in wanted.iter().filter(|(_, needs)| needs.regions) {
            if self.placed.iter().all(|placed| placed.encoding != encoding) {
                let is_free = |at: &usize| self.placed.iter().all(|placed| placed.position != *at);
                let position = (0..MAX_COUNTERS).find(is_free).ok_or_else(too_many)?;
                self.regions.clear(position, cx);
                self.placed.push(Placed {
                    encoding,
                    position,
                    serial: cx.agents.counters.serial(),
                });
            }
        }
        self.natives.retain(|encoding, _| wanted.contains_key(encoding));
        for (encoding, needs) in wanted {
            let native = self.natives.entry(encoding).or_insert_with(|| Native::new(encoding));
            native.serve(needs, cx).map_err(refusal)?;
        }
        let serial_of = |term: &Term| self.placed.iter().find(|it| it.encoding == term.encoding);
        let sum = |collection: &&Collection| {
            let terms = collection.terms.iter().map(|t| Some((serial_of(t)?.serial, t.weight)));
            Some((collection.pair.metric.clone(), terms.collect::<Option<_>>()?))
        };
        let sums = all.iter().filter(|collection| collection.needs.regions).filter_map(sum);
        let order = |it: &Placed| (it.position, it.serial, perf::attribute_words(it.encoding));
        let orders = Vec::from_iter(self.placed.iter().map(order));
        let outcome = cx.agents.count(&orders, sums.collect());
        if self.placed.is_empty() {
            self.regions = Regions::default();
        }
        self.hang_bells(cx);
        outcome
    }

    fn hang_bells(&mut self, cx: &Context) {
        let is_wanted = self.natives.values().any(|native| native.needs.threads);
        let mut hung = std::mem::take(&mut self.bells);
        for process in cx.job.processes().filter(|_| is_wanted) {
            let bell = hung.remove(&process.serial()).unwrap_or_else(|| Bell::on(process.pid));
            self.bells.insert(process.serial(), bell);
        }
    }

    /// Keeps up with the threads that the last look found.
    pub fn follow(&mut self, cx: &mut Context) {
        self.natives.values_mut().for_each(|native| native.follow(cx));
        self.hang_bells(cx);
    }

    /// Reads what is about to be lost.
    pub fn catch_up(&mut self, cx: &mut Context) {
        self.follow(cx);
        if !self.placed.is_empty() && cx.agents.images().iter().any(|image| image.has_ended()) {
            self.gather(cx);
        }
    }

    /// Reads every counter, and adds what is new to the collections.
    fn gather(&mut self, cx: &mut Context) {
        let began = clock::now();
        if !self.placed.is_empty() {
            self.regions.mark(cx);
        }
        let readings: BTreeMap<_, _> =
            self.natives.iter_mut().map(|(&encoding, native)| (encoding, native.read())).collect();
        let with_reading = |placed: &Placed| Some((*placed, readings.get(&placed.encoding)?));
        let placed = Vec::from_iter(self.placed.iter().filter_map(with_reading));
        let pass = (!placed.is_empty()).then(|| self.regions.read(&placed, cx));
        for collection in self.collections.values_mut() {
            readings.iter().for_each(|(&event, new)| collection.add(event, new, &cx.registry));
            pass.iter().for_each(|pass| collection.add_regions(pass, &cx.registry));
        }
        self.cost += pass.map(|pass| pass.cost).unwrap_or_default();
        self.own_cost += Cost { reads: 1, time: clock::now() - began };
        self.gathered = cx.looked();
    }

    pub fn read(&mut self, id: CollectionId, turn: Turn, cx: &mut Context) -> Value {
        if self.gathered != cx.looked() {
            self.gather(cx);
        }
        let collection = self.collections.get_mut(&id).expect("only started collections are read");
        let mut natives = collection.terms.iter().filter_map(|it| self.natives.get(&it.encoding));
        let shortfall = || natives.find_map(|native| native.shortfall(collection.needs));
        collection.caveat = collection.caveat.take().or_else(shortfall);
        collection.read(turn, cx)
    }

    pub fn wakeups(&self) -> Wakeups<'_> {
        let bells = self.bells.values().flatten().filter(|_| self.deaf_until.is_none());
        let exits = self.natives.values().filter_map(alarm_of);
        let descriptors = bells.map(Bell::alarm).chain(exits).collect();
        Wakeups { descriptors, deadline: self.deaf_until, on_agents: false }
    }

    pub fn wake(&mut self, cx: &mut Context) {
        let began = clock::now();
        if self.deaf_until.is_some() || cx.job.is_over() {
            self.deaf_until.take_if(|until| began >= *until);
            return self.follow(cx);
        }
        self.bells.values_mut().for_each(|bell| drop(bell.take_if(|bell| !bell.reset())));
        cx.look();
        self.follow(cx);
        let now = clock::now();
        self.deaf_until = Some(now + LONGEST_PAUSE.min((now - began) * PAUSE_A_SEARCH));
    }

    /// The first thing that the counters leave out.
    pub fn shortfall(&self) -> Option<String> {
        self.collections.values().find_map(|collection| collection.caveat.clone())
    }
}

fn alarm_of(native: &Native) -> Option<BorrowedFd<'_>> {
    native.inherited.as_ref()?.exits.as_ref()?.alarm()
}

fn refusal(error: CountError) -> Refused {
    Refused(error.to_string())
}

fn too_many() -> Refused {
    Refused(format!("at most {MAX_COUNTERS} native events can be counted by region at once"))
}
