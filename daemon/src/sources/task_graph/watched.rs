//! The graph of one process image.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;

use paradyn_model::task_graph::{Records, Summary};
use paradyn_model::{Nanos, ResourceId};
use paradyn_shm::clock::Calibration;
use paradyn_shm::{Area, Id, Segment};
use paradyn_taskgraph::reader::{Process, Reader, Taken};
use paradyn_taskgraph::shared::Room;

use crate::agents::Image;
use crate::context::Context;
use crate::registry::UNKNOWN;

pub(super) struct Watched {
    image: Rc<Image>,
    generation: u64,
    pub(super) process: ResourceId,
    /// As of the last update.
    pub(super) summary: Summary,
    taken: Taken,
}

impl Watched {
    /// `None` until the image has begun the graph of `generation`. `names` counts the graphs of
    /// each process: one that execs itself keeps its resource, but its nodes are numbered afresh.
    pub(super) fn new(
        image: &Rc<Image>,
        generation: u64,
        names: &mut BTreeMap<String, u32>,
        cx: &mut Context,
    ) -> Option<Self> {
        with_reader(image, generation, |_| ())?;
        let process = image.process(cx);
        let path = cx.registry.path(process).to_string();
        let name = match *names.entry(path.clone()).and_modify(|count| *count += 1).or_insert(1) {
            1 => path,
            count => format!("{path} #{count}"),
        };
        let summary = Summary { process: name, generation, ..Summary::default() };
        Some(Self { image: image.clone(), generation, process, summary, taken: Taken::default() })
    }

    pub(super) fn has_ended(&self) -> bool {
        self.image.has_ended()
    }

    pub(super) fn update(&mut self, cx: &mut Context) {
        let Self { image, generation, .. } = self;
        let mut names = Names::new(image, &self.summary.process, cx);
        let read = |reader: Reader| reader.summary(&mut names, Some(image.now()));
        if let Some(summary) = with_reader(image, *generation, read) {
            let dropped_nodes = summary.dropped_nodes.saturating_add(self.taken.missed());
            self.summary = Summary { dropped_nodes, ..summary };
        }
    }

    /// The records that are new, if any are.
    pub(super) fn take_records(&mut self, cx: &mut Context) -> Option<Records> {
        let mut names = Names::new(&self.image, &self.summary.process, cx);
        let take = |reader: Reader| reader.take_records(&mut self.taken, &mut names);
        with_reader(&self.image, self.generation, take)
            .filter(|records| !records.nodes.is_empty() || !records.edges.is_empty())
    }
}

fn with_reader<T>(image: &Image, generation: u64, read: impl FnOnce(Reader) -> T) -> Option<T> {
    let segment = image.segment()?;
    let root = segment.header().area::<AtomicU64>(Area::Graph)?;
    Reader::new(&ReadOnly(segment), root.get(), generation).map(read)
}

struct ReadOnly<'a>(Segment<'a>);

impl Room for ReadOnly<'_> {
    fn reserve(&self, _: usize) -> Option<u32> {
        None
    }

    fn piece(&self, number: u32, words: usize) -> Option<&[AtomicU64]> {
        self.0.array(Id::new(number)?, words)
    }
}

/// Gives the numbers of one image their meaning.
struct Names<'a> {
    image: &'a Image,
    process: &'a str,
    calibration: Calibration,
    cx: &'a mut Context,
}

impl<'a> Names<'a> {
    fn new(image: &'a Image, process: &'a str, cx: &'a mut Context) -> Self {
        Self { image, process, calibration: image.control().calibration(), cx }
    }
}

impl Process for Names<'_> {
    fn name(&self) -> String {
        self.process.to_owned()
    }

    fn site_name(&mut self, site: u32) -> String {
        match Id::new(site).map(|node| self.image.construct(node, self.cx)) {
            Some(construct) => self.cx.registry.path(construct.place).to_string(),
            None => format!("/Region/OpenMP/{UNKNOWN}"),
        }
    }

    fn duration(&self, ticks: u64) -> Nanos {
        Nanos(self.calibration.nanos(ticks).round() as u64)
    }

    fn metrics(&self, counts: &[(u64, u64)]) -> Vec<(u32, &str, f64)> {
        self.cx.agents.counters.evaluate(counts).collect()
    }

    fn instant(&self, ticks: u64) -> Nanos {
        Nanos(self.calibration.time_of(ticks))
    }
}
