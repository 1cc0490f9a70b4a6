//! The events that the agents' threads count themselves.

use std::collections::BTreeMap;

use paradyn_shm::{ATTRIBUTE_WORDS, Want};

use super::Agents;
use crate::source::Refused;

const NAME: &str = "counters";

/// The serial number and the weight of each event in a metric.
pub type Sum = Vec<(u64, f64)>;

/// What the counts in the segments stand for.
#[derive(Default)]
pub struct Counters {
    last_serial: u64,
    /// Every metric that has been counted. Its place here is its number in task graphs.
    metrics: Vec<(String, Vec<Sum>)>,
    /// Whether nothing is counted any more, but threads may still hold descriptors.
    is_closing: bool,
}

impl Counters {
    /// A number for one spell of counting one event.
    pub fn serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    /// The number, name and value of each metric whose events are all among `counts`, by serial.
    pub fn evaluate(&self, counts: &[(u64, u64)]) -> impl Iterator<Item = (u32, &str, f64)> {
        let count = |serial| counts.iter().find(|count| count.0 == serial).map(|count| count.1);
        self.metrics.iter().zip(0..).filter_map(move |((name, sums), number)| {
            let term = |&(serial, weight): &(u64, f64)| Some(count(serial)? as f64 * weight);
            let value = sums.iter().find_map(|sum| sum.iter().map(term).sum::<Option<f64>>())?;
            Some((number, name.as_str(), value.max(0.0)))
        })
    }

    fn define(&mut self, name: String, sum: Sum) {
        let at = self.metrics.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
            self.metrics.push((name, Vec::new()));
            self.metrics.len() - 1
        });
        let sums = &mut self.metrics[at].1;
        if sums.first() != Some(&sum) {
            // Records of the spell before can still be on their way.
            sums.truncate(1);
            sums.insert(0, sum);
        }
    }
}

impl Agents {
    /// Has every thread count `events` and no others: each a position, a serial number and what to
    /// open. `metrics` are the sums that they are for.
    pub fn count(
        &mut self,
        events: &[(usize, u64, [u64; ATTRIBUTE_WORDS])],
        metrics: BTreeMap<String, Sum>,
    ) -> Result<(), Refused> {
        self.control().inspect(|control| control.counters.set(events));
        metrics.into_iter().for_each(|(name, sum)| self.counters.define(name, sum));
        self.counters.is_closing = events.is_empty() && self.wanted().any(Want::COUNTERS);
        if events.is_empty() { Ok(()) } else { self.want(NAME, Want::COUNTERS) }
    }

    /// A thread closes its descriptors at its next event, for which it must still look out. Once
    /// all have, that can stop.
    pub(super) fn finish_closing(&mut self) {
        let is_counting = |image: &std::rc::Rc<super::Image>| {
            image.segment().filter(|_| !image.has_ended()).is_some_and(|segment| {
                let mut counts = segment.slots().filter_map(|(_, slot)| slot.counts(segment));
                counts.any(|counts| counts.is_counting())
            })
        };
        if self.counters.is_closing && !self.images.values().any(is_counting) {
            self.counters.is_closing = false;
            self.want(NAME, Want::NOTHING).ok();
        }
    }
}
