//! How busy the node's CPUs are, with the job or with anything else.

use std::collections::BTreeMap;

use paradyn_model::Pair;
use paradyn_model::batch::CollectionId;

use crate::context::Context;
use crate::source::{Refused, Source, Turn, Value};

const IDLE: &str = "node_idle";
const BUSY: &str = "node_busy";

/// Each collection's pair, its first figure and its highest.
#[derive(Default)]
pub struct NodeLoad(BTreeMap<CollectionId, (Pair, f64, f64)>);

impl Source for NodeLoad {
    fn name(&self) -> &'static str {
        "load"
    }

    fn metrics(&self) -> Vec<&'static str> {
        vec![IDLE, BUSY]
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, _: &mut Context) -> Result<(), Refused> {
        let first = since_boot(&pair.metric)?;
        self.0.insert(id, (pair.clone(), first, first));
        Ok(())
    }

    fn read(&mut self, id: CollectionId, _: Turn, cx: &mut Context) -> Result<Value, Refused> {
        let (pair, first, highest) =
            self.0.get_mut(&id).expect("only started collections are read");
        // The kernel's count of time in iowait can go back.
        *highest = highest.max(since_boot(&pair.metric)?);
        Ok(super::own::of_host(*highest - *first, pair, cx))
    }

    fn stop(&mut self, id: CollectionId, _: &mut Context) {
        self.0.remove(&id);
    }
}

/// CPU-seconds.
fn since_boot(metric: &str) -> Result<f64, Refused> {
    let text = std::fs::read_to_string("/proc/stat")
        .map_err(|error| Refused(format!("cannot read /proc/stat: {error}")))?;
    // user, nice, system, idle, iowait, irq, softirq and steal. Guests are a part of the first two.
    let ticks =
        text.split_ascii_whitespace().skip(1).take(8).map(|field| field.parse().unwrap_or(0.0));
    let wanted = ticks.enumerate().filter(|(field, _)| matches!(field, 3 | 4) == (metric == IDLE));
    Ok(wanted.map(|(_, ticks)| ticks).sum::<f64>() / rustix::param::clock_ticks_per_second() as f64)
}
