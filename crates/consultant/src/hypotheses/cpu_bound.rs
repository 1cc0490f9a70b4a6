//! One function takes much of the time, from whichever callers.

use paradyn_model::{Path, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::signal::WORK_CODE;
use crate::window::Window;
use crate::words::percent;

pub struct CpuBound;

impl Hypothesis for CpuBound {
    fn name(&self) -> &str {
        "CPUBound"
    }

    fn threshold(&self) -> f64 {
        0.2
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        let Some(work) = window.of(WORK_CODE) else { return Some(vec![Path::root(Tree::Code)]) };
        Some(work.rows(2).into_iter().map(|(function, _)| function.clone()).collect())
    }

    fn share(&self, window: &Window, function: &Path) -> Option<f64> {
        match function.depth() {
            0 => window.share(window.team()?.all.work),
            _ => window.share(window.of(WORK_CODE)?.row(function)),
        }
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let share = percent(case.share);
        let Some(code) = case.function(case.suspect) else {
            return Some(Explanation {
                symptom: format!("Threads compute for {share} of their time."),
                cause: "The function is not known, since stacks could not be sampled.".to_owned(),
                advice: "`paradyn-fe doctor` says how to allow that.".to_owned(),
                ..Explanation::default()
            });
        };
        let lines = if code.line.is_some() { "" } else { " Build with -g to see its lines." };
        Some(Explanation {
            symptom: format!("Threads spend {share} of their time computing in one function."),
            cause: format!("It is {code}."),
            advice: format!(
                "Making it twice as fast would save {} of that period: check its algorithm, the \
                 optimisation flags, and whether its loops are vectorised.{lines}",
                percent(case.share / 2.0)
            ),
            source: code.line,
            function: Some(code.function),
            ..Explanation::default()
        })
    }
}
