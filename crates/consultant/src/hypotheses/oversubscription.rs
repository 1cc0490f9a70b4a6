//! Threads are ready to run and have no CPU.

use paradyn_model::{Pair, Path, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::signal::QUEUED;
use crate::window::Window;
use crate::words::{count, percent};

/// A thread that waits for one without a CPU is a victim, up to this multiple of the queueing.
const VICTIMS: f64 = 2.0;
/// What is not the job's own number of threads must last this many seconds, or most of the run.
const LASTING: f64 = 5.0;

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
        let (all, hosts, run) = (team.all, team.groups(1), case.window.run());
        let (idle, busy) = (idle?.whole(), busy?.whole());
        let (cpus, wanted) = ((idle + busy).round().max(1.0), all.cpu + all.queued);
        let [threads, used] = [team.width, all.cpu].map(|it| count(it.round().max(1.0)));
        let usable = (team.width - all.io - all.sleep).min(cpus).max(1.0);
        let (mut saving, mut covers) =
            (1.0 - all.work / usable, vec![Tree::SyncObject, Tree::Region]);
        let lasts = case.window.seconds() >= LASTING.min(0.6 * run.seconds());
        // Too many threads that sleep when they wait leave some of a CPU idle too.
        let are_too_many = team.width.round() > cpus;
        let is_bound = idle > if are_too_many { 0.9 } else { 0.5 };
        let (cause, advice) = if is_bound && lasts {
            (
                format!(
                    "{threads} threads are bound to {used} of {cpus} CPUs, and the rest are idle."
                ),
                "Give each its own core: check taskset, OMP_PLACES, OMP_PROC_BIND, mpirun's \
                 --bind-to and --map-by, or srun's --cpus-per-task."
                    .to_owned(),
            )
        } else if are_too_many && (wanted > cpus * 1.1 || (idle > 0.2 && lasts)) {
            (
                format!("{threads} threads share {cpus} CPUs."),
                format!("Run {cpus} threads in all: set OMP_NUM_THREADS, or the number of ranks."),
            )
        } else if busy - all.cpu > 0.5 && lasts {
            // The waits that this causes are taken off the others' shares.
            let induced = case.window.induced_wait()?.min(all.wait);
            (saving, covers) = (saving.min(case.window.share(all.queued + induced)?), Vec::new());
            (
                format!("Other processes use {} of the {cpus} CPUs.", count(busy - all.cpu)),
                "Run the job on nodes or cores of its own.".to_owned(),
            )
        } else {
            // The scheduler, or another process, has had a bad moment.
            return None;
        };
        covers.retain(|_| all.wait <= VICTIMS * all.queued);
        Some(Explanation {
            focus: hosts.first().filter(|_| hosts.len() == 1).cloned(),
            symptom: format!("Threads wait for a CPU for {} of their time.", percent(case.share)),
            cause,
            advice,
            saving: Some(saving),
            covers: covers.into_iter().map(Path::root).collect(),
            ..Explanation::default()
        })
    }
}
