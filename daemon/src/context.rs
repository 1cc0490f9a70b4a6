//! What all sources share.

use paradyn_model::rank::Ranks;
use paradyn_model::{Focus, Nanos, ResourceId, Settings, Tunables};

use crate::accounts::{Accounts, Counter, Meter, MeterId, Split};
use crate::agents::Agents;
use crate::clock;
use crate::job::{self, Job};
use crate::machine::{Machine, Sighting};
use crate::registry::Registry;
use crate::source::Refused;

/// How often the job is looked at when nothing asks for more.
pub(crate) const LOOK_PERIOD: Nanos = Nanos::from_millis(1000);
/// How often to try for a look during which no process is reaped.
const STEADY_TRIES: usize = 8;

/// The job, its resources and its exact totals.
pub struct Context {
    /// The job's processes and threads, as of the last look.
    pub job: Job,
    /// The resources. What a source adds is announced ahead of the readings that mention it.
    pub registry: Registry,
    /// The open meters, as of the last look.
    pub accounts: Accounts,
    /// The agents in the job's processes, as of the last round of `catch_up`.
    pub agents: Agents,
    /// The front end's tunables.
    pub tunables: Tunables,
    /// The front end's settings.
    pub settings: Settings,
    /// Whether a phase or a collection ends with the readings at hand, so that a source must put
    /// nothing off until later ones.
    pub is_at_boundary: bool,
    /// What the sources have cost the job.
    pub costs: Costs,
    machine: Machine,
    looked: Nanos,
    tidied: Nanos,
}

/// Seconds since the daemon started.
#[derive(Default)]
pub struct Costs {
    /// By the number of events and samples.
    pub predicted: f64,
    /// By the samples that fell in the agent.
    pub in_agent: f64,
}

impl Context {
    /// A context for `job`, on the host of that name.
    pub fn new(host: &str, job: Job) -> Self {
        let mut registry = Registry::default();
        let mut machine = Machine::new(host, &mut registry);
        if job.is_of_node() {
            machine.serve_node(&mut registry);
        }
        let (accounts, tunables) = Default::default();
        Self {
            agents: Agents::new((!job.is_standing).then(|| job.agent_folder())),
            job,
            registry,
            accounts,
            tunables,
            settings: Settings::default(),
            is_at_boundary: false,
            costs: Costs::default(),
            machine,
            looked: Nanos::ZERO,
            tidied: Nanos::ZERO,
        }
    }

    /// This host's resource.
    pub fn host(&self) -> ResourceId {
        self.machine.host
    }

    /// When the job was last looked at, on [`clock::now`].
    pub fn looked(&self) -> Nanos {
        self.looked
    }

    /// The thread resource of any task of the job, even one that ended before a look could find it.
    ///
    /// `comm` is the kernel's name for the process, if the caller knows it. It names a process that
    /// no look has found, and renames one after an exec that none saw. Ask when a task's first record
    /// comes, and threads are numbered in order of creation.
    pub fn thread_resource(&mut self, pid: u32, tid: u32, comm: Option<&str>) -> ResourceId {
        let is_current = |(name, is_unsure): (_, bool)| {
            !is_unsure || comm.is_none_or(|comm| job::name::fits(comm, name))
        };
        if !self.machine.known(pid).is_some_and(is_current) {
            let name = job::name::of_glimpsed(pid, comm);
            self.machine.process(pid, &name, Sighting::Glimpsed, &mut self.registry);
        }
        self.machine.thread(pid, tid, Sighting::Glimpsed, &mut self.registry)
    }

    /// Process `pid`, which has a resource, says that it is `rank` of `size`. Unless it is known as
    /// a rank already, it gets a new resource. Returns the one that it has now.
    pub fn confirm_rank(&mut self, pid: u32, rank: u32, size: u32) -> ResourceId {
        self.machine.confirm_rank(pid, rank, size, &mut self.registry);
        let first = self.thread_resource(pid, pid, None);
        self.registry[first].parent.unwrap_or(first)
    }

    /// The job's ranks on this node, if it has a launcher.
    pub fn ranks(&self) -> Option<&Ranks> {
        self.machine.ranks.as_ref()
    }

    /// Starts an exact running total of `counter` for what `focus` takes of `/Machine`; its other
    /// paths are passed over. Read and close it through [`Self::accounts`].
    pub fn open_meter(
        &mut self,
        counter: Counter,
        focus: &Focus,
        split: Split,
    ) -> Result<MeterId, Refused> {
        job::check_kernel_keeps(counter, Meter::depth_for(focus, split))?;
        let meter = Meter::new(counter, focus, split, self.job.is_held());
        if self.accounts.prepare_for(&meter) {
            self.look_steadily();
        }
        self.accounts.open(meter, &self.registry)
    }

    /// Finds the job's tasks, and brings the meters up to date.
    pub(crate) fn look(&mut self) {
        self.looked = clock::now();
        let wants = self.accounts.wants();
        let sweep = self.job.sweep(self.looked, wants, &mut self.machine, &mut self.registry);
        self.accounts.enter(&sweep, self.job.is_held(), self.machine.host, &mut self.registry);
        if self.looked >= self.tidied + LOOK_PERIOD {
            self.tidied = self.looked;
            self.machine.tidy(self.looked, job::task_exists, &mut self.registry);
        }
    }

    /// A look to count from. One that races with a reaping misses the reaped process's figures,
    /// which would then turn up as if they were new.
    pub(crate) fn look_steadily(&mut self) {
        self.look();
        for _ in 0..STEADY_TRIES {
            self.look();
            if self.job.was_steady() {
                break;
            }
        }
    }
}
