//! Which processes of the job could not be observed.

use std::fs;

use paradyn_model::ResourceId;
use paradyn_shm::LIBRARY;
use paradyn_symbols::{Mapping, has_string};
use rustc_hash::FxHashMap;

use super::gap::{Cause, Gap};
use crate::job::Job;
use crate::registry::Registry;

/// The most gaps of ended processes that are remembered.
const MAX_CLOSED: usize = 10_000;
/// How libgomp begins its errors.
const LIBGOMP_MESSAGE: &str = "\nlibgomp: ";
/// What MPICH and Open MPI call their initialisation, in their errors.
const MPI_MESSAGES: [&str; 2] = ["MPII_Init_thread", "ompi_mpi_init: ompi_rte_init failed"];

#[derive(Default)]
pub(super) struct Gaps {
    /// For each living process whose mappings have told, whether it has the agent.
    inspected: FxHashMap<ResourceId, Result<(), Cause>>,
    /// Sorted.
    open: Vec<Gap>,
    closed: Vec<Gap>,
}

impl Gaps {
    /// Those that the last look found.
    pub fn open(&self) -> &[Gap] {
        &self.open
    }

    /// Those of processes that have ended, oldest first.
    pub fn closed(&self) -> &[Gap] {
        &self.closed
    }

    pub fn all(&self) -> impl Iterator<Item = &Gap> {
        self.open.iter().chain(&self.closed)
    }

    pub fn add(&mut self, gap: Gap) {
        if let Err(at) = self.open.binary_search(&gap) {
            self.open.insert(at, gap);
        }
    }

    /// Replaces the open ones with `found`, and with the processes of `job` that have no agent.
    pub fn renew(&mut self, found: Vec<Gap>, job: Option<&Job>, registry: &Registry) {
        let before = std::mem::take(&mut self.open);
        found.into_iter().for_each(|gap| self.add(gap));
        let mut known = std::mem::take(&mut self.inspected);
        let processes = job.iter().flat_map(|job| job.processes().map(move |p| (job, p)));
        for (job, process) in processes.filter(|(_, p)| !registry.is_aside(p.resource)) {
            let verdict = known.remove(&process.resource).or_else(|| match job.is_before_exec() {
                true => job.is_static().then_some(Err(Cause::Static)),
                false => inspect(process.threads().next()?.tid),
            });
            self.inspected.extend(verdict.map(|verdict| (process.resource, verdict)));
            if let Some(Err(cause)) = verdict {
                self.add(Gap { process: process.resource, cause });
            }
        }
        let closed = before.into_iter().filter(|gap| self.open.binary_search(gap).is_err());
        let room = MAX_CLOSED - self.closed.len();
        self.closed.extend(closed.take(room));
    }
}

/// Whether the process of thread `tid` has the agent. `None` while it is being loaded, or ending.
fn inspect(tid: u32) -> Option<Result<(), Cause>> {
    let mappings = match Mapping::of_process(tid) {
        Ok(mappings) => mappings,
        // A set-user-id program is hidden from us, and ignores the agent too.
        Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
            return Some(Err(Cause::NotLoaded));
        }
        Err(_) => return None,
    };
    let has = |start: &str| {
        let mut names = mappings.iter().filter_map(|mapping| mapping.name.file_name()?.to_str());
        names.any(|name| name.starts_with(start))
    };
    if has(LIBRARY) {
        let program = format!("/proc/{tid}/exe");
        return Some(match is_told_the_folder(tid)? {
            false => Err(Cause::NotLoaded),
            true if has_string(program.as_ref(), LIBGOMP_MESSAGE) => Err(Cause::StaticRuntime),
            true if MPI_MESSAGES.iter().any(|text| has_string(program.as_ref(), text)) => {
                Err(Cause::StaticMpi)
            }
            true => Ok(()),
        });
    }
    // The loader maps what is preloaded before the C library, and the kernel maps the loader
    // before the vDSO.
    if has("libc.") || has("libc-") {
        return Some(Err(Cause::NotLoaded));
    }
    (has("[vdso]") && !has("ld-") && !has("ld.")).then_some(Err(Cause::Static))
}

/// A program that sets its title overwrites its environment, and is given the benefit of the doubt.
fn is_told_the_folder(tid: u32) -> Option<bool> {
    let environment = fs::read(format!("/proc/{tid}/environ")).ok()?;
    let has = |name: &str| {
        let mut settings = environment.split(|&byte| byte == 0);
        settings.any(|s| s.strip_prefix(name.as_bytes()).is_some_and(|s| s.starts_with(b"=")))
    };
    Some(has(paradyn_shm::FOLDER_VARIABLE) || !has("LD_PRELOAD"))
}
