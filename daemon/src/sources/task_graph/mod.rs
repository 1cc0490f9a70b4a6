//! Task graphs, which the agents work out and this source only names and passes on.
//!
//! The agents keep one graph a process, from the first collection's start to the last one's end.

mod collection;
mod watched;

use std::collections::BTreeMap;

use paradyn_model::batch::CollectionId;
use paradyn_model::tunable::TASK_GRAPH_NODES;
use paradyn_model::{Nanos, Pair};
use paradyn_shm::Want;
use paradyn_taskgraph::shared::{MOST_RING_NODES, Settings};

use self::collection::Collection;
use self::watched::Watched;
use crate::clock;
use crate::context::Context;
use crate::source::{Refused, Source, Trouble, Turn, Value, Wakeups};

const METRIC: &str = "task_graph";
/// How often records are taken, which is sooner than empty tasks can fill a ring.
const TAKE_PERIOD: Nanos = Nanos::from_millis(10);

#[derive(Default)]
pub struct TaskGraphs {
    collections: BTreeMap<CollectionId, Collection>,
    /// The images that live and have begun a graph, by serial.
    watched: BTreeMap<u64, Watched>,
    /// How many graphs have gone by each process's name.
    names: BTreeMap<String, u32>,
    settings: Settings,
    taken_at: Nanos,
    trouble: Option<Trouble>,
}

impl TaskGraphs {
    /// Tells the agents how many nodes to record.
    fn apply_settings(&mut self, cx: &Context) {
        let is_traced = self.collections.values().any(|collection| collection.is_traced);
        self.settings.node_limit = if is_traced { u64::MAX } else { kept_nodes(cx) };
        cx.agents.control().inspect(|control| self.settings.store(&control.graph));
    }

    fn take_records(&mut self, cx: &mut Context) {
        self.taken_at = clock::now();
        for image in cx.agents.images() {
            if !self.watched.contains_key(&image.serial) {
                let new = Watched::new(&image, self.settings.generation, &mut self.names, cx);
                self.watched.extend(new.map(|watched| (image.serial, watched)));
            }
            let Some(watched) = self.watched.get_mut(&image.serial) else { continue };
            if let Some(records) = watched.take_records(cx) {
                for collection in self.collections.values_mut() {
                    collection.take_in_records(watched.process, &records, cx);
                }
            }
        }
    }
}

impl Source for TaskGraphs {
    fn name(&self) -> &'static str {
        "task graph"
    }

    fn metrics(&self) -> Vec<&'static str> {
        vec![METRIC]
    }

    fn start(&mut self, id: CollectionId, pair: &Pair, cx: &mut Context) -> Result<(), Refused> {
        if self.collections.is_empty() {
            self.settings.generation += 1;
            self.apply_settings(cx);
            cx.agents.want(METRIC, Want::GRAPH)?;
        }
        self.collections.insert(id, Collection::new(pair, self.watched.values(), cx));
        Ok(())
    }

    fn trace(&mut self, id: CollectionId, is_traced: bool, cx: &mut Context) {
        self.collections.entry(id).and_modify(|collection| collection.is_traced = is_traced);
        self.apply_settings(cx);
    }

    fn read(&mut self, id: CollectionId, turn: Turn, cx: &mut Context) -> Result<Value, Refused> {
        Ok(self.collections.get_mut(&id).map_or(f64::NAN.into(), |it| it.read(turn, cx)))
    }

    fn stop(&mut self, id: CollectionId, cx: &mut Context) {
        self.collections.remove(&id);
        self.apply_settings(cx);
        if self.collections.is_empty() {
            cx.agents.want(METRIC, Want::NOTHING).ok();
            *self = Self { settings: self.settings, ..Self::default() };
        }
    }

    fn catch_up(&mut self, cx: &mut Context) {
        self.take_records(cx);
        self.watched.retain(|_, watched| {
            watched.update(cx);
            self.collections.values_mut().for_each(|collection| collection.take_in(watched, cx));
            !watched.has_ended()
        });
        self.trouble = cx.agents.trouble(Want::GRAPH, &cx.registry);
    }

    fn wakeups(&self) -> Wakeups<'_> {
        // A ring holds all that a smaller limit lets through.
        let is_recording = self.settings.node_limit > MOST_RING_NODES;
        Wakeups {
            deadline: is_recording.then_some(self.taken_at + TAKE_PERIOD),
            ..Wakeups::default()
        }
    }

    fn wake(&mut self, cx: &mut Context) {
        self.take_records(cx);
    }

    fn tune(&mut self, cx: &mut Context) {
        self.apply_settings(cx);
    }

    fn trouble(&self) -> Option<Trouble> {
        self.trouble.clone()
    }
}

fn kept_nodes(cx: &Context) -> u64 {
    cx.tunables.get(TASK_GRAPH_NODES) as u64
}
