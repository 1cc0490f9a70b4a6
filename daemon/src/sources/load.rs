//! How busy the node's CPUs are, with the job or with anything else.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;

use paradyn_model::batch::CollectionId;
use paradyn_model::{Nanos, Pair};

use crate::context::Context;
use crate::source::{Refused, Source, Turn, Value};

const IDLE: &str = "node_idle";
const BUSY: &str = "node_busy";

#[derive(Default)]
pub struct NodeLoad {
    /// Each collection's pair, its first figure and its highest.
    collections: BTreeMap<CollectionId, (Pair, f64, f64)>,
    /// Open while there are collections.
    stat: Option<File>,
    /// The look for which it was last read, and the busy and the idle CPU-seconds since boot.
    latest: Option<(Nanos, [f64; 2])>,
}

impl NodeLoad {
    fn since_boot(&mut self, pair: &Pair, cx: &Context) -> Result<f64, Refused> {
        let seconds = match self.latest {
            Some((look, seconds)) if look == cx.looked() => seconds,
            _ => {
                self.read_stat().map_err(|why| Refused(format!("cannot read /proc/stat: {why}")))?
            }
        };
        self.latest = Some((cx.looked(), seconds));
        Ok(seconds[usize::from(pair.metric == IDLE)])
    }

    fn read_stat(&mut self) -> std::io::Result<[f64; 2]> {
        let stat = self.stat.take().map_or_else(|| File::open("/proc/stat"), Ok)?;
        let (mut head, mut seconds) = ([0; 256], [0.0; 2]);
        let length = stat.read_at(&mut head, 0)?;
        self.stat = Some(stat);
        // user, nice, system, idle, iowait, irq, softirq and steal. Guests are a part of the first two.
        let text = String::from_utf8_lossy(&head[..length]);
        for (field, ticks) in text.split_ascii_whitespace().skip(1).take(8).enumerate() {
            seconds[usize::from(matches!(field, 3 | 4))] += ticks.parse().unwrap_or(0.0);
        }
        Ok(seconds.map(|ticks: f64| ticks / rustix::param::clock_ticks_per_second() as f64))
    }
}

impl Source for NodeLoad {
    fn name(&self) -> &'static str {
        "load"
    }

    fn metrics(&self) -> Vec<&'static str> {
        vec![IDLE, BUSY]
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        let first = self.since_boot(pair, cx)?;
        self.collections.insert(id, (pair.clone(), first, first));
        Ok(())
    }

    fn read(&mut self, id: CollectionId, _: Turn, cx: &mut Context) -> Result<Value, Refused> {
        let (pair, first, highest) =
            self.collections.remove(&id).expect("only started collections are read");
        // The kernel's count of time in iowait can go back.
        let highest = highest.max(self.since_boot(&pair, cx)?);
        let value = super::own::of_host(highest - first, &pair, cx);
        self.collections.insert(id, (pair, first, highest));
        Ok(value)
    }

    fn stop(&mut self, id: CollectionId, _: &mut Context) {
        self.collections.remove(&id);
        self.stat.take_if(|_| self.collections.is_empty());
    }
}
