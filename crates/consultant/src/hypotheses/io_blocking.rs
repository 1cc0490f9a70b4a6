//! A thread on which the program depends is blocked in I/O.

use paradyn_model::{Path, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::signal::{IO, IO_CODE, IO_CPU_CODE};
use crate::window::Window;
use crate::words::{in_code, percent};

pub struct ExcessiveIoBlockingTime;

impl Hypothesis for ExcessiveIoBlockingTime {
    fn name(&self) -> &str {
        "ExcessiveIOBlockingTime"
    }

    fn threshold(&self) -> f64 {
        0.15
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        window.of(IO).map(|_| vec![Path::root(Tree::Code)])
    }

    fn share(&self, window: &Window, _: &Path) -> Option<f64> {
        Some(window.of(IO).and(window.team())?.stalled(|usage| usage.io) * window.past_set_up()?)
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        (!case.has_found("TooManySmallIOOps")).then(|| case.cite(IO))?;
        let code = case.hottest(IO_CODE).or_else(|| case.hottest(IO_CPU_CODE));
        // The kernel's work on the data goes with the waiting.
        let saving = case.window.team()?.stalled(|usage| usage.io + usage.system);
        Some(Explanation {
            symptom: format!(
                "The program is blocked in I/O for {} of the time.",
                percent(case.share)
            ),
            cause: format!("It waits {}.", in_code(code.as_ref())),
            advice:
                "Move less data and sync less often, speed up the other end if it is a pipe, or do \
                     the I/O in a thread of its own while the others compute."
                    .to_owned(),
            saving: Some(saving),
            ..Explanation::at(code)
        })
    }
}
