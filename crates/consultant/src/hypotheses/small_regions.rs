//! Parallel regions are so short that opening and closing them costs more than they give.

use paradyn_model::Path;

use crate::hypothesis::{Case, Explanation, Hypothesis};
use crate::place::Site;
use crate::signal::{REGION_CALLS, REGION_TIME, WORK};
use crate::waits::{Kind, openmp};
use crate::window::Window;
use crate::words::{count, percent, time};

/// Regions that last fewer seconds on average are small.
const SMALL: f64 = 50e-6;
/// The time between two small regions goes with them, up to this multiple of their own.
const WITH_GAPS: f64 = 1.5;

pub struct TooSmallRegions;

/// The small regions, each with its passes and its time, most passes first.
fn small<'a>(window: &Window<'a>) -> Option<Vec<(&'a Path, f64, f64)>> {
    let (times, calls) = (window.of(REGION_TIME)?, window.of(REGION_CALLS)?.rows(2));
    let all = calls.into_iter().map(|(region, calls)| (region, calls, times.row(region)));
    Some(
        all.filter(|&(region, calls, time)| openmp().contains(region) && time < SMALL * calls)
            .collect(),
    )
}

impl Hypothesis for TooSmallRegions {
    fn name(&self) -> &str {
        "TooSmallRegions"
    }

    fn threshold(&self) -> f64 {
        0.15
    }

    fn suspects(&self, window: &Window) -> Option<Vec<Path>> {
        Some(Vec::from_iter(small(window)?.first().map(|_| openmp())))
    }

    fn share(&self, window: &Window, _: &Path) -> Option<f64> {
        let time: f64 = small(window)?.iter().map(|&(_, _, time)| time).sum();
        Some(window.overhead()?.min(WITH_GAPS * time / window.team()?.processes))
    }

    fn explain(&self, case: &mut Case) -> Option<Explanation> {
        let mut regions = small(&case.window)?;
        regions.retain(|(region, ..)| !case.settings.excludes(region));
        [REGION_CALLS, REGION_TIME, WORK].into_iter().for_each(|signal| _ = case.cite(signal));
        let (&(worst, calls, seconds), window) = (regions.first()?, &case.window);
        let others = match regions.len() - 1 {
            0 => String::new(),
            others => format!(" Other regions that are as small: {others}."),
        };
        let waits = regions.iter().flat_map(|r| window.waits_in(Some(r.0), &[Kind::Barrier]));
        Some(Explanation {
            focus: Some(worst.clone()),
            source: Site::of(worst).source(),
            symptom: format!(
                "Opening and closing parallel regions takes {} of the threads' time.",
                percent(case.share)
            ),
            cause: format!(
                "The region at {} is opened {} times a second, and lasts {}.{others}",
                Site::of(worst),
                count(calls / window.team()?.processes),
                time(seconds / calls)
            ),
            advice: "Put the parallel directive on an outer loop, merge neighbouring regions, or \
                     run short ones on one thread with an if clause."
                .to_owned(),
            saving: Some(case.share),
            covers: waits.map(|(barrier, _)| barrier.clone()).collect(),
            ..Explanation::default()
        })
    }
}
