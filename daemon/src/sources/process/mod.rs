//! Process accounting: what the kernel counts for every process and thread.

mod gauge;

use std::collections::BTreeMap;

use paradyn_launch::Check;
use paradyn_model::batch::CollectionId;
use paradyn_model::{Pair, Tree};
use rustix::io::Errno;

use crate::accounts::{Counter, MeterId, Split};
use crate::context::Context;
use crate::job;
use crate::source::{Refused, Source, Trouble, Turn, Value};
use gauge::{Gauge, Level};

#[derive(Default)]
pub struct ProcessAccounting {
    collections: BTreeMap<CollectionId, Collection>,
    /// A process that the last look could not read.
    failure: Option<(u32, Errno)>,
}

enum Collection {
    Counter(MeterId),
    Gauge(Gauge),
}

impl Source for ProcessAccounting {
    fn name(&self) -> &'static str {
        "process"
    }

    fn metrics(&self) -> Vec<&'static str> {
        Counter::ALL.map(Counter::metric).into_iter().chain(Level::ALL.map(Level::metric)).collect()
    }

    fn takes(&self, pair: &Pair) -> bool {
        Tree::ALL.iter().all(|&tree| tree == Tree::Machine || !pair.involves(tree))
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        let split = if pair.by.is_some() { Split::ByMachine } else { Split::Whole };
        let counter = Counter::ALL.into_iter().find(|counter| counter.metric() == pair.metric);
        let level = Level::ALL.into_iter().find(|level| level.metric() == pair.metric);
        let collection = match (counter, level) {
            (Some(counter), _) => {
                Collection::Counter(cx.open_meter(counter, &pair.focus, split)?)
            }
            (_, Some(level)) => Collection::Gauge(Gauge::new(level, &pair.focus, split, cx)),
            _ => unreachable!("a source is given only its own metrics"),
        };
        self.collections.insert(id, collection);
        Ok(())
    }

    fn read(&mut self, id: CollectionId, turn: Turn, cx: &mut Context) -> Result<Value, Refused> {
        Ok(match self.collections.get_mut(&id).expect("only started collections are read") {
            Collection::Counter(meter) => cx.accounts.read(meter, turn),
            Collection::Gauge(gauge) => gauge.read(cx),
        })
    }

    fn stop(&mut self, id: CollectionId, cx: &mut Context) {
        if let Some(Collection::Counter(meter)) = self.collections.remove(&id) {
            cx.accounts.close(meter);
        }
        self.failure = None;
    }

    fn catch_up(&mut self, cx: &mut Context) {
        self.failure = cx.job.failure();
    }

    fn trouble(&self) -> Option<Trouble> {
        let (pid, errno) = self.failure?;
        Some(Trouble::Degraded(match errno {
            Errno::ACCESS | Errno::PERM => format!(
                "only root may read the I/O of process {pid}, which is set-user-id or has made \
                 itself undumpable"
            ),
            Errno::MFILE => {
                format!("too few descriptors to read process {pid}: raise `ulimit -Hn`")
            }
            errno => format!("cannot read process {pid}: {errno}"),
        }))
    }

    fn probe(&self, _: &paradyn_model::Settings) -> Vec<Check> {
        job::probe()
    }
}
