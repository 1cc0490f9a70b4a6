//! What the sampler keeps for one pair.

use paradyn_model::{Pair, Tree, cost};
use paradyn_shm::Want;

use super::remainder::Remainder;
use super::{CPU_INCLUSIVE, CPU_IO, CPU_WORK, SAMPLES, SAMPLES_LOST};
use crate::accounts::{Counter, MeterId, Split};
use crate::agents::Sight;
use crate::context::Context;
use crate::source::{Refused, Turn, Value};
use crate::sources::own;
use crate::sources::stacks::{Charge, Tally};

pub enum Collection {
    /// CPU time in some code or region, or split by either. A focus on regions has a `sight`.
    Sampled { tally: Tally, remainder: Option<Box<Remainder>>, sight: Option<Box<Sight>> },
    /// `cpu_inclusive` of all code, which is just `cpu`.
    Exact(MeterId),
    /// A count of the sampler's own, and its value at the start. It causes no sampling.
    Own { pair: Pair, from: Counts },
}

/// Since the daemon started.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub samples: u64,
    pub lost: u64,
}

impl Collection {
    pub fn open(pair: &Pair, counts: Counts, cx: &mut Context) -> Result<Self, Refused> {
        if [SAMPLES, SAMPLES_LOST].contains(&pair.metric.as_str()) {
            return Ok(Self::Own { pair: pair.clone(), from: counts });
        }
        if !cost::needs_samples(pair) {
            let split = if pair.by.is_some() { Split::ByMachine } else { Split::Whole };
            return Ok(Self::Exact(cx.open_meter(Counter::Cpu, &pair.focus, split)?));
        }
        let charge = match pair.metric.as_str() {
            CPU_INCLUSIVE => Charge::Inclusive,
            CPU_WORK => Charge::Working,
            CPU_IO => Charge::DoingIo,
            _ => Charge::Running,
        };
        if pair.involves(Tree::Region) {
            cx.agents.check_present()?;
        }
        let sight =
            pair.focus.path(Tree::Region).map(|_| Sight::new(Want::STATES, &pair.focus, cx));
        let is_all_of_cpu = matches!(charge, Charge::Running | Charge::Inclusive);
        let remainder = if is_all_of_cpu { Remainder::open(pair, cx)?.map(Box::new) } else { None };
        Ok(Self::Sampled { tally: Tally::new(pair, charge), remainder, sight: sight.map(Box::new) })
    }

    pub fn tally(&self) -> Option<&Tally> {
        if let Self::Sampled { tally, .. } = self { Some(tally) } else { None }
    }

    pub fn read(&mut self, turn: Turn, counts: Counts, cx: &mut Context) -> Value {
        match self {
            Self::Sampled { tally, remainder, sight } => {
                let exact = remainder.as_mut().map(|remainder| remainder.settle(tally, cx));
                let value = tally.read(turn);
                let is_part =
                    [Tree::Code, Tree::Region].map(|tree| tally.focus.path(tree).is_some());
                let exact = exact.filter(|cpu| cpu.is_nan() || is_part == [false; 2]);
                let value = Value { whole: exact.unwrap_or(value.whole), ..value };
                match sight {
                    Some(sight) => sight.judge(value, turn, cx),
                    None => value,
                }
            }
            Self::Exact(meter) => cx.accounts.read(meter, turn),
            Self::Own { pair, from } => {
                let count = match pair.metric.as_str() {
                    SAMPLES => counts.samples - from.samples,
                    _ => counts.lost - from.lost,
                };
                own::of_host(count as f64, pair, cx)
            }
        }
    }

    pub fn close(self, cx: &mut Context) {
        match self {
            Self::Sampled { remainder: Some(remainder), .. } => remainder.close(cx),
            Self::Exact(meter) => cx.accounts.close(meter),
            _ => {}
        }
    }
}
