//! The processor mostly waits for memory. It takes hardware counters to tell.

use paradyn_model::{Pair, Path, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::signal::{Signal, WORK_CODE};
use crate::window::Window;
use crate::words::in_code;

const INSTRUCTIONS: Signal = Signal::whole("PAPI_TOT_INS");
const CYCLES: Signal = Signal::whole("PAPI_TOT_CYC");
const MISSES: Signal = Signal::whole("PAPI_L3_TCM");
/// Loading PAPI takes a daemon some time, which only a run of this many seconds makes up for.
const WORTH_ASKING: f64 = 10.0;
/// It is memory-bound with fewer instructions a cycle, and more misses an instruction.
const FEW_A_CYCLE: f64 = 0.8;
const MANY_MISSES: f64 = 0.005;

pub struct MemoryBound;

/// Instructions a cycle, and misses an instruction.
fn ratios(window: &Window) -> Option<(f64, f64)> {
    let instructions = window.rate(INSTRUCTIONS).filter(|&rate| rate > 0.0)?;
    Some((instructions / window.rate(CYCLES)?, window.rate(MISSES)? / instructions))
}

impl Hypothesis for MemoryBound {
    fn name(&self) -> &str {
        "MemoryBound"
    }

    fn threshold(&self) -> f64 {
        0.3
    }

    fn needs(&self, run: &Window) -> Vec<Pair> {
        let computes = run.team().is_some_and(|team| team.all.work > self.threshold() * team.width);
        let counters = [INSTRUCTIONS, CYCLES, MISSES].map(Pair::from).into_iter();
        counters.filter(|_| computes && run.seconds() >= WORTH_ASKING).collect()
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        ratios(window).map(|_| vec![Path::root(Tree::Code)])
    }

    fn share(&self, window: &Window, _: &Path) -> Option<f64> {
        let (a_cycle, misses) = ratios(window)?;
        let is_bound = a_cycle < FEW_A_CYCLE && misses > MANY_MISSES;
        window.share(if is_bound { window.team()?.all.work } else { 0.0 })
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let (a_cycle, misses) = ratios(&case.window)?;
        [INSTRUCTIONS, CYCLES, MISSES].into_iter().for_each(|signal| _ = case.cite(signal));
        let code = case.hottest(WORK_CODE);
        Some(Explanation {
            symptom: format!(
                "Only {a_cycle:.2} instructions finish in a cycle, and {:.0} in 1,000 miss the \
                 last cache.",
                misses * 1e3
            ),
            cause: format!("Most of the time is spent {}.", in_code(code.as_ref())),
            advice: "Walk arrays in the order in which they are stored, block the loops for the \
                     cache, or use smaller types. More threads will not help."
                .to_owned(),
            ..Explanation::at(code)
        })
    }
}
