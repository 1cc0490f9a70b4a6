//! Threads keep their CPUs busy while they wait. It takes an energy sensor to tell what that costs.

use paradyn_model::{Pair, Path, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::signal::{CPU, ENERGY, WORK};
use crate::window::Window;
use crate::words::{count, percent};

pub struct EnergySpentWaiting;

impl Hypothesis for EnergySpentWaiting {
    fn name(&self) -> &str {
        "EnergySpentWaiting"
    }

    fn threshold(&self) -> f64 {
        0.2
    }

    fn needs(&self, run: &Window) -> Vec<Pair> {
        // Only a daemon that has joined can say that it has no sensor.
        Vec::from_iter(run.team().map(|_| ENERGY.into()))
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        // No finding about waits covers this tree.
        window.of(ENERGY).map(|_| vec![Path::root(Tree::Calls)])
    }

    fn share(&self, window: &Window, _: &Path) -> Option<f64> {
        let all = window.team()?.all;
        window.share(all.cpu - all.system - all.work)
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let watts = case.cite(ENERGY)?.whole();
        [CPU, WORK].into_iter().for_each(|signal| _ = case.cite(signal));
        let joules = watts * case.share * case.window.seconds();
        Some(Explanation {
            focus: Some(Path::root(Tree::Machine)),
            symptom: format!(
                "Threads spin for {} of their time, while the nodes draw {} W.",
                percent(case.share),
                count(watts)
            ),
            cause: format!("By its share of the time, spinning takes up to {} J.", count(joules)),
            advice: "Remove the waits, or let them sleep: OMP_WAIT_POLICY=passive for OpenMP, \
                     mpi_yield_when_idle for Open MPI."
                .to_owned(),
            ..Explanation::default()
        })
    }
}
