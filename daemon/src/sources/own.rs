//! What measuring costs.

use std::collections::BTreeMap;

use paradyn_model::Pair;
use paradyn_model::batch::CollectionId;
use procfs_core::FromRead;
use procfs_core::process::StatM;
use rustix::time::{ClockId, clock_gettime};

use crate::clock;
use crate::context::Context;
use crate::source::{Refused, Source, Turn, Value};

const CPU: &str = "daemon_cpu";
const RSS: &str = "daemon_rss";
const OBSERVED: &str = "observed_cost";
const PREDICTED: &str = "predicted_cost";

/// Each collection's pair, and its figure when it began.
#[derive(Default)]
pub struct OwnCost(BTreeMap<CollectionId, (Pair, f64)>);

impl Source for OwnCost {
    fn name(&self) -> &'static str {
        "daemon"
    }

    fn metrics(&self) -> Vec<&'static str> {
        vec![CPU, RSS, OBSERVED, PREDICTED]
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        self.0.insert(id, (pair.clone(), seconds(pair, cx)));
        Ok(())
    }

    fn read(&mut self, id: CollectionId, _: Turn, cx: &mut Context) -> Result<Value, Refused> {
        let (pair, at_start) = &self.0[&id];
        let whole = if pair.metric == RSS { resident() } else { seconds(pair, cx) - at_start };
        Ok(of_host(whole, pair, cx))
    }

    fn stop(&mut self, id: CollectionId, _: &mut Context) {
        self.0.remove(&id);
    }
}

/// The value of `pair`, whose metric is `whole` for this host and has no finer parts.
pub(super) fn of_host(whole: f64, pair: &Pair, cx: &Context) -> Value {
    if !cx.registry.is_in_focus(cx.host(), &pair.focus) {
        return 0.0.into();
    }
    let row = pair.by.filter(|_| !whole.is_nan()).map(|_| (cx.host(), whole));
    Value { whole, rows: row.into_iter().collect(), ..Value::default() }
}

fn seconds(pair: &Pair, cx: &Context) -> f64 {
    let cpu = || clock::nanos(clock_gettime(ClockId::ProcessCPUTime)).secs();
    match pair.metric.as_str() {
        PREDICTED => cx.costs.predicted,
        OBSERVED => cpu() + cx.costs.in_agent,
        _ => cpu(),
    }
}

fn resident() -> f64 {
    let pages =
        StatM::from_file("/proc/self/statm").map_or(f64::NAN, |statm| statm.resident as f64);
    pages * rustix::param::page_size() as f64
}
