//! What the sampler keeps for one pair.

use paradyn_model::{Pair, Tree};

use super::remainder::Remainder;
use super::{CPU_INCLUSIVE, SAMPLES, SAMPLES_LOST};
use crate::accounts::{Counter, MeterId, Split};
use crate::context::Context;
use crate::source::{Refused, Turn, Value};
use crate::sources::stacks::{Charge, Tally};

pub enum Collection {
    /// CPU time in some code, or split by code.
    Sampled { tally: Tally, remainder: Option<Box<Remainder>> },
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
        if !pair.involves(Tree::Code) && !pair.involves(Tree::Calls) {
            let split = if pair.by.is_some() { Split::ByMachine } else { Split::Whole };
            return Ok(Self::Exact(cx.open_meter(Counter::Cpu, &pair.focus, split)?));
        }
        let charge = if pair.metric == CPU_INCLUSIVE { Charge::Inclusive } else { Charge::Running };
        let remainder = Remainder::open(pair, cx)?.map(Box::new);
        Ok(Self::Sampled { tally: Tally::new(pair, charge), remainder })
    }

    pub fn tally(&self) -> Option<&Tally> {
        if let Self::Sampled { tally, .. } = self { Some(tally) } else { None }
    }

    pub fn read(&mut self, turn: Turn, counts: Counts, cx: &mut Context) -> Value {
        match self {
            Self::Sampled { tally, remainder } => {
                let exact = remainder.as_mut().map(|remainder| remainder.settle(tally, cx));
                let value = tally.read(turn);
                let exact =
                    exact.filter(|cpu| cpu.is_nan() || tally.focus.path(Tree::Code).is_none());
                Value { whole: exact.unwrap_or(value.whole), ..value }
            }
            Self::Exact(meter) => cx.accounts.read(meter, turn),
            Self::Own { pair, .. } if !cx.registry.is_in_focus(cx.host(), &pair.focus) => {
                0.0.into()
            }
            Self::Own { pair, from } => {
                let whole = match pair.metric.as_str() {
                    SAMPLES => counts.samples - from.samples,
                    _ => counts.lost - from.lost,
                } as f64;
                Value {
                    whole,
                    rows: pair.by.map(|_| (cx.host(), whole)).into_iter().collect(),
                    ..Value::default()
                }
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
