//! What the daemon itself costs.

use std::collections::BTreeMap;

use paradyn_model::batch::CollectionId;
use paradyn_model::{Nanos, Pair};
use procfs_core::FromRead;
use procfs_core::process::StatM;
use rustix::time::{ClockId, clock_gettime};

use crate::clock;
use crate::context::Context;
use crate::source::{Refused, Source, Turn, Value};

const CPU: &str = "daemon_cpu";
const RSS: &str = "daemon_rss";

/// Each collection's pair, and the daemon's CPU time when it began.
#[derive(Default)]
pub struct OwnCost(BTreeMap<CollectionId, (Pair, Nanos)>);

impl Source for OwnCost {
    fn name(&self) -> &'static str {
        "daemon"
    }

    fn metrics(&self) -> Vec<&'static str> {
        vec![CPU, RSS]
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, _: &mut Context) -> Result<(), Refused> {
        self.0.insert(id, (pair.clone(), cpu_time()));
        Ok(())
    }

    fn read(&mut self, id: CollectionId, _: Turn, cx: &mut Context) -> Result<Value, Refused> {
        let (pair, cpu_at_start) = &self.0[&id];
        if !cx.registry.is_in_focus(cx.host(), &pair.focus) {
            return Ok(0.0.into());
        }
        let whole =
            if pair.metric == CPU { (cpu_time() - *cpu_at_start).secs() } else { resident() };
        let row = pair.by.filter(|_| !whole.is_nan()).map(|_| (cx.host(), whole));
        Ok(Value { whole, rows: row.into_iter().collect(), ..Value::default() })
    }

    fn stop(&mut self, id: CollectionId, _: &mut Context) {
        self.0.remove(&id);
    }
}

fn cpu_time() -> Nanos {
    clock::nanos(clock_gettime(ClockId::ProcessCPUTime))
}

fn resident() -> f64 {
    let pages =
        StatM::from_file("/proc/self/statm").map_or(f64::NAN, |statm| statm.resident as f64);
    pages * rustix::param::page_size() as f64
}
