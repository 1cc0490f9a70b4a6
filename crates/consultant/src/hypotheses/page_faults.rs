//! The same memory is given back to the kernel and faulted in again, over and over.

use paradyn_model::{Pair, Path, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::signal::{FAULTS, RSS, SYSTEM};
use crate::waits::KERNEL_CALL;
use crate::window::Window;
use crate::words::{bytes, count, in_code, percent};

/// The smallest page, in bytes.
const PAGE: f64 = 4096.0;
/// Each page must be touched once. It takes this many times the memory to be more than that.
const OVER_AND_OVER: f64 = 3.0;

pub struct ExcessivePageFaults;

/// Where in the code memory is first touched.
pub fn by_code() -> Pair {
    Pair::from(FAULTS).by(Tree::Code)
}

/// The bytes that the run has faulted in, and the most that it has held.
fn faulted_and_held(run: &Window) -> Option<(f64, f64)> {
    let held = run.epochs().filter_map(|epoch| epoch.rate(RSS)).reduce(f64::max)?;
    Some((run.rate(FAULTS)? * run.seconds() * PAGE, held))
}

impl Hypothesis for ExcessivePageFaults {
    fn name(&self) -> &str {
        "ExcessivePageFaults"
    }

    fn threshold(&self) -> f64 {
        0.1
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        let (faulted, held) = faulted_and_held(&window.run())?;
        Some(Vec::from_iter((faulted > OVER_AND_OVER * held).then(|| Path::root(Tree::Code))))
    }

    fn share(&self, window: &Window, _: &Path) -> Option<f64> {
        let team = window.team()?;
        Some(
            team.most(|usage| usage.system)
                .min(window.rate(FAULTS)? * KERNEL_CALL / team.processes),
        )
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let (faulted, held) = faulted_and_held(&case.window.run())?;
        let (faults, _) = (case.cite(FAULTS)?.whole(), case.cite(SYSTEM));
        let code = case.hottest(by_code());
        Some(Explanation {
            symptom: format!(
                "{} page faults a second keep the kernel busy for {} of the time. The program has \
                 faulted in {}, and holds at most {}.",
                count(faults),
                percent(case.share),
                bytes(faulted),
                bytes(held)
            ),
            cause: format!(
                "Memory is returned to the system and taken again; it is touched {}.",
                in_code(code.as_ref())
            ),
            advice: "Allocate such buffers once and reuse them. With glibc's malloc, try \
                     MALLOC_TRIM_THRESHOLD_=4294967296 MALLOC_MMAP_MAX_=0 first."
                .to_owned(),
            saving: Some(case.share),
            ..Explanation::at(code)
        })
    }
}
