//! PAPI's events. `docs/counters.md` explains the method and its limits.

mod collection;
mod counting;
mod inherited;
mod native;
mod node;
mod regions;
mod scale;
mod survey;
mod threads;

use std::collections::BTreeMap;

use paradyn_launch::Check;
use paradyn_model::batch::{CollectionId, Offer};
use paradyn_model::family::papi::event_of;
use paradyn_model::tunable::COUNTER_INTERVAL;
use paradyn_model::{Family, Nanos, Pair, Settings};
use paradyn_papi::{Event, Papi, PapiError};

use self::counting::Counting;
use self::node::NodeWide;
use crate::context::Context;
use crate::source::{Refused, Source, Trouble, Turn, Value, Wakeups};

/// A reading may come this much before its interval is over, as looks are not exactly on time.
const SLACK: Nanos = Nanos::from_millis(4);

#[derive(Default)]
pub struct Counters {
    counting: Counting,
    node_wide: NodeWide,
    /// When each collection was last read, or began.
    read: BTreeMap<CollectionId, Nanos>,
    interval: Nanos,
    /// Why libpapi cannot be used, once that has been tried.
    absence: Option<String>,
}

impl Counters {
    fn open(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        let papi = Papi::get().map_err(|error| {
            Refused(self.absence.insert(survey::without_library(&error)).clone())
        })?;
        match papi.resolve(event_of(&pair.metric)) {
            Ok(Event::Node(event)) => self.node_wide.start(id, pair, &event, &papi),
            Ok(Event::Thread(terms)) => self.counting.start(id, pair, terms, cx),
            Err(error) => {
                drop(papi);
                // Without counters, neither another PAPI nor another preset would help.
                let is_of_processor = match error {
                    PapiError::NotDefined | PapiError::UnknownProcessor(_) => true,
                    PapiError::Unknown => !pair.metric.starts_with("papi:"),
                    _ => false,
                };
                let deeper = survey::hardware().err().filter(|_| is_of_processor);
                Err(Refused(deeper.map_or(error.to_string(), |error| error.to_string())))
            }
        }
    }
}

impl Source for Counters {
    fn name(&self) -> &'static str {
        "PAPI"
    }

    fn metrics(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn family(&self) -> Option<Family> {
        Some(Family::Papi)
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        self.tune(cx);
        self.open(id, pair, cx)?;
        self.read.insert(id, cx.looked());
        Ok(())
    }

    fn read(&mut self, id: CollectionId, turn: Turn, cx: &mut Context) -> Result<Value, Refused> {
        self.read.insert(id, cx.looked());
        Ok(match self.counting.has(id) {
            true => self.counting.read(id, turn, cx),
            false => self.node_wide.read(id, cx),
        })
    }

    fn lateness(&self, _: CollectionId) -> Option<Nanos> {
        Some(self.interval)
    }

    fn read_dated(
        &mut self,
        id: CollectionId,
        turn: Turn,
        cx: &mut Context,
    ) -> Result<Vec<(Nanos, Value)>, Refused> {
        let is_early = cx.looked() + SLACK < self.read[&id] + self.interval;
        if is_early && turn == Turn::Routine && !cx.is_at_boundary {
            return Ok(Vec::new());
        }
        Ok(vec![(cx.looked(), self.read(id, turn, cx)?)])
    }

    fn stop(&mut self, id: CollectionId, cx: &mut Context) {
        self.read.remove(&id);
        self.counting.stop(id, cx);
        self.node_wide.stop(id);
    }

    fn catch_up(&mut self, cx: &mut Context) {
        self.counting.catch_up(cx);
    }

    fn wakeups(&self) -> Wakeups<'_> {
        self.counting.wakeups()
    }

    fn wake(&mut self, cx: &mut Context) {
        self.counting.wake(cx);
    }

    fn tune(&mut self, cx: &mut Context) {
        self.interval = Nanos((cx.tunables.get(COUNTER_INTERVAL) * 1e9) as u64);
    }

    fn trouble(&self) -> Option<Trouble> {
        let degraded = || self.counting.shortfall().map(Trouble::Degraded);
        self.absence.clone().map(Trouble::Unavailable).or_else(degraded)
    }

    fn counts(&self) -> Vec<(&'static str, u64)> {
        let Counting { cost, own_cost, .. } = &self.counting;
        let all = [
            ("daemon_readings", own_cost.reads),
            ("daemon_nanoseconds", own_cost.time.0),
            ("program_readings", cost.reads),
            ("program_nanoseconds", cost.time.0),
        ];
        all.into_iter().filter(|&(_, count)| count > 0).collect()
    }

    fn probe(&self, _: &Settings) -> Vec<Check> {
        survey::checks()
    }

    fn survey(&self, _: &Settings) -> Offer {
        survey::offer()
    }
}
