//! A thread on which the program depends is blocked in I/O.

use paradyn_model::{Path, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::signal::{IO, IO_CODE};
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
        let team = window.of(IO).and(window.team())?;
        // I/O behind a thread that works all the time holds nothing up.
        Some(team.most(|usage| usage.io).min(1.0 - team.most(|usage| usage.work)))
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        (!case.has_found("TooManySmallIOOps")).then(|| case.cite(IO))?;
        let (code, team) = (case.hottest(IO_CODE), case.window.team()?);
        // The kernel's work on the data goes with the waiting.
        let with_kernel = team.most(|usage| usage.io + usage.system);
        Some(Explanation {
            symptom: format!(
                "The program is blocked in I/O for {} of the time.",
                percent(case.share)
            ),
            cause: format!("It waits {}.", in_code(code.as_ref())),
            advice: "Sync and flush less often, move less data, or do the I/O in a thread of its \
                     own while the others compute."
                .to_owned(),
            saving: Some(with_kernel.min(1.0 - team.most(|usage| usage.work))),
            ..Explanation::at(code)
        })
    }
}
