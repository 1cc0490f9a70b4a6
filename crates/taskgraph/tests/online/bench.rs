//! A graph on ordinary memory, with a clock that ticks once a nanosecond.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use paradyn_model::Nanos;
use paradyn_model::task_graph::{Records, Summary};
use paradyn_taskgraph::online::{Access, Graph, Heap, Start, Token, Tracker, Worker};
use paradyn_taskgraph::reader::{Process, Reader, Taken};
use paradyn_taskgraph::shared::{Room, Settings, Shared};

pub const ROOM_WORDS: usize = 3 << 20;
const NODE_LIMIT: u64 = 100_000;

/// Zeroed words, of which the system provides only the pages that are touched.
#[allow(unsafe_code)]
fn memory(words: usize) -> Box<[AtomicU64]> {
    // SAFETY: all zeros is a valid `AtomicU64`.
    unsafe { Box::new_zeroed_slice(words).assume_init() }
}

/// Shared memory whose pieces are numbered by their first cache line. The graph's is the first.
struct Lines {
    words: Box<[AtomicU64]>,
    used: AtomicUsize,
}

impl Room for Lines {
    fn reserve(&self, words: usize) -> Option<u32> {
        let number = self.used.fetch_add(words.div_ceil(8), Relaxed) as u32 + 1;
        self.piece(number, words).map(|_| number)
    }

    fn piece(&self, number: u32, words: usize) -> Option<&[AtomicU64]> {
        let first = self.words.as_ptr().align_offset(64) + 8 * (number as usize).checked_sub(1)?;
        self.words.get(first..)?.get(..words)
    }
}

/// Runs `test` on an empty graph with a heap of `bytes`, which records its nodes.
pub fn with_graph<T>(bytes: usize, test: impl FnOnce(Graph) -> T) -> T {
    let (private, room) = (memory(bytes / 8), Lines { words: memory(ROOM_WORDS), used: 0.into() });
    let shared = Shared::view(&room, Shared::reserve(&room).unwrap()).unwrap();
    let settings = Settings { generation: 1, node_limit: NODE_LIMIT };
    let graph = Graph { heap: &Heap::new(&private), shared, room: &room, settings };
    graph.arm();
    test(graph)
}

pub fn limited(graph: Graph, node_limit: u64) -> Graph {
    Graph { settings: Settings { node_limit, ..graph.settings }, ..graph }
}

pub fn restarted(graph: Graph) -> Graph {
    let generation = graph.settings.generation + 1;
    Graph { settings: Settings { generation, ..graph.settings }, ..graph }
}

pub fn reader(graph: Graph) -> Option<Reader> {
    Reader::new(graph.room, 1, graph.settings.generation)
}

pub struct Names;

impl Process for Names {
    fn name(&self) -> String {
        "process".to_owned()
    }

    fn site_name(&mut self, site: u32) -> String {
        site.to_string()
    }

    fn duration(&self, ticks: u64) -> Nanos {
        Nanos(ticks)
    }

    fn instant(&self, ticks: u64) -> Nanos {
        Nanos(ticks)
    }
}

pub fn summary(graph: Graph) -> Summary {
    reader(graph).unwrap().summary(&mut Names, None)
}

pub fn records(graph: Graph) -> Records {
    reader(graph).unwrap().take_records(&mut Taken::default(), &mut Names)
}

/// A thread with a clock of its own.
pub struct Thread<'a> {
    pub graph: Graph<'a>,
    pub now: u64,
    number: usize,
    worker: Worker<'a>,
}

impl<'a> Thread<'a> {
    pub fn new(graph: Graph<'a>, number: usize) -> Self {
        Self { graph, now: 1, number, worker: Worker::default() }
    }

    pub fn tell<T>(&mut self, event: impl FnOnce(&mut Tracker) -> Option<T>) -> Option<T> {
        event(&mut self.graph.tracker(&mut self.worker, self.number, self.now)?)
    }

    /// Opens an outermost region at site 0, and begins to work in it.
    pub fn open(&mut self) -> Token {
        self.graph.arm();
        let region = self.tell(|t| t.begin_outermost_region(0)).unwrap_or_default();
        self.tell(|t| t.begin_implicit_task(region, 0));
        region
    }

    pub fn close(&mut self, region: Token) {
        self.tell(|t| t.end_region(region));
    }

    pub fn create(&mut self, site: u32, dependences: &[(u64, Access)]) -> Token {
        let task = self.tell(|t| t.create_task(site, Start::Deferred)).unwrap_or_default();
        for &(address, access) in dependences {
            self.tell(|t| t.depend(task, address, access));
        }
        task
    }

    pub fn run(&mut self, task: Token, ticks: u64) {
        self.tell(|t| t.switch(Token::NONE, task));
        self.now += ticks;
        self.tell(|t| t.finish(task, Token::NONE));
    }

    /// Creates a task and runs it at once.
    pub fn task(&mut self, site: u32, dependences: &[(u64, Access)], ticks: u64) {
        let task = self.create(site, dependences);
        self.run(task, ticks);
    }
}
