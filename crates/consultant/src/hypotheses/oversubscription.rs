//! Threads are ready to run and have no CPU.

use paradyn_model::{Pair, Path, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::signal::QUEUED;
use crate::window::Window;
use crate::words::{count, percent};

/// A thread that waits for one without a CPU is a victim, up to this multiple of the queueing.
const VICTIMS: f64 = 2.0;

pub struct Oversubscription;

impl Hypothesis for Oversubscription {
    fn name(&self) -> &str {
        "Oversubscription"
    }

    fn threshold(&self) -> f64 {
        0.2
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        window.of(QUEUED).map(|_| vec![Path::root(Tree::Machine)])
    }

    fn share(&self, window: &Window, _: &Path) -> Option<f64> {
        window.share(window.team()?.all.queued)
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let team = case.cite(QUEUED).and(case.window.team())?.clone();
        let [idle, busy] = ["node_idle", "node_busy"].map(|name| case.refine(Pair::whole(name)));
        let (all, hosts) = (team.all, team.groups(1));
        let node = idle.zip(busy).map(|(idle, busy)| (idle.whole(), busy.whole()));
        let cpus = node.map_or(all.cpu, |(idle, busy)| idle + busy).round().max(1.0);
        let (threads, used) = (count(team.width.round()), count(all.cpu.round().max(1.0)));
        let spare = 0.4 * all.queued.min(cpus - all.cpu).max(0.5);
        let (cause, advice) = match node {
            Some((idle, _)) if idle > spare => (
                format!(
                    "{threads} threads are bound to {used} of {} CPUs, and the rest are idle.",
                    count(cpus)
                ),
                "Give each its own core: check taskset, OMP_PLACES, OMP_PROC_BIND, mpirun's \
                 --bind-to and --map-by, or srun's --cpus-per-task."
                    .to_owned(),
            ),
            Some((_, busy)) if busy - all.cpu > spare => (
                format!(
                    "Other processes use {} of the {} CPUs.",
                    count(busy - all.cpu),
                    count(cpus)
                ),
                "Run the job on nodes or cores of its own.".to_owned(),
            ),
            _ => (
                format!("{threads} threads share {used} CPUs."),
                format!("Run {used} threads in all: set OMP_NUM_THREADS, or the number of ranks."),
            ),
        };
        let usable = (team.width - all.io - all.sleep).min(cpus).max(1.0);
        let covers = [Tree::SyncObject, Tree::Region].map(Path::root).into_iter();
        Some(Explanation {
            focus: hosts.first().filter(|_| hosts.len() == 1).cloned(),
            symptom: format!("Threads wait for a CPU for {} of their time.", percent(case.share)),
            cause,
            advice,
            saving: Some(1.0 - all.work / usable),
            covers: covers.filter(|_| all.wait <= VICTIMS * all.queued).collect(),
            ..Explanation::default()
        })
    }
}
