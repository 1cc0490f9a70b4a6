//! The pairs that the consultant follows from the start.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use paradyn_model::Tree::{Calls, Code, Machine, Region, SyncObject};
use paradyn_model::{Focus, Pair, Path, Tree};

/// Under `/Region`: what lies in no region.
pub const OUTSIDE: &str = "[outside]";

/// A pair that can be named in a constant.
#[derive(Clone, Copy, Debug)]
pub struct Signal {
    metric: &'static str,
    by: Option<Tree>,
    within: Option<(Tree, &'static str)>,
}

impl Signal {
    /// `metric` on the whole program.
    pub const fn whole(metric: &'static str) -> Self {
        Self { metric, by: None, within: None }
    }

    const fn by(metric: &'static str, tree: Tree) -> Self {
        Self { by: Some(tree), ..Self::whole(metric) }
    }

    const fn within(self, tree: Tree, name: &'static str) -> Self {
        Self { within: Some((tree, name)), ..self }
    }

    /// The same on another focus.
    pub fn on(self, focus: &Focus) -> Pair {
        Pair::new(self.metric, focus.clone()).by(self.by)
    }
}

impl From<Signal> for Pair {
    fn from(signal: Signal) -> Self {
        let within = |(tree, name)| Focus::WHOLE.with(Path::literal(tree, [name]));
        signal.on(&signal.within.map_or(Focus::WHOLE, within))
    }
}

macro_rules! signals {
    ($($name:ident = $signal:expr;)*) => {
        $(pub const $name: Signal = $signal;)*
        pub const ALL: &[Signal] = &[$($name),*];
    };
}

signals! {
    EXISTS = Signal::by("exec_time", Machine);
    CPU = Signal::by("cpu", Machine);
    SYSTEM = Signal::by("cpu_system", Machine);
    QUEUED = Signal::by("runqueue_wait", Machine);
    WORK = Signal::by("cpu_work", Machine);
    IO = Signal::by("io_wait", Machine);
    SLEEP = Signal::by("sleep_wait", Machine);
    WAIT = Signal::by("sync_wait", Machine);
    CONDITION_WAIT = WAIT.within(SyncObject, "Condition");
    BARRIERS = Signal::by("sync_ops", Machine).within(SyncObject, "Barrier");

    WORK_CODE = Signal::by("cpu_work", Code);
    SERIAL_CODE = WORK_CODE.within(Region, OUTSIDE);
    IO_CODE = Signal::by("io_wait", Code);
    IO_CPU_CODE = Signal::by("cpu_io", Code);
    SLEEP_CODE = Signal::by("sleep_wait", Code);

    WAIT_OBJECT = Signal::by("sync_wait", SyncObject);
    WAIT_OPS = Signal::by("sync_ops", SyncObject);
    WAIT_REGION = Signal::by("sync_wait", Region);
    REGION_TIME = Signal::by("region_time", Region);
    REGION_CALLS = Signal::by("region_calls", Region);
    TASKS = Signal::by("omp_tasks", Region);
    TASK_TIME = Signal::by("omp_task_time", Region);
    CHUNKS = Signal::by("omp_chunks", Region);

    RSS = Signal::whole("rss");
    FAULTS = Signal::whole("page_faults");
    IO_OPS = Signal::whole("io_ops");
    IO_BYTES = Signal::whole("io_bytes");
    RANK_TIME = Signal::by("rank_time", Machine);
    MPI_CALLS = Signal::whole("mpi_calls");
    OBSERVED_COST = Signal::whole("observed_cost");
}

pub const ENERGY: Signal = Signal::whole("energy");
pub const INCLUSIVE: Signal = Signal::by("cpu_inclusive", Code);
pub const CALLS: Signal = Signal::by("cpu", Calls);

/// Kept for the user's sake as far as the budget allows, and read only for a finding.
pub static FOR_USERS: LazyLock<BTreeSet<Pair>> = LazyLock::new(|| {
    let mpi = ["mpi_time", "mpi_calls", "msgs", "msg_bytes_sent", "msg_bytes_recv"];
    let trees = [None, Some(Machine), Some(Region), Some(SyncObject)];
    let mpi = mpi.into_iter().flat_map(|metric| trees.map(|by| Pair::whole(metric).by(by)));
    let all = OTHERS_FOR_USERS.iter().map(|&signal| signal.into()).chain(mpi);
    all.filter(|pair| *pair != MPI_CALLS.into()).collect()
});

const OTHERS_FOR_USERS: &[Signal] = &[
    CALLS,
    INCLUSIVE,
    // Set-up is often over before it could be refined.
    CALLS.within(Region, OUTSIDE),
    // For the efficiencies.
    Signal::by("region_time", Machine),
    Signal::by("worker_time", Machine),
    Signal::by("overhead_time", Machine),
];
