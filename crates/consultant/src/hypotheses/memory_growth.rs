//! Resident memory keeps growing. The share is that of the time in which it does.

use paradyn_model::{Path, Tree};

use super::page_faults;
use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::signal::RSS;
use crate::window::Window;
use crate::words::{bytes, in_code};

/// Slower growth, in bytes a second, is none.
const LEAST_RATE: f64 = 64e3;
/// It must have grown by this many bytes, and by this part of what it has.
const LEAST_GROWTH: f64 = 16e6;
const LEAST_PART: f64 = 0.2;
/// Setting up takes memory too. Growth must have lasted this part of the run, and this many seconds.
const LASTING: f64 = 0.35;
const LEAST_SECONDS: f64 = 0.6;
/// It has stopped if this part of the run has passed since.
const STOPPED: f64 = 0.2;

pub struct MemoryGrowth;

impl Hypothesis for MemoryGrowth {
    fn name(&self) -> &str {
        "MemoryGrowth"
    }

    fn threshold(&self) -> f64 {
        0.4
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        window.of(RSS).map(|_| vec![Path::root(Tree::Code)])
    }

    fn share(&self, window: &Window, _: &Path) -> Option<f64> {
        let before = window.between(window.from.checked_sub(1)?, window.from).rate(RSS)?;
        Some(f64::from(window.rate(RSS)? - before > LEAST_RATE * window.seconds()))
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let (window, run) = (case.window.clone(), case.window.run());
        let levels = Vec::from_iter(window.epochs().filter_map(|epoch| epoch.rate(RSS)));
        let (first, last) = (*levels.first()?, *levels.last()?);
        // What is set up at once and then creeps has its growth in the first half.
        let later = window
            .epochs()
            .find(|e| e.between(window.from, e.to).seconds() > window.seconds() / 2.0);
        let is_steady = last - later?.rate(RSS)? >= LEAST_PART * (last - first);
        let is_large = last - first >= LEAST_GROWTH.max(LEAST_PART * last);
        let lasts = window.seconds() >= LEAST_SECONDS.max(LASTING * run.seconds());
        let goes_on = run.between(window.to, run.to).seconds() <= STOPPED * run.seconds();
        (is_steady && is_large && lasts && goes_on).then(|| case.cite(RSS))?;

        let (rate, code) =
            ((last - first) / window.seconds(), case.hottest(page_faults::by_code()));
        Some(Explanation {
            symptom: format!(
                "Resident memory grows by {} a second, from {} to {}: {} more in an hour.",
                bytes(rate),
                bytes(first),
                bytes(last),
                bytes(rate * 3600.0)
            ),
            cause: format!("The new memory is first touched {}.", in_code(code.as_ref())),
            advice: "Free what each step allocates there, or bound what it keeps.".to_owned(),
            ..Explanation::at(code)
        })
    }
}
