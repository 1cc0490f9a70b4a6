//! Data is moved in so many small calls that the calls cost more than the data, cached or not.

use paradyn_model::{Path, Tree};

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::signal::{IO_BYTES, IO_CODE, IO_CPU_CODE, IO_OPS, SYSTEM};
use crate::window::Window;
use crate::words::{bytes, count, in_code, percent};

/// Calls that move fewer bytes on average are small.
const SMALL: f64 = 4096.0;
/// The most seconds that a call costs as such. One that takes longer waits for something.
const A_CALL: f64 = 20e-6;
/// The most seconds of a call that lie outside the kernel.
const IN_LIBRARY: f64 = 0.2e-6;

pub struct TooManySmallIoOps;

impl Hypothesis for TooManySmallIoOps {
    fn name(&self) -> &str {
        "TooManySmallIOOps"
    }

    fn threshold(&self) -> f64 {
        0.1
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        window.of(IO_OPS).map(|_| vec![Path::root(Tree::Code)])
    }

    fn share(&self, window: &Window, _: &Path) -> Option<f64> {
        let (team, calls) = (window.team()?, window.rate(IO_OPS)?);
        if window.rate(IO_BYTES)? >= SMALL * calls {
            return Some(0.0);
        }
        let library = window.rate(IO_CPU_CODE).unwrap_or(0.0).min(calls * IN_LIBRARY);
        let (most, all) = (team.most(|u| u.system + u.io), team.all.system + team.all.io);
        // The busiest thread has as large a part of the calls as of the time in the kernel.
        let part = if all > 0.0 { most / all } else { 0.0 };
        Some((most + library * part).min(calls * A_CALL * part).min(1.0))
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let (calls, moved) = (case.cite(IO_OPS)?.whole(), case.cite(IO_BYTES)?.whole());
        case.cite(SYSTEM);
        let all = case.window.team()?.all;
        let code = case.hottest(if all.io > all.system { IO_CODE } else { IO_CPU_CODE });
        Some(Explanation {
            symptom: format!(
                "{} reads and writes a second, of {} each, take {} of the time.",
                count(calls),
                bytes(moved / calls),
                percent(case.share)
            ),
            cause: format!("They are made {}.", in_code(code.as_ref())),
            advice: "Gather the data in a buffer of 64 KiB or more, and do not flush after each \
                     item (fflush, std::endl, flush)."
                .to_owned(),
            saving: Some(case.share),
            ..Explanation::at(code)
        })
    }
}
